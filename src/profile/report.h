/* A profile as it stood at one moment, with totals added up and the probes' cost taken out. */
#pragma once

#include "profile/profile.h"

/* From this slowdown on, the correction is too large a part of a time to be sure of it. */
#define UNCERTAIN_SLOWDOWN 1.4

struct glob_list VEC_FIELDS(const char *);

struct narrowing {
	struct glob_list only;
	struct glob_list skip;
	uint32_t depth;	 /* 0 for any */
	bool drops_idle; /* leaves out nodes with neither calls nor time */
};

bool globs_match(const struct glob_list *globs, const struct symbol *symbol);
/* Whether a call counts as its caller's own time, even if no --skip matches it. */
bool folds_by_place(const struct narrowing *narrowing, const struct symbol *symbol,
		    uint32_t caller_depth, bool caller_is_folded);

/* Times here are corrected, unless they say otherwise. These include callees. */
struct totals {
	uint64_t time;
	uint64_t overhead; /* what was taken out of it */
	uint64_t samples;
	uint64_t waits[STATES];
};

struct report_node {
	uint32_t parent;
	uint32_t root;
	uint32_t first_child; /* 0 ends these lists; children come in order of total time */
	uint32_t next_sibling;
	uint32_t symbol_id;
	const struct symbol *symbol; /* NULL for a thread */
	struct thread_info thread;
	struct tally own; /* its `overhead` is what was taken out of its `time` */
	struct totals total;
	uint64_t total_calls;
	bool is_idle; /* its thread only waited while others worked */
	struct histogram durations;
	struct map lines;
	struct map line_times;
};

struct report_nodes VEC_FIELDS(struct report_node);

/* All of a process's nodes for one symbol. */
struct report_function {
	const struct symbol *symbol;
	uint32_t symbol_id;
	struct tally own;
	struct totals total; /* with recursion counted once */
	struct histogram durations;
	uint64_t
		idle; /* the part of its own time in threads that only waited while others worked */
};

enum part_kind {
	PART_PYTHON,
	PART_LIBRARY,
	PART_CUDA,
	PART_GPU_WAIT,
	PART_GC,
	PART_GIL,
	PART_CPU_WAIT,
	PART_BLOCKED
};

struct part {
	const char *name;
	enum part_kind kind;
	uint64_t time;
	uint64_t main_time; /* in the main thread */
};

struct split VEC_FIELDS(struct part);

/* A callback that kept an event loop from its other work. */
struct stall {
	const struct symbol *callback;
	const struct symbol *function; /* the innermost Python function that the time went to */
	const struct symbol *inside;   /* a native call below that, or NULL */
	uint64_t count;
	uint64_t longest;
};

struct report_step {
	uint64_t start; /* raw */
	uint64_t end;
	uint64_t duration;
	uint64_t launches;
	int32_t tid;
	const char *cause; /* NULL unless it is one of the slowest */
};

struct report_steps {
	const struct symbol *function;
	uint64_t count;
	uint64_t shortest, median, p90, p99, longest;
	VEC(struct report_step) list;
};

/* Of the calls that succeeded. */
struct volume {
	uint64_t calls;
	uint64_t bytes;
};

struct gpu_summary {
	bool is_used;
	uint64_t launches;
	uint64_t captured; /* launches, apart from those */
	uint64_t graph_replays;
	uint64_t failures;
	uint64_t waiting;
	VEC(uint32_t) waits; /* the nodes that make that up */
	struct volume copies[DIRECTIONS];
	struct volume memsets, allocations, collectives;
};

struct report_process {
	struct process_info info;
	struct report_nodes nodes;	       /* parents first */
	VEC(struct report_function) functions; /* by own time that was not idle, most first */
	uint64_t total;			       /* of all its threads */
	uint64_t idle;
	uint64_t overhead;
	uint64_t calls;
	struct gpu_summary gpu;
	bool is_narrowed;

	/* These are of the whole tree, however it is narrowed. */
	struct split split;
	VEC(struct stall) stalls;
	struct report_steps steps;
	struct gap_list gaps;
};

struct report {
	struct trace_info info;
	uint64_t duration;
	uint64_t lost_events;
	uint64_t calls;
	uint64_t samples;
	char *metrics;		   /* Prometheus's text, if an output wants it */
	struct timeline *timeline; /* the same; it is not the report's to free */
	double slowdown;	   /* of the process that tracing slowed most, as a factor */
	uint64_t uncertainty;	   /* of that process's total */
	VEC(const char *) warnings;
	VEC(const char *) brief_warnings; /* the same, with one for all gaps in place of one each */
	VEC(struct report_process) processes;
};

/* Open calls end at `now`. The report shares the profile's symbols, and nothing else. */
struct report *report_new(const struct profile *profile, uint64_t now,
			  const struct narrowing *narrowing);
void report_free(struct report *report);
void report_nodes_free(struct report_nodes *nodes);

const char *part_kind_name(enum part_kind kind);
uint64_t percentile_of(const struct histogram *durations, const struct tally *tally,
		       unsigned percent);

const char *report_node_name(const struct report_node *node);
enum kind report_node_kind(const struct report_node *node);
/* The nearest Python function at or above it, or else its thread. */
const struct report_node *report_python_caller(const struct report_process *process,
					       const struct report_node *node);
/* The process with most steps, or NULL. */
const struct report_process *report_stepper(const struct report *report);

/* Calls `visit` on entering and on leaving each node under a root, without recursion. */
typedef void node_visitor(void *context, const struct report_node *node, bool is_leaving);
void report_walk(const struct report_process *process, node_visitor *visit, void *context);

/* How many times slower something ran, given the time that it took and the probes' part of that. */
double slowdown_of(uint64_t elapsed, uint64_t overhead);
