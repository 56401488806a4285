/* Plain files. Failures are negative errnos. */
#pragma once

#include <stddef.h>

int file_write(int fd, const void *bytes, size_t size);
/* A file with no name, in the folder that is open as `folder`, or else in TMPDIR or /var/tmp. */
int file_open_scratch(int folder);

/* Makes the contents of a file, whose path the assembler looks up, a string of that name. */
#define EMBED_FILE(name, path)                                                                     \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection\n");  \
	extern const char name[] __attribute__((visibility("hidden")))
