/* The text report's GPU section. Every time in it is the host's: a probe sees only the enqueue. */
#include "output/text_sections.h"

#define KERNELS_SHOWN 10
#define LINES_FOR_A_KERNEL 3
#define WAITS_SHOWN 8
#define CALLER_INDENT 13

/* All that one Python line did of one thing, by whatever paths it was reached. */
struct place_total {
	const char *subject;
	const struct report_node *node; /* the largest of them */
	int32_t line;
	uint64_t calls;
	uint64_t weight;
	uint64_t largest;
	uint64_t subject_weight;
};

struct places {
	VEC(struct place_total) list;
	struct map indexes;
	struct map weights; /* by subject */
};

static void add_place(struct places *places, const struct report_process *process,
		      struct place_total part)
{
	const struct report_node *caller = report_python_caller(process, part.node);
	uint64_t key =
		hash_mix(hash_mix((uintptr_t)part.subject,
				  caller->symbol ? caller->symbol_id : ~(uint64_t)caller->root),
			 (uint64_t)part.line);
	struct place_total *total;

	if (!map_get(&places->indexes, key)) {
		vec_push(&places->list, (struct place_total){part.subject, part.node, part.line});
		map_set(&places->indexes, key, places->list.count);
	}
	total = &places->list.items[map_get(&places->indexes, key) - 1];
	total->calls += part.calls;
	total->weight += part.weight;
	if (part.weight > total->largest) {
		total->largest = part.weight;
		total->node = part.node;
	}
	map_add(&places->weights, (uintptr_t)part.subject, part.weight);
}

/* Weighs by calls, or by time. */
static void add_lines(struct places *places, const struct report_process *process,
		      const struct report_node *node, const char *subject, bool by_time)
{
	struct place_total rest = {subject, node, 0, node->own.calls,
				   by_time ? node->total.time : node->own.calls};

	map_for(entry, &node->lines) {
		struct place_total part = {subject, node, (int32_t)entry->key, entry->value,
					   by_time ? map_get(&node->line_times, entry->key)
						   : entry->value};

		add_place(places, process, part);
		rest.calls -= MIN(rest.calls, part.calls);
		rest.weight -= MIN(rest.weight, part.weight);
	}
	if (rest.calls)
		add_place(places, process, rest);
}

static int compare_weights(const void *left, const void *right)
{
	const struct place_total *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->node, b->node);
}

static int compare_subjects(const void *left, const void *right)
{
	const struct place_total *a = left, *b = right;

	if (a->subject_weight != b->subject_weight)
		return COMPARE(b->subject_weight, a->subject_weight);
	return a->subject != b->subject ? strcmp(a->subject, b->subject) : compare_weights(a, b);
}

static void places_free(struct places *places)
{
	vec_free(&places->list);
	map_free(&places->indexes);
	map_free(&places->weights);
}

static void write_kernels(struct page *page, const struct report_process *process)
{
	struct places places = {0};
	size_t kernels = 0, lines = 0;

	vec_for(node, &process->nodes) {
		if (report_node_kind(node) == KIND_KERNEL &&
		    !(node->symbol->traits & SYMBOL_IS_CAPTURED))
			add_lines(&places, process, node, node->symbol->name, false);
	}
	vec_for(place, &places.list)
		place->subject_weight = map_get(&places.weights, (uintptr_t)place->subject);
	vec_sort(&places.list, compare_subjects);
	if (places.list.count)
		page_heading(page, "Kernels launched most",
			     "   LAUNCHES  KERNEL, AND THE LINES THAT LAUNCH IT");
	vec_for(place, &places.list) {
		if (place == places.list.items || place->subject != place[-1].subject) {
			if (++kernels > KERNELS_SHOWN)
				break;
			page_put(page, STYLE_PLAIN, "%11s  ",
				 text_count(place->subject_weight).text);
			page_put(page, STYLE_GPU, "%s", place->subject);
			page_end_line(page);
			lines = 0;
		}
		if (lines++ < LINES_FOR_A_KERNEL) {
			page_put(page, STYLE_FAINT, "%*s%s ", CALLER_INDENT + 2, "",
				 text_count(place->calls).text);
			text_put_callers(page, process, place->node, place->line);
			page_end_line(page);
		}
	}
	places_free(&places);
}

