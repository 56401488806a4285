/* Says why a step was slow, by comparing its tree with that of the median step. */
#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "profile/findings.h"

/* A step is slow if it takes half as long again as the median, and at least this much longer. */
#define NOTICEABLE_EXCESS (500 * MICROSECOND)

struct excess {
	int64_t time; /* with its children's */
	int64_t waiting;
	int64_t queued;
};

struct comparison {
	const struct report_process *process;
	struct excess *nodes;
	int64_t total;
};

static const struct report_node *node_at(const struct comparison *comparison, uint32_t index)
{
	return &comparison->process->nodes.items[index];
}

static void add_shares(struct comparison *comparison, const struct step *step, int sign)
{
	vec_for(share, &step->shares) {
		struct excess *excess = &comparison->nodes[share->node];

		excess->time += sign * share->time;
		excess->waiting += sign * share->waiting;
		excess->queued += sign * share->queued;
	}
}

static void compare(struct comparison *comparison, const struct step *slow,
		    const struct step *median)
{
	memset(comparison->nodes, 0, comparison->process->nodes.count * sizeof(*comparison->nodes));
	add_shares(comparison, slow, 1);
	add_shares(comparison, median, -1);
	comparison->total = (int64_t)(slow->duration - median->duration);
	for (uint32_t index = (uint32_t)comparison->process->nodes.count; index-- > 0;) {
		uint32_t parent = node_at(comparison, index)->parent;

		if (parent == NO_NODE)
			continue;
		comparison->nodes[parent].time += comparison->nodes[index].time;
		comparison->nodes[parent].waiting += comparison->nodes[index].waiting;
		comparison->nodes[parent].queued += comparison->nodes[index].queued;
	}
}

static const char *span(int64_t time)
{
	return intern(text_duration((uint64_t)MAX(time, 0)).text);
}

static const struct report_node *python_above(const struct comparison *comparison,
					      const struct report_node *node)
{
	return report_python_caller(comparison->process, node_at(comparison, node->parent));
}

/* Collections and waits for the GIL fall wherever they like, so all of a kind count together. */
static const char *blame_pauses(const struct comparison *comparison, enum kind kind)
{
	const struct report_node *worst = NULL;
	int64_t sum = 0, most = 0;

	for (uint32_t index = 0; index < comparison->process->nodes.count; index++) {
		int64_t time = comparison->nodes[index].time;

		if (report_node_kind(node_at(comparison, index)) != kind)
			continue;
		sum += time;
		if (time > most) {
			most = time;
			worst = node_at(comparison, index);
		}
	}
	if (!worst || sum < comparison->total * 2 / 5)
		return NULL;
	if (kind == KIND_GC)
		return intern_printf(
			"A %s, set off in %s, took %s more than GC did in the median step.",
			worst->symbol->name, report_node_name(python_above(comparison, worst)),
			span(sum));
	return intern_printf(
		"It waited %s longer for the GIL than the median step, while thread %s held it in %s.",
		span(sum),
		worst->symbol->holder_thread ? worst->symbol->holder_thread : "(unknown)",
		worst->symbol->holder ? worst->symbol->holder : "native code");
}

/* The child that holds most of a node's excess, or 0. */
static uint32_t guilty_child(const struct comparison *comparison, uint32_t index)
{
	uint32_t worst = 0;

	for (uint32_t child = node_at(comparison, index)->first_child; child;
	     child = node_at(comparison, child)->next_sibling) {
		if (!worst || comparison->nodes[child].time > comparison->nodes[worst].time)
			worst = child;
	}
	if (worst && node_at(comparison, index)->symbol &&
	    comparison->nodes[worst].time < comparison->nodes[index].time / 2)
		return 0;
	return worst;
}

static bool is_users(const struct symbol *symbol)
{
	return symbol->kind == KIND_PYTHON && !strstr(symbol->file, "-packages/") &&
	       !strstr(symbol->file, "/lib/python3") && !text_starts_with(symbol->file, "<frozen ");
}

static const char *describe_state(const struct excess *excess)
{
	if (excess->waiting > excess->time / 2)
		return "blocked";
	return excess->queued > excess->time / 2 ? "waiting for a CPU" : "running";
}

/* Names the user's own innermost function, the library call that it made, and where that ended up.
 */
static const char *blame_function(const struct comparison *comparison, uint32_t root)
{
	uint32_t users = 0, called = 0, last = 0, blamed;
	const char *subject;

	for (uint32_t index = guilty_child(comparison, root); index;
	     index = guilty_child(comparison, index)) {
		const struct symbol *symbol = node_at(comparison, index)->symbol;

		if (is_users(symbol)) {
			users = index;
			called = 0;
		} else if (!called && symbol->kind == KIND_PYTHON) {
			called = index;
		}
		last = index;
	}
	if (!last)
		return NULL;
	blamed = called ? called : users ? users : last;
	subject = node_at(comparison, blamed)->symbol->name;
	if (node_at(comparison, blamed)->symbol->kind == KIND_PYTHON &&
	    python_above(comparison, node_at(comparison, blamed))->symbol)
		subject = intern_printf(
			"%s, called from %s,", subject,
			python_above(comparison, node_at(comparison, blamed))->symbol->name);
	return intern_printf("%s took %s longer than in the median step, %s%s%s.", subject,
			     span(comparison->nodes[blamed].time),
			     describe_state(&comparison->nodes[last]), last == blamed ? "" : " in ",
			     last == blamed ? "" : node_at(comparison, last)->symbol->name);
}

static const char *explain(struct comparison *comparison, const struct step *slow,
			   const struct step *median)
{
	const char *cause;

	if (!slow->shares.count)
		return NULL;
	compare(comparison, slow, median);
	cause = blame_pauses(comparison, KIND_GC);
	if (!cause)
		cause = blame_pauses(comparison, KIND_GIL);
	return cause ? cause
		     : blame_function(comparison,
				      node_at(comparison, slow->shares.items[0].node)->root);
}

static void summarise(const struct steps *steps, struct report_steps *summary)
{
	VEC(uint64_t) durations = {0};

	vec_for(step, &steps->list) {
		vec_push(&summary->list,
			 (struct report_step){step->start, step->end, step->duration,
					      step->launches, step->tid});
		if (!step->is_cut)
			vec_push(&durations, step->duration);
	}
	if (!durations.count)
		return;
	vec_sort(&durations, vec_compare_keys);
	summary->count = steps->count;
	summary->shortest = durations.items[0];
	summary->median = durations.items[(durations.count - 1) / 2];
	summary->p90 = durations.items[(durations.count * 90 - 1) / 100];
	summary->p99 = durations.items[(durations.count * 99 - 1) / 100];
	summary->longest = vec_last(&durations);
	vec_free(&durations);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return less(a, b) + less(b, a);
}

void find_step_causes(const struct steps *steps, struct report_process *process)
{
	struct comparison comparison = {process};
	const struct step *median = NULL;
	uint64_t usual;

	summarise(steps, &process->steps);
	if (!process->steps.count)
		return;
	usual = process->steps.median;
	vec_for(index, &steps->typical) {
		const struct step *step = &steps->list.items[*index];

		if (!median || distance(step->duration, usual) < distance(median->duration, usual))
			median = step;
	}
	comparison.nodes = alloc_zeroed(process->nodes.count, sizeof(*comparison.nodes));
	vec_for(index, &steps->slowest) {
		const struct step *step = &steps->list.items[*index];

		if (median && step->duration >= usual + MAX(usual / 2, NOTICEABLE_EXCESS))
			process->steps.list.items[*index].cause =
				explain(&comparison, step, median);
	}
	free(comparison.nodes);
}
