/* Cuts a process's time into steps, and keeps what is needed to say why one was slow. */
#pragma once

#include "profile/record.h"

#define MAX_STEPS 100000
#define SLOW_STEPS_KEPT 32
#define TYPICAL_STEPS_KEPT 31

struct process_profile;
struct thread_profile;

/* A node's own time within one step, without the probes' cost. */
struct step_share {
	uint32_t node;
	int64_t time;
	int64_t waiting; /* the part of it that was blocked */
	int64_t queued;	 /* and that which waited for a CPU */
};

struct step {
	uint64_t start; /* raw */
	uint64_t end;
	uint64_t duration; /* without the probes' cost */
	uint64_t launches;
	int32_t tid;
	bool is_cut; /* it began before the trace did */
	unsigned keepers;
	VEC(struct step_share)
	shares; /* of the thread that ended it; only while a list below has it */
};

struct steps {
	uint32_t symbol; /* whose return ends one; 0 until the first has */
	VEC(struct step) list;
	uint64_t count; /* may be more than the list holds */
	VEC(uint32_t) slowest;
	VEC(uint32_t) typical; /* a fair sample */

	VEC(struct step_share) current;
	uint64_t last_end;
	uint64_t last_duration;
	uint64_t launches;
	bool first_is_settled;
};

/* `glob` is that of --step, or NULL for the functions that end the frameworks' steps. */
bool symbol_ends_step(const struct symbol *symbol, const struct symbol *caller, const char *glob);

/* The node's share of the step that is open. */
struct step_share *steps_share(struct process_profile *process, uint32_t node);
/* The thread has just returned from `node`. */
void steps_end_one(struct thread_profile *thread, uint32_t node);
void steps_forget(struct steps *steps);
void steps_free(struct steps *steps);
