/*
 * A uretprobe would be the usual way to see an exit, but it rewrites the return address, which
 * kills programs that use greenlets or C++ exceptions. So exits are found in the code. RET itself
 * is single-stepped, so where it can be done the probe goes on the branches that lead to it.
 */
#include "binary/sites.h"

#include <fnmatch.h>

#define MAX_FUNCTION_STEPS 200000
#define MAX_STRAIGHT_STEPS 64
#define MAX_SITES_PER_EXIT 64
#define MAX_LOOP_SEARCHES 256

/* A jump into one of these, or a last call of one, is as good as a return: they make the result,
 * and take no time. */
static const char *const result_makers[] = {
	"PyLong_From*",		 "PyFloat_From*",     "PyBool_From*",	     "PyComplex_From*",
	"PyUnicode_FromString*", "Py_BuildValue",     "_Py_BuildValue*",     "PyErr_NoMemory",
	"PyErr_Format",		 "PyTuple_Pack",      "PyBytes_FromString*", "PyErr_Set*",
	"_PyLong_From*",	 "PyUnicode_Decode*",
};

/* What the instructions between a place and the return do, as seen from that place. */
struct epilogue {
	uint8_t stack_base;
	int64_t stack_offset;
	struct place result;
};

struct exit_search {
	const struct flow *flow;
	struct site_request request;
	struct function_sites *sites;
	bool *reached;
	unsigned loop_searches;
};

struct site site_on(const struct instruction *instruction)
{
	return (struct site){
		.address = instruction->address,
		.context = {.condition = CONDITION_ALWAYS, .stepped = !instruction->emulated},
	};
}

static bool set_stack_offset(struct site *site, int64_t offset)
{
	if (offset % 8 || offset / 8 < INT16_MIN || offset / 8 > INT16_MAX)
		return false;
	site->context.stack_words = (int16_t)(offset / 8);
	return true;
}

struct site site_soon_after(const struct flow *flow, uint32_t start, uint16_t kept)
{
	uint32_t index = start;
	int64_t pushed = 0;

	for (int count = 0; count < MAX_STRAIGHT_STEPS && index != NOWHERE; count++) {
		const struct instruction *instruction = flow_at(flow, index);
		struct site site = site_on(instruction);

		if (index != start && flow->steps.items[index].first_source != NOWHERE)
			break;
		if (instruction->emulated && set_stack_offset(&site, pushed))
			return site;
		if (instruction->written & kept || instruction_is_call(instruction) ||
		    instruction_is_direct_jump(instruction))
			break;
		if (instruction->operation == OP_ADD && instruction->destination == CPU_SP)
			pushed -= (int64_t)instruction->target;
		else if (instruction_writes(instruction, CPU_SP))
			break;
		index = flow_next(flow, index);
	}
	return site_on(flow_at(flow, start));
}

static struct place place_with(enum place_kind kind, uint8_t base, int32_t number)
{
	return number == (int16_t)number ? (struct place){kind, base, (int16_t)number}
					 : (struct place){0};
}

struct place place_before(struct place place, const struct instruction *instruction)
{
	if (place.kind == PLACE_MEMORY && instruction->operation == OP_STORE &&
	    instruction->base == place.base && instruction->displacement == place.number)
		return place_in_register(instruction->source);
	if (place.kind == PLACE_UNKNOWN || place.kind == PLACE_CONSTANT ||
	    !instruction_writes(instruction, place.base))
		return place;
	if (place.kind == PLACE_MEMORY || instruction->width < 4)
		return (struct place){0};
	if (instruction->operation == OP_MOVE)
		return place_in_register(instruction->source);
	if (instruction->operation == OP_CONSTANT)
		return place_with(PLACE_CONSTANT, 0, (int32_t)instruction->target);
	if (instruction->operation == OP_LOAD &&
	    (instruction->base == CPU_SP || instruction->base == CPU_BP))
		return place_with(PLACE_MEMORY, instruction->base, instruction->displacement);
	return (struct place){0};
}

/* Moves the point of view to before `instruction`. Fails if the stack pointer is lost. */
static bool prepend(struct epilogue *epilogue, const struct instruction *instruction)
{
	epilogue->result = place_before(epilogue->result, instruction);
	if (instruction->operation == OP_LEAVE && epilogue->stack_base == CPU_SP) {
		epilogue->stack_base = CPU_BP;
		epilogue->stack_offset += 8;
		return true;
	}
	if (!instruction_writes(instruction, epilogue->stack_base))
		return true;
	if (epilogue->stack_base != CPU_SP)
		return false;
	if (instruction->operation == OP_POP || instruction->operation == OP_PUSH) {
		epilogue->stack_offset += instruction->operation == OP_POP ? 8 : -8;
	} else if (instruction->operation == OP_ADD) {
		epilogue->stack_offset += (int32_t)instruction->target;
	} else if (instruction->operation == OP_ADDRESS &&
		   (instruction->base == CPU_BP || instruction->base == CPU_SP)) {
		epilogue->stack_base = instruction->base;
		epilogue->stack_offset += instruction->displacement;
	} else if (instruction->operation == OP_MOVE && instruction->source == CPU_BP) {
		epilogue->stack_base = CPU_BP;
	} else {
		return false;
	}
	return true;
}

/* A branch inside a loop would be hit on every round, though it leaves only on the last. */
static bool is_in_loop(struct exit_search *search, uint32_t branch, uint32_t other_way)
{
	if (other_way == NOWHERE)
		return false;
	if (++search->loop_searches > MAX_LOOP_SEARCHES)
		return true;
	memset(search->reached, 0, search->flow->steps.count);
	flow_flood(search->flow, other_way, search->reached);
	return search->reached[branch];
}

