#include "control/site_plan.h"

#include <pthread.h>
#include <unistd.h>

#define MAX_DECODERS 8
#define FUNCTIONS_FOR_A_THREAD 64

struct decoded {
	struct function_sites sites;
	bool is_understood;
};

struct decoding {
	const struct planned_function *function;
	struct decoded *result;
};

struct decoders {
	VEC(struct decoding) work;
	size_t next;
};

static uint64_t place_key(const struct elf_file *elf, uint64_t address)
{
	return hash_mix(hash_mix(0, elf->id), address);
}

static uint64_t function_key(const struct planned_function *function)
{
	return hash_mix(place_key(function->elf, function->address),
			map_pair(function->request.arguments, function->request.wants_result));
}

static void *decode_some(void *argument)
{
	struct decoders *decoders = argument;
	size_t index;

	while ((index = __atomic_fetch_add(&decoders->next, 1, __ATOMIC_RELAXED)) <
	       decoders->work.count) {
		const struct decoding *each = &decoders->work.items[index];

		each->result->is_understood =
			function_sites_find(each->function->elf, each->function->address,
					    each->function->request, &each->result->sites);
	}
	return NULL;
}

void site_cache_fill(struct site_cache *cache, const struct planned_functions *functions)
{
	size_t processors = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), started = 0;
	struct decoders decoders = {0};
	pthread_t threads[MAX_DECODERS];

	vec_for(function, functions) {
		struct decoded *result;

		if (map_get(&cache->functions, function_key(function)))
			continue;
		result = alloc_zeroed(1, sizeof(*result));
		map_set_pointer(&cache->functions, function_key(function), result);
		vec_push(&decoders.work, (struct decoding){function, result});
	}
	while (started + 1 < MIN(MIN(processors, MAX_DECODERS),
				 decoders.work.count / FUNCTIONS_FOR_A_THREAD) &&
	       pthread_create(&threads[started], NULL, decode_some, &decoders) == 0)
		started++;
	decode_some(&decoders);
	while (started)
		pthread_join(threads[--started], NULL);
	vec_free(&decoders.work);
}

void site_cache_free(struct site_cache *cache)
{
	map_for(entry, &cache->functions)
		vec_free(&((struct decoded *)entry->pointer)->sites.exits);
	map_free_pointers(&cache->functions);
}

bool site_plan_has(const struct site_plan *plan, const struct elf_file *elf, uint64_t address)
{
	return map_get(&plan->functions, place_key(elf, address));
}

static void add_site(struct site_plan *plan, struct elf_file *elf, uint64_t address,
		     union native_site site)
{
	size_t index = plan->attached;
	uint64_t offset;

	while (index < plan->files.count && plan->files.items[index].elf != elf)
		index++;
	if (index == plan->files.count)
		vec_push(&plan->files, (struct planned_file){elf, {.fd = elf->fd}});
	if (elf_file_offset(elf, address, &offset))
		probe_file_add(&plan->files.items[index].probes, offset, site.cookie);
}

bool site_plan_add(struct site_plan *plan, struct site_cache *cache,
		   const struct planned_function *function, uint32_t callee)
{
	const struct decoded *decoded = map_get_pointer(&cache->functions, function_key(function));
	union native_site site;

	map_set(&plan->functions, place_key(function->elf, function->address), 1);
	if (!decoded->is_understood)
		return false;
	/* Exits first: a link's probes go in one by one, and an entry should find its exit there.
	 */
	vec_for(exit, &decoded->sites.exits) {
		/* Functions that jump to one another share their exits. */
		uint64_t key =
			hash_mix(place_key(function->elf, exit->address), exit->context.condition);

		if (map_get(&plan->exits, key))
			continue;
		map_set(&plan->exits, key, 1);
		site = (union native_site){.context = exit->context, .result = exit->result};
		site.context.role = NATIVE_EXIT;
		add_site(plan, function->elf, exit->address, site);
	}
	site = (union native_site){.context = decoded->sites.entry.context,
				   .callee = callee,
				   .flags = function->flags};
	site.context.role = function->role;
	if (decoded->sites.has_unseen_exit)
		site.flags |= NATIVE_MAY_END_UNSEEN;
	add_site(plan, function->elf, decoded->sites.entry.address, site);
	return true;
}

struct site_plan site_plan_copy(const struct site_plan *plan)
{
	struct site_plan copy = {.functions = map_copy(&plan->functions),
				 .exits = map_copy(&plan->exits)};

	vec_for(file, &plan->files) {
		struct planned_file *same = NULL;

		vec_for(known, &copy.files)
			same = known->elf == file->elf ? known : same;
		if (!same) {
			vec_push(&copy.files,
				 (struct planned_file){file->elf, {.fd = file->elf->fd}});
			same = &vec_last(&copy.files);
		}
		for (size_t i = 0; i < file->probes.offsets.count; i++)
			probe_file_add(&same->probes, file->probes.offsets.items[i],
				       file->probes.cookies.items[i]);
	}
	return copy;
}

void site_plan_free(struct site_plan *plan, struct tracer *tracer)
{
	attachments_release(tracer, &plan->attachments);
	vec_for(file, &plan->files)
		probe_file_free(&file->probes);
	vec_free(&plan->files);
	map_free(&plan->functions);
	map_free(&plan->exits);
}