/* The native call that Python made, such as Tensor.item, says more than the CUDA call under it. */
static const char *what_python_called(const struct report_process *process,
				      const struct report_node *node)
{
	while (report_node_kind(&process->nodes.items[node->parent]) > KIND_PYTHON)
		node = &process->nodes.items[node->parent];
	return node->symbol->name;
}

static void write_waits(struct page *page, const struct report_process *process)
{
	struct places places = {0};

	vec_for(index, &process->gpu.waits) {
		const struct report_node *node = &process->nodes.items[*index];

		add_lines(&places, process, node, what_python_called(process, node), true);
	}
	vec_sort(&places.list, compare_weights);
	if (places.list.count)
		page_heading(page, "Waiting for the GPU", "    TIME       CALLS  IN");
	for (size_t i = 0; i < MIN(places.list.count, WAITS_SHOWN); i++) {
		const struct place_total *place = &places.list.items[i];

		page_put(page, STYLE_PLAIN, "%8s %11s  ", text_duration(place->weight).text,
			 text_count(place->calls).text);
		page_put(page, STYLE_NATIVE, "%s ", place->subject);
		text_put_callers(page, process, place->node, place->line);
		page_end_line(page);
	}
	places_free(&places);
}

static void write_volume(struct page *page, const char *what, const struct volume *volume)
{
	if (volume->calls)
		page_paragraph(page, STYLE_PLAIN, 2, "%s: %s in %s call%s", what,
			       text_bytes(volume->bytes).text, text_count(volume->calls).text,
			       volume->calls == 1 ? "" : "s");
}

static void write_step_launches(struct page *page, const struct report_steps *steps)
{
	VEC(uint64_t) counts = {0};

	vec_for(step, &steps->list)
		vec_push(&counts, step->launches);
	vec_sort(&counts, vec_compare_keys);
	if (counts.count)
		page_paragraph(
			page, STYLE_PLAIN, 2, "launches in each step: median %s, from %s to %s",
			text_count(counts.items[counts.count / 2]).text,
			text_count(counts.items[0]).text, text_count(vec_last(&counts)).text);
	vec_free(&counts);
}

void text_write_gpu(struct page *page, const struct report_process *process)
{
	static const char *const copies[DIRECTIONS] = {NULL,
						       "copied host to device",
						       "copied device to host",
						       "copied device to device",
						       "copied host to host",
						       "copied, direction not stated"};
	const struct gpu_summary *gpu = &process->gpu;

	if (!gpu->is_used)
		return;
	page_heading(page, "GPU, as seen from the host", NULL);
	page_paragraph(page, STYLE_PLAIN, 2, "%s kernel launches; %s spent waiting for the GPU",
		       text_count(gpu->launches).text, text_duration(gpu->waiting).text);
	write_step_launches(page, &process->steps);
	if (gpu->captured || gpu->graph_replays)
		page_paragraph(
			page, STYLE_PLAIN, 2,
			"%s launches captured into graphs, not run; %s graph replays, whose kernels are not counted",
			text_count(gpu->captured).text, text_count(gpu->graph_replays).text);
	for (enum direction direction = DIRECTION_TO_DEVICE; direction < DIRECTIONS; direction++)
		write_volume(page, copies[direction], &gpu->copies[direction]);
	write_volume(page, "set by memset", &gpu->memsets);
	write_volume(page, "allocated", &gpu->allocations);
	write_volume(page, "passed to collectives", &gpu->collectives);
	if (gpu->failures)
		page_paragraph(page, STYLE_WARNING, 2, "%s calls failed; the tree marks them",
			       text_count(gpu->failures).text);
	write_kernels(page, process);
	write_waits(page, process);
}
