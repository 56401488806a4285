/* What a trace gives its user: while it runs, and at its end. */
#pragma once

#include "control/config.h"
#include "control/pipeline.h"
#include "control/status.h"
#include "view/view.h"

struct reporting {
	struct config *config;
	struct pipeline *pipeline;
	struct timeline *timeline;
	struct view *view;
	struct status_line status;
	uint64_t next_tending;
	uint64_t next_flush;
	uint64_t next_print;
	uint64_t next_view;
	bool should_stop; /* its reader has gone, or has quit the view */
};

/* Adds the sinks that the outputs need. Call it before any record. */
int reporting_prepare(struct reporting *reporting);
/* Call it once the probes are live. */
int reporting_begin(struct reporting *reporting);
/* Returns when it next wants to run. */
uint64_t reporting_update(struct reporting *reporting);
/* Gives the terminal back. */
void reporting_end(struct reporting *reporting);
int reporting_write(struct reporting *reporting);
/* A stall_handler: writes what there is. */
void reporting_rescue(void *reporting, const char *description);
void reporting_free(struct reporting *reporting);
