/* The JSON report. Jansson writes each node in turn, so that no second tree is built in memory. */
#include "output/json.h"

#include "output/formats.h"

#define REPORT_VERSION 1

static void set_gpu_fields(json_t *object, const struct symbol *symbol, const struct tally *own)
{
	if (symbol->kind != KIND_CUDA && symbol->kind != KIND_KERNEL)
		return;
	json_set_number(object, "failed", own->failures);
	if (symbol->kind == KIND_KERNEL) {
		json_object_set_new(object, "grid", json_three(symbol->grid));
		json_object_set_new(object, "block", json_three(symbol->block));
		json_set_number(object, "stream", symbol->stream);
	} else if (symbol->grid[0]) {
		json_object_set_new(object, "shape", json_three(symbol->grid));
	}
	if (symbol->traits & SYMBOL_HAS_BYTES)
		json_set_number(object, "bytes", own->bytes);
	if (symbol->direction)
		json_set_text(object, "direction", direction_name(symbol->direction));
	if (symbol->traits & SYMBOL_IS_CAPTURED)
		json_object_set_new(object, "captured", json_true());
}

static void set_symbol(json_t *object, const struct symbol *symbol, const struct tally *own)
{
	json_set_text(object, "kind", kind_name(symbol->kind));
	json_set_text(object, "name", symbol->name);
	if (symbol->kind == KIND_GIL) {
		json_set_text(object, "holder", symbol->holder);
		json_set_text(object, "holder_thread", symbol->holder_thread);
	} else if (symbol->kind == KIND_GC) {
		json_object_set_new(object, "generation",
				    symbol->line < 0 ? json_null() : json_integer(symbol->line));
	} else if (symbol->kind == KIND_PYTHON) {
		json_set_text(object, "file", symbol->file);
		json_object_set_new(object, "line", json_integer(symbol->line));
	} else if (symbol->file) {
		json_set_text(object, "library", symbol->file);
	}
	set_gpu_fields(object, symbol, own);
}

static void set_figures(json_t *object, const struct tally *own, const struct totals *total,
			const struct histogram *durations)
{
	static const char *const waits[STATES] = {NULL, "cpu_wait_ns", "gil_wait_ns", "blocked_ns"};
	uint64_t running = total->time;

	json_set_number(object, "calls", own->calls);
	json_set_number(object, "resumes", own->resumes);
	json_set_number(object, "total_ns", total->time);
	json_set_number(object, "self_ns", own->time);
	json_set_number(object, "overhead_ns", total->overhead);
	for (enum state state = STATE_RUNNABLE; state < STATES; state++) {
		json_set_number(object, waits[state], total->waits[state]);
		running -= total->waits[state];
	}
	json_set_number(object, "running_ns", running);
	json_set_number(object, "p50_ns", percentile_of(durations, own, 50));
	json_set_number(object, "p99_ns", percentile_of(durations, own, 99));
	json_set_number(object, "max_ns", own->longest);
	if (total->samples) {
		json_set_number(object, "samples", total->samples);
		json_set_number(object, "self_samples", own->samples);
	}
	if (own->unseen_ends)
		json_set_number(object, "unseen_ends", own->unseen_ends);
}

static json_t *node_json(const struct report_node *node, size_t id)
{
	enum kind kind = report_node_kind(node);
	json_t *object = json_object();

	json_set_number(object, "id", id);
	json_object_set_new(object, "parent",
			    node->symbol ? json_integer(node->parent) : json_null());
	if (node->symbol) {
		set_symbol(object, node->symbol, &node->own);
	} else {
		json_set_text(object, "kind", kind_name(kind));
		json_set_text(object, "name", node->thread.name);
		json_set_number(object, "tid", (uint64_t)node->thread.tid);
	}
	set_figures(object, &node->own, &node->total, &node->durations);
	if (kind == KIND_NATIVE || kind == KIND_CUDA || kind == KIND_KERNEL)
		json_object_set_new(object, "call_lines", json_lines(&node->lines));
	if (node->symbol && node->symbol->traits & SYMBOL_WAITS_FOR_GPU)
		json_object_set_new(object, "wait_ns_by_line", json_lines(&node->line_times));
	return object;
}

static json_t *function_json(const struct report_function *function, size_t index)
{
	json_t *object = json_object();

	set_symbol(object, function->symbol, &function->own);
	set_figures(object, &function->own, &function->total, &function->durations);
	return object;
}

static json_t *step_json(const struct report_step *step, size_t index)
{
	json_t *object = json_object();

	json_set_number(object, "start_ns", step->start);
	json_set_number(object, "duration_ns", step->duration);
	json_set_number(object, "overhead_ns", step->end - step->start - step->duration);
	json_set_number(object, "launches", step->launches);
	json_set_text(object, "cause", step->cause);
	return object;
}

static json_t *part_json(const struct part *part, size_t index)
{
	json_t *object = json_object();

	json_set_text(object, "kind", part_kind_name(part->kind));
	json_set_text(object, "name", part->name);
	json_set_number(object, "total_ns", part->time);
	json_set_number(object, "main_thread_ns", part->main_time);
	return object;
}

