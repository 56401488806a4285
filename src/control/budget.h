/* --max-overhead: holds each process to its share, by tracing less of it. */
#pragma once

#include "control/targets.h"

/* Also notes the worst slowdown since the last call. Returns when it next wants to run. */
uint64_t budget_update(struct targets *targets);
