/*
 * Finds the table of opcode handlers. It has no symbol in a stripped build, so it is recognised by
 * shape. The handlers are labels in the eval function, or in a tail-call build functions of their
 * own; the table looks the same.
 */
#include "python/backends.h"

static bool is_used(const struct py_layout *layout, unsigned opcode)
{
	return layout->used_opcodes[opcode / 64] >> opcode % 64 & 1;
}

/* Unused opcodes share one handler. Used ones mostly differ, unlike in the JIT's tracing table. */
static bool has_table_shape(const struct py_layout *layout, const uint64_t *words)
{
	struct map distinct = {0};
	uint64_t unknown = 0;
	size_t used = 0;
	bool is_table;

	for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++) {
		if (is_used(layout, opcode))
			continue;
		if (unknown && words[opcode] != unknown)
			return false;
		unknown = words[opcode];
	}
	for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++) {
		if (!is_used(layout, opcode))
			continue;
		if (words[opcode] == unknown && layout->opcode_roles[opcode] == OPCODE_RESUME)
			break;
		map_set(&distinct, words[opcode], 1);
		used++;
	}
	is_table = distinct.count > OPCODE_COUNT / 2 && distinct.count > used * 3 / 4;
	map_free(&distinct);
	return is_table;
}

static bool search_segment(const struct interpreter *interpreter, const GElf_Phdr *segment,
			   uint64_t handlers[OPCODE_COUNT])
{
	uint64_t address;
	size_t count, run = 0;
	uint64_t *words = elf_read_pointers(interpreter->elf, segment, &address, &count);
	bool found = false;

	for (size_t end = 1; end <= count && !found; end++) {
		run = elf_is_code(interpreter->elf, words[end - 1]) ? run + 1 : 0;
		found = run >= OPCODE_COUNT &&
			has_table_shape(&interpreter->layout, &words[end - OPCODE_COUNT]);
		if (found)
			memcpy(handlers, &words[end - OPCODE_COUNT], OPCODE_COUNT * sizeof(*words));
	}
	free(words);
	return found;
}

bool opcode_table_find(const struct interpreter *interpreter, uint64_t handlers[OPCODE_COUNT])
{
	/* Old linkers put constants in the code segment, so that comes last. */
	for (uint32_t executable = 0; executable <= PF_X; executable += PF_X) {
		vec_for(segment, &interpreter->elf->segments) {
			if ((segment->p_flags & PF_X) == executable &&
			    search_segment(interpreter, segment, handlers))
				return true;
		}
	}
	return false;
}
