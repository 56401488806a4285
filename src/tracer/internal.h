/* What the files of this folder share. */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>

#include "tracer/interpreter_probes.h"

/* BPF_TRACE_UPROBE_MULTI */
#define ATTACH_UPROBE_MULTI 48

struct ring {
	int poll_fd;
	size_t size;
	unsigned long *consumer;
	const unsigned long *producer;
	const uint8_t *data;
};

/* Closing a probe waits for the kernel's readers, so several threads do it. */
struct closer {
	pthread_mutex_t lock;
	pthread_cond_t idle;
	VEC(struct attachment *) pending;
	int workers;
};

struct tracefs {
	int root; /* negative if there is none */
	int lock;
	uint32_t owner; /* the byte that is locked */
	uint32_t definitions;
};

struct tracer {
	struct probes *skeleton;
	struct shared_state *shared;
	struct ring ring;
	struct closer closer;
	struct interpreter_probes calibration;
	struct attachment_list calibration_held;
	struct tracefs tracefs;
	int empty_programs[2]; /* by enum program; 0 unless they are used */
	bool has_multi;
	bool python_uses_multi;
	int native_sites_fd;
	uint32_t site_groups;
	int sample_program_fd;
	struct attachment *sampler;
	bool interpreter_is_used[MAX_INTERPRETERS];
	uint32_t last_interpreter;
};

struct attachment {
	VEC(int) fds;	     /* closed last to first */
	char event_name[64]; /* in tracefs, if it has one */
	uint64_t event_id;
	int tracefs;
};

int tracer_program_fd(const struct tracer *tracer, enum program program);
int load_empty_program(bool for_multi);
/* Opens a perf event and hangs a program on it. Both descriptors go to the attachment. */
int open_with_program(struct attachment *attachment, struct perf_event_attr attributes, pid_t tid,
		      int cpu, int program, uint64_t cookie);

int ring_open(struct ring *ring, int fd, size_t size);
void ring_close(struct ring *ring);

void closer_wait(struct closer *closer);

bool multi_is_usable(void);
int multi_attach(int program, const struct probe_file *file, pid_t pid);

void tracefs_open(struct tracefs *tracefs);
void tracefs_close(struct tracefs *tracefs);
int tracefs_define(struct tracefs *tracefs, const struct probe_file *files, size_t count,
		   struct attachment *attachment);
void tracefs_undefine(const struct attachment *attachment);
