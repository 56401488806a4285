/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state that all programs share. Definitions are weak, so that linking merges them. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "events.h"
#include "settings.h"

/* Both are rings: a deeper stack overwrites its outermost entries, which a walk can restore. */
#define SHADOW_FRAMES 128
#define OPEN_CALLS 32
#define FAMILIAR_CODES 16

struct shadow_frame {
	__u64 frame;
	/* How its exit is recognised: the C stack pointer or the frame below. 0 if not seen
	 * entering. */
	__u64 mark;
};

struct open_call {
	__u64 stack_pointer;
	__u32 depth;
	__u16 nested; /* including itself */
	__u16 flags;  /* of its entry site */
	__u32 callee;
	__u32 return_address; /* its low half, if the call may end unseen */
	union {
		__u64 first_argument; /* of a span */
		__u64 instruction;    /* of a callee: where its Python frame stood */
	};
};

struct code_key {
	__u64 code;
	__u64 process;
};

struct code_info {
	__s32 first_instruction; /* the byte offset of its first RESUME */
	__u8 resumable;
	__u8 lines_sent;
	__u16 padding;
	__u64 fingerprint; /* where no probe says when code is freed */
};

/* One frame as last read, with what is known of its code. */
struct frame_view {
	__u64 code;
	__u64 previous;
	__u64 instruction;
	__u32 bytecode_copy;
	__u32 owner;
	struct code_info info;
};

/* Working memory, kept in a map as a BPF stack is 512 bytes and the verifier tracks all of them. */
struct scratch {
	__u8 bytes[256 + 8];
	struct frame_view frame;
	struct stack_event chunk;
	__u64 cursor;
	__u64 interpreter_cursor;
	__u64 found;
	__u64 outermost;
	__u32 count;
	bool passed_generator;
	bool ends_in_generator;
	bool failed;
};

/* In nanoseconds at calibration's prices. cost.h keeps it. */
struct cost {
	__u32 owed;  /* since the last event */
	__u32 steps; /* the same, for single steps */
	__u32 paid;
	__u32 before; /* the sum of those two before the hit that is being timed */
	__u32 hits;
	__u32 taken; /* running sums over the timed hits */
	__u32 priced;
	__u32 scale;
};

struct thread {
	__u32 generation;
	__u32 tid;
	__u32 pid;
	struct traced_process process;
	__u64 state;	     /* its PyThreadState, as last found */
	__u64 searched_head; /* identifies the list of states that was last searched in vain */
	__u64 last_entry;    /* the frame, if the last event was its entry */
	__u64 last_code;
	__u64 gil;		      /* its address */
	__u32 gil_state;	      /* the low half of `state`, when that was found */
	__u32 last_placed_collection; /* in milliseconds */
	__u32 lost;
	__u32 entries;
	struct cost cost;
	bool announced;
	bool synced; /* the reader's stack is known to match ours */
	bool jit_reported;
	bool object_sent;

	__u32 depth;
	__u32 top;   /* the ring index of the innermost frame */
	__u32 known; /* how many of the innermost frames the ring holds */
	__u32 call_top;
	__u32 calls;
	__u32 codes_freed;		/* as of when `familiar` was last cleared */
	__u64 familiar[FAMILIAR_CODES]; /* plain functions' codes that the reader is known to have
					 */
	struct shadow_frame frames[SHADOW_FRAMES];
	struct open_call open[OPEN_CALLS];
	struct scratch scratch;

	/* For the scheduler's probes. */
	__u32 watched_tid; /* 0 until the reader knows the thread */
	__u32 wait_weight; /* how many waits for the GIL its present one stands for, or 0 */
	union {
		__u64 woken; /* in an exact process */
		__u64 wait_start;
	};
	__u64 holder;
};

_Static_assert(sizeof(struct thread) < PAGE_BYTES - 128, "larger task storage may not allocate");

struct shared_state shared __weak;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_BYTES); /* set when loading */
} ring __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_PROCESSES);
	__type(key, __u32);
	__type(value, struct traced_process);
} processes __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_INTERPRETERS);
	__type(key, __u32);
	__type(value, struct interpreter_settings);
} interpreters __weak SEC(".maps");

/* Code objects whose names the reader has. An evicted one is only sent again. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 65536);
	__type(key, struct code_key);
	__type(value, struct code_info);
} codes __weak SEC(".maps");
