/* Replays a .pbt file. It may come from anywhere, so sinks get only records that hold together. */
#pragma once

#include <stdio.h>

#include "base/log.h"
#include "profile/record.h"

struct replay {
	const char *name; /* for messages */
	FILE *file;
	const char *step_function; /* in place of the capture's own, unless NULL */
	const struct sink_list *sinks;
};

/* Reads the header. "-" is standard input. Logs its errors. */
int replay_open(struct replay *replay, const char *path);
void replay_close(struct replay *replay);

int replay_read_header(const struct replay *replay, struct problem *problem);
/* Reads the rest. A capture that was cut short is ended for the sinks, with a warning. */
int replay_run(const struct replay *replay, struct problem *problem);
