/* Functions of our own that do nothing, each starting with an instruction to probe. */
#pragma once

/* The argument is in the register CPU_DI. The kernel emulates the first instruction of these... */
void dummy_entry(const void *argument);
void dummy_exit(const void *argument);
void dummy_idle(const void *argument);
/* ...and single-steps that of this one. */
void dummy_stepped(const void *argument);
