/* All the outputs of one run. */
#include "output/outputs.h"

#include <errno.h>
#include <signal.h>

#include "base/file.h"
#include "base/log.h"
#include "capture/writer.h"
#include "output/timeline.h"
#include "process/user.h"

void outputs_ignore_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int outputs_prepare(struct output_list *outputs)
{
	vec_for(output, outputs) {
		int error = output_prepare(output);

		if (error)
			return error;
	}
	return 0;
}

const struct output *outputs_need(const struct output_list *outputs, enum format_need need)
{
	vec_for(output, outputs) {
		if (output->format->needs == need)
			return output;
	}
	return NULL;
}

int outputs_add_sinks(struct output_list *outputs, const struct stream_setup *setup,
		      struct timeline **timeline)
{
	const struct output *first = outputs_need(outputs, NEEDS_TIMELINE);
	int fd;

	vec_for(output, outputs) {
		if (output->format->needs == NEEDS_RECORDS) {
			output->capture = capture_writer_new(output->path, setup->limit);
			vec_push(setup->sinks, capture_writer_sink(output->capture));
		}
	}
	if (!first)
		return 0;
	user_enter();
	fd = file_open_scratch(first->folder);
	user_leave();
	if (fd < 0) {
		log_error(
			"cannot make a scratch file for the timeline: %s; set TMPDIR to a folder with room",
			strerror(-fd));
		return fd;
	}
	*timeline = timeline_new(setup->profile, setup->narrowing, fd, setup->limit);
	vec_push(setup->sinks, timeline_sink(*timeline));
	return 0;
}

int outputs_begin_captures(struct output_list *outputs, bool shows_at_once)
{
	vec_for(output, outputs) {
		int error = output->capture ? output_begin(output, shows_at_once) : 0;

		if (error)
			return error;
		if (output->capture)
			capture_writer_begin(output->capture, fileno(output->file));
	}
	return 0;
}

bool outputs_flush_captures(struct output_list *outputs, uint64_t now)
{
	bool is_wanted = true;

	vec_for(output, outputs) {
		int error = output->capture ? capture_writer_flush(output->capture, now) : 0;

		if (error == -EPIPE && output->file == stdout)
			is_wanted = false;
		else if (error)
			output_complain(output, error);
	}
	return is_wanted;
}

int output_write(struct output *output, const struct report *report)
{
	bool has_timeline = output->format->needs == NEEDS_TIMELINE;
	int error;

	if (output->capture)
		return output_end(output, capture_writer_flush(output->capture, 0));
	error = output_begin(output, false);
	if (error)
		return error;
	if (!has_timeline || !report->timeline->error)
		output->format->write(output->file, report);
	return output_end(output, has_timeline ? report->timeline->error : 0);
}

bool output_prints_text(const struct output *output)
{
	return output->file == stdout && output->format->write == text_write;
}

int outputs_write(struct output_list *outputs, const struct report *report)
{
	bool needs_rescue = true;
	int error = 0;

	vec_for(output, outputs) {
		int result = output_write(output, report);

		needs_rescue &= result && output->file != stdout;
		error = result ? result : error;
	}
	if (error && needs_rescue) {
		log_info("the text report follows instead");
		text_write(stdout, report);
	}
	return error;
}

void outputs_log_warnings(const struct output_list *outputs, const struct report *report,
			  bool (*is_logged)(const void *context, const char *warning),
			  const void *context)
{
	bool are_shown = false;

	vec_for(output, outputs)
		are_shown |= output_prints_text(output);
	vec_for(warning, &report->brief_warnings) {
		if (!are_shown && !(is_logged && is_logged(context, *warning)))
			log_warning("%s", *warning);
	}
	if (!report->processes.count)
		log_warning("no Python process was seen");
}

void outputs_free(struct output_list *outputs)
{
	vec_for(output, outputs) {
		capture_writer_free(output->capture);
		output_close(output);
	}
	vec_free(outputs);
}
