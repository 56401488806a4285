#include "control/scope.h"

#include <unistd.h>

static bool is_in_scope(const struct config *config, const char *cgroups,
			const struct container *container)
{
	if (config->container)
		return container_is_named(container, config->container);
	return !config->cgroup || cgroups_are_under(cgroups, config->cgroup);
}

bool scope_admits(struct targets *targets, struct target *target)
{
	char *cgroups = proc_read(target->pid, "cgroup", NULL);
	bool admits;

	if (!cgroups)
		return !targets->config->is_wide;
	target->container = container_of(&targets->containers, cgroups);
	admits = is_in_scope(targets->config, cgroups, &target->container);
	free(cgroups);
	return admits;
}

void scope_scan(struct targets *targets)
{
	struct status_list all = {0};
	struct map traced = {0}, passed = {0};

	map_for(entry, &targets->by_serial)
		map_set(&traced, (uint64_t)((struct target *)entry->pointer)->pid, 1);
	proc_all_but(&traced, &all);
	vec_for(process, &all) {
		uint64_t look =
			hash_mix(hash_mix(0, process->start_ticks), process->virtual_size) | 1;
		struct target candidate = {.pid = process->pid};

		if (process->pid == getpid() ||
		    (!targets->config->all && !scope_admits(targets, &candidate)))
			continue;
		/* One that was not Python can only become so by mapping something. */
		map_set(&passed, (uint64_t)process->pid, look);
		if (map_get(&targets->passed_over, (uint64_t)process->pid) != look &&
		    pythons_run_in(&targets->pythons, process->pid))
			targets_add_found(targets, process->pid);
	}
	map_free(&targets->passed_over);
	targets->passed_over = passed;
	map_free(&traced);
	vec_free(&all);
}

void scope_sweep(struct targets *targets)
{
	struct resolver *resolver = pipeline_lock(targets->pipeline);
	struct map used = {0};

	vec_for(outcome, &targets->probe_outcomes) {
		if (outcome->file)
			map_set(&used, outcome->file->id, 1);
	}
	map_for(entry, &targets->by_serial) {
		const struct target *target = entry->pointer;

		mappings_mark(&target->mappings, &used);
		vec_for(file, &target->native.plan.files)
			map_set(&used, file->elf->id, 1);
		vec_for(hold, &target->holds)
			map_set(&used, (*hold)->python->interpreter->elf->id, 1);
		if (target->loaded.python)
			map_set(&used, target->loaded.python->interpreter->elf->id, 1);
	}
	resolver_sweep(resolver, &used);
	pipeline_unlock(targets->pipeline);
	pythons_sweep(&targets->pythons, targets->tracer, &used);
	map_free(&used);
}
