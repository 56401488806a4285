/* Everything that makes a report's figures less than exact. */
#include <stdio.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "profile/findings.h"

#define MAX_THREADS_WITH_LOSS 8
#define MAX_GAP_WARNINGS 500
#define GAPS_NAMED 6

static void warn_of_losses(const struct profile *profile, struct report *report)
{
	int named = 0;

	if (!report->lost_events)
		return;
	vec_push(
		&report->warnings,
		intern_printf(
			"%s events were lost, so counts are too low and times near each loss are wrong; give it a larger --buffer",
			text_count(report->lost_events).text));
	map_for(entry, &profile->threads) {
		const struct thread_profile *thread = entry->pointer;

		if (thread->lost_events && named++ < MAX_THREADS_WITH_LOSS)
			vec_push(&report->warnings,
				 intern_printf("thread %d (%s) lost %s of them", thread->info.tid,
					       thread->info.name,
					       text_count(thread->lost_events).text));
	}
}

static void warn_of_steps(const struct profile *profile, struct report *report)
{
	bool has_steps = false;

	vec_for(process, &report->processes) {
		has_steps |= process->steps.count > 0;
		if (process->steps.count > process->steps.list.count)
			vec_push(
				&report->warnings,
				intern_printf(
					"process %d: of its %s steps, only the first %s are listed and compared",
					process->info.pid, text_count(process->steps.count).text,
					text_count(MAX_STEPS).text));
	}
	if (report->info.step_function && !has_steps && !profile->start)
		vec_push(
			&report->warnings,
			intern_printf(
				"no function named %s returned, so there are no steps; --step takes a name as the tree shows it",
				report->info.step_function));
}

static void warn_of_gaps(struct report *report)
{
	size_t count = 0;

	vec_for(process, &report->processes) {
		vec_for(gap, &process->gaps) {
			if (count++ < MAX_GAP_WARNINGS)
				vec_push(
					&report->warnings,
					intern_printf(
						"process %d: calls into %s were untraced for a window of %s, from %.3f s on, until they were found",
						process->info.pid,
						gap->library ? gap->library
							     : "its new native libraries",
						text_duration(gap->duration).text,
						(double)gap->start / SECOND));
		}
	}
	if (count > MAX_GAP_WARNINGS)
		vec_push(&report->warnings,
			 intern_printf("and %zu more untraced windows", count - MAX_GAP_WARNINGS));
}

/* All untraced windows in one sentence. */
static void sum_up_gaps(struct report *report)
{
	size_t count = 0, size;
	uint64_t longest = 0;
	char *text;
	FILE *file = alloc_checked(open_memstream(&text, &size));

	fputs("native calls went untraced until their library was found:", file);
	vec_for(process, &report->processes) {
		vec_for(gap, &process->gaps) {
			if (count++ >= GAPS_NAMED)
				longest = MAX(longest, gap->duration);
			else if (gap->library)
				fprintf(file, "%s %s for %s", count > 1 ? "," : "",
					short_library(gap->library),
					text_duration(gap->duration).text);
			else
				fprintf(file, "%s all new in process %d for %s",
					count > 1 ? "," : "", process->info.pid,
					text_duration(gap->duration).text);
		}
	}
	if (count > GAPS_NAMED)
		fprintf(file, ", and %zu more for up to %s, which the JSON report lists",
			count - GAPS_NAMED, text_duration(longest).text);
	fclose(file);
	if (count)
		vec_push(&report->brief_warnings, intern(text));
	free(text);
}

void list_warnings(const struct profile *profile, struct report *report)
{
	warn_of_losses(profile, report);
	if (profile->is_truncated)
		vec_push(
			&report->warnings,
			intern_printf(
				"the tree reached its limit of %s nodes or %s processes; calls along new paths after that are timed as their callers, and not counted",
				text_count(profile->max_nodes).text,
				text_count(MAX_PROFILED_PROCESSES).text));
	if (report->slowdown >= UNCERTAIN_SLOWDOWN)
		vec_push(
			&report->warnings,
			intern_printf(
				"the probes' overhead is a large part of the time, so the corrected total is uncertain by about %s, most of all in the functions with the most calls; the counts are exact",
				text_duration(report->uncertainty).text));
	if (profile->forgotten_processes)
		vec_push(
			&report->warnings,
			intern_printf(
				"%s processes that ended early are left out, to keep memory flat; the metrics still count them",
				text_count(profile->forgotten_processes).text));
	vec_for(process, &profile->processes) {
		if ((*process)->pooled_threads)
			vec_push(
				&report->warnings,
				intern_printf(
					"process %d: it starts so many threads that its last %s are counted together, under \"later threads\"",
					(*process)->info.pid,
					text_count((*process)->pooled_threads).text));
	}
	warn_of_steps(profile, report);
	vec_for(warning, &profile->warnings)
		vec_push(&report->warnings, *warning);
	if (profile->dropped_warnings)
		vec_push(&report->warnings,
			 intern_printf("and %zu more warnings", profile->dropped_warnings));
	vec_for(warning, &report->warnings)
		vec_push(&report->brief_warnings, *warning);
	sum_up_gaps(report);
	warn_of_gaps(report);
}
