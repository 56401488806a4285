/* --all, --container and --cgroup: which processes are ours to trace, for as long as we run. */
#pragma once

#include "control/targets.h"

/* Notes the process's container. Returns whether a wide scope takes it in; any other does. */
bool scope_admits(struct targets *targets, struct target *target);
/* Finds what no exec announces: processes that ran before us, moved, or loaded Python late. */
void scope_scan(struct targets *targets);
/* Closes the files, and forgets the interpreters, that no process has any more. */
void scope_sweep(struct targets *targets);
