/* The ELF files of traced processes. What is learnt from a file is kept, by inode. */
#pragma once

#include <sys/types.h>

#include "binary/elf_file.h"

/* A range of code that a process has mapped from a file. */
struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t file_key;    /* its device and inode, as /proc/PID/maps gives them */
	uint64_t bias;	      /* loaded address minus linked address */
	struct elf_file *elf; /* NULL if it is no ELF file, or cannot be opened */
};

struct mapping_list VEC_FIELDS(struct mapping);

struct file_cache {
	struct map files;
};

/*
 * Replaces `mappings`, which must be empty or from an earlier call for the same process. Returns
 * how many of them are new, or a negative errno.
 */
int mappings_update(struct file_cache *cache, pid_t tid, struct mapping_list *mappings);
const struct mapping *mappings_find(const struct mapping_list *mappings, uint64_t address);
void mappings_copy(const struct mapping_list *from, struct mapping_list *to);

/* Opens a path as the process would see it, never leaving its root. Returns -1 with errno set. */
int file_resolve_in_root(pid_t tid, const char *path, int flags);
/* The same, to read, if it is a regular file. Returns a negative errno. */
int file_open_in_root(pid_t tid, const char *path);
struct elf_file *file_cache_open(struct file_cache *cache, pid_t tid, const char *path);
/* This cache's own reader for a file that another cache holds. */
struct elf_file *file_cache_twin(struct file_cache *cache, const struct elf_file *elf);
void file_cache_free(struct file_cache *cache);

/* `used` is a set of files' ids. Sweeping keeps those. */
void mappings_mark(const struct mapping_list *mappings, struct map *used);
void file_cache_sweep(struct file_cache *cache, const struct map *used);
