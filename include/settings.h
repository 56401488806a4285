/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What user space tells the kernel side: whom to trace, and what each probe site means. */
#pragma once

#include "layout.h"

#define MAX_INTERPRETERS 256
#define MAX_INTERPRETER_SITES 64
#define MAX_PROCESSES 65536
#define PAGE_BYTES 4096

/* In the order of their encoding in instructions. */
enum cpu_register {
	CPU_AX,
	CPU_CX,
	CPU_DX,
	CPU_BX,
	CPU_SP,
	CPU_BP,
	CPU_SI,
	CPU_DI,
	CPU_R8,
	CPU_R9,
	CPU_R10,
	CPU_R11,
	CPU_R12,
	CPU_R13,
	CPU_R14,
	CPU_R15,
	CPU_REGISTERS,
	CPU_NONE = CPU_REGISTERS
};

/* 0 to 15 are the CPU's condition codes, where the lowest bit negates. */
#define CONDITION_ALWAYS 16

/* When a hit on an instruction counts, and the stack pointer that its function was entered with. */
struct site_context {
	__u8 condition;
	__u8 stepped : 1;   /* the kernel single-steps this instruction, which is slow */
	__u8 from_base : 1; /* stack_words counts from the base pointer, not the stack pointer */
	__u8 role : 6;	    /* a python_role or a native_role */
	__s16 stack_words;
};

enum python_role {
	PYTHON_IDLE,  /* does nothing; calibration uses it */
	PYTHON_ENTRY, /* the frame starts or resumes */
	PYTHON_THROW, /* an exception is in the current frame, which may just have been entered */
	PYTHON_EXIT,  /* the frame ends */
	PYTHON_RETURNED, /* the frame is current again */
	PYTHON_CODE_FREED,
	PYTHON_JIT,
	PYTHON_GC_START,
	PYTHON_GC_END,
};

enum place_kind {
	PLACE_UNKNOWN,
	PLACE_REGISTER, /* base */
	PLACE_MEMORY,	/* at base + number */
	PLACE_CONSTANT, /* number */
};

/* Where a value is when a site is hit. */
struct place {
	__u8 kind;
	__u8 base;
	__s16 number;
};

struct python_site {
	__u64 address; /* as linked */
	struct site_context context;
	struct place
		subject; /* the frame, which if unknown the thread state gives; or a generation */
	__u8 by_stack;	 /* each frame has a C call of its own, known by its stack pointer */
	__u8 trust;	 /* hits on which `subject` agreed with the thread state */
	__u8 padding[6];
};

enum opcode_role {
	OPCODE_OTHER,
	OPCODE_RESUME,
	OPCODE_YIELD,
	OPCODE_RETURN,
	OPCODE_JIT,
};

/*
 * One interpreter file. A tracefs event has one cookie for all its sites, so a hit is told apart by
 * its offset within the page, which no load address changes.
 */
struct interpreter_settings {
	struct frame_layout layout;
	__u64 runtime;	 /* _PyRuntime, as linked */
	__u64 eval;	 /* the same for the eval function, */
	__u64 code_type; /* and for PyCode_Type */
	struct python_site sites[MAX_INTERPRETER_SITES];
	__u8 site_at[PAGE_BYTES];
	__u8 opcode_roles[256];
};

/* A tracefs event's cookie: the interpreter's index, and the site if site_at cannot name it. */
#define PYTHON_COOKIE(interpreter, site) ((interpreter) | (site) << 16)

enum native_role {
	NATIVE_EXIT,
	NATIVE_CALLEE,	/* an entry that counts only if Python made the call */
	NATIVE_SPAN,	/* an entry that counts wherever it is called from */
	NATIVE_LOOK_UP, /* the site is in a table, under this cookie and its address */
};

enum native_flag {
	NATIVE_MAY_END_UNSEEN = 1 << 0,
	NATIVE_READS_TYPE = 1 << 1,    /* of the first argument, into the event's detail */
	NATIVE_READS_POINTER = 1 << 2, /* the same for the function behind a ctypes object */
	NATIVE_KEY_IS_THIRD = 1 << 3,  /* the third argument stands in for the first */
	NATIVE_IS_COLLECTION = 1 << 4,
	NATIVE_SENDS_ARGUMENTS = 1 << 5, /* as a cuda_event */
	NATIVE_SENDS_POINTED = 1 << 6,
	NATIVE_SENDS_NAME = 1 << 7,   /* the string in the fourth argument, or the third */
	NATIVE_MAKES_HANDLE = 1 << 8, /* on success, it is where the first argument points */
	NATIVE_IS_SPAN = 1 << 9,      /* only in the kernel's list of open calls */
};

/* The first callees are collections, by generation. */
#define GC_GENERATIONS 3
#define FIRST_CALLEE (GC_GENERATIONS + 1)
#define MAX_CALLEES (1 << 23)

/* A native site travels whole in its probe's cookie. */
union native_site {
	__u64 cookie;
	struct {
		struct site_context context;
		union {
			struct {
				__u32 callee : 23;
				__u32 flags : 9;
			};
			struct place result; /* of an exit */
		};
	};
};

struct native_site_key {
	__u64 address;
	__u64 group;
};

struct traced_process {
	__u32 serial;	   /* new at each fork and exec, so that it outlasts the reuse of a pid */
	__u32 interpreter; /* an index from 1, or 0 while none is known */
	__u64 runtime;	   /* _PyRuntime, as loaded */
	__u32 is_sampled; /* only collections and native sites are probed; it lasts through fork and
			     exec */
	__u32 padding;
};

/* Nanoseconds, as calibrated. */
struct probe_costs {
	__u32 hit;
	__u32 step;
	__u32 read;
	__u32 event;
	__u32 untimed; /* the part of a hit that the program cannot time: the trap, mostly */
	__u32 padding;
};

/* Memory that both sides read and write. */
struct shared_state {
	__u32 live;	  /* probes do nothing while this is 0 */
	__u32 generation; /* changes whenever the table of processes does */
	__u32 last_serial;
	__u32 pid_namespace; /* the inode of ours; every id in an event is as seen from it */
	__u32 watches_all;   /* every process that execs is added to the table */
	__u32 samples_all;   /* what is_sampled starts as */
	__u32 codes_freed;
	__u32 padding;
	struct probe_costs costs;
	__u64 lost_events;
	__u64 timed_ns; /* for calibration */
	__u64 timed_hits;
};

_Static_assert(sizeof(struct python_site) == 24, "shared with the kernel side");
_Static_assert(sizeof(struct interpreter_settings) == 6000, "shared with the kernel side");
_Static_assert(sizeof(union native_site) == 8, "must fit a cookie");
_Static_assert(sizeof(struct traced_process) == 24, "shared with the kernel side");
_Static_assert(sizeof(struct shared_state) == 80, "shared with the kernel side");
