/* The processes and threads that are alive. Each enters the records when it first shows Python. */
#include <stdio.h>

#include "base/intern.h"
#include "base/text.h"
#include "process/proc.h"
#include "python/objects.h"
#include "resolve/internal.h"

void warn_about(struct resolver *resolver, const struct live_process *process, const char *text)
{
	resolver_warn(resolver, intern_printf("process %d: %s", process->info.pid, text));
}

void warn_of_jit(struct resolver *resolver, const struct live_process *process)
{
	if (!process->info.is_sampled)
		warn_about(
			resolver, process,
			"CPython's JIT is on, and calls from the code that it compiles are not seen, so counts are too low; start the program with PYTHON_JIT=0");
}

void announce_process(struct resolver *resolver, struct live_process *process)
{
	struct record record = {
		.type = RECORD_PROCESS, .process = process->serial, .process_info = &process->info};

	process->is_announced = true;
	sinks_take(resolver->sinks, &record);
}

void announce_thread(struct resolver *resolver, struct live_thread *thread)
{
	struct record record = {.type = RECORD_THREAD, .thread_info = &thread->info};

	if (!thread->process->is_announced)
		announce_process(resolver, thread->process);
	if (!thread->id)
		thread->id = ++resolver->last_thread_id;
	record.thread = thread->id;
	sinks_take(resolver->sinks, &record);
}

static const char *without_numbers(const char *name)
{
	char *text = alloc_printf("%s", name), *end = text;

	while (*name) {
		size_t digits = strspn(name, "0123456789");

		*end++ = digits ? 'N' : *name;
		name += MAX(digits, 1);
	}
	*end = '\0';
	return intern_owned(text);
}

void name_thread(struct resolver *resolver, struct live_thread *thread)
{
	const struct interpreter *interpreter = thread->process->interpreter;
	const char *name;

	if (!interpreter || !thread->object)
		return;
	name = thread_object_name(&(struct heap){thread->info.tid, &interpreter->layout},
				  thread->object);
	/* The thread may be gone already, while its process and its object remain. */
	if (!name)
		name = thread_object_name(
			&(struct heap){thread->process->info.pid, &interpreter->layout},
			thread->object);
	if (!name || name == thread->info.name)
		return;
	thread->info.name = name;
	thread->pool = without_numbers(name);
	map_add(&thread->process->pools, (uintptr_t)thread->pool, 1);
	if (thread->id)
		announce_thread(resolver, thread);
}

static void thread_free(struct live_thread *thread)
{
	vec_free(&thread->stack);
	vec_free(&thread->cuda_calls);
	for (int source = 0; source < CHUNK_SOURCES; source++)
		vec_free(&thread->chunks[source]);
	free(thread);
}

void end_thread(struct resolver *resolver, struct live_thread *thread, uint64_t time)
{
	struct live_process *process = thread->process;

	stop_waiting(resolver, thread, time);
	unwind_to(resolver, thread, 0, 0, time, EXIT_CUT_SHORT);
	if (map_get_pointer(&process->threads_by_pthread, thread->pthread) == thread)
		map_remove(&process->threads_by_pthread, thread->pthread);
	if (thread->id)
		emit(resolver, thread, &(struct record){.type = RECORD_THREAD_END, .time = time});
	for (size_t i = process->threads.count; i-- > 0;) {
		if (process->threads.items[i] == thread) {
			process->threads.items[i] =
				process->threads.items[--process->threads.count];
			break;
		}
	}
	map_remove(&resolver->threads, (uint64_t)thread->info.tid);
	resolver->last_thread = NULL;
	thread_free(thread);
}

static void process_free(struct live_process *process)
{
	vec_for(thread, &process->threads)
		thread_free(*thread);
	vec_free(&process->threads);
	vec_free(&process->mappings);
	map_free(&process->sampled_addresses);
	map_free(&process->threads_by_pthread);
	map_free(&process->pools);
	map_free(&process->callee_names);
	map_free(&process->keyed_symbols);
	map_free(&process->read_symbols);
	gpu_free(process);
	codes_free(process);
	free(process);
}

void resolver_end_process(struct resolver *resolver, uint32_t serial, uint64_t now)
{
	struct live_process *process = map_get_pointer(&resolver->processes, serial);

	if (!process)
		return;
	close_gaps(resolver, process, now);
	while (process->threads.count)
		end_thread(resolver, vec_last(&process->threads), trace_time(resolver, now));
	if (process->is_announced)
		sinks_take(resolver->sinks, &(struct record){.type = RECORD_PROCESS_END,
							     .process = serial,
							     .time = trace_time(resolver, now)});
	map_remove(&resolver->processes, serial);
	process_free(process);
}

void tasks_free(struct resolver *resolver)
{
	map_for(entry, &resolver->processes)
		process_free(entry->pointer);
	map_free(&resolver->processes);
	map_free(&resolver->threads);
}

static void read_command(struct process_info *info, const char *fallback)
{
	char *command = proc_command(info->pid);
	size_t length;

	info->script = command ? proc_script(info->pid) : intern(fallback);
	if (!command)
		command = text_valid(fallback);
	/* It is cut between characters. */
	for (length = MIN(strlen(command), sizeof(info->command) - 1);
	     (command[length] & 0xc0) == 0x80;)
		length--;
	snprintf(info->command, sizeof(info->command), "%.*s", (int)length, command);
	free(command);
}

