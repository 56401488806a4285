/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Where one CPython version keeps the fields that the kernel side reads. Members are byte offsets
 * unless they say otherwise, and 0 where a version lacks the field. tools/layouts fills them in.
 */
#pragma once

#include "types.h"

/* One read of this many bytes covers every field that we use of the structure. */
#define FRAME_BYTES 112
#define THREAD_STATE_BYTES 200

#define FRAME_OWNED_BY_GENERATOR 1
#define FRAME_FIRST_SHIM_OWNER 3
/* CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR */
#define CODE_RESUMABLE 0x2a0

struct frame_layout {
	__u16 runtime_interpreters;
	__u16 runtime_current_state; /* the GIL's holder, up to 3.11 */
	__u16 runtime_gil;	     /* the lock itself, up to 3.11 */
	__u16 interpreter_next;
	__u16 interpreter_states;
	__u16 interpreter_gil; /* a pointer to the lock, from 3.12 */
	__u16 gil_holder;
	__u16 gil_cond;
	__u16 gil_size;

	__u16 state_next;
	__u16 state_interpreter;
	__u16 state_thread;
	__u16 state_id;
	__u16 state_status;
	__u16 state_active_mask; /* a bit of the status word */
	__u16 state_frame;
	__u16 state_has_cframe; /* true if state_frame leads to a _PyCFrame, not to the frame */
	__u16 cframe_frame;

	__u16 frame_code;
	__u16 frame_previous;
	__u16 frame_instruction;
	__u16 frame_instruction_unit; /* bytes for each step of f_lasti; 0 if it is a pointer */
	__u16 frame_owner;
	__u16 frame_is_entry;
	__u16 frame_bytecode_copy; /* which thread-local copy of the bytecode runs */
	__u16 frame_locals;

	__u16 code_name;
	__u16 code_file;
	__u16 code_line;
	__u16 code_flags;
	__u16 code_line_table;
	__u16 code_first_traceable;
	__u16 code_bytecode;
	__u16 code_bytecode_copies;

	__u16 object_type;
	__u16 object_size;
	__u16 bytes_data;
	__u16 string_length;
	__u16 string_state;
	__u16 string_kind_shift; /* of 3 bits of kind, then "compact", then "ascii" */
	__u16 string_ascii_data;
	__u16 string_compact_data;
	__u16 code_size;
	__u16 code_executors; /* set once the JIT has compiled part of it */
};

_Static_assert(sizeof(struct frame_layout) == 88, "shared with the kernel side");
