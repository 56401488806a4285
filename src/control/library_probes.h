/* Probes that are found by symbol: CUDA's functions, and those of --probe. */
#pragma once

#include "control/targets.h"

/* Probes the libraries that the process may yet load, so that their first calls are seen. */
void library_probes_anticipate(struct targets *targets, struct target *target,
			       const struct interpreter *interpreter);
/* Probes those that it has mapped since. */
void library_probes_update(struct targets *targets, struct target *target);
/* Logs an error if a --probe names a library that has no such function. */
int library_probes_check(const struct targets *targets);
/* Warns of each --probe that never matched. */
void library_probes_finish(struct targets *targets);
