/* Turning untrusted bytes into text, and numbers into what people read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These return allocated UTF-8. Whatever cannot be shown is escaped as Python would. */
char *text_from_code_points(const void *data, size_t size, unsigned width);
char *text_valid(const char *bytes);
/* Also escapes what a terminal would obey: control codes and direction overrides. */
char *text_printable(const char *bytes);
/* Printable and at most `columns` wide, with ".." where it was cut. */
char *text_fit(const char *bytes, int columns);

int text_width(const char *printable);
/* The width of the terminal behind `fd`, or 0 if it is none. */
int text_columns(int fd);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_is_identifier(const char *text);
const char *text_base_name(const char *path);

/* Returned by value, so that several can be arguments of one printf. */
struct figure {
	char text[32];
};

struct figure text_count(uint64_t count);
struct figure text_duration(uint64_t nanoseconds);
struct figure text_bytes(uint64_t bytes);
struct figure text_percent(uint64_t part, uint64_t whole);

/* "30", "30s", "500ms", "2m", "1.5h". */
bool text_parse_duration(const char *text, uint64_t *nanoseconds);
