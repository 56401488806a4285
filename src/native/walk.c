/*
 * Finds every module and type of a running interpreter. Scanning its libraries for method tables
 * would miss most of what PyTorch calls, and all of what JAX does.
 */
#include "native/walk.h"

#include "base/intern.h"
#include "base/text.h"

#define MAX_TYPES 200000
#define MAX_MODULES 100000
#define MAX_INTERPRETERS_WALKED 64
#define MAX_ITEMS_WALKED 20000000
#define MAX_BASES 16
#define INTERPRETER_STATE_BYTES (512 << 10)
#define TYPE_IS_STATIC_BUILTIN (1UL << 1)
#define MAX_STATIC_TYPES 256

static const struct {
	const char *name;
	enum shape shape;
} shapes[] = {
	{"module", SHAPE_MODULE},
	{"builtin_function_or_method", SHAPE_FUNCTION},
	{"cython_function_or_method", SHAPE_FUNCTION},
	{"method_descriptor", SHAPE_METHOD},
	{"classmethod_descriptor", SHAPE_METHOD},
	{"wrapper_descriptor", SHAPE_SLOT},
	{"staticmethod", SHAPE_WRAPPER},
	{"classmethod", SHAPE_WRAPPER},
	{"instancemethod", SHAPE_WRAPPER},
	{"method", SHAPE_WRAPPER},
	{"property", SHAPE_PROPERTY},
	{"PyCapsule", SHAPE_RECORD},
	{"CFuncPtr", SHAPE_FOREIGN},
	{"PyCFuncPtr", SHAPE_FOREIGN},
};

/* A class statement leaves tp_name without a module, where C code puts one in. */
static bool is_class(struct walk *walk, uint64_t type, const char *name)
{
	return type_flags(&walk->heap, type) & TYPE_IS_HEAP && !strchr(name, '.') &&
	       !text_starts_with(name, "cython_");
}

/* A subclass has its base's shape. A class of Python's that only has such a name does not. */
static enum shape shape_of(struct walk *walk, uint64_t type)
{
	uint64_t object = walk->search->bias + walk->object_type;
	char name[MAX_OBJECT_NAME];

	for (int depth = 0; type && type != object && depth < MAX_BASES; depth++) {
		if (heap_string(&walk->heap, heap_word(&walk->heap, type + walk->layout->type_name),
				name, sizeof(name))) {
			if (strstr(name, "pybind11_detail_function_record"))
				return SHAPE_RECORD;
			for (size_t i = 0; i < COUNT_OF(shapes); i++) {
				if (strcmp(type_short_name(name), shapes[i].name) == 0 &&
				    !is_class(walk, type, name))
					return shapes[i].shape;
			}
		}
		type = heap_word(&walk->heap, type + walk->layout->type_base);
	}
	return SHAPE_OTHER;
}

struct type *walk_type(struct walk *walk, uint64_t address)
{
	static struct type nothing = {.name = "", .shown_name = "", .is_queued = true};
	const struct object_layout *layout = walk->layout;
	struct type *type = map_get_pointer(&walk->types, address);
	uint64_t state = map_get(&walk->static_types, address);
	char name[MAX_OBJECT_NAME];

	if (type)
		return type;
	if (walk->types.count >= MAX_TYPES ||
	    !(type_flags(&walk->heap, object_type(&walk->heap, address)) & TYPE_IS_TYPE))
		return &nothing;
	type = alloc_zeroed(1, sizeof(*type));
	type->address = address;
	type->flags = type_flags(&walk->heap, address);
	type->dict = heap_word(&walk->heap, state ? state + layout->static_type_dict
						  : address + layout->type_dict);
	type->subclasses = heap_word(&walk->heap, state ? state + layout->static_type_subclasses
							: address + layout->type_subclasses);
	type->vectorcall_offset = heap_word(&walk->heap, address + layout->type_vectorcall_offset);
	type->shape = shape_of(walk, address);
	type_read_name(&walk->heap, address, &type->module, &type->name);
	type->shown_name = type->name;
	type->is_class =
		heap_string(&walk->heap, heap_word(&walk->heap, address + layout->type_name), name,
			    sizeof(name)) &&
		is_class(walk, address, name);
	map_set_pointer(&walk->types, address, type);
	return type;
}

/* Whether a dict has gained or lost keys since it was last read, or `context` is another. */
static bool has_changed(struct walk *walk, uint64_t dict, uint64_t context)
{
	uint64_t used = heap_word(&walk->heap, dict + walk->layout->header_size);
	uint64_t keys = heap_word(&walk->heap, dict + walk->layout->dict_keys);
	uint64_t look = hash_mix(hash_mix(hash_mix(0, used), keys), context) | 1;

	if (map_get(&walk->table->walked, dict) == look)
		return false;
	map_set(&walk->table->walked, dict, look);
	walk->table->changes++;
	return true;
}

/* A library may have been loaded since the mappings were read. */
static void retry_if_unmapped(struct walk *walk, uint64_t dict)
{
	if (walk->saw_unmapped_code)
		map_remove(&walk->table->walked, dict);
	walk->saw_unmapped_code = false;
}

static void read_dict(struct walk *walk, uint64_t dict, struct dict_items *items)
{
	items->count = 0;
	if (walk->items_read < MAX_ITEMS_WALKED)
		dict_read(&walk->heap, dict, items);
	walk->items_read += items->count;
}

