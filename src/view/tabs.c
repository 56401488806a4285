#include "view/tabs.h"

#include "base/intern.h"
#include "profile/outline.h"

/* The tree starts open where a node has at least this part of its thread's time. */
#define OPEN_PART 10

void rows_free(struct rows *rows)
{
	vec_free(&rows->list);
	map_free(&rows->numbers);
}

/* A row whose key is there already adds to that one. Returns its index. */
static uint32_t add_row(struct rows *rows, const struct report_process *process, struct row row)
{
	struct row *known;

	row.pid = process->info.pid;
	row.key = hash_mix(hash_mix(0, row.key), row.parent == NO_ROW
							 ? (uint64_t)row.pid
							 : rows->list.items[row.parent].key);
	if (!map_get(&rows->numbers, row.key)) {
		vec_push(&rows->list, row);
		map_set(&rows->numbers, row.key, rows->list.count);
		return (uint32_t)rows->list.count - 1;
	}
	known = &rows->list.items[map_get(&rows->numbers, row.key) - 1];
	for (int column = 0; column < MAX_COLUMNS; column++)
		known->values[column] += row.values[column];
	return (uint32_t)(known - rows->list.items);
}

static struct row row_for(const struct symbol *symbol, uint32_t parent)
{
	struct row row = {(uintptr_t)symbol, parent, .kind = symbol->kind, .name = symbol->name};

	if (symbol->kind == KIND_PYTHON) {
		row.place = short_path(symbol->file);
		row.line = symbol->line;
	} else if (symbol->kind != KIND_GIL) {
		row.place = symbol->file ? short_library(symbol->file) : NULL;
	}
	return row;
}

#define SET_VALUES(row, ...)                                                                       \
	memcpy((row).values, (const uint64_t[MAX_COLUMNS]){__VA_ARGS__}, sizeof((row).values))

static void add_functions(struct rows *rows, const struct report_process *process)
{
	vec_for(function, &process->functions) {
		struct row row = row_for(function->symbol, NO_ROW);
		uint64_t self = function->own.time - function->idle;

		SET_VALUES(row, self, self, function->total.time, function->own.calls,
			   function->own.calls,
			   percentile_of(&function->durations, &function->own, 99));
		if (row.kind != KIND_KERNEL)
			add_row(rows, process, row);
	}
}

static struct row thread_row(const struct outline_node *node)
{
	const struct thread_info *first = node->threads.items;

	return (struct row){(uint64_t)first->tid, NO_ROW, .name = first->name,
			    .place = node->threads.count > 1 ? "and threads like it" : "thread"};
}

static void add_tree(struct rows *rows, const struct report_process *process)
{
	struct outline outline;
	VEC(struct map_entry) places = {0}; /* each node's row, and its thread's time */

	outline_build(&outline, process);
	vec_reserve(&places, outline.nodes.count);
	vec_for(node, &outline.nodes) {
		struct map_entry above = node->symbol ? places.items[node->parent]
						      : (struct map_entry){NO_ROW, {node->total}};
		struct row row = node->symbol ? row_for(node->symbol, (uint32_t)above.key)
					      : thread_row(node);

		row.starts_open = node->total >= above.value / OPEN_PART;
		SET_VALUES(row, node->total, node->total, node->own.time, node->own.calls);
		vec_push(&places, (struct map_entry){add_row(rows, process, row), {above.value}});
	}
	vec_free(&places);
	outline_free(&outline);
}

static void add_libraries(struct rows *rows, const struct report_process *process)
{
	vec_for(function, &process->functions) {
		struct row row = row_for(function->symbol, NO_ROW), library = row;
		uint64_t self = function->own.time - function->idle;

		if (row.kind != KIND_NATIVE && row.kind != KIND_CUDA)
			continue;
		library.name = row.place ? row.place : "<no file>";
		library.key = (uintptr_t)library.name;
		library.place = row.place = NULL;
		SET_VALUES(library, self, self, function->own.calls, function->own.calls);
		memcpy(row.values, library.values, sizeof(row.values));
		row.parent = add_row(rows, process, library);
		add_row(rows, process, row);
	}
}

static void add_launches(struct rows *rows, const struct report_process *process,
			 const struct report_node *node, int32_t line, uint64_t count)
{
	const struct report_node *caller = report_python_caller(process, node);
	struct row kernel = row_for(node->symbol, NO_ROW), row;

	kernel.key = (uintptr_t)kernel.name;
	SET_VALUES(kernel, count, count);
	row = caller->symbol
		      ? row_for(caller->symbol, 0)
		      : (struct row){(uint64_t)caller->thread.tid, .name = caller->thread.name,
				     .place = "a thread, outside Python"};
	row.parent = add_row(rows, process, kernel);
	row.key = hash_mix(hash_mix(0, row.key), (uint64_t)line);
	row.line = caller->symbol ? line : 0;
	SET_VALUES(row, count, count);
	add_row(rows, process, row);
}

static void add_kernels(struct rows *rows, const struct report_process *process)
{
	vec_for(node, &process->nodes) {
		uint64_t rest = node->own.calls;

		if (report_node_kind(node) != KIND_KERNEL ||
		    node->symbol->traits & SYMBOL_IS_CAPTURED)
			continue;
		map_for(entry, &node->lines) {
			add_launches(rows, process, node, (int32_t)entry->key, entry->value);
			rest -= entry->value;
		}
		if (rest)
			add_launches(rows, process, node, 0, rest);
	}
}

static void add_steps(struct rows *rows, const struct report_process *process)
{
	vec_for(step, &process->steps.list) {
		uint64_t number = (uint64_t)(step - process->steps.list.items) + 1;
		struct row row = {number, NO_ROW, .kind = KIND_GC,
				  .name = step->cause ? step->cause : ""};

		SET_VALUES(row, number, step->duration, step->launches, step->start);
		add_row(rows, process, row);
	}
}

/* clang-format off */
const struct tab tabs[TABS] = {
	{"Functions", "FUNCTION", "No call has been seen yet.", add_functions, false, 1,
	 {{"NOW", UNIT_BUSY}, {"SELF"}, {"TOTAL"}, {"CALLS", UNIT_COUNT}, {"CALLS/S", UNIT_RATE}, {"P99"}}},
	{"Tree", "FUNCTION", "No call has been seen yet.", add_tree, true, 1,
	 {{"NOW", UNIT_BUSY}, {"TOTAL"}, {"SELF"}, {"CALLS", UNIT_COUNT}}},
	{"Libraries", "LIBRARY", "No native call has been seen yet.", add_libraries, true, 1,
	 {{"NOW", UNIT_BUSY}, {"SELF"}, {"CALLS", UNIT_COUNT}, {"CALLS/S", UNIT_RATE}}},
	{"Kernels", "KERNEL, AND THE LINES THAT LAUNCH IT", "No CUDA kernel has been launched yet.", add_kernels, true, 0,
	 {{"LAUNCHES", UNIT_COUNT}, {"PER SEC", UNIT_RATE}}},
	{"Steps", "WHY IT WAS SLOW", "No step has ended yet. Outside PyTorch and Keras, name one with --step.", add_steps, false, 0,
	 {{"STEP", UNIT_COUNT}, {"TIME"}, {"LAUNCHES", UNIT_COUNT}, {"START"}}},
};
/* clang-format on */
