/* Where a report goes. A file appears whole or not at all, and belongs to the user who ran sudo. */
#pragma once

#include "output/formats.h"

struct output {
	const char *path; /* "-" is standard output */
	const struct format *format;

	int folder;	 /* open while a regular file is the target */
	char *name;	 /* in that folder */
	char *temporary; /* the same, while it is being written */
	FILE *file;
	bool has_complained;
	struct capture_writer *capture;
};

/* These log their errors. Preparing refuses what could not be written later. */
int output_prepare(struct output *output);
/* Between these two, `file` is to be written. `error` is any that the writer knows of. */
int output_begin(struct output *output, bool shows_at_once);
int output_end(struct output *output, int error);
/* Once, until the output has been written well again. */
int output_complain(struct output *output, int error);
void output_close(struct output *output);
