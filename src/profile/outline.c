#include "profile/outline.h"

#include "base/text.h"

/* Threads are listed one by one up to this many. */
#define FEW_THREADS 4
/* A tree shows its largest nodes, and beyond these only what takes a noticeable share. */
#define ALWAYS_SHOWN 20
#define MOST_SHOWN 70
#define NOTICEABLE_SHARE 100
#define GPU_CALLS_SHOWN 20
#define MAX_CYCLE 256

struct builder {
	struct outline *outline;
	struct map children;
	struct map groups;
};

static uint32_t add_node(struct outline *outline, uint32_t parent, const struct symbol *symbol)
{
	struct outline_node node = {.parent = parent, .symbol = symbol};

	if (parent != NO_NODE)
		node.depth = outline->nodes.items[parent].depth + 1;
	vec_push(&outline->nodes, node);
	return (uint32_t)outline->nodes.count - 1;
}

/* Threads are alike if their time goes down the same path. */
static uint32_t root_for(struct builder *builder, const struct report_process *process,
			 const struct report_node *thread, bool may_group)
{
	uint64_t path = thread->thread.tid == process->info.pid;
	uint32_t number;

	for (uint32_t index = thread->first_child; index;
	     index = process->nodes.items[index].first_child) {
		if (process->nodes.items[index].total.time < thread->total.time / 2)
			break;
		path = hash_mix(path, process->nodes.items[index].symbol_id);
	}
	number = may_group ? (uint32_t)map_get(&builder->groups, path) : 0;
	if (!number) {
		number = add_node(builder->outline, NO_NODE, NULL) + 1;
		map_set(&builder->groups, path, number);
		vec_push(&builder->outline->roots, number - 1);
	}
	vec_push(&builder->outline->nodes.items[number - 1].threads, thread->thread);
	return number - 1;
}

static bool is_import_machinery(const struct symbol *symbol)
{
	return symbol && symbol->kind == KIND_PYTHON &&
	       text_starts_with(symbol->file, "<frozen importlib.");
}

/*
 * A call folds into an earlier one of its symbol if nothing new lies between them. So a recursive
 * cycle is shown twice at most, while a wrapper that recurs around different functions stays.
 */
static uint32_t child_for(struct builder *builder, uint32_t parent,
			  const struct report_node *source)
{
	struct outline *outline = builder->outline;
	uint32_t child = (uint32_t)map_get(&builder->children, map_pair(parent, source->symbol_id));
	bool is_cycle = true, is_repeat = false;
	uint32_t above = parent;

	if (child)
		return child;
	for (int steps = 0; above != NO_NODE && !is_repeat && steps < MAX_CYCLE; steps++) {
		struct outline_node *node = &outline->nodes.items[above];

		is_repeat = node->symbol == source->symbol;
		if (is_repeat && is_cycle && (above == parent || node->is_repeat)) {
			node->is_recursive = true;
			child = above;
		}
		is_cycle &= node->is_repeat;
		above = node->parent;
	}
	if (!child) {
		child = add_node(outline, parent, source->symbol);
		outline->nodes.items[child].is_repeat = is_repeat;
	}
	map_set(&builder->children, map_pair(parent, source->symbol_id), child);
	return child;
}

static int compare_totals(const void *left, const void *right)
{
	const struct outline_node *a = *(struct outline_node *const *)left,
				  *b = *(struct outline_node *const *)right;

	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
}

static void show_path(struct outline *outline, struct outline_node *node)
{
	for (; !node->is_shown && node->parent != NO_NODE;
	     node = &outline->nodes.items[node->parent])
		node->is_shown = true;
}

struct budget {
	unsigned nodes;
	unsigned gpu_calls;
};

