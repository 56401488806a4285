/* The native sites of one process: those that are attached, and those about to be. */
#pragma once

#include "binary/sites.h"
#include "tracer/interpreter_probes.h"

/* What is known of each function of each file, for all processes. */
struct site_cache {
	struct map functions;
};

struct planned_file {
	struct elf_file *elf;
	struct probe_file probes;
};

struct site_plan {
	VEC(struct planned_file) files; /* a file appears again if it gains sites later */
	size_t attached;		/* how many of them are */
	struct map functions;
	struct map exits;
	struct attachment_list attachments;
};

struct planned_function {
	struct elf_file *elf;
	uint64_t address; /* as linked */
	struct site_request request;
	enum native_role role;
	uint16_t flags;
};

struct planned_functions VEC_FIELDS(struct planned_function);

/* Decodes them ahead of site_plan_add(), on several CPUs. */
void site_cache_fill(struct site_cache *cache, const struct planned_functions *functions);
void site_cache_free(struct site_cache *cache);

bool site_plan_has(const struct site_plan *plan, const struct elf_file *elf, uint64_t address);
/* False if the function's code cannot be understood. */
bool site_plan_add(struct site_plan *plan, struct site_cache *cache,
		   const struct planned_function *function, uint32_t callee);

/* For a forked child, in which nothing is attached yet. */
struct site_plan site_plan_copy(const struct site_plan *plan);
void site_plan_free(struct site_plan *plan, struct tracer *tracer);
