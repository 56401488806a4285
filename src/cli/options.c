#include "cli/options.h"

#include <ctype.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/values.h"
#include "control/server.h"

#define USUAL_RATE 99
#define WIDE_RATE 19
#define MAX_RATE 10000
#define WIDE_BUDGET 0.02
#define USUAL_SERIES 500
#define USUAL_EXPIRY (600 * SECOND)

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

const char *argp_program_version = "pybpftrace " TEXT_OF(VERSION);

enum {
	KEY_FORMAT = 256,
	KEY_BUFFER,
	KEY_EMPTY_PROBES,
	KEY_BUILTINS,
	KEY_PROBE,
	KEY_STEP,
	KEY_INTERVAL,
	KEY_ONLY,
	KEY_SKIP,
	KEY_DEPTH,
	KEY_ALL,
	KEY_CONTAINER,
	KEY_CGROUP,
	KEY_MODE,
	KEY_RATE,
	KEY_MAX_OVERHEAD,
	KEY_LISTEN,
	KEY_MAX_SERIES,
	KEY_EXPIRE
};

enum {
	GROUP_TARGETS = 1,
	GROUP_TRACING,
	GROUP_OUTPUT
};

struct parser {
	struct config *config;
	const struct format *format;
	bool has_mode;
	bool has_budget;
};

/* Room for a quarter of a second of events from every CPU, within reason. */
static size_t default_buffer(void)
{
	long processors = sysconf(_SC_NPROCESSORS_ONLN);

	return (processors <= 4 ? 16 : processors <= 16 ? 64 : 128) * MEGABYTE;
}

static void choose_formats(struct argp_state *state, struct parser *parser)
{
	struct output_list *outputs = &parser->config->outputs;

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
	case ARGP_KEY_END:
		choose_formats(state, parser);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp output_argp = {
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
			{0},
		},
	.parser = parse_output,
};

static void settle_scope(struct argp_state *state, const struct parser *parser)
{
	struct config *config = parser->config;
	int wide = config->all + (config->container != NULL) + (config->cgroup != NULL);
	int scopes = wide + (config->pids.count > 0) + (config->command != NULL);

	if (!scopes)
		argp_error(state,
			   "say what to trace: -p PID, -- COMMAND, --container, --cgroup or --all");
	if (scopes > 1)
		argp_error(state, "give only one of -p, COMMAND, --container, --cgroup and --all");
	config->is_wide = wide;
	if (!parser->has_mode)
		config->is_sampled = wide;
	if (!parser->has_budget && wide)
		config->max_overhead = WIDE_BUDGET;
	if (!config->rate)
		config->rate = wide ? WIDE_RATE : USUAL_RATE;
	if (!config->buffer_bytes)
		config->buffer_bytes = default_buffer() / (config->is_sampled && wide ? 4 : 1);
	if (config->is_sampled && (config->builtins || config->step_function))
		argp_error(state, "--builtins and --step need --mode exact");
}

