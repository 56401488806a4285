#include "base/clock.h"
#include "base/log.h"
#include "cli/parser.h"
#include "cli/values.h"

#define USUAL_SERIES 500
#define USUAL_EXPIRY (600 * SECOND)
#define USUAL_MAX_SIZE (UINT64_C(16) << 30)

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

const char *argp_program_version = "pybpftrace " TEXT_OF(VERSION);

static const struct argp_child output_options[] = {{&output_argp}, {0}};

static error_t parse_captures(int key, char *argument, struct argp_state *state, unsigned wanted)
{
	struct config *config = ((struct parser *)state->input)->config;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = state->input;
	else if (key == ARGP_KEY_ARG && state->arg_num < wanted)
		config->captures[state->arg_num] = argument;
	else if (key == ARGP_KEY_ARG || (key == ARGP_KEY_END && state->arg_num < wanted))
		argp_error(state, "name %s, as saved with -o run.pbt%s",
			   wanted == 1 ? "one capture" : "two captures",
			   key == ARGP_KEY_ARG ? "; a file to write goes after -o" : "");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static error_t parse_report(int key, char *argument, struct argp_state *state)
{
	return parse_captures(key, argument, state, 1);
}

static const struct argp report_argp = {
	.parser = parse_report,
	.args_doc = "CAPTURE",
	.doc = "Renders a capture into any format. It needs no privileges."
	       "\vExamples:\n"
	       "  pybpftrace report run.pbt                    the text report\n"
	       "  pybpftrace report run.pbt -o run.html        a page with a flame graph\n"
	       "  pybpftrace report run.pbt -o run.trace.json  a timeline for Perfetto",
	.children = output_options,
};

static error_t parse_diff(int key, char *argument, struct argp_state *state)
{
	if (key != ARGP_KEY_SUCCESS)
		return parse_captures(key, argument, state, 2);
	vec_for(output, &((struct parser *)state->input)->config->outputs) {
		if (output->format->write != text_write && output->format->write != json_write)
			argp_error(state, "diff writes text or JSON, not %s", output->format->name);
	}
	return 0;
}

static const struct argp diff_argp = {
	.parser = parse_diff,
	.args_doc = "BEFORE.pbt AFTER.pbt",
	.doc = "Lists the functions, native calls and kernels whose counts or time changed most, as text or JSON."
	       "\vWhere both captures have steps, the figures are for one step.",
	.children = output_options,
};

static error_t parse_doctor(int key, char *argument, struct argp_state *state)
{
	if (key == 'p')
		parse_pids(state, argument, &((struct parser *)state->input)->config->pids);
	else if (key == 'v')
		log_set_verbose(true);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp doctor_argp = {
	.options =
		(const struct argp_option[]){
			{"pid", 'p', "PID", 0, "Check this process too"},
			{"verbose", 'v', NULL, 0, "Show what the kernel answers"},
			{0},
		},
	.parser = parse_doctor,
	.doc = "Says what works on this kernel and that process, and how to mend the rest.",
};

void parser_run(const struct argp *argp, int count, char **arguments, struct config *config)
{
	struct parser parser = {.config = config};

	*config = (struct config){.metric_limits = {USUAL_SERIES, USUAL_EXPIRY},
				  .max_size = USUAL_MAX_SIZE};
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(argp, count, arguments, ARGP_IN_ORDER, NULL, &parser);
}

void options_parse_report(int count, char **arguments, struct config *config)
{
	parser_run(&report_argp, count, arguments, config);
}

void options_parse_diff(int count, char **arguments, struct config *config)
{
	parser_run(&diff_argp, count, arguments, config);
}

void options_parse_doctor(int count, char **arguments, struct config *config)
{
	parser_run(&doctor_argp, count, arguments, config);
}

void config_free(struct config *config)
{
	vec_free(&config->pids);
	vec_free(&config->probes);
	vec_free(&config->narrowing.only);
	vec_free(&config->narrowing.skip);
	outputs_free(&config->outputs);
}
