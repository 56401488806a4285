#include "process/libraries.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/text.h"
#include "process/proc.h"

#define MAX_FOLDERS 512
#define MAX_FOLDER_ENTRIES 100000
#define MAX_MATCHES 256
#define MAX_CACHE_BYTES (4 << 20)

void library_folders_add(struct path_list *folders, const char *folder)
{
	if (folder[0] != '/' || folders->count >= MAX_FOLDERS || strlen(folder) >= PATH_MAX)
		return;
	vec_for(known, folders) {
		if (strcmp(*known, folder) == 0)
			return;
	}
	vec_push(folders, intern(folder));
}

static void add_folder_of(struct path_list *folders, const char *path)
{
	char *folder = alloc_printf("%.*s", (int)MAX(text_base_name(path) - path - 1, 1), path);

	library_folders_add(folders, folder);
	free(folder);
}

/* `base` is what $ORIGIN stands for, and where relative entries start. */
static void add_list(struct path_list *folders, const char *list, const char *base)
{
	char *copy = alloc_printf("%s", list), *rest = copy, *entry;

	while ((entry = strsep(&rest, ":"))) {
		char *folder;

		if (entry[0] == '$')
			entry += strcspn(entry, "/") + (strchr(entry, '/') != NULL);
		folder = entry[0] == '/' ? alloc_printf("%s", entry)
					 : alloc_printf("%s/%s", base, entry);
		library_folders_add(folders, folder);
		free(folder);
	}
	free(copy);
}

/* Only its paths matter, and in every version of the format those are plain strings. */
static void add_cached(pid_t tid, struct path_list *folders)
{
	int fd = file_open_in_root(tid, "/etc/ld.so.cache");
	char *cache;
	ssize_t size;

	if (fd < 0)
		return;
	cache = alloc_zeroed(MAX_CACHE_BYTES + 1, 1);
	size = read(fd, cache, MAX_CACHE_BYTES);
	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(cache + at) + 1) {
		if (cache[at] == '/' && strstr(cache + at, ".so"))
			add_folder_of(folders, cache + at);
	}
	free(cache);
	close(fd);
}

void library_folders_of_process(pid_t tid, struct path_list *folders)
{
	char *list = proc_environment(tid, "LD_LIBRARY_PATH");
	char link[32], working[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/cwd", tid);
	if (list && readlink(link, working, sizeof(working) - 1) > 0)
		add_list(folders, list, working);
	free(list);
	add_cached(tid, folders);
	add_list(folders, "/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib:/lib", "");
}

void library_folders_of_file(const struct elf_file *elf, struct path_list *folders)
{
	char *origin =
		alloc_printf("%.*s", (int)(text_base_name(elf->path) - elf->path), elf->path);

	if (elf->run_path)
		add_list(folders, elf->run_path, origin);
	add_folder_of(folders, elf->path);
	free(origin);
}

static void folder_match_any(pid_t tid, const char *folder, const char *const *globs,
			     struct path_list *paths)
{
	int fd = file_resolve_in_root(tid, folder, O_RDONLY | O_DIRECTORY);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!entries)
		return;
	for (int seen = 0; seen < MAX_FOLDER_ENTRIES && (entry = readdir(entries)); seen++) {
		for (const char *const *glob = globs; *glob && paths->count < MAX_MATCHES; glob++) {
			if (fnmatch(*glob, entry->d_name, FNM_PERIOD) == 0) {
				vec_push(paths, intern_printf("%s/%s", folder, entry->d_name));
				break;
			}
		}
	}
	closedir(entries);
}

void folder_match(pid_t tid, const char *folder, const char *glob, struct path_list *paths)
{
	folder_match_any(tid, folder, (const char *[]){glob, NULL}, paths);
}

static void add_package_folders(pid_t tid, const char *packages, struct path_list *folders)
{
	struct path_list vendored = {0};

	folder_match(tid, intern_printf("%s/nvidia", packages), "*", &vendored);
	vec_for(package, &vendored)
		library_folders_add(folders, intern_printf("%s/lib", *package));
	library_folders_add(folders, intern_printf("%s/torch/lib", packages));
	vec_free(&vendored);
}

/* `path` is that of a file in a prefix's bin or lib. */
static void add_prefix_of(pid_t tid, const char *path, struct path_list *folders)
{
	const char *name = text_base_name(path);
	const char *folder = name > path ? memrchr(path, '/', (size_t)(name - path - 1)) : NULL;
	struct path_list versions = {0};
	const char *lib;

	if (path[0] != '/' || !folder)
		return;
	lib = intern_printf("%.*s/lib", (int)(folder - path), path);
	library_folders_add(folders, lib);
	folder_match(tid, lib, "python3*", &versions);
	vec_for(version, &versions)
		add_package_folders(tid, intern_printf("%s/site-packages", *version), folders);
	vec_free(&versions);
}

void library_folders_of_python(pid_t tid, const struct elf_file *interpreter,
			       const struct mapping_list *mappings, struct path_list *folders)
{
	char *environment = proc_environment(tid, "VIRTUAL_ENV"),
	     *command = proc_read(tid, "cmdline", NULL);
	const char *last = NULL;

	library_folders_of_file(interpreter, folders);
	add_prefix_of(tid, interpreter->path, folders);
	/* A virtual environment shows only in how its interpreter was started. */
	if (command)
		add_prefix_of(tid, command, folders);
	if (environment)
		add_prefix_of(tid, intern_printf("%s/bin/python", environment), folders);
	vec_for(mapping, mappings) {
		const char *end = mapping->elf ? strstr(mapping->elf->path, "-packages/") : NULL;
		const char *packages =
			end ? intern_printf("%.*s-packages", (int)(end - mapping->elf->path),
					    mapping->elf->path)
			    : last;

		if (packages != last)
			add_package_folders(tid, packages, folders);
		last = packages;
	}
	free(environment);
	free(command);
}

void libraries_find(struct file_cache *cache, pid_t tid, const struct path_list *folders,
		    const char *const *globs, struct elf_list *found)
{
	struct path_list paths = {0};

	vec_for(folder, folders)
		folder_match_any(tid, *folder, globs, &paths);
	vec_for(path, &paths) {
		struct elf_file *elf = file_cache_open(cache, tid, *path);

		vec_for(known, found) {
			if (*known == elf)
				elf = NULL;
		}
		if (elf)
			vec_push(found, elf);
	}
	vec_free(&paths);
}
