#include "process/containers.h"

#include <glob.h>
#include <jansson.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/text.h"
#include "process/libraries.h"

#define ID_LENGTH 64
#define SHORTEST_ID 4
#define MAX_STATE_BYTES (16 << 20)
#define MAX_KNOWN 4096
#define CGROUP_MOUNT "/sys/fs/cgroup"
#define HEX "0123456789abcdef"

/* A container's state is in FOLDER/ID/FILE, or where `has_namespaces` is set in FOLDER/ANY/ID/FILE.
 */
static const struct {
	const char *folder;
	const char *file;
	bool has_namespaces;
} runtimes[] = {
	{"/var/lib/docker/containers", "config.v2.json"},
	{"/run/containerd/io.containerd.runtime.v2.task", "config.json", true},
	{"/run/k3s/containerd/io.containerd.runtime.v2.task", "config.json", true},
	{"/run/containers/storage/overlay-containers", "userdata/config.json"},
	{"/var/lib/containers/storage/overlay-containers", "userdata/config.json"},
	{"/run/runc", "state.json"},
};

#define PODMAN_NAMES "/var/lib/containers/storage/overlay-containers/containers.json"

static const char *const name_keys[] = {"io.kubernetes.cri.container-name",
					"io.kubernetes.container.name", "nerdctl/name", NULL};
static const char *const pod_keys[] = {"io.kubernetes.cri.sandbox-name", "io.kubernetes.pod.name",
				       NULL};
static const char *const namespace_keys[] = {"io.kubernetes.cri.sandbox-namespace",
					     "io.kubernetes.pod.namespace", NULL};

/* NULL unless it is JSON. */
static json_t *load(pid_t root, const char *path)
{
	int fd = file_open_in_root(root, path);
	struct stat status;
	json_t *state = NULL;
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (!file)
		return NULL;
	if (fstat(fd, &status) == 0 && status.st_size <= MAX_STATE_BYTES)
		state = json_loadf(file, JSON_DECODE_INT_AS_REAL, NULL);
	fclose(file);
	return state;
}

/* OCI has annotations, Docker labels, and runc a list of "key=value". */
static const char *find_label(json_t *state, const char *const *keys)
{
	for (; *keys; keys++) {
		const char *value = json_string_value(
			json_object_get(json_object_get(state, "annotations"), *keys));
		json_t *label;
		size_t index;

		if (!value)
			value = json_string_value(json_object_get(
				json_object_get(json_object_get(state, "Config"), "Labels"),
				*keys));
		json_array_foreach(json_object_get(json_object_get(state, "config"), "labels"),
				   index, label) {
			const char *text = json_string_value(label);

			if (text && text_starts_with(text, *keys) && text[strlen(*keys)] == '=')
				value = text + strlen(*keys) + 1;
		}
		if (value)
			return intern(value);
	}
	return NULL;
}

static bool read_state(pid_t root, const char *folder, const char *id, const char *file,
		       struct container *container)
{
	char *path = alloc_printf("%s/%s/%s", folder, id, file);
	json_t *state = load(root, path);
	const char *docker_name = json_string_value(json_object_get(state, "Name"));

	free(path);
	if (!state)
		return false;
	container->name = container->name ? container->name : find_label(state, name_keys);
	container->pod = container->pod ? container->pod : find_label(state, pod_keys);
	container->namespace =
		container->namespace ? container->namespace : find_label(state, namespace_keys);
	if (!container->name && docker_name)
		container->name = intern(docker_name + (docker_name[0] == '/'));
	json_decref(state);
	return true;
}

static void read_podman_name(pid_t root, const char *id, struct container *container)
{
	json_t *all = load(root, PODMAN_NAMES), *entry;
	size_t index;

	json_array_foreach(all, index, entry) {
		const char *its_id = json_string_value(json_object_get(entry, "id"));
		const char *name =
			json_string_value(json_array_get(json_object_get(entry, "names"), 0));

		if (its_id && name && strcmp(its_id, id) == 0)
			container->name = intern(name);
	}
	json_decref(all);
}

/* If we are in a container ourselves, the host's files are under the root of process 1. */
static bool find_state(const char *id, struct container *container)
{
	const pid_t roots[] = {getpid(), 1};
	bool found = false;

	for (size_t r = 0; r < COUNT_OF(roots) && !found; r++) {
		for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
			struct path_list folders = {0};

			if (runtimes[i].has_namespaces)
				folder_match(roots[r], runtimes[i].folder, "*", &folders);
			else
				vec_push(&folders, runtimes[i].folder);
			vec_for(folder, &folders)
				found |= read_state(roots[r], *folder, id, runtimes[i].file,
						    container);
			vec_free(&folders);
		}
		if (!container->name && strlen(id) == ID_LENGTH)
			read_podman_name(roots[r], id, container);
	}
	return found;
}

/* "ID", "docker-ID.scope", "cri-containerd-ID.scope", "crio-ID.scope", "libpod-ID.scope" and so on.
 */
