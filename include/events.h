/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the kernel side writes to the ring buffer. Order is promised only within a thread.
 *
 * An event does not say "pop one frame". It states a position in its thread's stack: `depth`
 * Python frames, and `nested` native calls above the last of them. Whatever the reader holds beyond
 * that position has ended, so an end that no probe saw cannot spoil what follows.
 */
#pragma once

#include "types.h"

#define MAX_STACK_DEPTH 65536
#define MAX_NAME_CHARACTERS 1024
#define MAX_TEXT_BYTES 65536
#define STACK_CHUNK_FRAMES 24
#define CALL_ARGUMENTS 9
#define POINTED_BYTES 200
/* In place of an instruction: the same as for the native call that this one is inside. */
#define SAME_INSTRUCTION (-2)

enum event_type {
	EVENT_ENTER,	     /* call_event: a Python frame starts at the position */
	EVENT_EXIT,	     /* call_event: the stack is back at the position */
	EVENT_NATIVE,	     /* native_event: a native call starts at the position */
	EVENT_STACK,	     /* stack_event: part of the whole stack, innermost first */
	EVENT_TEXT,	     /* text_event: one string of a code object */
	EVENT_CODE,	     /* code_event: that code object's strings are all sent */
	EVENT_THREAD,	     /* task_event: precedes every other event of its thread */
	EVENT_THREAD_END,    /* event */
	EVENT_THREAD_OBJECT, /* call_event: the first argument of the thread's outermost frame */
	EVENT_FORK,	     /* task_event */
	EVENT_EXEC,	     /* task_event */
	EVENT_PROCESS_END,   /* task_event */
	EVENT_LOSS,	     /* call_event: `subject` events of this thread did not fit */
	EVENT_JIT,	     /* event: the thread ran code from CPython's JIT */
	EVENT_STATE,  /* call_event: `flags` is a thread_state, which says what `subject` is */
	EVENT_HANDLE, /* call_event: what the innermost native call has made */
	EVENT_SAMPLE, /* call_event: where the thread was, whose sampled stack was just sent */
	EVENT_TYPES
};

enum thread_state {
	THREAD_RUNNING, /* the time at which it was woken, or 0 */
	THREAD_RUNNABLE,
	THREAD_WANTS_GIL,    /* the pthread id of the holder */
	THREAD_BLOCKED,	     /* nonzero if it was found so at attach */
	THREAD_SAMPLED_WAIT, /* the holder again; `depth` is the nanoseconds that this wait stands
				for */
};

enum event_flag {
	EVENT_RESUMED = 1 << 0,	   /* enter: a generator or coroutine continues */
	EVENT_NATIVE_END = 1 << 0, /* exit: a native call returned; `subject` is its result */
	EVENT_FIRST = 1 << 0,	   /* stack: the innermost chunk */
	EVENT_LAST = 1 << 1,	   /* stack: the outermost chunk */
	EVENT_CUT = 1 << 2, /* stack, text: there was more than the limit, or it was unreadable */
	EVENT_SNAPSHOT = 1 << 3,   /* stack: read from outside while the thread may have run */
	EVENT_SAMPLED = 1 << 4,	   /* stack: it counts only if an EVENT_SAMPLE follows */
	EVENT_IS_SAMPLED = 1 << 0, /* task: see traced_process.is_sampled */
};

struct event {
	__u64 time;
	__u32 tid;
	__u8 type;
	__u8 flags;
	__u16 nested;
	__u32 depth;
	__u32 cost; /* nanoseconds that probes took from this thread since its last event */
};

struct call_event {
	struct event head;
	__u64 subject; /* enter: the code object */
};

struct native_event {
	struct event head;
	__u32 callee;
	__s32 instruction; /* byte offset in the calling Python frame's bytecode */
	__u64 self;	   /* the first argument, which may say what is called */
	__u64 detail;	   /* see native_flag */
};

/* It ends after `arguments` unless its site has NATIVE_SENDS_POINTED. */
struct cuda_event {
	struct native_event call;
	__u64 arguments[CALL_ARGUMENTS]; /* six from registers, then from the stack */
	__u8 pointed[POINTED_BYTES];	 /* what the first points to */
};

struct stack_event {
	struct event head; /* `nested` counts the frames in this chunk */
	__u64 codes[STACK_CHUNK_FRAMES];
};

enum text_field {
	TEXT_NAME,
	TEXT_FILE,
	TEXT_LINE_TABLE,
	TEXT_KERNEL_NAME, /* of no code object: for the thread's next native call */
};

struct text_event {
	struct event head;
	__u64 code;
	__u32 size;
	__u16 field;
	__u16 width; /* bytes for each character */
	__u8 data[];
};

struct code_event {
	struct event head;
	__u64 code;
	__s32 line;
	__u32 code_flags;
};

struct task_event {
	struct event head;
	__u32 pid;
	__u32 process; /* see traced_process.serial */
	__u32 origin;  /* fork, exec: the serial of the process that this one came from */
	__u32 interpreter;
	__u64 pthread;
	char comm[16];
};

_Static_assert(sizeof(struct event) == 24, "shared with the kernel side");
_Static_assert(sizeof(struct call_event) == 32, "shared with the kernel side");
_Static_assert(sizeof(struct native_event) == 48, "shared with the kernel side");
_Static_assert(sizeof(struct cuda_event) == 320, "shared with the kernel side");
_Static_assert(sizeof(struct stack_event) == 216, "shared with the kernel side");
_Static_assert(sizeof(struct text_event) == 40, "shared with the kernel side");
_Static_assert(sizeof(struct code_event) == 40, "shared with the kernel side");
_Static_assert(sizeof(struct task_event) == 64, "shared with the kernel side");
