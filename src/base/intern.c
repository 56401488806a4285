#include "base/intern.h"

#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"

#define BYTES_AROUND_EACH 48

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map strings;
static size_t total_bytes;

static const char *find(const char *text, bool may_add)
{
	size_t length = strlen(text);
	uint64_t key = hash_bytes(text, length);
	const char *found;

	pthread_mutex_lock(&lock);
	while ((found = map_get_pointer(&strings, key)) && strcmp(found, text) != 0)
		key++;
	if (!found && may_add && total_bytes >= MAX_INTERNED_BYTES) {
		found = "<too many names>";
	} else if (!found && may_add) {
		found = alloc_checked(strdup(text));
		map_set_pointer(&strings, key, found);
		total_bytes += length + BYTES_AROUND_EACH;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

const char *intern(const char *text)
{
	const char *found = find(text, false);
	char *valid = found ? NULL : text_valid(text);

	if (valid)
		found = find(valid, true);
	free(valid);
	return found;
}

const char *intern_owned(char *text)
{
	const char *interned = intern(text);

	free(text);
	return interned;
}

const char *intern_printf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = alloc_vprintf(format, arguments);
	va_end(arguments);
	return intern_owned(text);
}

size_t intern_total_bytes(void)
{
	size_t total;

	pthread_mutex_lock(&lock);
	total = total_bytes;
	pthread_mutex_unlock(&lock);
	return total;
}
