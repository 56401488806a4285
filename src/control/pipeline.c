#include "control/pipeline.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "output/formats.h"
#include "process/stall.h"

#define BATCH_EVENTS 16384
#define BUSY_POLL_MS 4
#define IDLE_POLL_MS 32
#define SAMPLED_TRICKLE 256
#define ABANDON_PATIENCE (2 * SECOND)
/* Open calls count only up to so long ago, so that no event still on its way can disagree. */
#define METRICS_LAG (10 * MILLISECOND)

static void queue_change(void *context, const struct process_change *change)
{
	struct pipeline *pipeline = context;

	vec_push(&pipeline->changes, *change);
	if (pipeline->changes.count == 1)
		eventfd_write(pipeline->changes_fd, 1);
}

void pipeline_init(struct pipeline *pipeline, struct tracer *tracer)
{
	*pipeline = (struct pipeline){
		.tracer = tracer,
		.changes_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.profile = profile_new(),
	};
	pthread_mutex_init(&pipeline->lock, NULL);
	vec_push(&pipeline->sinks, profile_sink(pipeline->profile));
	pipeline->resolver = resolver_new(&pipeline->sinks, queue_change, pipeline);
}

void pipeline_keep_recent(struct pipeline *pipeline)
{
	pipeline->recent = profile_new();
	vec_push(&pipeline->sinks, profile_sink(pipeline->recent));
}

void pipeline_keep_metrics(struct pipeline *pipeline, struct metric_limits limits)
{
	pipeline->metrics = metrics_new(pipeline->profile, limits);
	vec_push(&pipeline->sinks, metrics_sink(pipeline->metrics));
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline->profile)
		return;
	pipeline_stop(pipeline);
	resolver_free(pipeline->resolver);
	profile_free(pipeline->profile);
	profile_free(pipeline->recent);
	metrics_free(pipeline->metrics);
	vec_free(&pipeline->sinks);
	vec_free(&pipeline->changes);
	close(pipeline->changes_fd);
}

struct resolver *pipeline_lock(struct pipeline *pipeline)
{
	/* Waiting for the other thread is no target's fault. */
	pid_t watched = stall_watch(0);

	pthread_mutex_lock(&pipeline->lock);
	stall_watch(watched);
	return pipeline->resolver;
}

void pipeline_unlock(struct pipeline *pipeline)
{
	pthread_mutex_unlock(&pipeline->lock);
}

static void *drain(void *argument)
{
	struct pipeline *pipeline = argument;
	int pause = BUSY_POLL_MS;

	for (;;) {
		struct resolver *resolver = pipeline_lock(pipeline);
		size_t count =
			tracer_drain(pipeline->tracer, BATCH_EVENTS, resolver_take, resolver);
		bool should_stop = pipeline->should_stop;

		pipeline_unlock(pipeline);
		if (should_stop)
			return NULL;
		pause = count > pipeline->trickle ? BUSY_POLL_MS : MIN(pause * 2, IDLE_POLL_MS);
		if (count < BATCH_EVENTS)
			tracer_wait(pipeline->tracer, pause);
	}
}

int pipeline_start(struct pipeline *pipeline, const struct trace_info *info)
{
	int error;

	pipeline->start = clock_now();
	pipeline->trickle = info->is_sampled ? SAMPLED_TRICKLE : 0;
	resolver_start(pipeline->resolver, pipeline->start, info);
	tracer_start(pipeline->tracer);
	error = -pthread_create(&pipeline->thread, NULL, drain, pipeline);
	pipeline->is_running = !error;
	return error;
}

void pipeline_stop(struct pipeline *pipeline)
{
	uint64_t end;

	if (!pipeline->is_running)
		return;
	tracer_stop(pipeline->tracer);
	end = clock_now();
	pipeline_lock(pipeline);
	pipeline->should_stop = true;
	pipeline_unlock(pipeline);
	pthread_join(pipeline->thread, NULL);
	pipeline->is_running = false;
	/* A probe that was at work when tracing stopped holds back the events behind its own. */
	do
		tracer_wait(pipeline->tracer, 1);
	while (tracer_drain(pipeline->tracer, SIZE_MAX, resolver_take, pipeline->resolver) &&
	       clock_now() < end + SECOND);
	resolver_finish(pipeline->resolver, end, tracer_lost_events(pipeline->tracer));
}

