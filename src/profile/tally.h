/* The figures that are added up for a node. */
#pragma once

#include "profile/record.h"

/* Times are the node's own, without its children's, and raw. */
struct tally {
	/* Every call touches these four, so they lie together. */
	uint64_t calls;
	uint64_t time;
	uint64_t overhead;
	uint64_t longest; /* of its calls, with their children and without the probes' cost */

	uint64_t resumes;
	uint64_t samples;
	uint64_t waits[STATES]; /* the parts of `time` that were not STATE_RUNNING */
	uint64_t unseen_ends;
	uint64_t long_calls;
	uint64_t bytes;
	uint64_t failures;
	uint64_t failed_bytes;
};

void tally_add(struct tally *sum, const struct tally *part);
void tally_add_time(struct tally *sum, const struct tally *part);
uint64_t tally_running(const struct tally *tally);
