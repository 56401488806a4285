#include "profile/report.h"

#include <assert.h>

#include "base/clock.h"
#include "profile/findings.h"

#define MAX_SLOWDOWN 100
/* Calibration runs hot, in a loop, so it is never surer than this of a real program's costs. */
#define LEAST_UNCERTAINTY_PERCENT 20
/* A process whose overhead is less than this part of the trace does not set the slowdown. */
#define NOTICEABLE_PART 10000

const char *report_node_name(const struct report_node *node)
{
	return node->symbol ? node->symbol->name : node->thread.name;
}

enum kind report_node_kind(const struct report_node *node)
{
	return node->symbol ? node->symbol->kind : KIND_THREAD;
}

const struct report_node *report_python_caller(const struct report_process *process,
					       const struct report_node *node)
{
	while (node->symbol && node->symbol->kind != KIND_PYTHON)
		node = &process->nodes.items[node->parent];
	return node;
}

const struct report_process *report_stepper(const struct report *report)
{
	const struct report_process *found = NULL;

	vec_for(process, &report->processes) {
		if (process->steps.count > (found ? found->steps.count : 0))
			found = process;
	}
	return found;
}

double slowdown_of(uint64_t elapsed, uint64_t overhead)
{
	if (!overhead)
		return 1;
	return MIN((double)elapsed / (double)MAX(less(elapsed, overhead), 1), MAX_SLOWDOWN);
}

void report_walk(const struct report_process *process, node_visitor *visit, void *context)
{
	const struct report_node *nodes = process->nodes.items;

	vec_for(root, &process->nodes) {
		const struct report_node *node = root;
		bool is_leaving = false;

		while (root->parent == NO_NODE) {
			visit(context, node, is_leaving);
			if (!is_leaving && node->first_child) {
				node = &nodes[node->first_child];
			} else if (!is_leaving) {
				is_leaving = true;
			} else if (node == root) {
				break;
			} else {
				is_leaving = !node->next_sibling;
				node = &nodes[is_leaving ? node->parent : node->next_sibling];
			}
		}
	}
}

uint64_t percentile_of(const struct histogram *durations, const struct tally *tally,
		       unsigned percent)
{
	return MIN(histogram_percentile(durations, percent), tally->longest);
}

static void end_open_calls(const struct thread_profile *thread, uint64_t now,
			   struct report_process *process)
{
	const struct node *sources = thread->process->nodes.items;
	struct tally *top = &process->nodes.items[thread->current].own;

	if (!thread_is_timed(thread))
		return;
	top->time += less(now, thread->time);
	if (thread->state != STATE_RUNNING)
		top->waits[thread->state] += less(now, thread->time);
	for (uint32_t index = thread->current;
	     index != thread->root &&
	     !(thread->process->info.is_sampled && sources[index].is_python);
	     index = sources[index].parent) {
		uint64_t duration = less(less(now, sources[index].entered),
					 thread->overhead - sources[index].overhead_at_entry);
		struct tally *own = &process->nodes.items[index].own;

		own->longest = MAX(own->longest, duration);
		own->long_calls += duration >= LONG_CALL;
		if (sources[index].waits_for_gpu && sources[index].last_line)
			map_add(&process->nodes.items[index].line_times,
				(uint64_t)sources[index].last_line, duration);
	}
}

static void copy_nodes(const struct profile *profile, const struct process_profile *from,
		       uint64_t now, struct report_process *process)
{
	vec_extend(&process->nodes, from->nodes.count);
	for (size_t index = 0; index < from->nodes.count; index++) {
		const struct node *source = &from->nodes.items[index];
		struct report_node *node = &process->nodes.items[index];
		const struct thread_profile *thread;

		node->parent = source->parent;
		node->root = source->root;
		tally_add(&node->own, &source->tally);
		histogram_merge(&node->durations, &source->durations);
		node->lines = map_copy(&source->lines);
		node->line_times = map_copy(&source->line_times);
		if (source->parent != NO_NODE) {
			node->symbol_id = source->symbol;
			node->symbol = profile->symbols.items[source->symbol];
			continue;
		}
		thread = map_get_pointer(&profile->threads, source->symbol);
		node->thread = thread->info;
	}
	vec_for(node, &from->nodes) {
		if (node->parent == NO_NODE)
			end_open_calls(map_get_pointer(&profile->threads, node->symbol), now,
				       process);
	}
}

