/* One page that holds its own data, styles and scripts. The files under html/ do the showing. */
#include <inttypes.h>

#include "base/file.h"
#include "output/formats.h"
#include "output/json.h"

EMBED_FILE(page_start, "src/output/html/page.html");
EMBED_FILE(page_style, "src/output/html/page.css");
EMBED_FILE(flame_library, "src/output/html/vendor/flame-graph.min.js");
EMBED_FILE(common_script, "src/output/html/common.js");
EMBED_FILE(findings_script, "src/output/html/findings.js");
EMBED_FILE(flame_script, "src/output/html/flame.js");
EMBED_FILE(tables_script, "src/output/html/tables.js");
EMBED_FILE(page_script, "src/output/html/page.js");

/* In JSON, "<" can only be inside a string. Without it, no name can end the script element. */
static ssize_t write_escaped(void *file, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '<')
			fputs("\\u003c", file);
		else
			fputc_unlocked(bytes[i], file);
	}
	return (ssize_t)size;
}

static json_t *function_row(const struct report_function *function)
{
	const struct symbol *symbol = function->symbol;
	const uint64_t numbers[] = {
		function->own.calls,
		function->own.time,
		function->total.time,
		function->idle,
		percentile_of(&function->durations, &function->own, 50),
		percentile_of(&function->durations, &function->own, 99),
		function->own.longest,
		function->own.failures,
	};
	json_t *row = json_pack("[sss?i]", kind_name(symbol->kind), symbol->name,
				symbol->kind == KIND_GIL ? NULL : symbol->file, symbol->line);

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		json_array_append_new(row, json_integer((json_int_t)numbers[i]));
	if (symbol->kind == KIND_KERNEL)
		json_array_append_new(row, json_pack("[oob]", json_three(symbol->grid),
						     json_three(symbol->block),
						     symbol->traits & SYMBOL_IS_CAPTURED));
	return row;
}

static void write_lines(FILE *file, const struct report_process *process,
			const struct report_node *node, const char **separator)
{
	fprintf(file, "%s[%td,", *separator, node - process->nodes.items);
	json_put(file, json_lines(&node->lines), JSON_COMPACT);
	fputc(',', file);
	json_put(file, json_lines(&node->line_times), JSON_COMPACT);
	fputc(']', file);
	*separator = ",";
}

/* As bare rows, which load several times as fast as the JSON report's objects; see common.js. */
static void write_tree(FILE *file, const struct report_process *process)
{
	struct map rows = {0};
	const char *separator = "";

	fputs(",\"functions\":[", file);
	vec_for(function, &process->functions) {
		fputs(rows.count ? "," : "", file);
		json_put(file, function_row(function), JSON_COMPACT);
		map_set(&rows, function->symbol_id, rows.count + 1);
	}
	fputs("],\"nodes\":[", file);
	vec_for(node, &process->nodes) {
		fprintf(file, "%s%d,%d,%" PRIu64 ",%" PRIu64,
			node == process->nodes.items ? "" : ",", (int32_t)node->parent,
			(int32_t)map_get(&rows, node->symbol_id) - 1, node->own.calls,
			node->own.time);
	}
	fputs("],\"threads\":[", file);
	vec_for(node, &process->nodes) {
		if (node->symbol)
			continue;
		fputs(node == process->nodes.items ? "" : ",", file);
		json_put(file,
			 json_pack("[Isib]", (json_int_t)(node - process->nodes.items),
				   node->thread.name, node->thread.tid, node->is_idle),
			 JSON_COMPACT);
	}
	fputs("],\"launches\":[", file);
	vec_for(node, &process->nodes) {
		if (report_node_kind(node) == KIND_KERNEL)
			write_lines(file, process, node, &separator);
	}
	fputs("],\"waits\":[", file);
	separator = "";
	vec_for(index, &process->gpu.waits)
		write_lines(file, process, &process->nodes.items[*index], &separator);
	fputc(']', file);
	map_free(&rows);
}

void html_write(FILE *file, const struct report *report)
{
	FILE *data = alloc_checked(
		fopencookie(file, "w", (cookie_io_functions_t){.write = write_escaped}));
	json_t *warnings = json_array();

	vec_for(warning, &report->brief_warnings)
		json_array_append_new(warnings, json_string(*warning));
	fprintf(file, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
		page_start, page_style);
	fputs("{\"warnings\":", data);
	json_put(data, warnings, 0);
	fputs(",\"report\":", data);
	json_write_around(data, report, write_tree);
	fputc('}', data);
	fclose(data);
	fprintf(file, "</script>\n<script>%s</script>\n<script>\n%s%s%s%s%s</script>\n",
		flame_library, common_script, findings_script, flame_script, tables_script,
		page_script);
}
