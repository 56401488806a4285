#include "binary/symbols.h"

#define MAX_FUNCTIONS (16 << 20)
#define MAX_SYMBOL_BYTES 16384

/* Version 1; a 4-byte pointer to the frames; a 4-byte count; entries relative to the index. */
static const uint8_t usual_unwind_header[] = {0x01, 0x1b, 0x03, 0x3b};

static bool is_definition(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return symbol->st_shndx != SHN_UNDEF && symbol->st_value &&
	       (type == STT_FUNC || type == STT_OBJECT || type == STT_GNU_IFUNC);
}

static bool find_dynamic(const struct elf_file *elf, const char *name, bool is_defined,
			 GElf_Sym *symbol)
{
	GElf_Shdr header;
	Elf_Data *data;

	if (!elf_next_section(elf, NULL, SHT_DYNSYM, &header, &data))
		return false;
	for (int i = 0; gelf_getsym(data, i, symbol); i++) {
		bool is_candidate =
			is_defined ? is_definition(symbol) : symbol->st_shndx == SHN_UNDEF;
		const char *found =
			is_candidate ? elf_strptr(elf->handle, header.sh_link, symbol->st_name)
				     : NULL;

		if (found && strcmp(found, name) == 0)
			return true;
	}
	return false;
}

uint64_t elf_export(const struct elf_file *elf, const char *name)
{
	GElf_Sym symbol;

	return find_dynamic(elf, name, true, &symbol) ? symbol.st_value : 0;
}

bool elf_imports(const struct elf_file *elf, const char *name)
{
	GElf_Sym symbol;

	return find_dynamic(elf, name, false, &symbol);
}

static void load_table(struct elf_file *elf, uint32_t type)
{
	GElf_Shdr header;
	Elf_Data *data;
	GElf_Sym symbol;

	if (!elf_next_section(elf, NULL, type, &header, &data))
		return;
	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf->handle, header.sh_link, symbol.st_name);

		if (!name || !is_definition(&symbol) ||
		    strnlen(name, MAX_SYMBOL_BYTES) == MAX_SYMBOL_BYTES)
			continue;
		vec_push(&elf->symbols,
			 (struct elf_symbol){
				 .address = symbol.st_value,
				 .size = symbol.st_size,
				 .name = name,
				 .is_function = GELF_ST_TYPE(symbol.st_info) != STT_OBJECT,
				 .is_chooser = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
				 .is_exported = type == SHT_DYNSYM,
			 });
	}
}

/* Of several names for one address the best comes last: exported, and without an underscore. */
static int compare_symbols(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->is_exported != b->is_exported)
		return a->is_exported - b->is_exported;
	return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
}

static void load_once(struct elf_file *elf, bool *is_loaded, void (*load)(struct elf_file *))
{
	if (__atomic_load_n(is_loaded, __ATOMIC_ACQUIRE))
		return;
	pthread_mutex_lock(&elf->lock);
	if (!*is_loaded)
		load(elf);
	__atomic_store_n(is_loaded, true, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&elf->lock);
}

static void load_symbols(struct elf_file *elf)
{
	load_table(elf, SHT_DYNSYM);
	load_table(elf, SHT_SYMTAB);
	vec_sort(&elf->symbols, compare_symbols);
}

void elf_load_symbols(struct elf_file *elf)
{
	load_once(elf, &elf->has_symbols, load_symbols);
}

const struct elf_symbol *elf_symbol_named(struct elf_file *elf, const char *name)
{
	elf_load_symbols(elf);
	vec_for(symbol, &elf->symbols) {
		if (strcmp(symbol->name, name) == 0)
			return symbol;
	}
	return NULL;
}

const struct elf_symbol *elf_symbol_containing(struct elf_file *elf, uint64_t address)
{
	const struct elf_symbol *symbol;
	size_t count;

	elf_load_symbols(elf);
	count = vec_count_up_to(&elf->symbols, address);
	if (!count)
		return NULL;
	symbol = &elf->symbols.items[count - 1];
	return address - symbol->address < MAX(symbol->size, 1) ? symbol : NULL;
}

const char *elf_export_at(struct elf_file *elf, uint64_t address)
{
	const struct elf_symbol *symbol = elf_symbol_containing(elf, address);

	return symbol && symbol->is_exported && symbol->address == address ? symbol->name : NULL;
}

static void load_imports(struct elf_file *elf)
{
	GElf_Shdr symbols_header, header;
	Elf_Data *symbols, *data;
	Elf_Scn *section = NULL;
	GElf_Rela entry;
	GElf_Sym symbol;

	if (!elf_next_section(elf, NULL, SHT_DYNSYM, &symbols_header, &symbols))
		return;
	while ((section = elf_next_section(elf, section, SHT_RELA, &header, &data))) {
		for (int i = 0; gelf_getrela(data, i, &entry); i++) {
			uint64_t type = GELF_R_TYPE(entry.r_info);

			if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
			    gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
				map_set_pointer(&elf->imports, entry.r_offset,
						elf_strptr(elf->handle, symbols_header.sh_link,
							   symbol.st_name));
		}
	}
}

const char *elf_import_at(struct elf_file *elf, uint64_t slot)
{
	load_once(elf, &elf->has_imports, load_imports);
	return map_get_pointer(&elf->imports, slot);
}

static void load_functions(struct elf_file *elf)
{
	struct {
		uint8_t encodings[4];
		int32_t frames;
		uint32_t count;
	} header;
	uint64_t index = elf->unwind_index.p_vaddr;

	if (!index || !elf_read(elf, index, &header, sizeof(header)) ||
	    memcmp(header.encodings, usual_unwind_header, sizeof(header.encodings)) != 0 ||
	    header.count >
		    MIN(MAX_FUNCTIONS, elf->unwind_index.p_filesz / sizeof(struct unwind_entry)))
		return;
	vec_extend(&elf->functions, header.count);
	if (!elf_read(elf, index + sizeof(header), elf->functions.items,
		      header.count * sizeof(struct unwind_entry)))
		elf->functions.count = 0;
}

static bool unwind_range_at(struct elf_file *elf, uint64_t address, struct address_range *range)
{
	uint64_t index = elf->unwind_index.p_vaddr, description;
	size_t low = 0, high = elf->functions.count;
	struct {
		uint32_t length, common;
		int32_t start; /* relative to itself */
		uint32_t size;
	} frame;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index + (uint64_t)elf->functions.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	description = index + (uint64_t)elf->functions.items[low - 1].description;
	range->start = index + (uint64_t)elf->functions.items[low - 1].start;
	/* If the start reads back the same, the entry has the encoding that is assumed here. */
	if (!elf_read(elf, description, &frame, sizeof(frame)) ||
	    description + 8 + (uint64_t)frame.start != range->start)
		return false;
	range->end = range->start + frame.size;
	return address >= range->start && address < range->end;
}

bool elf_function_at(struct elf_file *elf, uint64_t address, struct address_range *range)
{
	const struct elf_symbol *symbol;

	if (!elf_is_code(elf, address))
		return false;
	load_once(elf, &elf->has_functions, load_functions);
	if (unwind_range_at(elf, address, range))
		return true;
	symbol = elf_symbol_containing(elf, address);
	if (!symbol || !symbol->is_function || !symbol->size || symbol->size > elf->size)
		return false;
	*range = (struct address_range){symbol->address, symbol->address + symbol->size};
	return true;
}
