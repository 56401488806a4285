/* speedscope's own format: an evented profile for each thread. */
#include <inttypes.h>

#include "base/intern.h"
#include "output/formats.h"
#include "output/json.h"
#include "output/timeline.h"

struct writer {
	FILE *file;
	struct map numbers; /* symbol -> frame, from 1 */
	VEC(uint32_t) frames;
	const struct track *track;
	size_t profiles;
	bool has_events;
	uint64_t end;
};

/* It is begun at its first event, as narrowing may leave none. */
static void begin_profile(struct writer *writer)
{
	const struct track *track = writer->track;

	fputs(writer->profiles++ ? ",\n{" : "\n{", writer->file);
	json_put(writer->file,
		 json_pack("{s:s, s:s, s:s, s:i}", "type", "evented", "name",
			   intern_printf("%s, thread %d of process %d: %s", track_name(track),
					 track->thread.tid, track->process->pid,
					 track->process->command),
			   "unit", "nanoseconds", "startValue", 0),
		 JSON_EMBED);
	fputs(", \"events\": [", writer->file);
}

static void write_event(void *context, const struct span *span, bool is_leaving)
{
	struct writer *writer = context;

	if (!map_get(&writer->numbers, span->symbol)) {
		vec_push(&writer->frames, span->symbol);
		map_set(&writer->numbers, span->symbol, writer->frames.count);
	}
	if (!writer->has_events)
		begin_profile(writer);
	fprintf(writer->file, "%s\n{\"type\":\"%c\",\"frame\":%" PRIu64 ",\"at\":%" PRIu64 "}",
		writer->has_events ? "," : "", is_leaving ? 'C' : 'O',
		map_get(&writer->numbers, span->symbol) - 1, is_leaving ? span->end : span->start);
	writer->has_events = true;
	writer->end = MAX(writer->end, span->end);
}

static json_t *frame_json(const struct symbol *symbol)
{
	json_t *frame = json_pack("{s:s, s:s*}", "name", symbol->name, "file", symbol->file);

	if (symbol->kind == KIND_PYTHON)
		json_object_set_new(frame, "line", json_integer(symbol->line));
	return frame;
}

void speedscope_write(FILE *file, const struct report *report)
{
	struct writer writer = {file};

	fputc('{', file);
	json_put(file,
		 json_pack("{s:s, s:s, s:s, s:o}", "$schema",
			   "https://www.speedscope.app/file-format-schema.json", "exporter",
			   "pybpftrace", "name", "pybpftrace: " RAW_TIME_NOTE, "warnings",
			   json_warnings(report, report->timeline->warning)),
		 JSON_EMBED);
	fputs(", \"profiles\": [", file);
	vec_for(track, &report->timeline->tracks) {
		writer.track = *track;
		writer.has_events = false;
		writer.end = report->timeline->end;
		timeline_walk(report->timeline, *track, write_event, &writer);
		if (writer.has_events)
			fprintf(file, "], \"endValue\": %" PRIu64 "}", writer.end);
	}
	fputs("],\n\"shared\": {\"frames\": [", file);
	vec_for(symbol, &writer.frames) {
		fputs(symbol == writer.frames.items ? "\n" : ",\n", file);
		json_put(file, frame_json(report->timeline->profile->symbols.items[*symbol]), 0);
	}
	fputs("]}}\n", file);
	map_free(&writer.numbers);
	vec_free(&writer.frames);
}
