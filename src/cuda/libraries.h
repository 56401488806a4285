/* Which of CUDA's functions a file holds, and which kernels. */
#pragma once

#include <sys/types.h>

#include "binary/symbols.h"
#include "cuda/functions.h"

struct cuda_match {
	uint64_t address;
	const char *name;
	const struct cuda_function *function;
};

struct cuda_matches VEC_FIELDS(struct cuda_match);

/* Of the files that are worth probing before they are loaded. The last is NULL. */
extern const char *const cuda_library_globs[];

void cuda_functions_in(struct elf_file *elf, struct cuda_matches *matches);

/* Adds handle -> mangled name for each kernel of the file that has been launched already. */
void cuda_read_kept_handles(struct elf_file *elf, pid_t tid, uint64_t bias, struct map *names);
