#include "process/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "process/proc.h"

#define DELETED " (deleted)"
#define PAGE_MASK (~UINT64_C(4095))

/* Opening a device or a FIFO can block or act, so look at what it is first. Closes `handle`. */
static int reopen_if_regular(int handle)
{
	struct stat status;
	char path[32];
	int fd = -EINVAL;

	if (handle < 0)
		return -errno;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		fd = fd < 0 ? -errno : fd;
	}
	close(handle);
	return fd;
}

int file_resolve_in_root(pid_t tid, const char *path, int flags)
{
	struct open_how how = {.flags = (uint64_t)(flags | O_CLOEXEC),
			       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	char root_path[32];
	int root, fd;

	snprintf(root_path, sizeof(root_path), "/proc/%d/root", tid);
	root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		return -1;
	fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	close(root);
	return fd;
}

int file_open_in_root(pid_t tid, const char *path)
{
	return reopen_if_regular(file_resolve_in_root(tid, path, O_PATH));
}

/* Takes over `fd`. A file that was rewritten in place counts as another. */
static struct elf_file *adopt(struct file_cache *cache, int fd, const char *path)
{
	struct elf_file *elf;
	struct stat status;
	uint64_t key;

	if (fd < 0)
		return NULL;
	if (fstat(fd, &status) != 0) {
		close(fd);
		return NULL;
	}
	key = hash_mix(hash_mix(hash_mix(0, status.st_dev), status.st_ino),
		       (uint64_t)status.st_size);
	key = hash_mix(hash_mix(key, (uint64_t)status.st_mtim.tv_sec),
		       (uint64_t)status.st_mtim.tv_nsec);
	elf = map_get_pointer(&cache->files, key);
	if (elf) {
		close(fd);
		return elf;
	}
	elf = elf_file_new(fd, path);
	if (elf)
		elf->id = key;
	map_set_pointer(&cache->files, key, elf);
	return elf;
}

struct elf_file *file_cache_open(struct file_cache *cache, pid_t tid, const char *path)
{
	return adopt(cache, file_open_in_root(tid, path), path);
}

struct elf_file *file_cache_twin(struct file_cache *cache, const struct elf_file *elf)
{
	struct elf_file *twin = map_get_pointer(&cache->files, elf->id);

	return twin ? twin : adopt(cache, fcntl(elf->fd, F_DUPFD_CLOEXEC, 0), elf->path);
}

void file_cache_free(struct file_cache *cache)
{
	file_cache_sweep(cache, &(struct map){0});
}

/* map_files reaches even a deleted file, but needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
static int open_mapped(pid_t tid, const struct mapping *mapping, const char *path, uint64_t inode)
{
	struct stat status;
	char link[80];
	int fd;

	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
		 mapping->end);
	fd = reopen_if_regular(open(link, O_PATH | O_CLOEXEC));
	if (fd != -EPERM && fd != -EACCES)
		return fd;
	fd = file_open_in_root(tid, path);
	if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_ino != inode)) {
		close(fd);
		return -ESTALE;
	}
	return fd;
}

static bool find_bias(struct mapping *mapping)
{
	vec_for(segment, &mapping->elf->segments) {
		if (segment->p_flags & PF_X && mapping->offset >= (segment->p_offset & PAGE_MASK) &&
		    mapping->offset < segment->p_offset + segment->p_filesz) {
			mapping->bias = mapping->start - mapping->offset + segment->p_offset -
					segment->p_vaddr;
			return true;
		}
	}
	return false;
}

/* "start-end rwxp offset major:minor inode path". Returns the path if this is a file's code. */
static char *parse_line(char *line, struct mapping *mapping, uint64_t *inode)
{
	uint64_t major, minor;

	*mapping = (struct mapping){.start = strtoull(line, &line, 16)};
	mapping->end = strtoull(line + (*line != '\0'), &line, 16);
	if (strlen(line) < strlen(" r-xp 0 0:0 0 /") || line[3] != 'x')
		return NULL;
	mapping->offset = strtoull(line + strlen(" r-xp"), &line, 16);
	major = strtoull(line, &line, 16);
	minor = strtoull(line + (*line != '\0'), &line, 16);
	*inode = strtoull(line, &line, 10);
	mapping->file_key = hash_mix(hash_mix(major, minor), *inode);
	line += strspn(line, " ");
	if (text_ends_with(line, DELETED))
		line[strlen(line) - strlen(DELETED)] = '\0';
	return *inode ? line : NULL;
}

int mappings_update(struct file_cache *cache, pid_t tid, struct mapping_list *mappings)
{
	char *text = proc_read(tid, "maps", NULL), *rest = text, *line;
	struct mapping_list found = {0};
	int added = 0;

	if (!text)
		return -errno;
	/* It has ended, and what was known of it is still of use. */
	if (!*text) {
		free(text);
		return 0;
	}
	while ((line = strsep(&rest, "\n"))) {
		struct mapping mapping;
		uint64_t inode;
		const char *path = parse_line(line, &mapping, &inode);
		const struct mapping *known = path ? mappings_find(mappings, mapping.start) : NULL;

		if (!path)
			continue;
		if (known && known->start == mapping.start && known->file_key == mapping.file_key) {
			mapping.elf = known->elf;
			mapping.bias = known->bias;
		} else {
			int fd = open_mapped(tid, &mapping, path, inode);

			/* The loader is still at work on that range; the next look will find it. */
			if (fd == -ENOENT)
				continue;
			mapping.elf = adopt(cache, fd, path);
			if (mapping.elf && !find_bias(&mapping))
				mapping.elf = NULL;
			added++;
		}
		vec_push(&found, mapping);
	}
	free(text);
	vec_free(mappings);
	*mappings = found;
	return added;
}

const struct mapping *mappings_find(const struct mapping_list *mappings, uint64_t address)
{
	size_t count = vec_count_up_to(mappings, address);

	return count && address < mappings->items[count - 1].end ? &mappings->items[count - 1]
								 : NULL;
}

void mappings_copy(const struct mapping_list *from, struct mapping_list *to)
{
	to->count = 0;
	vec_for(mapping, from)
		vec_push(to, *mapping);
}

void mappings_mark(const struct mapping_list *mappings, struct map *used)
{
	vec_for(mapping, mappings) {
		if (mapping->elf)
			map_set(used, mapping->elf->id, 1);
	}
}

void file_cache_sweep(struct file_cache *cache, const struct map *used)
{
	struct map kept = {0};

	map_for(entry, &cache->files) {
		if (map_get(used, entry->key))
			map_set(&kept, entry->key, entry->value);
		else
			elf_file_free(entry->pointer);
	}
	map_free(&cache->files);
	cache->files = kept;
}