static error_t parse_fleet(int key, char *argument, struct argp_state *state)
{
	struct parser *parser = state->input;
	struct config *config = parser->config;

	if ((key == KEY_CONTAINER || key == KEY_CGROUP) && !*argument)
		argp_error(state, "--container and --cgroup need a name");
	switch (key) {
	case KEY_ALL:
		config->all = true;
		break;
	case KEY_CONTAINER:
		config->container = argument;
		break;
	case KEY_CGROUP:
		config->cgroup = argument;
		break;
	case KEY_MODE:
		config->is_sampled = strcmp(argument, "sample") == 0;
		parser->has_mode = true;
		if (!config->is_sampled && strcmp(argument, "exact") != 0)
			argp_error(state, "there is no mode '%s'; choose exact or sample",
				   argument);
		break;
	case KEY_RATE:
		config->rate = (unsigned)parse_number(state, argument, NULL, 1, MAX_RATE,
						      "a rate from 1 to 10000");
		break;
	case KEY_MAX_OVERHEAD:
		config->max_overhead = parse_percent(state, argument);
		parser->has_budget = true;
		break;
	case KEY_LISTEN:
		config->listen = argument;
		if (!server_parse_address(argument, &(struct sockaddr_storage){0}))
			argp_error(
				state,
				"'%s' is not [HOST]:PORT; write it as :9464, 0.0.0.0:9464 or [::1]:9464",
				argument);
		break;
	case KEY_MAX_SERIES:
		config->metric_limits.series = (unsigned)parse_number(
			state, argument, NULL, 1, INT32_MAX, "a count of 1 or more");
		break;
	case KEY_EXPIRE:
		config->metric_limits.expiry = parse_time(state, argument);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* Everything after "--" is COMMAND. Before it, a number is one more id, as in -p $(pgrep python).
 */
static void parse_operand(struct argp_state *state, const char *argument, struct config *config)
{
	if (state->quoted && state->next > state->quoted) {
		config->command = &state->argv[state->next - 1];
		state->next = state->argc;
	} else if (config->pids.count && isdigit((unsigned char)*argument)) {
		parse_pids(state, argument, &config->pids);
	} else if (isdigit((unsigned char)*argument)) {
		argp_error(state, "to trace that process, write: -p %s", argument);
	} else {
		argp_error(
			state,
			"'%s' is not a command of pybpftrace; to start and trace it, write: -- %s ...",
			argument, argument);
	}
}

static error_t parse_trace(int key, char *argument, struct argp_state *state)
{
	struct config *config = ((struct parser *)state->input)->config;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->input;
		break;
	case 'p':
		parse_pids(state, argument, &config->pids);
		break;
	case 'd':
		config->duration = parse_time(state, argument);
		break;
	case KEY_BUFFER:
		config->buffer_bytes = parse_buffer(state, argument);
		break;
	case 'v':
		log_set_verbose(true);
		break;
	case KEY_BUILTINS:
		config->builtins = true;
		break;
	case KEY_PROBE:
		vec_push(&config->probes, parse_probe(state, argument));
		break;
	case KEY_INTERVAL:
		config->interval = parse_time(state, argument);
		break;
	case KEY_EMPTY_PROBES:
		config->empty_probes = true;
		break;
	case ARGP_KEY_ARG:
		parse_operand(state, argument, config);
		break;
	case ARGP_KEY_END:
		settle_scope(state, state->input);
		break;
	default:
		return parse_fleet(key, argument, state);
	}
	return 0;
}

static const struct argp trace_argp = {
	.options =
		(const struct argp_option[]){
			{.doc = "What to trace:", .group = GROUP_TARGETS},
			{"pid", 'p', "PID", 0, "A running process and its children; repeatable"},
			{"container", KEY_CONTAINER, "ID_OR_NAME", 0,
			 "Every Python process of one container or pod, now and later"},
			{"cgroup", KEY_CGROUP, "PATH", 0,
			 "The same for a cgroup and those below it"},
			{"all", KEY_ALL, NULL, 0, "The same for our whole PID namespace"},
			{.doc = "How:", .group = GROUP_TRACING},
			{"duration", 'd', "TIME", 0,
			 "Stop after 30, 30s, 500ms or 2m, not at Ctrl-C or the target's end"},
			{"mode", KEY_MODE, "exact|sample", 0,
			 "How Python calls are seen. The default is exact for -p and COMMAND"},
			{"rate", KEY_RATE, "HZ", 0,
			 "Samples a second: 99, or 19 for the three wide scopes"},
			{"max-overhead", KEY_MAX_OVERHEAD, "PERCENT", 0,
			 "The slowdown allowed to each process: none, or 2 for the wide scopes"},
			{"listen", KEY_LISTEN, "[HOST]:PORT", 0,
			 "Serve /metrics and /healthz; HOST is 127.0.0.1"},
			{"max-series", KEY_MAX_SERIES, "N", 0,
			 "Functions, and kernels, with metrics of their own in each container: 500"},
			{"expire", KEY_EXPIRE, "TIME", 0,
			 "How long metrics outlast their last process: 10m"},
			{"builtins", KEY_BUILTINS, NULL, 0,
			 "Also trace the interpreter's own C functions, such as sorted"},
			{"probe", KEY_PROBE, "LIBRARY:GLOB", 0,
			 "Count calls of native symbols under their Python stack; repeatable"},
			{"interval", KEY_INTERVAL, "TIME", 0, "Print what is new, this often"},
			{"empty-probes", KEY_EMPTY_PROBES, NULL, OPTION_HIDDEN,
			 "Record nothing: the benchmark's baseline"},
			{"buffer", KEY_BUFFER, "SIZE", 0,
			 "The kernel's buffer of events, such as 64M"},
			{"verbose", 'v', NULL, 0, "Say what is done, and what the kernel answers"},
			{0},
		},
	.parser = parse_trace,
	.args_doc =
		"-p PID\n-- COMMAND...\n--container ID_OR_NAME | --cgroup PATH | --all\ndoctor [-p PID]\nlicenses",
	.doc = "Shows where a running Python program spends its time, with no restart and nothing injected."
	       "\vExamples:\n"
	       "  sudo pybpftrace -p 4242 -d 10           trace for ten seconds\n"
	       "  sudo pybpftrace -p 4242 -o run.json     trace until Ctrl-C, and write JSON\n"
	       "  sudo pybpftrace -- python3 train.py     start a program and trace all of it\n"
	       "  sudo pybpftrace doctor -p 4242          check this kernel and that process",
	.children = (const struct argp_child[]){{&output_argp, 0, "Output:", GROUP_OUTPUT}, {0}},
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

static void parse(const struct argp *argp, int count, char **arguments, struct config *config)
{
	struct parser parser = {.config = config};

	*config = (struct config){.metric_limits = {USUAL_SERIES, USUAL_EXPIRY}};
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(argp, count, arguments, ARGP_IN_ORDER, NULL, &parser);
}

void options_parse_trace(int count, char **arguments, struct config *config)
{
	parse(&trace_argp, count, arguments, config);
}

void options_parse_doctor(int count, char **arguments, struct config *config)
{
	parse(&doctor_argp, count, arguments, config);
}

void config_free(struct config *config)
{
	vec_free(&config->pids);
	vec_free(&config->probes);
	vec_free(&config->narrowing.only);
	vec_free(&config->narrowing.skip);
	outputs_free(&config->outputs);
}
