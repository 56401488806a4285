/* What the files of this folder share. */
#pragma once

#include "base/clock.h"
#include "base/map.h"
#include "cuda/handles.h"
#include "resolve/resolver.h"

enum import_role {
	IMPORT_NONE,
	IMPORT_SOURCE, /* when this function returns, a module is ready */
	IMPORT_NATIVE, /* and it may be a native one */
};

struct code {
	uint32_t symbol;
	enum import_role import_role;
	int32_t first_line;
	const char *name; /* these two wait here for the rest of the code's events */
	const char *file;
	uint8_t *line_table;
	size_t line_table_size;
	struct map lines; /* byte offset -> line, as looked up so far */
};

struct live_process {
	uint32_t serial;
	struct process_info info;
	const struct interpreter *interpreter;
	uint64_t since;
	struct map codes; /* address -> struct code */
	VEC(struct live_thread *) threads;
	struct map threads_by_pthread;
	struct map pools; /* a thread's `pool` -> how many threads have had it */
	bool is_announced;

	struct mapping_list mappings;
	uint64_t mappings_expiry;
	struct map sampled_addresses;
	struct map callee_names;  /* as in struct callee_table */
	struct map keyed_symbols; /* a callee and what it was called with -> symbol */
	struct map read_symbols;  /* the same, where the name was read from the process */
	uint64_t read_symbols_expiry;

	struct kernel_handles handles;
	struct map found_kernels;   /* the same, but worked out, so it lasts only as long as the
				       mappings */
	struct map unnamed_kernels; /* handle -> how much had been learnt at the last try */
	struct map captures;	    /* stream -> the capture that it is part of */
	struct map captured_events;

	/* On the kernel's clock, or 0. */
	uint64_t import_time;
	uint64_t untraced_since; /* the first and last events that brought callees without probes */
	uint64_t untraced_until;
	bool has_sampled_waits;
};

/* A call that is open. Its position is as events.h describes, and includes itself. */
struct open_frame {
	struct code *code; /* NULL for a native call */
	uint32_t symbol;   /* 0 if it is not shown */
	uint32_t depth;
	uint16_t nested;
	bool is_cuda;
	int32_t line; /* that a native call was made from */
};

struct open_cuda {
	const struct cuda_function *function;
	const char *name;
	const char *library;
	struct cuda_call call;
	int32_t line;
	uint32_t traits;
	const char *kernel_name; /* that it makes a handle for */
	bool is_counted;	 /* a launch inside it has counted for it */
};

struct code_list VEC_FIELDS(uint64_t);

/* Stacks of one thread from these may arrive mixed. */
enum {
	CHUNKS_OWN,
	CHUNKS_SNAPSHOT,
	CHUNKS_SAMPLED,
	CHUNK_SOURCES
};

struct live_thread {
	uint32_t id; /* in records; 0 until it has something to show */
	struct thread_info info;
	struct live_process *process;
	VEC(struct open_frame) stack;
	VEC(struct open_cuda) cuda_calls; /* one for each frame that is_cuda */
	const char *kernel_name;	  /* sent ahead of its next call */
	struct code_list chunks[CHUNK_SOURCES];
	uint32_t sampled_function;
	const char *pool; /* its name, with N for each number */
	uint64_t object;  /* its threading.Thread, maybe */
	uint64_t time;	  /* of its last record */
	uint64_t cost;	  /* not yet in a record */
	uint64_t pthread;
	bool has_stack;
	bool has_run; /* some event has come from the thread itself */

	enum state state;
	uint32_t gil_symbol; /* of the wait that is open */
	uint64_t gil_woken;  /* when it last woke from that wait, or 0 while it sleeps */
};

struct known_callee {
	struct callee_info info;
	uint32_t symbol; /* 0 until it is first called */
};

struct resolver {
	const struct sink_list *sinks;
	change_handler *handle_change;
	void *change_context;
	uint64_t start; /* NEVER until the trace starts */

