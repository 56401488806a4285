/* Keeps each thread's stack at the position that its events state. */
#include "resolve/internal.h"

void emit(struct resolver *resolver, struct live_thread *thread, struct record *record)
{
	if (!thread->id)
		announce_thread(resolver, thread);
	thread->time = record->time = MAX(record->time, thread->time);
	record->thread = thread->id;
	record->cost = (uint32_t)MIN(thread->cost, UINT32_MAX);
	thread->cost -= record->cost;
	sinks_take(resolver->sinks, record);
}

static bool is_beyond(const struct live_thread *thread, uint32_t depth, uint32_t nested)
{
	const struct open_frame *top = thread->stack.count ? &vec_last(&thread->stack) : NULL;

	return top && (top->depth > depth || (top->depth == depth && top->nested > nested));
}

static void pop(struct resolver *resolver, struct live_thread *thread, uint64_t time, uint8_t flags)
{
	const struct open_frame *frame = &thread->stack.items[--thread->stack.count];

	if (frame->is_cuda)
		end_cuda_call(resolver, thread, time, flags);
	if (frame->symbol)
		emit(resolver, thread,
		     &(struct record){.type = RECORD_EXIT, .flags = flags, .time = time});
	if (frame->code && frame->code->import_role)
		note_import(resolver, thread->process, frame->code->import_role,
			    resolver->start + time);
}

void unwind_to(struct resolver *resolver, struct live_thread *thread, uint32_t depth,
	       uint16_t nested, uint64_t time, uint8_t flags)
{
	while (is_beyond(thread, depth, nested))
		pop(resolver, thread, time,
		    vec_last(&thread->stack).code ? flags : flags | EXIT_UNSEEN);
}

static void push_python(struct resolver *resolver, struct live_thread *thread, struct code *code,
			uint32_t depth, uint64_t time, uint8_t flags)
{
	vec_push(&thread->stack, (struct open_frame){code, code->symbol, depth, 0});
	emit(resolver, thread,
	     &(struct record){
		     .type = RECORD_ENTER, .flags = flags, .time = time, .symbol = code->symbol});
}

void take_enter(struct resolver *resolver, struct live_thread *thread,
		const struct call_event *event)
{
	uint64_t time = trace_time(resolver, event->head.time);

	unwind_to(resolver, thread, event->head.depth, event->head.nested, time, 0);
	if (event->head.depth < MAX_STACK_DEPTH)
		push_python(resolver, thread, code_at(resolver, thread->process, event->subject),
			    event->head.depth + 1, time,
			    event->head.flags & EVENT_RESUMED ? ENTER_RESUMED : 0);
	else
		warn_about(resolver, thread->process,
			   "calls deeper than 65,536 frames are not counted");
}

void take_exit(struct resolver *resolver, struct live_thread *thread,
	       const struct call_event *event)
{
	uint64_t time = trace_time(resolver, event->head.time);

	if (!(event->head.flags & EVENT_NATIVE_END)) {
		unwind_to(resolver, thread, event->head.depth, event->head.nested, time, 0);
		return;
	}
	unwind_to(resolver, thread, event->head.depth, event->head.nested + 1, time, 0);
	if (is_beyond(thread, event->head.depth, event->head.nested))
		pop(resolver, thread, time,
		    vec_last(&thread->stack).is_cuda && event->subject ? EXIT_FAILED : 0);
}

static const struct open_frame *innermost_python(const struct live_thread *thread)
{
	for (size_t i = thread->stack.count; i-- > 0;) {
		if (thread->stack.items[i].code)
			return &thread->stack.items[i];
	}
	return NULL;
}

int32_t calling_line(struct live_thread *thread, int32_t instruction)
{
	const struct open_frame *frame = innermost_python(thread);

	if (instruction == SAME_INSTRUCTION)
		return thread->stack.count ? vec_last(&thread->stack).line : 0;
	return frame ? code_line(thread->process, frame->code, instruction) : 0;
}

uint32_t innermost_function(const struct live_thread *thread)
{
	const struct open_frame *frame = innermost_python(thread);

	if (thread->process->info.is_sampled)
		return thread->sampled_function;
	return frame ? frame->symbol : 0;
}

/* Keeps the outer frames that agree with `codes`, which is innermost first, and replaces the rest.
 */
static void mend(struct resolver *resolver, struct live_thread *thread,
		 const struct code_list *codes, uint64_t time)
{
	uint32_t depth = 0;

	vec_for(frame, &thread->stack) {
		struct code *code;

		if (!frame->code)
			continue;
		if (depth == codes->count)
			break;
		code = code_at(resolver, thread->process, codes->items[codes->count - 1 - depth]);
		if (code->symbol != frame->symbol)
			break;
		frame->code = code;
		depth++;
	}
	/* If no frame is added, the next event says which native calls are still open. */
	unwind_to(resolver, thread, depth, depth == codes->count ? UINT16_MAX - 1 : 0, time,
		  EXIT_CUT_SHORT);
	for (; depth < codes->count; depth++)
		push_python(
			resolver, thread,
			code_at(resolver, thread->process, codes->items[codes->count - 1 - depth]),
			depth + 1, time, ENTER_FOUND_RUNNING);
}

void take_stack(struct resolver *resolver, struct live_thread *thread,
		const struct stack_event *event)
{
	bool is_snapshot = event->head.flags & EVENT_SNAPSHOT;
	struct code_list *codes =
		&thread->chunks[is_snapshot			    ? CHUNKS_SNAPSHOT
				: event->head.flags & EVENT_SAMPLED ? CHUNKS_SAMPLED
								    : CHUNKS_OWN];

	if (event->head.flags & EVENT_FIRST)
		codes->count = 0;
	for (unsigned i = 0;
	     i < MIN(event->head.nested, STACK_CHUNK_FRAMES) && codes->count < MAX_STACK_DEPTH; i++)
		vec_push(codes, event->codes[i]);
	/* A thread that has run since attach may have moved under the snapshot, and needs none. */
	if (!(event->head.flags & EVENT_LAST) || event->head.flags & EVENT_SAMPLED ||
	    (is_snapshot && (thread->has_stack || thread->process->info.is_sampled)))
		return;
	if (event->head.flags & EVENT_CUT && !is_snapshot)
		warn_about(
			resolver, thread->process,
			"a stack was cut, as it was unreadable or deeper than 65,536 frames, so some calls lack their outer callers");
	/* No entry was seen for a thread's first frames, so they have run since it was traced. */
	mend(resolver, thread, codes,
	     thread->has_stack ? trace_time(resolver, event->head.time) : thread->process->since);
	thread->has_stack = true;
}
