/*
 * From 3.11 a Python call does not leave the eval function, so the probes go into the handlers of
 * the opcodes that start and end a frame. The kernel side ignores a repeated entry or exit. So a
 * site may be hit twice for one event, but never for an opcode that is no such event.
 */
#include <errno.h>

#include "binary/values.h"
#include "python/backends.h"

#define TRACEBACK_FUNCTION "PyTraceBack_Here"
#define CLEAR_FUNCTION "_PyEval_FrameClearAndPop"

struct dispatch {
	struct interpreter *interpreter;
	const struct py_layout *layout;
	struct flow flow;
	uint64_t addresses[OPCODE_COUNT];
	uint32_t handlers[OPCODE_COUNT];
	bool *reached;	 /* working marks, one for each step */
	bool *unwinding; /* marks the code that handles an exception */
};

/* Marks the code that may run for another reason than an opcode of this role. */
static void mark_foreign_code(struct dispatch *dispatch, enum opcode_role role)
{
	const struct flow *flow = &dispatch->flow;

	memset(dispatch->reached, 0, flow->steps.count);
	for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++) {
		if (dispatch->layout->opcode_roles[opcode] == role)
			dispatch->reached[dispatch->handlers[opcode]] = true;
	}
	for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++)
		flow_flood(flow, dispatch->handlers[opcode], dispatch->reached);
	/* Code with no visible way in is a function's start, or a case of a switch. */
	for (uint32_t index = 0; index < flow->steps.count; index++) {
		uint32_t previous = flow_previous(flow, index);

		while (previous != NOWHERE && flow_at(flow, previous)->operation == OP_NOP &&
		       flow->steps.items[previous].first_source == NOWHERE &&
		       !dispatch->reached[previous])
			previous = flow_previous(flow, previous);
		if (previous == NOWHERE && flow->steps.items[index].first_source == NOWHERE &&
		    flow_at(flow, index)->operation != OP_NOP)
			flow_flood(flow, index, dispatch->reached);
	}
}

/* A compiler may give two opcodes one handler, if both only report a fatal error. */
static bool is_shared_handler(const struct dispatch *dispatch, unsigned opcode)
{
	for (unsigned other = 0; other < OPCODE_COUNT; other++) {
		if (dispatch->handlers[other] == dispatch->handlers[opcode] &&
		    dispatch->layout->opcode_roles[other] != dispatch->layout->opcode_roles[opcode])
			return true;
	}
	return false;
}

static bool is_handler(const struct dispatch *dispatch, uint32_t index, enum opcode_role role)
{
	for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++) {
		if (dispatch->handlers[opcode] == index &&
		    dispatch->layout->opcode_roles[opcode] == role)
			return true;
	}
	return false;
}

/* The first emulated instruction that is still the handler's own, or else its very first. */
static unsigned cheap_step(const struct dispatch *dispatch, const struct value_trace *trace,
			   enum opcode_role role)
{
	for (unsigned step = 0; step < trace->count; step++) {
		uint32_t index = trace->steps[step].index;
		const struct instruction *instruction = flow_at(&dispatch->flow, index);

		if (dispatch->reached[index] && !is_handler(dispatch, index, role))
			break;
		if (instruction->emulated)
			return step;
		if (instruction_is_call(instruction) || instruction->operation == OP_BRANCH)
			break;
	}
	return 0;
}

static int add_handler(struct dispatch *dispatch, unsigned opcode, enum python_role role,
		       struct problem *problem)
{
	const struct frame_layout *frames = &dispatch->layout->frames;
	const struct instruction *instruction;
	struct value_trace trace;
	uint16_t frame, previous;
	struct place place;
	unsigned step;

