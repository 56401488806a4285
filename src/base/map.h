/* A hash map from 64-bit keys to nonzero numbers or pointers. A zeroed one is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct map {
	struct map_entry *entries;
	size_t count;
	size_t capacity;
};

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

uint64_t hash_bytes(const void *bytes, size_t size);
/* Unlike an interned string's address, it is the same in every run. NULL is allowed. */
uint64_t hash_text(const char *text);

/* The entry for `key`, or the free one where it belongs. The map must have a capacity. */
static inline struct map_entry *map_slot(const struct map *map, uint64_t key)
{
	size_t index = hash_mix(0, key) & (map->capacity - 1);

	while (map->entries[index].value && map->entries[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->entries[index];
}

/* 0 if absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_slot(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return map->count ? map_slot(map, key)->pointer : NULL;
}

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

void map_set(struct map *map, uint64_t key, uint64_t value);
void map_set_pointer(struct map *map, uint64_t key, const void *pointer);
/* Adds to a counter that starts at 0. */
void map_add(struct map *map, uint64_t key, uint64_t amount);
void map_remove(struct map *map, uint64_t key);
struct map map_copy(const struct map *map);
void map_free(struct map *map);
/* Also frees every value. */
void map_free_pointers(struct map *map);

/* The map must not gain or lose keys meanwhile. */
#define map_for(entry, map)                                                                        \
	for (struct map_entry *entry = map_next(map, NULL); entry; (entry) = map_next(map, entry))
struct map_entry *map_next(const struct map *map, struct map_entry *after);
