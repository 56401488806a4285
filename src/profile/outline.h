/* A process's tree cut down for reading: recursion is folded, and so are threads that are alike. */
#pragma once

#include "profile/report.h"

struct outline_node {
	uint32_t parent;
	uint32_t first_child; /* 0 ends these lists; children come in order of total time */
	uint32_t next_sibling;
	const struct symbol *symbol; /* NULL for a group of threads */
	struct tally own;
	uint64_t total;
	uint32_t depth;
	bool is_repeat;	   /* its symbol is also further up */
	bool is_recursive; /* deeper calls of its symbol were folded into it */
	bool is_shown;
	VEC(struct thread_info) threads;
};

struct outline {
	VEC(struct outline_node) nodes; /* parents first */
	VEC(uint32_t) roots;		/* the main thread first, then by calls */
};

void outline_build(struct outline *outline, const struct report_process *process);
void outline_free(struct outline *outline);
