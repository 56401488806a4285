#include "control/native_probes.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "control/function_batch.h"
#include "control/library_probes.h"
#include "control/targets.h"

/* Walks take at most this share of the time during imports, and far less when nothing asks for one.
 */
#define BUSY_WALK_SPACING 2
#define IDLE_WALK_SPACING 100
#define LONGEST_WALK_DELAY (300 * MILLISECOND)
#define SHORTEST_IDLE_SPACING (500 * MILLISECOND)

#define LONG_LIVED (200 * MILLISECOND)

/* A module that is linked into the interpreter goes by its own name. */
static const char *library_of(const struct target *target, const struct callee *callee,
			      const struct elf_file *elf)
{
	if (elf == target->loaded.python->interpreter->elf && !callee->is_filtered)
		return callee->module ? callee->module : intern("builtins");
	return library_name(elf);
}

static void plan_callees(struct targets *targets, struct target *target,
			 struct function_batch *batch)
{
	vec_for(callee, &target->native.callees.callees) {
		const struct mapping *mapping = mappings_find(&target->mappings, callee->address);
		struct planned_function function = {.role = NATIVE_CALLEE, .flags = callee->flags};
		struct callee_info info = {.symbol.kind = KIND_NATIVE, .callee = *callee};

		if (callee->id || !callee->is_wanted || !mapping || !mapping->elf ||
		    (callee->is_filtered && !callee->is_instance_call))
			continue;
		function.elf = mapping->elf;
		function.address = callee->address - mapping->bias;
		function.request.avoids_exports =
			mapping->elf == target->loaded.python->interpreter->elf;
		if (callee->is_keyed)
			function.request.arguments =
				callee->flags & NATIVE_KEY_IS_THIRD ? 1 << CPU_DX : 1 << CPU_DI;
		info.symbol.name = callee->name;
		info.symbol.file = library_of(target, callee, mapping->elf);
		batch_add(batch, &function, &info, &callee->id);
	}
}

/* Later imports may give a function a better name, or more keys. */
static void publish_names(struct targets *targets, const struct target *target)
{
	struct resolver *resolver = pipeline_lock(targets->pipeline);

	resolver_set_callees(resolver, target->serial, &target->native.callees);
	resolver_set_mappings(resolver, target->serial, &target->mappings);
	pipeline_unlock(targets->pipeline);
}

static void walk(struct targets *targets, struct target *target)
{
	struct native_probes *native = &target->native;
	struct callee_search search = {target->tid, target->loaded.python->interpreter,
				       target->loaded.bias, &target->mappings,
				       targets->config->builtins};
	struct function_batch batch = {0};
	uint64_t start = clock_now(), took;
	size_t dicts = native->callees.changes;
	uint64_t since = resolver_take_import(pipeline_lock(targets->pipeline), target->serial);

	pipeline_unlock(targets->pipeline);
	/* One library may also take another's place, and leave the process's size as it was. */
	if (mappings_update(&targets->pythons.files, target->tid, &target->mappings) > 0) {
		native->last_look = native->last_walk;
		library_probes_update(targets, target);
		publish_names(targets, target);
	}
	if (!since || !native->last_walk)
		since = MAX(native->last_walk, target->since);
	native->last_walk = start;
	callees_find(&search, &native->callees);
	took = clock_now() - start;
	plan_callees(targets, target, &batch);
	batch_plan(&batch, targets, target);
	if (native->callees.changes != dicts)
		publish_names(targets, target);
	batch_attach(&batch, targets, target, since);
	resolver_natives_are_traced(pipeline_lock(targets->pipeline), target->serial, start);
	pipeline_unlock(targets->pipeline);
	log_debug("process %d: %zu callees; reading them took %s, and probing %s", target->pid,
		  native->callees.callees.count, text_duration(took).text,
		  text_duration(clock_now() - start - took).text);
	native->earliest_walk = clock_now() + MIN(took * BUSY_WALK_SPACING, LONGEST_WALK_DELAY);
	native->next_walk = clock_now() + MAX(took * IDLE_WALK_SPACING, SHORTEST_IDLE_SPACING);
}

/* A forked child has its parent's code at the same addresses, but none of its probes. */
static void copy_from_parent(struct targets *targets, struct target *target)
{
	const struct target *parent = map_get_pointer(&targets->by_serial, target->parent);
	struct function_batch batch = {0};

	if (!parent || !parent->native.has_begun || parent->is_sampled || target->is_sampled)
		return;
	target->native.plan = site_plan_copy(&parent->native.plan);
	target->native.callees = callee_table_copy(&parent->native.callees);
	target->native.studied_files = map_copy(&parent->native.studied_files);
	target->native.has_anticipated = true;
	publish_names(targets, target);
	if (target->native.plan.files.count)
		vec_push(&batch.libraries, NULL);
	batch_attach(&batch, targets, target, target->since);
}

void native_probes_update(struct targets *targets, struct target *target, bool has_new_code)
{
	struct native_probes *native = &target->native;
	uint64_t now = clock_now();

	if (!native->has_begun)
		copy_from_parent(targets, target);
	native->has_begun = true;
	/* Most processes of a host end too soon for the search to be worth it. */
	if (!native->has_anticipated &&
	    (!targets->config->is_wide || now > target->since + LONG_LIVED))
		library_probes_anticipate(targets, target, target->loaded.python->interpreter);
	if (has_new_code) {
		library_probes_update(targets, target);
		publish_names(targets, target);
		native_probes_note_import(target);
	}
	native->last_look = now;
	if (now >= native->next_walk && !target->is_sampled)
		walk(targets, target);
}

void native_probes_note_import(struct target *target)
{
	target->native.next_walk = MIN(target->native.next_walk, target->native.earliest_walk);
}

void native_probes_pass_through_exec(struct target *before, struct target *after)
{
	if (before->native.has_begun)
		return;
	after->native = before->native;
	after->native.has_anticipated = false;
	before->native = (struct native_probes){0};
}

void native_probes_free(struct targets *targets, struct target *target)
{
	site_plan_free(&target->native.plan, targets->tracer);
	callee_table_free(&target->native.callees);
	map_free(&target->native.studied_files);
}
