/* What the two halves of the search for callees share: walk.c finds dicts, callables.c reads them.
 */
#pragma once

#include "native/callees.h"
#include "python/objects.h"

/* What the instances of a type are. */
enum shape {
	SHAPE_OTHER,
	SHAPE_MODULE,
	SHAPE_FUNCTION, /* starts as a PyCFunctionObject, as Cython's do too */
	SHAPE_METHOD,
	SHAPE_SLOT,
	SHAPE_WRAPPER, /* its first field is the callable that it wraps */
	SHAPE_PROPERTY,
	SHAPE_RECORD,  /* what pybind11 binds its functions to */
	SHAPE_FOREIGN, /* a ctypes function pointer */
};

struct type {
	uint64_t address;
	uint64_t flags;
	uint64_t dict;
	uint64_t subclasses;
	uint64_t vectorcall_offset;
	const char *name;
	const char *module;
	const char *shown_name; /* may be that of the Python class that stands for it */
	enum shape shape;
	bool is_class; /* made by a class statement */
	bool is_queued;
};

/* A module or a type. */
struct owner {
	const char *name;
	const struct type *type; /* NULL for a module */
};

struct walk {
	const struct callee_search *search;
	const struct object_layout *layout;
	struct callee_table *table;
	struct heap heap;
	uint64_t object_type; /* as linked */
	size_t items_read;
	bool saw_unmapped_code;
	struct map types;
	struct map static_types; /* type -> its state in the interpreter, from 3.12 */
	struct map seen_modules;
	VEC(uint64_t) modules; /* still to read */
};

struct type *walk_type(struct walk *walk, uint64_t address);
void walk_queue_module(struct walk *walk, uint64_t module);

/* Adds the callees behind one entry of an owner's dict, and those of a type itself. */
void callables_add(struct walk *walk, const struct owner *owner, struct dict_item item);
void callables_add_constructor(struct walk *walk, const struct type *type);
