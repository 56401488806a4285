/* Samples: a Python stack, and below it the library that the thread was in, if any. */
#include "resolve/internal.h"

#define MAX_SAMPLED_ADDRESSES 16384
#define IN_INTERPRETER UINT32_MAX

static uint32_t symbol_at(struct resolver *resolver, struct live_process *process, uint64_t address)
{
	uint32_t id = (uint32_t)map_get(&process->sampled_addresses, address);
	const struct mapping *mapping = mappings_find(&process->mappings, address);
	struct symbol symbol = {KIND_NATIVE};

	if (id)
		return id;
	if (mapping && mapping->elf && process->interpreter &&
	    mapping->elf->path == process->interpreter->elf->path)
		return IN_INTERPRETER;
	name_address(resolver, process, address, &symbol);
	id = symbol_id(resolver, &symbol);
	if (process->sampled_addresses.count >= MAX_SAMPLED_ADDRESSES)
		map_free(&process->sampled_addresses);
	map_set(&process->sampled_addresses, address, id);
	return id;
}

void take_sample(struct resolver *resolver, struct live_thread *thread,
		 const struct call_event *event)
{
	const struct code_list *codes = &thread->chunks[CHUNKS_SAMPLED];
	uint32_t leaf = symbol_at(resolver, thread->process, event->subject);
	struct sample sample = {.weight = resolver->sample_period};

	/* A call whose end no probe saw would else be timed until the thread's next such call. */
	if (thread->stack.count && !vec_last(&thread->stack).code &&
	    vec_last(&thread->stack).nested == 1)
		unwind_to(resolver, thread, vec_last(&thread->stack).depth, 0,
			  trace_time(resolver, event->head.time), 0);
	resolver->sampled.count = 0;
	for (size_t i = codes->count; i-- > 0;)
		vec_push(&resolver->sampled,
			 code_at(resolver, thread->process, codes->items[i])->symbol);
	if (codes->count)
		thread->sampled_function = vec_last(&resolver->sampled);
	if (leaf != IN_INTERPRETER)
		vec_push(&resolver->sampled, leaf);
	sample.symbols = resolver->sampled.items;
	sample.depth = (uint32_t)resolver->sampled.count;
	if (sample.depth)
		emit(resolver, thread,
		     &(struct record){.type = RECORD_SAMPLE,
				      .time = trace_time(resolver, event->head.time),
				      .sample = &sample});
}
