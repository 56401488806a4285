/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads the interpreter's frames, code objects and thread states. A program that includes this
 * first defines COPY_FROM_TARGET(view, to, size, from) as the way that it may read user memory.
 */
#pragma once

#include "thread.h"

/* Mind the depth of calls here and in stack.h: Linux 6.1 allows eight frames, callbacks included.
 */

#define MAX_THREAD_STATES 65536
/* From 3.14 the low bits of a frame's reference to its code are a tag. */
#define REFERENCE_TAG 3

/* Everything needed to look into one thread. */
struct view {
	struct task_struct *task;
	struct thread *thread;
	struct interpreter_settings *python;
};

/*
 * The verifier checks a static function anew at each call, which made loading the larger part of an
 * attach. So a probe defines GLOBAL(name) as a name of its own, and its slow paths become global
 * functions. Those are checked once, but take no pointers, so they find the thread's view again.
 */
static __always_inline bool find_own_view(struct view *view)
{
	view->task = bpf_get_current_task_btf();
	view->thread = bpf_task_storage_get(&threads, view->task, NULL, 0);
	view->python = view->thread ? bpf_map_lookup_elem(&interpreters,
							  &view->thread->process.interpreter)
				    : NULL;
	return view->python;
}

#define LAYOUT(view) (&(view)->python->layout)
/* A field of the structure that was last copied into the scratch bytes. */
#define FIELD(view, type, member)                                                                  \
	(*(type *)&(view)->thread->scratch.bytes[(__u8)LAYOUT(view)->member])

static __always_inline bool copy_in(struct view *view, void *to, __u32 size, __u64 from)
{
	view->thread->cost.owed += shared.costs.read;
	return COPY_FROM_TARGET(view, to, size, (const void *)from) == 0;
}

/* 0 if it cannot be read. */
static __always_inline __u64 read_word(struct view *view, __u64 address)
{
	__u64 word = 0;

	copy_in(view, &word, sizeof(word), address);
	return word;
}

static __always_inline bool send_sized_text(struct view *view, const struct text_event *text,
					    __u64 data, const __u32 room)
{
	struct text_event *event = reserve(view->thread, EVENT_TEXT, sizeof(*event) + room);
	__u64 size = text->size;

	if (!event)
		return false;
	event->head.flags = text->head.flags;
	event->code = text->code;
	event->field = text->field;
	event->width = text->width;
	event->size = size;
	barrier_var(size);
	if (size > room || !copy_in(view, event->data, size, data)) {
		event->size = 0;
		event->head.flags = EVENT_CUT;
	}
	submit(event);
	return true;
}

/* A reservation's size must be a constant, so text comes in a few sizes. */
static __noinline bool send_text(struct view *view, const struct text_event *text, __u64 data)
{
	if (text->size <= 160)
		return send_sized_text(view, text, data, 160);
	if (text->size <= 4096)
		return send_sized_text(view, text, data, 4096);
	return send_sized_text(view, text, data, MAX_TEXT_BYTES);
}

static __always_inline bool send_string(struct view *view, __u64 code, __u16 field, __u64 string)
{
	const struct frame_layout *layout = LAYOUT(view);
	__u32 state = (__u32)read_word(view, string + layout->string_state) >>
		      (layout->string_kind_shift & 31);
	__u64 length = read_word(view, string + layout->string_length);
	__u64 data =
		string + (state & 16 ? layout->string_ascii_data : layout->string_compact_data);
	struct text_event text = {.code = code, .field = field, .width = state & 7};

	if (!(state & 8))
		data = read_word(view, string + layout->string_compact_data);
	if (length > MAX_NAME_CHARACTERS) {
		length = MAX_NAME_CHARACTERS;
		text.head.flags = EVENT_CUT;
	}
	text.size = length * text.width;
	return send_text(view, &text, data);
}

/*
 * Names go out from here because the process may be gone before its events are read. A code object
 * counts as known only once they are in the ring.
 */
static __always_inline bool send_code(struct view *view, const struct code_key *key,
				      __u64 fingerprint)
{
	const struct frame_layout *layout = LAYOUT(view);
	struct code_info *info = &view->thread->scratch.frame.info;
	struct code_event *event;
	__u64 size = (__u8)layout->code_size;

	if (!copy_in(view, view->thread->scratch.bytes, size, key->code) ||
	    !send_string(view, key->code, TEXT_NAME, FIELD(view, __u64, code_name)) ||
	    !send_string(view, key->code, TEXT_FILE, FIELD(view, __u64, code_file)))
		return false;
	event = reserve(view->thread, EVENT_CODE, sizeof(*event));
	if (!event)
		return false;
	event->code = key->code;
	event->line = FIELD(view, __s32, code_line);
	event->code_flags = FIELD(view, __u32, code_flags);
	submit(event);

	/* A loop that was compiled before attach never passes the JIT's probe. */
	if (layout->code_executors && FIELD(view, __u64, code_executors))
		report_jit(view->thread);
	*info = (struct code_info){
		.first_instruction =
			layout->code_bytecode ? 2 * FIELD(view, __s32, code_first_traceable) : -1,
		.resumable = (FIELD(view, __u32, code_flags) & CODE_RESUMABLE) != 0,
		.fingerprint = fingerprint,
	};
	bpf_map_update_elem(&codes, key, info, BPF_ANY);
	return true;
}

