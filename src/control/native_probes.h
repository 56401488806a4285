/* Puts probes on the native functions of a process, as it loads them. */
#pragma once

#include "control/site_plan.h"
#include "native/callees.h"

struct targets;
struct target;

struct native_probes {
	struct site_plan plan;
	struct callee_table callees;
	struct map studied_files;
	uint64_t last_look; /* when the mappings were last found unchanged */
	uint64_t last_walk;
	uint64_t next_walk;
	uint64_t earliest_walk;
	bool has_begun;
	bool has_anticipated;
};

/* Run it again by `next_walk`. */
void native_probes_update(struct targets *targets, struct target *target, bool has_new_code);
/* An import has ended, so there may be new callees. */
void native_probes_note_import(struct target *target);
/* Probes that were set ahead of COMMAND are on its pid and its files, so an exec keeps them. */
void native_probes_pass_through_exec(struct target *before, struct target *after);
void native_probes_free(struct targets *targets, struct target *target);
