/* An interpreter's probes in a process. Children inherit them, and so keep them alive. */
#pragma once

#include "control/pythons.h"

struct targets;
struct target;

struct hold {
	struct python *python;
	bool is_sampled; /* it has only the collector's sites */
	struct attachment_list attachments;
	unsigned users;
};

bool holds_have(const struct target *target, const struct python *python);
int holds_add(struct targets *targets, struct target *target, struct python *python);
void holds_inherit(const struct target *origin, struct target *target);
void holds_release(struct targets *targets, struct target *target);
/* Takes the probes out of this process, though its relatives share them. */
void holds_withdraw(struct targets *targets, struct target *target);
