/* Reads a call's arguments as the table says. The upper half of a 32-bit argument is garbage. */
#include "base/text.h"
#include "cuda/functions.h"
#include "settings.h"

#define MEMORY_TYPE_HOST 1
#define MEMORY_TYPE_UNIFIED 4
#define REGISTER_ARGUMENTS 6

static uint8_t last_operand(const struct cuda_function *function)
{
	uint8_t last = MAX(function->stream, function->subject);

	for (size_t i = 0; i < COUNT_OF(function->factors); i++)
		last = MAX(last, function->factors[i]);
	if (function->action == CUDA_GEMM)
		return ARGUMENT(5);
	return MAX(last, MAX(function->kinds[0], function->kinds[1]));
}

uint16_t cuda_function_flags(const struct cuda_function *function)
{
	uint8_t last = last_operand(function);
	uint16_t flags = last ? NATIVE_SENDS_ARGUMENTS : 0;

	if (last >= POINTED(0))
		flags |= NATIVE_SENDS_POINTED;
	if (function->action == CUDA_HANDLE_FROM_NAME)
		flags |= NATIVE_SENDS_NAME | NATIVE_KEY_IS_THIRD;
	if (function->action == CUDA_REGISTER_STUB)
		flags |= NATIVE_SENDS_NAME;
	if (function->action == CUDA_HANDLE_FROM_NAME ||
	    function->action == CUDA_HANDLE_FROM_HANDLE)
		flags |= NATIVE_MAKES_HANDLE;
	return flags;
}

uint16_t cuda_function_registers(const struct cuda_function *function)
{
	static const uint8_t registers[REGISTER_ARGUMENTS] = {CPU_DI, CPU_SI, CPU_DX,
							      CPU_CX, CPU_R8, CPU_R9};
	size_t count = function->action >= CUDA_HANDLE_FROM_NAME ? 4 : last_operand(function);
	uint16_t mask = 0;

	for (size_t i = 0; i < MIN(count, REGISTER_ARGUMENTS); i++)
		mask |= (uint16_t)(1 << registers[i]);
	return mask;
}

static void read_sizes(const struct cuda_function *function, const uint64_t *operands,
		       struct cuda_call *call)
{
	for (int i = 0; i < 3; i++) {
		if (function->action == CUDA_GEMM) {
			call->grid[i] = (uint32_t)operands[ARGUMENT(3 + i)];
		} else if (function->form == LAUNCH_NUMBERS) {
			call->grid[i] = (uint32_t)operands[ARGUMENT(1 + i)];
			call->block[i] = (uint32_t)operands[ARGUMENT(4 + i)];
		}
	}
	/* A structure that is passed by value lies in its registers as it would in memory. */
	if (function->action == CUDA_LAUNCH && function->form == LAUNCH_DIM3) {
		memcpy(call->grid, &operands[ARGUMENT(1)], sizeof(call->grid));
		memcpy(call->block, &operands[ARGUMENT(3)], sizeof(call->block));
	} else if (function->form == LAUNCH_CONFIG) {
		memcpy(call->grid, &operands[POINTED(0)], sizeof(call->grid));
		memcpy(call->block, (const char *)&operands[POINTED(0)] + sizeof(call->grid),
		       sizeof(call->block));
	}
}

static enum direction read_direction(const struct cuda_function *function, const uint64_t *operands)
{
	static const enum direction by_kind[] = {DIRECTION_ON_HOST, DIRECTION_TO_DEVICE,
						 DIRECTION_TO_HOST, DIRECTION_ON_DEVICE};
	uint32_t first = (uint32_t)operands[function->kinds[0]],
		 second = (uint32_t)operands[function->kinds[1]];

	if (function->direction)
		return function->direction;
	if (function->kinds[1] && first && second && first < MEMORY_TYPE_UNIFIED &&
	    second < MEMORY_TYPE_UNIFIED)
		return by_kind[2 * (first != MEMORY_TYPE_HOST) + (second != MEMORY_TYPE_HOST)];
	return function->kinds[0] && !function->kinds[1] && first < COUNT_OF(by_kind)
		       ? by_kind[first]
		       : DIRECTION_UNKNOWN;
}

static uint64_t element_size(const struct cuda_function *function, uint32_t type)
{
	/* By ncclDataType_t. */
	static const uint8_t sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};

	if (function->action == CUDA_COLLECTIVE)
		return type < COUNT_OF(sizes) ? sizes[type] : 0;
	return MAX(function->unit, 1);
}

struct cuda_call cuda_call_read(const struct cuda_function *function, const char *symbol,
				const struct cuda_event *event, size_t size)
{
	uint64_t operands[POINTED(POINTED_BYTES)] = {0};
	struct cuda_call call = {0};

	if (size > sizeof(event->call))
		memcpy(&operands[ARGUMENT(0)], event->arguments,
		       MIN(size, sizeof(*event)) - sizeof(event->call));
	call.stream = operands[function->stream];
	if (!call.stream && strstr(symbol, "_pt"))
		call.stream = STREAM_PER_THREAD;
	call.subject = operands[function->subject];
	call.bytes = function->factors[0] ? element_size(function, (uint32_t)call.subject) : 0;
	for (size_t i = 0; i < COUNT_OF(function->factors) && function->factors[i]; i++)
		call.bytes *= operands[function->factors[i]];
	if (function->action == CUDA_COPY)
		call.direction = read_direction(function, operands);
	read_sizes(function, operands, &call);
	return call;
}
