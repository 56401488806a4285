/* Prints the notices that the licences of this program and its libraries ask for. */
#include <stdio.h>

#include "cli/commands.h"

/* The build collects them into this file. */
__asm__(".pushsection .rodata\n"
	"notices: .incbin \"NOTICES\"\n"
	".byte 0\n"
	".popsection\n");

extern const char notices[] __attribute__((visibility("hidden")));

int licenses_main(int count, char **arguments)
{
	return fputs(notices, stdout) < 0 || fflush(stdout) != 0;
}
