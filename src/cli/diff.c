/* Compares two captures. Where both have steps, it replays them again for those alone. */
#include <errno.h>

#include "capture/reader.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "output/diff.h"
#include "profile/step_window.h"

struct side {
	struct replay replay;
	struct profile *profile;
	struct report *report;
	struct step_window window;
};

static int run(struct side *side, struct sink sink)
{
	struct problem problem;
	int error;

	side->replay.sinks = &(struct sink_list){&sink, 1};
	error = replay_run(&side->replay, &problem);
	side->replay.sinks = NULL;
	if (error)
		log_error("%s", problem.text);
	return error;
}

static int read_whole(struct side *side, const char *path, const struct config *config)
{
	int error = replay_open(&side->replay, path);

	side->replay.step_function = config->step_function;
	side->profile = profile_new();
	if (!error)
		error = run(side, profile_sink(side->profile));
	if (!error) {
		side->report = report_new(side->profile, 0, &config->narrowing);
		side->window = step_window_of(side->profile);
	}
	return error;
}

static int read_steps(struct side *side, const struct config *config)
{
	struct problem problem;
	int error = 0;

	if (fseek(side->replay.file, 0, SEEK_SET) != 0 ||
	    replay_read_header(&side->replay, &problem) != 0) {
		log_error(
			"cannot read %s a second time, as comparing steps needs; save it to a file",
			side->replay.name);
		return -ESPIPE;
	}
	side->window.profile = profile_new();
	error = run(side, step_window_sink(&side->window));
	if (!error)
		side->window.report = report_new(side->window.profile, 0, &config->narrowing);
	return error;
}

static int write_diffs(struct side *sides, struct config *config)
{
	struct compared_run runs[SIDES];
	struct difference *difference;
	int error = 0;

	for (int i = 0; i < SIDES; i++) {
		const struct side *side = &sides[i];

		runs[i] = (struct compared_run){side->replay.name, side->report,
						side->window.report ? side->window.report
								    : side->report,
						side->window.report ? side->window.steps : 0};
	}
	difference = difference_new(runs);
	vec_for(output, &config->outputs) {
		int result = output_begin(output, false);

		if (!result) {
			(output->format->write == json_write ? diff_write_json : diff_write_text)(
				output->file, difference);
			result = output_end(output, 0);
		}
		error = result ? result : error;
	}
	difference_free(difference);
	return error;
}

int diff_main(int count, char **arguments)
{
	struct side sides[SIDES] = {0};
	struct config config;
	int error;

	options_parse_diff(count, arguments, &config);
	outputs_ignore_signals();
	error = outputs_prepare(&config.outputs);
	for (int i = 0; i < SIDES && !error; i++)
		error = read_whole(&sides[i], config.captures[i], &config);
	for (int i = 0; i < SIDES && !error && sides[0].window.steps && sides[1].window.steps; i++)
		error = read_steps(&sides[i], &config);
	if (!error)
		error = write_diffs(sides, &config);
	for (int i = 0; i < SIDES; i++) {
		replay_close(&sides[i].replay);
		report_free(sides[i].report);
		report_free(sides[i].window.report);
		profile_free(sides[i].profile);
		profile_free(sides[i].window.profile);
	}
	config_free(&config);
	return error != 0;
}
