/*
 * Names an address in a process by its library's symbols. The control thread is at work in its own
 * copies of those files, so this side opens its own.
 */
#include <inttypes.h>

#include "base/intern.h"
#include "process/proc.h"
#include "process/stall.h"
#include "resolve/internal.h"

#define MAPPINGS_LIFETIME (20 * MILLISECOND)

void resolver_set_mappings(struct resolver *resolver, uint32_t serial,
			   const struct mapping_list *mappings)
{
	struct live_process *process = map_get_pointer(&resolver->processes, serial);

	if (!process)
		return;
	mappings_copy(mappings, &process->mappings);
	forget_found_kernels(process);
	map_free(&process->sampled_addresses);
}

struct elf_file *file_at(struct resolver *resolver, struct live_process *process, uint64_t address,
			 uint64_t *bias)
{
	const struct mapping *mapping = mappings_find(&process->mappings, address);
	pid_t before = stall_watch(process->info.pid);
	struct elf_file *elf;

	if (!mapping && clock_now() > process->mappings_expiry) {
		mappings_update(&resolver->files, proc_living_thread(process->info.pid),
				&process->mappings);
		process->mappings_expiry = clock_now() + MAPPINGS_LIFETIME;
		mapping = mappings_find(&process->mappings, address);
	}
	elf = mapping && mapping->elf ? file_cache_twin(&resolver->files, mapping->elf) : NULL;
	if (elf) {
		*bias = mapping->bias;
		elf_load_symbols(elf);
	}
	stall_watch(before);
	return elf;
}

void name_address(struct resolver *resolver, struct live_process *process, uint64_t address,
		  struct symbol *symbol)
{
	uint64_t bias = 0;
	struct elf_file *elf = file_at(resolver, process, address, &bias);
	const struct elf_symbol *found = elf ? elf_symbol_containing(elf, address - bias) : NULL;
	struct address_range range = {address - bias};

	if (!elf) {
		symbol->name = intern("<code outside any file>");
		return;
	}
	symbol->file = library_name(elf);
	if (!found)
		elf_function_at(elf, address - bias, &range);
	symbol->name = found ? symbol_demangle(found->name)
			     : intern_printf("%s+0x%" PRIx64, symbol->file, range.start);
}

void resolver_sweep(struct resolver *resolver, struct map *used)
{
	map_for(entry, &resolver->processes) {
		const struct live_process *process = entry->pointer;

		mappings_mark(&process->mappings, used);
		if (process->interpreter)
			map_set(used, process->interpreter->elf->id, 1);
	}
	vec_for(interpreter, &resolver->interpreters) {
		if (*interpreter && !map_get(used, (*interpreter)->elf->id))
			*interpreter = NULL;
	}
	file_cache_sweep(&resolver->files, used);
}