/* Such a type's tp_subclasses holds the number of its state. */
static bool is_static_state(struct walk *walk, uint64_t state, uint64_t index)
{
	uint64_t type = heap_word(&walk->heap, state),
		 dict = heap_word(&walk->heap, state + walk->layout->static_type_dict);

	return heap_word(&walk->heap, type + walk->layout->type_subclasses) == index &&
	       type_flags(&walk->heap, object_type(&walk->heap, dict)) & TYPE_IS_DICT;
}

/* Their place in the interpreter's state moves between patch releases, so look for `object`. */
static void find_static_types(struct walk *walk, uint64_t interpreter)
{
	uint64_t object = walk->search->bias + walk->object_type,
		 size = walk->layout->static_type_size;
	uint64_t index = heap_word(&walk->heap, object + walk->layout->type_subclasses);

	for (uint64_t at = interpreter;
	     size && index <= MAX_STATIC_TYPES && at < interpreter + INTERPRETER_STATE_BYTES;
	     at += sizeof(at)) {
		if (heap_word(&walk->heap, at) != object || !is_static_state(walk, at, index) ||
		    !is_static_state(walk, at + size, index + 1))
			continue;
		/* Extensions' static types follow the builtins, after a gap. */
		for (uint64_t state = at - (index - 1) * size; state < at + MAX_STATIC_TYPES * size;
		     state += size) {
			uint64_t type = heap_word(&walk->heap, state);

			if (type && type_flags(&walk->heap, type) & TYPE_IS_STATIC_BUILTIN &&
			    !map_get(&walk->static_types, type))
				map_set(&walk->static_types, type, state);
		}
		return;
	}
}

/* torch's Tensor is a class of Python's over the native TensorBase, whose methods it inherits. */
static void borrow_name(struct type *type, const struct type *subclass)
{
	if (type->module && (type->module[0] == '_' || strstr(type->module, "._")) &&
	    strlen(subclass->name) > 2 && strstr(type->name, subclass->name))
		type->shown_name = subclass->name;
}

static void read_types(struct walk *walk)
{
	VEC(struct type *) pending = {0};
	struct dict_items items = {0};

	vec_push(&pending, walk_type(walk, walk->search->bias + walk->object_type));
	while (pending.count) {
		struct type *type = pending.items[--pending.count];

		read_dict(walk, type->subclasses, &items);
		vec_for(item, &items) {
			struct type *subclass = walk_type(
				walk,
				heap_word(&walk->heap, item->value + walk->layout->weak_referent));

			borrow_name(type, subclass);
			if (!subclass->is_queued) {
				subclass->is_queued = true;
				vec_push(&pending, subclass);
			}
		}
		if (!has_changed(walk, type->dict, (uintptr_t)type->shown_name))
			continue;
		callables_add_constructor(walk, type);
		read_dict(walk, type->dict, &items);
		vec_for(item, &items)
			callables_add(walk, &(struct owner){type->shown_name, type}, *item);
		retry_if_unmapped(walk, type->dict);
	}
	vec_free(&pending);
	vec_free(&items);
}

void walk_queue_module(struct walk *walk, uint64_t module)
{
	if (walk->seen_modules.count >= MAX_MODULES || map_get(&walk->seen_modules, module))
		return;
	map_set(&walk->seen_modules, module, 1);
	vec_push(&walk->modules, module);
}

static void read_modules(struct walk *walk, uint64_t interpreter)
{
	struct dict_items items = {0};

	read_dict(walk, heap_word(&walk->heap, interpreter + walk->layout->interpreter_modules),
		  &items);
	vec_for(item, &items) {
		if (walk_type(walk, object_type(&walk->heap, item->value))->shape == SHAPE_MODULE)
			walk_queue_module(walk, item->value);
	}
	while (walk->modules.count) {
		uint64_t dict = heap_word(&walk->heap, walk->modules.items[--walk->modules.count] +
							       walk->layout->header_size);
		struct owner owner = {0};

		if (!has_changed(walk, dict, 0))
			continue;
		read_dict(walk, dict, &items);
		owner.name = object_string(&walk->heap,
					   dict_items_find(&walk->heap, &items, "__name__"));
		for (size_t i = 0; i < items.count && owner.name; i++)
			callables_add(walk, &owner, items.items[i]);
		retry_if_unmapped(walk, dict);
	}
	vec_free(&items);
}

void callees_find(const struct callee_search *search, struct callee_table *table)
{
	const struct py_layout *layout = &search->interpreter->layout;
	struct walk walk = {
		.search = search,
		.layout = &layout->objects,
		.table = table,
		.heap = {search->tid, layout, page_cache_new()},
		.object_type = interpreter_symbol(search->interpreter, "PyBaseObject_Type"),
	};
	uint64_t interpreter = heap_word(&walk.heap, search->bias + search->interpreter->runtime +
							     layout->frames.runtime_interpreters);

	for (int count = 0; interpreter && count < MAX_INTERPRETERS_WALKED; count++) {
		find_static_types(&walk, interpreter);
		read_types(&walk);
		read_modules(&walk, interpreter);
		map_free_pointers(&walk.types);
		map_free(&walk.static_types);
		interpreter = heap_word(&walk.heap, interpreter + layout->frames.interpreter_next);
	}
	map_free(&walk.seen_modules);
	vec_free(&walk.modules);
	page_cache_free(walk.heap.cache);
}
