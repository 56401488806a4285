/* Starts COMMAND, holding it back until the probes are live. */
#pragma once

#include <sys/types.h>

#include "process/libraries.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct command {
	char *path;
	pid_t pid;
	int gate; /* the child execs when this is written to, and exits if it is closed */
	int status;
	int held_output; /* a scratch file that stands in for the terminal, or 0 */
	off_t relayed;
	bool has_ended;
};

/* Call before any thread starts. Returns 0 or the exit status that a shell would give. */
int command_start(struct command *command, char **arguments, bool may_use_terminal);
/* Prints what it has written since the last call, if it was kept from the terminal. */
void command_relay(struct command *command);
void command_release(struct command *command);
/* Returns whether it has ended. */
bool command_wait(struct command *command, bool block);
/* Waits for it, and returns its status as a shell would. */
int command_finish(struct command *command);

/* The programs that it may well run: itself or its script's interpreter, and any Python near it. */
void command_guess_programs(const struct command *command, char **arguments,
			    struct path_list *paths);