#ifdef GLOBAL
__noinline int GLOBAL(send_code)(__u64 code, __u64 fingerprint)
{
	struct view view;

	return find_own_view(&view) &&
	       send_code(&view, &(struct code_key){code, view.thread->process.serial}, fingerprint);
}
#define send_code(view, key, fingerprint) GLOBAL(send_code)((key)->code, fingerprint)
#endif

/* Fills scratch->frame, but for its code's info. */
static __always_inline bool read_frame(struct view *view, __u64 address)
{
	const struct frame_layout *layout = LAYOUT(view);
	struct frame_view *frame = &view->thread->scratch.frame;
	/* Stop at the locals: a frame may end where its mapping does. */
	__u64 size = layout->frame_locals < FRAME_BYTES ? layout->frame_locals : FRAME_BYTES;

	if (!copy_in(view, view->thread->scratch.bytes, (__u8)size, address))
		return false;
	frame->code = FIELD(view, __u64, frame_code) & ~(__u64)REFERENCE_TAG;
	frame->previous = FIELD(view, __u64, frame_previous);
	frame->instruction = FIELD(view, __u64, frame_instruction);
	frame->bytecode_copy = FIELD(view, __u32, frame_bytecode_copy);
	frame->owner = FIELD(view, __u8, frame_owner);
	return true;
}

/* Tells a code object from an earlier one at its address. 0 if it is no code object. */
static __noinline __u64 fingerprint_of(struct view *view, __u64 code)
{
	const struct frame_layout *layout = LAYOUT(view);
	__u64 bias = view->thread->process.runtime - view->python->runtime;
	__u64 size = (__u8)layout->code_size, sum;

	if (!copy_in(view, view->thread->scratch.bytes, size, code) ||
	    FIELD(view, __u64, object_type) != view->python->code_type + bias)
		return 0;
	sum = FIELD(view, __u64, code_file) * 31 + FIELD(view, __u64, code_line_table);
	sum = (sum * 31 + FIELD(view, __u32, code_line)) * 31 + FIELD(view, __u64, code_name);
	/* A string's hash follows its length. */
	return (sum ^ read_word(view, FIELD(view, __u64, code_name) + layout->string_length + 8)) |
	       1;
}

static __always_inline bool learn_code(struct view *view)
{
	struct code_key key = {view->thread->scratch.frame.code, view->thread->process.serial};
	const struct code_info *info;
	__u64 fingerprint = 0;

	if (view->thread->process.is_sampled && !(fingerprint = fingerprint_of(view, key.code)))
		return false;
	info = bpf_map_lookup_elem(&codes, &key);
	if (!info || info->fingerprint != fingerprint)
		return send_code(view, &key, fingerprint);
	view->thread->scratch.frame.info = *info;
	return true;
}

/* The byte offset in its bytecode of the frame that was last read. */
static __always_inline __s64 instruction_offset(struct view *view)
{
	const struct frame_layout *layout = LAYOUT(view);
	const struct frame_view *frame = &view->thread->scratch.frame;
	__u64 bytecode = frame->code + layout->code_bytecode;

	if (layout->frame_instruction_unit)
		return (__s64)(__s32)frame->instruction * layout->frame_instruction_unit;
	if (layout->frame_bytecode_copy && frame->bytecode_copy) {
		__u64 copies = read_word(view, frame->code + layout->code_bytecode_copies);

		bytecode = read_word(view, copies + 8 + 8 * (__u64)frame->bytecode_copy);
	}
	return (__s64)(frame->instruction - bytecode);
}

static __always_inline bool frame_is_generator(struct view *view)
{
	const struct frame_view *frame = &view->thread->scratch.frame;

	if (LAYOUT(view)->frame_owner)
		return frame->owner == FRAME_OWNED_BY_GENERATOR;
	return frame->info.resumable;
}

enum frame_kind {
	FRAME_UNREADABLE,
	FRAME_HIDDEN, /* a shim of the interpreter's, or one that has not reached its RESUME */
	FRAME_GENERATOR,
	FRAME_FUNCTION,
};

static __noinline int inspect_frame(struct view *view, __u64 address)
{
	const struct frame_view *frame = &view->thread->scratch.frame;
	bool has_shims = LAYOUT(view)->frame_owner;

	if (!read_frame(view, address))
		return FRAME_UNREADABLE;
	if (has_shims && frame->owner >= FRAME_FIRST_SHIM_OWNER)
		return FRAME_HIDDEN;
	if (!learn_code(view))
		return FRAME_UNREADABLE;
	if (frame_is_generator(view))
		return FRAME_GENERATOR;
	if (has_shims && instruction_offset(view) < frame->info.first_instruction)
		return FRAME_HIDDEN;
	return FRAME_FUNCTION;
}

