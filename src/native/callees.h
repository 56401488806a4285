/* The native functions that a process's Python code can call, and what users call them. */
#pragma once

#include "process/files.h"
#include "python/interpreter.h"

/* Stands for the module of a type that has no __module__. */
#define UNKNOWN_MODULE "<unknown module>"

struct callee {
	uint64_t address;    /* as loaded */
	const char *name;    /* where no key gives one; may be NULL */
	const char *module;  /* that defines it */
	uint64_t first_type; /* that was seen to have it as a method */
	int rank;	     /* of `name` among its aliases */
	uint32_t id;	     /* the resolver's, once it is probed */
	uint16_t flags;	     /* native_flag */
	bool is_keyed; /* many callables share it, so its first argument says which is called */
	bool is_wanted;
	/* The interpreter also calls it for ends of its own, so only calls with a known key count.
	 */
	bool is_filtered;
	bool is_instance_call; /* its first argument is the object or class that is called */
	bool has_record;       /* its first argument leads to one of pybind11's function records */
};

struct callee_table {
	VEC(struct callee) callees;
	struct map indexes;    /* address -> index + 1 */
	struct map names;      /* callee_key() -> name */
	struct map name_ranks; /* the same -> rank */
	struct map walked;     /* each dict -> how it looked when it was last read */
	size_t changes;	       /* counts the dicts that were read */
};

/* `key` is a first argument, or the type of one. */
static inline uint64_t callee_key(uint64_t address, uint64_t key)
{
	return hash_mix(hash_mix(0, address), key);
}

/* The pointer lasts until the next call. */
struct callee *callee_at(struct callee_table *table, uint64_t address);
/* Keeps the name if it outranks the one that is there. A key of 0 is for any key. */
void callee_offer_name(struct callee_table *table, struct callee *callee, uint64_t key,
		       const char *name, int rank);
struct callee_table callee_table_copy(const struct callee_table *table);
void callee_table_free(struct callee_table *table);

struct callee_search {
	pid_t tid;
	struct interpreter *interpreter;
	uint64_t bias; /* of the interpreter */
	const struct mapping_list *mappings;
	bool wants_builtins;
};

/* Reads the process's modules and types, and adds what is new since the last time. */
void callees_find(const struct callee_search *search, struct callee_table *table);
