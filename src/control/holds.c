#include "control/holds.h"

#include "base/clock.h"
#include "control/targets.h"

bool holds_have(const struct target *target, const struct python *python)
{
	vec_for(hold, &target->holds) {
		if ((*hold)->python == python)
			return true;
	}
	return false;
}

/* NULL sets `error`. */
static struct hold *hold_new(struct targets *targets, pid_t pid, struct python *python,
			     bool is_sampled, int *error)
{
	struct interpreter_probes *probes =
		is_sampled ? &python->collector_probes : &python->probes;
	struct attachment_list attachments = {0};
	struct hold *hold;

	*error = probes->file.offsets.count
			 ? interpreter_probes_attach(targets->tracer, probes, pid, &attachments)
			 : 0;
	if (*error) {
		attachments_release(targets->tracer, &attachments);
		return NULL;
	}
	hold = alloc_zeroed(1, sizeof(*hold));
	*hold = (struct hold){python, is_sampled, attachments, 1};
	return hold;
}

int holds_add(struct targets *targets, struct target *target, struct python *python)
{
	struct hold *hold;
	int error = python_register(python, targets->tracer);

	if (error || (holds_have(target, python) && target->unsure_until != NEVER))
		return error;
	resolver_add_interpreter(pipeline_lock(targets->pipeline), python->probes.index,
				 python->interpreter);
	pipeline_unlock(targets->pipeline);
	hold = hold_new(targets, target->pid, python, target->is_sampled, &error);
	if (hold)
		vec_push(&target->holds, hold);
	target->unsure_until = MIN(target->unsure_until, clock_now());
	return error;
}

void holds_inherit(const struct target *origin, struct target *target)
{
	vec_for(hold, &origin->holds) {
		(*hold)->users++;
		vec_push(&target->holds, *hold);
	}
}

static void hold_release(struct targets *targets, struct hold *hold)
{
	if (--hold->users)
		return;
	attachments_release(targets->tracer, &hold->attachments);
	free(hold);
}

void holds_release(struct targets *targets, struct target *target)
{
	vec_for(hold, &target->holds)
		hold_release(targets, *hold);
	vec_free(&target->holds);
}

/* Inherited events go only all together, so each relative first gets events of its own. */
static void stop_sharing(struct targets *targets, const struct target *owner, struct hold *shared)
{
	map_for(entry, &targets->by_serial) {
		struct target *relative = entry->pointer;

		vec_for(hold, &relative->holds) {
			int error;
			struct hold *own =
				relative != owner && *hold == shared
					? hold_new(targets, relative->pid, shared->python,
						   shared->is_sampled, &error)
					: NULL;

			if (own) {
				shared->users--;
				*hold = own;
			}
		}
	}
}

void holds_withdraw(struct targets *targets, struct target *target)
{
	vec_for(hold, &target->holds)
		stop_sharing(targets, target, *hold);
	holds_release(targets, target);
}
