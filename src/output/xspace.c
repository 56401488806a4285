/*
 * XSpace, for TensorBoard. Messages that are written one after another merge, so each event goes
 * out as a line that holds only it. A line and the plane are preceded by their sizes, so all is
 * gone through twice: to measure, then to write.
 */
#include "base/intern.h"
#include "base/log.h"
#include "base/text.h"
#include "output/formats.h"
#include "output/timeline.h"
#include "xspace.pb-c.h"

#define PICOSECONDS 1000
#define MAX_MESSAGE_BYTES INT32_MAX
#define PLANES_FIELD 1
#define LINES_FIELD 3

enum {
	STAT_IS_ROOT = 1,
	STAT_STEP_NUMBER,
	STAT_BYTES,
	STAT_CALL_LINE,
	STATS
};

/* After the symbols. */
enum {
	EVENT_MARKER = MAX_SYMBOLS + KINDS + 1,
	EVENT_STEP
};

struct writer {
	ProtobufCBuffer buffer;
	FILE *file; /* NULL while measuring */
	uint64_t size;
	const struct report *report;
	const struct report_process *marked; /* whose steps TensorBoard counts */
	struct map symbols;
	VEC(uint64_t) line_sizes;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	fwrite_unlocked(bytes, 1, size, ((struct writer *)buffer)->file);
}

static void put(struct writer *writer, const ProtobufCMessage *message)
{
	writer->size += writer->file ? protobuf_c_message_pack_to_buffer(message, &writer->buffer)
				     : protobuf_c_message_get_packed_size(message);
}

static void put_frame(struct writer *writer, unsigned field, uint64_t size)
{
	uint8_t bytes[16] = {(uint8_t)(field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)};
	size_t count = 1;

	for (; size >= 0x80; size >>= 7)
		bytes[count++] = (uint8_t)(size | 0x80);
	bytes[count++] = (uint8_t)size;
	if (writer->file)
		append(&writer->buffer, count, bytes);
	writer->size += count;
}

/* `values` has one for each stat; those that are 0 are left out. */
static void put_event(struct writer *writer, int64_t id, uint64_t start, uint64_t end,
		      const int64_t values[STATS])
{
	Xspace__Stat stats[STATS], *pointers[STATS];
	Xspace__Event event = XSPACE__EVENT__INIT, *events = &event;
	Xspace__Line line = XSPACE__LINE__INIT;

	event.metadata_id = id;
	event.offset_ps = (int64_t)(start * PICOSECONDS);
	event.duration_ps = (int64_t)((end - start) * PICOSECONDS);
	event.stats = pointers;
	for (int stat = STAT_IS_ROOT; stat < STATS; stat++) {
		if (values[stat] <= 0)
			continue;
		xspace__stat__init(&stats[stat]);
		stats[stat].metadata_id = stat;
		stats[stat].int64_value = values[stat];
		pointers[event.n_stats++] = &stats[stat];
	}
	line.n_events = 1;
	line.events = &events;
	put(writer, &line.base);
}

static void put_span(void *context, const struct span *span, bool is_leaving)
{
	struct writer *writer = context;
	const int64_t values[STATS] = {
		[STAT_BYTES] = (int64_t)span->bytes, [STAT_CALL_LINE] = span->line};

	if (is_leaving)
		return;
	map_set(&writer->symbols, span->symbol, 1);
	put_event(writer, span->symbol, span->start, span->end, values);
}

/* A marker needs an event inside it. Steps have a line of their own, as they may cross calls. */
static void put_steps(struct writer *writer, const struct report_process *process)
{
	vec_for(step, &process->steps.list) {
		const int64_t none[STATS] = {0},
			      marks[STATS] = {[STAT_IS_ROOT] = 1,
					      [STAT_STEP_NUMBER] =
						      step - process->steps.list.items + 1};
		uint64_t end = MAX(step->end, step->start + 1);

		if (process == writer->marked)
			put_event(writer, EVENT_MARKER, step->start, end, marks);
		put_event(writer, EVENT_STEP, step->start, end, none);
	}
}

