/* One look at one process: whether it is still there, what it runs, and what new code it has. */
#pragma once

#include <errno.h>

#include "control/targets.h"

/* It is out of scope or no Python. No system call on the way gives this error. */
#define NOT_OURS (-ENOMEDIUM)

/* Sets the probes that it lacks. -ESRCH if it has ended. */
int target_look(struct targets *targets, struct target *target, struct problem *problem);
/* The same, but it stops trying a process that cannot be traced, and warns once for each cause. */
int target_look_or_warn(struct targets *targets, struct target *target);
/* Whether the table in the kernel still has this very process. If not, an event says what came. */
bool target_is_current(const struct targets *targets, const struct target *target);

void targets_move_to_sampling(struct targets *targets, struct target *target);
void targets_remove_probes(struct targets *targets, struct target *target);
