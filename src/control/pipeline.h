/*
 * The thread that drains the ring into records, and everything that those feed. It is a thread of
 * its own so that parsing a large library does not overflow the ring.
 */
#pragma once

#include <pthread.h>

#include "base/log.h"
#include "profile/metrics.h"
#include "profile/report.h"
#include "resolve/resolver.h"
#include "tracer/tracer.h"

struct change_list VEC_FIELDS(struct process_change);

struct pipeline {
	struct tracer *tracer;
	uint64_t start;
	int changes_fd; /* readable while there are changes to take */
	size_t trickle; /* so few events at a time are no reason to poll faster */
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; /* guards the rest */
	struct resolver *resolver;
	struct profile *profile;
	struct profile *recent;	 /* the same since the last --interval, or NULL */
	struct metrics *metrics; /* or NULL */
	double overhead_ratio;
	size_t logged_warnings;
	struct sink_list sinks;
	struct change_list changes;
	bool should_stop;
};

void pipeline_init(struct pipeline *pipeline, struct tracer *tracer);
void pipeline_keep_recent(struct pipeline *pipeline);
void pipeline_keep_metrics(struct pipeline *pipeline, struct metric_limits limits);
void pipeline_free(struct pipeline *pipeline);

int pipeline_start(struct pipeline *pipeline, const struct trace_info *info);
void pipeline_stop(struct pipeline *pipeline);
/* Ends the records while a thread is stuck, and keeps the lock for good. */
void pipeline_abandon(struct pipeline *pipeline, const char *warning);

struct resolver *pipeline_lock(struct pipeline *pipeline);
/* Also brings the sinks up to date. Returns the trace's time, or 0 once it has stopped. */
uint64_t pipeline_lock_and_catch_up(struct pipeline *pipeline);
void pipeline_unlock(struct pipeline *pipeline);

/* These take the lock themselves. */
struct change_list pipeline_take_changes(struct pipeline *pipeline);
struct report *pipeline_report(struct pipeline *pipeline, const struct narrowing *narrowing);
/* What is new since the last call. It needs pipeline_keep_recent(), before any record. */
struct report *pipeline_report_recent(struct pipeline *pipeline, struct narrowing narrowing);
/* Allocated text. It needs pipeline_keep_metrics(), before any record. */
char *pipeline_metrics(struct pipeline *pipeline);
/* For a trace whose report may never be read: logs the warnings that are new, and expires metrics.
 */
void pipeline_tend(struct pipeline *pipeline);
bool pipeline_has_logged(const struct pipeline *pipeline, const char *warning);
void pipeline_move_to_sampling(struct pipeline *pipeline, uint32_t serial);
void pipeline_warn(struct pipeline *pipeline, const char *format, ...) PRINTF_LIKE(2);
