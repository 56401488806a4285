#include "capture/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <zstd.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "capture/format.h"
#include "events.h"
#include "process/user.h"

#define MAX_LIVE_TASKS 4000000
#define MAX_OPEN_CALLS (UINT64_C(2) * MAX_STACK_DEPTH)

struct known_thread {
	uint32_t process;
	uint32_t depth;
	uint64_t time;
};

struct reader {
	const struct replay *replay;
	struct codec columns[COLUMNS];
	struct bytes packed;
	struct bytes unpacked;
	VEC(uint32_t) sampled;
	uint64_t offset; /* of the block */
	uint64_t time;
	uint64_t latest;
	uint32_t subject;
	uint32_t symbols;
	uint32_t last_thread;
	struct map threads;
	struct map processes; /* id -> 1 + its living threads */
	bool has_started;
	bool has_ended;
};

static int read_error(const struct replay *replay, struct problem *problem)
{
	return problem_set(problem, -EIO, "cannot read %s: %s; %s", replay->name, strerror(errno),
			   errno == EISDIR ? "name a .pbt file in it" : "check the path");
}

int replay_read_header(const struct replay *replay, struct problem *problem)
{
	struct file_header header = {0};
	size_t size = fread(&header, 1, sizeof(header), replay->file);

	if (ferror(replay->file))
		return read_error(replay, problem);
	if (!size || memcmp(header.magic, CAPTURE_MAGIC, MIN(size, sizeof(header.magic))) != 0)
		return problem_set(
			problem, -EINVAL,
			"%s is %s a pybpftrace capture; make one with: sudo pybpftrace -p PID -o run.pbt",
			replay->name, size ? "not" : "empty, and so not");
	/* A later version may lay out everything after its number differently. */
	if (header.version > CAPTURE_VERSION)
		return problem_set(
			problem, -ENOTSUP,
			"%s is a capture of version %u, and this pybpftrace reads up to version %d; upgrade to a newer pybpftrace",
			replay->name, header.version, CAPTURE_VERSION);
	if (size < sizeof(header) || !header.version ||
	    header.checksum != capture_checksum(&header, offsetof(struct file_header, checksum)))
		return problem_set(problem, -EBADMSG, "%s is damaged in its header; copy it again",
				   replay->name);
	return 0;
}

int replay_open(struct replay *replay, const char *path)
{
	bool is_standard = strcmp(path, "-") == 0;
	struct problem problem;
	int error;

	replay->name = is_standard ? "standard input" : path;
	user_enter();
	replay->file = is_standard ? stdin : fopen(path, "re");
	user_leave();
	error = replay->file ? replay_read_header(replay, &problem) : read_error(replay, &problem);
	if (error)
		log_error("%s", problem.text);
	return error;
}

void replay_close(struct replay *replay)
{
	if (replay->file && replay->file != stdin)
		fclose(replay->file);
	replay->file = NULL;
}

static uint32_t get_symbol(struct reader *reader, struct codec *codec)
{
	uint32_t symbol = (uint32_t)get_number(codec, reader->symbols);

	codec->is_invalid |= !symbol;
	return symbol;
}

static void get_sample(struct reader *reader, struct sample *sample)
{
	struct codec *other = &reader->columns[COLUMN_OTHER];

	sample->weight = get_number(other, UINT32_MAX);
	sample->depth = (uint32_t)get_number(other, MAX_OPEN_CALLS);
	reader->sampled.count = 0;
	for (uint32_t i = 0; i < sample->depth && !other->is_invalid; i++)
		vec_push(&reader->sampled, get_symbol(reader, other));
	sample->symbols = reader->sampled.items;
}

