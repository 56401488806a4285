/* Finds libraries where a process's loader would, so that they can be probed before they load. */
#pragma once

#include "process/files.h"

struct path_list VEC_FIELDS(const char *);
struct elf_list VEC_FIELDS(struct elf_file *);

/* Adds LD_LIBRARY_PATH, the system's folders, and those that its ld.so.cache names. */
void library_folders_of_process(pid_t tid, struct path_list *folders);
/* Adds a file's own folder and its RUNPATH. */
void library_folders_of_file(const struct elf_file *elf, struct path_list *folders);
/* Adds its environment's lib folder, and those in which packages ship CUDA's libraries. */
void library_folders_of_python(pid_t tid, const struct elf_file *interpreter,
			       const struct mapping_list *mappings, struct path_list *folders);
void library_folders_add(struct path_list *folders, const char *folder);

/* Adds the names in a folder of the process's that match `glob`, as whole paths. */
void folder_match(pid_t tid, const char *folder, const char *glob, struct path_list *paths);

/* Adds each library in `folders` whose name matches one of `globs`, which ends in NULL. */
void libraries_find(struct file_cache *cache, pid_t tid, const struct path_list *folders,
		    const char *const *globs, struct elf_list *found);
