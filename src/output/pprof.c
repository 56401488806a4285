/* pprof: a sample for each node. Messages that are written one after another merge, so it streams.
 */
#include <zlib.h>

#include "base/intern.h"
#include "base/text.h"
#include "output/formats.h"
#include "pprof.pb-c.h"

#define GZIP_WINDOW (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
#define ONLY_MAPPING 1

struct writer {
	FILE *file;
	z_stream zip;
	struct map strings; /* interned -> its index */
	struct map symbols; /* those that are written */
	const struct report_process *process;
	size_t depth;
	uint64_t stack[MAX_STACK_FRAMES]; /* filled from its end, as the leaf comes first */
};

static void compress_bytes(struct writer *writer, const uint8_t *bytes, size_t size, int flush)
{
	uint8_t packed[1 << 14];

	writer->zip.next_in = (uint8_t *)bytes;
	writer->zip.avail_in = (uInt)size;
	do {
		writer->zip.next_out = packed;
		writer->zip.avail_out = sizeof(packed);
		deflate(&writer->zip, flush);
		fwrite(packed, 1, sizeof(packed) - writer->zip.avail_out, writer->file);
	} while (!writer->zip.avail_out);
}

static void put(struct writer *writer, const Pprof__Profile *part)
{
	size_t size = pprof__profile__get_packed_size(part);
	uint8_t *bytes = alloc_zeroed(size, 1);

	compress_bytes(writer, bytes, pprof__profile__pack(part, bytes), Z_NO_FLUSH);
	free(bytes);
}

static int64_t string_index(struct writer *writer, const char *text)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;

	text = intern(text);
	if (!map_get(&writer->strings, (uintptr_t)text)) {
		map_set(&writer->strings, (uintptr_t)text, writer->strings.count + 1);
		part.n_string_table = 1;
		part.string_table = (char **)&text;
		put(writer, &part);
	}
	return (int64_t)map_get(&writer->strings, (uintptr_t)text) - 1;
}

/* With no system name, pprof leaves "<module>" and templates as they are. */
static void put_function(struct writer *writer, uint32_t id, const struct symbol *symbol)
{
	Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
	Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	function.id = location.id = line.function_id = id;
	function.name = string_index(writer, symbol->name);
	function.filename = string_index(writer, symbol_place(symbol));
	function.start_line = line.line = symbol->kind == KIND_PYTHON ? symbol->line : 0;
	location.mapping_id = ONLY_MAPPING;
	location.n_line = part.n_function = part.n_location = 1;
	location.line = &lines;
	part.function = &functions;
	part.location = &locations;
	put(writer, &part);
	map_set(&writer->symbols, id, 1);
}

static void put_sample(struct writer *writer, const struct report_node *node)
{
	const struct thread_info *thread = &writer->process->nodes.items[node->root].thread;
	const char *const tags[][2] = {
		{"pid", intern_printf("%d", writer->process->info.pid)},
		{"thread", thread->name},
		{"kind", kind_name(node->symbol->kind)},
	};
	int64_t values[] = {(int64_t)node->own.calls, (int64_t)node->own.samples,
			    (int64_t)node->own.time};
	Pprof__Label labels[COUNT_OF(tags)], *pointers[COUNT_OF(tags)];
	Pprof__Sample sample = PPROF__SAMPLE__INIT, *samples = &sample;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	for (size_t i = 0; i < COUNT_OF(tags); i++) {
		pprof__label__init(pointers[i] = &labels[i]);
		labels[i].key = string_index(writer, tags[i][0]);
		labels[i].str = string_index(writer, tags[i][1]);
	}
	sample.n_label = COUNT_OF(tags);
	sample.label = pointers;
	sample.n_value = COUNT_OF(values);
	sample.value = values;
	sample.n_location_id = MIN(writer->depth, MAX_STACK_FRAMES);
	sample.location_id = writer->stack + MAX_STACK_FRAMES - sample.n_location_id;
	part.n_sample = 1;
	part.sample = &samples;
	put(writer, &part);
}

/* Past the limit, a node takes the last place of the stack. */
static void put_node(void *context, const struct report_node *node, bool is_leaving)
{
	struct writer *writer = context;

	if (!node->symbol)
		return;
	if (is_leaving) {
		writer->depth--;
		return;
	}
	if (!map_get(&writer->symbols, node->symbol_id))
		put_function(writer, node->symbol_id, node->symbol);
	writer->depth++;
	writer->stack[MAX_STACK_FRAMES - MIN(writer->depth, MAX_STACK_FRAMES)] = node->symbol_id;
	if (node->own.calls || node->own.time)
		put_sample(writer, node);
}

static void put_head(struct writer *writer, const struct report *report)
{
	/* The last is the one that is shown by default. */
	const char *const names[][2] = {{"calls", "count"},
					{"samples", "count"},
					{report->info.is_sampled ? "cpu" : "wall", "nanoseconds"}};
	Pprof__ValueType types[COUNT_OF(names)], *pointers[COUNT_OF(names)];
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *mappings = &mapping;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	VEC(int64_t) comments = {0};

	string_index(writer, "");
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		pprof__value_type__init(pointers[i] = &types[i]);
		types[i].type = string_index(writer, names[i][0]);
		types[i].unit = string_index(writer, names[i][1]);
	}
	/* pprof prints its comments as they are. */
	vec_for(warning, &report->brief_warnings)
		vec_push(&comments, string_index(writer, intern_owned(text_printable(*warning))));
	/* It keeps pprof from looking for a binary to name things by. */
	mapping.id = ONLY_MAPPING;
	mapping.filename = string_index(writer, "python");
	mapping.has_functions = true;
	part.n_mapping = 1;
	part.mapping = &mappings;
	part.n_sample_type = COUNT_OF(names);
	part.sample_type = pointers;
	part.n_comment = comments.count;
	part.comment = comments.items;
	part.has_duration_nanos = true;
	part.duration_nanos = (int64_t)report->duration;
	put(writer, &part);
	vec_free(&comments);
}

void pprof_write(FILE *file, const struct report *report)
{
	struct writer *writer = alloc_zeroed(1, sizeof(*writer));

	writer->file = file;
	if (deflateInit2(&writer->zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		alloc_checked(NULL);
	put_head(writer, report);
	vec_for(process, &report->processes) {
		writer->process = process;
		report_walk(process, put_node, writer);
	}
	compress_bytes(writer, NULL, 0, Z_FINISH);
	deflateEnd(&writer->zip);
	map_free(&writer->strings);
	map_free(&writer->symbols);
	free(writer);
}
