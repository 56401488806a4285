/*
 * An x86-64 ELF file of the target's. It is read, never mapped, so truncating it cannot hurt us,
 * and nothing in it is trusted. Addresses are as linked.
 */
#pragma once

#include <gelf.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "base/vec.h"

struct address_range {
	uint64_t start;
	uint64_t end;
};

struct elf_symbol {
	uint64_t address;
	uint64_t size;
	const char *name;
	bool is_function;
	bool is_chooser; /* an indirect function: it returns the address of the real one */
	bool is_exported;
};

/* An entry of the index that C++ exceptions use to find the function around an address. */
struct unwind_entry {
	int32_t start; /* both relative to the index */
	int32_t description;
};

struct table_budget {
	struct map sections; /* that have been read */
	uint64_t bytes;
};

struct elf_file {
	uint64_t id; /* its cache sets it, to the same each time that the file is opened */
	int fd;
	const char *path; /* as the process that maps it sees it; for messages */
	const char *soname;
	uint64_t size;
	Elf *handle;
	struct table_budget *budget;
	VEC(GElf_Phdr) segments;
	GElf_Phdr unwind_index;
	VEC(const char *) needed;
	const char *run_path;
	VEC(struct address_range) stubs; /* the procedure linkage tables */

	/* These are read on first use, under the lock, so that several threads may decode
	 * functions. */
	pthread_mutex_t lock;
	VEC(struct elf_symbol) symbols;
	VEC(struct unwind_entry) functions;
	struct map imports; /* a slot of the global offset table -> its symbol's name */
	bool has_symbols, has_functions, has_imports;
};

/* Takes over `fd`, also when it fails. NULL if this is no x86-64 executable or library. */
struct elf_file *elf_file_new(int fd, const char *path);
void elf_file_free(struct elf_file *elf);
/* Gives back the memory of whatever was read on first use. Symbols' names stay valid. */
void elf_file_trim(struct elf_file *elf);
/* What reports call it: its SONAME, else its file's name. Interned. */
const char *library_name(const struct elf_file *elf);

bool elf_read(const struct elf_file *elf, uint64_t address, void *to, size_t size);
bool elf_is_code(const struct elf_file *elf, uint64_t address);
bool elf_is_stub(const struct elf_file *elf, uint64_t address);
bool elf_file_offset(const struct elf_file *elf, uint64_t address, uint64_t *offset);

/* The next section of a type after `after`, which is NULL at first, with its contents. */
Elf_Scn *elf_next_section(const struct elf_file *elf, Elf_Scn *after, uint32_t type,
			  GElf_Shdr *header, Elf_Data **data);

/* Whether any table was left unread for its size since the last call. */
bool elf_take_refusal(void);

/* The semaphore of a USDT probe, or 0. */
uint64_t elf_usdt_semaphore(const struct elf_file *elf, const char *provider, const char *name);

/* A segment's words with relative relocations applied. The caller frees them. */
uint64_t *elf_read_pointers(const struct elf_file *elf, const GElf_Phdr *segment,
			    uint64_t *first_address, size_t *count);
/* One pointer, as it would be if the file were loaded where it was linked; or 0. */
uint64_t elf_read_pointer(const struct elf_file *elf, uint64_t address);