	VEC(const struct interpreter *) interpreters;
	VEC(struct known_callee) callees;
	struct file_cache files;
	VEC(struct symbol) symbols;
	struct map symbol_ids;
	uint64_t sample_period;
	VEC(uint32_t) sampled;
	struct map kernel_names; /* mangled -> readable */
	struct map processes;	 /* by serial */
	struct map threads;	 /* by tid */
	struct live_thread *last_thread;
	uint32_t last_thread_id;
};

static inline uint64_t trace_time(const struct resolver *resolver, uint64_t time)
{
	return less(time, resolver->start);
}

/* symbols.c */
uint32_t symbol_id(struct resolver *resolver, const struct symbol *symbol);
void take_text(struct resolver *resolver, struct live_thread *thread,
	       const struct text_event *event, size_t size);
void take_code(struct resolver *resolver, struct live_process *process,
	       const struct code_event *event);
struct code *code_at(struct resolver *resolver, struct live_process *process, uint64_t address);
int32_t code_line(const struct live_process *process, struct code *code, int32_t instruction);
void codes_free(struct live_process *process);

/* tasks.c */
void take_task(struct resolver *resolver, const struct task_event *event);
void announce_process(struct resolver *resolver, struct live_process *process);
void announce_thread(struct resolver *resolver, struct live_thread *thread);
void name_thread(struct resolver *resolver, struct live_thread *thread);
void end_thread(struct resolver *resolver, struct live_thread *thread, uint64_t time);
void tasks_free(struct resolver *resolver);
void warn_about(struct resolver *resolver, const struct live_process *process, const char *text);
void warn_of_jit(struct resolver *resolver, const struct live_process *process);

/* stacks.c; times are those of the trace */
void emit(struct resolver *resolver, struct live_thread *thread, struct record *record);
void unwind_to(struct resolver *resolver, struct live_thread *thread, uint32_t depth,
	       uint16_t nested, uint64_t time, uint8_t flags);
void take_enter(struct resolver *resolver, struct live_thread *thread,
		const struct call_event *event);
void take_exit(struct resolver *resolver, struct live_thread *thread,
	       const struct call_event *event);
void take_stack(struct resolver *resolver, struct live_thread *thread,
		const struct stack_event *event);
int32_t calling_line(struct live_thread *thread, int32_t instruction);
uint32_t innermost_function(const struct live_thread *thread);

/* natives.c; times are the kernel's */
void add_collections(struct resolver *resolver);
void take_native(struct resolver *resolver, struct live_thread *thread,
		 const struct native_event *event, size_t size);
void note_import(struct resolver *resolver, struct live_process *process, enum import_role role,
		 uint64_t time);
void note_untraced(struct live_process *process, uint64_t time);
void close_gaps(struct resolver *resolver, struct live_process *process, uint64_t now);

/* addresses.c */
struct elf_file *file_at(struct resolver *resolver, struct live_process *process, uint64_t address,
			 uint64_t *bias);
/* Sets the symbol's name and library. */
void name_address(struct resolver *resolver, struct live_process *process, uint64_t address,
		  struct symbol *symbol);

/* waits.c */
void take_state(struct resolver *resolver, struct live_thread *thread,
		const struct call_event *event);
/* The thread is seen running. */
void stop_waiting(struct resolver *resolver, struct live_thread *thread, uint64_t time);

/* gpu.c */
/* Fills in the record's symbol, unless the call is not shown. */
void begin_cuda_call(struct resolver *resolver, struct live_thread *thread,
		     const struct cuda_event *event, size_t size, struct record *record);
void end_cuda_call(struct resolver *resolver, struct live_thread *thread, uint64_t time,
		   uint8_t exit_flags);
/* For the end of the trace. */
void count_open_launch(struct resolver *resolver, struct live_thread *thread, uint64_t time);
void take_handle(struct resolver *resolver, struct live_thread *thread, uint64_t handle);
void forget_found_kernels(struct live_process *process);
void gpu_free(struct live_process *process);

/* samples.c */
void take_sample(struct resolver *resolver, struct live_thread *thread,
		 const struct call_event *event);