static void link_and_choose(struct outline *outline, const uint32_t *root_of)
{
	struct budget *budgets = alloc_zeroed(outline->nodes.count, sizeof(*budgets));
	VEC(struct outline_node *) order = {0};

	vec_for(node, &outline->nodes) {
		if (node->parent != NO_NODE)
			vec_push(&order, node);
	}
	vec_sort(&order, compare_totals);
	vec_for(each, &order) {
		struct outline_node *node = *each;
		uint32_t root = root_of[node - outline->nodes.items];
		uint64_t whole = outline->nodes.items[root].total;
		struct budget *spent = &budgets[root];

		if (node->total > whole / 2 || spent->nodes++ < ALWAYS_SHOWN ||
		    (spent->nodes <= MOST_SHOWN && node->total >= whole / NOTICEABLE_SHARE) ||
		    (node->symbol->kind == KIND_CUDA && spent->gpu_calls++ < GPU_CALLS_SHOWN) ||
		    (node->symbol->kind == KIND_KERNEL &&
		     outline->nodes.items[node->parent].is_shown &&
		     spent->gpu_calls++ < 2 * GPU_CALLS_SHOWN))
			show_path(outline, node);
	}
	while (order.count) {
		struct outline_node *node = order.items[--order.count];

		node->next_sibling = outline->nodes.items[node->parent].first_child;
		outline->nodes.items[node->parent].first_child =
			(uint32_t)(node - outline->nodes.items);
	}
	vec_free(&order);
	free(budgets);
}

static void order_roots(struct outline *outline, const uint32_t *root_of, int32_t pid)
{
	VEC(struct map_entry) order = {0};
	struct map calls = {0};

	for (size_t index = 0; index < outline->nodes.count; index++)
		map_add(&calls, root_of[index], outline->nodes.items[index].own.calls);
	vec_for(root, &outline->roots) {
		bool is_main = outline->nodes.items[*root].threads.items[0].tid == pid;

		vec_push(&order,
			 (struct map_entry){is_main ? 0 : UINT64_MAX - map_get(&calls, *root),
					    {*root}});
	}
	vec_sort(&order, vec_compare_keys);
	for (size_t i = 0; i < order.count; i++)
		outline->roots.items[i] = (uint32_t)order.items[i].value;
	vec_free(&order);
	map_free(&calls);
}

void outline_build(struct outline *outline, const struct report_process *process)
{
	uint32_t *places = alloc_zeroed(process->nodes.count, sizeof(*places));
	struct builder builder = {.outline = outline};
	size_t threads = 0;

	*outline = (struct outline){0};
	vec_for(node, &process->nodes)
		threads += !node->symbol;
	for (size_t index = 0; index < process->nodes.count; index++) {
		const struct report_node *node = &process->nodes.items[index];
		struct tally own = node->own;

		if (!node->symbol) {
			places[index] = root_for(&builder, process, node, threads > FEW_THREADS);
		} else if (is_import_machinery(node->symbol) &&
			   is_import_machinery(process->nodes.items[node->parent].symbol)) {
			/* An import's many frames show as their first. */
			places[index] = places[node->parent];
			own.calls = 0;
		} else {
			places[index] = child_for(&builder, places[node->parent], node);
		}
		tally_add(&outline->nodes.items[places[index]].own, &own);
	}
	for (size_t index = outline->nodes.count; index-- > 0;) {
		struct outline_node *node = &outline->nodes.items[index];

		node->total += node->own.time;
		if (node->parent != NO_NODE)
			outline->nodes.items[node->parent].total += node->total;
	}
	/* There are no more outline nodes than report nodes, so the array can now hold their roots.
	 */
	for (uint32_t index = 0; index < outline->nodes.count; index++) {
		uint32_t parent = outline->nodes.items[index].parent;

		places[index] = parent == NO_NODE ? index : places[parent];
	}
	link_and_choose(outline, places);
	order_roots(outline, places, process->info.pid);
	map_free(&builder.children);
	map_free(&builder.groups);
	free(places);
}

void outline_free(struct outline *outline)
{
	vec_for(node, &outline->nodes)
		vec_free(&node->threads);
	vec_free(&outline->nodes);
	vec_free(&outline->roots);
}
