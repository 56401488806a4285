#include "profile/tally.h"

void tally_add_time(struct tally *sum, const struct tally *part)
{
	sum->samples += part->samples;
	sum->time += part->time;
	sum->overhead += part->overhead;
	for (enum state state = STATE_RUNNABLE; state < STATES; state++)
		sum->waits[state] += part->waits[state];
}

void tally_add(struct tally *sum, const struct tally *part)
{
	tally_add_time(sum, part);
	sum->calls += part->calls;
	sum->resumes += part->resumes;
	sum->unseen_ends += part->unseen_ends;
	sum->bytes += part->bytes;
	sum->failures += part->failures;
	sum->failed_bytes += part->failed_bytes;
	sum->long_calls += part->long_calls;
	sum->longest = MAX(sum->longest, part->longest);
}

uint64_t tally_running(const struct tally *tally)
{
	return tally->time - tally->waits[STATE_RUNNABLE] - tally->waits[STATE_GIL] -
	       tally->waits[STATE_BLOCKED];
}
