/*
 * The .pbt format, which docs/formats.md describes. A capture is the stream of records, cut into
 * blocks. Within a block like fields lie together in columns, as they compress far better so.
 */
#pragma once

#include "profile/record.h"

#define CAPTURE_MAGIC "\x89PBT\r\n\x1a\n"
#define CAPTURE_VERSION 1
#define MAX_BLOCK_BYTES (16 << 20)
#define MAX_STRING_BYTES (1 << 20)
/* About 13 years, so that sums of a few times cannot overflow. */
#define MAX_CAPTURE_TIME (UINT64_C(3) << 57)

enum column {
	COLUMN_TAGS,
	COLUMN_TIME_FIRST, /* the first byte of each time, which is noise */
	COLUMN_TIME_REST,
	COLUMN_COSTS,
	COLUMN_SYMBOLS,
	COLUMN_LINES,
	COLUMN_OTHER,
	COLUMNS
};

/* A tag is a record's type in its high half, and these with the record's flags in its low. */
#define TAG_SWITCHES 8	    /* the thread or process is not that of the last record */
#define TAG_HAS_ARGUMENTS 4 /* of an enter: a line and an amount */
#define TAG_FLAGS 7

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t checksum; /* of the fields above */
};

struct block_header {
	uint64_t time; /* up to which the trace had run */
	uint32_t column_sizes[COLUMNS];
	uint32_t size; /* of the compressed columns, which follow */
	uint32_t body_checksum;
	uint32_t checksum;
};

_Static_assert(sizeof(struct file_header) == 16, "saved captures must keep opening");
_Static_assert(sizeof(struct block_header) == 48, "saved captures must keep opening");
_Static_assert(RECORD_TYPES == 14 && KINDS == 7 && STATES == 4 && DIRECTIONS == 6,
	       "captures hold these numbers, so a change needs a new version");

struct bytes VEC_FIELDS(uint8_t);

/* Writes to `output` if there is one, and else reads. Reading past the end gives zeros. */
struct codec {
	struct bytes *output;
	const uint8_t *next;
	const uint8_t *end;
	bool is_invalid;
};

static inline void put_number(struct bytes *bytes, uint64_t number)
{
	vec_reserve(bytes, bytes->count + 10);
	for (; number >= 0x80; number >>= 7)
		bytes->items[bytes->count++] = (uint8_t)(number | 0x80);
	bytes->items[bytes->count++] = (uint8_t)number;
}

static inline uint8_t get_byte(struct codec *codec)
{
	if (codec->next < codec->end)
		return *codec->next++;
	codec->is_invalid = true;
	return 0;
}

static inline uint64_t get_number(struct codec *codec, uint64_t most)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = get_byte(codec);

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80 && number <= most)
			return number;
		if (byte < 0x80)
			break;
	}
	codec->is_invalid = true;
	return 0;
}

/* Room for whatever a record points to. */
union definition {
	struct symbol symbol;
	struct process_info process;
	struct thread_info thread;
	struct trace_info trace;
	struct gap gap;
};

/* Writes or reads what a record of a type after RECORD_THREAD_END holds beyond its time. */
void code_definition(struct codec *codec, struct record *record, union definition *room);
uint32_t capture_checksum(const void *bytes, size_t size);
