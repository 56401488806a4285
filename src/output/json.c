/* The JSON report. Jansson writes each node in turn, so that no second tree is built in memory. */
#include <jansson.h>

#include "output/formats.h"

#define REPORT_VERSION 1

static void set_number(json_t *object, const char *key, uint64_t number)
{
	json_object_set_new(object, key, json_integer((json_int_t)MIN(number, INT64_MAX)));
}

static void set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, text ? json_string(text) : json_null());
}

static void put(FILE *file, json_t *value, size_t flags)
{
	json_dumpf(value, file, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	json_decref(value);
}

static json_t *lines_json(const struct map *lines)
{
	json_t *object = json_object();
	VEC(struct map_entry) sorted = {0};

	map_for(entry, lines)
		vec_push(&sorted, *entry);
	vec_sort(&sorted, vec_compare_keys);
	vec_for(entry, &sorted) {
		char key[16];

		snprintf(key, sizeof(key), "%d", (int)entry->key);
		set_number(object, key, entry->value);
	}
	vec_free(&sorted);
	return object;
}

static json_t *three_json(const uint32_t numbers[3])
{
	return json_pack("[III]", (json_int_t)numbers[0], (json_int_t)numbers[1],
			 (json_int_t)numbers[2]);
}

static void set_gpu_fields(json_t *object, const struct symbol *symbol, const struct tally *own)
{
	if (symbol->kind != KIND_CUDA && symbol->kind != KIND_KERNEL)
		return;
	set_number(object, "failed", own->failures);
	if (symbol->kind == KIND_KERNEL) {
		json_object_set_new(object, "grid", three_json(symbol->grid));
		json_object_set_new(object, "block", three_json(symbol->block));
		set_number(object, "stream", symbol->stream);
	} else if (symbol->grid[0]) {
		json_object_set_new(object, "shape", three_json(symbol->grid));
	}
	if (symbol->traits & SYMBOL_HAS_BYTES)
		set_number(object, "bytes", own->bytes);
	if (symbol->direction)
		set_text(object, "direction", direction_name(symbol->direction));
	if (symbol->traits & SYMBOL_IS_CAPTURED)
		json_object_set_new(object, "captured", json_true());
}

static void set_symbol(json_t *object, const struct symbol *symbol, const struct tally *own)
{
	set_text(object, "kind", kind_name(symbol->kind));
	set_text(object, "name", symbol->name);
	if (symbol->kind == KIND_GIL) {
		set_text(object, "holder", symbol->holder);
		set_text(object, "holder_thread", symbol->holder_thread);
	} else if (symbol->kind == KIND_GC) {
		json_object_set_new(object, "generation",
				    symbol->line < 0 ? json_null() : json_integer(symbol->line));
	} else if (symbol->kind == KIND_PYTHON) {
		set_text(object, "file", symbol->file);
		json_object_set_new(object, "line", json_integer(symbol->line));
	} else if (symbol->file) {
		set_text(object, "library", symbol->file);
	}
	set_gpu_fields(object, symbol, own);
}

static void set_figures(json_t *object, const struct tally *own, const struct totals *total,
			const struct histogram *durations)
{
	static const char *const waits[STATES] = {NULL, "cpu_wait_ns", "gil_wait_ns", "blocked_ns"};
	uint64_t running = total->time;

	set_number(object, "calls", own->calls);
	set_number(object, "resumes", own->resumes);
	set_number(object, "total_ns", total->time);
	set_number(object, "self_ns", own->time);
	set_number(object, "overhead_ns", total->overhead);
	for (enum state state = STATE_RUNNABLE; state < STATES; state++) {
		set_number(object, waits[state], total->waits[state]);
		running -= total->waits[state];
	}
	set_number(object, "running_ns", running);
	set_number(object, "p50_ns", percentile_of(durations, own, 50));
	set_number(object, "p99_ns", percentile_of(durations, own, 99));
	set_number(object, "max_ns", own->longest);
	if (total->samples) {
		set_number(object, "samples", total->samples);
		set_number(object, "self_samples", own->samples);
	}
	if (own->unseen_ends)
		set_number(object, "unseen_ends", own->unseen_ends);
}

static json_t *node_json(const struct report_node *node, size_t id)
{
	enum kind kind = report_node_kind(node);
	json_t *object = json_object();

	set_number(object, "id", id);
	json_object_set_new(object, "parent",
			    node->symbol ? json_integer(node->parent) : json_null());
	if (node->symbol) {
		set_symbol(object, node->symbol, &node->own);
	} else {
		set_text(object, "kind", kind_name(kind));
		set_text(object, "name", node->thread.name);
		set_number(object, "tid", (uint64_t)node->thread.tid);
	}
	set_figures(object, &node->own, &node->total, &node->durations);
	if (kind == KIND_NATIVE || kind == KIND_CUDA || kind == KIND_KERNEL)
		json_object_set_new(object, "call_lines", lines_json(&node->lines));
	if (node->symbol && node->symbol->traits & SYMBOL_WAITS_FOR_GPU)
		json_object_set_new(object, "wait_ns_by_line", lines_json(&node->line_times));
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

	set_number(object, "start_ns", step->start);
	set_number(object, "duration_ns", step->duration);
	set_number(object, "overhead_ns", step->end - step->start - step->duration);
	set_number(object, "launches", step->launches);
	set_text(object, "cause", step->cause);
	return object;
}

static json_t *part_json(const struct part *part, size_t index)
{
	json_t *object = json_object();

	set_text(object, "kind", part_kind_name(part->kind));
	set_text(object, "name", part->name);
	set_number(object, "total_ns", part->time);
	set_number(object, "main_thread_ns", part->main_time);
	return object;
}

static json_t *stall_json(const struct stall *stall, size_t index)
{
	json_t *object = json_object();

	set_text(object, "callback", stall->callback->name);
	set_text(object, "function", stall->function->name);
	set_text(object, "inside", stall->inside ? stall->inside->name : NULL);
	set_number(object, "count", stall->count);
	set_number(object, "max_ns", stall->longest);
	return object;
}

static json_t *gap_json(const struct gap *gap, size_t index)
{
	json_t *object = json_object();

	set_text(object, "library", gap->library);
	set_number(object, "start_ns", gap->start);
	set_number(object, "duration_ns", gap->duration);
	return object;
}

static json_t *step_summary_json(const struct report_steps *steps)
{
	json_t *object;

	if (!steps->count)
		return json_null();
	object = json_object();
	set_text(object, "function", steps->function->name);
	set_number(object, "count", steps->count);
	set_number(object, "min_ns", steps->shortest);
	set_number(object, "p50_ns", steps->median);
	set_number(object, "p90_ns", steps->p90);
	set_number(object, "p99_ns", steps->p99);
	set_number(object, "max_ns", steps->longest);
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

	set_number(object, "calls", volume->calls);
	set_number(object, "bytes", volume->bytes);
	return object;
}

static json_t *gpu_json(const struct gpu_summary *gpu)
{
	json_t *object, *copies;

	if (!gpu->is_used)
		return json_null();
	object = json_object();
	copies = json_object();
	set_number(object, "launches", gpu->launches);
	set_number(object, "captured_launches", gpu->captured);
	set_number(object, "graph_replays", gpu->graph_replays);
	set_number(object, "failed_calls", gpu->failures);
	set_number(object, "wait_ns", gpu->waiting);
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
			put(file, to_json(&(list)->items[index], index), 0);                       \
		}                                                                                  \
		fputc(']', file);                                                                  \
	} while (0)

