/* Native functions that are named, decoded and attached together. */
#pragma once

#include "control/site_plan.h"
#include "resolve/resolver.h"

struct targets;
struct target;

struct batch_item {
	struct callee_info info;
	uint32_t *id; /* may be NULL */
};

struct function_batch {
	struct planned_functions functions;
	VEC(struct batch_item) items; /* one for each function */
	VEC(const char *) libraries;
};

/* `id` gets the resolver's number for it, and must stay where it is until batch_plan(). */
void batch_add(struct function_batch *batch, const struct planned_function *function,
	       const struct callee_info *info, uint32_t *id);
void batch_plan(struct function_batch *batch, struct targets *targets, struct target *target);
/* Attaches whatever is planned, and frees the batch. Calls into it were missed from `since` on. */
void batch_attach(struct function_batch *batch, struct targets *targets, struct target *target,
		  uint64_t since);
