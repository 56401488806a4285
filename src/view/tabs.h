/* What each tab of the view lists. A flat list is a tree whose rows are all roots. */
#pragma once

#include "profile/report.h"

#define TABS 5
#define MAX_COLUMNS 6
#define NO_ROW UINT32_MAX

enum unit {
	UNIT_TIME,
	UNIT_COUNT,
	/* These two show how fast their value has grown since the last refresh. */
	UNIT_BUSY,
	UNIT_RATE,
};

struct row {
	uint64_t key;	 /* the same at each refresh */
	uint32_t parent; /* comes before it */
	int32_t pid;
	enum kind kind;
	bool starts_open;
	const char *name;
	const char *place; /* or NULL */
	int32_t line;	   /* in it, or 0 */
	uint64_t values[MAX_COLUMNS];
};

struct rows {
	VEC(struct row) list;
	struct map numbers; /* key -> its place, from 1 */
};

struct tab {
	const char *title;
	const char *subject;
	const char *if_empty;
	void (*add_rows)(struct rows *rows, const struct report_process *process);
	bool is_tree;
	unsigned first_sort;
	struct {
		const char *title;
		enum unit unit;
	} columns[MAX_COLUMNS + 1]; /* in order of need: a narrow terminal drops the last */
};

extern const struct tab tabs[TABS];

void rows_free(struct rows *rows);
