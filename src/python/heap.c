#include "python/heap.h"

#include "base/map.h"
#include "process/proc.h"

#define CACHED_PAGES 2048

struct page_cache {
	uint64_t numbers[CACHED_PAGES]; /* 0 for an empty slot, as no process maps that page */
	uint8_t pages[CACHED_PAGES][PAGE_BYTES];
};

struct page_cache *page_cache_new(void)
{
	return alloc_zeroed(1, sizeof(struct page_cache));
}

void page_cache_free(struct page_cache *cache)
{
	free(cache);
}

static const uint8_t *cached_page(const struct heap *heap, uint64_t number)
{
	struct page_cache *cache = heap->cache;
	size_t slot = hash_mix(0, number) % CACHED_PAGES;

	if (number && cache->numbers[slot] != number)
		cache->numbers[slot] =
			memory_read(heap->tid, number * PAGE_BYTES, cache->pages[slot], PAGE_BYTES)
				? number
				: 0;
	return number && cache->numbers[slot] == number ? cache->pages[slot] : NULL;
}

bool heap_read(const struct heap *heap, uint64_t address, void *to, size_t size)
{
	if (!heap->cache || size > PAGE_BYTES)
		return memory_read(heap->tid, address, to, size);
	for (size_t done = 0, part; done < size; done += part) {
		const uint8_t *page = cached_page(heap, (address + done) / PAGE_BYTES);
		size_t within = (address + done) % PAGE_BYTES;

		if (!page)
			return false;
		part = MIN(size - done, PAGE_BYTES - within);
		memcpy((uint8_t *)to + done, page + within, part);
	}
	return true;
}

uint64_t heap_word(const struct heap *heap, uint64_t address)
{
	uint64_t word = 0;

	return heap_read(heap, address, &word, sizeof(word)) ? word : 0;
}

bool heap_string(const struct heap *heap, uint64_t address, char *to, size_t size)
{
	size_t first = MIN(size, PAGE_BYTES - address % PAGE_BYTES);

	if (!heap_read(heap, address, to, first))
		return false;
	return memchr(to, '\0', first) ||
	       (heap_read(heap, address + first, to + first, size - first) &&
		memchr(to, '\0', size));
}
