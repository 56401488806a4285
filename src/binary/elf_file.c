#include "binary/elf_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/text.h"

#define MAX_SEGMENTS 256
#define MAX_NEEDED 1024
#define MAX_TABLE_BYTES (256 << 20)
/* libelf keeps each table that it has read, and a sparse file can hold any number for nothing. */
#define MAX_FILE_TABLE_BYTES (768 << 20)
#define MAX_ALL_TABLE_BYTES (UINT64_C(4) << 30)
#define MAX_DYNAMIC_STRING 16384
#define NOTE_STAPSDT 3

static uint64_t all_table_bytes;
static bool has_refused;

bool elf_take_refusal(void)
{
	return __atomic_exchange_n(&has_refused, false, __ATOMIC_RELAXED);
}

/* libelf reads, or inflates, the whole of a section at its first use. */
static bool may_read(const struct elf_file *elf, size_t index)
{
	struct table_budget *budget = elf->budget;
	GElf_Shdr header;

	if (map_get(&budget->sections, index))
		return true;
	if (!gelf_getshdr(elf_getscn(elf->handle, index), &header) ||
	    header.sh_flags & SHF_COMPRESSED || header.sh_size > elf->size)
		return false;
	if (header.sh_size > MAX_TABLE_BYTES ||
	    budget->bytes + header.sh_size > MAX_FILE_TABLE_BYTES ||
	    __atomic_load_n(&all_table_bytes, __ATOMIC_RELAXED) + header.sh_size >
		    MAX_ALL_TABLE_BYTES) {
		__atomic_store_n(&has_refused, true, __ATOMIC_RELAXED);
		return false;
	}
	__atomic_add_fetch(&all_table_bytes, header.sh_size, __ATOMIC_RELAXED);
	budget->bytes += header.sh_size;
	map_set(&budget->sections, index, 1);
	return true;
}

Elf_Scn *elf_next_section(const struct elf_file *elf, Elf_Scn *after, uint32_t type,
			  GElf_Shdr *header, Elf_Data **data)
{
	Elf_Scn *section = after;

	while ((section = elf_nextscn(elf->handle, section))) {
		/* Only the relocations that the loader applies are of use. */
		if (!gelf_getshdr(section, header) || header->sh_type != type ||
		    (type == SHT_RELA && !(header->sh_flags & SHF_ALLOC)) ||
		    !may_read(elf, elf_ndxscn(section)) ||
		    (header->sh_link && !may_read(elf, header->sh_link)))
			continue;
		*data = elf_getdata(section, NULL);
		if (*data && (*data)->d_buf)
			return section;
	}
	return NULL;
}

static void read_segments(struct elf_file *elf)
{
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf->handle, i, &segment); i++) {
		if (segment.p_offset > elf->size ||
		    segment.p_filesz > elf->size - segment.p_offset || segment.p_vaddr > INT64_MAX)
			continue;
		if (segment.p_type == PT_LOAD)
			vec_push(&elf->segments, segment);
		else if (segment.p_type == PT_GNU_EH_FRAME)
			elf->unwind_index = segment;
	}
}

static void read_dynamic(struct elf_file *elf)
{
	GElf_Shdr header;
	Elf_Data *data;
	GElf_Dyn entry;

	if (!elf_next_section(elf, NULL, SHT_DYNAMIC, &header, &data))
		return;
	for (int i = 0; i < MAX_NEEDED && gelf_getdyn(data, i, &entry); i++) {
		bool is_path = entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH;
		const char *text;

		if (entry.d_tag != DT_SONAME && entry.d_tag != DT_NEEDED && !is_path)
			continue;
		text = elf_strptr(elf->handle, header.sh_link, entry.d_un.d_val);
		if (!text || strnlen(text, MAX_DYNAMIC_STRING) == MAX_DYNAMIC_STRING)
			continue;
		if (is_path)
			elf->run_path = text;
		else if (entry.d_tag == DT_SONAME)
			elf->soname = text;
		else
			vec_push(&elf->needed, text);
	}
}

static void find_stubs(struct elf_file *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf->handle, &names) != 0 || !may_read(elf, names))
		return;
	while ((section = elf_nextscn(elf->handle, section)) && elf->stubs.count < MAX_SEGMENTS) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf->handle, names, header.sh_name)
					   : NULL;

		if (name && text_starts_with(name, ".plt"))
			vec_push(&elf->stubs,
				 (struct address_range){header.sh_addr,
							header.sh_addr + header.sh_size});
	}
}

/* Checked by hand first: a section count that overflows its field makes libelf allocate freely. */
static bool is_supported(int fd)
{
	Elf64_Ehdr header;

	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64 &&
	       (header.e_type == ET_EXEC || header.e_type == ET_DYN) &&
	       (header.e_shnum || !header.e_shoff) && header.e_phnum != PN_XNUM;
}

struct elf_file *elf_file_new(int fd, const char *path)
{
	struct elf_file *elf = alloc_zeroed(1, sizeof(*elf));
	struct stat status;

