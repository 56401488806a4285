/* Names native calls, and says for how long they went untraced. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "native/naming.h"
#include "python/objects.h"
#include "resolve/internal.h"

/* An object's address may be reused, so a name that was read from it is not kept for long. */
#define READ_NAME_LIFETIME (100 * MILLISECOND)
#define MAX_READ_NAMES 65536

uint32_t resolver_add_callee(struct resolver *resolver, const struct callee_info *info)
{
	if (resolver->callees.count >= MAX_CALLEES)
		return MAX_CALLEES;
	vec_push(&resolver->callees, (struct known_callee){*info});
	return (uint32_t)resolver->callees.count - 1;
}

void add_collections(struct resolver *resolver)
{
	for (int generation = 0; generation < FIRST_CALLEE; generation++) {
		bool is_known = generation < GC_GENERATIONS;
		const char *name =
			is_known ? intern_printf("garbage collection (generation %d)", generation)
				 : intern("garbage collection");

		resolver_add_callee(
			resolver,
			&(struct callee_info){{KIND_GC, name, .line = is_known ? generation : -1}});
	}
}

void resolver_set_callees(struct resolver *resolver, uint32_t serial,
			  const struct callee_table *table)
{
	struct live_process *process = map_get_pointer(&resolver->processes, serial);

	if (!process)
		return;
	map_free(&process->callee_names);
	map_free(&process->keyed_symbols);
	process->callee_names = map_copy(&table->names);
	vec_for(callee, &table->callees) {
		struct known_callee *known =
			callee->id >= FIRST_CALLEE && callee->id < resolver->callees.count
				? &resolver->callees.items[callee->id]
				: NULL;

		if (known && callee->name && known->info.symbol.name != callee->name) {
			known->info.symbol.name = callee->name;
			known->symbol = 0;
		}
	}
}

/* pybind11 binds each function to an object whose first field is a record that starts with its
 * name. */
static const char *name_in_record(const struct heap *heap, uint64_t self)
{
	uint64_t record = heap_word(heap, self + heap->layout->objects.header_size);
	char name[MAX_OBJECT_NAME];

	return heap_string(heap, heap_word(heap, record), name, sizeof(name)) &&
			       text_is_identifier(name)
		       ? intern(name)
		       : NULL;
}

static const char *full_type_name(const struct heap *heap, uint64_t type)
{
	const char *module, *name;

	if (!(type_flags(heap, object_type(heap, type)) & TYPE_IS_TYPE) ||
	    !type_read_name(heap, type, &module, &name))
		return NULL;
	return name_join(module ? module : UNKNOWN_MODULE, name);
}

/* A class goes by its own name, and an instance by its class's and any name that it was given. */
static const char *name_of_instance(const struct heap *heap, const struct native_event *event,
				    const char *type_name)
{
	const char *own_name;

	if (type_flags(heap, event->detail) & TYPE_IS_TYPE)
		return full_type_name(heap, event->self);
	if (!type_name)
		type_name = full_type_name(heap, event->detail);
	own_name = type_name && object_type(heap, event->self) == event->detail
			   ? object_attribute_string(heap, event->self, "__name__")
			   : NULL;
	return own_name ? intern_printf("%s(%s)", type_name, own_name) : type_name;
}

/* Returns false for a call that is not Python's after all. Sets `is_read` if the name may go stale.
 */
static bool name_by_key(struct resolver *resolver, struct live_thread *thread,
			const struct native_event *event, struct symbol *symbol, bool *is_read)
{
	const struct callee *callee = &resolver->callees.items[event->callee].info.callee;
	struct live_process *process = thread->process;
	struct heap heap = {thread->info.tid,
			    process->interpreter ? &process->interpreter->layout : NULL};
	uint64_t key = event->self + !!(callee->flags & NATIVE_KEY_IS_THIRD);
	const char *name =
		map_get_pointer(&process->callee_names, callee_key(callee->address, key));
	const char *of_type =
		map_get_pointer(&process->callee_names, callee_key(callee->address, event->detail));

	if (callee->is_filtered && !name && !of_type)
		return false;
	if (callee->flags & NATIVE_READS_POINTER) {
		name_address(resolver, process, event->detail, symbol);
		return true;
	}
	*is_read = !name && heap.layout && (callee->has_record || callee->is_instance_call);
	if (*is_read)
		name = callee->has_record ? name_in_record(&heap, event->self)
					  : name_of_instance(&heap, event, of_type);
	if (name || of_type)
		symbol->name = name ? name : of_type;
	return true;
}

