/* What changed between two runs, by function. */
#pragma once

#include "profile/report.h"

enum {
	BEFORE,
	AFTER,
	SIDES
};

struct compared_run {
	const char *name;
	const struct report *whole;
	const struct report *compared; /* the same, or that of its steps alone */
	uint64_t steps;		       /* 0 if it is compared as a whole */
};

/* Figures are for one step, where there are steps. */
struct change {
	const struct symbol *symbol;
	double calls[SIDES];
	double self[SIDES];
	double total[SIDES];
	uint32_t open; /* while adding up: how often it is on the path */
};

struct difference {
	struct compared_run runs[SIDES];
	VEC(struct change) changes; /* by how much their own time changed, most first */
	VEC(const char *) warnings;
};

struct difference *difference_new(const struct compared_run runs[SIDES]);
void difference_free(struct difference *difference);
