/* Folded stacks, for flame graphs: "root;...;leaf WEIGHT", weighted by own time in nanoseconds. */
#include <inttypes.h>

#include "base/text.h"
#include "output/formats.h"

struct folder {
	FILE *file;
	VEC(char) path;
	VEC(size_t) lengths;
};

/* The format has no escapes, so a semicolon must go. Takes over `label`. */
static void push_frame(struct folder *folder, char *label)
{
	char *safe = text_printable(label);

	vec_push(&folder->lengths, folder->path.count);
	if (folder->lengths.count > MAX_STACK_FRAMES)
		*safe = '\0';
	else if (folder->path.count)
		vec_push(&folder->path, ';');
	for (const char *next = safe; *next; next++)
		vec_push(&folder->path, (char)(*next == ';' ? ',' : *next));
	free(safe);
	free(label);
}

static void pop_frame(struct folder *folder)
{
	if (folder->lengths.count)
		folder->path.count = folder->lengths.items[--folder->lengths.count];
}

/* Each label ends in a bracket, as a name that ends in a number would be read as a weight. */
static char *label_of(const struct report_node *node)
{
	const struct symbol *symbol = node->symbol;

	if (!symbol)
		return alloc_printf("%s (thread %d)", node->thread.name, node->thread.tid);
	if (symbol->kind == KIND_PYTHON)
		return alloc_printf("%s (%s:%d)", symbol->name, symbol->file, symbol->line);
	return alloc_printf("%s [%s]", symbol->name, symbol_place(symbol));
}

static void fold(void *context, const struct report_node *node, bool is_leaving)
{
	struct folder *folder = context;

	if (is_leaving) {
		pop_frame(folder);
		return;
	}
	push_frame(folder, label_of(node));
	/* A call that took less than the probes' cost can resolve still shows. */
	if (node->own.time || (node->symbol && !node->first_child))
		fprintf(folder->file, "%.*s %" PRIu64 "\n", (int)folder->path.count,
			folder->path.items, MAX(node->own.time, 1));
}

void folded_write(FILE *file, const struct report *report)
{
	struct folder folder = {.file = file};

	vec_for(process, &report->processes) {
		if (report->processes.count > 1)
			push_frame(&folder, alloc_printf("%s (process %d)", process->info.command,
							 process->info.pid));
		report_walk(process, fold, &folder);
		pop_frame(&folder);
	}
	vec_free(&folder.path);
	vec_free(&folder.lengths);
}
