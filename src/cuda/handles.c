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

/* In driver 580, a CUfunction starts with 1 and a CUkernel with 2, and each then points to its
 * name. */
#define LAST_USUAL_TAG 2
#define USUAL_PATH ((struct name_path){8, -1})

static bool has_usual_tag(const struct heap *heap, uint64_t handle)
{
	return (uint32_t)heap_word(heap, handle) - 1 < LAST_USUAL_TAG;
}

/* How much of a name the host and the device agree on. */
static size_t shared_length(const char *name)
{
	const char *lambda = text_starts_with(name, "_Z") ? strstr(name, "Unv") : NULL;

	for (; lambda; lambda = strstr(lambda + 1, "Unv")) {
		if (text_starts_with(lambda, "Unvhdl") || text_starts_with(lambda, "Unvdl") ||
		    text_starts_with(lambda, "Unvdtl"))
			return (size_t)(lambda - name);
	}
	return strlen(name) + 1;
}

bool kernel_name_is_hosts(const char *name)
{
	return shared_length(name) <= strlen(name);
}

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

	return address && heap_string(heap, address, text, sizeof(text)) &&
	       strncmp(text, name, shared_length(name)) == 0;
}

/* The shortest path is taken: a longer one may run through a neighbour in some list. */
static void learn(struct kernel_handles *handles, const struct heap *heap, uint64_t handle,
		  const char *name)
{
	if (has_usual_tag(heap, handle) && !leads_to(heap, handle, USUAL_PATH, name))
		handles->is_unusual = true;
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
	if (name && tid && handles->lessons < MAX_LESSONS) {
		struct heap heap = {tid, NULL, page_cache_new()};

		handles->lessons++;
		learn(handles, &heap, handle, name);
		page_cache_free(heap.cache);
	}
	if (name && tid && kernel_name_is_hosts(name)) {
		const char *drivers = handles_follow_paths(handles, tid, handle);

		name = drivers && strncmp(drivers, name, shared_length(name)) == 0 ? drivers : name;
	}
	map_set_pointer(&handles->names, handle, name);
}

static const char *name_along(const struct heap *heap, uint64_t handle, struct name_path path)
{
	char text[MAX_KERNEL_NAME];

	if (!heap_string(heap, end_of_path(heap, handle, path), text, sizeof(text)) ||
	    !text_is_identifier(text) ||
	    (text_starts_with(text, "_Z") && symbol_demangle(text) == intern(text)))
		return NULL;
	return intern(text);
}

const char *handles_follow_paths(const struct kernel_handles *handles, pid_t tid, uint64_t handle)
{
	struct heap heap = {tid};
	const char *found = !handles->is_unusual && has_usual_tag(&heap, handle)
				    ? name_along(&heap, handle, USUAL_PATH)
				    : NULL;

	vec_for(path, &handles->paths) {
		const char *name = path->is_confirmed ? name_along(&heap, handle, *path) : NULL;

		if (found && name && found != name)
			return NULL;
		found = name ? name : found;
	}
	return found;
}

void handles_free(struct kernel_handles *handles)
{
	map_free(&handles->names);
	vec_free(&handles->paths);
}
