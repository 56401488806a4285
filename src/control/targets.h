/* The table of traced processes, and what to attach or detach when one of them changes. */
#pragma once

#include "control/config.h"
#include "control/holds.h"
#include "control/native_probes.h"
#include "control/pipeline.h"
#include "process/containers.h"

struct target {
	pid_t pid;
	pid_t tid; /* a thread that is alive */
	uint32_t serial;
	uint32_t parent; /* the serial of the process that it is a fork of, or 0 */
	bool is_root;	 /* the user named it */
	bool is_refused;
	bool is_admitted; /* its scope has been checked */
	bool is_sampled;
	bool is_unprobed; /* it was over its budget even when sampled */

	struct container container;
	uint64_t overhead; /* as of the budget's last check */
	uint64_t debt;
	uint64_t since; /* when it forked or exec'd, or 0 if that was before the trace */
	uint64_t missing_since;
	uint64_t next_look;
	uint64_t look_interval;
	uint64_t virtual_size;
	struct mapping_list mappings;
	struct loaded_python loaded;
	VEC(struct hold *) holds;
	/* Up to then it had only inherited them, on a kernel that may take those away; or 0. */
	uint64_t unsure_until;

	struct native_probes native;
};

/* What became of one --probe. */
struct probe_outcome {
	struct elf_file *file; /* if it gave a path */
	const char *library;   /* the last that had its name */
	bool has_matched;
};

struct targets {
	const struct config *config;
	struct tracer *tracer;
	struct pipeline *pipeline;
	struct pythons pythons;
	struct site_cache sites;
	struct map
		span_ids; /* a function that is found by symbol has one number in all processes */
	VEC(struct probe_outcome) probe_outcomes;
	struct map by_serial;
	struct map refusals;
	uint64_t last_budget;

	struct container_cache containers;
	struct map passed_over; /* pid -> how it looked when it was found not to be Python */
	uint64_t next_scan;
};

/* Adds a process that the user named, and its descendants. Logs its errors. */
int targets_add_root(struct targets *targets, pid_t pid);
/* Adds a child of ours that is about to exec one of these programs, or to start them. */
int targets_add_command(struct targets *targets, pid_t pid, const struct path_list *programs);
/* Adds a process that a wide scope has come upon. */
void targets_add_found(struct targets *targets, pid_t pid);
void targets_snapshot(struct targets *targets);

/* Takes in forks, execs and exits, and looks for new code. Returns when it next wants to run. */
uint64_t targets_update(struct targets *targets);
/* Whether a root is alive, or a Python process that one left behind. */
bool targets_remain(const struct targets *targets);
void targets_detach(struct targets *targets);
