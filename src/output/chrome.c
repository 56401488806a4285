/*
 * Chrome's trace events, for Perfetto. Microseconds are printed from whole nanoseconds. A call is a
 * begin and an end, as readers add a start and a length in floating point, which breaks nesting.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "output/formats.h"
#include "output/json.h"
#include "output/timeline.h"

#define MICROSECONDS "%" PRIu64 ".%03u"
#define IN_MICROSECONDS(time) (time) / MICROSECOND, (unsigned)((time) % MICROSECOND)
/* Above any real thread id. */
#define SAMPLES_TID (1 << 23)

struct writer {
	FILE *file;
	const struct timeline *timeline;
	char place[48];
	struct map heads; /* symbol -> all that its events have in common */
};

static void add_shape(json_t *arguments, const char *key, const uint32_t numbers[3])
{
	if (numbers[0])
		json_object_set_new(arguments, key, json_three(numbers));
}

/* It stops inside the arguments, of which there is at least one. */
static char *head_of(const struct symbol *symbol)
{
	json_t *arguments = json_object();
	char *head;

	if (symbol->kind == KIND_PYTHON) {
		json_object_set_new(arguments, "at",
				    json_sprintf("%s:%d", short_path(symbol->file), symbol->line));
	} else if (symbol->kind == KIND_GIL) {
		json_set_text(arguments, "holder_thread", symbol->holder_thread);
	} else if (symbol->kind == KIND_GC) {
		json_object_set_new(arguments, "generation", json_integer(symbol->line));
	} else if (symbol->kind == KIND_KERNEL) {
		json_set_number(arguments, "stream", symbol->stream);
		add_shape(arguments, "grid", symbol->grid);
		add_shape(arguments, "block", symbol->block);
	} else {
		json_set_text(arguments, "at", symbol->file);
		add_shape(arguments, "shape", symbol->grid);
	}
	head = json_text(json_pack("{s:s, s:s, s:o}", "name", symbol->name, "cat",
				   kind_name(symbol->kind), "args", arguments));
	head[strlen(head) - strlen("}}")] = '\0';
	return head;
}

/* A kernel is only enqueued here, so it is an instant. speedscope wants an end's arguments too. */
static void write_span(void *context, const struct span *span, bool is_leaving)
{
	struct writer *writer = context;
	const struct symbol *symbol = span_symbol(writer->timeline, span);
	bool is_instant = symbol->kind == KIND_KERNEL;

	if (is_leaving && is_instant)
		return;
	if (!map_get(&writer->heads, span->symbol))
		map_set_pointer(&writer->heads, span->symbol, head_of(symbol));
	fputs(",\n", writer->file);
	fputs(map_get_pointer(&writer->heads, span->symbol), writer->file);
	if (span->line && symbol->kind != KIND_NATIVE)
		fprintf(writer->file, ",\"call_line\":%u", (unsigned)span->line);
	if (span->bytes)
		fprintf(writer->file, ",\"bytes\":%" PRIu64, span->bytes);
	fprintf(writer->file, "},%s,\"ts\":" MICROSECONDS ",\"ph\":\"%c\"}", writer->place,
		IN_MICROSECONDS(is_leaving ? span->end : span->start),
		is_instant   ? 'i'
		: is_leaving ? 'E'
			     : 'B');
}

static void write_name(FILE *file, const char *what, int pid, int tid, const char *name)
{
	fputs(",\n", file);
	json_put(file,
		 json_pack("{s:s, s:s, s:i, s:i, s:{s:s}}", "name", what, "ph", "M", "pid", pid,
			   "tid", tid, "args", "name", name),
		 JSON_COMPACT);
}

/* Steps need not nest with calls, so they are asynchronous events. */
static void write_steps(FILE *file, const struct report_process *process)
{
	vec_for(step, &process->steps.list) {
		for (int is_end = 0; is_end <= 1; is_end++) {
			size_t number = (size_t)(step - process->steps.list.items) + 1;

			fprintf(file,
				",\n{\"name\":\"step\",\"cat\":\"step\",\"ph\":\"%c\",\"id2\":{\"local\":\"0x1\"},\"pid\":%d,\"tid\":%d,\"ts\":" MICROSECONDS
				",\"args\":",
				is_end ? 'e' : 'b', process->info.pid, step->tid,
				IN_MICROSECONDS(is_end ? step->end : step->start));
			json_put(file,
				 json_pack("{s:I, s:s*}", "number", (json_int_t)number, "cause",
					   step->cause),
				 JSON_COMPACT);
			fputc('}', file);
		}
	}
}

void chrome_write(FILE *file, const struct report *report)
{
	struct writer writer = {file, report->timeline};
	const struct process_info *named = NULL;

	fputs("{\"displayTimeUnit\":\"ns\",\"otherData\":", file);
	json_put(file,
		 json_pack("{s:s, s:o}", "times", RAW_TIME_NOTE, "warnings",
			   json_warnings(report, report->timeline->warning)),
		 JSON_COMPACT);
	fputs(",\"traceEvents\":[\n{\"name\":\"version\",\"ph\":\"M\",\"pid\":0,\"tid\":0,\"args\":{\"name\":\"pybpftrace\"}}",
	      file);
	vec_for(each, &report->timeline->tracks) {
		const struct track *track = *each;
		int pid = track->process->pid,
		    tid = track->thread.tid | (track->holds_samples ? SAMPLES_TID : 0);

		if (!track->first_chunk)
			continue;
		if (named != track->process)
			write_name(file, "process_name", pid, pid, track->process->command);
		named = track->process;
		write_name(file, "thread_name", pid, tid, track_name(track));
		snprintf(writer.place, sizeof(writer.place), "\"pid\":%d,\"tid\":%d", pid, tid);
		timeline_walk(report->timeline, track, write_span, &writer);
	}
	vec_for(process, &report->processes)
		write_steps(file, process);
	fputs("\n]}\n", file);
	map_free_pointers(&writer.heads);
}
