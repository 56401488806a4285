#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/alloc.h"

#define LONGEST_ESCAPE 10
#define NOT_UTF8 UINT32_MAX

static bool is_character(uint32_t point)
{
	return point && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff);
}

static bool is_printable(uint32_t point)
{
	return point >= ' ' && (point < 0x7f || point > 0x9f) &&
	       (point < 0x2028 || point > 0x202e) && (point < 0x2066 || point > 0x2069);
}

/* Decodes one character and steps over it, or over one bad byte. */
static uint32_t next_character(const char **text)
{
	static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)(*text)++;
	int following = (bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t point = bytes[0] & 0x3fU >> following;

	if (bytes[0] < 0x80)
		return bytes[0];
	if (!following || bytes[0] >= 0xf8)
		return NOT_UTF8;
	for (int i = 1; i <= following; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return NOT_UTF8;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	if (point < smallest[following] || !is_character(point))
		return NOT_UTF8;
	*text += following;
	return point;
}

static char *put_character(char *out, uint32_t point)
{
	int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	*out++ = (char)(following ? 0xff80U >> following | point >> 6 * following : point);
	while (following--)
		*out++ = (char)(0x80 | (point >> 6 * following & 0x3f));
	return out;
}

static char *put_escape(char *out, uint32_t point)
{
	if (point == '\n' || point == '\t')
		return stpcpy(out, point == '\n' ? "\\n" : "\\t");
	if (point <= 0xff)
		return out + sprintf(out, "\\x%02x", point);
	return out + sprintf(out, point <= 0xffff ? "\\u%04x" : "\\U%08x", point);
}

char *text_from_code_points(const void *data, size_t size, unsigned width)
{
	size_t count = width == 1 || width == 2 || width == 4 ? size / width : 0;
	char *text = alloc_zeroed(count * LONGEST_ESCAPE + 1, 1);
	char *out = text;

	for (size_t i = 0; i < count; i++) {
		uint32_t point = 0;

		memcpy(&point, (const char *)data + i * width, width);
		out = is_character(point) ? put_character(out, point) : put_escape(out, point);
	}
	return text;
}

static char *rewrite(const char *bytes, bool (*keeps)(uint32_t))
{
	char *text = alloc_zeroed(strlen(bytes) * strlen("\\x00") + 1, 1);
	char *out = text;

	while (*bytes) {
		unsigned char first = (unsigned char)*bytes;
		uint32_t point = next_character(&bytes);

		if (point == NOT_UTF8)
			out = put_escape(out, first);
		else
			out = keeps(point) ? put_character(out, point) : put_escape(out, point);
	}
	return text;
}

char *text_valid(const char *bytes)
{
	return rewrite(bytes, is_character);
}

char *text_printable(const char *bytes)
{
	return rewrite(bytes, is_printable);
}

static int character_width(uint32_t point)
{
	int width = point < 0x7f ? 1 : wcwidth((wchar_t)point);

	/* Outside a UTF-8 locale, err on the wide side. */
	return width >= 0 ? width : 1 + (point >= 0x1100);
}

int text_width(const char *printable)
{
	int width = 0;

	while (*printable)
		width += character_width(next_character(&printable));
	return width;
}

char *text_fit(const char *bytes, int columns)
{
	char *text = text_printable(bytes);
	const char *end = text;
	char *cut;

	if (text_width(text) <= columns)
		return text;
	for (int room = columns - 2;;) {
		const char *next = end;

		room -= character_width(next_character(&next));
		if (room < 0)
			break;
		end = next;
	}
	cut = alloc_printf("%.*s%.*s", (int)(end - text), text, MAX(MIN(columns, 2), 0), "..");
	free(text);
	return cut;
}

int text_columns(int fd)
{
	struct winsize size = {0};

	if (!isatty(fd))
		return 0;
	return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_is_identifier(const char *text)
{
	const char *end = text;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	return end != text && !*end;
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

struct figure text_count(uint64_t count)
{
	struct figure figure = {0};
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *out = figure.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return figure;
}

/* Three significant digits, in the largest of four units that leaves at least 1. */
static struct figure scaled(uint64_t amount, const char *const units[4])
{
	struct figure figure;
	double value = (double)amount;
	int unit = 0;

	for (; unit < 3 && value >= 999.5; unit++)
		value /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%.*f %s",
		 unit ? (value < 9.995) + (value < 99.95) : 0, value, units[unit]);
	return figure;
}

struct figure text_duration(uint64_t nanoseconds)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};

	return nanoseconds ? scaled(nanoseconds, units) : (struct figure){"0"};
}

struct figure text_bytes(uint64_t bytes)
{
	static const char *const units[] = {"B", "kB", "MB", "GB"};

	return scaled(bytes, units);
}

struct figure text_percent(uint64_t part, uint64_t whole)
{
	struct figure figure;
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;

	snprintf(figure.text, sizeof(figure.text), "%.*f%%", percent < 99.95, percent);
	return figure;
}

bool text_parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct {
		const char *suffix;
		double scale;
	} units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
	const char *unit = text + strspn(text, "0123456789.");
	char *end;
	double value = strtod(text, &end);

	if (unit == text || end != unit)
		return false;
	while (isblank((unsigned char)*unit))
		unit++;
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		double total = value * units[i].scale;

		if (strcasecmp(unit, units[i].suffix) == 0 && total >= 1 && total < 1e18) {
			*nanoseconds = (uint64_t)total;
			return true;
		}
	}
	return false;
}
