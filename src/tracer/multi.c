/* uprobe_multi links, made with bpf() itself, as Debian 12's libbpf and headers predate them. */
#include <errno.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/internal.h"

struct multi_link {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, padding;
};

int multi_attach(int program, const struct probe_file *file, pid_t pid)
{
	char path[32];
	struct multi_link link = {
		.program = (uint32_t)program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)file->offsets.items,
		.cookies = (uintptr_t)file->cookies.items,
		.count = (uint32_t)file->offsets.count,
		.pid = (uint32_t)pid,
	};
	long fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->fd);
	fd = syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));
	return fd < 0 ? -errno : (int)fd;
}

/*
 * A kernel that has them gets as far as refusing a path that is no file. The first ones to have
 * them filter by thread and so lose a process's other threads; the fix also made them refuse pid
 * -1.
 */
bool multi_is_usable(void)
{
	int program = load_empty_program(true);
	struct probe_file file = {.fd = program};
	bool usable;

	if (program < 0)
		return false;
	probe_file_add(&file, 0, 0);
	usable = multi_attach(program, &file, 0) == -EBADF &&
		 multi_attach(program, &file, -1) == -EINVAL;
	probe_file_free(&file);
	close(program);
	return usable;
}
