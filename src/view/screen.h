/* What the view's files share. */
#pragma once

#include "view/table.h"
#include "view/view.h"

#define MAX_FILTER 128

struct view {
	struct table tables[TABS];
	struct table *table; /* the one that is shown */
	char filter[MAX_FILTER];
	bool is_typing;
	bool is_paused;
	bool has_many_processes;
	char *headline;
	char *split;
	char *steps;
	char *warning; /* these three may be NULL */
	size_t page;   /* how many lines of the table fit */
};

/* terminal.c */
void terminal_take(void);
void terminal_give_back(void);
/* Returns whether its size has changed. */
bool terminal_follow_size(void);

/* draw.c */
void draw_prepare(void);
void draw(struct view *view);
