#include "binary/flow.h"

#include <fnmatch.h>

#define MAX_FUNCTION_BYTES (4 << 20)
#define MAX_RANGES 1024
#define STUB_BYTES 16

static const char *const never_returning[] = {
	"__stack_chk_fail",
	"abort",
	"__cxa_throw",
	"__cxa_rethrow",
	"_Unwind_Resume",
	"__assert_fail",
	"exit",
	"_exit",
	"_ZSt*__throw_*",
	"_ZSt9terminatev",
	"_Py_FatalError*",
	"__cxa_bad_*",
	"__cxa_throw_bad_*",
	"*longjmp*",
};

static bool has_range(const struct flow *flow, uint64_t address)
{
	vec_for(range, &flow->ranges) {
		if (address >= range->start && address < range->end)
			return true;
	}
	return false;
}

static bool decode_range(struct flow *flow, struct address_range range)
{
	size_t size = range.end - range.start, done = 0;
	uint8_t *bytes;
	struct flow_step step = {.starts_function = true};

	if (size > MAX_FUNCTION_BYTES)
		return false;
	bytes = alloc_zeroed(size, 1);
	vec_push(&flow->ranges, range);
	if (elf_read(flow->elf, range.start, bytes, size)) {
		while (done < size && flow->steps.count < flow->limit &&
		       instruction_decode(bytes + done, size - done, range.start + done,
					  &step.instruction)) {
			vec_push(&flow->steps, step);
			done += step.instruction.size;
			step.starts_function = false;
		}
	}
	free(bytes);
	flow->is_incomplete |= done < size;
	return done > 0;
}

bool flow_add_one(struct flow *flow, uint64_t address)
{
	struct address_range range;

	if (has_range(flow, address))
		return true;
	if (flow->ranges.count < MAX_RANGES && !elf_is_stub(flow->elf, address) &&
	    elf_function_at(flow->elf, address, &range) && !has_range(flow, range.start) &&
	    decode_range(flow, range))
		return true;
	flow->is_incomplete = true;
	return false;
}

static const char *avoided_export(const struct flow *flow, uint64_t address)
{
	return flow->avoids_exports ? elf_export_at(flow->elf, address) : NULL;
}

bool flow_add(struct flow *flow, uint64_t address)
{
	size_t index = flow->steps.count;

	if (!flow_add_one(flow, address))
		return false;
	for (; index < flow->steps.count; index++) {
		const struct instruction *instruction = flow_at(flow, (uint32_t)index);

		if (instruction_is_direct_jump(instruction) &&
		    !elf_is_stub(flow->elf, instruction->target) &&
		    !has_range(flow, instruction->target) &&
		    !avoided_export(flow, instruction->target))
			flow_add_one(flow, instruction->target);
	}
	return true;
}

static bool is_never_returning(const char *name)
{
	for (size_t i = 0; name && i < COUNT_OF(never_returning); i++) {
		if (name[0] == never_returning[i][0] || never_returning[i][0] == '*') {
			if (fnmatch(never_returning[i], name, 0) == 0)
				return true;
		}
	}
	return false;
}

void flow_link(struct flow *flow)
{
	if (flow->ranges.count > 1)
		vec_sort(&flow->steps, vec_compare_keys);
	vec_for(step, &flow->steps)
		step->jump = step->first_source = step->next_source = NOWHERE;
	for (uint32_t index = 0; index < flow->steps.count; index++) {
		struct flow_step *step = &flow->steps.items[index];

		if (!instruction_is_direct_jump(&step->instruction))
			continue;
		step->jump = flow_find(flow, step->instruction.target);
		if (step->jump == NOWHERE)
			continue;
		step->next_source = flow->steps.items[step->jump].first_source;
		flow->steps.items[step->jump].first_source = index;
	}
	/*
	 * Naming a callee is slow. It matters only where jumps lead to the code after a call, or to
	 * the call itself, as a stack protector's do.
	 */
	for (uint32_t index = 0; index + 1 < flow->steps.count; index++) {
		struct flow_step *step = &flow->steps.items[index];

		if (instruction_is_call(&step->instruction) &&
		    (step->first_source != NOWHERE || step[1].first_source != NOWHERE ||
		     step[1].instruction.operation == OP_NOP))
			step->never_returns =
				is_never_returning(flow_import(flow, &step->instruction));
	}
}

void flow_free(struct flow *flow)
{
	vec_free(&flow->steps);
	vec_free(&flow->ranges);
}

uint32_t flow_find(const struct flow *flow, uint64_t address)
{
	uint32_t count = (uint32_t)vec_count_up_to(&flow->steps, address);

	return count && flow_at(flow, count - 1)->address == address ? count - 1 : NOWHERE;
}

uint32_t flow_next(const struct flow *flow, uint32_t index)
{
	const struct flow_step *step = &flow->steps.items[index];

	if (index + 1 == flow->steps.count || step[1].starts_function || step->never_returns ||
	    !instruction_falls_through(&step->instruction))
		return NOWHERE;
	return index + 1;
}

uint32_t flow_previous(const struct flow *flow, uint32_t index)
{
	return index && flow_next(flow, index - 1) == index ? index - 1 : NOWHERE;
}

void flow_flood(const struct flow *flow, uint32_t start, bool *reached)
{
	VEC(uint32_t) pending = {0};

	vec_push(&pending, start);
	while (pending.count) {
		uint32_t index = pending.items[--pending.count];

		for (; index != NOWHERE && !reached[index]; index = flow_next(flow, index)) {
			reached[index] = true;
			if (flow->steps.items[index].jump != NOWHERE)
				vec_push(&pending, flow->steps.items[index].jump);
		}
	}
	vec_free(&pending);
}

/* A stub jumps through its slot, perhaps after an ENDBR64. */
static uint64_t slot_of_stub(const struct elf_file *elf, uint64_t stub)
{
	struct instruction instruction;
	uint8_t bytes[STUB_BYTES];

	if (!elf_read(elf, stub, bytes, sizeof(bytes)))
		return 0;
	for (size_t done = 0;
	     instruction_decode(bytes + done, sizeof(bytes) - done, stub + done, &instruction);
	     done += instruction.size) {
		if (instruction.operation != OP_NOP)
			return instruction.fixed_address;
	}
	return 0;
}

const char *flow_import(const struct flow *flow, const struct instruction *instruction)
{
	uint64_t slot = 0;

	if (instruction->operation == OP_INDIRECT_CALL ||
	    instruction->operation == OP_INDIRECT_JUMP)
		slot = instruction->fixed_address;
	else if ((instruction->operation == OP_CALL || instruction_is_direct_jump(instruction)) &&
		 elf_is_stub(flow->elf, instruction->target))
		slot = slot_of_stub(flow->elf, instruction->target);
	else if (instruction->operation == OP_CALL || instruction_is_direct_jump(instruction))
		return avoided_export(flow, instruction->target);
	return slot ? elf_import_at(flow->elf, slot) : NULL;
}

bool flow_calls(const struct flow *flow, const struct instruction *instruction, uint64_t function,
		const char *name)
{
	const char *import;

	if (!instruction_is_call(instruction))
		return false;
	if (instruction->operation == OP_CALL && instruction->target == function)
		return true;
	import = name ? flow_import(flow, instruction) : NULL;
	return import && strcmp(import, name) == 0;
}