	values_trace(&trace, &dispatch->flow, dispatch->handlers[opcode]);
	step = cheap_step(dispatch, &trace, dispatch->layout->opcode_roles[opcode]);
	/* Every handler starts by storing its place in the frame. */
	frame = values_first_stored_into(&trace, frames->frame_instruction);
	previous = values_loaded_from(&trace, frame, frames->frame_previous);
	place = values_place(&trace, step, frame);
	if (role == PYTHON_EXIT && !place.kind) {
		if (!frame) {
			step = 0;
		} else if (values_stored_before(&trace, step, previous, frames->state_frame,
						frame)) {
			role = PYTHON_RETURNED;
			place = values_place(&trace, step, previous);
		}
	}
	instruction = flow_at(&dispatch->flow, trace.steps[step].index);
	/* Without a JIT, this handler does nothing but call Py_FatalError(). */
	if (role == PYTHON_JIT && instruction->operation == OP_CALL)
		return 0;
	dispatch->interpreter->has_jit |= role == PYTHON_JIT;
	if (!instruction->probeable)
		return problem_set(problem, -ENOTSUP, "the kernel cannot probe opcode %u", opcode);
	interpreter_add_site(dispatch->interpreter, site_on(instruction), role, place, false);
	return 0;
}

static int add_handlers(struct dispatch *dispatch, enum opcode_role opcode_role,
			enum python_role role, struct problem *problem)
{
	int error = 0;

	mark_foreign_code(dispatch, opcode_role);
	for (unsigned opcode = 0; opcode < OPCODE_COUNT && !error; opcode++) {
		if (dispatch->layout->opcode_roles[opcode] == opcode_role &&
		    !is_shared_handler(dispatch, opcode))
			error = add_handler(dispatch, opcode, role, problem);
	}
	return error;
}

/* Probes the calls that add to a traceback, and marks the code that unwinds after them. */
static int add_throws(struct dispatch *dispatch, struct problem *problem)
{
	const struct flow *flow = &dispatch->flow;
	uint64_t function = interpreter_symbol(dispatch->interpreter, TRACEBACK_FUNCTION);
	bool found = false;

	for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++)
		dispatch->unwinding[dispatch->handlers[opcode]] = true;
	for (uint32_t index = 0; index < flow->steps.count; index++) {
		if (!flow_calls(flow, flow_at(flow, index), function, TRACEBACK_FUNCTION) ||
		    !flow_at(flow, index)->probeable)
			continue;
		interpreter_add_site(dispatch->interpreter, site_on(flow_at(flow, index)),
				     PYTHON_THROW, NO_PLACE, false);
		flow_flood(flow, index, dispatch->unwinding);
		found = true;
	}
	return found ? 0 : problem_set(problem, -ENOENT, "it never calls " TRACEBACK_FUNCTION);
}

/* 3.11 has no function that every ending frame passes through, but it tests frame->is_entry. */
static bool add_is_entry_tests(struct dispatch *dispatch)
{
	const struct flow *flow = &dispatch->flow;
	bool found = false;

	for (uint32_t index = 0; index < flow->steps.count; index++) {
		const struct instruction *test = flow_at(flow, index);

		if (!dispatch->unwinding[index] || test->width != 1 ||
		    test->operation == OP_STORE || test->base == CPU_NONE || test->base == CPU_SP ||
		    test->displacement != dispatch->layout->frames.frame_is_entry)
			continue;
		interpreter_add_site(dispatch->interpreter,
				     site_soon_after(flow, index, (uint16_t)(1 << test->base)),
				     PYTHON_EXIT, place_in_register(test->base), false);
		found = true;
	}
	return found;
}

static bool any_calls(const struct dispatch *dispatch, const bool *marked, uint64_t function)
{
	const struct flow *flow = &dispatch->flow;

	for (uint32_t index = 0; index < flow->steps.count; index++) {
		if (marked[index] &&
		    flow_calls(flow, flow_at(flow, index), function, CLEAR_FUNCTION))
			return true;
	}
	return false;
}

static uint64_t first_call_of(const struct dispatch *dispatch, unsigned opcode)
{
	struct value_trace trace;

	values_trace(&trace, &dispatch->flow, dispatch->handlers[opcode]);
	for (unsigned step = 0; step < trace.count; step++) {
		const struct instruction *instruction =
			flow_at(&dispatch->flow, trace.steps[step].index);

		if (instruction->operation == OP_CALL)
			return instruction->target;
	}
	return 0;
}

/* In 3.12 it is static: it is what RETURN_VALUE, the first opcode of its role, calls. */
static uint64_t find_clear_function(const struct dispatch *dispatch)
{
	const uint8_t *roles = dispatch->layout->opcode_roles;
	const uint8_t *first = memchr(roles, OPCODE_RETURN, OPCODE_COUNT);
	uint64_t function = elf_export(dispatch->interpreter->elf, CLEAR_FUNCTION);

	return function || !first ? function : first_call_of(dispatch, (unsigned)(first - roles));
}

