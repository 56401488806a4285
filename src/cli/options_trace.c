/* The options of a trace, and of `top`. */
#include <ctype.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/parser.h"
#include "cli/values.h"
#include "control/server.h"

#define USUAL_RATE 99
#define WIDE_RATE 19
#define MAX_RATE 10000
#define WIDE_BUDGET 0.02

enum {
	KEY_BUFFER = FIRST_LONG_KEY,
	KEY_EMPTY_PROBES,
	KEY_BUILTINS,
	KEY_PROBE,
	KEY_INTERVAL,
	KEY_ALL,
	KEY_CONTAINER,
	KEY_CGROUP,
	KEY_MODE,
	KEY_RATE,
	KEY_MAX_OVERHEAD,
	KEY_LISTEN,
};

enum {
	GROUP_TARGETS = 1,
	GROUP_TRACING,
	GROUP_OUTPUT
};

/* Room for a quarter of a second of events from every CPU, within reason. */
static size_t default_buffer(void)
{
	long processors = sysconf(_SC_NPROCESSORS_ONLN);

	return (processors <= 4 ? 16 : processors <= 16 ? 64 : 128) * MEGABYTE;
}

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
		"-p PID\n-- COMMAND...\n--container ID_OR_NAME | --cgroup PATH | --all\ntop SCOPE\nreport CAPTURE\ndiff BEFORE AFTER\ndoctor [-p PID]\nlicenses",
	.doc = "Shows where a running Python program spends its time, with no restart and nothing injected."
	       "\vExamples:\n"
	       "  sudo pybpftrace -p 4242 -d 10           trace for ten seconds\n"
	       "  sudo pybpftrace top -p 4242             watch it live\n"
	       "  sudo pybpftrace -p 4242 -o run.html     trace until Ctrl-C, and write a page\n"
	       "  sudo pybpftrace -p 4242 -o run.pbt      save a capture, for report and diff\n"
	       "  sudo pybpftrace -- python3 train.py     start a program and trace all of it\n"
	       "  sudo pybpftrace doctor -p 4242          check this kernel and that process",
	.children = (const struct argp_child[]){{&output_argp, 0, "Output:", GROUP_OUTPUT}, {0}},
};

void options_parse_trace(int count, char **arguments, bool has_view, struct config *config)
{
	struct argp argp = trace_argp;

	if (has_view) {
		argp.args_doc =
			"-p PID\n-- COMMAND...\n--container ID_OR_NAME | --cgroup PATH | --all";
		argp.doc =
			"A live view of functions, the tree, native libraries, kernels and steps."
			"\vIt refreshes every second, or every --interval. COMMAND's output waits until the view closes.";
	}
	parser_run(&argp, count, arguments, config);
	config->has_view = has_view;
}