	elf_version(EV_CURRENT);
	elf->fd = fd;
	elf->budget = alloc_zeroed(1, sizeof(*elf->budget));
	pthread_mutex_init(&elf->lock, NULL);
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && is_supported(fd))
		elf->handle = elf_begin(fd, ELF_C_READ, NULL);
	if (!elf->handle) {
		elf_file_free(elf);
		return NULL;
	}
	elf->path = intern(path);
	elf->size = (uint64_t)status.st_size;
	read_segments(elf);
	read_dynamic(elf);
	find_stubs(elf);
	return elf;
}

void elf_file_trim(struct elf_file *elf)
{
	vec_free(&elf->symbols);
	vec_free(&elf->functions);
	map_free(&elf->imports);
	elf->has_symbols = elf->has_functions = elf->has_imports = false;
}

void elf_file_free(struct elf_file *elf)
{
	if (!elf)
		return;
	elf_file_trim(elf);
	vec_free(&elf->segments);
	vec_free(&elf->needed);
	vec_free(&elf->stubs);
	elf_end(elf->handle);
	__atomic_sub_fetch(&all_table_bytes, elf->budget->bytes, __ATOMIC_RELAXED);
	map_free(&elf->budget->sections);
	free(elf->budget);
	close(elf->fd);
	free(elf);
}

const char *library_name(const struct elf_file *elf)
{
	return intern(elf->soname ? elf->soname : text_base_name(elf->path));
}

static const GElf_Phdr *segment_at(const struct elf_file *elf, uint64_t address)
{
	vec_for(segment, &elf->segments) {
		if (address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

bool elf_file_offset(const struct elf_file *elf, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = segment_at(elf, address);

	if (segment)
		*offset = address - segment->p_vaddr + segment->p_offset;
	return segment != NULL;
}

bool elf_read(const struct elf_file *elf, uint64_t address, void *to, size_t size)
{
	uint64_t offset;

	return elf_file_offset(elf, address, &offset) &&
	       pread(elf->fd, to, size, (off_t)offset) == (ssize_t)size;
}

bool elf_is_code(const struct elf_file *elf, uint64_t address)
{
	const GElf_Phdr *segment = segment_at(elf, address);

	return segment && segment->p_flags & PF_X;
}

bool elf_is_stub(const struct elf_file *elf, uint64_t address)
{
	vec_for(range, &elf->stubs) {
		if (address >= range->start && address < range->end)
			return true;
	}
	return false;
}

/* A probe's note holds its site, a base and its semaphore, then its provider and name. */
static uint64_t semaphore_in_note(const char *note, size_t size, const char *provider,
				  const char *name)
{
	size_t provider_size = strlen(provider) + 1, name_size = strlen(name) + 1;
	uint64_t addresses[3];

	if (size < sizeof(addresses) + provider_size + name_size)
		return 0;
	memcpy(addresses, note, sizeof(addresses));
	note += sizeof(addresses);
	if (memcmp(note, provider, provider_size) != 0 ||
	    memcmp(note + provider_size, name, name_size) != 0)
		return 0;
	return addresses[2];
}

uint64_t elf_usdt_semaphore(const struct elf_file *elf, const char *provider, const char *name)
{
	Elf_Scn *section = NULL;
	uint64_t semaphore = 0;
	GElf_Shdr header;
	Elf_Data *data;

	while (!semaphore && (section = elf_next_section(elf, section, SHT_NOTE, &header, &data))) {
		size_t next = 0, owner, body;
		GElf_Nhdr note;

		while (!semaphore && (next = gelf_getnote(data, next, &note, &owner, &body))) {
			if (note.n_type == NOTE_STAPSDT)
				semaphore = semaphore_in_note((char *)data->d_buf + body,
							      note.n_descsz, provider, name);
		}
	}
	return semaphore;
}

static void relocate(const struct elf_file *elf, uint64_t address, uint64_t *words, size_t count)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data;
	GElf_Rela entry;

	while ((section = elf_next_section(elf, section, SHT_RELA, &header, &data))) {
		for (int i = 0; gelf_getrela(data, i, &entry); i++) {
			uint64_t index = (entry.r_offset - address) / sizeof(*words);

			if (GELF_R_TYPE(entry.r_info) == R_X86_64_RELATIVE && index < count)
				words[index] = (uint64_t)entry.r_addend;
		}
	}
}

uint64_t *elf_read_pointers(const struct elf_file *elf, const GElf_Phdr *segment,
			    uint64_t *first_address, size_t *count)
{
	uint64_t skipped = -segment->p_vaddr % sizeof(uint64_t);
	uint64_t size = MIN(segment->p_filesz, MAX_TABLE_BYTES);
	uint64_t *words;

	*first_address = segment->p_vaddr + skipped;
	*count = size > skipped ? (size - skipped) / sizeof(*words) : 0;
	words = alloc_zeroed(*count, sizeof(*words));
	if (!elf_read(elf, *first_address, words, *count * sizeof(*words)))
		*count = 0;
	relocate(elf, *first_address, words, *count);
	return words;
}

uint64_t elf_read_pointer(const struct elf_file *elf, uint64_t address)
{
	uint64_t word = 0;

	if (elf_read(elf, address, &word, sizeof(word)))
		relocate(elf, address, &word, 1);
	return word;
}
