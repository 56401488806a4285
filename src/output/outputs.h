/* Writing each output in its format. Functions that can fail log why. */
#pragma once

#include "output/output.h"

struct output_list VEC_FIELDS(struct output);

struct stream_setup {
	const struct profile *profile;
	const struct narrowing *narrowing;
	uint64_t limit; /* in bytes */
	struct sink_list *sinks;
};

/* So that a closed pipe or a limit on size is an error to report, and not our end. */
void outputs_ignore_signals(void);
int outputs_prepare(struct output_list *outputs);
void outputs_free(struct output_list *outputs);
/* The first that does, or NULL. */
const struct output *outputs_need(const struct output_list *outputs, enum format_need need);

/* For captures and timelines, which take records. It sets `timeline` if any output needs one. */
int outputs_add_sinks(struct output_list *outputs, const struct stream_setup *setup,
		      struct timeline **timeline);
/* A live capture shows at once, so that a killed tracer leaves it behind. */
int outputs_begin_captures(struct output_list *outputs, bool shows_at_once);
/* Returns false once standard output's reader has gone. */
bool outputs_flush_captures(struct output_list *outputs, uint64_t now);

int output_write(struct output *output, const struct report *report);
bool output_prints_text(const struct output *output);
/* If none can be written, the text report goes to standard output, so that nothing is lost. */
int outputs_write(struct output_list *outputs, const struct report *report);
/* Unless an output has shown them. `is_logged` may be NULL. */
void outputs_log_warnings(const struct output_list *outputs, const struct report *report,
			  bool (*is_logged)(const void *context, const char *warning),
			  const void *context);
