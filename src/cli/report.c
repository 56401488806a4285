/* Renders a capture, through the same sinks that a live trace has. */
#include "capture/reader.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "output/timeline.h"

struct rendering {
	struct config config;
	struct sink_list sinks;
	struct profile *profile;
	struct metrics *metrics;
	struct timeline *timeline;
};

static int prepare(struct rendering *rendering)
{
	struct config *config = &rendering->config;
	int error = outputs_prepare(&config->outputs);

	if (error)
		return error;
	vec_push(&rendering->sinks, profile_sink(rendering->profile));
	if (outputs_need(&config->outputs, NEEDS_METRICS)) {
		rendering->metrics = metrics_new(rendering->profile, config->metric_limits);
		vec_push(&rendering->sinks, metrics_sink(rendering->metrics));
	}
	error = outputs_add_sinks(&config->outputs,
				  &(struct stream_setup){rendering->profile, &config->narrowing,
							 config->max_size, &rendering->sinks},
				  &rendering->timeline);
	return error ? error : outputs_begin_captures(&config->outputs, false);
}

static int render(struct rendering *rendering, const struct replay *replay)
{
	struct config *config = &rendering->config;
	struct problem problem;
	struct report *report;
	int error = replay_run(replay, &problem);

	if (error) {
		log_error("%s", problem.text);
		return error;
	}
	report = report_new(rendering->profile, 0, &config->narrowing);
	report->timeline = rendering->timeline;
	if (rendering->metrics)
		report->metrics = prometheus_render_final(rendering->metrics, report);
	error = outputs_write(&config->outputs, report);
	outputs_log_warnings(&config->outputs, report, NULL, NULL);
	report_free(report);
	return error;
}

int report_main(int count, char **arguments)
{
	struct rendering rendering = {.profile = profile_new()};
	struct replay replay = {.sinks = &rendering.sinks};
	int error;

	options_parse_report(count, arguments, &rendering.config);
	replay.step_function = rendering.config.step_function;
	outputs_ignore_signals();
	error = replay_open(&replay, rendering.config.captures[0]);
	if (!error)
		error = prepare(&rendering);
	if (!error)
		error = render(&rendering, &replay);
	replay_close(&replay);
	config_free(&rendering.config);
	timeline_free(rendering.timeline);
	metrics_free(rendering.metrics);
	profile_free(rendering.profile);
	vec_free(&rendering.sinks);
	return error != 0;
}
