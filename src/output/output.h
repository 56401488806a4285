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
};

struct output_list VEC_FIELDS(struct output);

/* These log their errors. Preparing refuses what could not be written later. */
int output_prepare(struct output *output);
int output_write(struct output *output, const struct report *report);
void output_close(struct output *output);

int outputs_prepare(struct output_list *outputs);
/* If none can be written, the text report goes to standard output, so that the trace is not lost.
 */
int outputs_write(struct output_list *outputs, const struct report *report);
void outputs_free(struct output_list *outputs);