/* A fork has its parent's info. `fallback` is the command of a process that is already gone. */
static struct live_process *process_with(struct resolver *resolver, uint32_t serial, pid_t pid,
					 const struct process_info *parent, const char *fallback)
{
	struct live_process *process = map_get_pointer(&resolver->processes, serial);

	if (process)
		return process;
	process = alloc_zeroed(1, sizeof(*process));
	process->serial = serial;
	if (parent)
		process->info = *parent;
	process->info.pid = pid;
	if (!parent)
		read_command(&process->info, fallback);
	map_set_pointer(&resolver->processes, serial, process);
	return process;
}

static void set_interpreter(struct resolver *resolver, struct live_process *process, uint32_t index)
{
	const struct interpreter *interpreter =
		index < resolver->interpreters.count ? resolver->interpreters.items[index] : NULL;

	if (!interpreter || interpreter == process->interpreter)
		return;
	process->interpreter = interpreter;
	process->info.python = interpreter->version;
	process->info.backend = intern(process->info.is_sampled ? "sample" : interpreter->backend);
	/* The run that compiles a loop goes straight into it, past the JIT's probe. */
	if (interpreter_jit_is_asked_for(interpreter, process->info.pid))
		warn_of_jit(resolver, process);
	if (interpreter->caveat && !process->info.is_sampled)
		resolver_warn(resolver,
			      intern_printf("%s: %s", interpreter->elf->path, interpreter->caveat));
	if (process->is_announced)
		announce_process(resolver, process);
}

void resolver_add_process(struct resolver *resolver, pid_t pid, const struct traced_process *traced,
			  const struct container *container, uint64_t since)
{
	struct live_process *process;

	/* Its end has been seen already. */
	if (!since && !map_get(&resolver->processes, traced->serial))
		return;
	process = process_with(resolver, traced->serial, pid, NULL, "");
	if (since)
		process->since = trace_time(resolver, since);
	process->info.container = *container;
	process->info.is_sampled = traced->is_sampled;
	set_interpreter(resolver, process, traced->interpreter);
	if (since || process->is_announced || traced->is_sampled)
		announce_process(resolver, process);
}

void resolver_move_to_sampling(struct resolver *resolver, uint32_t serial, uint64_t now)
{
	struct live_process *process = map_get_pointer(&resolver->processes, serial);

	if (!process)
		return;
	vec_for(thread, &process->threads) {
		stop_waiting(resolver, *thread, trace_time(resolver, now));
		unwind_to(resolver, *thread, 0, 0, trace_time(resolver, now), EXIT_CUT_SHORT);
	}
	process->info.is_sampled = process->info.is_over_budget = true;
	process->info.backend = intern("sample");
	announce_process(resolver, process);
}

static void start_thread(struct resolver *resolver, const struct task_event *event,
			 const char *comm)
{
	struct live_process *process =
		process_with(resolver, event->process, (pid_t)event->pid, NULL, comm);
	struct live_thread *thread = map_get_pointer(&resolver->threads, event->head.tid);

	if (!process->interpreter)
		process->info.is_sampled = event->head.flags & EVENT_IS_SAMPLED;
	set_interpreter(resolver, process, event->interpreter);
	if (thread && thread->process == process)
		return;
	if (thread)
		end_thread(resolver, thread, trace_time(resolver, event->head.time));
	thread = alloc_zeroed(1, sizeof(*thread));
	thread->process = process;
	thread->info = (struct thread_info){
		.process = process->serial,
		.tid = (int32_t)event->head.tid,
		.name = intern(event->head.tid == event->pid ? "MainThread" : comm),
	};
	thread->pthread = event->pthread;
	map_set_pointer(&process->threads_by_pthread, thread->pthread, thread);
	vec_push(&process->threads, thread);
	map_set_pointer(&resolver->threads, event->head.tid, thread);
}

void take_task(struct resolver *resolver, const struct task_event *event)
{
	struct live_process *origin = map_get_pointer(&resolver->processes, event->origin);
	struct process_change change = {CHANGE_END, (pid_t)event->pid, event->process,
					event->origin, event->head.time};
	char comm[sizeof(event->comm) + 1] = "";

	memcpy(comm, event->comm, sizeof(event->comm));
	if (event->head.type == EVENT_THREAD) {
		start_thread(resolver, event, comm);
		return;
	}
	if (event->head.type == EVENT_PROCESS_END) {
		resolver_end_process(resolver, event->process, event->head.time);
	} else {
		bool is_copy = event->head.type == EVENT_FORK && origin;
		struct live_process *process = process_with(resolver, event->process, change.pid,
							    is_copy ? &origin->info : NULL, comm);

		change.type = event->head.type == EVENT_FORK ? CHANGE_FORK : CHANGE_EXEC;
		process->since = trace_time(resolver, event->head.time);
		change.is_sampled = process->info.is_sampled = event->head.flags & EVENT_IS_SAMPLED;
		if (origin)
			process->info.container = origin->info.container;
		note_untraced(process, event->head.time);
		set_interpreter(resolver, process, event->interpreter);
		if (is_copy)
			mappings_copy(&origin->mappings, &process->mappings);
		/* A fork that goes straight to an exec has called nothing. */
		if (event->head.type == EVENT_EXEC && origin && !origin->is_announced)
			origin->untraced_since = 0;
		if (event->head.type == EVENT_EXEC)
			resolver_end_process(resolver, event->origin, event->head.time);
	}
	resolver->handle_change(resolver->change_context, &change);
}
