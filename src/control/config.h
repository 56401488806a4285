/* What the user asked for. */
#pragma once

#include "native/symbol_probes.h"
#include "output/outputs.h"
#include "process/proc.h"

struct config {
	/* What to watch. */
	struct pid_list pids;
	char **command;
	const char *container;
	const char *cgroup;
	const char *captures[2]; /* to read */
	bool all;
	bool is_wide; /* all, a container or a cgroup */

	/* How. */
	bool is_sampled;
	bool builtins;
	bool empty_probes;
	unsigned rate;
	double max_overhead; /* as a fraction; 0 for no limit */
	uint64_t duration;   /* 0: until stopped */
	size_t buffer_bytes;
	struct symbol_probe_list probes;

	/* What to show, and where. */
	const char *step_function;
	struct narrowing narrowing;
	struct output_list outputs;
	uint64_t interval; /* 0: print only at the end */
	uint64_t max_size; /* of a capture or a timeline */
	const char *listen;
	struct metric_limits metric_limits;
	bool has_named_output;
	bool has_view;
};
