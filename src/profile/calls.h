/* The part of a profile that every event passes through: a thread's moves within its tree. */
#pragma once

#include "profile/profile.h"

/* For a thread's own node, `parent` is NO_NODE and `symbol` is the thread's id. */
uint32_t profile_add_node(struct profile *profile, struct process_profile *process, uint32_t parent,
			  uint32_t symbol);
/* Takes a record of a type up to RECORD_THREAD_END. */
void profile_take_call(struct profile *profile, const struct record *record);
