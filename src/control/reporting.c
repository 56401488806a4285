#include "control/reporting.h"

#include "base/clock.h"
#include "base/intern.h"
#include "output/timeline.h"

#define TENDING_INTERVAL (2 * SECOND)
#define FLUSH_INTERVAL (500 * MILLISECOND)
#define FIRST_VIEW_INTERVAL (300 * MILLISECOND)
/* A report stops the draining while it is built, so a large tree is shown less often. */
#define VIEW_PATIENCE 20

int reporting_prepare(struct reporting *reporting)
{
	struct config *config = reporting->config;
	struct pipeline *pipeline = reporting->pipeline;

	if (config->listen || outputs_need(&config->outputs, NEEDS_METRICS))
		pipeline_keep_metrics(pipeline, config->metric_limits);
	if (config->interval && !config->has_view)
		pipeline_keep_recent(pipeline);
	return outputs_add_sinks(&config->outputs,
				 &(struct stream_setup){pipeline->profile, &config->narrowing,
							config->max_size, &pipeline->sinks},
				 &reporting->timeline);
}

int reporting_begin(struct reporting *reporting)
{
	return outputs_begin_captures(&reporting->config->outputs, true);
}

static void print_recent(struct reporting *reporting)
{
	struct pipeline *pipeline = reporting->pipeline;
	struct report *report = pipeline_report_recent(pipeline, reporting->config->narrowing);
	FILE *file = stdout;

	/* Standard output may be bound for a program. */
	vec_for(output, &reporting->config->outputs) {
		if (output->file == stdout && !output_prints_text(output))
			file = stderr;
	}
	log_status(NULL);
	fprintf(file, "--- %.1f s to %.1f s ---\n",
		(double)(pipeline->recent->start - report->duration) / SECOND,
		(double)pipeline->recent->start / SECOND);
	text_write(file, report);
	fputc('\n', file);
	reporting->should_stop |= fflush(file) != 0;
	report_free(report);
}

static void tend(struct reporting *reporting)
{
	if (reporting->config->is_wide || reporting->config->listen)
		pipeline_tend(reporting->pipeline);
	vec_for(output, &reporting->config->outputs) {
		struct report report = {0};

		if (output->format->needs != NEEDS_METRICS || output->file)
			continue;
		report.metrics = pipeline_metrics(reporting->pipeline);
		output_write(output, &report);
		free(report.metrics);
	}
}

static void flush_captures(struct reporting *reporting)
{
	uint64_t now = pipeline_lock_and_catch_up(reporting->pipeline);

	reporting->should_stop |= !outputs_flush_captures(&reporting->config->outputs, now);
	pipeline_unlock(reporting->pipeline);
}

static uint64_t update_view(struct reporting *reporting, uint64_t now)
{
	uint64_t interval = reporting->config->interval ? reporting->config->interval : SECOND;

	if (!reporting->view)
		reporting->view = view_new();
	reporting->should_stop |= !view_take_input(reporting->view);
	if (now >= reporting->next_view && !view_is_paused(reporting->view)) {
		struct report *report =
			pipeline_report(reporting->pipeline, &reporting->config->narrowing);

		view_show(reporting->view, report);
		report_free(report);
		interval = reporting->next_view ? interval : MIN(interval, FIRST_VIEW_INTERVAL);
		reporting->next_view = now + MAX(interval, (clock_now() - now) * VIEW_PATIENCE);
	}
	return view_is_paused(reporting->view) ? NEVER : reporting->next_view;
}

static uint64_t update_text(struct reporting *reporting, uint64_t now)
{
	uint64_t interval = reporting->config->interval;

	if (!reporting->next_print)
		reporting->next_print = interval ? reporting->pipeline->start + interval : NEVER;
	if (now >= reporting->next_print) {
		print_recent(reporting);
		reporting->next_print = MAX(reporting->next_print + interval, clock_now());
	}
	return MIN(status_line_update(&reporting->status, reporting->pipeline),
		   reporting->next_print);
}

uint64_t reporting_update(struct reporting *reporting)
{
	uint64_t now = clock_now(), next;

	if (now >= reporting->next_tending) {
		reporting->next_tending = now + TENDING_INTERVAL;
		tend(reporting);
	}
	if (!outputs_need(&reporting->config->outputs, NEEDS_RECORDS)) {
		reporting->next_flush = NEVER;
	} else if (now >= reporting->next_flush) {
		reporting->next_flush = now + FLUSH_INTERVAL;
		flush_captures(reporting);
	}
	next = reporting->config->has_view ? update_view(reporting, now)
					   : update_text(reporting, now);
	return MIN(next, reporting->next_flush);
}

void reporting_end(struct reporting *reporting)
{
	status_line_clear(&reporting->status);
	view_free(reporting->view);
	reporting->view = NULL;
}

static bool is_logged(const void *pipeline, const char *warning)
{
	return pipeline_has_logged(pipeline, warning);
}

static int write_final(struct reporting *reporting)
{
	struct output_list *outputs = &reporting->config->outputs;
	struct pipeline *pipeline = reporting->pipeline;
	struct report *report = report_new(pipeline->profile, 0, &reporting->config->narrowing);
	int error;

	report->timeline = reporting->timeline;
	if (pipeline->metrics)
		report->metrics = prometheus_render_final(pipeline->metrics, report);
	error = outputs_write(outputs, report);
	outputs_log_warnings(outputs, report, is_logged, pipeline);
	report_free(report);
	return error;
}

int reporting_write(struct reporting *reporting)
{
	if (reporting->pipeline->recent) {
		print_recent(reporting);
		if (output_prints_text(&reporting->config->outputs.items[0]))
			puts("--- the whole trace ---");
	}
	return write_final(reporting);
}

void reporting_rescue(void *context, const char *description)
{
	struct reporting *reporting = context;

	pipeline_abandon(reporting->pipeline, intern(description));
	write_final(reporting);
	fflush(stdout);
}

void reporting_free(struct reporting *reporting)
{
	timeline_free(reporting->timeline);
}
