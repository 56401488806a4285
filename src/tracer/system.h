/* What tracing needs of the kernel and of our own privileges. */
#pragma once

#include "base/log.h"

struct requirement {
	const char *name;
	/* Fills `problem` with the cause and the remedy. */
	bool (*is_met)(struct problem *problem);
};

/* Ends with an entry that has no name. */
extern const struct requirement system_requirements[];

/* Logs the first that is not met. */
bool system_can_trace(void);
