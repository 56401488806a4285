/* The text report. */
#include "base/intern.h"
#include "output/formats.h"
#include "output/text_sections.h"

#define WIDE_COLUMNS 100
#define TOP_FUNCTIONS 12
#define PROCESSES_IN_FULL 8
#define PROCESSES_LISTED 40

static void write_summary(struct page *page, const struct report *report)
{
	page_paragraph(page, STYLE_HEADING, 0, "%s %s in %s, in %zu process%s",
		       text_count(report->info.is_sampled ? report->samples : report->calls).text,
		       report->info.is_sampled ? "samples" : "calls",
		       text_duration(report->duration).text, report->processes.count,
		       report->processes.count == 1 ? "" : "es");
	if (report->samples)
		page_paragraph(
			page, STYLE_PLAIN, 0,
			"Sampled functions have CPU time, from %u samples a second, and no counts.",
			report->info.rate);
	if (!report->info.is_sampled || report->uncertainty)
		page_paragraph(
			page, STYLE_PLAIN, 0,
			"The tracer's overhead was about %.*f%%. The times below leave it out, to within about %s in all.",
			report->slowdown < 1.1, (report->slowdown - 1) * 100,
			text_duration(report->uncertainty).text);
	vec_for(warning, &report->brief_warnings)
		page_paragraph(page, STYLE_WARNING, 0, "Warning: %s", *warning);
}

static void write_percentiles(struct page *page, const struct report_function *function)
{
	bool has_ended = function->durations.size;

	page_put(page, STYLE_PLAIN, "%8s %8s %8s ",
		 has_ended ? text_duration(percentile_of(&function->durations, &function->own, 50))
				     .text
			   : "-",
		 has_ended ? text_duration(percentile_of(&function->durations, &function->own, 99))
				     .text
			   : "-",
		 function->own.longest ? text_duration(function->own.longest).text : "-");
}

/* Such as "90% blocked", if much of its time was off the CPU. */
static const char *describe_waits(const struct report_function *function)
{
	static const char *const words[STATES] = {NULL, "waiting for a CPU", "waiting for the GIL",
						  "blocked"};
	enum state most = STATE_RUNNABLE;

	for (enum state state = STATE_RUNNABLE; state < STATES; state++)
		most = function->total.waits[state] > function->total.waits[most] ? state : most;
	if (function->symbol->kind == KIND_GIL ||
	    function->total.waits[most] <= function->total.time / 5)
		return NULL;
	return intern_printf("%.0f%% %s",
			     100.0 * (double)function->total.waits[most] /
				     (double)function->total.time,
			     words[most]);
}

static void write_functions(struct page *page, const struct report_process *process)
{
	bool is_wide = page->columns >= WIDE_COLUMNS;

	page_heading(
		page, "Functions that cost most",
		is_wide ? "    SELF  SHARE    TOTAL       CALLS      P50      P99      MAX  FUNCTION"
			: "    SELF  SHARE    TOTAL       CALLS  FUNCTION");
	for (size_t i = 0; i < MIN(process->functions.count, TOP_FUNCTIONS); i++) {
		const struct report_function *function = &process->functions.items[i];
		uint64_t self = function->own.time - function->idle;

		if (i && !self && !function->own.calls)
			continue;
		page_put(page, STYLE_PLAIN, "%8s %6s %8s %11s ", text_duration(self).text,
			 text_percent(self, process->total - process->idle).text,
			 text_duration(function->total.time).text,
			 function->own.calls ? text_count(function->own.calls).text : "-");
		if (is_wide)
			write_percentiles(page, function);
		page_put(page, STYLE_PLAIN, " ");
		page_symbol(page, function->symbol, describe_waits(function));
		page_end_line(page);
	}
}

static void write_process(struct page *page, const struct report_process *process)
{
	const struct container *container = &process->info.container;

	page_end_line(page);
	page_put(page, STYLE_HEADING, "Process %d", process->info.pid);
	if (process->info.python)
		page_put(page, STYLE_FAINT, " (CPython %s, %s)", process->info.python,
			 process->info.backend);
	page_put(page, STYLE_HEADING, ": %s", process->info.command);
	page_end_line(page);
	if (container->id)
		page_paragraph(page, STYLE_FAINT, 0, "in container %s%s%s%s%s",
			       container->name ? container->name : container->id,
			       container->pod ? " of pod " : "",
			       container->pod ? container->pod : "",
			       container->namespace ? " in namespace " : "",
			       container->namespace ? container->namespace : "");
	if (!process->functions.count) {
		page_paragraph(page, STYLE_PLAIN, 0,
			       process->is_narrowed ? "Nothing in it matches what was asked for."
						    : "It ran no Python code while it was traced.");
		return;
	}
	text_write_split(page, process);
	text_write_steps(page, process);
	text_write_stalls(page, process);
	write_functions(page, process);
	text_write_gpu(page, process);
	text_write_tree(page, process);
	text_write_libraries(page, process);
}

static void write_in_brief(struct page *page, const struct report_process *process)
{
	page_put(page, STYLE_PLAIN, "%8d %8s %11s  ", process->info.pid,
		 text_duration(process->total).text, text_count(process->calls).text);
	if (process->functions.count)
		page_symbol(page, process->functions.items[0].symbol, NULL);
	page_end_line(page);
}

static int compare_processes(const void *left, const void *right)
{
	const struct report_process *a = *(const struct report_process *const *)left;
	const struct report_process *b = *(const struct report_process *const *)right;

	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
}

void text_write(FILE *file, const struct report *report)
{
	VEC(const struct report_process *) order = {0};
	struct page page = page_for(file);

	write_summary(&page, report);
	vec_for(process, &report->processes)
		vec_push(&order, process);
	if (order.count > PROCESSES_IN_FULL)
		vec_sort(&order, compare_processes);
	for (size_t i = 0; i < MIN(order.count, PROCESSES_LISTED); i++) {
		if (i == PROCESSES_IN_FULL)
			page_heading(&page, "Other processes",
				     "     PID     TIME       CALLS  FUNCTION THAT COST MOST");
		(i < PROCESSES_IN_FULL ? write_process : write_in_brief)(&page, order.items[i]);
	}
	if (order.count > PROCESSES_LISTED)
		page_paragraph(&page, STYLE_FAINT, 0, "%zu more are in the JSON report.",
			       order.count - PROCESSES_LISTED);
	vec_free(&order);
}