/* Probes cost only while a thread runs. */
static void take_out_overhead(struct report_process *process)
{
	vec_for(node, &process->nodes) {
		node->own.overhead = MIN(node->own.overhead, tally_running(&node->own));
		node->own.time -= node->own.overhead;
	}
}

static void totals_add(struct totals *sum, const struct totals *part)
{
	sum->time += part->time;
	sum->overhead += part->overhead;
	sum->samples += part->samples;
	for (enum state state = STATE_RUNNABLE; state < STATES; state++)
		sum->waits[state] += part->waits[state];
}

static void add_up(struct report_process *process)
{
	process->total = process->overhead = process->calls = 0;
	for (size_t index = process->nodes.count; index-- > 0;) {
		struct report_node *node = &process->nodes.items[index];
		struct totals own = {node->own.time, node->own.overhead, node->own.samples};

		memcpy(own.waits, node->own.waits, sizeof(own.waits));
		totals_add(&node->total, &own);
		node->total_calls += node->own.calls;
		if (node->parent == NO_NODE) {
			process->total += node->total.time;
			process->overhead += node->total.overhead;
			process->calls += node->total_calls;
		} else {
			totals_add(&process->nodes.items[node->parent].total, &node->total);
			process->nodes.items[node->parent].total_calls += node->total_calls;
		}
	}
}

static int compare_totals(const void *left, const void *right)
{
	const struct report_node *a = *(struct report_node *const *)left,
				 *b = *(struct report_node *const *)right;

	return a->total.time != b->total.time ? COMPARE(a->total.time, b->total.time)
					      : COMPARE(b, a);
}

static void link_children(struct report_process *process)
{
	VEC(struct report_node *) order = {0};

	vec_for(node, &process->nodes) {
		if (node->parent != NO_NODE)
			vec_push(&order, node);
	}
	vec_sort(&order, compare_totals);
	vec_for(node, &order) {
		struct report_node *parent = &process->nodes.items[(*node)->parent];

		(*node)->next_sibling = parent->first_child;
		parent->first_child = (uint32_t)(*node - process->nodes.items);
	}
	vec_free(&order);
}

struct function_table {
	struct report_process *process;
	struct map indexes;
	VEC(uint32_t) open; /* for each function, how often it is on the path */
};

/* A pool's spare threads would otherwise head the list of what costs most. */
static bool is_idle(const struct report_process *process, const struct report_node *thread)
{
	return process->calls && thread->thread.tid != process->info.pid &&
	       thread->total.waits[STATE_BLOCKED] > thread->total.time - thread->total.time / 100;
}

static void add_to_function(void *context, const struct report_node *node, bool is_leaving)
{
	struct function_table *table = context;
	size_t number = map_get(&table->indexes, node->symbol_id);
	struct report_function *function;

	if (!node->symbol)
		return;
	if (!number) {
		vec_push(&table->process->functions,
			 (struct report_function){node->symbol, node->symbol_id});
		vec_push(&table->open, 0);
		number = table->open.count;
		map_set(&table->indexes, node->symbol_id, number);
	}
	assert(table->open.items);
	function = &table->process->functions.items[number - 1];
	if (is_leaving) {
		table->open.items[number - 1]--;
		return;
	}
	tally_add(&function->own, &node->own);
	histogram_merge(&function->durations, &node->durations);
	if (table->open.items[number - 1]++ == 0)
		totals_add(&function->total, &node->total);
	if (node->is_idle) {
		function->idle += node->own.time;
		table->process->idle += node->own.time;
	}
}

static int compare_functions(const void *left, const void *right)
{
	const struct report_function *a = left, *b = right;
	uint64_t of_a = a->own.time - a->idle, of_b = b->own.time - b->idle;

	return of_a != of_b ? COMPARE(of_b, of_a) : COMPARE(a->symbol_id, b->symbol_id);
}

