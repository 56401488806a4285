/* From a callable object to the function that runs when it is called, and to its name. */
#include "base/intern.h"
#include "base/text.h"
#include "native/naming.h"
#include "native/walk.h"

#define MAX_WRAPPERS 4

struct method_definition {
	uint64_t name;
	uint64_t function;
};

/* One way to reach a function. */
struct sighting {
	uint64_t function;
	const char *module; /* that defines it */
	bool is_slot;
	bool is_call_slot;
};

static const struct mapping *code_at(struct walk *walk, uint64_t address)
{
	const struct mapping *mapping = mappings_find(walk->search->mappings, address);

	walk->saw_unmapped_code |= address && !mapping;
	return mapping && mapping->elf ? mapping : NULL;
}

/*
 * NULL if the sighting is not to be traced. Whether code is another library's goes by its module,
 * as many modules are linked into the interpreter.
 */
static struct callee *note(struct walk *walk, struct sighting sighting)
{
	const struct mapping *mapping = code_at(walk, sighting.function);
	struct callee *callee;
	const char *api;

	if (!mapping)
		return NULL;
	callee = callee_at(walk->table, sighting.function);
	if (mapping->elf == walk->search->interpreter->elf) {
		bool is_builtin = module_is_builtin(sighting.module);

		/* What it exports is anyone's to use. */
		api = elf_export_at(mapping->elf, sighting.function - mapping->bias);
		/* The interpreter uses its own types' slots at every turn, with no call in the
		 * source. */
		callee->is_filtered |= api || (is_builtin && sighting.is_slot);
		if (is_builtin && (sighting.is_slot || !walk->search->wants_builtins))
			return NULL;
		if (api && strcmp(api, "PyVectorcall_Call") == 0)
			return NULL;
	}
	callee->is_wanted |= !callee->is_filtered || sighting.is_call_slot;
	if (!callee->module)
		callee->module = sighting.module;
	return callee;
}

static void offer(struct walk *walk, struct callee *callee, uint64_t key, const char *owner,
		  const char *name, const char *own_name)
{
	callee->is_keyed |= key != 0;
	callee_offer_name(walk->table, callee, key, name_join(owner, name),
			  name_rank(owner ? owner : "", name, own_name));
}

/* A class names what it holds. A module does so only for its own package, not for its imports. */
static bool may_name(struct walk *walk, const struct owner *owner, const struct callee *callee,
		     const char *home)
{
	return owner->type ||
	       module_presents(owner->name, home, code_at(walk, callee->address)->elf->path);
}

static bool read_definition(struct walk *walk, uint64_t pointer,
			    struct method_definition *definition, char name[MAX_OBJECT_NAME])
{
	return heap_read(&walk->heap, heap_word(&walk->heap, pointer), definition,
			 sizeof(*definition)) &&
	       heap_string(&walk->heap, definition->name, name, MAX_OBJECT_NAME);
}

static bool is_hidden_slot(const char *name, const char *module)
{
	return slot_is_plumbing(name) ||
	       (text_starts_with(name, "__") && module_is_builtin(module) &&
		strcmp(name, "__import__") != 0);
}

static void add_function(struct walk *walk, const struct owner *owner, const char *name,
			 uint64_t object)
{
	uint64_t self = heap_word(&walk->heap, object + walk->layout->function_self), key = 0;
	const char *home = object_string(
		&walk->heap, heap_word(&walk->heap, object + walk->layout->function_module));
	const struct type *self_type = walk_type(walk, object_type(&walk->heap, self));
	bool is_plain = !self || self == object || self_type->shape == SHAPE_MODULE ||
			self_type->flags & TYPE_IS_TYPE;
	struct method_definition definition;
	char own_name[MAX_OBJECT_NAME];
	struct callee *callee;

	if (!read_definition(walk, object + walk->layout->function_definition, &definition,
			     own_name) ||
	    strcmp(own_name, "__new__") == 0)
		return;
	if (!home)
		home = !is_plain && self_type->shape != SHAPE_RECORD ? self_type->module
		       : owner->type				     ? owner->type->module
								     : NULL;
	callee = note(walk,
		      (struct sighting){definition.function, home, is_hidden_slot(own_name, home)});
	if (!callee)
		return;
	callee->has_record |= self_type->shape == SHAPE_RECORD;
	if (!is_plain)
		key = self;
	if (home && (is_plain || callee->has_record) && !owner->type)
		offer(walk, callee, key, home, own_name, own_name);
	/* A class that only borrows a module's function does not name it. */
	if (may_name(walk, owner, callee, home) &&
	    !(owner->type && self_type->shape == SHAPE_MODULE) &&
	    (is_plain || callee->has_record || !owner->type))
		offer(walk, callee, key, owner->name, name,
		      owner->type && is_plain && home ? NULL : own_name);
	else if (is_plain)
		callee_offer_name(walk->table, callee, 0, name_join(home, own_name), LAST_RESORT);
}

