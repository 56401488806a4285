#include "cli/values.h"

#include <ctype.h>

#include "base/intern.h"
#include "base/text.h"

#define MAX_PERCENT 100000
#define SMALLEST_BUFFER (128 << 10)
#define LARGEST_BUFFER (1024 * MEGABYTE)

uint64_t parse_number(struct argp_state *state, const char *text, const char **end, uint64_t least,
		      uint64_t most, const char *expected)
{
	char *after;
	uint64_t number = strtoull(text, &after, 10);

	if (!isdigit((unsigned char)*text) || number < least || number > most || (!end && *after))
		argp_error(state, "'%s' is not %s", text, expected);
	if (end)
		*end = after;
	return number;
}

/* Takes a list, as pgrep and pidof print them. */
void parse_pids(struct argp_state *state, const char *text, struct pid_list *pids)
{
	char *copy = alloc_printf("%s", text), *rest = copy, *word;
	size_t before = pids->count;

	while ((word = strsep(&rest, ", \t\r\n"))) {
		if (*word)
			vec_push(pids, (pid_t)parse_number(
					       state, word, NULL, 1, INT32_MAX,
					       "a process id; find one with: pgrep -af python"));
	}
	if (pids->count == before)
		argp_error(state, "-p needs a process id; find one with: pgrep -af python");
	free(copy);
}

uint64_t parse_time(struct argp_state *state, const char *text)
{
	uint64_t time = 0;

	if (!text_parse_duration(text, &time))
		argp_error(state, "'%s' is not a length of time; write it as 30, 30s, 500ms or 2m",
			   text);
	return time;
}

/* The first colon divides, as a C++ name has its own. */
struct symbol_probe parse_probe(struct argp_state *state, const char *text)
{
	size_t length = strcspn(text, ":");

	if (!length || !text[length] || !text[length + 1] || text[length + 1] == ':')
		argp_error(
			state,
			"'%s' is not LIBRARY:GLOB; write it as libc:malloc or 'libz.so.1:deflate*'",
			text);
	return (struct symbol_probe){intern_printf("%.*s", (int)length, text), text + length + 1};
}

uint64_t parse_size(struct argp_state *state, const char *text, uint64_t least, uint64_t most,
		    const char *expected)
{
	static const char units[] = "KMGT";
	const char *unit;
	uint64_t bytes = parse_number(state, text, &unit, 1, most, expected);
	const char *known = *unit ? strchr(units, toupper((unsigned char)*unit)) : NULL;
	unsigned shift = known ? 10 * (unsigned)(known - units + 1) : 0;

	if ((*unit && (!known || (unit[1] && strcasecmp(unit + 1, "b") != 0))) ||
	    bytes > most >> shift || bytes << shift < least)
		argp_error(state, "'%s' is not %s", text, expected);
	return bytes << shift;
}

/* The kernel wants a power of two. */
size_t parse_buffer(struct argp_state *state, const char *text)
{
	uint64_t bytes = parse_size(state, text, SMALLEST_BUFFER, LARGEST_BUFFER,
				    "a size from 128K to 1024M");
	size_t size = SMALLEST_BUFFER;

	while (size < bytes)
		size *= 2;
	return size;
}

double parse_percent(struct argp_state *state, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (strcmp(text, "none") == 0)
		return 0;
	if (end == text || (*end && strcmp(end, "%") != 0) ||
	    !(percent > 0 && percent <= MAX_PERCENT))
		argp_error(state,
			   "'%s' is not a percentage above 0, such as 2 or 0.5, or the word none",
			   text);
	return percent / 100;
}