/* Whether no return has the function inlined. */
static bool all_returns_call(struct dispatch *dispatch, uint64_t function)
{
	for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++) {
		if (dispatch->layout->opcode_roles[opcode] != OPCODE_RETURN)
			continue;
		/* Its error path leads to the unwinding code, whose call does not count. */
		memcpy(dispatch->reached, dispatch->unwinding, dispatch->flow.steps.count);
		dispatch->reached[dispatch->handlers[opcode]] = false;
		flow_flood(&dispatch->flow, dispatch->handlers[opcode], dispatch->reached);
		for (size_t index = 0; index < dispatch->flow.steps.count; index++)
			dispatch->reached[index] &= !dispatch->unwinding[index];
		if (!any_calls(dispatch, dispatch->reached, function))
			return false;
	}
	return true;
}

static int add_ends(struct dispatch *dispatch, struct problem *problem)
{
	struct site_request request = {.arguments = 1 << CPU_SI, .entry_only = true};
	struct interpreter *interpreter = dispatch->interpreter;
	bool sees_unwinding, sees_returns = false;
	struct function_sites sites;
	int error = add_throws(dispatch, problem);

	if (error)
		return error;
	if (dispatch->layout->frames.frame_is_entry) {
		sees_unwinding = add_is_entry_tests(dispatch);
	} else {
		uint64_t function = find_clear_function(dispatch);

		sees_unwinding = any_calls(dispatch, dispatch->unwinding, function) &&
				 function_sites_find(interpreter->elf, function, request, &sites);
		if (sees_unwinding)
			interpreter_add_site(interpreter, sites.entry, PYTHON_EXIT,
					     place_in_register(CPU_SI), false);
		sees_returns = sees_unwinding && all_returns_call(dispatch, function);
	}
	if (!sees_unwinding)
		interpreter->caveat =
			"in this build, a function that an exception ends is timed until its thread's next call or return";
	return sees_returns ? 0 : add_handlers(dispatch, OPCODE_RETURN, PYTHON_EXIT, problem);
}

static int decode_handlers(struct dispatch *dispatch, struct problem *problem)
{
	struct flow *flow = &dispatch->flow;

	if (!opcode_table_find(dispatch->interpreter, dispatch->addresses))
		return problem_set(
			problem, -ENOENT,
			"it has no opcode table, as happens when it is built --without-computed-gotos");
	flow_add(flow, interpreter_symbol(dispatch->interpreter, EVAL_FUNCTION));
	for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++)
		flow_add(flow, dispatch->addresses[opcode]);
	flow_link(flow);
	for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++) {
		dispatch->handlers[opcode] = flow_find(flow, dispatch->addresses[opcode]);
		if (dispatch->handlers[opcode] == NOWHERE)
			return problem_set(problem, -ENOTSUP,
					   "the handler of opcode %u could not be decoded", opcode);
	}
	dispatch->reached = alloc_zeroed(flow->steps.count, sizeof(bool));
	dispatch->unwinding = alloc_zeroed(flow->steps.count, sizeof(bool));
	return 0;
}

int dispatch_plan(struct interpreter *interpreter, struct problem *problem)
{
	struct dispatch dispatch = {
		.interpreter = interpreter,
		.layout = &interpreter->layout,
		.flow = {.elf = interpreter->elf, .limit = MAX_EVAL_STEPS},
	};
	int error = decode_handlers(&dispatch, problem);

	if (!error)
		error = add_handlers(&dispatch, OPCODE_RESUME, PYTHON_ENTRY, problem);
	if (!error)
		error = add_handlers(&dispatch, OPCODE_YIELD, PYTHON_EXIT, problem);
	if (!error)
		error = add_handlers(&dispatch, OPCODE_JIT, PYTHON_JIT, problem);
	if (!error)
		error = add_ends(&dispatch, problem);
	free(dispatch.reached);
	free(dispatch.unwinding);
	flow_free(&dispatch.flow);
	return error;
}
