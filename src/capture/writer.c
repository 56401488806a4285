#include "capture/writer.h"

#include <errno.h>
#include <stddef.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/format.h"

/* A block is compressed by the thread that drains the ring, so it must take only milliseconds. */
#define BLOCK_RECORDS 65536
#define BLOCK_OTHER_BYTES (256 << 10)
#define COMPRESSION_LEVEL 1

struct capture_writer {
	const char *name;
	int fd;
	int error;
	bool has_ended;
	uint64_t limit;
	uint64_t written;
	uint64_t latest;
	uint64_t time; /* of the last record */
	uint32_t subject;
	struct bytes columns[COLUMNS];
	struct bytes block;
	ZSTD_CCtx *compressor;
};

struct capture_writer *capture_writer_new(const char *name, uint64_t limit)
{
	struct capture_writer *writer = alloc_zeroed(1, sizeof(*writer));

	*writer = (struct capture_writer){name, -1, .limit = limit,
					  .compressor = alloc_checked(ZSTD_createCCtx())};
	return writer;
}

void capture_writer_free(struct capture_writer *writer)
{
	if (!writer)
		return;
	for (enum column column = 0; column < COLUMNS; column++)
		vec_free(&writer->columns[column]);
	vec_free(&writer->block);
	ZSTD_freeCCtx(writer->compressor);
	free(writer);
}

static void write_bytes(struct capture_writer *writer, const void *bytes, size_t size)
{
	writer->error = writer->error ? writer->error : file_write(writer->fd, bytes, size);
	writer->written += size;
}

void capture_writer_begin(struct capture_writer *writer, int fd)
{
	struct file_header header = {CAPTURE_MAGIC, CAPTURE_VERSION};

	header.checksum = capture_checksum(&header, offsetof(struct file_header, checksum));
	writer->fd = fd;
	write_bytes(writer, &header, sizeof(header));
}

/* Each column is a frame of its own, so that it gets its own entropy tables. */
static void write_block(struct capture_writer *writer)
{
	struct block_header header = {writer->latest};
	struct bytes *block = &writer->block;

	block->count = sizeof(header);
	for (enum column column = 0; column < COLUMNS; column++) {
		struct bytes *bytes = &writer->columns[column];
		size_t room = ZSTD_compressBound(bytes->count), size = 0;

		vec_reserve(block, block->count + room);
		if (bytes->count)
			size = ZSTD_compressCCtx(writer->compressor, block->items + block->count,
						 room, bytes->items, bytes->count,
						 COMPRESSION_LEVEL);
		if (ZSTD_isError(size))
			writer->error = -ENOMEM;
		else
			block->count += size;
		header.column_sizes[column] = (uint32_t)bytes->count;
		bytes->count = 0;
	}
	header.size = (uint32_t)(block->count - sizeof(header));
	header.body_checksum = capture_checksum(block->items + sizeof(header), header.size);
	header.checksum = capture_checksum(&header, offsetof(struct block_header, checksum));
	memcpy(block->items, &header, sizeof(header));
	write_bytes(writer, block->items, block->count);
}

static void put_time(struct capture_writer *writer, uint64_t time)
{
	uint64_t change = time - writer->time;
	uint64_t folded = (int64_t)change < 0 ? ~(change << 1) : change << 1;

	vec_push(&writer->columns[COLUMN_TIME_FIRST], (uint8_t)folded);
	put_number(&writer->columns[COLUMN_TIME_REST], folded >> 8);
	writer->time = time;
	writer->latest = MAX(writer->latest, time);
}

static void put_sample(struct bytes *columns, const struct sample *sample)
{
	put_number(&columns[COLUMN_OTHER], sample->weight);
	put_number(&columns[COLUMN_OTHER], sample->depth);
	for (uint32_t i = 0; i < sample->depth; i++)
		put_number(&columns[COLUMN_OTHER], sample->symbols[i]);
}

static void put_record(struct capture_writer *writer, const struct record *record)
{
	struct bytes *columns = writer->columns;
	uint8_t tag = (uint8_t)(record->type << 4 | record->flags);

	if (record->thread != writer->subject) {
		tag |= TAG_SWITCHES;
		writer->subject = record->thread;
		put_number(&columns[COLUMN_OTHER], record->thread);
	}
	put_time(writer, record->time);
	if (record->type <= RECORD_THREAD_END)
		put_number(&columns[COLUMN_COSTS], record->cost);
	if (record->type == RECORD_ENTER) {
		put_number(&columns[COLUMN_SYMBOLS], record->symbol);
		if (record->line || record->amount) {
			tag |= TAG_HAS_ARGUMENTS;
			put_number(&columns[COLUMN_LINES], (uint32_t)record->line);
			put_number(&columns[COLUMN_LINES], record->amount);
		}
	} else if (record->type == RECORD_SAMPLE) {
		put_sample(columns, record->sample);
	} else if (record->type == RECORD_LOSS) {
		put_number(&columns[COLUMN_OTHER], record->amount);
	} else if (record->type > RECORD_THREAD_END) {
		struct record copy = *record;
		union definition room;

		code_definition(&(struct codec){&columns[COLUMN_OTHER]}, &copy, &room);
	}
	vec_push(&columns[COLUMN_TAGS], tag);
}

static void end_at_limit(struct capture_writer *writer)
{
	const char *text = intern_printf(
		"the capture reached its limit of %s (--max-size) after %s, and ends there",
		text_bytes(writer->limit).text, text_duration(writer->latest).text);

	log_warning("%s: %s", writer->name, text);
	put_record(writer, &(struct record){.type = RECORD_WARNING, .text = text});
	put_record(writer, &(struct record){.type = RECORD_END, .time = writer->latest});
	write_block(writer);
	writer->has_ended = true;
}

int capture_writer_flush(struct capture_writer *writer, uint64_t now)
{
	if (writer->fd < 0 || writer->has_ended || writer->error)
		return writer->error;
	writer->latest = MAX(writer->latest, now);
	write_block(writer);
	if (writer->written >= writer->limit)
		end_at_limit(writer);
	return writer->error;
}

static void take(void *context, const struct record *record)
{
	struct capture_writer *writer = context;

	if (writer->has_ended || writer->error)
		return;
	put_record(writer, record);
	if (record->type == RECORD_END) {
		write_block(writer);
		writer->has_ended = true;
	} else if (writer->columns[COLUMN_TAGS].count >= BLOCK_RECORDS ||
		   writer->columns[COLUMN_OTHER].count >= BLOCK_OTHER_BYTES ||
		   record->type == RECORD_START) {
		capture_writer_flush(writer, 0);
	}
}

struct sink capture_writer_sink(struct capture_writer *writer)
{
	return (struct sink){take, writer};
}