static void list_functions(struct report_process *process)
{
	struct function_table table = {.process = process};

	vec_for(node, &process->nodes)
		node->is_idle = is_idle(process, &process->nodes.items[node->root]);
	report_walk(process, add_to_function, &table);
	vec_sort(&process->functions, compare_functions);
	map_free(&table.indexes);
	vec_free(&table.open);
}

static void note_overhead(struct report *report, const struct report_process *process)
{
	uint64_t longest = process->info.is_sampled ? report->duration : 0;
	double slowdown;

	vec_for(node, &process->nodes) {
		if (!node->symbol)
			longest = MAX(longest, node->total.time + node->total.overhead);
	}
	/* Threads that run side by side may owe more between them than any one has lasted. */
	slowdown = slowdown_of(process->overhead < longest ? longest
							   : process->total + process->overhead,
			       process->overhead);
	report->calls += process->calls;
	if (slowdown > report->slowdown &&
	    process->overhead >= report->duration / NOTICEABLE_PART) {
		report->slowdown = slowdown;
		report->uncertainty =
			process->overhead / 100 *
			MAX(report->info.uncertainty_percent, LEAST_UNCERTAINTY_PERCENT);
	}
}

static void add_process(struct report *report, const struct profile *profile,
			const struct process_profile *from, const struct narrowing *narrowing)
{
	struct report_process process = {.info = from->info};

	copy_nodes(profile, from, profile->start + report->duration, &process);
	take_out_overhead(&process);
	add_up(&process);
	link_children(&process);
	note_overhead(report, &process);
	find_split(&process);
	find_stalls(&process);
	process.steps.function = profile->symbols.items[from->steps.symbol];
	find_step_causes(&from->steps, &process);
	vec_for(gap, &from->gaps)
		vec_push(&process.gaps, *gap);
	process.is_narrowed = narrowing->only.count || narrowing->skip.count || narrowing->depth;
	if (process.is_narrowed || narrowing->drops_idle) {
		narrow(&process, narrowing);
		add_up(&process);
		link_children(&process);
	}
	list_functions(&process);
	summarise_gpu(&process);
	vec_push(&report->processes, process);
}

struct report *report_new(const struct profile *profile, uint64_t now,
			  const struct narrowing *narrowing)
{
	struct report *report = alloc_zeroed(1, sizeof(*report));
	struct map last_with_pid = {0};

	report->info = profile->info;
	report->duration = less(MAX(now, profile->end), profile->start);
	report->lost_events = profile->lost_events;
	report->samples = profile->samples;
	report->slowdown = 1;
	vec_for(process, &profile->processes)
		map_set_pointer(&last_with_pid, (uint64_t)(*process)->info.pid, *process);
	/* A wrapper that soon execs Python may have been taken for the Python. */
	vec_for(process, &profile->processes) {
		if ((*process)->nodes.count ||
		    map_get_pointer(&last_with_pid, (uint64_t)(*process)->info.pid) == *process)
			add_process(report, profile, *process, narrowing);
	}
	map_free(&last_with_pid);
	list_warnings(profile, report);
	return report;
}

void report_nodes_free(struct report_nodes *nodes)
{
	vec_for(node, nodes) {
		histogram_free(&node->durations);
		map_free(&node->lines);
		map_free(&node->line_times);
	}
	vec_free(nodes);
}

void report_free(struct report *report)
{
	if (!report)
		return;
	vec_for(process, &report->processes) {
		report_nodes_free(&process->nodes);
		vec_for(function, &process->functions)
			histogram_free(&function->durations);
		vec_free(&process->functions);
		vec_free(&process->split);
		vec_free(&process->gpu.waits);
		vec_free(&process->stalls);
		vec_free(&process->steps.list);
		vec_free(&process->gaps);
	}
	vec_free(&report->processes);
	vec_free(&report->warnings);
	vec_free(&report->brief_warnings);
	free(report->metrics);
	free(report);
}
