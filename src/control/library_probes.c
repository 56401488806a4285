#include "control/library_probes.h"

#include <errno.h>
#include <limits.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "control/function_batch.h"
#include "cuda/libraries.h"

#define MAX_PROBED_SYMBOLS 20000

static void plan_probe(struct targets *targets, size_t index, struct elf_file *elf,
		       struct function_batch *batch)
{
	const struct symbol_probe *probe = &targets->config->probes.items[index];
	struct probe_outcome *outcome = &targets->probe_outcomes.items[index];
	struct function_matches matches = {0};

	outcome->library = elf->path;
	symbol_probe_match(probe, elf, &matches);
	outcome->has_matched |= matches.count > 0;
	if (matches.count > MAX_PROBED_SYMBOLS)
		pipeline_warn(
			targets->pipeline,
			"--probe %s:%s matches %zu functions, of which only %d are counted; narrow it",
			probe->library, probe->glob, matches.count, MAX_PROBED_SYMBOLS);
	for (size_t i = 0; i < MIN(matches.count, MAX_PROBED_SYMBOLS); i++) {
		struct callee_info info = {{KIND_NATIVE, matches.items[i].name, library_name(elf),
					    .traits = SYMBOL_IS_PROBED}};

		batch_add(batch,
			  &(struct planned_function){elf, matches.items[i].address,
						     .role = NATIVE_SPAN},
			  &info, NULL);
	}
	vec_free(&matches);
}

static void plan_cuda(struct elf_file *elf, struct function_batch *batch)
{
	struct cuda_matches matches = {0};

	cuda_functions_in(elf, &matches);
	vec_for(match, &matches) {
		struct callee_info info = {{KIND_CUDA, match->name, library_name(elf)},
					   .cuda = match->function};
		uint16_t flags = cuda_function_flags(match->function);
		struct site_request request = {cuda_function_registers(match->function),
					       .wants_result = true,
					       .wants_memory = flags & NATIVE_MAKES_HANDLE};

		batch_add(batch,
			  &(struct planned_function){elf, match->address, request, NATIVE_SPAN,
						     flags},
			  &info, NULL);
	}
	vec_free(&matches);
}

static void plan_file(struct targets *targets, struct target *target, struct elf_file *elf,
		      struct function_batch *batch)
{
	const struct symbol_probe_list *probes = &targets->config->probes;

	if (!elf || map_get(&target->native.studied_files, elf->id))
		return;
	map_set(&target->native.studied_files, elf->id, 1);
	plan_cuda(elf, batch);
	vec_extend(&targets->probe_outcomes, probes->count);
	for (size_t i = 0; i < probes->count; i++) {
		if (symbol_probe_names_file(&probes->items[i], elf) ||
		    targets->probe_outcomes.items[i].file == elf)
			plan_probe(targets, i, elf, batch);
	}
}

static void plan_mapped(struct targets *targets, struct target *target,
			struct function_batch *batch)
{
	vec_for(mapping, &target->mappings)
		plan_file(targets, target, mapping->elf, batch);
}

static void find_named_files(struct targets *targets, const struct target *target,
			     const struct path_list *folders, struct elf_list *found)
{
	const struct symbol_probe_list *probes = &targets->config->probes;

	vec_extend(&targets->probe_outcomes, probes->count);
	for (size_t i = 0; i < probes->count; i++) {
		const char *library = probes->items[i].library, *globs[4];
		char *absolute;

		if (!strchr(library, '/')) {
			symbol_probe_file_globs(&probes->items[i], globs);
			libraries_find(&targets->pythons.files, target->tid, folders, globs, found);
			continue;
		}
		absolute = library[0] == '/' ? NULL : realpath(library, NULL);
		targets->probe_outcomes.items[i].file = file_cache_open(
			&targets->pythons.files, target->tid, absolute ? absolute : library);
		if (targets->probe_outcomes.items[i].file)
			vec_push(found, targets->probe_outcomes.items[i].file);
		free(absolute);
	}
}

/* Or another of its SONAME, which the loader would use in its place. */
static bool is_mapped(const struct target *target, const struct elf_file *elf)
{
	vec_for(mapping, &target->mappings) {
		if (mapping->elf == elf || (mapping->elf && elf->soname && mapping->elf->soname &&
					    strcmp(mapping->elf->soname, elf->soname) == 0))
			return true;
	}
	return false;
}

int library_probes_check(const struct targets *targets)
{
	for (size_t i = 0; i < targets->probe_outcomes.count; i++) {
		const struct probe_outcome *outcome = &targets->probe_outcomes.items[i];
		const struct symbol_probe *probe = &targets->config->probes.items[i];

		if (outcome->library && !outcome->has_matched && !strpbrk(probe->library, "*?[")) {
			log_error(
				"--probe %s:%s matches no function of %s; list them with: nm -DC --defined-only %s",
				probe->library, probe->glob, outcome->library, outcome->library);
			return -ENOENT;
		}
	}
	return 0;
}

void library_probes_anticipate(struct targets *targets, struct target *target,
			       const struct interpreter *interpreter)
{
	struct function_batch batch = {0};
	struct path_list folders = {0};
	struct elf_list found = {0};

	target->native.has_anticipated = true;
	library_folders_of_process(target->tid, &folders);
	if (interpreter)
		library_folders_of_python(target->tid, interpreter->elf, &target->mappings,
					  &folders);
	find_named_files(targets, target, &folders, &found);
	libraries_find(&targets->pythons.files, target->tid, &folders, cuda_library_globs, &found);
	vec_for(elf, &found) {
		if (probes_attach_in_bulk(targets->tracer) && !is_mapped(target, *elf))
			plan_file(targets, target, *elf, &batch);
	}
	batch_plan(&batch, targets, target);
	batch_attach(&batch, targets, target, NEVER);
	vec_free(&folders);
	vec_free(&found);
}

/* Handles that are made from now on pass through the probes. */
static void name_earlier_kernels(struct targets *targets, struct target *target)
{
	struct map names = {0};

	vec_for(mapping, &target->mappings) {
		uint64_t key = hash_mix(mapping->elf ? mapping->elf->id : 0, mapping->bias + 1);

		if (!mapping->elf || map_get(&target->native.studied_files, key))
			continue;
		map_set(&target->native.studied_files, key, 1);
		cuda_read_kept_handles(mapping->elf, target->tid, mapping->bias, &names);
	}
	resolver_add_kernels(pipeline_lock(targets->pipeline), target->serial, target->tid, &names);
	pipeline_unlock(targets->pipeline);
	map_free(&names);
}

void library_probes_update(struct targets *targets, struct target *target)
{
	struct function_batch batch = {0};

	plan_mapped(targets, target, &batch);
	batch_plan(&batch, targets, target);
	batch_attach(&batch, targets, target, MAX(target->native.last_look, target->since));
	name_earlier_kernels(targets, target);
}

void library_probes_finish(struct targets *targets)
{
	vec_extend(&targets->probe_outcomes, targets->config->probes.count);
	for (size_t i = 0; i < targets->probe_outcomes.count; i++) {
		const struct probe_outcome *outcome = &targets->probe_outcomes.items[i];
		const struct symbol_probe *probe = &targets->config->probes.items[i];

		if (!outcome->has_matched)
			pipeline_warn(
				targets->pipeline, "--probe %s:%s counted nothing, as %s",
				probe->library, probe->glob,
				outcome->library
					? "no function has that name"
					: "no such library was seen; /proc/PID/maps lists those that are loaded");
	}
}
