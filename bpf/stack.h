/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The shadow stack: what the reader believes a thread's stack to be. Each probe compares it with
 * the interpreter's own chain of frames, and sends the whole chain when they differ. That is all
 * the recovery there is, and it covers a late attach, a greenlet switch and a lost event alike.
 */
#pragma once

#include "cost.h"
#include "objects.h"

#define MAX_SKIPPED_FRAMES 1024

static __always_inline struct shadow_frame *top_frame(struct thread *thread)
{
	return &thread->frames[thread->top % SHADOW_FRAMES];
}

static __always_inline struct open_call *top_call(struct thread *thread)
{
	return &thread->open[thread->call_top % OPEN_CALLS];
}

static __always_inline bool has_top(const struct thread *thread)
{
	return thread->synced && thread->known;
}

static __always_inline bool is_top(struct thread *thread, __u64 frame)
{
	return has_top(thread) && top_frame(thread)->frame == frame;
}

static __always_inline void push_frame(struct thread *thread, __u64 frame, __u64 mark)
{
	thread->top++;
	thread->depth++;
	if (thread->known < SHADOW_FRAMES)
		thread->known++;
	*top_frame(thread) = (struct shadow_frame){frame, mark};
}

static __always_inline void pop_frame(struct thread *thread)
{
	thread->top--;
	thread->depth--;
	thread->known--;
}

static __always_inline void pop_call(struct thread *thread)
{
	thread->call_top--;
	thread->calls--;
}

/* How many native calls are open above the innermost Python frame. */
static __always_inline __u16 nested_calls(struct thread *thread)
{
	const struct open_call *call = top_call(thread);

	return thread->calls && call->depth == thread->depth ? call->nested : 0;
}

struct closing {
	struct thread *thread;
	__u64 stack_pointer;
};

static long close_call_step(__u32 index, struct closing *closing)
{
	struct thread *thread = closing->thread;
	const struct open_call *call = top_call(thread);

	if (!thread->calls ||
	    (call->depth <= thread->depth && call->stack_pointer >= closing->stack_pointer))
		return 1;
	pop_call(thread);
	return 0;
}

/* Forgets native calls that ended unseen: their Python frame is gone, or their C frame is. */
static __always_inline void close_ended_calls(struct thread *thread, __u64 stack_pointer)
{
	struct closing closing = {thread, stack_pointer};

	if (thread->calls)
		bpf_loop(OPEN_CALLS, close_call_step, &closing, 0);
}

/* Starts an event at the thread's current position, and charges the probes' cost to it. */
static __always_inline void *reserve_here(struct thread *thread, __u8 type, const __u32 size)
{
	struct event *event = reserve(thread, type, size);

	thread->last_entry = 0;
	if (!event)
		return NULL;
	event->depth = thread->depth;
	event->nested = nested_calls(thread);
	event->cost = pay(&thread->cost);
	return event;
}

static __always_inline void send_exit(struct thread *thread, __u8 flags, __u64 result)
{
	struct call_event *event = reserve_here(thread, EVENT_EXIT, sizeof(*event));

	if (!event)
		return;
	event->head.flags = flags;
	event->subject = result;
	submit(event);
}

/* A threading.Thread is the first argument of its thread's outermost frame, and holds its name. */
static __noinline void send_thread_object(struct view *view, __u64 frame)
{
	__u64 object = read_word(view, frame + LAYOUT(view)->frame_locals);
	struct call_event *event = reserve(view->thread, EVENT_THREAD_OBJECT, sizeof(*event));

	if (!event)
		return;
	event->subject = object & ~(__u64)REFERENCE_TAG;
	submit_urgently(event);
}

static __always_inline void flush_chunk(struct view *view, __u8 flags)
{
	struct stack_event *chunk = &view->thread->scratch.chunk;

	chunk->head.flags |= flags;
	if (bpf_ringbuf_output(&ring, chunk, sizeof(*chunk), BPF_RB_NO_WAKEUP)) {
		count_loss(view->thread);
		view->thread->scratch.failed = true;
	}
	chunk->head.flags &= ~EVENT_FIRST;
	chunk->head.nested = 0;
}

