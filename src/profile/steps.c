#include "profile/steps.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/profile.h"

#define MAX_SHARES 16384

/* Names are without their classes, as they are before 3.11. */
static const struct {
	const char *file;
	const char *name;
	const char
		*namesake_users; /* modules there call another function of this name as they load */
} framework_steps[] = {
	/* PyTorch wraps every optimizer's step() in this. */
	{"/torch/optim/optimizer.py", "wrapper", "/torch/optim/"},
	/* Keras compiles train_step away, but runs its callbacks after each batch. */
	{"keras/src/callbacks/callback_list.py", "on_train_batch_end"},
	{"keras/src/callbacks.py", "on_train_batch_end"},
	{"keras/callbacks.py", "on_train_batch_end"},
};

static bool is_module_in(const struct symbol *symbol, const char *folder)
{
	return folder && symbol && symbol->kind == KIND_PYTHON &&
	       strcmp(symbol->name, "<module>") == 0 && strstr(symbol->file, folder);
}

bool symbol_ends_step(const struct symbol *symbol, const struct symbol *caller, const char *glob)
{
	const char *last = strrchr(symbol->name, '.');

	last = last ? last + 1 : symbol->name;
	if (symbol->kind == KIND_GIL || symbol->kind == KIND_KERNEL)
		return false;
	if (glob) {
		const char *asked = strrchr(glob, '.');

		/* "Trainer.step" must also work where the interpreter has only "step". */
		return fnmatch(glob, symbol->name, 0) == 0 || fnmatch(glob, last, 0) == 0 ||
		       (asked && last == symbol->name && strcmp(asked + 1, last) == 0);
	}
	for (size_t i = 0; i < COUNT_OF(framework_steps) && symbol->kind == KIND_PYTHON; i++) {
		if (strcmp(last, framework_steps[i].name) == 0 &&
		    text_ends_with(symbol->file, framework_steps[i].file))
			return !is_module_in(caller, framework_steps[i].namesake_users);
	}
	return false;
}

struct step_share *steps_share(struct process_profile *process, uint32_t node)
{
	uint32_t *number = &process->nodes.items[node].step_share;

	if (!*number) {
		vec_push(&process->steps.current, (struct step_share){node});
		*number = (uint32_t)process->steps.current.count;
	}
	return &process->steps.current.items[*number - 1];
}

static void release(struct step *step)
{
	if (--step->keepers == 0)
		vec_free(&step->shares);
}

static void keep_if_slow(struct steps *steps, uint32_t index)
{
	struct step *list = steps->list.items;
	uint32_t *quickest = steps->slowest.items;

	if (steps->slowest.count < SLOW_STEPS_KEPT) {
		vec_push(&steps->slowest, index);
		list[index].keepers++;
		return;
	}
	vec_for(kept, &steps->slowest)
		quickest = list[*kept].duration < list[*quickest].duration ? kept : quickest;
	if (list[index].duration > list[*quickest].duration) {
		release(&list[*quickest]);
		*quickest = index;
		list[index].keepers++;
	}
}

/* Reservoir sampling, with dice that a replay throws the same. */
static void keep_if_drawn(struct steps *steps, uint32_t index)
{
	uint64_t slot = hash_mix(hash_mix(0, index), 1) % (index + 1);

	if (steps->typical.count < TYPICAL_STEPS_KEPT) {
		vec_push(&steps->typical, index);
	} else if (slot < TYPICAL_STEPS_KEPT) {
		release(&steps->list.items[steps->typical.items[slot]]);
		steps->typical.items[slot] = index;
	} else {
		return;
	}
	steps->list.items[index].keepers++;
}