enum state_match {
	STATE_FOREIGN,
	STATE_OURS,
	STATE_ACTIVE,
};

/* Leaves the state in the scratch bytes. A thread's pthread id is the base of its FS segment. */
static __noinline int read_state(struct view *view, __u64 state)
{
	if (!state || !copy_in(view, view->thread->scratch.bytes, THREAD_STATE_BYTES, state) ||
	    FIELD(view, __u64, state_thread) != view->task->thread.fsbase)
		return STATE_FOREIGN;
	return FIELD(view, __u32, state_status) & LAYOUT(view)->state_active_mask ? STATE_ACTIVE
										  : STATE_OURS;
}

static __always_inline __u64 frame_in_state(struct view *view, __u64 field)
{
	if (field && LAYOUT(view)->state_has_cframe)
		return read_word(view, field + LAYOUT(view)->cframe_frame);
	return field;
}

/*
 * One step through all interpreters' states. A thread has one in each interpreter that it has run
 * in: take the active one, else the newest that has a frame.
 */
static long search_states_step(__u32 index, struct view *view)
{
	const struct frame_layout *layout = LAYOUT(view);
	struct scratch *scratch = &view->thread->scratch;
	__u64 state = scratch->cursor;
	int match;

	if (!state) {
		__u64 interpreter = scratch->interpreter_cursor;

		if (!interpreter)
			return 1;
		scratch->cursor = read_word(view, interpreter + layout->interpreter_states);
		scratch->interpreter_cursor =
			read_word(view, interpreter + layout->interpreter_next);
		return 0;
	}
	match = read_state(view, state);
	scratch->cursor = FIELD(view, __u64, state_next);
	if (match != STATE_FOREIGN)
		view->thread->state = state;
	if (match == STATE_ACTIVE || (match == STATE_OURS && !scratch->found &&
				      frame_in_state(view, FIELD(view, __u64, state_frame))))
		scratch->found = state;
	return match == STATE_ACTIVE;
}

static __always_inline __u64 search_for_frame(struct view *view, __u64 interpreter)
{
	const struct frame_layout *layout = LAYOUT(view);
	struct thread *thread = view->thread;
	struct scratch *scratch = &thread->scratch;

	scratch->interpreter_cursor = interpreter;
	scratch->cursor = 0;
	scratch->found = 0;
	thread->state = 0;
	bpf_loop(MAX_THREAD_STATES, search_states_step, view, 0);
	if (!scratch->found)
		return 0;
	thread->state = scratch->found;
	return frame_in_state(view, read_word(view, scratch->found + layout->state_frame));
}

#ifdef GLOBAL
__noinline __u64 GLOBAL(search_for_frame)(__u64 interpreter)
{
	struct view view;

	return find_own_view(&view) ? search_for_frame(&view, interpreter) : 0;
}
#define search_for_frame(view, interpreter) GLOBAL(search_for_frame)(interpreter)
#endif

/* The innermost frame of a thread that need not hold the GIL; 0 if it has none. */
static __noinline __u64 find_frame(struct view *view)
{
	const struct frame_layout *layout = LAYOUT(view);
	struct thread *thread = view->thread;
	__u64 runtime = thread->process.runtime;
	__u64 interpreter, frame = 0;
	int match = read_state(view, thread->state);

	if (match != STATE_FOREIGN)
		frame = frame_in_state(view, FIELD(view, __u64, state_frame));
	if (match == STATE_ACTIVE)
		return frame;
	interpreter = read_word(view, runtime + layout->runtime_interpreters);
	/* With one interpreter there is no other state that the thread could have switched to. */
	if (frame && interpreter == FIELD(view, __u64, state_interpreter) &&
	    !read_word(view, interpreter + layout->interpreter_next))
		return frame;
	if (match == STATE_FOREIGN) {
		/* A new state goes to the head, so a thread that had none need not search again. */
		__u64 head = read_word(view, interpreter + layout->interpreter_states);
		__u64 identity = head ^ read_word(view, head + layout->state_id) << 32;

		if (!thread->state && identity == thread->searched_head)
			return 0;
		thread->searched_head = identity;
	}
	return search_for_frame(view, interpreter);
}

/* The same for a thread that is running the interpreter's own code. */
static __always_inline __u64 running_frame(struct view *view)
{
	const struct frame_layout *layout = LAYOUT(view);
	__u64 state;

	if (!layout->runtime_current_state)
		return find_frame(view);
	state = read_word(view, view->thread->process.runtime + layout->runtime_current_state);
	return frame_in_state(view, read_word(view, state + layout->state_frame));
}
