/* A growable array. A zeroed one is empty; growing it moves its items. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

#define VEC_FIELDS(type)                                                                           \
	{                                                                                          \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}
#define VEC(type) struct VEC_FIELDS(type)

#define vec_item_size(vec) sizeof(__typeof__((vec)->items[0]))

#define vec_reserve(vec, wanted)                                                                   \
	((wanted) > (vec)->capacity                                                                \
		 ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, wanted,          \
						  vec_item_size(vec)))                             \
		 : (void)0)

/* Variadic, so that the value may be a compound literal. */
#define vec_push(vec, ...)                                                                         \
	do {                                                                                       \
		__typeof__((vec)->items[0]) pushed_ = __VA_ARGS__;                                 \
                                                                                                   \
		vec_reserve(vec, (vec)->count + 1);                                                \
		(vec)->items[(vec)->count++] = pushed_;                                            \
	} while (0)

/* Appends zeroed items until there are at least `wanted`. */
#define vec_extend(vec, wanted)                                                                    \
	do {                                                                                       \
		size_t wanted_ = wanted;                                                           \
                                                                                                   \
		if (wanted_ > (vec)->count) {                                                      \
			vec_reserve(vec, wanted_);                                                 \
			memset((vec)->items + (vec)->count, 0,                                     \
			       (wanted_ - (vec)->count) * vec_item_size(vec));                     \
			(vec)->count = wanted_;                                                    \
		}                                                                                  \
	} while (0)

#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_sort(vec, compare)                                                                     \
	vec_sort_items((vec)->items, (vec)->count, vec_item_size(vec), compare)
#define vec_free(vec) (free((vec)->items), memset(vec, 0, sizeof(*(vec))))

/* `item` points at each in turn. */
#define vec_for(item, vec)                                                                         \
	for (__typeof__((vec)->items[0]) *item = (vec)->items;                                     \
	     (vec)->count && (item) < (vec)->items + (vec)->count; (item)++)

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
	__attribute__((returns_nonnull));
void vec_sort_items(void *items, size_t count, size_t item_size,
		    int (*compare)(const void *, const void *));

/* In items that are sorted by a leading uint64_t, how many have one of at most `key`. */
#define vec_count_up_to(vec, key)                                                                  \
	vec_search_items((vec)->items, (vec)->count, vec_item_size(vec), key)
size_t vec_search_items(const void *items, size_t count, size_t item_size, unsigned long key);
int vec_compare_keys(const void *left, const void *right);