/* One of `track` and `process` is NULL. */
static void put_line(struct writer *writer, size_t index, const struct track *track,
		     const struct report_process *process)
{
	Xspace__Line line = XSPACE__LINE__INIT;
	uint64_t before;

	vec_extend(&writer->line_sizes, index + 1);
	if (writer->file)
		put_frame(writer, LINES_FIELD, writer->line_sizes.items[index]);
	before = writer->size;
	line.has_id = true;
	line.id = (int64_t)index + 1;
	line.name = track ? alloc_printf("%s, thread %d of process %d", track_name(track),
					 track->thread.tid, track->process->pid)
			  : alloc_printf("Steps of process %d", process->info.pid);
	put(writer, &line.base);
	free(line.name);
	if (track)
		timeline_walk(writer->report->timeline, track, put_span, writer);
	else
		put_steps(writer, process);
	writer->line_sizes.items[index] = writer->size - before;
	if (!writer->file)
		put_frame(writer, LINES_FIELD, writer->line_sizes.items[index]);
}

static void put_name(struct writer *writer, bool is_stat, int64_t id, const char *name,
		     const char *shown)
{
	Xspace__Metadata metadata = XSPACE__METADATA__INIT;
	Xspace__Entry entry = XSPACE__ENTRY__INIT, *entries = &entry;
	Xspace__Plane plane = XSPACE__PLANE__INIT;

	entry.key = metadata.id = id;
	entry.value = &metadata;
	metadata.name = (char *)name;
	metadata.display_name = (char *)shown;
	plane.stat_metadata = plane.event_metadata = &entries;
	plane.n_stat_metadata = is_stat;
	plane.n_event_metadata = !is_stat;
	put(writer, &plane.base);
}

/* With "$" in front, as TensorFlow has it, no name passes for a marker or an operation. */
static void put_names(struct writer *writer)
{
	static const char *const stats[STATS] = {NULL, "_r", "step_num", "bytes", "call_line"};

	map_for(entry, &writer->symbols) {
		const struct symbol *symbol =
			writer->report->timeline->profile->symbols.items[entry->key];
		char *name = symbol->kind == KIND_PYTHON
				     ? alloc_printf("$%s:%d %s", short_path(symbol->file),
						    symbol->line, symbol->name)
				     : alloc_printf("$%s %s", symbol_place(symbol), symbol->name);

		put_name(writer, false, (int64_t)entry->key, name, symbol->name);
		free(name);
	}
	put_name(writer, false, EVENT_MARKER, "step", NULL);
	put_name(writer, false, EVENT_STEP, "$step", "step");
	for (int stat = STAT_IS_ROOT; stat < STATS; stat++)
		put_name(writer, true, stat, stats[stat], NULL);
}

static void put_plane(struct writer *writer)
{
	Xspace__Plane plane = XSPACE__PLANE__INIT;
	size_t index = 0;

	plane.name = "/host:CPU";
	put(writer, &plane.base);
	vec_for(process, &writer->report->processes) {
		if (process->steps.count)
			put_line(writer, index++, NULL, process);
	}
	vec_for(track, &writer->report->timeline->tracks) {
		if ((*track)->first_chunk)
			put_line(writer, index++, *track, NULL);
	}
	put_names(writer);
}

static void put_warning(struct writer *writer, const char *warning)
{
	Xspace__Space space = XSPACE__SPACE__INIT;

	space.n_warnings = warning != NULL;
	space.warnings = (char **)&warning;
	put(writer, &space.base);
}

void xspace_write(FILE *file, const struct report *report)
{
	struct writer writer = {{append}, .report = report, .marked = report_stepper(report)};

	put_plane(&writer);
	if (writer.size > MAX_MESSAGE_BYTES)
		log_warning(
			"the XSpace takes %s, and TensorBoard reads at most 2 GB; narrow it with --depth or --skip, or trace for less time",
			text_bytes(writer.size).text);
	writer.file = file;
	put_frame(&writer, PLANES_FIELD, writer.size);
	put_plane(&writer);
	vec_for(warning, &report->brief_warnings)
		put_warning(&writer, *warning);
	put_warning(&writer, report->timeline->warning);
	map_free(&writer.symbols);
	vec_free(&writer.line_sizes);
}
