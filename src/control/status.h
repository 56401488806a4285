/* The line that says how a trace is going. */
#pragma once

#include "control/pipeline.h"

struct status_line {
	uint64_t next;
	uint64_t last;
	struct map overheads; /* of each process, as of `last` */
	bool has_warned;
	bool was_truncated;
};

/* Returns when it next wants to run. */
uint64_t status_line_update(struct status_line *status, struct pipeline *pipeline);
void status_line_clear(struct status_line *status);
