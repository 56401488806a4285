/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Opening a native call, or a collection, above the Python frame that is current. */
#pragma once

#include "cpu.h"
#include "stack.h"

static __always_inline __u64 value_at(struct view *view, struct pt_regs *regs, struct place place)
{
	__u64 value;

	if (place.kind == PLACE_CONSTANT)
		return (__s64)place.number;
	value = register_value(regs, place.base);
	return place.kind == PLACE_MEMORY ? read_word(view, value + place.number) : value;
}

/* A line table is sent only for code that makes a native call. */
static __noinline void send_line_table(struct view *view)
{
	const struct frame_layout *layout = LAYOUT(view);
	struct frame_view *frame = &view->thread->scratch.frame;
	struct code_key key = {frame->code, view->thread->process.serial};
	__u64 table = read_word(view, frame->code + layout->code_line_table);
	__u64 size = read_word(view, table + layout->object_size);
	struct text_event text = {.code = frame->code, .field = TEXT_LINE_TABLE, .width = 1};

	text.size = size < MAX_TEXT_BYTES ? size : MAX_TEXT_BYTES;
	if (!send_text(view, &text, table + layout->bytes_data))
		return;
	frame->info.lines_sent = true;
	bpf_map_update_elem(&codes, &key, &frame->info, BPF_ANY);
}

/* Where the innermost Python frame stands in its bytecode, or -1. */
static __always_inline __s32 calling_instruction(struct view *view)
{
	if (!has_top(view->thread) || !read_frame(view, top_frame(view->thread)->frame) ||
	    !learn_code(view))
		return -1;
	if (!view->thread->scratch.frame.info.lines_sent)
		send_line_table(view);
	return instruction_offset(view);
}

static __always_inline void push_call(struct thread *thread, __u64 stack_pointer, __u16 flags)
{
	struct open_call call = {stack_pointer, thread->depth, nested_calls(thread) + 1, flags};

	thread->call_top++;
	if (thread->calls < OPEN_CALLS)
		thread->calls++;
	*top_call(thread) = call;
}

/*
 * A call that may end unseen would hide the calls after it, where those run deeper in the C stack.
 * It has ended if its Python frame has moved on, or its return address is gone. Overwrites
 * scratch->frame.
 */
static __noinline void close_if_left(struct view *view)
{
	struct thread *thread = view->thread;
	const struct open_call *call = top_call(thread);
	bool has_moved = !(call->flags & NATIVE_IS_SPAN) && has_top(thread) &&
			 read_frame(view, top_frame(thread)->frame) &&
			 (__u32)thread->scratch.frame.instruction != (__u32)call->instruction;

	if (has_moved || call->return_address != (__u32)read_word(view, call->stack_pointer))
		close_ended_calls(thread, call->stack_pointer + 1);
}

/* Forgets every call that cannot still be open while the thread is at this point of its C stack. */
static __always_inline void close_calls_before(struct view *view, __u64 stack_pointer)
{
	close_ended_calls(view->thread, stack_pointer);
	if (nested_calls(view->thread) && top_call(view->thread)->flags & NATIVE_MAY_END_UNSEEN)
		close_if_left(view);
}
