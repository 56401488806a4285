#include "control/look.h"

#include "base/clock.h"
#include "base/text.h"
#include "control/scope.h"
#include "process/stall.h"

#define TIME_TO_LOAD_PYTHON (300 * MILLISECOND)

static const char *attach_remedy(int error)
{
	if (error == -EMFILE || error == -ENFILE)
		return "each thread takes a file descriptor, so raise the limit with ulimit -n";
	if (error == -E2BIG)
		return "there are too many different interpreters, so trace fewer processes";
	return error == -ESRCH ? "it has just ended" : "run pybpftrace doctor -p with its id";
}

static struct traced_process traced_as(const struct target *target)
{
	const struct python *python = target->loaded.python;

	return (struct traced_process){target->serial, python->probes.index,
				       target->loaded.bias + python->interpreter->runtime,
				       target->is_sampled};
}

static void announce(struct targets *targets, const struct target *target, bool is_late)
{
	struct traced_process process = traced_as(target);
	uint64_t now = clock_now();

	/* The resolver first, so that it knows the container before any event of the process. */
	resolver_add_process(pipeline_lock(targets->pipeline), target->pid, &process,
			     &target->container,
			     !target->since || (is_late && !target->is_sampled) ? now : 0);
	pipeline_unlock(targets->pipeline);
	tracer_update(targets->tracer, target->pid, &process);
	if (!is_late)
		return;
	tracer_snapshot(targets->tracer, target->pid);
	if (!target->is_sampled)
		pipeline_warn(
			targets->pipeline,
			"process %d: its calls in the first %s are missing, as %s was found only once it ran",
			target->pid,
			text_duration(now - MAX(target->since, targets->pipeline->start)).text,
			target->loaded.python->interpreter->elf->path);
}

/* Returns 0 also if the process has no interpreter yet. */
static int find_python(struct targets *targets, struct target *target, struct problem *problem)
{
	struct loaded_python loaded =
		pythons_in_process(&targets->pythons, target->tid, &target->mappings);
	bool is_late = targets->pipeline->is_running && !holds_have(target, loaded.python);
	int error;

	if (!loaded.python || loaded.python == target->loaded.python)
		return 0;
	if (!python_serves(loaded.python, target->is_sampled))
		return problem_set(problem, -ENOTSUP, "%s", loaded.python->refusal.text);
	error = holds_add(targets, target, loaded.python);
	if (error)
		return problem_set(problem, error, "cannot set probes in %s: %s; %s",
				   loaded.python->interpreter->elf->path, strerror(-error),
				   attach_remedy(error));
	target->loaded = loaded;
	announce(targets, target, is_late);
	return 0;
}

void targets_remove_probes(struct targets *targets, struct target *target)
{
	holds_withdraw(targets, target);
	native_probes_free(targets, target);
	target->native = (struct native_probes){0};
	target->is_unprobed = true;
}

void targets_move_to_sampling(struct targets *targets, struct target *target)
{
	struct traced_process process;

	target->is_sampled = true;
	process = traced_as(target);
	tracer_update(targets->tracer, target->pid, &process);
	pipeline_move_to_sampling(targets->pipeline, target->serial);
	targets_remove_probes(targets, target);
	target->is_unprobed = false;
	target->native.last_look = clock_now();
	if (holds_add(targets, target, target->loaded.python) != 0)
		pipeline_warn(
			targets->pipeline,
			"process %d: its collections are no longer seen, as their probes could not be set",
			target->pid);
	native_probes_update(targets, target, true);
}

bool target_is_current(const struct targets *targets, const struct target *target)
{
	struct traced_process process;

	return tracer_lookup(targets->tracer, target->pid, &process) &&
	       process.serial == target->serial;
}

static int look(struct targets *targets, struct target *target, struct problem *problem)
{
	struct proc_status status;
	int added = 0, error = 0;

	if (proc_status(target->pid, &status) != 0 || status.has_ended)
		return problem_set(problem, -ESRCH, "it has just ended");
	if (target->is_refused)
		return 0;
	if (!target->is_admitted && !scope_admits(targets, target))
		return problem_set(problem, NOT_OURS, "it is out of scope");
	target->is_admitted = true;
	if (!status.virtual_size || status.virtual_size != target->virtual_size) {
		target->tid = status.virtual_size ? target->pid : proc_living_thread(target->pid);
		target->virtual_size = status.virtual_size;
		added = mappings_update(&targets->pythons.files, target->tid, &target->mappings);
		/* All that a forked child took over is new to it. */
		added += added >= 0 && target->parent && !target->loaded.python;
	}
	if (!target_is_current(targets, target))
		return problem_set(problem, -ESRCH, "it has just ended");
	if (added > 0)
		error = find_python(targets, target, problem);
	if (!error && !target->loaded.python && targets->config->is_wide &&
	    clock_now() > target->since + TIME_TO_LOAD_PYTHON)
		return problem_set(problem, NOT_OURS, "it is not Python");
	if (!error && target->loaded.python && !target->is_unprobed)
		native_probes_update(targets, target, added > 0);
	return error;
}

int target_look(struct targets *targets, struct target *target, struct problem *problem)
{
	pid_t before = stall_watch(target->pid);
	int error = look(targets, target, problem);

	if (elf_take_refusal())
		pipeline_warn(
			targets->pipeline,
			"process %d: a library's tables are too large to read, so calls into it may be unnamed or not counted",
			target->pid);
	stall_watch(before);
	return error;
}

static void note_failure(struct targets *targets, struct target *target, int error,
			 const struct problem *problem)
{
	uint64_t cause;

	if (!error || error == -ESRCH || error == NOT_OURS)
		return;
	target->is_refused = true;
	/* Once for each cause, however many processes it stops. */
	cause = hash_bytes(problem->text, strlen(problem->text));
	if (map_get(&targets->refusals, cause))
		return;
	map_set(&targets->refusals, cause, 1);
	pipeline_warn(targets->pipeline, "process %d is not traced, nor is any other like it: %s",
		      target->pid, problem->text);
}

int target_look_or_warn(struct targets *targets, struct target *target)
{
	struct problem problem;
	int error = target_look(targets, target, &problem);

	note_failure(targets, target, error, &problem);
	return error;
}
