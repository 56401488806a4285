/*
 * Reads Python objects from a running process. It changes under us and may lie, so every read is
 * bounded, and a failed one gives nothing rather than an error.
 */
#pragma once

#include "base/vec.h"
#include "python/heap.h"

#define MAX_OBJECT_NAME 256

/* Bits of tp_flags that no version has moved. */
#define TYPE_IS_HEAP (1UL << 9)
#define TYPE_HAS_VECTORCALL (1UL << 11)
#define TYPE_IS_STRING (1UL << 28)
#define TYPE_IS_DICT (1UL << 29)
#define TYPE_IS_TYPE (1UL << 31)

struct dict_item {
	uint64_t key;
	uint64_t value;
};

struct dict_items VEC_FIELDS(struct dict_item);

uint64_t object_type(const struct heap *heap, uint64_t object);
uint64_t type_flags(const struct heap *heap, uint64_t type);
/* Both are interned. `module` is NULL if the type has none. */
bool type_read_name(const struct heap *heap, uint64_t type, const char **module, const char **name);
const char *type_short_name(const char *dotted);

/* Interned; NULL if it is no string, or longer than MAX_OBJECT_NAME. */
const char *object_string(const struct heap *heap, uint64_t object);
const char *object_attribute_string(const struct heap *heap, uint64_t object, const char *name);

/* These replace `items`. */
void dict_read(const struct heap *heap, uint64_t dict, struct dict_items *items);
void object_read_attributes(const struct heap *heap, uint64_t object, struct dict_items *items);

/* The value under a key that is an ASCII string, or 0. */
uint64_t dict_items_find(const struct heap *heap, const struct dict_items *items, const char *key);

/* The name of a threading.Thread, or NULL if the object is something else. */
const char *thread_object_name(const struct heap *heap, uint64_t object);
