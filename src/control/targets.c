#include "control/targets.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/library_probes.h"
#include "control/look.h"
#include "control/scope.h"

/* After an exec the loader has yet to map libpython, so look again soon, then ever more rarely. */
#define FIRST_LOOK_INTERVAL (250 * MICROSECOND)
#define LAST_LOOK_INTERVAL (100 * MILLISECOND)
#define LAST_SAMPLED_LOOK_INTERVAL (500 * MILLISECOND)
#define FORK_SETTLING_TIME (5 * MILLISECOND)
#define OVERDUE SECOND
/* A wide scope has many more processes, and keeps an eye on none that is not Python. */
#define LAST_WIDE_LOOK_INTERVAL (2 * SECOND)
#define WIDE_SETTLING_TIME (3 * MILLISECOND)
#define SCAN_INTERVAL (5 * SECOND)

static struct target *add(struct targets *targets, pid_t pid, uint32_t serial)
{
	struct target *target = map_get_pointer(&targets->by_serial, serial);

	if (target)
		return target;
	target = alloc_zeroed(1, sizeof(*target));
	target->pid = target->tid = pid;
	target->serial = serial;
	target->look_interval =
		targets->config->is_wide ? 4 * WIDE_SETTLING_TIME : FIRST_LOOK_INTERVAL;
	target->is_sampled = targets->config->is_sampled;
	map_set_pointer(&targets->by_serial, serial, target);
	return target;
}

static void target_free(struct targets *targets, struct target *target)
{
	holds_release(targets, target);
	native_probes_free(targets, target);
	vec_free(&target->mappings);
	free(target);
}

static void drop(struct targets *targets, uint32_t serial)
{
	struct target *target = map_get_pointer(&targets->by_serial, serial);

	map_remove(&targets->by_serial, serial);
	if (target)
		target_free(targets, target);
}

static struct target *watch(struct targets *targets, pid_t pid)
{
	int64_t serial = tracer_watch(targets->tracer, pid);

	if (serial < 0) {
		log_error("cannot trace process %d: %s; trace fewer processes", pid,
			  strerror((int)-serial));
		return NULL;
	}
	return add(targets, pid, (uint32_t)serial);
}

/* A child that forks meanwhile may pass nothing on yet, so repeat until none is new. */
static void add_descendants(struct targets *targets, const struct target *root)
{
	struct map seen = {0};
	size_t before = SIZE_MAX;

	for (int round = 0; round < 4 && seen.count != before; round++) {
		struct pid_list family = {0};

		before = seen.count;
		proc_descendants(root->pid, &family);
		vec_for(pid, &family) {
			struct target *target = *pid == getpid() || map_get(&seen, (uint64_t)*pid)
							? NULL
							: watch(targets, *pid);

			if (!target)
				continue;
			map_set(&seen, (uint64_t)*pid, 1);
			target_look_or_warn(targets, target);
			/* A shell under the root will most likely start the root's own interpreter.
			 */
			if (!target->loaded.python && root->loaded.python)
				holds_add(targets, target, root->loaded.python);
		}
		vec_free(&family);
	}
	map_free(&seen);
}

int targets_add_root(struct targets *targets, pid_t pid)
{
	struct target *target = watch(targets, pid);
	struct problem problem;
	int error;

	if (!target)
		return -ENOMEM;
	target->is_root = true;
	error = target_look(targets, target, &problem);
	if (error)
		log_error("process %d: %s", pid, problem.text);
	else
		add_descendants(targets, target);
	return error;
}

int targets_add_command(struct targets *targets, pid_t pid, const struct path_list *programs)
{
	struct target *target = watch(targets, pid);

	if (!target)
		return -ENOMEM;
	target->is_root = true;
	vec_for(path, programs) {
		struct python *python = pythons_in_program(&targets->pythons, pid, *path);
		bool is_usable = python && python_serves(python, target->is_sampled);
		int error = is_usable ? holds_add(targets, target, python) : 0;

		if (python && !is_usable && path == programs->items) {
			log_error("%s", python->refusal.text);
			return -ENOTSUP;
		}
		if (error) {
			log_error("cannot set probes in %s: %s; run pybpftrace doctor", *path,
				  strerror(-error));
			return error;
		}
	}
	library_probes_anticipate(targets, target,
				  target->holds.count ? target->holds.items[0]->python->interpreter
						      : NULL);
	return 0;
}

void targets_add_found(struct targets *targets, pid_t pid)
{
	struct target *target = watch(targets, pid);

	if (target)
		target_look_or_warn(targets, target);
}

void targets_snapshot(struct targets *targets)
{
	map_for(entry, &targets->by_serial) {
		const struct target *target = entry->pointer;

		if (target->loaded.python)
			tracer_snapshot(targets->tracer, target->pid);
	}
}

