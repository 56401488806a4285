/* Where to probe a function so as to see each of its entries and exits once, and cheaply. */
#pragma once

#include "binary/flow.h"

struct site {
	uint64_t address;
	struct site_context context;
	struct place result; /* at an exit, where the function's result is */
};

struct site_request {
	uint16_t arguments; /* a bit for each register that must still hold its argument */
	bool wants_result;
	bool wants_memory; /* as the function leaves it, so only RET itself will do */
	bool entry_only;
	/* A jump into an exported function leaves: the whole program may be calling that one. */
	bool avoids_exports;
	bool last_call_is_brief; /* so an exit site may be that call itself */
};

struct function_sites {
	struct site entry;
	VEC(struct site) exits;
	bool has_unseen_exit; /* it may leave by a jump to code that is not probed */
};

bool function_sites_find(struct elf_file *elf, uint64_t function, struct site_request request,
			 struct function_sites *sites);

/* A site on one instruction, which counts whenever it is hit. */
struct site site_on(const struct instruction *instruction);

static inline struct place place_in_register(uint8_t number)
{
	return (struct place){number == CPU_NONE ? PLACE_UNKNOWN : PLACE_REGISTER, number, 0};
}

/* Where a value was before `instruction` ran, given where it is after. */
struct place place_before(struct place place, const struct instruction *instruction);

/*
 * The first emulated instruction in the straight code from `start`; else `start`. It stops short of
 * a change to one of the registers in `kept`. The context holds the change to the stack pointer.
 */
struct site site_soon_after(const struct flow *flow, uint32_t start, uint16_t kept);
