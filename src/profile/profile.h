/* Builds each process's call tree from records. Its size follows the tree, not the calls. */
#pragma once

#include "base/map.h"
#include "profile/histogram.h"
#include "profile/steps.h"
#include "profile/tally.h"

#define NO_NODE UINT32_MAX
#define MAX_NODES 1000000
#define MAX_ENDLESS_NODES 100000
#define MAX_ENDED_PROCESSES 256
#define MAX_PROFILED_PROCESSES 100000
/* Once this many of a process's threads have ended, its new ones share trees. */
#define MAX_ENDED_THREADS 2000
/* A callback that runs this long stalls its event loop. */
#define LONG_CALL (50 * UINT64_C(1000000))

/* What every call touches comes first, up to the start of the tally, to fit two cache lines. */
struct node {
	uint32_t parent; /* NO_NODE for a thread */
	uint32_t symbol; /* for a thread, its id */
	uint32_t last_child;
	uint32_t step_share; /* its place among those of the open step, from 1 */
	uint64_t entered;    /* a node belongs to one thread, so it is open once at most */
	uint64_t overhead_at_entry;
	struct histogram durations; /* of the calls that were seen whole */
	bool was_entered;
	bool began_unseen; /* its first call was found running */
	bool was_found_running;
	bool had_arguments;
	bool ends_step;
	bool is_python;
	bool is_launch;
	bool waits_for_gpu;
	struct tally tally;

	struct map lines;      /* calling line -> calls */
	struct map line_times; /* the same -> time, for calls that wait for the GPU */
	uint64_t last_bytes;
	int32_t last_line;
	uint32_t root;
	uint64_t first_entered;
	uint64_t first_step_overhead;
};

struct gap_list VEC_FIELDS(struct gap);

struct process_profile {
	uint32_t id;
	bool has_ended;
	struct process_info info;
	VEC(struct node) nodes; /* parents first */
	struct map children;	/* parent and symbol -> node; a thread is no one's child */
	uint64_t overhead;
	struct steps steps;
	struct gap_list gaps;
	size_t ended_threads;
	size_t pooled_threads;
	VEC(struct thread_profile *) spare_threads; /* pooled ones that have ended */
};

struct thread_profile {
	struct thread_info info;
	struct process_profile *process;
	uint32_t root;
	uint32_t current;
	uint32_t dropped_depth; /* calls that are open below `current` but got no node */
	uint64_t time;		/* of its last record */
	uint64_t overhead;
	uint64_t overhead_at_step;
	uint64_t lost_events;
	enum state state;
	bool is_pooled; /* its tree is that of many threads, one after another */
};

struct profile {
	struct trace_info info;
	VEC(struct symbol *) symbols; /* by id */
	VEC(struct process_profile *) processes;
	struct map processes_by_id;
	struct map threads;
	VEC(const char *) warnings;
	uint64_t calls;
	uint64_t lost_events;
	uint64_t start; /* of what the figures cover */
	uint64_t end;	/* the latest time seen */
	uint64_t samples;
	size_t node_count;
	size_t max_nodes;
	size_t ended_processes; /* that it still holds */
	size_t forgotten_processes;
	size_t dropped_warnings;
	bool is_truncated;

	struct thread_profile *last_thread;
	uint32_t last_thread_id;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
struct sink profile_sink(struct profile *profile);
/* Forgets the figures, so that they cover only what comes after `now`. */
void profile_restart(struct profile *profile, uint64_t now);

/* Whether the time that passes now counts for the thread's innermost call. */
bool thread_is_timed(const struct thread_profile *thread);

/* It stands for waits for the GIL, not for time on a CPU. */
static inline bool sample_is_wait(const struct profile *profile, const struct sample *sample)
{
	return sample->depth == 1 && profile->symbols.items[sample->symbols[0]]->kind == KIND_GIL;
}
