/*
 * Follows values through the registers along straight code, so as to say which register holds a
 * given structure at a given instruction. Equal numbers mean equal values.
 */
#pragma once

#include "binary/sites.h"

#define MAX_TRACED_STEPS 96

struct value_step {
	uint32_t index;			   /* in the flow */
	uint16_t registers[CPU_REGISTERS]; /* before the instruction */
};

struct value_trace {
	const struct flow *flow;
	struct value_step steps[MAX_TRACED_STEPS];
	unsigned count;
};

/* Runs from `start` past branches not taken, and along jumps, until the way is not known. */
void values_trace(struct value_trace *trace, const struct flow *flow, uint32_t start);

/* These return a value, or 0. Only 8-byte moves count. */
uint16_t values_first_stored_into(const struct value_trace *trace, int32_t displacement);
uint16_t values_loaded_from(const struct value_trace *trace, uint16_t base, int32_t displacement);

/* Whether a step before `step` stores `value`, or stores at `displacement` of other than `except`.
 */
bool values_stored_before(const struct value_trace *trace, unsigned step, uint16_t value,
			  int32_t displacement, uint16_t except);

/* The register or stack word that holds `value` before a step, if any does. */
struct place values_place(const struct value_trace *trace, unsigned step, uint16_t value);
