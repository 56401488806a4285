/* Turns the kernel's events into records: names for addresses, and stacks that always nest. */
#pragma once

#include <sys/types.h>

#include "cuda/functions.h"
#include "native/callees.h"
#include "profile/record.h"
#include "python/interpreter.h"

struct resolver;

enum change_type {
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_END,
	CHANGE_IMPORT, /* an import has ended; there is no other until resolver_take_import() */
};

struct process_change {
	enum change_type type;
	pid_t pid;
	uint32_t serial;
	uint32_t origin;
	uint64_t time;
	bool is_sampled;
};

struct callee_info {
	struct symbol symbol;
	struct callee callee; /* zeroed for a function that was found by its symbol */
	const struct cuda_function *cuda;
};

typedef void change_handler(void *context, const struct process_change *change);

/* A resolver is not thread-safe: its user holds one lock around every call. */
struct resolver *resolver_new(const struct sink_list *sinks, change_handler *handle, void *context);
void resolver_free(struct resolver *resolver);

void resolver_start(struct resolver *resolver, uint64_t now, const struct trace_info *info);
/* An event_handler, whose context is the resolver. */
void resolver_take(void *resolver, const struct event *event, size_t size);
/* Emits what was held back in case more would follow. */
void resolver_flush(struct resolver *resolver, uint64_t now);
void resolver_finish(struct resolver *resolver, uint64_t now, uint64_t lost_events);

/* What the numbers in events stand for. The interpreter must outlive the resolver. */
void resolver_add_interpreter(struct resolver *resolver, uint32_t index,
			      const struct interpreter *interpreter);
uint32_t resolver_add_callee(struct resolver *resolver, const struct callee_info *info);
void resolver_set_callees(struct resolver *resolver, uint32_t serial,
			  const struct callee_table *table);
void resolver_set_mappings(struct resolver *resolver, uint32_t serial,
			   const struct mapping_list *mappings);
/* handle -> mangled name */
void resolver_add_kernels(struct resolver *resolver, uint32_t serial, pid_t tid,
			  const struct map *names);

/* When the first import ended that is not yet dealt with, or 0. */
uint64_t resolver_take_import(struct resolver *resolver, uint32_t serial);
void resolver_note_gap(struct resolver *resolver, uint32_t serial, const char *library,
		       uint64_t since, uint64_t until);
/* All callees that the process had at that time are probed. */
void resolver_natives_are_traced(struct resolver *resolver, uint32_t serial, uint64_t as_of);

/* Puts a process in the report even if it never runs. Unless `since` is 0, its stacks count from
 * then. */
void resolver_add_process(struct resolver *resolver, pid_t pid, const struct traced_process *traced,
			  const struct container *container, uint64_t since);
void resolver_move_to_sampling(struct resolver *resolver, uint32_t serial, uint64_t now);
/* Adds the files that it needs to the set `used`, and closes those of its own that it does not. */
void resolver_sweep(struct resolver *resolver, struct map *used);
/* For a process whose own last event was lost. */
void resolver_end_process(struct resolver *resolver, uint32_t serial, uint64_t now);
void resolver_warn(struct resolver *resolver, const char *text);
