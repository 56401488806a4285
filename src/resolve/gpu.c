/*
 * CUDA's calls, and the kernels that they launch. A launch counts where it is innermost: in the
 * driver, or in the runtime if no driver call happened inside it. That is known only when the call
 * ends.
 */
#include <inttypes.h>

#include "base/intern.h"
#include "resolve/internal.h"

#define MAX_TRACKED 65536

/* Each thread has a stream of its own under one number. */
static uint64_t stream_key(const struct live_thread *thread, uint64_t stream)
{
	return stream == STREAM_PER_THREAD ? hash_mix(stream, (uint64_t)thread->info.tid) : stream;
}

static bool is_capturing(const struct live_thread *thread, const struct cuda_function *function,
			 const struct cuda_call *call)
{
	return function->stream &&
	       map_get(&thread->process->captures, stream_key(thread, call->stream));
}

static uint32_t traits_of(const struct live_thread *thread, const struct cuda_function *function,
			  const struct cuda_call *call)
{
	static const uint32_t by_action[] = {
		[CUDA_GRAPH_LAUNCH] = SYMBOL_REPLAYS_GRAPH, [CUDA_COPY] = SYMBOL_COPIES,
		[CUDA_MEMSET] = SYMBOL_SETS_MEMORY,	    [CUDA_ALLOCATE] = SYMBOL_ALLOCATES,
		[CUDA_COLLECTIVE] = SYMBOL_IS_COLLECTIVE,   [CUDA_REGISTER_STUB] = 0,
	};
	uint32_t traits = by_action[function->action];

	if (function->action < CUDA_GEMM && is_capturing(thread, function, call))
		return traits | SYMBOL_IS_CAPTURED;
	/* A copy to pageable host memory blocks, though it is called asynchronous. */
	return function->waits || call->direction == DIRECTION_TO_HOST
		       ? traits | SYMBOL_WAITS_FOR_GPU
		       : traits;
}

/* cuDNN's main library passes each call on to a sub-library's function of the same name. */
static bool is_passed_on(const struct live_thread *thread, const struct symbol *symbol)
{
	const struct open_cuda *outer =
		thread->cuda_calls.count ? &vec_last(&thread->cuda_calls) : NULL;

	return outer && vec_last(&thread->stack).is_cuda && outer->name == symbol->name &&
	       outer->library != symbol->file;
}

void begin_cuda_call(struct resolver *resolver, struct live_thread *thread,
		     const struct cuda_event *event, size_t size, struct record *record)
{
	struct known_callee *known = &resolver->callees.items[event->call.callee];
	const struct cuda_function *function = known->info.cuda;
	struct symbol symbol = known->info.symbol;
	struct open_cuda open = {function, symbol.name, symbol.file,
				 cuda_call_read(function, symbol.name, event, size), record->line};

	if (function->action == CUDA_REGISTER_STUB)
		handles_add(&thread->process->handles, 0, open.call.subject, thread->kernel_name);
	if (function->action == CUDA_HANDLE_FROM_NAME)
		open.kernel_name = thread->kernel_name;
	thread->kernel_name = NULL;
	if (function->action < CUDA_HANDLE_FROM_NAME && !is_passed_on(thread, &symbol)) {
		symbol.traits = open.traits = traits_of(thread, function, &open.call);
		symbol.direction = open.call.direction;
		if (function->action == CUDA_GEMM)
			memcpy(symbol.grid, open.call.grid, sizeof(symbol.grid));
		record->symbol = symbol_id(resolver, &symbol);
		record->amount = open.call.bytes;
	}
	vec_push(&thread->cuda_calls, open);
}

/* Before CUDA 13 the runtime takes a host function that has the kernel's own symbol. */
static const char *name_of_stub(struct resolver *resolver, struct live_process *process,
				uint64_t address)
{
	uint64_t bias = 0;
	struct elf_file *elf = file_at(resolver, process, address, &bias);
	const struct elf_symbol *symbol = elf ? elf_symbol_containing(elf, address - bias) : NULL;

	return symbol && symbol->address == address - bias ? intern(symbol->name) : NULL;
}

/* Mangled, or NULL. */
static const char *name_of_handle(struct resolver *resolver, struct live_thread *thread,
				  uint64_t handle)
{
	struct live_process *process = thread->process;
	const char *name = map_get_pointer(&process->handles.names, handle);
	uint64_t attempt = process->handles.lessons + 1;

	if (name || (name = map_get_pointer(&process->found_kernels, handle)))
		return name;
	/* Trying again is of use only once more has been learnt. */
	if (map_get(&process->unnamed_kernels, handle) == attempt)
		return NULL;
	name = name_of_stub(resolver, process, handle);
	if (!name)
		name = handles_follow_paths(&process->handles, thread->info.tid, handle);
	if (process->found_kernels.count + process->unnamed_kernels.count > MAX_TRACKED)
		forget_found_kernels(process);
	if (name)
		map_set_pointer(&process->found_kernels, handle, name);
	else
		map_set(&process->unnamed_kernels, handle, attempt);
	return name;
}

void forget_found_kernels(struct live_process *process)
{
	map_free(&process->found_kernels);
	map_free(&process->unnamed_kernels);
}

