/* Prometheus's text format, version 0.0.4. */
#include <inttypes.h>

#include "base/clock.h"
#include "output/formats.h"

#define PREFIX "pybpftrace_"
#define KIND_BIT(kind) (1U << (kind))
#define FUNCTIONS (KIND_BIT(SERIES_WALL) | KIND_BIT(SERIES_CPU))

static const struct family {
	const char *name;
	const char *help;
	unsigned kinds;
	size_t field;
} families[] = {
	{"function_seconds_total", "Time in a function and its callees.", FUNCTIONS,
	 offsetof(struct series, total)},
	{"function_self_seconds_total", "Time in a function itself.", FUNCTIONS,
	 offsetof(struct series, self)},
	{"function_calls_total", "Calls of a function, where they are counted.",
	 KIND_BIT(SERIES_WALL), offsetof(struct series, calls)},
	{"gpu_kernel_launches_total", "Launches of a kernel.", KIND_BIT(SERIES_KERNEL),
	 offsetof(struct series, calls)},
	{"cuda_calls_total", "Calls of a function of CUDA's libraries.", KIND_BIT(SERIES_CUDA),
	 offsetof(struct series, calls)},
	{"cuda_seconds_total", "Time that the host spent in such a function.",
	 KIND_BIT(SERIES_CUDA), offsetof(struct series, total)},
};

static void put_head(FILE *file, const char *name, const char *type, const char *help)
{
	fprintf(file, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

/* `name` brings its own comma. */
static void put_label(FILE *file, const char *name, const char *value)
{
	fprintf(file, "%s=\"", name);
	for (; *value; value++) {
		if (*value == '\\' || *value == '"' || *value == '\n')
			fputc('\\', file);
		fputc(*value == '\n' ? 'n' : *value, file);
	}
	fputc('"', file);
}

static void open_row(FILE *file, const char *name, const char *suffix,
		     const struct workload *workload)
{
	fprintf(file, PREFIX "%s%s{", name, suffix);
	put_label(file, "container", workload->container);
	put_label(file, ",pod", workload->pod);
	put_label(file, ",namespace", workload->namespace);
	put_label(file, ",command", workload->command);
}

static void close_row(FILE *file, uint64_t value, bool is_time)
{
	if (is_time)
		fprintf(file, "} %" PRIu64 ".%09" PRIu64 "\n", value / SECOND, value % SECOND);
	else
		fprintf(file, "} %" PRIu64 "\n", value);
}

static void put_series(FILE *file, const struct family *family, const struct workload *workload,
		       const struct series *series)
{
	bool is_time = family->field != offsetof(struct series, calls);

	open_row(file, family->name, "", workload);
	if (series->kind == SERIES_KERNEL || series->kind == SERIES_CUDA) {
		put_label(file, series->kind == SERIES_KERNEL ? ",kernel" : ",api", series->name);
	} else {
		put_label(file, ",function", series->name);
		put_label(file, ",file", series->file);
		if (is_time)
			put_label(file, ",clock", series->kind == SERIES_WALL ? "wall" : "cpu");
	}
	close_row(file, *(const uint64_t *)((const char *)series + family->field), is_time);
}

static void put_family(FILE *file, const struct metrics *metrics, const struct family *family)
{
	put_head(file, family->name, "counter", family->help);
	map_for(outer, &metrics->workloads) {
		const struct workload *workload = outer->pointer;

		map_for(inner, &workload->series) {
			if (family->kinds & KIND_BIT(((const struct series *)inner->pointer)->kind))
				put_series(file, family, workload, inner->pointer);
		}
	}
}

static void put_histograms(FILE *file, const struct metrics *metrics, const char *name,
			   const char *help, size_t field)
{
	put_head(file, name, "histogram", help);
	map_for(entry, &metrics->workloads) {
		const struct metric_histogram *histogram =
			(const void *)((const char *)entry->pointer + field);
		uint64_t count = 0;

		for (size_t i = 0; histogram->sum && i <= METRIC_BUCKETS; i++) {
			open_row(file, name, "_bucket", entry->pointer);
			if (i < METRIC_BUCKETS)
				fprintf(file, ",le=\"%g\"",
					(double)metric_bucket_bounds[i] / SECOND);
			else
				fputs(",le=\"+Inf\"", file);
			close_row(file, count += histogram->counts[i], false);
		}
		if (!count)
			continue;
		open_row(file, name, "_sum", entry->pointer);
		close_row(file, histogram->sum, true);
		open_row(file, name, "_count", entry->pointer);
		close_row(file, count, false);
	}
}

static void put_counters(FILE *file, const struct metrics *metrics, const char *name,
			 const char *help, size_t field, bool is_time)
{
	put_head(file, name, "counter", help);
	map_for(entry, &metrics->workloads) {
		open_row(file, name, "", entry->pointer);
		close_row(file, *(const uint64_t *)((const char *)entry->pointer + field), is_time);
	}
}

static void put_copies(FILE *file, const struct metrics *metrics)
{
	put_head(file, "gpu_copy_bytes_total", "counter", "Bytes that CUDA's calls have copied.");
	map_for(entry, &metrics->workloads) {
		const struct workload *workload = entry->pointer;

		for (enum direction direction = DIRECTION_TO_DEVICE; direction < DIRECTIONS;
		     direction++) {
			if (!workload->copied[direction])
				continue;
			open_row(file, "gpu_copy_bytes_total", "", workload);
			put_label(file, ",direction", direction_name(direction));
			close_row(file, workload->copied[direction], false);
		}
	}
}

char *prometheus_render(const struct metrics *metrics)
{
	size_t size;
	char *text;
	FILE *file = alloc_checked(open_memstream(&text, &size));

	for (size_t i = 0; i < COUNT_OF(families); i++)
		put_family(file, metrics, &families[i]);
	put_copies(file, metrics);
	put_histograms(file, metrics, "step_seconds", "Durations of steps, in exact mode.",
		       offsetof(struct workload, steps));
	put_histograms(file, metrics, "gc_pause_seconds", "Durations of garbage collections.",
		       offsetof(struct workload, pauses));
	put_counters(file, metrics, "gil_wait_seconds_total",
		     "Time that threads have waited for the GIL.",
		     offsetof(struct workload, gil_wait), true);
	put_counters(file, metrics, "over_budget_total",
		     "Processes that moved to sampling to keep within --max-overhead.",
		     offsetof(struct workload, over_budget), false);
	put_head(file, "traced_processes", "gauge", "Python processes that are being traced.");
	fprintf(file, PREFIX "traced_processes %zu\n", metrics->processes.count);
	put_head(file, "lost_events_total", "counter",
		 "Events that did not fit the kernel's buffer.");
	fprintf(file, PREFIX "lost_events_total %" PRIu64 "\n", metrics->lost_events);
	put_head(file, "overhead_ratio", "gauge",
		 "What tracing has lately added to the time of the process that it slows most.");
	fprintf(file, PREFIX "overhead_ratio %.6f\n", metrics->overhead_ratio);
	fclose(file);
	return text;
}

char *prometheus_render_final(struct metrics *metrics, const struct report *report)
{
	metrics_catch_up(metrics, report->duration);
	metrics->lost_events = report->lost_events;
	metrics->overhead_ratio = report->slowdown - 1;
	return prometheus_render(metrics);
}

void prometheus_write(FILE *file, const struct report *report)
{
	fputs(report->metrics, file);
}