/* A descriptor's first field is the type that defines it. */
static bool is_defined_by(struct walk *walk, uint64_t descriptor, const struct owner *owner)
{
	return owner->type && heap_word(&walk->heap, descriptor + walk->layout->header_size) ==
				      owner->type->address;
}

/* Where several types share a function, as the instances of a template do, the type of self
 * decides. */
static void name_by_type(struct walk *walk, struct callee *callee, const struct owner *owner,
			 const char *name)
{
	if (callee->first_type && callee->first_type != owner->type->address && !callee->id) {
		callee->flags |= NATIVE_READS_TYPE;
		callee->is_keyed = true;
	}
	if (!callee->first_type)
		callee->first_type = owner->type->address;
	callee_offer_name(walk->table, callee, owner->type->address, name_join(owner->name, name),
			  name_rank(owner->name, name, name));
	callee_offer_name(walk->table, callee, 0, name_join(owner->name, name),
			  name_rank(owner->name, name, name));
}

static void add_method(struct walk *walk, const struct owner *owner, const char *name,
		       uint64_t object)
{
	struct method_definition definition;
	char own_name[MAX_OBJECT_NAME];
	struct callee *callee;

	if (!is_defined_by(walk, object, owner) || slot_is_plumbing(name) ||
	    !read_definition(walk, object + walk->layout->method_definition, &definition, own_name))
		return;
	callee = note(walk, (struct sighting){definition.function, owner->type->module,
					      is_hidden_slot(name, owner->type->module)});
	if (callee)
		name_by_type(walk, callee, owner, name);
}

static const char *full_name(const struct type *type)
{
	return name_join(type->module ? type->module : UNKNOWN_MODULE, type->name);
}

static void add_slot(struct walk *walk, const struct owner *owner, const char *name,
		     uint64_t object)
{
	uint64_t function = heap_word(&walk->heap, object + walk->layout->wrapper_function);
	bool is_call = strcmp(name, "__call__") == 0;
	int comparison = slot_comparison(name);
	struct callee *callee;

	/* Cython's functions are probed one by one, not at the slot that they share. */
	if (!is_defined_by(walk, object, owner) || slot_is_plumbing(name) ||
	    (is_call && owner->type->shape == SHAPE_FUNCTION))
		return;
	callee = note(walk,
		      (struct sighting){function,
					owner->type->module ? owner->type->module : UNKNOWN_MODULE,
					true, is_call});
	if (!callee)
		return;
	if (is_call) {
		callee->flags |= owner->type->shape == SHAPE_FOREIGN ? NATIVE_READS_POINTER
								     : NATIVE_READS_TYPE;
		callee->is_keyed = callee->is_instance_call = true;
		callee_offer_name(walk->table, callee, owner->type->address, full_name(owner->type),
				  LAST_RESORT);
		callee_offer_name(walk->table, callee, 0, full_name(owner->type), LAST_RESORT);
	} else if (comparison >= 0) {
		callee->flags |= NATIVE_KEY_IS_THIRD;
		callee->is_keyed = true;
		callee_offer_name(walk->table, callee, (uint64_t)comparison + 1,
				  name_join(owner->name, name), name_rank(owner->name, name, NULL));
	} else if (!callee->is_filtered) {
		name_by_type(walk, callee, owner, name);
	}
}