static void inherit(struct targets *targets, const struct process_change *change)
{
	struct target *origin = map_get_pointer(&targets->by_serial, change->origin);
	struct target *target;

	/* One that was forked during attach is there already, with probes of its own. */
	if (map_get(&targets->by_serial, change->serial))
		return;
	target = add(targets, change->pid, change->serial);
	target->since = change->time;
	target->is_sampled = change->is_sampled;
	if (targets->config->is_wide)
		target->next_look = change->time + WIDE_SETTLING_TIME;
	/* Most forks only lead to an exec, and need no look. */
	if (change->type == CHANGE_FORK &&
	    (target->is_sampled || probes_can_be_inherited(targets->tracer)))
		target->next_look = change->time + FORK_SETTLING_TIME;
	if (!origin)
		return;
	target->is_root = change->type == CHANGE_EXEC && origin->is_root;
	if (change->type == CHANGE_FORK) {
		target->parent = origin->serial;
		mappings_copy(&origin->mappings, &target->mappings);
	} else {
		native_probes_pass_through_exec(origin, target);
	}
	if (change->type == CHANGE_EXEC || probes_can_be_inherited(targets->tracer))
		holds_inherit(origin, target);
	if (change->type == CHANGE_EXEC)
		target->unsure_until = origin->unsure_until;
	else if (target->holds.count && !inherited_events_stay_put())
		target->unsure_until = NEVER;
	if (change->type == CHANGE_FORK && change->time < origin->unsure_until &&
	    !target->is_sampled)
		pipeline_warn(
			targets->pipeline,
			"some processes were forked by one that had only just started, and before Linux 6.12 the kernel may hide their first milliseconds of calls");
}

static void take_changes(struct targets *targets)
{
	struct change_list changes = pipeline_take_changes(targets->pipeline);

	vec_for(change, &changes) {
		struct target *target = map_get_pointer(&targets->by_serial, change->serial);

		if (change->type == CHANGE_FORK || change->type == CHANGE_EXEC)
			inherit(targets, change);
		if (change->type == CHANGE_EXEC || change->type == CHANGE_END)
			drop(targets,
			     change->type == CHANGE_EXEC ? change->origin : change->serial);
		if (change->type == CHANGE_IMPORT && target)
			native_probes_note_import(target);
	}
	vec_free(&changes);
}

/* It is not ours to trace, or the event of its exit or exec is so late that it must be lost. */
static void give_up_on(struct targets *targets, const struct target *target)
{
	struct traced_process process;
	uint32_t serial = target->serial;

	if (target_is_current(targets, target))
		tracer_forget(targets->tracer, target->pid);
	else if (tracer_lookup(targets->tracer, target->pid, &process))
		inherit(targets,
			&(struct process_change){CHANGE_EXEC, target->pid, process.serial, serial,
						 target->missing_since, process.is_sampled});
	resolver_end_process(pipeline_lock(targets->pipeline), serial, target->missing_since);
	pipeline_unlock(targets->pipeline);
	drop(targets, serial);
}

static uint64_t next_look_at(const struct target *target)
{
	bool may_walk = target->native.has_begun && !target->is_sampled && !target->missing_since &&
			!target->is_refused;

	return MIN(target->next_look, may_walk ? target->native.next_walk : NEVER);
}

/* Returns whether to keep it. */
static bool attend(struct targets *targets, struct target *target, uint64_t now)
{
	uint64_t usual = target->is_sampled ? LAST_SAMPLED_LOOK_INTERVAL : LAST_LOOK_INTERVAL;
	uint64_t last_interval = targets->config->is_wide ? LAST_WIDE_LOOK_INTERVAL : usual;
	int error = target_look_or_warn(targets, target);

	if (error != -ESRCH && error != NOT_OURS)
		target->missing_since = 0;
	else if (!target->missing_since)
		target->missing_since = now;
	/* On whole intervals, so that one waking serves many processes. */
	target->next_look = (clock_now() / target->look_interval + 1) * target->look_interval;
	target->look_interval = MIN(target->look_interval * 3 / 2, last_interval);
	return error != NOT_OURS &&
	       (!target->missing_since || now <= target->missing_since + OVERDUE);
}

uint64_t targets_update(struct targets *targets)
{
	VEC(struct target *) unwanted = {0};
	uint64_t next = NEVER;

	take_changes(targets);
	/* Attaching has just made the first scan. */
	if (!targets->next_scan)
		targets->next_scan = clock_now() + SCAN_INTERVAL;
	if (targets->config->is_wide && clock_now() >= targets->next_scan) {
		scope_scan(targets);
		scope_sweep(targets);
		targets->next_scan = clock_now() + SCAN_INTERVAL;
	}
	map_for(entry, &targets->by_serial) {
		struct target *target = entry->pointer;
		uint64_t now = clock_now();

		if (next_look_at(target) <= now && !attend(targets, target, now))
			vec_push(&unwanted, target);
		next = MIN(next, next_look_at(target));
	}
	vec_for(target, &unwanted)
		give_up_on(targets, *target);
	vec_free(&unwanted);
	return next;
}

bool targets_remain(const struct targets *targets)
{
	uint64_t now = clock_now();

	map_for(entry, &targets->by_serial) {
		const struct target *target = entry->pointer;

		/* A new one gets time to show whether it is Python. */
		if (target->is_root || target->loaded.python ||
		    now < target->since + LAST_LOOK_INTERVAL)
			return true;
	}
	return targets->config->is_wide;
}

void targets_detach(struct targets *targets)
{
	map_for(entry, &targets->by_serial)
		target_free(targets, entry->pointer);
	map_free(&targets->by_serial);
	site_cache_free(&targets->sites);
	container_cache_free(&targets->containers);
	map_free(&targets->passed_over);
	map_free(&targets->refusals);
	map_free(&targets->span_ids);
	vec_free(&targets->probe_outcomes);
}
