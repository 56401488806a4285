/* Strings that are stored once and live for ever, so that equal ones are equal pointers. */
#pragma once

#include <stddef.h>

/* Past this, every new string is one placeholder. The resolver warns long before. */
#define MAX_INTERNED_BYTES (1 << 30)

/* Bytes that are not UTF-8 become \xNN, so every interned string is valid. Thread-safe. */
const char *intern(const char *text);
const char *intern_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Interns an allocated string and frees it. */
const char *intern_owned(char *text);
size_t intern_total_bytes(void);
