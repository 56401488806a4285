/*
 * Finds the garbage collector, which is static and often inlined, by the line that it prints under
 * gc.DEBUG_STATS. Every collection passes the test of that flag, just after its generation is
 * chosen, and the generation is the argument of the print. So that branch is the site of a start.
 */
#include "binary/strings.h"
#include "python/backends.h"

#define MESSAGE "gc: collecting generation"
#define MAX_BLOCK_STEPS 32

struct search {
	struct interpreter *interpreter;
	struct flow flow;
	bool found;
};

static void add_start(struct search *search, uint32_t branch, struct place generation)
{
	const struct instruction *instruction = flow_at(&search->flow, branch);
	struct function_sites sites;
	struct address_range range;

	if (!instruction->probeable ||
	    !elf_function_at(search->flow.elf, instruction->address, &range) ||
	    !function_sites_find(search->flow.elf, range.start,
				 (struct site_request){.last_call_is_brief = true}, &sites))
		return;
	interpreter_add_site(search->interpreter, site_on(instruction), PYTHON_GC_START, generation,
			     false);
	vec_for(site, &sites.exits)
		interpreter_add_site(search->interpreter, *site, PYTHON_GC_END, NO_PLACE, false);
	search->found |= sites.exits.count > 0;
	vec_free(&sites.exits);
}

/* Goes back from the call of the print to the branches that decide on it. */
static void add_starts_before(struct search *search, uint32_t index)
{
	const struct flow *flow = &search->flow;
	struct place generation = place_in_register(CPU_SI);

	for (int count = 0; count < MAX_BLOCK_STEPS && index != NOWHERE; count++) {
		uint32_t source = flow->steps.items[index].first_source, jump = NOWHERE;

		for (; source != NOWHERE; source = flow->steps.items[source].next_source) {
			if (flow_at(flow, source)->operation == OP_BRANCH)
				add_start(search, source, generation);
			else
				jump = source;
		}
		index = jump != NOWHERE ? jump : flow_previous(flow, index);
		if (index != NOWHERE && flow_at(flow, index)->operation == OP_BRANCH) {
			add_start(search, index, generation);
			return;
		}
		if (index != NOWHERE && instruction_is_call(flow_at(flow, index)))
			return;
		if (index != NOWHERE)
			generation = place_before(generation, flow_at(flow, index));
	}
}

static void add_use(struct search *search, uint64_t place, uint64_t message)
{
	struct flow *flow = &search->flow;
	const struct instruction *use;
	uint32_t index;

	if (!flow_add(flow, place))
		return;
	flow_link(flow);
	index = (uint32_t)vec_count_up_to(&flow->steps, place) - 1;
	use = index == NOWHERE ? NULL : flow_at(flow, index);
	if (!use || (use->fixed_address != message && use->target != message))
		return;
	while (index != NOWHERE && !instruction_is_call(flow_at(flow, index)))
		index = flow_next(flow, index);
	add_starts_before(search, index);
}

bool collector_plan(struct interpreter *interpreter)
{
	uint64_t message = elf_find_string(interpreter->elf, MESSAGE);
	struct search search = {interpreter, {.elf = interpreter->elf, .limit = MAX_EVAL_STEPS}};
	size_t before = interpreter->sites.count;
	struct address_list places = {0};

	if (message)
		elf_find_references(interpreter->elf, message, &places);
	vec_for(place, &places) {
		add_use(&search, *place, message);
		flow_free(&search.flow);
	}
	vec_free(&places);
	if (search.found && interpreter->sites.count < MAX_INTERPRETER_SITES)
		return true;
	interpreter->sites.count = before;
	return false;
}
