#include "cuda/handles.h"

#include "base/intern.h"
#include "base/text.h"
#include "binary/symbols.h"
#include "python/heap.h"

#define MAX_HANDLES 1000000
#define MAX_LESSONS 16
#define MAX_PATHS 8
#define SEARCHED_BYTES 256
#define MAX_KERNEL_NAME 4096

static uint64_t end_of_path(const struct heap *heap, uint64_t handle, struct name_path path)
{
	uint64_t pointer = heap_word(heap, handle + (uint64_t)path.first);

	return path.second < 0 || !pointer ? pointer
					   : heap_word(heap, pointer + (uint64_t)path.second);
}

static bool leads_to(const struct heap *heap, uint64_t handle, struct name_path path,
		     const char *name)
{
	uint64_t address = end_of_path(heap, handle, path);
	char text[MAX_KERNEL_NAME];

	return address && heap_string(heap, address, text, MIN(strlen(name) + 1, sizeof(text))) &&
	       strcmp(text, name) == 0;
}

/* The shortest path is taken: a longer one may run through a neighbour in some list. */
static void learn(struct kernel_handles *handles, const struct heap *heap, uint64_t handle,
		  const char *name)
{
	vec_for(path, &handles->paths) {
		if (leads_to(heap, handle, *path, name)) {
			path->is_confirmed |= path->example != name;
			return;
		}
	}
	for (int second = -8; second < SEARCHED_BYTES && handles->paths.count < MAX_PATHS;
	     second += 8) {
		for (int first = 0; first < SEARCHED_BYTES; first += 8) {
			struct name_path path = {(int16_t)first, (int16_t)second, name};

			if (leads_to(heap, handle, path, name)) {
				vec_push(&handles->paths, path);
				return;
			}
		}
	}
}

void handles_add(struct kernel_handles *handles, pid_t tid, uint64_t handle, const char *name)
{
	if (!handle || map_get_pointer(&handles->names, handle) == name ||
	    (handles->names.count >= MAX_HANDLES && !map_get(&handles->names, handle)))
		return;
	map_set_pointer(&handles->names, handle, name);
	if (name && tid && handles->lessons < MAX_LESSONS) {
		struct heap heap = {tid, NULL, page_cache_new()};

		handles->lessons++;
		learn(handles, &heap, handle, name);
		page_cache_free(heap.cache);
	}
}

const char *handles_follow_paths(const struct kernel_handles *handles, pid_t tid, uint64_t handle)
{
	struct heap heap = {tid};
	const char *found = NULL;
	char text[MAX_KERNEL_NAME];

	vec_for(path, &handles->paths) {
		if (!path->is_confirmed ||
		    !heap_string(&heap, end_of_path(&heap, handle, *path), text, sizeof(text)) ||
		    !text_is_identifier(text) ||
		    (text_starts_with(text, "_Z") && symbol_demangle(text) == intern(text)))
			continue;
		if (found && found != intern(text))
			return NULL;
		found = intern(text);
	}
	return found;
}

void handles_free(struct kernel_handles *handles)
{
	map_free(&handles->names);
	vec_free(&handles->paths);
}