static bool get_thread_record(struct reader *reader, struct record *record, struct sample *sample)
{
	struct known_thread *thread = map_get_pointer(&reader->threads, record->thread);
	struct codec *columns = reader->columns;

	if (!thread || record->time < thread->time)
		return false;
	thread->time = record->time;
	record->cost = (uint32_t)get_number(&columns[COLUMN_COSTS], UINT32_MAX);
	switch (record->type) {
	case RECORD_ENTER:
		record->symbol = get_symbol(reader, &columns[COLUMN_SYMBOLS]);
		if (record->flags & TAG_HAS_ARGUMENTS) {
			record->flags &= ~TAG_HAS_ARGUMENTS;
			record->line = (int32_t)get_number(&columns[COLUMN_LINES], UINT32_MAX);
			record->amount = get_number(&columns[COLUMN_LINES], UINT64_MAX);
		}
		return ++thread->depth <= MAX_OPEN_CALLS;
	case RECORD_EXIT:
		thread->depth -= thread->depth > 0;
		return true;
	case RECORD_STATE:
		return record->flags < STATES;
	case RECORD_SAMPLE:
		get_sample(reader, sample);
		record->sample = sample;
		return true;
	case RECORD_LOSS:
		record->amount = get_number(&columns[COLUMN_OTHER], UINT32_MAX);
		return true;
	default:
		map_add(&reader->processes, thread->process, UINT64_MAX);
		map_remove(&reader->threads, record->thread);
		free(thread);
		return true;
	}
}

/* Ids count up, so one that has ended cannot come back. */
static bool define_thread(struct reader *reader, uint32_t id, uint32_t process)
{
	struct known_thread *thread = map_get_pointer(&reader->threads, id);

	if (thread)
		return thread->process == process;
	if (id <= reader->last_thread || !map_get(&reader->processes, process))
		return false;
	thread = alloc_zeroed(1, sizeof(*thread));
	thread->process = process;
	reader->last_thread = id;
	map_set_pointer(&reader->threads, id, thread);
	map_add(&reader->processes, process, 1);
	return true;
}

static bool get_definition(struct reader *reader, struct record *record, union definition *room)
{
	code_definition(&reader->columns[COLUMN_OTHER], record, room);
	if (reader->threads.count + reader->processes.count > MAX_LIVE_TASKS)
		return false;
	switch (record->type) {
	case RECORD_SYMBOL:
		record->symbol = ++reader->symbols;
		return reader->symbols <= MAX_SYMBOLS + KINDS;
	case RECORD_PROCESS:
		if (!map_get(&reader->processes, record->process))
			map_set(&reader->processes, record->process, 1);
		return true;
	case RECORD_THREAD:
		return define_thread(reader, record->thread, room->thread.process);
	case RECORD_PROCESS_END:
		if (map_get(&reader->processes, record->process) != 1)
			return false;
		map_remove(&reader->processes, record->process);
		return true;
	case RECORD_START:
		if (reader->replay->step_function)
			room->trace.step_function = reader->replay->step_function;
		if (reader->has_started)
			return false;
		reader->has_started = true;
		return true;
	case RECORD_END:
		reader->has_ended = true;
		return true;
	default:
		return record->type < RECORD_TYPES;
	}
}

static bool take_record(struct reader *reader)
{
	struct codec *columns = reader->columns;
	uint8_t tag = get_byte(&columns[COLUMN_TAGS]);
	uint64_t folded = get_number(&columns[COLUMN_TIME_REST], UINT64_MAX) << 8 |
			  get_byte(&columns[COLUMN_TIME_FIRST]);
	struct record record = {.type = tag >> 4, .flags = tag & TAG_FLAGS};
	union definition room;
	struct sample sample;
	bool is_valid;

	if (tag & TAG_SWITCHES)
		reader->subject = (uint32_t)get_number(&columns[COLUMN_OTHER], UINT32_MAX);
	reader->time += folded & 1 ? ~(folded >> 1) : folded >> 1;
	record.thread = reader->subject;
	record.time = reader->time;
	is_valid = !reader->has_ended && record.time <= MAX_CAPTURE_TIME &&
		   (record.type <= RECORD_THREAD_END ? get_thread_record(reader, &record, &sample)
						     : get_definition(reader, &record, &room));
	for (enum column column = 0; column < COLUMNS; column++)
		is_valid &= !columns[column].is_invalid;
	if (is_valid)
		sinks_take(reader->replay->sinks, &record);
	return is_valid;
}