static long walk_step(__u32 index, struct view *view)
{
	struct scratch *scratch = &view->thread->scratch;
	struct thread *thread = view->thread;
	__u64 frame = scratch->cursor;
	__u64 slot;
	int kind;

	if (!frame || scratch->failed)
		return 1;
	kind = inspect_frame(view, frame);
	if (kind == FRAME_UNREADABLE)
		return 1;
	scratch->cursor = scratch->frame.previous;
	if (kind == FRAME_HIDDEN)
		return 0;
	if (scratch->count < SHADOW_FRAMES)
		thread->frames[(thread->top - scratch->count) % SHADOW_FRAMES] =
			(struct shadow_frame){frame, 0};
	scratch->count++;
	scratch->outermost = frame;
	scratch->ends_in_generator = kind == FRAME_GENERATOR;
	if (scratch->chunk.head.nested == STACK_CHUNK_FRAMES)
		flush_chunk(view, 0);
	slot = scratch->chunk.head.nested++;
	barrier_var(slot);
	if (slot < STACK_CHUNK_FRAMES)
		scratch->chunk.codes[slot] = scratch->frame.code;
	return 0;
}

/* Sends the chain that ends in `frame`. Leaves its length in scratch->count. */
static __always_inline bool send_stack(struct view *view, __u64 frame, __u8 flags)
{
	struct scratch *scratch = &view->thread->scratch;
	struct thread *thread = view->thread;
	__u32 lost = thread->lost;

	scratch->chunk.head = (struct event){
		.time = bpf_ktime_get_ns(),
		.tid = thread->tid,
		.type = EVENT_STACK,
		.flags = flags | EVENT_FIRST,
	};
	scratch->cursor = frame;
	scratch->count = 0;
	scratch->failed = false;
	bpf_loop(MAX_STACK_DEPTH, walk_step, view, 0);
	if (thread->lost != lost)
		return false;
	flush_chunk(view, scratch->cursor ? EVENT_LAST | EVENT_CUT : EVENT_LAST);
	if (scratch->count && !thread->object_sent) {
		thread->object_sent = true;
		send_thread_object(view, scratch->outermost);
	}
	return !scratch->failed;
}

static __always_inline bool restart_from(struct view *view, __u64 frame)
{
	struct thread *thread = view->thread;

	/* Native calls survive only if nothing is wrong but that the ring has run out of frames. */
	if (!thread->synced || thread->known)
		thread->calls = 0;
	thread->last_entry = 0;
	thread->synced = send_stack(view, frame, 0);
	thread->depth = view->thread->scratch.count;
	thread->known = thread->depth < SHADOW_FRAMES ? thread->depth : SHADOW_FRAMES;
	return thread->synced;
}

#ifdef GLOBAL
__noinline int GLOBAL(restart_from)(__u64 frame)
{
	struct view view;

	return find_own_view(&view) && restart_from(&view, frame);
}
#define restart_from(view, frame) GLOBAL(restart_from)(frame)
#endif

/*
 * Steps over frames that were never entered. Besides hidden ones, throw() links each delegating
 * generator into the chain without running it.
 */
static long skip_step(__u32 index, struct view *view)
{
	struct scratch *scratch = &view->thread->scratch;
	int kind;

	if (!scratch->cursor || is_top(view->thread, scratch->cursor))
		return 1;
	kind = inspect_frame(view, scratch->cursor);
	if (kind != FRAME_HIDDEN && kind != FRAME_GENERATOR)
		return 1;
	scratch->passed_generator |= kind == FRAME_GENERATOR;
	scratch->cursor = scratch->frame.previous;
	return 0;
}

/* Whether the chain that ends in `frame` is the shadow stack, but for frames never entered. */
static __noinline bool continues_stack(struct view *view, __u64 frame)
{
	struct scratch *scratch = &view->thread->scratch;
	struct thread *thread = view->thread;

	if (!thread->synced)
		return false;
	scratch->cursor = frame;
	scratch->passed_generator = false;
	bpf_loop(MAX_SKIPPED_FRAMES, skip_step, view, 0);
	if (scratch->cursor)
		return is_top(thread, scratch->cursor);
	/* Up to 3.10, throw() leaves a delegating generator with no frame below it. */
	if (scratch->passed_generator)
		return !LAYOUT(view)->frame_owner;
	return thread->depth == 0;
}

/* Makes the shadow stack end in `frame`. Overwrites scratch->frame. */
static __always_inline bool follow(struct view *view, __u64 frame)
{
	struct thread *thread = view->thread;

	/* With no probes on Python's calls, the shadow holds only while a native call is surely
	 * open. */
	if (thread->process.is_sampled &&
	    (!nested_calls(thread) || top_call(thread)->flags & NATIVE_MAY_END_UNSEEN ||
	     !is_top(thread, frame)))
		thread->synced = false;
	return is_top(thread, frame) || continues_stack(view, frame) || restart_from(view, frame);
}
