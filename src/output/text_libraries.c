/* A section for each library: the Python stacks that call into it, most frequent first. */
#include "output/text_sections.h"

#define FEW_LIBRARIES 4
#define LIBRARIES_SHOWN 6
#define CALLS_SHOWN 6
#define PROBED_CALLS_SHOWN 20
#define CALLERS_SHOWN 8
#define STACK_INDENT 24

struct call_site {
	const struct report_node *node;
	int32_t line;
	uint64_t calls;
};

struct library {
	const char *name;
	uint64_t time;
	uint64_t calls;
	bool is_probed;
	VEC(struct call_site) sites;
};

struct library_list VEC_FIELDS(struct library);

static void add_node(struct library_list *libraries, const struct report_node *node)
{
	struct library *library = NULL;
	uint64_t unplaced = node->own.calls;

	vec_for(known, libraries)
		library = known->name == node->symbol->file ? known : library;
	if (!library) {
		vec_push(libraries, (struct library){node->symbol->file});
		library = &vec_last(libraries);
	}
	library->time += node->own.time;
	library->calls += node->own.calls;
	library->is_probed |= node->symbol->traits & SYMBOL_IS_PROBED;
	map_for(entry, &node->lines) {
		vec_push(&library->sites,
			 (struct call_site){node, (int32_t)entry->key, entry->value});
		unplaced -= MIN(unplaced, entry->value);
	}
	if (unplaced)
		vec_push(&library->sites, (struct call_site){node, 0, unplaced});
}

static int compare_libraries(const void *left, const void *right)
{
	const struct library *a = left, *b = right;

	return a->is_probed != b->is_probed ? b->is_probed - a->is_probed
					    : COMPARE(b->time, a->time);
}

static int compare_sites(const void *left, const void *right)
{
	const struct call_site *a = left, *b = right;

	if (a->calls != b->calls)
		return COMPARE(b->calls, a->calls);
	return a->node != b->node ? COMPARE(b->node->total.time, a->node->total.time)
				  : COMPARE(a->line, b->line);
}

void text_put_callers(struct page *page, const struct report_process *process,
		      const struct report_node *node, int32_t line)
{
	const struct symbol *last = NULL;

	for (int shown = 0; node->symbol && shown < CALLERS_SHOWN;) {
		node = &process->nodes.items[node->parent];
		if (!node->symbol && !shown)
			page_put(page, STYLE_FAINT, "from thread %s, outside Python",
				 node->thread.name);
		if (!node->symbol || node->symbol->kind != KIND_PYTHON || node->symbol == last)
			continue;
		last = node->symbol;
		if (!shown++)
			page_put(page, STYLE_PLAIN, "from %s (%s:%d)", last->name,
				 text_base_name(last->file), line ? line : last->line);
		else if (page->used + (int)strlen(last->name) + 3 <= page->columns)
			page_put(page, STYLE_FAINT, " < %s", last->name);
		else
			return;
	}
}

static void write_library(struct page *page, const struct report_process *process,
			  struct library *library)
{
	size_t shown =
		MIN(library->sites.count, library->is_probed ? PROBED_CALLS_SHOWN : CALLS_SHOWN);
	char *title =
		alloc_printf("Calls into %s: %s, taking %s", short_library(library->name),
			     text_count(library->calls).text, text_duration(library->time).text);

	vec_sort(&library->sites, compare_sites);
	page_heading(page, title, "      CALLS     EACH  FUNCTION");
	for (const struct call_site *site = library->sites.items;
	     site < library->sites.items + shown; site++) {
		page_put(page, STYLE_PLAIN, "%11s %8s  ", text_count(site->calls).text,
			 text_duration(site->node->total.time / site->node->own.calls).text);
		page_put(page, STYLE_NATIVE, "%s", site->node->symbol->name);
		page_end_line(page);
		page_put(page, STYLE_PLAIN, "%*s", STACK_INDENT, "");
		text_put_callers(page, process, site->node, site->line);
		page_end_line(page);
	}
	if (library->sites.count > shown)
		page_paragraph(page, STYLE_FAINT, STACK_INDENT - 2, "(%zu more)",
			       library->sites.count - shown);
	free(title);
}

void text_write_libraries(struct page *page, const struct report_process *process)
{
	struct library_list libraries = {0};

	vec_for(node, &process->nodes) {
		if (report_node_kind(node) == KIND_NATIVE && node->own.calls && node->symbol->file)
			add_node(&libraries, node);
	}
	vec_sort(&libraries, compare_libraries);
	vec_for(library, &libraries) {
		size_t rank = (size_t)(library - libraries.items);

		if (library->is_probed || libraries.count <= FEW_LIBRARIES ||
		    library->time >= process->total / (rank < LIBRARIES_SHOWN ? 1000 : 100))
			write_library(page, process, library);
		vec_free(&library->sites);
	}
	vec_free(&libraries);
}
