#include "view/table.h"

#include "base/clock.h"

struct link {
	uint32_t first_child; /* from 1; the last link is that of all roots */
	uint32_t next_sibling;
	bool is_matched; /* it, or something above it, matches the filter */
	bool leads_to_match;
};

struct ranked_row {
	uint64_t value;
	const struct row *row;
};

void table_init(struct table *table, const struct tab *tab)
{
	*table = (struct table){tab, .sort = tab->first_sort};
}

void table_free(struct table *table)
{
	rows_free(&table->rows);
	rows_free(&table->earlier);
	map_free(&table->toggled);
	vec_free(&table->lines);
}

unsigned table_columns(const struct table *table)
{
	unsigned count = 0;

	while (table->tab->columns[count].title)
		count++;
	return count;
}

void table_refresh(struct table *table, const struct report *report)
{
	rows_free(&table->earlier);
	table->earlier = table->rows;
	table->earlier_time = table->time;
	table->rows = (struct rows){0};
	table->time = report->duration;
	vec_for(process, &report->processes)
		table->tab->add_rows(&table->rows, process);
}

uint64_t table_value(const struct table *table, const struct row *row, unsigned column)
{
	uint64_t number, before;

	if (table->tab->columns[column].unit < UNIT_BUSY)
		return row->values[column];
	number = map_get(&table->earlier.numbers, row->key);
	before = number ? table->earlier.list.items[number - 1].values[column] : 0;
	return (uint64_t)((double)less(row->values[column], before) * SECOND /
			  (double)MAX(table->time - table->earlier_time, MILLISECOND));
}

void table_fold(struct table *table, bool should_open)
{
	const struct line *line = table->lines.count ? &table->lines.items[table->cursor] : NULL;

	if (line && line->has_children && line->is_open != should_open) {
		map_set(&table->toggled, line->row->key, 1 + should_open);
		return;
	}
	/* Closing what is closed goes to its parent. */
	while (line && !should_open && line->depth &&
	       table->lines.items[table->cursor].depth >= line->depth)
		table->cursor--;
}

static int compare_rows(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;
	int order = a->value != b->value ? COMPARE(b->value, a->value)
					 : strcasecmp(a->row->name, b->row->name);

	return order ? order : COMPARE(a->row, b->row);
}

static bool matches(const struct row *row, const char *filter)
{
	return strcasestr(row->name, filter) || (row->place && strcasestr(row->place, filter));
}

static void link_rows(const struct table *table, const char *filter, struct link *links)
{
	const struct row *rows = table->rows.list.items;
	size_t count = table->rows.list.count;
	VEC(struct ranked_row) order = {0};

	for (size_t i = 0; i < count; i++) {
		bool is_match = *filter && matches(&rows[i], filter);

		links[i].is_matched =
			!*filter || is_match ||
			(rows[i].parent != NO_ROW && links[rows[i].parent].is_matched);
		for (uint32_t above = rows[i].parent;
		     is_match && above != NO_ROW && !links[above].leads_to_match;
		     above = rows[above].parent)
			links[above].leads_to_match = true;
	}
	for (size_t i = 0; i < count; i++) {
		if (links[i].is_matched || links[i].leads_to_match)
			vec_push(&order, (struct ranked_row){
						 table->sort < table_columns(table)
							 ? table_value(table, &rows[i], table->sort)
							 : 0,
						 &rows[i]});
	}
	vec_sort(&order, compare_rows);
	for (size_t i = 0; i < order.count; i++) {
		const struct row *row =
			order.items[table->is_reversed ? i : order.count - 1 - i].row;
		struct link *parent = &links[row->parent == NO_ROW ? count : row->parent];

		links[row - rows].next_sibling = parent->first_child;
		parent->first_child = (uint32_t)(row - rows) + 1;
	}
	vec_free(&order);
}

/* The cursor stays with its row, unless it is at the top. */
void table_arrange(struct table *table, const char *filter)
{
	struct link *links = alloc_zeroed(table->rows.list.count + 1, sizeof(*links));
	uint64_t chosen = table->cursor ? table->lines.items[table->cursor].row->key : 0;
	VEC(uint32_t) pending = {0};

	link_rows(table, filter, links);
	table->lines.count = 0;
	vec_push(&pending, links[table->rows.list.count].first_child);
	while (pending.count) {
		uint32_t number = pending.items[--pending.count];
		struct line line = {.depth = (uint32_t)pending.count};
		uint64_t toggled;

		if (!number)
			continue;
		line.row = &table->rows.list.items[number - 1];
		toggled = map_get(&table->toggled, line.row->key);
		line.has_children = links[number - 1].first_child;
		line.is_open = toggled ? toggled - 1
				       : line.row->starts_open || links[number - 1].leads_to_match;
		if (chosen && line.row->key == chosen)
			table->cursor = table->lines.count;
		vec_push(&table->lines, line);
		vec_push(&pending, links[number - 1].next_sibling);
		if (line.is_open)
			vec_push(&pending, links[number - 1].first_child);
	}
	table->cursor = MIN(table->cursor, less(table->lines.count, 1));
	vec_free(&pending);
	free(links);
}
