/* All that is read from a target's file: symbols, instructions, probe sites, and an interpreter. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "binary/sites.h"
#include "cuda/libraries.h"
#include "fuzz.h"
#include "python/interpreter.h"

#define MOST_FUNCTIONS 32

static void find_sites(struct elf_file *elf)
{
	int count = 0;

	elf_load_symbols(elf);
	vec_for(symbol, &elf->symbols) {
		struct site_request request = {.wants_result = count % 2,
					       .avoids_exports = count % 3};
		struct function_sites sites;

		if (!symbol->is_function || ++count > MOST_FUNCTIONS)
			continue;
		function_sites_find(elf, symbol->address, request, &sites);
		vec_free(&sites.exits);
		free(symbol_demangle_owned(symbol->name));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);
	struct cuda_matches matches = {0};
	struct interpreter *interpreter;
	struct problem problem;
	struct map names = {0};
	struct elf_file *elf;

	file_write(fd, data, size);
	elf = elf_file_new(fd, "/lib/libpython3.11.so");
	if (!elf)
		return 0;
	find_sites(elf);
	cuda_functions_in(elf, &matches);
	cuda_read_kept_handles(elf, getpid(), 0, &names);
	elf_usdt_semaphore(elf, "python", "function__entry");
	interpreter_other_kind(elf);
	interpreter = interpreter_is_in(elf) ? interpreter_new(elf, &problem) : NULL;
	if (interpreter)
		interpreter_plan(interpreter, &problem);
	interpreter_free(interpreter);
	vec_free(&matches);
	map_free(&names);
	elf_file_free(elf);
	return 0;
}
