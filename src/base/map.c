#include "base/map.h"

#include <string.h>

#include "base/alloc.h"

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t hash = size;

	for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, next + done, MIN(sizeof(word), size - done));
		hash = hash_mix(hash, word);
	}
	return hash;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 4;
	map->entries = alloc_zeroed(map->capacity, sizeof(*map->entries));
	map_for(entry, &old)
		*map_slot(map, entry->key) = *entry;
	free(old.entries);
}

void map_set(struct map *map, uint64_t key, uint64_t value)
{
	struct map_entry *entry;

	if (!value) {
		map_remove(map, key);
		return;
	}
	if (map->count * 2 >= map->capacity)
		grow(map);
	entry = map_slot(map, key);
	map->count += !entry->value;
	entry->key = key;
	entry->value = value;
}

void map_set_pointer(struct map *map, uint64_t key, const void *pointer)
{
	map_set(map, key, (uintptr_t)pointer);
}

void map_add(struct map *map, uint64_t key, uint64_t amount)
{
	map_set(map, key, map_get(map, key) + amount);
}

void map_remove(struct map *map, uint64_t key)
{
	struct map_entry *entry = map->count ? map_slot(map, key) : NULL;
	size_t index;

	if (!entry || !entry->value)
		return;
	entry->value = 0;
	map->count--;
	/* Entries that had probed past the gap must be placed again. */
	index = (size_t)(entry - map->entries);
	for (;;) {
		struct map_entry moved;

		index = (index + 1) & (map->capacity - 1);
		moved = map->entries[index];
		if (!moved.value)
			return;
		map->entries[index].value = 0;
		*map_slot(map, moved.key) = moved;
	}
}

struct map map_copy(const struct map *map)
{
	struct map copy = {0};

	map_for(entry, map)
		map_set(&copy, entry->key, entry->value);
	return copy;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){0};
}

void map_free_pointers(struct map *map)
{
	map_for(entry, map)
		free(entry->pointer);
	map_free(map);
}

struct map_entry *map_next(const struct map *map, struct map_entry *after)
{
	size_t index = after ? (size_t)(after - map->entries) + 1 : 0;

	for (; index < map->capacity; index++) {
		if (map->entries[index].value)
			return &map->entries[index];
	}
	return NULL;
}

uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}