static bool add_exit(struct exit_search *search, uint32_t index, uint8_t condition,
		     const struct epilogue *epilogue)
{
	const struct instruction *instruction = flow_at(search->flow, index);
	struct site site = site_on(instruction);

	site.context.condition = condition;
	site.context.from_base = epilogue->stack_base == CPU_BP;
	if (search->request.wants_result)
		site.result = epilogue->result;
	/* Two probes on one instruction run in no fixed order. */
	if (!instruction->probeable || site.address == search->sites->entry.address ||
	    !set_stack_offset(&site, epilogue->stack_offset) ||
	    (search->request.wants_result && site.result.kind == PLACE_UNKNOWN))
		return false;
	vec_push(&search->sites->exits, site);
	return true;
}

static bool add_jumps_to(struct exit_search *search, uint32_t index,
			 const struct epilogue *epilogue)
{
	const struct flow *flow = search->flow;
	uint32_t source = flow->steps.items[index].first_source;

	for (; source != NOWHERE; source = flow->steps.items[source].next_source) {
		if (is_in_loop(search, source, flow_next(flow, source)) ||
		    !add_exit(search, source, flow_at(flow, source)->condition, epilogue))
			return false;
	}
	return true;
}

static bool makes_result(const char *name)
{
	for (size_t i = 0; name && i < COUNT_OF(result_makers); i++) {
		if (fnmatch(result_makers[i], name, 0) == 0)
			return true;
	}
	return false;
}

/* Covers every way into the straight code that ends at `index` with an emulated site. */
static bool add_branches_before(struct exit_search *search, uint32_t index,
				struct epilogue epilogue)
{
	const struct flow *flow = search->flow;
	bool is_jumped_to = false;

	for (int count = 0; count < MAX_STRAIGHT_STEPS; count++) {
		uint32_t previous = flow_previous(flow, index);
		const struct instruction *instruction;

		if (flow_at(flow, index)->address == search->sites->entry.address ||
		    !add_jumps_to(search, index, &epilogue))
			return false;
		if (flow->steps.items[index].first_source != NOWHERE)
			is_jumped_to = true;
		else if (flow_at(flow, index)->operation != OP_NOP)
			is_jumped_to = false;
		/* Padding before a jump's target is dead; other code must have some way in. */
		if (previous == NOWHERE)
			return is_jumped_to;
		instruction = flow_at(flow, previous);
		if (instruction->operation == OP_BRANCH)
			return !is_in_loop(search, previous, flow->steps.items[previous].jump) &&
			       add_exit(search, previous, instruction->condition ^ 1, &epilogue);
		if (instruction->operation == OP_CALL && !search->request.wants_result &&
		    (search->request.last_call_is_brief ||
		     makes_result(flow_import(flow, instruction))))
			return add_exit(search, previous, CONDITION_ALWAYS, &epilogue);
		/* The exit must follow the call, but only this way in need pay for a step. */
		if (instruction_is_call(instruction))
			return flow->steps.items[index].first_source == NOWHERE &&
			       add_exit(search, index, CONDITION_ALWAYS, &epilogue);
		if (!prepend(&epilogue, instruction))
			return false;
		index = previous;
	}
	return false;
}

static void add_return(struct exit_search *search, uint32_t index)
{
	struct epilogue epilogue = {CPU_SP, 0, place_in_register(CPU_AX)};
	size_t before = search->sites->exits.count;

	if (!search->request.wants_memory && add_branches_before(search, index, epilogue) &&
	    search->sites->exits.count - before <= MAX_SITES_PER_EXIT)
		return;
	search->sites->exits.count = before;
	if (!add_exit(search, index, CONDITION_ALWAYS, &epilogue))
		search->sites->has_unseen_exit = true;
}

static void add_exits(struct exit_search *search)
{
	const struct flow *flow = search->flow;
	const struct epilogue tail_jump = {.stack_base = CPU_SP};

	for (uint32_t index = 0; index < flow->steps.count; index++) {
		const struct instruction *instruction = flow_at(flow, index);
		bool jumps_away = instruction->operation == OP_INDIRECT_JUMP ||
				  (instruction_is_direct_jump(instruction) &&
				   flow->steps.items[index].jump == NOWHERE);

		if (instruction->operation == OP_RETURN)
			add_return(search, index);
		else if (jumps_away &&
			 !(makes_result(flow_import(flow, instruction)) &&
			   add_exit(search, index, instruction->condition, &tail_jump)))
			search->sites->has_unseen_exit = true;
	}
}

bool function_sites_find(struct elf_file *elf, uint64_t function, struct site_request request,
			 struct function_sites *sites)
{
	struct flow flow = {
		.elf = elf, .limit = MAX_FUNCTION_STEPS, .avoids_exports = request.avoids_exports};
	struct exit_search search = {&flow, request, sites, NULL, 0};
	uint32_t start;

	*sites = (struct function_sites){0};
	flow_add(&flow, function);
	flow_link(&flow);
	start = flow_find(&flow, function);
	if (start != NOWHERE) {
		sites->entry = site_soon_after(&flow, start, request.arguments);
		if (!flow_at(&flow, flow_find(&flow, sites->entry.address))->probeable)
			start = NOWHERE;
	}
	if (start != NOWHERE && !request.entry_only) {
		search.reached = alloc_zeroed(flow.steps.count, sizeof(bool));
		sites->has_unseen_exit = flow.is_incomplete;
		add_exits(&search);
		free(search.reached);
	}
	flow_free(&flow);
	return start != NOWHERE;
}
