/* Records into spans. Each track's spans go to the file in chunks, of which each names the next. */
#include "output/timeline.h"

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_TRACKS 100000
#define MAX_SPAN_DEPTH ((1 << 18) - 1)
#define MAX_SPAN_LINE ((1 << 24) - 1)

_Static_assert(MAX_SYMBOLS + KINDS < 1 << 22, "a span must hold any symbol");

struct timeline *timeline_new(const struct profile *profile, const struct narrowing *narrowing,
			      int fd, uint64_t limit)
{
	struct timeline *timeline = alloc_zeroed(1, sizeof(*timeline));

	*timeline = (struct timeline){profile, narrowing, fd, .size = sizeof(struct chunk_header),
				      .limit = limit};
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	vec_for(track, &timeline->tracks) {
		vec_free(&(*track)->pending);
		vec_free(&(*track)->open);
		free(*track);
	}
	vec_free(&timeline->tracks);
	map_free(&timeline->tracks_by_id);
	map_free_pointers(&timeline->processes);
	close(timeline->fd);
	free(timeline);
}

const char *track_name(const struct track *track)
{
	return track->holds_samples ? intern_printf("%s (samples)", track->thread.name)
				    : track->thread.name;
}

static void write_at(struct timeline *timeline, uint64_t offset, const void *bytes, size_t size)
{
	ssize_t written = timeline->error ? 0 : pwrite(timeline->fd, bytes, size, (off_t)offset);

	if (!timeline->error && written != (ssize_t)size)
		timeline->error = written < 0 ? -errno : -ENOSPC;
}

static void write_chunk(struct timeline *timeline, struct track *track)
{
	struct chunk_header header = {0, track->pending.count};
	uint64_t chunk = timeline->size, spans = chunk + sizeof(header);

	write_at(timeline, chunk, &header, sizeof(header));
	write_at(timeline, spans, track->pending.items, header.count * sizeof(struct span));
	if (track->last_chunk)
		write_at(timeline, track->last_chunk, &chunk, sizeof(chunk));
	else
		track->first_chunk = chunk;
	for (size_t i = track->open.count; i-- > 0 && !track->open.items[i].offset;) {
		if (track->open.items[i].is_written)
			track->open.items[i].offset =
				spans + track->open.items[i].index * sizeof(struct span);
	}
	track->last_chunk = chunk;
	track->pending.count = 0;
	timeline->size = spans + header.count * sizeof(struct span);
}

static void open_span(struct timeline *timeline, struct track *track, size_t depth,
		      struct span span)
{
	struct open_span *open = &track->open.items[depth];

	span.end = NEVER;
	span.symbol = open->symbol;
	span.depth = MIN(depth, MAX_SPAN_DEPTH);
	open->is_written = true;
	open->index = (uint32_t)track->pending.count;
	vec_push(&track->pending, span);
	if (track->pending.count == CHUNK_SPANS)
		write_chunk(timeline, track);
}

static void close_span(struct timeline *timeline, struct track *track, struct open_span *open,
		       uint64_t time)
{
	if (open->offset)
		write_at(timeline, open->offset + offsetof(struct span, end), &time, sizeof(time));
	else if (open->is_written)
		track->pending.items[open->index].end = time;
	open->is_written = false;
	open->offset = 0;
}

/* A sampled process's Python frames are not timed, so they last as long as the call below them. */
static void enter(struct timeline *timeline, struct track *track, const struct record *record)
{
	bool is_context = track->process->is_sampled &&
			  timeline->profile->symbols.items[record->symbol]->kind == KIND_PYTHON;
	size_t top = track->open.count, first = top;

	vec_push(&track->open, (struct open_span){record->symbol, is_context});
	if (is_context)
		return;
	while (first && !track->open.items[first - 1].is_written)
		first--;
	for (; first < top; first++)
		open_span(timeline, track, first, (struct span){record->time});
	open_span(timeline, track, top,
		  (struct span){record->time, .bytes = record->amount,
				.line = record->line > MAX_SPAN_LINE ? 0 : MAX(record->line, 0)});
}

static void leave(struct timeline *timeline, struct track *track, uint64_t time)
{
	close_span(timeline, track, &track->open.items[--track->open.count], time);
	for (size_t i = track->open.count;
	     i-- > 0 && track->open.items[i].is_context && track->open.items[i].is_written;)
		close_span(timeline, track, &track->open.items[i], time);
}

static void close_down_to(struct timeline *timeline, struct track *track, size_t depth)
{
	while (track->open.count > depth)
		leave(timeline, track, track->time);
}

