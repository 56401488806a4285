#include "process/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "process/stall.h"

#define MAX_FILE_BYTES (64 << 20)
#define MAX_COMMAND_BYTES 1024
#define MAX_SCRIPT_BYTES 128
#define READ_BYTES 4096
#define KERNEL_THREAD_FLAG 0x200000

/* Fields of /proc/PID/stat, counted from the state, which follows the name. */
enum {
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_THREADS = 17,
	STAT_START = 19,
	STAT_SIZE,
	STAT_FIELDS
};

static char *read_file(pid_t pid, const char *name, size_t *size)
{
	VEC(char) text = {0};
	char path[64];
	ssize_t got;
	int fd, error;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	do {
		vec_reserve(&text, text.count + READ_BYTES + 1);
		got = read(fd, text.items + text.count, text.capacity - text.count - 1);
		text.count += got > 0 ? (size_t)got : 0;
	} while (got > 0 && text.count < MAX_FILE_BYTES);
	error = errno;
	close(fd);
	if (got < 0) {
		vec_free(&text);
		errno = error;
		return NULL;
	}
	text.items[text.count] = '\0';
	if (size)
		*size = text.count;
	return text.items;
}

char *proc_read(pid_t pid, const char *name, size_t *size)
{
	pid_t before = stall_watch(pid);
	char *text = read_file(pid, name, size);

	stall_watch(before);
	return text;
}

int proc_status(pid_t pid, struct proc_status *status)
{
	char *text = proc_read(pid, "stat", NULL);
	char *name = text ? strchr(text, '(') : NULL, *next = text ? strrchr(text, ')') : NULL;
	uint64_t fields[STAT_FIELDS];
	char state;

	if (!name || !next || strlen(next) < 4) {
		free(text);
		return -ESRCH;
	}
	*status = (struct proc_status){.pid = pid};
	snprintf(status->name, sizeof(status->name), "%.*s", (int)(next - name - 1), name + 1);
	state = next[2];
	next += 3;
	for (int i = 1; i < STAT_FIELDS; i++)
		fields[i] = strtoull(next, &next, 10);
	status->parent = (pid_t)fields[STAT_PARENT];
	status->start_ticks = fields[STAT_START];
	status->virtual_size = fields[STAT_SIZE];
	status->is_kernel_thread = fields[STAT_FLAGS] & KERNEL_THREAD_FLAG;
	status->has_ended = (state == 'Z' || state == 'X') && fields[STAT_THREADS] <= 1;
	free(text);
	return 0;
}

static void list_numbers(const char *path, struct pid_list *numbers)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);

		if (number > 0)
			vec_push(numbers, number);
	}
	if (folder)
		closedir(folder);
}

void proc_all_but(const struct map *skipped, struct status_list *all)
{
	struct pid_list pids = {0};
	struct proc_status status;

	list_numbers("/proc", &pids);
	vec_for(pid, &pids) {
		if (!map_get(skipped, (uint64_t)*pid) && proc_status(*pid, &status) == 0 &&
		    !status.is_kernel_thread && !status.has_ended)
			vec_push(all, status);
	}
	vec_free(&pids);
}

void proc_descendants(pid_t pid, struct pid_list *descendants)
{
	struct status_list all = {0};
	struct map family = {0};
	size_t before = 0;

	proc_all_but(&family, &all);
	map_set(&family, (uint64_t)pid, 1);
	while (family.count != before) {
		before = family.count;
		vec_for(process, &all) {
			if (map_get(&family, (uint64_t)process->parent) &&
			    !map_get(&family, (uint64_t)process->pid)) {
				map_set(&family, (uint64_t)process->pid, 1);
				vec_push(descendants, process->pid);
			}
		}
	}
	map_free(&family);
	vec_free(&all);
}

void proc_threads(pid_t pid, struct pid_list *threads)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	list_numbers(path, threads);
}

pid_t proc_thread_group(pid_t tid)
{
	char *text = proc_read(tid, "status", NULL);
	const char *line = text ? strstr(text, "\nTgid:") : NULL;
	pid_t pid = line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : -ESRCH;

	free(text);
	return pid;
}

bool proc_has_memory(pid_t tid)
{
	char *sizes = proc_read(tid, "statm", NULL);
	bool has = sizes && sizes[0] != '0';

	free(sizes);
	return has;
}

pid_t proc_living_thread(pid_t pid)
{
	struct pid_list threads = {0};
	pid_t found = pid;

	if (proc_has_memory(pid))
		return pid;
	proc_threads(pid, &threads);
	vec_for(tid, &threads) {
		if (proc_has_memory(*tid)) {
			found = *tid;
			break;
		}
	}
	vec_free(&threads);
	return found;
}

char *proc_command(pid_t pid)
{
	size_t size = 0;
	char *valid;
	char *text = proc_read(proc_living_thread(pid), "cmdline", &size);

	while (size && !text[size - 1])
		size--;
	if (!size) {
		free(text);
		return NULL;
	}
	size = MIN(size, MAX_COMMAND_BYTES);
	text[size] = '\0';
	for (size_t i = 0; i < size; i++) {
		if (!text[i])
			text[i] = ' ';
	}
	valid = text_valid(text);
	free(text);
	return valid;
}

/* The interpreter's own options come first. Of those, -W and -X take a value, and -c and -m end
 * them. */
static const char *script_among(const char *argument, const char *end)
{
	for (; argument < end; argument += strlen(argument) + 1) {
		const char *option =
			argument[0] == '-' && argument[1] != '-' ? strpbrk(argument, "cmWX") : NULL;

		if (argument[0] != '-' || !argument[1])
			return text_base_name(argument);
		if (option && *option == 'c')
			return "-c";
		if (option && *option == 'm')
			return option[1] ? option + 1 : MIN(option + 2, end);
		if ((option && !option[1]) || strcmp(argument, "--check-hash-based-pycs") == 0)
			argument = MIN(argument + strlen(argument) + 1, end);
	}
	return NULL;
}

const char *proc_script(pid_t pid)
{
	size_t size = 0;
	char *text = proc_read(proc_living_thread(pid), "cmdline", &size);
	const char *name = NULL;

	if (size) {
		/* A program that rewrites its title puts its arguments in the first word. */
		size_t length = strcspn(text, " :");
		bool is_whole = !text[length];

		text[length] = '\0';
		if (is_whole && text_starts_with(text_base_name(text), "python"))
			name = script_among(text + length + 1, text + size);
		name = intern_printf("%.*s", MAX_SCRIPT_BYTES, name ? name : text_base_name(text));
	}
	free(text);
	return name;
}

char *proc_environment(pid_t pid, const char *variable)
{
	size_t size = 0, length = strlen(variable);
	char *all = proc_read(pid, "environ", &size), *value = NULL;

	for (size_t at = 0; at < size && !value; at += strlen(all + at) + 1) {
		if (text_starts_with(all + at, variable) && all[at + length] == '=')
			value = alloc_printf("%s", all + at + length + 1);
	}
	free(all);
	return value;
}

bool proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

bool memory_read(pid_t tid, uint64_t address, void *to, size_t size)
{
	struct iovec local = {to, size}, remote = {(void *)address, size};
	pid_t before = stall_watch(tid);
	bool is_read = process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;

	stall_watch(before);
	return is_read;
}

uint64_t memory_word(pid_t tid, uint64_t address)
{
	uint64_t word;

	return memory_read(tid, address, &word, sizeof(word)) ? word : 0;
}
