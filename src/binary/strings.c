#include "binary/strings.h"

#define MAX_SEARCHED_BYTES (256 << 20)
#define MAX_REFERENCES 64

/* NULL if it cannot be read. */
static uint8_t *read_segment(const struct elf_file *elf, const GElf_Phdr *segment)
{
	uint8_t *bytes =
		segment->p_filesz <= MAX_SEARCHED_BYTES ? alloc_zeroed(segment->p_filesz, 1) : NULL;

	if (bytes && elf_read(elf, segment->p_vaddr, bytes, segment->p_filesz))
		return bytes;
	free(bytes);
	return NULL;
}

uint64_t elf_find_string(const struct elf_file *elf, const char *text)
{
	uint64_t address = 0;

	/* Constants follow the code, so going backwards reads less. */
	for (size_t i = elf->segments.count; i-- > 0 && !address;) {
		const GElf_Phdr *segment = &elf->segments.items[i];
		uint8_t *bytes = segment->p_flags & PF_W ? NULL : read_segment(elf, segment);
		const uint8_t *found =
			bytes ? memmem(bytes, segment->p_filesz, text, strlen(text)) : NULL;

		if (found)
			address = segment->p_vaddr + (uint64_t)(found - bytes);
		free(bytes);
	}
	return address;
}

void elf_find_references(const struct elf_file *elf, uint64_t address, struct address_list *places)
{
	vec_for(segment, &elf->segments) {
		uint8_t *bytes = segment->p_flags & PF_X ? read_segment(elf, segment) : NULL;
		size_t size = bytes ? segment->p_filesz : 0;
		uint32_t relative = (uint32_t)(address - segment->p_vaddr - sizeof(uint32_t)), word;

		for (size_t at = 0; at + sizeof(word) <= size; at++, relative--) {
			memcpy(&word, bytes + at, sizeof(word));
			if ((word == address || word == relative) && places->count < MAX_REFERENCES)
				vec_push(places, segment->p_vaddr + at);
		}
		free(bytes);
	}
}
