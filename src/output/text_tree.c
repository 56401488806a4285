/* The text report's call tree. */
#include "base/intern.h"
#include "output/text_sections.h"
#include "profile/outline.h"

#define FIGURE_COLUMNS 38
#define NAME_COLUMNS 30
#define MAX_THREAD_GROUPS 40
#define THREADS_NAMED 3
#define MANY_HIDDEN 20

enum guide {
	GUIDE_NONE,
	GUIDE_PASSING,
	GUIDE_BRANCH,
	GUIDE_LAST
};

struct tree_writer {
	struct page *page;
	const struct outline_node *nodes;
	uint64_t whole;
	VEC(bool) has_more; /* for each level above, whether a line of it is still to come */
};

static const char *guide(const struct page *page, enum guide which)
{
	static const char *const guides[2][4] = {{"  ", "| ", "|-", "`-"},
						 {"  ", "│ ", "├─", "└─"}};

	return guides[page->has_unicode][which];
}

/* A tree too deep for the line starts again at the left, behind the number of levels left out. */
static void put_guides(struct tree_writer *writer, bool is_last)
{
	struct page *page = writer->page;
	size_t levels = (size_t)MAX((page->columns - FIGURE_COLUMNS - NAME_COLUMNS) / 2, 4);
	size_t stride = levels - 2, depth = writer->has_more.count;
	size_t first = depth < levels ? 0 : (depth - 2) / stride * stride + 2;

	if (first)
		page_put(page, STYLE_FAINT, "+%-3zu", first);
	for (size_t level = first; level < depth; level++)
		page_put(page, STYLE_FAINT, "%s",
			 guide(page, writer->has_more.items[level] ? GUIDE_PASSING : GUIDE_NONE));
	page_put(page, STYLE_FAINT, "%s", guide(page, is_last ? GUIDE_LAST : GUIDE_BRANCH));
}

static void put_figures(struct tree_writer *writer, enum style style, uint64_t total,
			const char *self, uint64_t calls)
{
	page_put(writer->page, style, "%8s %6s %8s %11s  ", text_duration(total).text,
		 text_percent(total, writer->whole).text, self,
		 calls ? text_count(calls).text : "-");
}

static const char *joined(const char *first, const char *second)
{
	return first ? intern_printf("%s; %s", first, second) : second;
}

static const char *note_for(const struct outline_node *node)
{
	const struct symbol *symbol = node->symbol;
	const char *note = node->is_recursive ? "recursive" : NULL;

	if (node->own.failures)
		note = joined(note,
			      intern_printf("%s failed", text_count(node->own.failures).text));
	if (symbol->traits & SYMBOL_IS_CAPTURED)
		note = joined(note, "captured, not run");
	if (symbol->traits & SYMBOL_REPLAYS_GRAPH)
		note = joined(note, "graph replay");
	if (symbol->traits & SYMBOL_HAS_BYTES)
		note = joined(note, intern(text_bytes(node->own.bytes).text));
	if (symbol->direction)
		note = joined(note, direction_name(symbol->direction));
	if (symbol->kind == KIND_KERNEL)
		note = joined(note, intern_printf("grid %ux%ux%u, block %ux%ux%u, stream %#lx",
						  symbol->grid[0], symbol->grid[1], symbol->grid[2],
						  symbol->block[0], symbol->block[1],
						  symbol->block[2], symbol->stream));
	else if (symbol->grid[0])
		note = joined(note, intern_printf("m %u, n %u, k %u", symbol->grid[0],
						  symbol->grid[1], symbol->grid[2]));
	return node->own.unseen_ends ? joined(note, "at most") : note;
}

static uint32_t next_shown(const struct tree_writer *writer, uint32_t index)
{
	while (index && !writer->nodes[index].is_shown)
		index = writer->nodes[index].next_sibling;
	return index;
}

/* Hidden children get a line if they have shown siblings and add up to much. Else a + marks them.
 */
