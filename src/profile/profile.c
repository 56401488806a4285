#include "profile/profile.h"

#include "base/intern.h"
#include "profile/calls.h"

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
	vec_free(&process->spare_threads);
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

static void define_process(struct profile *profile, const struct record *record)
{
	struct process_profile *process =
		map_get_pointer(&profile->processes_by_id, record->process);

	if (!process && profile->processes.count >= MAX_PROFILED_PROCESSES) {
		profile->is_truncated = true;
		return;
	}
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

static struct thread_profile *reuse_thread(struct profile *profile, struct process_profile *process,
					   uint32_t id)
{
	struct thread_profile *thread =
		process->spare_threads.items[--process->spare_threads.count];
	struct node *root = &process->nodes.items[thread->root];

	map_remove(&profile->threads, root->symbol);
	profile->last_thread = NULL;
	root->symbol = id;
	return thread;
}

/* A server that starts a thread for each request would otherwise fill the tree in seconds. */
static struct thread_profile *add_thread(struct profile *profile, struct process_profile *process,
					 uint32_t id)
{
	struct thread_profile *thread;

	if (process->spare_threads.count) {
		thread = reuse_thread(profile, process, id);
	} else if (profile->node_count < profile->max_nodes) {
		thread = alloc_zeroed(1, sizeof(*thread));
		thread->process = process;
		thread->root = thread->current = profile_add_node(profile, process, NO_NODE, id);
		thread->is_pooled =
			process->ended_threads >= MAX_ENDED_THREADS ||
			(process->ended_threads && profile->node_count > profile->max_nodes / 4);
	} else {
		profile->is_truncated = true;
		return NULL;
	}
	process->pooled_threads += thread->is_pooled;
	thread->time = profile->start;
	thread->state = STATE_RUNNING;
	map_set_pointer(&profile->threads, id, thread);
	return thread;
}

static void define_thread(struct profile *profile, const struct record *record)
{
	struct thread_profile *thread = map_get_pointer(&profile->threads, record->thread);
	struct process_profile *process =
		map_get_pointer(&profile->processes_by_id, record->thread_info->process);

	if (!thread && process)
		thread = add_thread(profile, process, record->thread);
	if (thread && thread->is_pooled)
		thread->info =
			(struct thread_info){thread->process->id, 0, intern("later threads")};
	else if (thread)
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
		profile_take_call(profile, record);
	}
}

struct sink profile_sink(struct profile *profile)
{
	return (struct sink){take, profile};
}
