#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

#define ERASE_LINE "\r\033[K"
#define MAX_HELD_BYTES (1 << 20)

static bool is_verbose;
static bool status_shown;
static FILE *held;
static char *held_text;
static size_t held_size;

static void write_line(const char *label, const char *format, va_list arguments)
{
	char message[2048];
	char *safe;

	vsnprintf(message, sizeof(message), format, arguments);
	safe = text_printable(message);
	flockfile(stderr);
	if (!held || ftell(held) < MAX_HELD_BYTES)
		fprintf(held ? held : stderr, "%spybpftrace: %s%s\n",
			status_shown ? ERASE_LINE : "", label, safe);
	status_shown = false;
	funlockfile(stderr);
	free(safe);
}

#define DEFINE_LOG(name, label, enabled)                                                           \
	void name(const char *format, ...)                                                         \
	{                                                                                          \
		va_list arguments;                                                                 \
                                                                                                   \
		va_start(arguments, format);                                                       \
		if (enabled)                                                                       \
			write_line(label, format, arguments);                                      \
		va_end(arguments);                                                                 \
	}

DEFINE_LOG(log_error, "error: ", true)
DEFINE_LOG(log_warning, "warning: ", true)
DEFINE_LOG(log_info, "", true)
DEFINE_LOG(log_debug, "debug: ", is_verbose)

void log_set_verbose(bool verbose)
{
	is_verbose = verbose;
}

bool log_is_verbose(void)
{
	return is_verbose;
}

void log_hold(bool should_hold)
{
	flockfile(stderr);
	if (should_hold && isatty(STDERR_FILENO)) {
		held = open_memstream(&held_text, &held_size);
	} else if (held) {
		fclose(held);
		held = NULL;
		fputs(held_text, stderr);
		free(held_text);
	}
	funlockfile(stderr);
}

void log_status(const char *line)
{
	if (!isatty(STDERR_FILENO))
		return;
	flockfile(stderr);
	if (line || status_shown)
		fprintf(stderr, ERASE_LINE "%.*s", text_columns(STDERR_FILENO) - 1,
			line ? line : "");
	status_shown = line != NULL;
	funlockfile(stderr);
}

int problem_set(struct problem *problem, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	return error;
}
