#include "control/function_batch.h"

#include <errno.h>

#include "base/clock.h"
#include "control/targets.h"

void batch_add(struct function_batch *batch, const struct planned_function *function,
	       const struct callee_info *info, uint32_t *id)
{
	vec_push(&batch->functions, *function);
	vec_push(&batch->items, (struct batch_item){*info, id});
}

static void note_library(struct function_batch *batch, const char *library)
{
	vec_for(known, &batch->libraries) {
		if (*known == library)
			return;
	}
	vec_push(&batch->libraries, library);
}

static uint32_t number_of(struct targets *targets, struct resolver *resolver,
			  const struct planned_function *function, const struct callee_info *info)
{
	uint64_t key = hash_mix(function->elf->id, function->address);

	if (function->role != NATIVE_SPAN)
		return resolver_add_callee(resolver, info);
	if (!map_get(&targets->span_ids, key))
		map_set(&targets->span_ids, key, resolver_add_callee(resolver, info));
	return (uint32_t)map_get(&targets->span_ids, key);
}

void batch_plan(struct function_batch *batch, struct targets *targets, struct target *target)
{
	struct site_plan *plan = &target->native.plan;
	const struct symbol *example = NULL;
	struct resolver *resolver;
	size_t failures = 0;

	site_cache_fill(&targets->sites, &batch->functions);
	resolver = pipeline_lock(targets->pipeline);
	for (size_t i = 0; i < batch->items.count; i++) {
		const struct planned_function *function = &batch->functions.items[i];
		struct batch_item *item = &batch->items.items[i];
		uint32_t id = UINT32_MAX;

		if (!site_plan_has(plan, function->elf, function->address)) {
			id = number_of(targets, resolver, function, &item->info);
			if (id < MAX_CALLEES &&
			    site_plan_add(plan, &targets->sites, function, id)) {
				note_library(batch, item->info.symbol.file);
			} else {
				example = &item->info.symbol;
				failures++;
			}
		}
		if (item->id)
			*item->id = id;
	}
	pipeline_unlock(targets->pipeline);
	if (example)
		pipeline_warn(
			targets->pipeline,
			"calls of %zu native functions, such as %s in %s, are not counted, as their code could not be decoded",
			failures, example->name ? example->name : "one", example->file);
}

static void note_failure(struct targets *targets, const struct target *target, const char *what)
{
	if (errno != ESRCH)
		pipeline_warn(
			targets->pipeline,
			"process %d: calls into %s are not counted, as the kernel refused the probes: %s",
			target->pid, what, strerror(errno));
}

/* Without uprobe_multi, sites are told apart by their addresses, so their files must be mapped. */
static void attach_by_address(struct targets *targets, struct target *target)
{
	struct site_plan *plan = &target->native.plan;
	VEC(struct probe_file) files = {0};

	for (; plan->attached < plan->files.count; plan->attached++) {
		const struct planned_file *file = &plan->files.items[plan->attached];

		vec_for(mapping, &target->mappings) {
			if (mapping->elf == file->elf) {
				vec_push(&files, file->probes);
				vec_last(&files).origin = mapping->start - mapping->offset;
				break;
			}
		}
	}
	if (files.count && probes_attach_mapped(targets->tracer, files.items, files.count,
						target->pid, &plan->attachments) != 0)
		note_failure(targets, target, "native libraries");
	vec_free(&files);
}

void batch_attach(struct function_batch *batch, struct targets *targets, struct target *target,
		  uint64_t since)
{
	struct site_plan *plan = &target->native.plan;
	struct resolver *resolver;

	if (!probes_attach_in_bulk(targets->tracer) && probes_can_be_inherited(targets->tracer))
		attach_by_address(targets, target);
	for (; plan->attached < plan->files.count; plan->attached++) {
		const struct planned_file *file = &plan->files.items[plan->attached];
		struct attachment *attachment =
			probes_attach(targets->tracer, PROGRAM_NATIVE, &file->probes, target->pid);

		if (attachment)
			vec_push(&plan->attachments, attachment);
		else
			note_failure(targets, target, file->elf->path);
	}
	resolver = pipeline_lock(targets->pipeline);
	vec_for(library, &batch->libraries)
		resolver_note_gap(resolver, target->serial, *library, since, clock_now());
	pipeline_unlock(targets->pipeline);
	vec_free(&batch->functions);
	vec_free(&batch->items);
	vec_free(&batch->libraries);
}
