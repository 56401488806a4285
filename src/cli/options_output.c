/* The options that say where a report goes, and what it shows. */
#include <unistd.h>

#include "base/intern.h"
#include "base/text.h"
#include "cli/parser.h"
#include "cli/values.h"

enum {
	KEY_FORMAT = FIRST_LONG_KEY,
	KEY_ONLY,
	KEY_SKIP,
	KEY_DEPTH,
	KEY_STEP,
	KEY_MAX_SIZE,
	KEY_MAX_SERIES,
	KEY_EXPIRE
};

static void choose_formats(struct argp_state *state, struct parser *parser)
{
	struct output_list *outputs = &parser->config->outputs;

	parser->config->has_named_output = outputs->count;
	if (!outputs->count)
		vec_push(outputs, (struct output){.path = "-"});
	vec_for(output, outputs) {
		output->format = format_of_path(output->path);
		if (!output->format)
			output->format = parser->format;
		if (!output->format &&
		    (strcmp(output->path, "-") == 0 || text_starts_with(output->path, "/dev/")))
			output->format = format_named("text");
		if (!output->format)
			argp_error(
				state,
				"the name '%s' does not say which format to write; end it in one of %s, or give --format",
				output->path, format_endings());
		else if (output->format->is_binary && strcmp(output->path, "-") == 0 &&
			 isatty(STDOUT_FILENO))
			argp_error(state,
				   "%s is not text; write it to a file with -o, or to a pipe",
				   output->format->name);
	}
}

static error_t parse_output(int key, char *argument, struct argp_state *state)
{
	struct parser *parser = state->input;

	switch (key) {
	case 'o':
		if (!*argument)
			argp_error(state, "-o needs a file name, or - for standard output");
		vec_push(&parser->config->outputs, (struct output){.path = argument});
		return 0;
	case KEY_FORMAT:
		parser->format = format_named(argument);
		if (!parser->format)
			argp_error(state, "there is no format '%s'; choose from %s", argument,
				   format_names());
		return 0;
	case KEY_ONLY:
		vec_push(&parser->config->narrowing.only, argument);
		return 0;
	case KEY_SKIP:
		vec_push(&parser->config->narrowing.skip, argument);
		return 0;
	case KEY_DEPTH:
		parser->config->narrowing.depth = (uint32_t)parse_number(
			state, argument, NULL, 1, UINT32_MAX, "a depth of 1 or more");
		return 0;
	case KEY_STEP:
		parser->config->step_function = intern(argument);
		return 0;
	case KEY_MAX_SIZE:
		parser->config->max_size = parse_size(state, argument, MEGABYTE, UINT64_C(1) << 60,
						      "a size of 1M or more, such as 500M or 20G");
		return 0;
	case KEY_MAX_SERIES:
		parser->config->metric_limits.series = (unsigned)parse_number(
			state, argument, NULL, 1, INT32_MAX, "a count of 1 or more");
		return 0;
	case KEY_EXPIRE:
		parser->config->metric_limits.expiry = parse_time(state, argument);
		return 0;
	case ARGP_KEY_END:
		choose_formats(state, parser);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp output_argp = {
	.options =
		(const struct argp_option[]){
			{"output", 'o', "FILE", 0,
			 "Write a report; repeatable. The ending picks the format, and - is standard output"},
			{"format", KEY_FORMAT, "NAME", 0, "The format where the ending gives none"},
			{"only", KEY_ONLY, "GLOB", 0,
			 "Show only the functions or files that match, with their callers and callees; repeatable"},
			{"skip", KEY_SKIP, "GLOB", 0,
			 "Hide those that match, and give their time to their callers; repeatable"},
			{"depth", KEY_DEPTH, "N", 0, "Show only that many levels of the tree"},
			{"step", KEY_STEP, "FUNCTION", 0,
			 "A step ends at each return of FUNCTION. PyTorch and Keras need none"},
			{"max-size", KEY_MAX_SIZE, "SIZE", 0,
			 "Where a capture or a timeline stops growing: 16G"},
			{"max-series", KEY_MAX_SERIES, "N", 0,
			 "Functions, and kernels, with metrics of their own in each container: 500"},
			{"expire", KEY_EXPIRE, "TIME", 0,
			 "How long metrics outlast their last process: 10m"},
			{0},
		},
	.parser = parse_output,
};
