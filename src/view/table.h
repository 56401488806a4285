/* One tab's rows as the user has sorted, filtered and folded them. It knows no terminal. */
#pragma once

#include "view/tabs.h"

struct line {
	const struct row *row;
	uint32_t depth;
	bool has_children;
	bool is_open;
};

struct table {
	const struct tab *tab;
	struct rows rows;
	struct rows earlier;
	uint64_t time; /* of each of those */
	uint64_t earlier_time;
	unsigned sort; /* a column, or one past them for the name */
	bool is_reversed;
	struct map toggled; /* keys of rows that are not folded as they start */
	VEC(struct line) lines;
	size_t cursor;
	size_t top;
};

void table_init(struct table *table, const struct tab *tab);
void table_free(struct table *table);
unsigned table_columns(const struct table *table);

/* After these, the lines must be arranged again. */
void table_refresh(struct table *table, const struct report *report);
void table_fold(struct table *table, bool should_open);

void table_arrange(struct table *table, const char *filter);
/* For UNIT_BUSY and UNIT_RATE, it is for each second. */
uint64_t table_value(const struct table *table, const struct row *row, unsigned column);
