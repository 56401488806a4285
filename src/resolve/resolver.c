#include "resolve/internal.h"

struct resolver *resolver_new(const struct sink_list *sinks, change_handler *handle, void *context)
{
	struct resolver *resolver = alloc_zeroed(1, sizeof(*resolver));

	resolver->sinks = sinks;
	resolver->handle_change = handle;
	resolver->change_context = context;
	resolver->start = NEVER;
	add_collections(resolver);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	tasks_free(resolver);
	vec_free(&resolver->interpreters);
	vec_free(&resolver->callees);
	vec_free(&resolver->symbols);
	vec_free(&resolver->sampled);
	map_free(&resolver->symbol_ids);
	map_free(&resolver->kernel_names);
	file_cache_free(&resolver->files);
	free(resolver);
}

void resolver_start(struct resolver *resolver, uint64_t now, const struct trace_info *info)
{
	resolver->start = now;
	resolver->sample_period = SECOND / MAX(info->rate, 1);
	sinks_take(resolver->sinks, &(struct record){.type = RECORD_START, .trace_info = info});
}

void resolver_finish(struct resolver *resolver, uint64_t now, uint64_t lost_events)
{
	struct record end = {
		.type = RECORD_END, .time = trace_time(resolver, now), .amount = lost_events};

	resolver_flush(resolver, now);
	map_for(entry, &resolver->processes)
		close_gaps(resolver, entry->pointer, now);
	map_for(entry, &resolver->threads) {
		count_open_launch(resolver, entry->pointer, end.time);
		/* It may have been renamed since it was first seen. */
		name_thread(resolver, entry->pointer);
	}
	sinks_take(resolver->sinks, &end);
}

void resolver_add_interpreter(struct resolver *resolver, uint32_t index,
			      const struct interpreter *interpreter)
{
	vec_extend(&resolver->interpreters, index + 1);
	resolver->interpreters.items[index] = interpreter;
}

void resolver_warn(struct resolver *resolver, const char *text)
{
	sinks_take(resolver->sinks, &(struct record){.type = RECORD_WARNING, .text = text});
}

static bool moves_stack(const struct event *event)
{
	return event->type <= EVENT_NATIVE || event->type == EVENT_SAMPLE ||
	       (event->type == EVENT_STACK && !(event->flags & (EVENT_SNAPSHOT | EVENT_SAMPLED)));
}

static void take_from_thread(struct resolver *resolver, struct live_thread *thread,
			     const struct event *event, size_t size)
{
	const struct call_event *call = (const void *)event;

	if (moves_stack(event)) {
		thread->has_run = true;
		if (thread->state != STATE_RUNNING)
			stop_waiting(resolver, thread, trace_time(resolver, event->time));
	}
	thread->cost += event->cost;
	switch (event->type) {
	case EVENT_ENTER:
		take_enter(resolver, thread, call);
		break;
	case EVENT_EXIT:
		take_exit(resolver, thread, call);
		break;
	case EVENT_NATIVE:
		take_native(resolver, thread, (const void *)event, size);
		break;
	case EVENT_HANDLE:
		take_handle(resolver, thread, call->subject);
		break;
	case EVENT_SAMPLE:
		take_sample(resolver, thread, call);
		break;
	case EVENT_STATE:
		take_state(resolver, thread, call);
		break;
	case EVENT_STACK:
		take_stack(resolver, thread, (const void *)event);
		break;
	case EVENT_TEXT:
		take_text(resolver, thread, (const void *)event, size);
		break;
	case EVENT_CODE:
		take_code(resolver, thread->process, (const void *)event);
		break;
	case EVENT_THREAD_OBJECT:
		thread->object = call->subject;
		name_thread(resolver, thread);
		break;
	case EVENT_THREAD_END:
		end_thread(resolver, thread, trace_time(resolver, event->time));
		break;
	case EVENT_LOSS:
		emit(resolver, thread,
		     &(struct record){.type = RECORD_LOSS, .amount = call->subject});
		break;
	case EVENT_JIT:
		warn_of_jit(resolver, thread->process);
		break;
	default:
		break;
	}
}

void resolver_take(void *context, const struct event *event, size_t size)
{
	struct resolver *resolver = context;
	struct live_thread *thread = resolver->last_thread;

	if (event->type == EVENT_THREAD || event->type == EVENT_FORK || event->type == EVENT_EXEC ||
	    event->type == EVENT_PROCESS_END) {
		take_task(resolver, (const void *)event);
		return;
	}
	if (!thread || (uint32_t)thread->info.tid != event->tid)
		thread = resolver->last_thread = map_get_pointer(&resolver->threads, event->tid);
	if (thread)
		take_from_thread(resolver, thread, event, size);
}