static void write_process(FILE *file, const struct report_process *process)
{
	json_t *head = json_object();

	set_number(head, "pid", (uint64_t)process->info.pid);
	set_text(head, "command", process->info.command);
	set_text(head, "python", process->info.python);
	set_text(head, "backend", process->info.backend);
	json_object_set_new(head, "container", container_json(&process->info.container));
	json_object_set_new(head, "step_summary", step_summary_json(&process->steps));
	json_object_set_new(head, "gpu", gpu_json(&process->gpu));
	fputs("\n {", file);
	put(file, head, JSON_EMBED);
	PUT_LIST(file, "split", &process->split, part_json);
	PUT_LIST(file, "stalls", &process->stalls, stall_json);
	PUT_LIST(file, "untraced", &process->gaps, gap_json);
	PUT_LIST(file, "nodes", &process->nodes, node_json);
	PUT_LIST(file, "functions", &process->functions, function_json);
	PUT_LIST(file, "steps", &process->steps.list, step_json);
	fputc('}', file);
}

void json_write(FILE *file, const struct report *report)
{
	json_t *head = json_object(), *warnings = json_array();

	set_text(head, "format", "pybpftrace");
	set_number(head, "version", REPORT_VERSION);
	set_text(head, "mode", report->info.is_sampled ? "sample" : "exact");
	if (report->info.is_sampled || report->samples)
		set_number(head, "rate_hz", report->info.rate);
	set_number(head, "duration_ns", report->duration);
	set_number(head, "lost_events", report->lost_events);
	json_object_set_new(head, "slowdown", json_real(report->slowdown));
	set_number(head, "uncertainty_ns", report->uncertainty);
	vec_for(warning, &report->warnings)
		json_array_append_new(warnings, json_string(*warning));
	json_object_set_new(head, "warnings", warnings);
	fputc('{', file);
	put(file, head, JSON_EMBED);
	fputs(", \"processes\": [", file);
	vec_for(process, &report->processes) {
		if (process != report->processes.items)
			fputc(',', file);
		write_process(file, process);
	}
	fputs("]}\n", file);
}