static json_t *stall_json(const struct stall *stall, size_t index)
{
	json_t *object = json_object();

	json_set_text(object, "callback", stall->callback->name);
	json_set_text(object, "function", stall->function->name);
	json_set_text(object, "inside", stall->inside ? stall->inside->name : NULL);
	json_set_number(object, "count", stall->count);
	json_set_number(object, "max_ns", stall->longest);
	return object;
}

static json_t *gap_json(const struct gap *gap, size_t index)
{
	json_t *object = json_object();

	json_set_text(object, "library", gap->library);
	json_set_number(object, "start_ns", gap->start);
	json_set_number(object, "duration_ns", gap->duration);
	return object;
}

static json_t *step_summary_json(const struct report_steps *steps)
{
	json_t *object;

	if (!steps->count)
		return json_null();
	object = json_object();
	json_set_text(object, "function", steps->function->name);
	json_set_number(object, "count", steps->count);
	json_set_number(object, "min_ns", steps->shortest);
	json_set_number(object, "p50_ns", steps->median);
	json_set_number(object, "p90_ns", steps->p90);
	json_set_number(object, "p99_ns", steps->p99);
	json_set_number(object, "max_ns", steps->longest);
	return object;
}

static json_t *container_json(const struct container *container)
{
	if (!container->id)
		return json_null();
	return json_pack("{s:s, s:s*, s:s*, s:s*}", "id", container->id, "name", container->name,
			 "pod", container->pod, "namespace", container->namespace);
}

static json_t *volume_json(const struct volume *volume)
{
	json_t *object = json_object();

	json_set_number(object, "calls", volume->calls);
	json_set_number(object, "bytes", volume->bytes);
	return object;
}

static json_t *gpu_json(const struct gpu_summary *gpu)
{
	json_t *object, *copies;

	if (!gpu->is_used)
		return json_null();
	object = json_object();
	copies = json_object();
	json_set_number(object, "launches", gpu->launches);
	json_set_number(object, "captured_launches", gpu->captured);
	json_set_number(object, "graph_replays", gpu->graph_replays);
	json_set_number(object, "failed_calls", gpu->failures);
	json_set_number(object, "wait_ns", gpu->waiting);
	for (enum direction direction = DIRECTION_TO_DEVICE; direction < DIRECTIONS; direction++)
		json_object_set_new(copies, direction_name(direction),
				    volume_json(&gpu->copies[direction]));
	json_object_set_new(object, "copies", copies);
	json_object_set_new(object, "memsets", volume_json(&gpu->memsets));
	json_object_set_new(object, "allocations", volume_json(&gpu->allocations));
	json_object_set_new(object, "collectives", volume_json(&gpu->collectives));
	return object;
}

#define PUT_LIST(file, key, list, to_json)                                                         \
	do {                                                                                       \
		fputs(",\n  \"" key "\": [", file);                                                \
		for (size_t index = 0; index < (list)->count; index++) {                           \
			fputs(index ? ",\n   " : "\n   ", file);                                   \
			json_put(file, to_json(&(list)->items[index], index), 0);                  \
		}                                                                                  \
		fputc(']', file);                                                                  \
	} while (0)

static void write_nodes(FILE *file, const struct report_process *process)
{
	PUT_LIST(file, "nodes", &process->nodes, node_json);
	PUT_LIST(file, "functions", &process->functions, function_json);
}

static void write_process(FILE *file, const struct report_process *process, tree_writer *write_tree)
{
	json_t *head = json_object();

	json_set_number(head, "pid", (uint64_t)process->info.pid);
	json_set_text(head, "command", process->info.command);
	json_set_text(head, "python", process->info.python);
	json_set_text(head, "backend", process->info.backend);
	json_object_set_new(head, "container", container_json(&process->info.container));
	json_object_set_new(head, "step_summary", step_summary_json(&process->steps));
	json_object_set_new(head, "gpu", gpu_json(&process->gpu));
	fputs("\n {", file);
	json_put(file, head, JSON_EMBED);
	PUT_LIST(file, "split", &process->split, part_json);
	PUT_LIST(file, "stalls", &process->stalls, stall_json);
	PUT_LIST(file, "untraced", &process->gaps, gap_json);
	write_tree(file, process);
	PUT_LIST(file, "steps", &process->steps.list, step_json);
	fputc('}', file);
}

void json_write_around(FILE *file, const struct report *report, tree_writer *write_tree)
{
	json_t *head = json_object();

	json_set_text(head, "format", "pybpftrace");
	json_set_number(head, "version", REPORT_VERSION);
	json_set_text(head, "mode", report->info.is_sampled ? "sample" : "exact");
	if (report->info.is_sampled || report->samples)
		json_set_number(head, "rate_hz", report->info.rate);
	json_set_number(head, "duration_ns", report->duration);
	json_set_number(head, "lost_events", report->lost_events);
	json_object_set_new(head, "slowdown", json_real(report->slowdown));
	json_set_number(head, "uncertainty_ns", report->uncertainty);
	json_object_set_new(head, "warnings", json_warnings(report, NULL));
	fputc('{', file);
	json_put(file, head, JSON_EMBED);
	fputs(", \"processes\": [", file);
	vec_for(process, &report->processes) {
		if (process != report->processes.items)
			fputc(',', file);
		write_process(file, process, write_tree);
	}
	fputs("]}\n", file);
}

void json_write(FILE *file, const struct report *report)
{
	json_write_around(file, report, write_nodes);
}
