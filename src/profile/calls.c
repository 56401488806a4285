#include "profile/calls.h"

#include "base/clock.h"

uint32_t profile_add_node(struct profile *profile, struct process_profile *process, uint32_t parent,
			  uint32_t symbol)
{
	struct node node = {.parent = parent,
			    .symbol = symbol,
			    .root = (uint32_t)process->nodes.count,
			    .first_entered = NEVER};

	if (parent != NO_NODE) {
		const struct symbol *called = profile->symbols.items[symbol];

		node.root = process->nodes.items[parent].root;
		node.ends_step = symbol_ends_step(
			called,
			parent == node.root
				? NULL
				: profile->symbols.items[process->nodes.items[parent].symbol],
			profile->info.step_function);
		node.is_python = called->kind == KIND_PYTHON;
		node.is_launch =
			called->kind == KIND_KERNEL && !(called->traits & SYMBOL_IS_CAPTURED);
		node.waits_for_gpu = called->traits & SYMBOL_WAITS_FOR_GPU;
	}
	vec_push(&process->nodes, node);
	profile->node_count++;
	return (uint32_t)process->nodes.count - 1;
}

/* 0 if the tree is full. */
static uint32_t child_of(struct profile *profile, struct process_profile *process, uint32_t parent,
			 uint32_t symbol)
{
	uint32_t child = process->nodes.items[parent].last_child;

	if (child && process->nodes.items[child].symbol == symbol)
		return child;
	child = (uint32_t)map_get(&process->children, map_pair(parent, symbol));
	if (!child && profile->node_count < profile->max_nodes) {
		child = profile_add_node(profile, process, parent, symbol);
		map_set(&process->children, map_pair(parent, symbol), child);
	}
	process->nodes.items[parent].last_child = child;
	return child;
}

static struct node *current_node(struct thread_profile *thread)
{
	return &thread->process->nodes.items[thread->current];
}

bool thread_is_timed(const struct thread_profile *thread)
{
	const struct process_profile *process = thread->process;

	return thread->current != thread->root &&
	       !(process->info.is_sampled && process->nodes.items[thread->current].is_python);
}

/* Half of a probe's cost falls before its timestamp and half after, so each gap holds one whole. */
static void advance(struct thread_profile *thread, const struct record *record)
{
	uint64_t elapsed = less(record->time, thread->time);

	if (thread_is_timed(thread)) {
		struct tally *tally = &current_node(thread)->tally;

		tally->time += elapsed;
		tally->overhead += record->cost;
		if (thread->state != STATE_RUNNING)
			tally->waits[thread->state] += elapsed;
	}
	if (thread->process->steps.symbol) {
		struct step_share *share = steps_share(thread->process, thread->current);

		share->time += (int64_t)elapsed - record->cost;
		share->waiting += thread->state == STATE_BLOCKED ? (int64_t)elapsed : 0;
		share->queued += thread->state == STATE_RUNNABLE ? (int64_t)elapsed : 0;
	}
	thread->overhead += record->cost;
	thread->process->overhead += record->cost;
	thread->time = MAX(thread->time, record->time);
}

static void note_arguments(struct node *node, const struct record *record)
{
	node->had_arguments = record->line || record->amount;
	node->last_line = record->line;
	node->last_bytes = record->amount;
	node->tally.bytes += record->amount;
	if (record->line)
		map_add(&node->lines, (uint64_t)record->line, 1);
}

static void enter(struct profile *profile, struct thread_profile *thread,
		  const struct record *record)
{
	uint32_t child = thread->dropped_depth ? 0
					       : child_of(profile, thread->process, thread->current,
							  record->symbol);
	struct node *node;

	if (!child) {
		thread->dropped_depth++;
		profile->is_truncated = true;
		return;
	}
	thread->current = child;
	node = current_node(thread);
	node->entered = thread->time;
	if (!node->was_entered) {
		node->first_entered = thread->time;
		node->began_unseen = record->flags & ENTER_FOUND_RUNNING;
	}
	node->was_entered = true;
	node->overhead_at_entry = thread->overhead;
	node->was_found_running = record->flags & ENTER_FOUND_RUNNING;
	if (node->was_found_running)
		return;
	thread->process->steps.launches += node->is_launch;
	node->tally.calls++;
	if (record->flags & ENTER_RESUMED)
		node->tally.resumes++;
	if (record->line || record->amount || node->had_arguments)
		note_arguments(node, record);
	profile->calls++;
}

static void leave(struct thread_profile *thread, const struct record *record)
{
	uint32_t index = thread->current;
	struct node *node = current_node(thread);
	uint64_t duration =
		less(thread->time - node->entered, thread->overhead - node->overhead_at_entry);

	if (thread->dropped_depth) {
		thread->dropped_depth--;
		return;
	}
	if (!thread_is_timed(thread)) {
		thread->current = index == thread->root ? index : node->parent;
		return;
	}
	if (record->flags & EXIT_UNSEEN)
		node->tally.unseen_ends++;
	node->tally.longest = MAX(node->tally.longest, duration);
	if (duration >= LONG_CALL)
		node->tally.long_calls++;
	if (!node->was_found_running)
		histogram_add(&node->durations, duration);
	if (record->flags & EXIT_FAILED && node->tally.calls) {
		node->tally.failures++;
		node->tally.failed_bytes += node->last_bytes;
	}
	if (node->waits_for_gpu && node->last_line)
		map_add(&node->line_times, (uint64_t)node->last_line, duration);
	thread->current = node->parent;
	if (node->ends_step && !(record->flags & EXIT_CUT_SHORT))
		steps_end_one(thread, index);
}

static void add_sample(struct profile *profile, struct thread_profile *thread,
		       const struct sample *sample)
{
	uint32_t index = thread->root;
	struct tally *tally;

	for (uint32_t i = 0; i < sample->depth; i++) {
		uint32_t child = child_of(profile, thread->process, index, sample->symbols[i]);

		profile->is_truncated |= !child;
		if (!child)
			break;
		index = child;
	}
	tally = &thread->process->nodes.items[index].tally;
	tally->time += sample->weight;
	if (sample_is_wait(profile, sample)) {
		tally->waits[STATE_GIL] += sample->weight;
		return;
	}
	tally->samples++;
	profile->samples++;
}

void profile_take_call(struct profile *profile, const struct record *record)
{
	struct thread_profile *thread = profile->last_thread;

	if (!thread || profile->last_thread_id != record->thread) {
		thread = profile->last_thread = map_get_pointer(&profile->threads, record->thread);
		profile->last_thread_id = record->thread;
		if (!thread)
			return;
	}
	advance(thread, record);
	if (record->type == RECORD_ENTER) {
		enter(profile, thread, record);
	} else if (record->type == RECORD_EXIT) {
		leave(thread, record);
	} else if (record->type == RECORD_SAMPLE) {
		add_sample(profile, thread, record->sample);
	} else if (record->type == RECORD_STATE) {
		thread->state = record->flags;
	} else if (record->type == RECORD_LOSS) {
		thread->lost_events += record->amount;
		profile->lost_events += record->amount;
	} else if (record->type == RECORD_THREAD_END) {
		thread->current = thread->root;
		thread->dropped_depth = 0;
		thread->process->ended_threads++;
		if (thread->is_pooled)
			vec_push(&thread->process->spare_threads, thread);
	}
}
