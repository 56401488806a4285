/* --probe LIBRARY:GLOB */
#pragma once

#include "binary/symbols.h"

struct symbol_probe {
	const char *library;
	const char *glob;
};

struct symbol_probe_list VEC_FIELDS(struct symbol_probe);

struct function_match {
	uint64_t address;
	const char *name;
};

struct function_matches VEC_FIELDS(struct function_match);

/* LIBRARY is a path, or a file's name with or without its "lib" and its endings, or a glob of one.
 */
bool symbol_probe_names_file(const struct symbol_probe *probe, const struct elf_file *elf);
/* Globs for the names of the files that it may mean; the last is NULL. */
void symbol_probe_file_globs(const struct symbol_probe *probe, const char *globs[4]);

/* Adds each function whose name matches, mangled or not. */
void symbol_probe_match(const struct symbol_probe *probe, struct elf_file *elf,
			struct function_matches *matches);