static const char *id_in_part(const char *part)
{
	if (strstr(part, "conmon"))
		return NULL;
	for (const char *at = part; *at; at += MAX(strspn(at, HEX), 1)) {
		if (strspn(at, HEX) == ID_LENGTH)
			return intern_printf("%.*s", ID_LENGTH, at);
	}
	if (text_starts_with(part, "systemd-nspawn@") ||
	    (text_starts_with(part, "machine-") && text_ends_with(part, ".scope"))) {
		const char *name = part + strcspn(part, part[0] == 's' ? "@" : "-") + 1;

		return intern_printf(
			"%.*s", (int)(strrchr(name, '.') ? strrchr(name, '.') - name : INT_MAX),
			name);
	}
	return NULL;
}

/* runc and containerd let users choose any id, which then is the cgroup's name. */
static const char *chosen_id(const char *part)
{
	char *id =
		alloc_printf("%s", part + (text_starts_with(part, "runc-") ? strlen("runc-") : 0));
	const char *found;

	if (text_ends_with(id, ".scope"))
		id[strlen(id) - strlen(".scope")] = '\0';
	found = *id && *id != '.' && find_state(id, &(struct container){0}) ? intern(id) : NULL;
	free(id);
	return found;
}

/* The innermost, where containers nest. */
static const char *find_id(const char *cgroups)
{
	char *copy = alloc_printf("%s", cgroups), *lines = copy, *line;
	const char *id = NULL, *last = "";

	while (!id && (line = strsep(&lines, "\n"))) {
		char *parts = strchr(line, '/'), *part;

		while ((part = strsep(&parts, "/"))) {
			id = id_in_part(part) ? id_in_part(part) : id;
			last = *part && !parts && !text_ends_with(part, ".service") ? part : last;
		}
	}
	if (!id)
		id = chosen_id(last);
	free(copy);
	return id;
}

struct container container_of(struct container_cache *cache, const char *cgroups)
{
	uint64_t key = hash_bytes(cgroups, strlen(cgroups));
	struct container *known = map_get_pointer(&cache->known, key);
	struct container container;

	if (known)
		return *known;
	container = (struct container){find_id(cgroups)};
	if (container.id)
		find_state(container.id, &container);
	/* A runtime may write its state after it starts the container, so only a name is final. */
	if (!container.name)
		return container;
	if (cache->known.count >= MAX_KNOWN)
		container_cache_free(cache);
	known = alloc_zeroed(1, sizeof(*known));
	*known = container;
	map_set_pointer(&cache->known, key, known);
	return container;
}

void container_cache_free(struct container_cache *cache)
{
	map_free_pointers(&cache->known);
}

bool container_is_named(const struct container *container, const char *name)
{
	const char *scheme = strstr(name, "://"); /* as kubectl prints an id */

	name = scheme ? scheme + strlen("://") : name + (name[0] == '/');
	if (!container->id)
		return false;
	return strcmp(container->id, name) == 0 ||
	       (container->name && strcmp(container->name, name) == 0) ||
	       (container->pod && strcmp(container->pod, name) == 0) ||
	       (strlen(container->id) == ID_LENGTH && strlen(name) >= SHORTEST_ID &&
		text_starts_with(container->id, name));
}

/* Where its mount ends, the rest of a folder's path is the cgroup's. */
static const char *path_within_mount(char *folder)
{
	size_t length = strlen(folder);
	struct stat inner, outer;

	if (stat(folder, &inner) != 0 || !S_ISDIR(inner.st_mode))
		return NULL;
	for (;;) {
		const char *slash = memrchr(folder, '/', length);
		char *parent = alloc_printf("%.*s/", (int)(slash - folder), folder);
		bool is_same = slash != folder && stat(parent, &outer) == 0 &&
			       outer.st_dev == inner.st_dev;

		free(parent);
		if (!is_same)
			return intern(folder + length);
		length = (size_t)(slash - folder);
	}
}

const char *cgroup_resolve(const char *path)
{
	static const char *const forms[] = {"", CGROUP_MOUNT "/", CGROUP_MOUNT "/*/"};
	const char *found = NULL;

	for (size_t i = !text_starts_with(path, CGROUP_MOUNT); i < COUNT_OF(forms) && !found; i++) {
		char *pattern = alloc_printf("%s%s", forms[i], path);
		glob_t matches = {0};
		char *real = glob(pattern, GLOB_NOESCAPE, NULL, &matches) == 0
				     ? realpath(matches.gl_pathv[0], NULL)
				     : NULL;

		found = real ? path_within_mount(real) : NULL;
		globfree(&matches);
		free(pattern);
		free(real);
	}
	return found;
}

bool cgroups_are_under(const char *cgroups, const char *path)
{
	size_t length = strlen(path);

	for (const char *at = cgroups; (at = strstr(at, ":/")); at += strcspn(at, "\n")) {
		if (strncmp(at + 1, path, length) == 0 && strchr("/\n", at[1 + length]))
			return true;
	}
	return false;
}
