/* The output formats. Each has a file of its own, and a row in formats.c. */
#pragma once

#include <stdio.h>

#include "profile/metrics.h"
#include "profile/report.h"

struct format {
	const char *name;
	const char *endings[2];
	void (*write)(FILE *file, const struct report *report);
};

const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);
/* For messages. Interned. */
const char *format_names(void);
const char *format_endings(void);

void text_write(FILE *file, const struct report *report);
void json_write(FILE *file, const struct report *report);
void folded_write(FILE *file, const struct report *report);
void prometheus_write(FILE *file, const struct report *report);

/* Allocated. */
char *prometheus_render(const struct metrics *metrics);

/* All untraced windows in one allocated sentence, or NULL. */
char *text_describe_gaps(const struct report *report);
