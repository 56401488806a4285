/* The values of options. Each of these ends in a usage error that says what was expected, or
 * succeeds. */
#pragma once

#include <argp.h>

#include "native/symbol_probes.h"
#include "process/proc.h"

#define MEGABYTE (UINT64_C(1) << 20)

uint64_t parse_number(struct argp_state *state, const char *text, const char **end, uint64_t least,
		      uint64_t most, const char *expected);
void parse_pids(struct argp_state *state, const char *text, struct pid_list *pids);
uint64_t parse_time(struct argp_state *state, const char *text);
struct symbol_probe parse_probe(struct argp_state *state, const char *text);
uint64_t parse_size(struct argp_state *state, const char *text, uint64_t least, uint64_t most,
		    const char *expected);
size_t parse_buffer(struct argp_state *state, const char *text);
double parse_percent(struct argp_state *state, const char *text);
