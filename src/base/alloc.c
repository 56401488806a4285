#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"

void *alloc_checked(void *memory)
{
	if (!memory) {
		log_error("out of memory; trace for a shorter time, or fewer processes");
		_exit(1);
	}
	return memory;
}

void *alloc_zeroed(size_t count, size_t size)
{
	return alloc_checked(calloc(count ? count : 1, size));
}

char *alloc_vprintf(const char *format, va_list arguments)
{
	char *text;

	return alloc_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *alloc_printf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = alloc_vprintf(format, arguments);
	va_end(arguments);
	return text;
}
