/* What /proc says of a process. Ids are as our own PID namespace sees them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"

struct proc_status {
	pid_t pid;
	pid_t parent;
	uint64_t start_ticks;
	uint64_t virtual_size;
	char name[64];
	bool is_kernel_thread;
	bool has_ended; /* a zombie with no thread left */
};

struct pid_list VEC_FIELDS(pid_t);
struct status_list VEC_FIELDS(struct proc_status);

/* A file of /proc/PID, with a NUL added; NULL with errno set. The caller frees it. */
char *proc_read(pid_t pid, const char *name, size_t *size);

int proc_status(pid_t pid, struct proc_status *status);
/* `skipped` is a set of pids. */
void proc_all_but(const struct map *skipped, struct status_list *all);
void proc_descendants(pid_t pid, struct pid_list *descendants);
void proc_threads(pid_t pid, struct pid_list *threads);
/* The process that a thread belongs to, or a negative errno. */
pid_t proc_thread_group(pid_t tid);
/* False for a kernel thread, and for one that is ending, some time before it is a zombie. */
bool proc_has_memory(pid_t tid);
/* An id through which the process's memory can be reached: the main thread may have exited. */
pid_t proc_living_thread(pid_t pid);
/* Allocated UTF-8, with spaces between the arguments; NULL if the process is gone. */
char *proc_command(pid_t pid);
/* Interned: the name of the script or module that it runs, and none of its arguments. */
const char *proc_script(pid_t pid);
/* Allocated, or NULL. */
char *proc_environment(pid_t pid, const char *variable);
/* False where /proc was mounted for another PID namespace than ours. */
bool proc_is_ours(void);

bool memory_read(pid_t tid, uint64_t address, void *to, size_t size);
/* 0 if it cannot be read. */
uint64_t memory_word(pid_t tid, uint64_t address);
