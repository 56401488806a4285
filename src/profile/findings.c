#include "profile/findings.h"

#include "base/intern.h"
#include "base/text.h"

static void add_part(struct split *split, const char *name, enum part_kind kind, uint64_t time,
		     bool is_main)
{
	struct part *found = NULL;

	if (!time)
		return;
	vec_for(part, split)
		found = part->name == name && part->kind == kind ? part : found;
	if (!found) {
		vec_push(split, (struct part){name, kind});
		found = &vec_last(split);
	}
	found->time += time;
	found->main_time += is_main ? time : 0;
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return a->main_time != b->main_time ? COMPARE(b->main_time, a->main_time)
					    : COMPARE(b->time, a->time);
}

/* Time that is off the CPU counts as such, except in CUDA's calls and in collections. */
void find_split(struct report_process *process)
{
	const char *python = intern("Python"), *cuda = intern("CUDA calls"),
		   *gc = intern("garbage collection");
	const char *waits[STATES] = {NULL, intern("waiting for a CPU"),
				     intern("waiting for the GIL"), intern("blocked")};
	static const enum part_kind wait_kinds[STATES] = {PART_PYTHON, PART_CPU_WAIT, PART_GIL,
							  PART_BLOCKED};

	vec_for(node, &process->nodes) {
		bool is_main = process->nodes.items[node->root].thread.tid == process->info.pid;
		enum kind kind = report_node_kind(node);

		if (kind == KIND_CUDA && waits_for_gpu(process, node)) {
			add_part(&process->split, intern("waiting for the GPU"), PART_GPU_WAIT,
				 node->own.time, is_main);
			continue;
		}
		if (kind == KIND_CUDA || kind == KIND_GC) {
			add_part(&process->split, kind == KIND_GC ? gc : cuda,
				 kind == KIND_GC ? PART_GC : PART_CUDA, node->own.time, is_main);
			continue;
		}
		if (kind == KIND_NATIVE)
			add_part(&process->split, node->symbol->file, PART_LIBRARY,
				 tally_running(&node->own), is_main);
		else
			add_part(&process->split, python, PART_PYTHON, tally_running(&node->own),
				 is_main);
		for (enum state state = STATE_RUNNABLE; state < STATES; state++)
			add_part(&process->split, waits[state], wait_kinds[state],
				 node->own.waits[state], is_main);
	}
	vec_sort(&process->split, compare_parts);
}

const char *part_kind_name(enum part_kind kind)
{
	static const char *const names[] = {"python", "native", "cuda",	    "gpu_wait",
					    "gc",     "gil",	"cpu_wait", "blocked"};

	return names[kind];
}

static bool is_of_event_loop(const struct symbol *symbol)
{
	const char *file = symbol && symbol->kind != KIND_GIL ? symbol->file : NULL;

	return file && (strstr(file, "/asyncio/") || text_starts_with(file, "_asyncio") ||
			text_starts_with(symbol->name, "Context."));
}

/* uvloop runs its callbacks from native code. */
static bool runs_callbacks(const struct symbol *symbol)
{
	if (symbol->kind == KIND_NATIVE)
		return text_starts_with(symbol->name, "Loop.run_");
	return symbol->kind == KIND_PYTHON && text_ends_with(symbol->name, "_run") &&
	       text_ends_with(symbol->file, "/asyncio/events.py");
}

static bool is_callback(const struct report_process *process, const struct report_node *node)
{
	if (is_of_event_loop(node->symbol) || node->symbol->kind > KIND_NATIVE)
		return false;
	do {
		node = &process->nodes.items[node->parent];
		if (node->symbol && runs_callbacks(node->symbol))
			return true;
	} while (is_of_event_loop(node->symbol));
	return false;
}

static const struct report_node *longest_child(const struct report_process *process,
					       const struct report_node *node)
{
	const struct report_node *longest = NULL;

	for (uint32_t index = node->first_child; index;
	     index = process->nodes.items[index].next_sibling) {
		if (!longest || process->nodes.items[index].own.longest > longest->own.longest)
			longest = &process->nodes.items[index];
	}
	return longest && longest->own.longest >= node->own.longest / 2 ? longest : NULL;
}

static int compare_stalls(const void *left, const void *right)
{
	return COMPARE(((const struct stall *)right)->longest,
		       ((const struct stall *)left)->longest);
}

void find_stalls(struct report_process *process)
{
	vec_for(node, &process->nodes) {
		struct stall stall = {node->symbol, node->symbol, NULL, node->own.long_calls,
				      node->own.longest};

		if (!node->symbol || !node->own.long_calls || !is_callback(process, node))
			continue;
		for (const struct report_node *inner = node;
		     (inner = longest_child(process, inner));) {
			stall.inside = inner->symbol->kind == KIND_PYTHON ? NULL : inner->symbol;
			stall.function = stall.inside ? stall.function : inner->symbol;
		}
		vec_push(&process->stalls, stall);
	}
	vec_sort(&process->stalls, compare_stalls);
}
