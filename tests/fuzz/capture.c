/*
 * The capture reader, and every output of what it accepts. An input is the sizes of a block's
 * columns and then those columns, unpacked, as no mutation would get past a checksum.
 */
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <zstd.h>

#include "capture/format.h"
#include "capture/reader.h"
#include "fuzz.h"
#include "output/diff.h"
#include "output/formats.h"
#include "output/timeline.h"
#include "view/table.h"

static FILE *wrap(const uint8_t *data, size_t size)
{
	struct block_header header = {0};
	size_t room = ZSTD_compressBound(size), left = size - sizeof(header.column_sizes);
	FILE *file = fmemopen(NULL, sizeof(header) + room, "w+");
	uint8_t *packed = alloc_zeroed(room, 1);

	memcpy(header.column_sizes, data, sizeof(header.column_sizes));
	header.size = (uint32_t)ZSTD_compress(packed, room, data + size - left, left, 1);
	for (enum column column = 0; column < COLUMNS; column++) {
		if (column == COLUMNS - 1 || header.column_sizes[column] > left)
			header.column_sizes[column] = (uint32_t)left;
		left -= header.column_sizes[column];
	}
	header.body_checksum = capture_checksum(packed, header.size);
	header.checksum = capture_checksum(&header, offsetof(struct block_header, checksum));
	fwrite(&header, sizeof(header), 1, file);
	fwrite(packed, 1, header.size, file);
	rewind(file);
	free(packed);
	return file;
}

static void write_everything(const struct report *report)
{
	static const char *const names[] = {"text",  "json",   "html",	     "folded", "pstats",
					    "pprof", "chrome", "speedscope", "xspace"};
	struct compared_run runs[SIDES] = {{"a", report, report}, {"b", report, report}};
	struct difference *difference = difference_new(runs);
	FILE *nowhere = fopen("/dev/null", "we");

	for (size_t i = 0; i < COUNT_OF(names); i++)
		format_named(names[i])->write(nowhere, report);
	diff_write_text(nowhere, difference);
	diff_write_json(nowhere, difference);
	for (int i = 0; i < TABS; i++) {
		struct table table;

		table_init(&table, &tabs[i]);
		table_refresh(&table, report);
		table_arrange(&table, i % 2 ? "a" : "");
		table_free(&table);
	}
	difference_free(difference);
	fclose(nowhere);
}

static void replay_and_write(FILE *file, const struct narrowing *narrowing)
{
	struct profile *profile = profile_new();
	struct metrics *metrics = metrics_new(profile, (struct metric_limits){5, 1000000});
	struct timeline *timeline =
		timeline_new(profile, narrowing, memfd_create("spool", 0), UINT32_MAX);
	struct sink sinks[] = {profile_sink(profile), metrics_sink(metrics),
			       timeline_sink(timeline)};
	struct replay replay = {"input", file, NULL, &(struct sink_list){sinks, COUNT_OF(sinks)}};

	if (replay_run(&replay, &(struct problem){0}) == 0) {
		struct report *report = report_new(profile, 0, narrowing);

		report->timeline = timeline;
		report->metrics = prometheus_render_final(metrics, report);
		write_everything(report);
		report_free(report);
	}
	timeline_free(timeline);
	metrics_free(metrics);
	profile_free(profile);
	fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size > sizeof(uint32_t) * COLUMNS)
		replay_and_write(wrap(data, size), &(struct narrowing){.depth = size % 2 ? 0 : 3});
	return 0;
}
