#include "binary/values.h"

static bool is_word_access(const struct instruction *instruction, enum operation operation)
{
	return instruction->operation == operation && instruction->width == 8 &&
	       instruction->base != CPU_NONE;
}

/* A value that was loaded from the same place, or stored there, is taken to be there still. */
static uint16_t value_in_memory(const struct value_trace *trace, unsigned steps, uint16_t base,
				int32_t displacement)
{
	for (unsigned step = steps; step-- > 0;) {
		const struct value_step *before = &trace->steps[step];
		const struct instruction *instruction = flow_at(trace->flow, before->index);

		if (instruction->base == CPU_NONE || instruction->displacement != displacement ||
		    before->registers[instruction->base] != base)
			continue;
		if (is_word_access(instruction, OP_STORE) && instruction->source != CPU_NONE)
			return before->registers[instruction->source];
		if (is_word_access(instruction, OP_LOAD) && instruction->destination != CPU_NONE)
			return before[1].registers[instruction->destination];
		return 0;
	}
	return 0;
}

void values_trace(struct value_trace *trace, const struct flow *flow, uint32_t start)
{
	struct value_step now = {.index = start};
	uint16_t last_value = 0;

	trace->flow = flow;
	for (int number = 0; number < CPU_REGISTERS; number++)
		now.registers[number] = ++last_value;
	for (trace->count = 0; trace->count < MAX_TRACED_STEPS && now.index != NOWHERE;) {
		const struct instruction *instruction = flow_at(flow, now.index);
		uint16_t result = 0;

		trace->steps[trace->count] = now;
		if (instruction->operation == OP_MOVE && instruction->width == 8 &&
		    instruction->source != CPU_NONE)
			result = now.registers[instruction->source];
		else if (is_word_access(instruction, OP_LOAD))
			result = value_in_memory(trace, trace->count,
						 now.registers[instruction->base],
						 instruction->displacement);
		trace->count++;
		for (unsigned number = 0; number < CPU_REGISTERS; number++) {
			if (instruction_writes(instruction, number))
				now.registers[number] = result ? result : ++last_value;
		}
		now.index = instruction->operation == OP_JUMP ? flow->steps.items[now.index].jump
							      : flow_next(flow, now.index);
	}
}

uint16_t values_first_stored_into(const struct value_trace *trace, int32_t displacement)
{
	for (unsigned step = 0; step < trace->count; step++) {
		const struct instruction *instruction =
			flow_at(trace->flow, trace->steps[step].index);

		if (is_word_access(instruction, OP_STORE) && instruction->base != CPU_SP &&
		    instruction->displacement == displacement)
			return trace->steps[step].registers[instruction->base];
	}
	return 0;
}

uint16_t values_loaded_from(const struct value_trace *trace, uint16_t base, int32_t displacement)
{
	for (unsigned step = 0; step + 1 < trace->count; step++) {
		const struct value_step *before = &trace->steps[step];
		const struct instruction *instruction = flow_at(trace->flow, before->index);

		if (is_word_access(instruction, OP_LOAD) && instruction->destination != CPU_NONE &&
		    instruction->displacement == displacement &&
		    before->registers[instruction->base] == base)
			return before[1].registers[instruction->destination];
	}
	return 0;
}

bool values_stored_before(const struct value_trace *trace, unsigned step, uint16_t value,
			  int32_t displacement, uint16_t except)
{
	while (step-- > 0) {
		const struct value_step *before = &trace->steps[step];
		const struct instruction *instruction = flow_at(trace->flow, before->index);

		if (!is_word_access(instruction, OP_STORE))
			continue;
		if (instruction->source != CPU_NONE &&
		    before->registers[instruction->source] == value)
			return true;
		if (instruction->base != CPU_SP && instruction->displacement == displacement &&
		    before->registers[instruction->base] != except)
			return true;
	}
	return false;
}

static uint8_t register_with(const struct value_trace *trace, unsigned step, uint16_t value)
{
	/* Long-lived variables sit in the registers that calls preserve, so those come first. */
	static const uint8_t order[] = {CPU_BX,	 CPU_BP, CPU_R12, CPU_R13, CPU_R14,
					CPU_R15, CPU_AX, CPU_CX,  CPU_DX,  CPU_SI,
					CPU_DI,	 CPU_R8, CPU_R9,  CPU_R10, CPU_R11};

	for (size_t i = 0; i < COUNT_OF(order); i++) {
		if (trace->steps[step].registers[order[i]] == value)
			return order[i];
	}
	return CPU_NONE;
}

struct place values_place(const struct value_trace *trace, unsigned step, uint16_t value)
{
	struct place place = place_in_register(register_with(trace, step, value));
	uint16_t stack = trace->steps[step].registers[CPU_SP];

	for (unsigned word = 0; value && !place.kind && word <= UINT8_MAX; word++) {
		uint16_t held = value_in_memory(trace, step, stack, (int32_t)word * 8);

		/* A word that nothing has touched yet holds what its first load will find. */
		if (!held)
			held = values_loaded_from(trace, stack, (int32_t)word * 8);
		if (held == value)
			place = (struct place){PLACE_MEMORY, CPU_SP, (int16_t)(word * 8)};
	}
	return place;
}
