#include "profile/difference.h"

#include <math.h>

#include "base/intern.h"
#include "base/text.h"

struct adder {
	struct difference *difference;
	int side;
	struct map by_symbol;
	struct map by_name;
};

/*
 * Between two runs, lines move, a checkout or an environment may lie elsewhere, and a library may
 * have a new version. So a function is known by its name and its file's name alone; the folder
 * counts only where that name says nothing.
 */
static uint64_t key_of(const struct symbol *symbol)
{
	uint64_t key = hash_mix(hash_text(symbol->name), symbol->kind);
	const char *file = symbol->kind == KIND_PYTHON ? text_base_name(symbol->file) : "";

	if (symbol->kind == KIND_PYTHON &&
	    (text_starts_with(file, "__") || strstr(symbol->file, "-packages/")))
		file = short_path(symbol->file);
	return hash_mix(hash_mix(key, hash_text(file)), symbol->traits & SYMBOL_IS_CAPTURED);
}

static struct change *change_of(struct adder *adder, const struct symbol *symbol)
{
	struct difference *difference = adder->difference;
	uint64_t number = map_get(&adder->by_symbol, (uintptr_t)symbol);

	if (!number) {
		uint64_t key = key_of(symbol);

		if (!map_get(&adder->by_name, key)) {
			vec_push(&difference->changes, (struct change){0});
			map_set(&adder->by_name, key, difference->changes.count);
		}
		number = map_get(&adder->by_name, key);
		map_set(&adder->by_symbol, (uintptr_t)symbol, number);
		difference->changes.items[number - 1].symbol = symbol;
	}
	return &difference->changes.items[number - 1];
}

static void add_node(void *context, const struct report_node *node, bool is_leaving)
{
	struct adder *adder = context;
	struct change *change = node->symbol ? change_of(adder, node->symbol) : NULL;

	if (!change)
		return;
	if (is_leaving) {
		change->open--;
		return;
	}
	change->calls[adder->side] += (double)node->own.calls;
	if (!node->is_idle)
		change->self[adder->side] += (double)node->own.time;
	if (change->open++ == 0 && !node->is_idle)
		change->total[adder->side] += (double)node->total.time;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	double of_a = fabs(a->self[AFTER] - a->self[BEFORE]),
	       of_b = fabs(b->self[AFTER] - b->self[BEFORE]);

	return of_a != of_b ? COMPARE(of_b, of_a) : strcmp(a->symbol->name, b->symbol->name);
}

static void list_doubts(struct difference *difference)
{
	const struct compared_run *runs = difference->runs;

	if (runs[BEFORE].whole->info.is_sampled != runs[AFTER].whole->info.is_sampled)
		vec_push(
			&difference->warnings,
			"one run was sampled and the other was not, so CPU time is compared with wall time");
	if (!runs[BEFORE].steps &&
	    (report_stepper(runs[BEFORE].whole) || report_stepper(runs[AFTER].whole)))
		vec_push(&difference->warnings,
			 "not both runs have two steps or more, so they are compared as wholes");
	for (int side = 0; side < SIDES; side++) {
		vec_for(warning, &runs[side].whole->brief_warnings)
			vec_push(&difference->warnings,
				 intern_printf("%s: %s", runs[side].name, *warning));
	}
}

struct difference *difference_new(const struct compared_run runs[SIDES])
{
	struct difference *difference = alloc_zeroed(1, sizeof(*difference));
	struct adder adder = {difference};

	for (; adder.side < SIDES; adder.side++) {
		double steps = (double)MAX(runs[adder.side].steps, 1);

		difference->runs[adder.side] = runs[adder.side];
		vec_for(process, &runs[adder.side].compared->processes)
			report_walk(process, add_node, &adder);
		vec_for(change, &difference->changes) {
			change->calls[adder.side] /= steps;
			change->self[adder.side] /= steps;
			change->total[adder.side] /= steps;
		}
	}
	vec_sort(&difference->changes, compare_changes);
	list_doubts(difference);
	map_free(&adder.by_symbol);
	map_free(&adder.by_name);
	return difference;
}

void difference_free(struct difference *difference)
{
	if (!difference)
		return;
	vec_free(&difference->changes);
	vec_free(&difference->warnings);
	free(difference);
}