static bool take_block(struct reader *reader, const struct block_header *header)
{
	const uint8_t *next;
	uint64_t size = 0;

	for (enum column column = 0; column < COLUMNS; column++)
		size += header->column_sizes[column];
	if (size > MAX_BLOCK_BYTES || header->time > MAX_CAPTURE_TIME ||
	    header->body_checksum != capture_checksum(reader->packed.items, header->size))
		return false;
	vec_reserve(&reader->unpacked, size + 1);
	next = reader->unpacked.items;
	if (ZSTD_decompress(reader->unpacked.items, size, reader->packed.items, header->size) !=
	    size)
		return false;
	for (enum column column = 0; column < COLUMNS; column++) {
		reader->columns[column] =
			(struct codec){NULL, next, next + header->column_sizes[column]};
		next += header->column_sizes[column];
	}
	for (uint32_t i = 0; i < header->column_sizes[COLUMN_TAGS]; i++) {
		if (!take_record(reader))
			return false;
	}
	reader->latest = header->time;
	reader->offset += sizeof(*header) + header->size;
	return true;
}

/* -ENODATA where the file ends. */
static int read_block(struct reader *reader)
{
	FILE *file = reader->replay->file;
	struct block_header header;

	if (fread(&header, sizeof(header), 1, file) != 1)
		return -ENODATA;
	if (header.checksum != capture_checksum(&header, offsetof(struct block_header, checksum)) ||
	    header.size > 2 * MAX_BLOCK_BYTES)
		return -EBADMSG;
	vec_reserve(&reader->packed, header.size + 1);
	if (fread(reader->packed.items, 1, header.size, file) != header.size)
		return -ENODATA;
	return take_block(reader, &header) ? 0 : -EBADMSG;
}

static void end_cut_capture(const struct reader *reader)
{
	const char *text = intern_printf(
		"the capture was cut short, as its tracer was killed or its disk was full; this covers its first %s, up to its last whole block",
		text_duration(reader->latest).text);

	sinks_take(reader->replay->sinks, &(struct record){.type = RECORD_WARNING, .text = text});
	sinks_take(reader->replay->sinks,
		   &(struct record){.type = RECORD_END, .time = reader->latest});
}

static int explain(const struct reader *reader, int error, struct problem *problem)
{
	const char *name = reader->replay->name;

	if (ferror(reader->replay->file))
		return read_error(reader->replay, problem);
	if (reader->offset == sizeof(struct file_header))
		return problem_set(
			problem, error,
			"%s is %s in its first block, so nothing can be read; copy it again", name,
			error == -ENODATA ? "cut short" : "damaged");
	return problem_set(problem, error,
			   "%s is damaged after byte %" PRIu64
			   "; copy it again, or keep the %s before that with: head -c %" PRIu64
			   " FILE > start.pbt",
			   name, reader->offset, text_duration(reader->latest).text,
			   reader->offset);
}

int replay_run(const struct replay *replay, struct problem *problem)
{
	struct reader reader = {replay, .offset = sizeof(struct file_header)};
	int error = 0;

	while (!error && !reader.has_ended)
		error = read_block(&reader);
	if (!error && fgetc(replay->file) != EOF)
		error = -EBADMSG;
	if (error == -ENODATA && reader.has_started && !ferror(replay->file)) {
		end_cut_capture(&reader);
		error = 0;
	}
	if (error)
		error = explain(&reader, error, problem);
	vec_free(&reader.packed);
	vec_free(&reader.unpacked);
	vec_free(&reader.sampled);
	map_free_pointers(&reader.threads);
	map_free(&reader.processes);
	return error;
}
