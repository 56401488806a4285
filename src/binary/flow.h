/*
 * Functions decoded from their first byte, with the direct jumps between their instructions. Every
 * probe site comes from here, because a breakpoint inside an instruction would corrupt it.
 */
#pragma once

#include "binary/instruction.h"
#include "binary/symbols.h"

#define NOWHERE UINT32_MAX

struct flow_step {
	struct instruction instruction; /* first, as steps are sorted by its address */
	uint32_t jump;			/* the index of its target */
	uint32_t first_source;		/* a jump that leads here */
	uint32_t next_source;		/* another jump with the same target as this one */
	bool starts_function;
	bool never_returns; /* a call */
};

struct flow {
	struct elf_file *elf;
	VEC(struct flow_step) steps;
	VEC(struct address_range) ranges;
	size_t limit;	     /* on steps */
	bool avoids_exports; /* flow_add() does not follow jumps into exported functions */
	bool is_incomplete;  /* some code was unknown, or past the limit */
};

/* Adds the function around `address` and all that it jumps to. Then call flow_link(). */
bool flow_add(struct flow *flow, uint64_t address);
/* Adds that function alone. */
bool flow_add_one(struct flow *flow, uint64_t address);
void flow_link(struct flow *flow);
void flow_free(struct flow *flow);

static inline const struct instruction *flow_at(const struct flow *flow, uint32_t index)
{
	return &flow->steps.items[index].instruction;
}

/* These return an index, or NOWHERE. */
uint32_t flow_find(const struct flow *flow, uint64_t address);
uint32_t flow_next(const struct flow *flow, uint32_t index);
uint32_t flow_previous(const struct flow *flow, uint32_t index);

/* Sets reached[] for all that direct flow reaches from `start`, stopping where it is set. */
void flow_flood(const struct flow *flow, uint32_t start, bool *reached);

/* The imported function that a call or jump leads to, through a stub or not; or NULL. */
const char *flow_import(const struct flow *flow, const struct instruction *instruction);
/* Whether an instruction calls a function, which has a name if it is exported. */
bool flow_calls(const struct flow *flow, const struct instruction *instruction, uint64_t function,
		const char *name);
