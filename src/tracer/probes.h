/* Putting probes into processes. A process that is not named here gets no breakpoint. */
#pragma once

#include "tracer/tracer.h"

struct probe_file {
	int fd;
	uint64_t origin; /* for probes_attach_mapped(): where offset 0 would be in the process */
	VEC(uint64_t) offsets;
	VEC(uint64_t) cookies; /* one for each offset */
};

struct attachment;
struct attachment_list VEC_FIELDS(struct attachment *);

void probe_file_add(struct probe_file *file, uint64_t offset, uint64_t cookie);
void probe_file_free(struct probe_file *file);

/* Whether probes_define() can work: it needs tracefs, and a sampler does without it if it can. */
bool probes_can_be_inherited(const struct tracer *tracer);
/* If not, a child may lose the probes that it has inherited, so it needs its own. */
bool inherited_events_stay_put(void);

/*
 * Probes that pass through fork and exec, so that they see a child's first call. All get one
 * cookie. They are in no process until probes_follow() is called for it. NULL sets errno.
 */
struct attachment *probes_define(struct tracer *tracer, enum program program,
				 const struct probe_file *files, size_t count, uint64_t cookie);
struct attachment *probes_follow(const struct attachment *definition, pid_t pid);

/* Probes in one process, each with its own cookie. The file need not be mapped yet. */
struct attachment *probes_attach(struct tracer *tracer, enum program program,
				 const struct probe_file *file, pid_t pid);
/* Whether probes_attach() is quick for thousands of native sites. */
bool probes_attach_in_bulk(const struct tracer *tracer);
/* The quick way for native sites where it is not. Returns -1 with errno set. */
int probes_attach_mapped(struct tracer *tracer, const struct probe_file *files, size_t count,
			 pid_t pid, struct attachment_list *held);

/* Removes them in the background. Takes NULL. */
void tracer_release(struct tracer *tracer, struct attachment *attachment);
