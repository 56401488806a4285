/* What the commands' option parsers share. */
#pragma once

#include <argp.h>

#include "cli/options.h"

/* argp keeps each parser's keys apart, so each counts from here. */
#define FIRST_LONG_KEY 256

struct parser {
	struct config *config;
	const struct format *format;
	bool has_mode;
	bool has_budget;
};

/* Where a report goes, and what it shows. Its input is the parser. */
extern const struct argp output_argp;

void parser_run(const struct argp *argp, int count, char **arguments, struct config *config);
