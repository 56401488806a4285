#include "profile/profile.h"

#include "base/clock.h"

#define MAX_WARNINGS 200

struct profile *profile_new(void)
{
	struct profile *profile = alloc_zeroed(1, sizeof(*profile));

	vec_push(&profile->symbols, NULL);
	profile->max_nodes = MAX_NODES;
	return profile;
}

static void forget_figures(struct process_profile *process)
{
	vec_for(node, &process->nodes) {
		node->tally = (struct tally){0};
		histogram_free(&node->durations);
		map_free(&node->lines);
		map_free(&node->line_times);
	}
	steps_forget(&process->steps);
	vec_free(&process->gaps);
}

void profile_restart(struct profile *profile, uint64_t now)
{
	vec_for(process, &profile->processes)
		forget_figures(*process);
	map_for(entry, &profile->threads) {
		struct thread_profile *thread = entry->pointer;

		thread->time = MAX(thread->time, now);
		thread->lost_events = 0;
	}
	profile->start = now;
	profile->warnings.count = profile->dropped_warnings = 0;
	profile->lost_events = profile->samples = 0;
}

static void process_free(struct process_profile *process)
{
	forget_figures(process);
	steps_free(&process->steps);
	vec_free(&process->nodes);
	map_free(&process->children);
	free(process);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	vec_for(symbol, &profile->symbols)
		free(*symbol);
	vec_for(process, &profile->processes)
		process_free(*process);
	vec_free(&profile->symbols);
	vec_free(&profile->processes);
	vec_free(&profile->warnings);
	map_free(&profile->processes_by_id);
	map_free_pointers(&profile->threads);
	free(profile);
}

static uint32_t add_node(struct profile *profile, struct process_profile *process, uint32_t parent,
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
		child = add_node(profile, process, parent, symbol);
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
	node->first_entered = MIN(node->first_entered, thread->time);
	node->overhead_at_entry = thread->overhead;
	node->was_found_running = record->flags & ENTER_FOUND_RUNNING;
	if (node->was_found_running)
		return;
	thread->process->steps.launches += node->is_launch;
	node->tally.calls++;
	node->tally.resumes += record->flags & ENTER_RESUMED;
	if (record->line || record->amount || node->last_line || node->last_bytes)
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
	node->tally.unseen_ends += record->flags & EXIT_UNSEEN;
	node->tally.longest = MAX(node->tally.longest, duration);
	node->tally.long_calls += duration >= LONG_CALL;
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

	for (uint32_t i = 0; i < sample->depth; i++) {
		uint32_t child = child_of(profile, thread->process, index, sample->symbols[i]);

		profile->is_truncated |= !child;
		if (!child)
			break;
		index = child;
	}
	thread->process->nodes.items[index].tally.samples++;
	thread->process->nodes.items[index].tally.time += sample->weight;
	profile->samples++;
}

static void take_from_thread(struct profile *profile, const struct record *record)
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
	}
}

static void define_process(struct profile *profile, const struct record *record)
{
	struct process_profile *process =
		map_get_pointer(&profile->processes_by_id, record->process);

	if (!process) {
		process = alloc_zeroed(1, sizeof(*process));
		process->id = record->process;
		vec_push(&profile->processes, process);
		map_set_pointer(&profile->processes_by_id, record->process, process);
	}
	process->info = *record->process_info;
}

static void forget_process(struct profile *profile, size_t index)
{
	struct process_profile *process = profile->processes.items[index];

	vec_for(node, &process->nodes) {
		if (node->parent == NO_NODE) {
			free(map_get_pointer(&profile->threads, node->symbol));
			map_remove(&profile->threads, node->symbol);
		}
	}
	profile->last_thread = NULL;
	profile->node_count -= process->nodes.count;
	profile->ended_processes--;
	profile->forgotten_processes += process->nodes.count > 0;
	map_remove(&profile->processes_by_id, process->id);
	process_free(process);
	profile->processes.count--;
	memmove(&profile->processes.items[index], &profile->processes.items[index + 1],
		(profile->processes.count - index) * vec_item_size(&profile->processes));
}

static void end_process(struct profile *profile, uint32_t id)
{
	struct process_profile *process = map_get_pointer(&profile->processes_by_id, id);

	if (!process || process->has_ended || !profile->info.is_endless)
		return;
	process->has_ended = true;
	profile->ended_processes++;
	for (size_t index = 0;
	     index < profile->processes.count && (profile->ended_processes > MAX_ENDED_PROCESSES ||
						  profile->node_count > profile->max_nodes / 2);) {
		if (profile->processes.items[index]->has_ended)
			forget_process(profile, index);
		else
			index++;
	}
}

static void define_thread(struct profile *profile, const struct record *record)
{
	struct thread_profile *thread = map_get_pointer(&profile->threads, record->thread);
	struct process_profile *process =
		map_get_pointer(&profile->processes_by_id, record->thread_info->process);

	if (!process)
		return;
	if (!thread && profile->node_count >= profile->max_nodes) {
		profile->is_truncated = true;
		return;
	}
	if (!thread) {
		thread = alloc_zeroed(1, sizeof(*thread));
		thread->process = process;
		thread->time = profile->start;
		thread->root = thread->current =
			add_node(profile, process, NO_NODE, record->thread);
		map_set_pointer(&profile->threads, record->thread, thread);
	}
	thread->info = *record->thread_info;
}

static void define_symbol(struct profile *profile, const struct record *record)
{
	struct symbol *symbol = alloc_zeroed(1, sizeof(*symbol));

	*symbol = *record->symbol_info;
	vec_push(&profile->symbols, symbol);
}

/* A library that is found in several stages has one window, as long as all of them. */
static void add_gap(struct profile *profile, const struct record *record)
{
	struct process_profile *process =
		map_get_pointer(&profile->processes_by_id, record->process);

	if (!process)
		return;
	vec_for(gap, &process->gaps) {
		if (gap->library == record->gap->library) {
			gap->duration += record->gap->duration;
			return;
		}
	}
	vec_push(&process->gaps, *record->gap);
}

static void add_warning(struct profile *profile, const char *text)
{
	vec_for(known, &profile->warnings) {
		if (*known == text)
			return;
	}
	if (profile->warnings.count < MAX_WARNINGS)
		vec_push(&profile->warnings, text);
	else
		profile->dropped_warnings++;
}

static void take(void *context, const struct record *record)
{
	struct profile *profile = context;

	profile->end = MAX(profile->end, record->time);
	switch (record->type) {
	case RECORD_SYMBOL:
		define_symbol(profile, record);
		break;
	case RECORD_PROCESS:
		define_process(profile, record);
		break;
	case RECORD_THREAD:
		define_thread(profile, record);
		break;
	case RECORD_PROCESS_END:
		end_process(profile, record->process);
		break;
	case RECORD_GAP:
		add_gap(profile, record);
		break;
	case RECORD_WARNING:
		add_warning(profile, record->text);
		break;
	case RECORD_START:
		profile->info = *record->trace_info;
		profile->max_nodes = profile->info.is_endless ? MAX_ENDLESS_NODES : MAX_NODES;
		break;
	case RECORD_END:
		profile->lost_events = MAX(profile->lost_events, record->amount);
		break;
	default:
		take_from_thread(profile, record);
	}
}

struct sink profile_sink(struct profile *profile)
{
	return (struct sink){take, profile};
}
