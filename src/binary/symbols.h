/* An ELF file's symbols, and the bounds of its functions, which a stripped file has too. */
#pragma once

#include "binary/elf_file.h"

/* An exported definition, found without reading the whole symbol table; or 0. */
uint64_t elf_export(const struct elf_file *elf, const char *name);
bool elf_imports(const struct elf_file *elf, const char *name);

/* Fills elf->symbols, sorted by address, from both symbol tables. */
void elf_load_symbols(struct elf_file *elf);
const struct elf_symbol *elf_symbol_named(struct elf_file *elf, const char *name);
const struct elf_symbol *elf_symbol_containing(struct elf_file *elf, uint64_t address);
/* The name of an export that starts there, or NULL. */
const char *elf_export_at(struct elf_file *elf, uint64_t address);

/* The name of the symbol that a slot of the global offset table holds, or NULL. */
const char *elf_import_at(struct elf_file *elf, uint64_t slot);

/* The function, or the separate cold part of one, that contains `address`. */
bool elf_function_at(struct elf_file *elf, uint64_t address, struct address_range *range);

/* Interned. A name that is not mangled stays as it is. */
const char *symbol_demangle(const char *name);
char *symbol_demangle_owned(const char *name);
