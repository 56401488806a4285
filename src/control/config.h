/* What the user asked for. */
#pragma once

#include "native/symbol_probes.h"
#include "output/outputs.h"
#include "process/proc.h"

struct config {
	struct pid_list pids;
	char **command;
	bool all;
	const char *container;
	const char *cgroup;
	bool is_wide; /* one of those three is given */
	bool is_sampled;
	unsigned rate;
	double max_overhead; /* as a fraction; 0 for no limit */
	const char *listen;
	struct metric_limits metric_limits;
	uint64_t duration; /* 0: until stopped */
	size_t buffer_bytes;
	bool builtins;
	struct symbol_probe_list probes;
	const char *step_function;
	uint64_t interval; /* 0: print only at the end */
	struct narrowing narrowing;
	bool empty_probes;
	struct output_list outputs;
	bool has_named_output;
	uint64_t max_size; /* of a capture or a timeline */
	bool has_view;
	const char *captures[2]; /* to read */
};
