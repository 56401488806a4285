/* From the scheduler's events to a thread's states, and to its waits for the GIL. */
#include "base/intern.h"
#include "resolve/internal.h"

/* A waiter wakes every few milliseconds only to ask again. Sleeping again this soon is one wait. */
#define RETRY_TIME (200 * MICROSECOND)
#define PLAIN_WAIT "GIL wait"
#define LEAST_POOL 4

static void set_state(struct resolver *resolver, struct live_thread *thread, enum state state,
		      uint64_t time)
{
	if (thread->state == state || (!thread->id && state != STATE_GIL))
		return;
	thread->state = state;
	emit(resolver, thread,
	     &(struct record){.type = RECORD_STATE, .flags = state, .time = time});
}

static void end_gil_node(struct resolver *resolver, struct live_thread *thread, uint64_t time)
{
	if (thread->gil_symbol)
		emit(resolver, thread, &(struct record){.type = RECORD_EXIT, .time = time});
	thread->gil_symbol = 0;
}

void stop_waiting(struct resolver *resolver, struct live_thread *thread, uint64_t time)
{
	time = thread->gil_woken ? thread->gil_woken : time;
	thread->gil_woken = 0;
	end_gil_node(resolver, thread, time);
	set_state(resolver, thread, STATE_RUNNING, time);
}

void resolver_flush(struct resolver *resolver, uint64_t now)
{
	map_for(entry, &resolver->threads) {
		struct live_thread *thread = entry->pointer;

		if (thread->gil_woken && thread->gil_woken + RETRY_TIME < trace_time(resolver, now))
			stop_waiting(resolver, thread, 0);
	}
}

/* The threads of a pool count as one holder, or each would have its own row in the report. */
static const char *holder_name(const struct live_thread *thread)
{
	return thread->pool && map_get(&thread->process->pools, (uintptr_t)thread->pool) >=
				       LEAST_POOL
		       ? thread->pool
		       : thread->info.name;
}

static uint32_t unknown_holder(struct resolver *resolver)
{
	return symbol_id(resolver, &(struct symbol){KIND_GIL, intern(PLAIN_WAIT)});
}

/* 0 if it is the waiter itself, which is then handing the lock over. */
static uint32_t holder_symbol(struct resolver *resolver, const struct live_thread *waiter,
			      uint64_t pthread)
{
	const struct live_thread *holder =
		map_get_pointer(&waiter->process->threads_by_pthread, pthread);
	struct symbol symbol = {KIND_GIL, intern(PLAIN_WAIT)};
	uint32_t function = holder ? innermost_function(holder) : 0;

	if (holder == waiter)
		return 0;
	if (holder)
		symbol.holder_thread = holder_name(holder);
	if (function) {
		const struct symbol *held = &resolver->symbols.items[function - 1];

		symbol.holder = held->name;
		symbol.file = held->file;
		symbol.line = held->line;
		symbol.name = intern_printf("GIL held by %s", held->name);
	}
	return symbol_id(resolver, &symbol);
}

static void wait_for_gil(struct resolver *resolver, struct live_thread *thread, uint64_t pthread,
			 uint64_t time)
{
	uint32_t symbol = holder_symbol(resolver, thread, pthread);

	if (thread->gil_woken && time > thread->gil_woken + RETRY_TIME)
		stop_waiting(resolver, thread, time);
	thread->gil_woken = 0;
	/* A sampled thread's stack is only that of its last native call, which is long past. */
	if (thread->process->info.is_sampled && thread->stack.count &&
	    vec_last(&thread->stack).code)
		unwind_to(resolver, thread, 0, 0, time, EXIT_CUT_SHORT);
	set_state(resolver, thread, STATE_GIL, time);
	if (!symbol || symbol == thread->gil_symbol ||
	    (!thread->stack.count && !thread->process->info.is_sampled))
		return;
	end_gil_node(resolver, thread, time);
	thread->gil_symbol = symbol;
	emit(resolver, thread,
	     &(struct record){.type = RECORD_ENTER, .time = time, .symbol = symbol});
}

static void take_sampled_wait(struct resolver *resolver, struct live_thread *thread,
			      const struct call_event *event, uint64_t time)
{
	uint32_t symbol = holder_symbol(resolver, thread, event->subject);
	struct sample sample = {.weight = event->head.depth, .symbols = &symbol, .depth = 1};

	if (!thread->process->has_sampled_waits)
		warn_about(
			resolver, thread->process,
			"it waits for the GIL so often that only some waits are followed, so their time is an estimate, and their count too low");
	thread->process->has_sampled_waits = true;
	symbol = symbol ? symbol : unknown_holder(resolver);
	stop_waiting(resolver, thread, time);
	emit(resolver, thread,
	     &(struct record){.type = RECORD_SAMPLE, .time = time, .sample = &sample});
}

void take_state(struct resolver *resolver, struct live_thread *thread,
		const struct call_event *event)
{
	uint64_t time = trace_time(resolver, event->head.time);
	bool is_snapshot = event->head.flags == THREAD_BLOCKED && event->subject;

	if (is_snapshot && thread->has_run)
		return;
	thread->has_run |= !is_snapshot;
	if (event->head.flags == THREAD_WANTS_GIL) {
		wait_for_gil(resolver, thread, event->subject, time);
	} else if (event->head.flags == THREAD_SAMPLED_WAIT) {
		take_sampled_wait(resolver, thread, event, time);
	} else if (event->head.flags != THREAD_RUNNING) {
		stop_waiting(resolver, thread, time);
		set_state(resolver, thread,
			  event->head.flags == THREAD_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE,
			  is_snapshot ? 0 : time);
	} else if (thread->state == STATE_GIL) {
		thread->gil_woken = MAX(time, 1);
	} else {
		if (thread->state == STATE_BLOCKED && event->subject)
			set_state(resolver, thread, STATE_RUNNABLE,
				  MIN(trace_time(resolver, event->subject), time));
		set_state(resolver, thread, STATE_RUNNING, time);
	}
}
