/* Prints the notices that the licences of this program and its libraries ask for. */
#include <stdio.h>

#include "base/file.h"
#include "cli/commands.h"

/* The build collects them into this file. */
EMBED_FILE(notices, "NOTICES");

int licenses_main(int count, char **arguments)
{
	return fputs(notices, stdout) < 0 || fflush(stdout) != 0;
}
