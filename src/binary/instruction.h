/* One x86-64 instruction, reduced to what choosing probe sites needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "settings.h"

enum operation {
	OP_OTHER,
	OP_NOP,
	OP_JUMP,   /* to `target` */
	OP_BRANCH, /* to `target`, on `condition` */
	OP_CALL,   /* of `target` */
	OP_INDIRECT_JUMP,
	OP_INDIRECT_CALL,
	OP_RETURN,
	OP_HALT,
	OP_PUSH,
	OP_POP,
	OP_LEAVE,
	OP_MOVE,     /* destination = source */
	OP_LOAD,     /* destination = memory */
	OP_STORE,    /* memory = source, which is CPU_NONE for a constant or a vector */
	OP_ADDRESS,  /* destination = the address of memory */
	OP_CONSTANT, /* destination = `target` */
	OP_ADD,	     /* destination += `target` */
};

struct instruction {
	uint64_t address;
	uint64_t target;
	uint64_t fixed_address; /* of a memory operand that depends on no register but RIP */
	int32_t displacement;	/* of a memory operand, from `base` */
	uint16_t written;	/* a bit for each register */
	uint8_t size;
	uint8_t operation;
	uint8_t condition;
	uint8_t destination;
	uint8_t source;
	uint8_t base;  /* CPU_NONE unless there is a memory operand with a base and no index */
	uint8_t width; /* of the memory operand, or else of the destination */
	/* The kernel emulates it under a uprobe. It single-steps others, at many times the cost. */
	bool emulated;
	bool probeable;
	bool is_rip_relative;
	bool ends_in_offset; /* its last four bytes are its target or its displacement, and nothing
				else */
};

/* Returns false at bytes that are no instruction. Thread-safe. */
bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
			struct instruction *instruction);

static inline bool instruction_writes(const struct instruction *instruction, unsigned number)
{
	return instruction->written >> number & 1;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
	return instruction->operation == OP_CALL || instruction->operation == OP_INDIRECT_CALL;
}

static inline bool instruction_is_direct_jump(const struct instruction *instruction)
{
	return instruction->operation == OP_JUMP || instruction->operation == OP_BRANCH;
}

static inline bool instruction_falls_through(const struct instruction *instruction)
{
	return instruction->operation != OP_JUMP && instruction->operation != OP_INDIRECT_JUMP &&
	       instruction->operation != OP_RETURN && instruction->operation != OP_HALT;
}
