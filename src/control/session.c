#include "control/session.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "control/budget.h"
#include "control/library_probes.h"
#include "control/reporting.h"
#include "control/scope.h"
#include "control/server.h"
#include "process/command.h"
#include "process/stall.h"
#include "tracer/system.h"

/* How long an interrupted COMMAND gets to finish its own output before the report is printed. */
#define COMMAND_GRACE SECOND
#define RELAY_INTERVAL (100 * MILLISECOND)

struct session {
	struct config *config;
	struct tracer *tracer;
	struct pipeline pipeline;
	struct targets targets;
	struct command command;
	struct server *server;
	struct reporting reporting;
	struct trace_info info;
	int signals;
	bool is_interrupted;
};

static int open_signals(void)
{
	static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGWINCH};
	struct sigaction current;
	sigset_t set;

	outputs_ignore_signals();
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(handled); i++) {
		/* nohup's wish is kept. */
		if (handled[i] != SIGHUP ||
		    (sigaction(SIGHUP, NULL, &current) == 0 && current.sa_handler != SIG_IGN))
			sigaddset(&set, handled[i]);
	}
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void take_signals(struct session *session)
{
	struct signalfd_siginfo info;

	while (read(session->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGWINCH)
			continue;
		session->is_interrupted = true;
		/* We stand in for COMMAND. What the terminal sends has reached it by itself. */
		if (session->command.pid && !session->command.has_ended &&
		    info.ssi_code != SI_KERNEL)
			kill(session->command.pid, (int)info.ssi_signo);
	}
}

static void wait_until(struct session *session, uint64_t deadline)
{
	struct pollfd fds[] = {
		{session->signals, POLLIN},
		{session->pipeline.is_running ? session->pipeline.changes_fd : -1, POLLIN},
		{session->reporting.view ? STDIN_FILENO : -1, POLLIN}};
	uint64_t wait = MIN(less(deadline, clock_now()), SECOND);
	struct timespec timeout = {(time_t)(wait / SECOND), (long)(wait % SECOND)};

	ppoll(fds, COUNT_OF(fds), &timeout, NULL);
	take_signals(session);
}

/* Done before anything is loaded, so that a wrong id is refused at once. */
static int examine_roots(struct session *session)
{
	vec_for(pid, &session->config->pids) {
		pid_t process = proc_thread_group(*pid);
		struct loaded_python loaded;
		struct problem problem;
		int error;

		if (process > 0 && process != *pid) {
			log_info("%d is a thread of process %d, all of which is traced", *pid,
				 process);
			*pid = process;
		}
		stall_watch(*pid);
		error = pythons_examine(&session->targets.pythons, *pid,
					session->config->is_sampled, &loaded, &problem);
		stall_watch(0);
		if (error) {
			log_error("%s", problem.text);
			return error;
		}
	}
	return 0;
}

static int prepare_pipeline(struct session *session)
{
	const struct config *config = session->config;

	session->info.step_function = config->step_function;
	session->info.rate = config->rate;
	session->info.is_sampled = config->is_sampled;
	session->info.is_endless = config->is_wide;
	pipeline_init(&session->pipeline, session->tracer);
	return reporting_prepare(&session->reporting);
}

static int prepare_tracer(struct session *session)
{
	const struct config *config = session->config;
	enum sampling sampling = config->is_sampled	    ? SAMPLES_ALL
				 : config->max_overhead > 0 ? SAMPLES_SOME
							    : SAMPLES_NONE;
	struct calibration calibration;
	int error;

	session->tracer = tracer_new(config->buffer_bytes, sampling);
	if (!session->tracer)
		return -EINVAL;
	error = tracer_calibrate(session->tracer, &calibration);
	if (error) {
		log_error(
			"cannot set a uprobe: %s; run it on the host, or in a container whose seccomp profile allows perf_event_open",
			strerror(-error));
		return error;
	}
	log_debug("a hit costs %u ns, a step %u, a read %u and an event %u", calibration.costs.hit,
		  calibration.costs.step, calibration.costs.read, calibration.costs.event);
	session->info.uncertainty_percent = (uint32_t)ceil(calibration.uncertainty * 100);
	if (session->config->empty_probes)
		tracer_use_empty_programs(session->tracer);
	error = sampling != SAMPLES_NONE ? tracer_start_sampler(session->tracer, config->rate) : 0;
	if (error) {
		log_error("cannot sample at %u Hz: %s; try a lower --rate", config->rate,
			  strerror(-error));
		return error;
	}
	tracer_set_scope(session->tracer, config->is_sampled, config->is_wide);
	error = prepare_pipeline(session);
	session->targets.tracer = session->tracer;
	if (!config->is_sampled && !probes_can_be_inherited(session->tracer))
		pipeline_warn(
			&session->pipeline,
			"tracefs is not available, so a forked child's first calls are missed and detaching is slow; mount it at /sys/kernel/tracing");
	return error;
}

static int attach(struct session *session)
{
	struct path_list programs = {0};
	int error = 0;

	vec_for(pid, &session->config->pids) {
		if (!error)
			error = targets_add_root(&session->targets, *pid);
	}
	if (session->config->is_wide)
		scope_scan(&session->targets);
	if (session->command.pid) {
		command_guess_programs(&session->command, session->config->command, &programs);
		error = targets_add_command(&session->targets, session->command.pid, &programs);
		vec_free(&programs);
	}
	return error || session->config->is_wide ? error : library_probes_check(&session->targets);
}

