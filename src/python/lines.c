/* The three formats are described in CPython's lnotab_notes.txt and its notes on code objects. */
#include "python/lines.h"

#define NO_LINE (-128)

enum location_form {
	FORM_ONE_LINE = 10, /* and the next two, for 0 to 2 lines further */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NONE,
};

/* Pairs of steps: where the next line starts, and how much further it is. */
static int64_t find_in_lnotab(const uint8_t *table, size_t size, int64_t line, int32_t offset)
{
	int64_t start = 0;

	for (size_t at = 0; at + 1 < size; at += 2) {
		start += table[at];
		if (start > offset)
			break;
		line += (int8_t)table[at + 1];
	}
	return line;
}

/* Pairs of steps: how long a range is, and how much further its line is. */
static int64_t find_in_ranges(const uint8_t *table, size_t size, int64_t line, int32_t offset)
{
	int64_t end = 0;

	for (size_t at = 0; at + 1 < size; at += 2) {
		bool has_line = (int8_t)table[at + 1] != NO_LINE;

		end += table[at];
		line += has_line ? (int8_t)table[at + 1] : 0;
		if (offset < end)
			return has_line ? line : 0;
	}
	return 0;
}

/* Six bits a byte, lowest first, with the sign in the lowest bit of all. */
static int64_t signed_varint(const uint8_t *bytes, size_t size)
{
	int64_t value = 0;

	for (size_t i = 0; i < size && i < 6; i++) {
		value |= (int64_t)(bytes[i] & 63) << 6 * i;
		if (!(bytes[i] & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set. It holds a form, and a count of instructions. */
static int64_t find_in_locations(const uint8_t *table, size_t size, int64_t line, int32_t offset)
{
	int64_t end = 0;

	for (size_t at = 0; at < size; at++) {
		int form = table[at] >> 3 & 15;

		if (!(table[at] & 128))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_varint(table + at + 1, size - at - 1);
		else if (form >= FORM_ONE_LINE && form != FORM_NONE)
			line += form - FORM_ONE_LINE;
		end += INT64_C(2) * ((table[at] & 7) + 1);
		if (offset < end)
			return form == FORM_NONE ? 0 : line;
	}
	return 0;
}

int32_t line_table_find(enum line_format format, const uint8_t *table, size_t size,
			int32_t first_line, int32_t offset)
{
	static int64_t (*const finders[])(const uint8_t *, size_t, int64_t, int32_t) = {
		[LINES_LNOTAB] = find_in_lnotab,
		[LINES_RANGES] = find_in_ranges,
		[LINES_LOCATIONS] = find_in_locations,
	};
	int64_t line = offset < 0 ? 0 : finders[format](table, size, first_line, offset);

	return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}
