#include "binary/dummy_sites.h"

#define DUMMY(name, first)                                                                         \
	__asm__(".pushsection .text\n"                                                             \
		".globl " #name "\n"                                                               \
		".type " #name ", @function\n" #name ": " first "\n"                               \
		"1: ret\n"                                                                         \
		".popsection\n")

DUMMY(dummy_entry, "jmp 1f");
DUMMY(dummy_exit, "jmp 1f");
DUMMY(dummy_idle, "jmp 1f");
DUMMY(dummy_stepped, "mov %rdi, %rax");