static const char *describe_targets(const struct session *session)
{
	const struct interpreter *interpreter = NULL;
	size_t count = 0;
	pid_t pid = 0;

	map_for(entry, &session->targets.by_serial) {
		const struct target *target = entry->pointer;
		const struct python *python = target->loaded.python;

		count += python != NULL;
		if (!python && target->holds.count)
			python = target->holds.items[0]->python;
		if (target->is_root) {
			pid = target->pid;
			interpreter = python ? python->interpreter : NULL;
		}
	}
	if (session->command.pid && interpreter)
		return intern_printf("%s (CPython %s) as process %d", session->command.path,
				     interpreter->version, pid);
	if (session->command.pid)
		return intern_printf("%s as process %d, and any Python that it starts",
				     session->command.path, pid);
	if (count == 1 && interpreter)
		return intern_printf("process %d (CPython %s)", pid, interpreter->version);
	return intern_printf("%zu Python processes%s", count,
			     session->config->is_wide ? " and any that start" : "");
}

static void trace(struct session *session)
{
	const struct config *config = session->config;
	uint64_t end = config->duration ? session->pipeline.start + config->duration : NEVER;

	targets_snapshot(&session->targets);
	log_info("tracing %s%s", describe_targets(session),
		 config->duration || config->command ? "" : "; press Ctrl-C to stop");
	if (config->container && !session->targets.by_serial.count)
		log_warning(
			"no Python runs in a container named %s yet; if one should, check its name or id",
			config->container);
	if (session->command.pid)
		command_release(&session->command);
	while (!session->is_interrupted && clock_now() < end) {
		uint64_t next = targets_update(&session->targets), next_budget, next_report;

		if (!targets_remain(&session->targets))
			break;
		next_budget = budget_update(&session->targets);
		next_report = reporting_update(&session->reporting);
		if (session->reporting.should_stop)
			break;
		wait_until(session, MIN(MIN(next, next_budget), MIN(next_report, end)));
	}
	reporting_end(&session->reporting);
}

static void await_command(struct session *session, uint64_t deadline)
{
	while (session->command.pid && !command_wait(&session->command, false) &&
	       clock_now() < deadline) {
		command_relay(&session->command);
		wait_until(session, MIN(deadline, clock_now() + RELAY_INTERVAL));
	}
	command_relay(&session->command);
}

/* Who quits the view has seen enough, unless they asked for more. */
static int write_report(struct session *session)
{
	const struct config *config = session->config;

	await_command(session, session->is_interrupted ? clock_now() + COMMAND_GRACE : 0);
	if (config->has_view && !config->has_named_output &&
	    (session->is_interrupted || session->reporting.should_stop))
		return 0;
	return reporting_write(&session->reporting);
}

static int run(struct session *session)
{
	int error = examine_roots(session);

	if (!error && session->config->listen) {
		session->server = server_new(session->config->listen, &session->pipeline);
		error = session->server ? 0 : -EADDRNOTAVAIL;
	}
	if (!error)
		error = prepare_tracer(session);
	if (!error)
		error = attach(session);
	if (!error)
		error = reporting_begin(&session->reporting);
	if (!error)
		error = pipeline_start(&session->pipeline, &session->info);
	if (!error && session->server)
		error = server_start(session->server);
	if (error)
		return error;
	stall_set_handler(reporting_rescue, &session->reporting);
	trace(session);
	server_free(session->server);
	session->server = NULL;
	library_probes_finish(&session->targets);
	pipeline_stop(&session->pipeline);
	stall_set_handler(NULL, NULL);
	/* The probes come down in the background while the report is written. */
	targets_detach(&session->targets);
	pythons_detach(&session->targets.pythons, session->tracer);
	return write_report(session);
}

int session_run(struct config *config)
{
	struct session session = {.config = config,
				  .targets = {.config = config, .pipeline = &session.pipeline},
				  .reporting = {config, &session.pipeline}};
	const char *cgroup = config->cgroup ? cgroup_resolve(config->cgroup) : NULL;
	int error, status = 0;

	if ((config->has_view && !view_is_possible()) || !system_can_trace() ||
	    outputs_prepare(&config->outputs) != 0)
		return 1;
	if (config->cgroup && !cgroup) {
		log_error(
			"there is no cgroup %s; give a folder under /sys/fs/cgroup, or a path from /proc/PID/cgroup",
			config->cgroup);
		return 1;
	}
	config->cgroup = cgroup;
	if (config->command)
		status = command_start(&session.command, config->command, !config->has_view);
	if (status)
		return status;
	session.signals = open_signals();
	error = run(&session);
	server_free(session.server);
	targets_detach(&session.targets);
	pipeline_free(&session.pipeline);
	reporting_free(&session.reporting);
	pythons_free(&session.targets.pythons, session.tracer);
	tracer_free(session.tracer);
	if (session.command.pid && session.command.gate < 0) {
		if (!command_wait(&session.command, false))
			log_info("the trace has ended; waiting for %s", session.command.path);
		await_command(&session, NEVER);
	}
	status = command_finish(&session.command);
	close(session.signals);
	return status ? status : error != 0;
}