static uint32_t symbol_or_address(struct resolver *resolver, struct live_process *process,
				  const struct known_callee *known, struct symbol symbol)
{
	if (!symbol.name)
		name_address(resolver, process, known->info.callee.address, &symbol);
	return symbol_id(resolver, &symbol);
}

/* 0 if the call is not to be shown. */
static uint32_t native_symbol(struct resolver *resolver, struct live_thread *thread,
			      const struct native_event *event)
{
	struct known_callee *known = &resolver->callees.items[event->callee];
	struct live_process *process = thread->process;
	struct symbol symbol = known->info.symbol;
	uint64_t key;
	uint32_t id;
	bool is_read = false;

	if (!known->info.callee.is_keyed) {
		if (!known->symbol)
			known->symbol = symbol_or_address(resolver, process, known, symbol);
		return known->symbol;
	}
	if (event->head.time > process->read_symbols_expiry ||
	    process->read_symbols.count > MAX_READ_NAMES) {
		map_free(&process->read_symbols);
		process->read_symbols_expiry = event->head.time + READ_NAME_LIFETIME;
	}
	if (process->keyed_symbols.count > MAX_READ_NAMES)
		map_free(&process->keyed_symbols);
	key = hash_mix(callee_key(event->callee, event->self), event->detail);
	id = (uint32_t)map_get(&process->keyed_symbols, key);
	if (!id)
		id = (uint32_t)map_get(&process->read_symbols, key);
	if (id || !name_by_key(resolver, thread, event, &symbol, &is_read))
		return id;
	id = symbol_or_address(resolver, process, known, symbol);
	map_set(is_read ? &process->read_symbols : &process->keyed_symbols, key, id);
	return id;
}

void take_native(struct resolver *resolver, struct live_thread *thread,
		 const struct native_event *event, size_t size)
{
	struct record record = {.type = RECORD_ENTER,
				.time = trace_time(resolver, event->head.time)};
	bool is_cuda;

	unwind_to(resolver, thread, event->head.depth, event->head.nested, record.time, 0);
	if (event->callee >= resolver->callees.count)
		return;
	is_cuda = resolver->callees.items[event->callee].info.cuda;
	record.line = calling_line(thread, event->instruction);
	if (is_cuda)
		begin_cuda_call(resolver, thread, (const void *)event, size, &record);
	else
		record.symbol = native_symbol(resolver, thread, event);
	vec_push(&thread->stack, (struct open_frame){NULL, record.symbol, event->head.depth,
						     event->head.nested + 1, is_cuda, record.line});
	if (record.symbol)
		emit(resolver, thread, &record);
}

void resolver_note_gap(struct resolver *resolver, uint32_t serial, const char *library,
		       uint64_t since, uint64_t until)
{
	struct live_process *process = map_get_pointer(&resolver->processes, serial);
	struct record record = {
		.type = RECORD_GAP, .process = serial, .time = trace_time(resolver, until)};
	struct gap gap = {library, trace_time(resolver, since)};

	gap.duration = until > since ? less(record.time, gap.start) : 0;
	record.gap = &gap;
	if (!process || !process->interpreter || !gap.duration)
		return;
	if (!process->is_announced)
		announce_process(resolver, process);
	sinks_take(resolver->sinks, &record);
}

uint64_t resolver_take_import(struct resolver *resolver, uint32_t serial)
{
	struct live_process *process = map_get_pointer(&resolver->processes, serial);
	uint64_t since = process ? process->import_time : 0;

	if (process)
		process->import_time = 0;
	return since;
}

void resolver_natives_are_traced(struct resolver *resolver, uint32_t serial, uint64_t as_of)
{
	struct live_process *process = map_get_pointer(&resolver->processes, serial);

	if (process && process->untraced_until <= as_of)
		process->untraced_since = 0;
	else if (process && process->untraced_since)
		process->untraced_since = MAX(process->untraced_since, as_of);
}

void note_untraced(struct live_process *process, uint64_t time)
{
	if (!process->untraced_since)
		process->untraced_since = time;
	process->untraced_until = time;
}

void note_import(struct resolver *resolver, struct live_process *process, enum import_role role,
		 uint64_t time)
{
	if (role == IMPORT_NATIVE)
		note_untraced(process, time);
	if (process->import_time)
		return;
	process->import_time = time;
	resolver->handle_change(
		resolver->change_context,
		&(struct process_change){CHANGE_IMPORT, process->info.pid, process->serial});
}

void close_gaps(struct resolver *resolver, struct live_process *process, uint64_t now)
{
	if (process->untraced_since && !process->info.is_sampled)
		resolver_note_gap(resolver, process->serial, NULL, process->untraced_since, now);
}
