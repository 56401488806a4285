/*
 * Every call, with its raw start and end. The formats want each thread's calls together, in start
 * order and with their lengths, so they are spooled to a scratch file, and read back at the end.
 */
#pragma once

#include "profile/report.h"

#define RAW_TIME_NOTE "raw time, which includes the tracer's overhead"

struct span {
	uint64_t start;
	uint64_t end;
	uint64_t bytes;
	uint64_t symbol : 22;
	uint64_t depth : 18;
	uint64_t line : 24;
};

struct open_span {
	uint32_t symbol;
	bool is_context; /* it is shown only around the calls below it */
	bool is_written;
	uint32_t index;	 /* among the pending, */
	uint64_t offset; /* or where it is in the file */
};

/* A thread's calls, or its samples. */
struct track {
	struct thread_info thread;
	const struct process_info *process;
	bool holds_samples;
	uint64_t time;
	uint64_t first_chunk; /* offsets in the file; 0 for none */
	uint64_t last_chunk;
	VEC(struct span) pending;
	VEC(struct open_span) open;
};

struct timeline {
	const struct profile *profile; /* for its symbols, so it must take each record first */
	const struct narrowing *narrowing;
	int fd;
	int error;
	uint64_t size;
	uint64_t limit;
	uint64_t end;
	const char *warning; /* why it ends early, or NULL */
	VEC(struct track *) tracks;
	struct map tracks_by_id;
	struct map processes;
};

/* Takes over `fd`. */
struct timeline *timeline_new(const struct profile *profile, const struct narrowing *narrowing,
			      int fd, uint64_t limit);
void timeline_free(struct timeline *timeline);
struct sink timeline_sink(struct timeline *timeline);

typedef void span_visitor(void *context, const struct span *span, bool is_leaving);
/* Visits the calls that narrowing leaves. Those still open end with the timeline. */
void timeline_walk(struct timeline *timeline, const struct track *track, span_visitor *visit,
		   void *context);

static inline const struct symbol *span_symbol(const struct timeline *timeline,
					       const struct span *span)
{
	return timeline->profile->symbols.items[span->symbol];
}

/* Interned. */
const char *track_name(const struct track *track);

/* The spool's layout. */
#define CHUNK_SPANS 512
struct chunk_header {
	uint64_t next;
	uint64_t count;
};
