#include "base/vec.h"

#include <stdint.h>

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
	return alloc_checked(reallocarray(items, *capacity, item_size));
}

void vec_sort_items(void *items, size_t count, size_t item_size,
		    int (*compare)(const void *, const void *))
{
	if (count)
		qsort(items, count, item_size, compare);
}

size_t vec_search_items(const void *items, size_t count, size_t item_size, unsigned long key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

int vec_compare_keys(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
