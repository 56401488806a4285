/* What a process asked of its GPU. Where calls nest, the outermost of a kind counts. */
#include "profile/findings.h"

static bool is_inside(const struct report_process *process, const struct report_node *node,
		      uint32_t trait)
{
	for (node = &process->nodes.items[node->parent]; report_node_kind(node) == KIND_CUDA;
	     node = &process->nodes.items[node->parent]) {
		if (node->symbol->traits & trait)
			return true;
	}
	return false;
}

bool waits_for_gpu(const struct report_process *process, const struct report_node *node)
{
	return node->symbol->traits & SYMBOL_WAITS_FOR_GPU ||
	       is_inside(process, node, SYMBOL_WAITS_FOR_GPU);
}

static bool is_outermost(const struct report_process *process, const struct report_node *node,
			 uint32_t trait)
{
	return node->symbol->traits & trait && !is_inside(process, node, trait);
}

static void add_volume(struct volume *volume, const struct tally *own)
{
	volume->calls += own->calls - own->failures;
	volume->bytes += own->bytes - own->failed_bytes;
}

/* The driver may know the direction of a copy that the runtime was asked to work out. */
static enum direction direction_of(const struct report_process *process,
				   const struct report_node *node)
{
	const struct report_node *inner =
		node->first_child ? &process->nodes.items[node->first_child] : NULL;

	if (node->symbol->direction == DIRECTION_UNKNOWN && inner && !inner->next_sibling &&
	    inner->symbol->direction)
		return inner->symbol->direction;
	return node->symbol->direction;
}

static void add_call(struct report_process *process, const struct report_node *node)
{
	struct gpu_summary *gpu = &process->gpu;

	gpu->is_used = true;
	if (report_node_kind(&process->nodes.items[node->parent]) != KIND_CUDA)
		gpu->failures += node->own.failures;
	if (node->symbol->traits & SYMBOL_IS_CAPTURED)
		return;
	if (is_outermost(process, node, SYMBOL_COPIES))
		add_volume(&gpu->copies[direction_of(process, node)], &node->own);
	if (is_outermost(process, node, SYMBOL_SETS_MEMORY))
		add_volume(&gpu->memsets, &node->own);
	if (is_outermost(process, node, SYMBOL_ALLOCATES))
		add_volume(&gpu->allocations, &node->own);
	if (is_outermost(process, node, SYMBOL_IS_COLLECTIVE))
		add_volume(&gpu->collectives, &node->own);
	if (is_outermost(process, node, SYMBOL_REPLAYS_GRAPH))
		gpu->graph_replays += node->own.calls - node->own.failures;
	if (is_outermost(process, node, SYMBOL_WAITS_FOR_GPU)) {
		gpu->waiting += node->total.time;
		vec_push(&gpu->waits, (uint32_t)(node - process->nodes.items));
	}
}

void summarise_gpu(struct report_process *process)
{
	vec_for(node, &process->nodes) {
		if (report_node_kind(node) == KIND_CUDA)
			add_call(process, node);
		else if (report_node_kind(node) == KIND_KERNEL)
			*(node->symbol->traits & SYMBOL_IS_CAPTURED ? &process->gpu.captured
								    : &process->gpu.launches) +=
				node->own.calls;
	}
}
