/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reading x86-64 registers and flags at a probe site. */
#pragma once

#include "maps.h"

/* In assembly, as the compiler would merge the cases into a variable offset, which is refused. */
#define LOAD_REGISTER(number, field)                                                               \
	case number:                                                                               \
		asm volatile("%0 = *(u64 *)(%1 + %2)"                                              \
			     : "=r"(value)                                                         \
			     : "r"(regs), "i"(__builtin_offsetof(struct pt_regs, field)));         \
		break

static __always_inline __u64 register_value(struct pt_regs *regs, __u8 number)
{
	__u64 value = 0;

	switch (number) {
		LOAD_REGISTER(CPU_AX, ax);
		LOAD_REGISTER(CPU_CX, cx);
		LOAD_REGISTER(CPU_DX, dx);
		LOAD_REGISTER(CPU_BX, bx);
		LOAD_REGISTER(CPU_SP, sp);
		LOAD_REGISTER(CPU_BP, bp);
		LOAD_REGISTER(CPU_SI, si);
		LOAD_REGISTER(CPU_DI, di);
		LOAD_REGISTER(CPU_R8, r8);
		LOAD_REGISTER(CPU_R9, r9);
		LOAD_REGISTER(CPU_R10, r10);
		LOAD_REGISTER(CPU_R11, r11);
		LOAD_REGISTER(CPU_R12, r12);
		LOAD_REGISTER(CPU_R13, r13);
		LOAD_REGISTER(CPU_R14, r14);
		LOAD_REGISTER(CPU_R15, r15);
	}
	return value;
}

/* Whether a conditional jump goes the way that the site stands for. */
static __always_inline bool condition_holds(const struct pt_regs *regs, __u8 condition)
{
	__u32 flags, carry, parity, zero, sign, overflow, truths;

	if (condition >= CONDITION_ALWAYS)
		return true;
	flags = regs->flags;
	carry = flags & 1;
	parity = flags >> 2 & 1;
	zero = flags >> 6 & 1;
	sign = flags >> 7 & 1;
	overflow = flags >> 11 & 1;
	/* A bit for each pair of codes: O, B, E, BE, S, P, L, LE. */
	truths = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 | parity << 5 |
		 (sign ^ overflow) << 6 | (zero | (sign ^ overflow)) << 7;
	return (truths >> (condition >> 1) ^ condition) & 1;
}

/* The stack pointer that the probed function was entered with. */
static __always_inline __u64 entry_stack_pointer(const struct pt_regs *regs,
						 const struct site_context *context)
{
	__u64 stack = regs->sp, base = regs->bp;

	barrier_var(stack);
	barrier_var(base);
	return (context->from_base ? base : stack) + (__s64)context->stack_words * 8;
}
