/*
 * The one stream that everything downstream is built from. Records are self-contained: a thing is
 * defined before it is mentioned, enters and exits nest, and a thread's times never go back. Times
 * are raw nanoseconds since the trace started; the probes' cost is taken out only when rendering.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* Past this many, all new symbols of a kind are one. */
#define MAX_SYMBOLS 1000000

/* Captures hold the numbers of this file's enums. */
enum kind {
	KIND_THREAD,
	KIND_PYTHON,
	KIND_NATIVE,
	KIND_CUDA,
	KIND_KERNEL,
	KIND_GC,
	KIND_GIL,
	KINDS
};

enum state {
	STATE_RUNNING,
	STATE_RUNNABLE, /* waiting for a CPU */
	STATE_GIL,
	STATE_BLOCKED,
	STATES
};

enum symbol_trait {
	SYMBOL_IS_PROBED = 1 << 0, /* the user asked for it, with --probe */
	SYMBOL_WAITS_FOR_GPU = 1 << 1,
	SYMBOL_IS_CAPTURED = 1 << 2, /* recorded into a graph, not run */
	SYMBOL_REPLAYS_GRAPH = 1 << 3,
	SYMBOL_COPIES = 1 << 4,
	SYMBOL_SETS_MEMORY = 1 << 5,
	SYMBOL_ALLOCATES = 1 << 6,
	SYMBOL_IS_COLLECTIVE = 1 << 7,
	SYMBOL_HAS_BYTES =
		SYMBOL_COPIES | SYMBOL_SETS_MEMORY | SYMBOL_ALLOCATES | SYMBOL_IS_COLLECTIVE,
};

enum direction {
	DIRECTION_NONE,
	DIRECTION_TO_DEVICE,
	DIRECTION_TO_HOST,
	DIRECTION_ON_DEVICE,
	DIRECTION_ON_HOST,
	DIRECTION_UNKNOWN,
	DIRECTIONS
};

/* Strings in these structures are interned, or NULL. */
struct symbol {
	enum kind kind;
	const char *name;
	const char *file; /* of a Python function, or of the GIL's holder; else the library */
	int32_t line;	  /* the same; for a collection, its generation or -1 */
	uint32_t traits;
	const char *holder; /* the function that held the GIL */
	const char *holder_thread;
	uint64_t stream;  /* of a kernel */
	uint32_t grid[3]; /* the same; or a GEMM's m, n and k */
	uint32_t block[3];
	enum direction direction;
};

/* A time in which calls into a library were not traced. NULL is for all that were new then. */
struct gap {
	const char *library;
	uint64_t start;
	uint64_t duration;
};

struct container {
	const char *id; /* NULL outside any */
	const char *name;
	const char *pod;
	const char *namespace;
};

struct process_info {
	int32_t pid;
	char command[512]; /* not interned, as few are alike */
	const char *script;
	const char *python;
	const char *backend;
	struct container container;
	bool is_sampled; /* its Python frames are entered only as the place of other calls, and are
			    not timed */
	bool is_over_budget;
};

struct sample {
	const uint32_t *symbols; /* outermost first */
	uint32_t depth;
	uint64_t weight; /* the CPU time that it stands for */
};

struct thread_info {
	uint32_t process;
	int32_t tid;
	const char *name;
};

struct trace_info {
	uint32_t uncertainty_percent; /* of the costs that records carry */
	uint32_t rate;		      /* of samples */
	bool is_sampled;
	bool is_endless;	   /* it may run for months, so the profile keeps less */
	const char *step_function; /* a glob, or NULL to go by the frameworks' */
};

enum record_type {
	RECORD_ENTER,	    /* thread, time, cost, symbol, line; amount: bytes */
	RECORD_EXIT,	    /* thread, time, cost */
	RECORD_STATE,	    /* thread, time; `flags` is the state that it goes into */
	RECORD_SAMPLE,	    /* thread, time, sample */
	RECORD_LOSS,	    /* thread, amount */
	RECORD_THREAD_END,  /* thread, time */
	RECORD_SYMBOL,	    /* symbol, symbol_info; ids count up from 1 */
	RECORD_PROCESS,	    /* process, process_info; a later one for the same id replaces it */
	RECORD_THREAD,	    /* thread, thread_info; the same */
	RECORD_PROCESS_END, /* process, time; its threads have ended */
	RECORD_GAP,	    /* process, gap */
	RECORD_WARNING,	    /* text */
	RECORD_START,	    /* trace_info */
	RECORD_END,	    /* time; amount: all events lost */
	RECORD_TYPES
};

enum record_flag {
	ENTER_RESUMED = 1 << 0,
	ENTER_FOUND_RUNNING = 1 << 1, /* its start was not seen, so it is no call */
	EXIT_UNSEEN = 1 << 0,	      /* it ended at this time or earlier */
	EXIT_CUT_SHORT = 1 << 1,      /* it did not return: its thread ended, or switched stacks */
	EXIT_FAILED = 1 << 2,
};

struct record {
	uint8_t type;
	uint8_t flags;
	union {
		uint32_t thread;
		uint32_t process;
	};
	uint64_t time;
	uint32_t cost; /* of probes, since the thread's last record */
	uint32_t symbol;
	int32_t line; /* in the calling Python function, or 0 */
	union {
		uint64_t amount;
		const struct symbol *symbol_info;
		const struct process_info *process_info;
		const struct thread_info *thread_info;
		const struct trace_info *trace_info;
		const struct sample *sample;
		const struct gap *gap;
		const char *text;
	};
};

struct sink {
	void (*take)(void *context, const struct record *record);
	void *context;
};

struct sink_list VEC_FIELDS(struct sink);

static inline void sinks_take(const struct sink_list *sinks, const struct record *record)
{
	vec_for(sink, sinks)
		sink->take(sink->context, record);
}

const char *kind_name(enum kind kind);
const char *direction_name(enum direction direction);
/* The last folder and name of a Python file, which is all that most readers need. */
const char *short_path(const char *path);
/* Without the tag that an extension module's file name has. */
const char *short_library(const char *name);
/* Its file or library, or else its kind. */
const char *symbol_place(const struct symbol *symbol);
