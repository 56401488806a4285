/* Which interpreter a process runs. Each file is studied once, however many processes map it. */
#pragma once

#include "process/libraries.h"
#include "python/interpreter.h"
#include "tracer/interpreter_probes.h"

struct python {
	struct interpreter *interpreter; /* NULL if it is refused */
	bool is_countable;		 /* else it can only be sampled */
	struct problem refusal;
	struct interpreter_probes collector_probes; /* those of `probes` that sampling keeps */
	struct interpreter_probes probes; /* its index is 0 until the kernel side knows it */
};

struct pythons {
	struct file_cache files;
	struct map by_file;
};

/* A CPython that a process has loaded. */
struct loaded_python {
	struct python *python;
	uint64_t bias;
};

/* NULL if the file holds no CPython. */
struct python *pythons_in_file(struct pythons *pythons, struct elf_file *elf);
/* The same for a program that has not started, which may link a libpython. */
struct python *pythons_in_program(struct pythons *pythons, pid_t tid, const char *path);
/* Of several that are mapped, this is the one that has been started. */
struct loaded_python pythons_in_process(struct pythons *pythons, pid_t tid,
					const struct mapping_list *mappings);

bool pythons_run_in(struct pythons *pythons, pid_t pid);

/* For a process that the user named: also says what is wrong with it, and what to do. */
int pythons_examine(struct pythons *pythons, pid_t pid, bool is_sampled,
		    struct loaded_python *found, struct problem *problem);

/* Whether it can be traced in that mode. If not, its refusal says why. */
bool python_serves(const struct python *python, bool is_sampled);

/* Tells the kernel side of it, if that is not done yet. */
int python_register(struct python *python, struct tracer *tracer);
void pythons_detach(struct pythons *pythons, struct tracer *tracer);
/* Keeps only the files whose ids are in the set. */
void pythons_sweep(struct pythons *pythons, struct tracer *tracer, struct map *used);
void pythons_free(struct pythons *pythons, struct tracer *tracer);