void pipeline_abandon(struct pipeline *pipeline, const char *warning)
{
	uint64_t now = clock_now(), limit = now + ABANDON_PATIENCE;

	tracer_stop(pipeline->tracer);
	/* If it is not to be had, the stuck thread has it, and that is between two records. */
	pthread_mutex_clocklock(
		&pipeline->lock, CLOCK_MONOTONIC,
		&(struct timespec){(time_t)(limit / SECOND), (long)(limit % SECOND)});
	resolver_warn(pipeline->resolver, warning);
	sinks_take(&pipeline->sinks,
		   &(struct record){.type = RECORD_END,
				    .time = now - pipeline->start,
				    .amount = tracer_lost_events(pipeline->tracer)});
}

struct change_list pipeline_take_changes(struct pipeline *pipeline)
{
	struct change_list changes;
	eventfd_t count;

	pipeline_lock(pipeline);
	eventfd_read(pipeline->changes_fd, &count);
	changes = pipeline->changes;
	pipeline->changes = (struct change_list){0};
	pipeline_unlock(pipeline);
	return changes;
}

uint64_t pipeline_lock_and_catch_up(struct pipeline *pipeline)
{
	struct resolver *resolver = pipeline_lock(pipeline);
	uint64_t now = clock_now();

	if (!pipeline->is_running)
		return 0;
	tracer_drain(pipeline->tracer, SIZE_MAX, resolver_take, resolver);
	resolver_flush(resolver, now);
	return now - pipeline->start;
}

struct report *pipeline_report(struct pipeline *pipeline, const struct narrowing *narrowing)
{
	uint64_t now = pipeline_lock_and_catch_up(pipeline);
	struct report *report = report_new(pipeline->profile, now, narrowing);

	pipeline_unlock(pipeline);
	return report;
}

struct report *pipeline_report_recent(struct pipeline *pipeline, struct narrowing narrowing)
{
	uint64_t now = pipeline_lock_and_catch_up(pipeline);
	struct report *report;

	narrowing.drops_idle = true;
	report = report_new(pipeline->recent, now, &narrowing);
	profile_restart(pipeline->recent, pipeline->recent->start + report->duration);
	pipeline_unlock(pipeline);
	return report;
}

char *pipeline_metrics(struct pipeline *pipeline)
{
	uint64_t now = pipeline_lock_and_catch_up(pipeline);
	char *text;

	metrics_catch_up(pipeline->metrics, less(now, METRICS_LAG));
	pipeline->metrics->lost_events = tracer_lost_events(pipeline->tracer);
	pipeline->metrics->overhead_ratio = pipeline->overhead_ratio;
	text = prometheus_render(pipeline->metrics);
	pipeline_unlock(pipeline);
	return text;
}

void pipeline_tend(struct pipeline *pipeline)
{
	uint64_t now = pipeline_lock_and_catch_up(pipeline);
	VEC(const char *) fresh = {0};

	if (pipeline->metrics)
		metrics_catch_up(pipeline->metrics, less(now, METRICS_LAG));
	for (; pipeline->logged_warnings < pipeline->profile->warnings.count;
	     pipeline->logged_warnings++)
		vec_push(&fresh, pipeline->profile->warnings.items[pipeline->logged_warnings]);
	pipeline_unlock(pipeline);
	vec_for(warning, &fresh)
		log_warning("%s", *warning);
	vec_free(&fresh);
}

void pipeline_move_to_sampling(struct pipeline *pipeline, uint32_t serial)
{
	uint64_t now = pipeline_lock_and_catch_up(pipeline);

	resolver_move_to_sampling(pipeline->resolver, serial, pipeline->start + now);
	pipeline_unlock(pipeline);
}

bool pipeline_has_logged(const struct pipeline *pipeline, const char *warning)
{
	for (size_t i = 0; i < pipeline->logged_warnings; i++) {
		if (pipeline->profile->warnings.items[i] == warning)
			return true;
	}
	return false;
}

void pipeline_warn(struct pipeline *pipeline, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	resolver_warn(pipeline_lock(pipeline), intern(text));
	pipeline_unlock(pipeline);
}