static void add_step(struct process_profile *process, struct step step, uint32_t root)
{
	struct steps *steps = &process->steps;
	uint32_t index = (uint32_t)steps->list.count;

	steps->count++;
	steps->last_duration = step.duration;
	if (index >= MAX_STEPS)
		return;
	vec_push(&steps->list, step);
	keep_if_slow(steps, index);
	keep_if_drawn(steps, index);
	vec_for(share, &steps->current) {
		struct step *added = &vec_last(&steps->list);

		if (added->keepers && added->shares.count < MAX_SHARES &&
		    process->nodes.items[share->node].root == root)
			vec_push(&added->shares, *share);
	}
}

/* Nothing marks the first step's start. Until a second shows what a step is, it is that of `node`.
 */
static struct step first_step(struct thread_profile *thread, uint32_t node)
{
	struct process_profile *process = thread->process;
	const struct node *last = &process->nodes.items[node];

	for (uint32_t index = thread->root; index < process->nodes.count; index++) {
		const struct tally *tally = &process->nodes.items[index].tally;

		*steps_share(process, index) =
			(struct step_share){index, (int64_t)(tally->time - tally->overhead),
					    (int64_t)tally->waits[STATE_BLOCKED],
					    (int64_t)tally->waits[STATE_RUNNABLE]};
		process->nodes.items[index].first_step_overhead = tally->overhead;
	}
	return (struct step){
		last->entered, thread->time,
		less(thread->time - last->entered, thread->overhead - last->overhead_at_entry)};
}

/* It began when something that the second step calls first ran. That leaves out the set-up. */
static void settle_first_step(struct thread_profile *thread)
{
	struct process_profile *process = thread->process;
	struct step *first = &process->steps.list.items[0];
	uint64_t overhead = 0;
	size_t kept = 0;

	vec_for(share, &process->steps.current) {
		const struct node *node = &process->nodes.items[share->node];

		if (node->root != thread->root || node->entered < first->end)
			continue;
		first->start = MIN(first->start, node->first_entered);
		first->is_cut |= node->began_unseen && node->first_entered < first->end;
	}
	vec_for(share, &first->shares) {
		const struct node *node = &process->nodes.items[share->node];

		if (node->first_entered >= first->start) {
			overhead += node->first_step_overhead;
			first->shares.items[kept++] = *share;
		}
	}
	first->shares.count = kept;
	first->duration = less(first->end - first->start, overhead);
}

/* An optimizer may call another's step(), and a step function may be recursive. */
static bool is_nested(const struct process_profile *process, uint32_t node)
{
	const struct node *nodes = process->nodes.items;

	for (uint32_t above = nodes[node].parent; nodes[above].parent != NO_NODE;
	     above = nodes[above].parent) {
		if (nodes[above].ends_step)
			return true;
	}
	return false;
}

void steps_end_one(struct thread_profile *thread, uint32_t node)
{
	struct process_profile *process = thread->process;
	struct steps *steps = &process->steps;
	struct step step = {steps->last_end, MAX(thread->time, steps->last_end)};

	if (is_nested(process, node))
		return;
	if (!steps->symbol) {
		steps->symbol = process->nodes.items[node].symbol;
		step = first_step(thread, node);
	} else {
		step.duration =
			less(step.end - step.start, thread->overhead - thread->overhead_at_step);
		if (!steps->first_is_settled && steps->list.count)
			settle_first_step(thread);
		steps->first_is_settled = true;
	}
	step.tid = thread->info.tid;
	step.launches = steps->launches;
	add_step(process, step, thread->root);
	vec_for(share, &steps->current)
		process->nodes.items[share->node].step_share = 0;
	steps->current.count = 0;
	steps->launches = 0;
	steps->last_end = step.end;
	thread->overhead_at_step = thread->overhead;
}

void steps_forget(struct steps *steps)
{
	vec_for(step, &steps->list)
		vec_free(&step->shares);
	vec_free(&steps->list);
	vec_free(&steps->slowest);
	vec_free(&steps->typical);
	steps->count = 0;
}

void steps_free(struct steps *steps)
{
	steps_forget(steps);
	vec_free(&steps->current);
}
