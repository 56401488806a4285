/* Lines on standard error. Control codes in them are escaped, as they may quote the target. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_debug(const char *format, ...) PRINTF_LIKE(1);
void log_set_verbose(bool verbose);
bool log_is_verbose(void);

/* While a view has the terminal, lines for it wait. */
void log_hold(bool should_hold);

/* Shows a line that the next one replaces. Only a terminal gets it; NULL clears it. */
void log_status(const char *line);

/* Why something failed, for callers that choose between an error, a warning and silence. */
struct problem {
	char text[512];
};

/* Returns `error`, so that a failure takes one statement. */
int problem_set(struct problem *problem, int error, const char *format, ...) PRINTF_LIKE(3);