/* A sample stands for the time before it. One that follows closely on the last continues it. */
static void add_sample(struct timeline *timeline, struct track *track, const struct record *record)
{
	const struct sample *sample = record->sample;
	uint64_t start = less(record->time, sample->weight);
	uint32_t depth = 0;

	if (start <= track->time + sample->weight / 2) {
		start = track->time;
		while (depth < MIN(sample->depth, track->open.count) &&
		       track->open.items[depth].symbol == sample->symbols[depth])
			depth++;
	}
	close_down_to(timeline, track, depth);
	for (; depth < sample->depth; depth++) {
		vec_push(&track->open, (struct open_span){sample->symbols[depth]});
		open_span(timeline, track, depth, (struct span){start});
	}
	track->time = start + sample->weight;
}

static struct track *track_of(struct timeline *timeline, uint32_t thread, bool holds_samples)
{
	return map_get_pointer(&timeline->tracks_by_id, map_pair(holds_samples, thread));
}

static struct track *add_track(struct timeline *timeline, uint32_t id,
			       const struct thread_info *thread, bool holds_samples)
{
	struct track *track = alloc_zeroed(1, sizeof(*track));

	*track = (struct track){*thread, map_get_pointer(&timeline->processes, thread->process),
				holds_samples};
	vec_push(&timeline->tracks, track);
	map_set_pointer(&timeline->tracks_by_id, map_pair(holds_samples, id), track);
	return track;
}

static void finish_track(struct timeline *timeline, struct track *track)
{
	if (!track)
		return;
	if (track->holds_samples)
		close_down_to(timeline, track, 0);
	if (track->pending.count)
		write_chunk(timeline, track);
	vec_free(&track->pending);
	vec_free(&track->open);
}

static void finish(struct timeline *timeline)
{
	timeline->end = timeline->profile->end;
	vec_for(track, &timeline->tracks)
		finish_track(timeline, *track);
}

static void define_thread(struct timeline *timeline, const struct record *record)
{
	struct track *calls = track_of(timeline, record->thread, false),
		     *samples = track_of(timeline, record->thread, true);

	if (!calls)
		calls = add_track(timeline, record->thread, record->thread_info, false);
	calls->thread = *record->thread_info;
	if (samples)
		samples->thread = *record->thread_info;
}

static void define_process(struct timeline *timeline, const struct record *record)
{
	struct process_info *process = map_get_pointer(&timeline->processes, record->process);

	if (!process) {
		process = alloc_zeroed(1, sizeof(*process));
		map_set_pointer(&timeline->processes, record->process, process);
	}
	*process = *record->process_info;
}

static void take_from_thread(struct timeline *timeline, const struct record *record)
{
	struct track *track = track_of(timeline, record->thread, false), *samples;

	if (record->type == RECORD_ENTER) {
		enter(timeline, track, record);
	} else if (record->type == RECORD_EXIT && track->open.count) {
		leave(timeline, track, record->time);
	} else if (record->type == RECORD_SAMPLE &&
		   !sample_is_wait(timeline->profile, record->sample)) {
		samples = track_of(timeline, record->thread, true);
		add_sample(timeline,
			   samples ? samples
				   : add_track(timeline, record->thread, &track->thread, true),
			   record);
	} else if (record->type == RECORD_THREAD_END) {
		finish_track(timeline, track);
		finish_track(timeline, track_of(timeline, record->thread, true));
	}
}

static void take(void *context, const struct record *record)
{
	struct timeline *timeline = context;

	if (timeline->warning || timeline->error)
		return;
	if (record->type <= RECORD_THREAD_END)
		take_from_thread(timeline, record);
	else if (record->type == RECORD_THREAD)
		define_thread(timeline, record);
	else if (record->type == RECORD_PROCESS)
		define_process(timeline, record);
	if (record->type == RECORD_END) {
		finish(timeline);
	} else if (timeline->size >= timeline->limit ||
		   timeline->tracks.count + timeline->processes.count > MAX_TRACKS) {
		finish(timeline);
		timeline->warning = intern_printf(
			"the timeline reached its limit of %s (--max-size) or %s threads after %s, and ends there",
			text_bytes(timeline->limit).text, text_count(MAX_TRACKS).text,
			text_duration(timeline->end).text);
		log_warning("%s", timeline->warning);
	}
}

struct sink timeline_sink(struct timeline *timeline)
{
	return (struct sink){take, timeline};
}