static const char *readable_name(struct resolver *resolver, const char *mangled, uint64_t handle)
{
	const char *name =
		map_get_pointer(&resolver->kernel_names, mangled ? (uintptr_t)mangled : ~handle);

	if (!name) {
		name = mangled ? symbol_demangle(mangled)
			       : intern_printf("<kernel handle 0x%" PRIx64 ">", handle);
		map_set_pointer(&resolver->kernel_names, mangled ? (uintptr_t)mangled : ~handle,
				name);
	}
	return name;
}

static void emit_kernel(struct resolver *resolver, struct live_thread *thread, uint64_t time,
			uint8_t exit_flags)
{
	const struct open_cuda *open = &vec_last(&thread->cuda_calls);
	struct symbol symbol = {KIND_KERNEL, .stream = open->call.stream,
				.traits = open->traits & SYMBOL_IS_CAPTURED};
	const char *name = NULL;

	/* The runtime knows what it launches even where the driver's handle is older than the
	 * trace. */
	for (struct open_cuda *outer = thread->cuda_calls.items; outer < open; outer++) {
		if (outer->function->action != CUDA_LAUNCH)
			continue;
		name = name ? name : name_of_handle(resolver, thread, outer->call.subject);
		outer->is_counted = true;
	}
	if (name && !map_get(&thread->process->handles.names, open->call.subject))
		handles_add(&thread->process->handles, thread->info.tid, open->call.subject, name);
	if (!name || kernel_name_is_hosts(name))
		name = name_of_handle(resolver, thread, open->call.subject);
	symbol.name = readable_name(resolver, name, open->call.subject);
	memcpy(symbol.grid, open->call.grid, sizeof(symbol.grid));
	memcpy(symbol.block, open->call.block, sizeof(symbol.block));
	/* The probes' cost must fall on the call, and the kernel takes no time on the host. */
	emit(resolver, thread,
	     &(struct record){.type = RECORD_ENTER,
			      .time = time,
			      .symbol = symbol_id(resolver, &symbol),
			      .line = open->line});
	emit(resolver, thread,
	     &(struct record){
		     .type = RECORD_EXIT, .time = time, .flags = exit_flags & EXIT_FAILED});
}

/* A stream joins a capture by waiting for an event that was recorded in it. */
static void track_capture(struct live_thread *thread, const struct open_cuda *open)
{
	struct map *captures = &thread->process->captures,
		   *events = &thread->process->captured_events;
	uint64_t stream = stream_key(thread, open->call.stream),
		 capture = map_get(captures, stream);
	struct map left = {0};

	if (captures->count + events->count > MAX_TRACKED)
		map_free(events);
	if (open->function->action == CUDA_BEGIN_CAPTURE && captures->count < MAX_TRACKED) {
		map_set(captures, stream, stream | 1);
	} else if (open->function->action == CUDA_RECORD_EVENT) {
		map_set(events, open->call.subject, capture);
	} else if (open->function->action == CUDA_WAIT_EVENT && !capture) {
		map_set(captures, stream, map_get(events, open->call.subject));
	} else if (open->function->action == CUDA_END_CAPTURE) {
		map_for(entry, captures)
			map_set(&left, entry->key, entry->value == capture ? 0 : entry->value);
		map_free(captures);
		*captures = left;
		if (!left.count)
			map_free(events);
	}
}

void end_cuda_call(struct resolver *resolver, struct live_thread *thread, uint64_t time,
		   uint8_t exit_flags)
{
	const struct open_cuda *open = &vec_last(&thread->cuda_calls);
	enum cuda_action action = open->function->action;

	if (action == CUDA_LAUNCH && !open->is_counted)
		emit_kernel(resolver, thread, time, exit_flags);
	/* A capture ends even if it has failed. */
	else if (action >= CUDA_BEGIN_CAPTURE && action <= CUDA_WAIT_EVENT &&
		 (!(exit_flags & EXIT_FAILED) || action == CUDA_END_CAPTURE))
		track_capture(thread, open);
	thread->cuda_calls.count--;
}

void count_open_launch(struct resolver *resolver, struct live_thread *thread, uint64_t time)
{
	struct open_cuda *open = thread->stack.count && vec_last(&thread->stack).is_cuda
					 ? &vec_last(&thread->cuda_calls)
					 : NULL;

	if (open && open->function->action == CUDA_LAUNCH && !open->is_counted)
		emit_kernel(resolver, thread, time, 0);
}

void take_handle(struct resolver *resolver, struct live_thread *thread, uint64_t handle)
{
	const struct open_cuda *open =
		thread->cuda_calls.count ? &vec_last(&thread->cuda_calls) : NULL;

	/* With no name for it, whatever the handle stood for before is forgotten. */
	if (open && open->function->action == CUDA_HANDLE_FROM_NAME)
		handles_add(&thread->process->handles, thread->info.tid, handle, open->kernel_name);
	else if (open && open->function->action == CUDA_HANDLE_FROM_HANDLE)
		handles_add(&thread->process->handles, thread->info.tid, handle,
			    name_of_handle(resolver, thread, open->call.subject));
}

void resolver_add_kernels(struct resolver *resolver, uint32_t serial, pid_t tid,
			  const struct map *names)
{
	struct live_process *process = map_get_pointer(&resolver->processes, serial);

	map_for(entry, names) {
		if (process)
			handles_add(&process->handles, tid, entry->key, entry->pointer);
	}
}

void gpu_free(struct live_process *process)
{
	handles_free(&process->handles);
	forget_found_kernels(process);
	map_free(&process->captures);
	map_free(&process->captured_events);
}
