/* The output formats. Each has a file of its own, and a row in formats.c. */
#pragma once

#include <stdio.h>

#include "profile/metrics.h"
#include "profile/report.h"

/* Where every line repeats its whole stack, the size would grow with the square of the depth. */
#define MAX_STACK_FRAMES 8192

enum format_need {
	NEEDS_REPORT,
	NEEDS_METRICS,
	NEEDS_TIMELINE,
	NEEDS_RECORDS,
};

struct format {
	const char *name;
	const char *endings[2];
	void (*write)(FILE *file, const struct report *report); /* NULL for a capture */
	enum format_need needs;
	bool is_binary;
};

const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);
/* For messages. Interned. */
const char *format_names(void);
const char *format_endings(void);

void text_write(FILE *file, const struct report *report);
void json_write(FILE *file, const struct report *report);
void folded_write(FILE *file, const struct report *report);
void html_write(FILE *file, const struct report *report);
void pstats_write(FILE *file, const struct report *report);
void pprof_write(FILE *file, const struct report *report);
void chrome_write(FILE *file, const struct report *report);
void speedscope_write(FILE *file, const struct report *report);
void xspace_write(FILE *file, const struct report *report);
void prometheus_write(FILE *file, const struct report *report);

/* Allocated. */
char *prometheus_render(const struct metrics *metrics);
/* The same once all records are in, from nothing that a capture lacks. */
char *prometheus_render_final(struct metrics *metrics, const struct report *report);