static struct outline_node sum_of_hidden(const struct tree_writer *writer,
					 const struct outline_node *parent)
{
	struct outline_node sum = {0};

	for (uint32_t index = parent->first_child; index;
	     index = writer->nodes[index].next_sibling) {
		if (writer->nodes[index].is_shown)
			continue;
		sum.total += writer->nodes[index].total;
		sum.own.calls += writer->nodes[index].own.calls;
		sum.depth++;
	}
	if (!next_shown(writer, parent->first_child) ||
	    (sum.total < writer->whole / 100 && sum.depth < MANY_HIDDEN))
		sum.depth = 0;
	return sum;
}

static void write_node(struct tree_writer *writer, const struct outline_node *node)
{
	bool is_last = !next_shown(writer, node->next_sibling) &&
		       !sum_of_hidden(writer, &writer->nodes[node->parent]).depth;

	put_figures(writer, STYLE_PLAIN, node->total, text_duration(node->own.time).text,
		    node->own.calls);
	put_guides(writer, is_last);
	page_symbol(writer->page, node->symbol, note_for(node));
	if (sum_of_hidden(writer, node).own.calls && !sum_of_hidden(writer, node).depth)
		page_put(writer->page, STYLE_FAINT, " +");
	page_end_line(writer->page);
	vec_push(&writer->has_more, !is_last);
}

static void write_hidden(struct tree_writer *writer, const struct outline_node *parent)
{
	struct outline_node hidden = sum_of_hidden(writer, parent);

	if (!hidden.depth)
		return;
	put_figures(writer, STYLE_FAINT, hidden.total, "", hidden.own.calls);
	put_guides(writer, true);
	page_put(writer->page, STYLE_FAINT, "(%u more)", hidden.depth);
	page_end_line(writer->page);
}

static void write_threads(struct tree_writer *writer, const struct outline_node *root)
{
	struct page *page = writer->page;

	page_put(page, STYLE_PLAIN, "%8s %6s %8s %11s  ", text_duration(root->total).text, "100%",
		 "", "");
	if (root->threads.count == 1) {
		page_put(page, STYLE_HEADING, "%s", root->threads.items[0].name);
		page_put(page, STYLE_FAINT, "  thread %d", root->threads.items[0].tid);
	} else {
		page_put(page, STYLE_HEADING, "%zu threads:", root->threads.count);
		for (size_t i = 0; i < MIN(root->threads.count, THREADS_NAMED); i++)
			page_put(page, STYLE_HEADING, "%s %s", i ? "," : "",
				 root->threads.items[i].name);
		if (root->threads.count > THREADS_NAMED)
			page_put(page, STYLE_HEADING, ", ...");
	}
	page_end_line(page);
}

static void write_root(struct tree_writer *writer, const struct outline_node *root)
{
	const struct outline_node *node = root;
	uint32_t next = next_shown(writer, root->first_child);

	writer->whole = root->total;
	write_threads(writer, root);
	for (;;) {
		if (next) {
			node = &writer->nodes[next];
			write_node(writer, node);
			next = next_shown(writer, node->first_child);
			continue;
		}
		write_hidden(writer, node);
		if (node == root)
			return;
		writer->has_more.count--;
		next = next_shown(writer, node->next_sibling);
		node = &writer->nodes[node->parent];
	}
}

void text_write_tree(struct page *page, const struct report_process *process)
{
	struct tree_writer writer = {.page = page};
	struct outline outline;

	outline_build(&outline, process);
	writer.nodes = outline.nodes.items;
	page_heading(page, "Call tree", "   TOTAL  SHARE     SELF       CALLS  FUNCTION");
	for (size_t i = 0; i < MIN(outline.roots.count, MAX_THREAD_GROUPS); i++) {
		if (i)
			page_end_line(page);
		write_root(&writer, &writer.nodes[outline.roots.items[i]]);
	}
	if (outline.roots.count > MAX_THREAD_GROUPS)
		page_paragraph(page, STYLE_FAINT, 0,
			       "%zu more kinds of thread are in the JSON report.",
			       outline.roots.count - MAX_THREAD_GROUPS);
	vec_free(&writer.has_more);
	outline_free(&outline);
}
