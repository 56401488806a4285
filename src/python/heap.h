/* The memory of a running interpreter. A failed read gives nothing rather than an error. */
#pragma once

#include <sys/types.h>

#include "python/layouts.h"

struct page_cache;

struct heap {
	pid_t tid;
	const struct py_layout *layout;
	struct page_cache *cache; /* may be NULL; it pays for many small reads in a short time */
};

struct page_cache *page_cache_new(void);
void page_cache_free(struct page_cache *cache);

bool heap_read(const struct heap *heap, uint64_t address, void *to, size_t size);
uint64_t heap_word(const struct heap *heap, uint64_t address);
/* A C string. False if it is unreadable, or longer than `size` allows. */
bool heap_string(const struct heap *heap, uint64_t address, char *to, size_t size);
