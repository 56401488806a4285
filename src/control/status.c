#include "control/status.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

#define STATUS_INTERVAL (250 * MILLISECOND)
#define NOTABLE_SLOWDOWN 2

/* Of the process that was slowed most since the last line. */
static double recent_slowdown(struct status_line *status, const struct profile *profile,
			      uint64_t elapsed)
{
	struct map overheads = {0};
	double worst = 1;

	map_for(entry, &profile->processes_by_id) {
		const struct process_profile *process = entry->pointer;
		uint64_t recent = less(process->overhead, map_get(&status->overheads, entry->key));

		worst = MAX(worst, slowdown_of(elapsed, recent));
		map_set(&overheads, entry->key, process->overhead);
	}
	map_free(&status->overheads);
	status->overheads = overheads;
	return worst;
}

uint64_t status_line_update(struct status_line *status, struct pipeline *pipeline)
{
	uint64_t now = clock_now(), calls;
	double slowdown;
	bool is_sampled, is_truncated;
	char line[160];

	if (!status->next) {
		status->last = pipeline->start;
		status->next = now + STATUS_INTERVAL;
	}
	if (now < status->next)
		return status->next;
	pipeline_lock(pipeline);
	is_sampled = pipeline->profile->info.is_sampled;
	calls = is_sampled ? pipeline->profile->samples : pipeline->profile->calls;
	is_truncated = pipeline->profile->is_truncated;
	slowdown = recent_slowdown(status, pipeline->profile, now - status->last);
	pipeline_unlock(pipeline);
	if (slowdown > NOTABLE_SLOWDOWN && !status->has_warned) {
		log_warning(
			"the target makes so many calls that it runs about %.1f times slower while it is traced; keep the trace short with -d, or use --mode sample",
			slowdown);
		status->has_warned = true;
	}
	if (is_truncated && !status->was_truncated)
		log_warning(
			"the tree has reached its limit of %s nodes, so new paths are no longer counted",
			text_count(pipeline->profile->max_nodes).text);
	status->was_truncated = is_truncated;
	snprintf(line, sizeof(line), "%.1f s, %s %s, estimated slowdown %.2fx%s",
		 (double)(now - pipeline->start) / SECOND, text_count(calls).text,
		 is_sampled ? "samples" : "calls", slowdown,
		 slowdown > NOTABLE_SLOWDOWN ? " (high)" : "");
	log_status(line);
	status->last = now;
	status->next = now + STATUS_INTERVAL;
	return status->next;
}

void status_line_clear(struct status_line *status)
{
	log_status(NULL);
	map_free(&status->overheads);
}