/* An object whose type makes it callable, such as a ufunc, or a function of nanobind's or JAX's. */
static void add_instance(struct walk *walk, const struct owner *owner, const char *name,
			 uint64_t object, const struct type *type)
{
	uint64_t function = 0;
	struct callee *callee;

	if (type->flags & TYPE_HAS_VECTORCALL && type->vectorcall_offset)
		function = heap_word(&walk->heap, object + type->vectorcall_offset);
	if (!function)
		function = heap_word(&walk->heap, type->address + walk->layout->type_call);
	if (!function || !code_at(walk, function) ||
	    code_at(walk, function)->elf == walk->search->interpreter->elf)
		return;
	callee = note(walk, (struct sighting){function, type->module, true, true});
	callee->flags |= NATIVE_READS_TYPE;
	callee->is_keyed = callee->is_instance_call = true;
	callee_offer_name(walk->table, callee, 0, full_name(type), LAST_RESORT);
	/* nanobind's types have one module, whichever library they serve. */
	if (may_name(walk, owner, callee, type->module) ||
	    (text_starts_with(type->name, "nb_") &&
	     strstr(code_at(walk, function)->elf->path, type_short_name(owner->name))))
		offer(walk, callee, object, owner->name, name, NULL);
}

static void add_value(struct walk *walk, const struct owner *owner, uint64_t key, uint64_t value,
		      const struct type *type)
{
	const char *name;

	if (type->shape == SHAPE_MODULE) {
		walk_queue_module(walk, value);
		return;
	}
	if (type->shape == SHAPE_FOREIGN || type->flags & TYPE_IS_TYPE ||
	    (type->shape == SHAPE_OTHER && module_is_builtin(type->module)))
		return;
	name = object_string(&walk->heap, key);
	if (!name)
		return;
	if (type->shape == SHAPE_FUNCTION)
		add_function(walk, owner, name, value);
	else if (type->shape == SHAPE_METHOD)
		add_method(walk, owner, name, value);
	else if (type->shape == SHAPE_SLOT)
		add_slot(walk, owner, name, value);
	else
		add_instance(walk, owner, name, value, type);
}

void callables_add(struct walk *walk, const struct owner *owner, struct dict_item item)
{
	const struct type *type = walk_type(walk, object_type(&walk->heap, item.value));

	/* pybind11's getters and setters go through its dispatcher, so they need names too. */
	for (int field = 0; type->shape == SHAPE_PROPERTY && field < 2; field++) {
		uint64_t accessor = heap_word(&walk->heap, item.value + walk->layout->header_size +
								   field * sizeof(uint64_t));

		add_value(walk, owner, item.key, accessor,
			  walk_type(walk, object_type(&walk->heap, accessor)));
	}
	for (int depth = 0; type->shape == SHAPE_WRAPPER && depth < MAX_WRAPPERS; depth++) {
		item.value = heap_word(&walk->heap, item.value + walk->layout->header_size);
		type = walk_type(walk, object_type(&walk->heap, item.value));
	}
	add_value(walk, owner, item.key, item.value, type);
}

void callables_add_constructor(struct walk *walk, const struct type *type)
{
	uint64_t base = heap_word(&walk->heap, type->address + walk->layout->type_base);
	uint16_t fields[] = {walk->layout->type_new, walk->layout->type_vectorcall};

	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		uint64_t function = heap_word(&walk->heap, type->address + fields[i]);
		const struct mapping *mapping = code_at(walk, function);
		struct callee *callee;

		/* What a class of Python's defines itself is the interpreter's code, as is what it
		 * inherits. */
		if (!mapping || function == heap_word(&walk->heap, base + fields[i]) ||
		    (type->is_class && mapping->elf == walk->search->interpreter->elf))
			continue;
		callee = note(walk, (struct sighting){function, type->module, true});
		if (!callee)
			continue;
		callee->is_keyed = callee->is_instance_call = true;
		callee->flags |= NATIVE_READS_TYPE;
		callee_offer_name(walk->table, callee, 0, full_name(type), LAST_RESORT);
		callee_offer_name(walk->table, callee, type->address, full_name(type), LAST_RESORT);
	}
}
