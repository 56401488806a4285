/* The view's state, and the keys that change it. */
#include <curses.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "view/screen.h"

#define ESCAPE 27
#define DELETE 127
#define PARTS_SHOWN 6

struct view *view_new(void)
{
	struct view *view = alloc_zeroed(1, sizeof(*view));

	for (int i = 0; i < TABS; i++)
		table_init(&view->tables[i], &tabs[i]);
	view->table = view->tables;
	terminal_take();
	draw_prepare();
	return view;
}

static void free_texts(struct view *view)
{
	free(view->headline);
	free(view->split);
	free(view->steps);
	free(view->warning);
}

void view_free(struct view *view)
{
	if (!view)
		return;
	terminal_give_back();
	for (int i = 0; i < TABS; i++)
		table_free(&view->tables[i]);
	free_texts(view);
	free(view);
}

bool view_is_paused(const struct view *view)
{
	return view->is_paused;
}

static char *describe_trace(const struct report *report)
{
	char *subject = report->processes.count == 1
				? alloc_printf("%d: %s", report->processes.items[0].info.pid,
					       report->processes.items[0].info.command)
				: alloc_printf("%zu processes", report->processes.count);
	char *text = alloc_printf(
		"%.1f s  %s %s  slowdown %.2fx  %s", (double)report->duration / SECOND,
		text_count(report->info.is_sampled ? report->samples : report->calls).text,
		report->info.is_sampled ? "samples" : "calls", report->slowdown, subject);

	free(subject);
	return text;
}

static char *describe_split(const struct report_process *process)
{
	uint64_t all = 0, of_main = 0;
	char *text = NULL;

	vec_for(part, &process->split) {
		all += part->time;
		of_main += part->main_time;
	}
	for (size_t i = 0; i < MIN(process->split.count, PARTS_SHOWN); i++) {
		const struct part *part = &process->split.items[i];
		char *before = text;

		if (of_main && part->main_time < of_main / 200)
			break;
		text = alloc_printf("%s%s %s %s", before ? before : "",
				    before ? "," : "Time:", short_library(part->name),
				    text_percent(of_main ? part->main_time : part->time,
						 of_main ? of_main : all)
					    .text);
		free(before);
	}
	return text;
}

void view_show(struct view *view, const struct report *report)
{
	const struct report_process *stepper = report_stepper(report);
	size_t warnings = report->brief_warnings.count;

	free_texts(view);
	view->headline = describe_trace(report);
	view->split = report->processes.count == 1 ? describe_split(report->processes.items) : NULL;
	view->steps = stepper ? alloc_printf("Steps: %s, median %s, p99 %s, longest %s",
					     text_count(stepper->steps.count).text,
					     text_duration(stepper->steps.median).text,
					     text_duration(stepper->steps.p99).text,
					     text_duration(stepper->steps.longest).text)
			      : NULL;
	view->warning = warnings ? alloc_printf("Warning 1 of %zu: %s", warnings,
						report->brief_warnings.items[0])
				 : NULL;
	view->has_many_processes = report->processes.count > 1;
	for (int i = 0; i < TABS; i++) {
		table_refresh(&view->tables[i], report);
		table_arrange(&view->tables[i], view->filter);
	}
	draw(view);
}

static void type_key(struct view *view, int key)
{
	size_t length = strlen(view->filter);

	if (key == ESCAPE || key == '\r' || key == '\n' || key == KEY_ENTER) {
		view->is_typing = false;
		length = key == ESCAPE ? 0 : length;
	} else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		while (length && (view->filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key <= UINT8_MAX && length < MAX_FILTER - 1) {
		view->filter[length++] = (char)key;
	}
	view->filter[length] = '\0';
	view->table->cursor = 0;
}

static void move_cursor(struct view *view, int key)
{
	struct table *table = view->table;
	size_t last = less(table->lines.count, 1);

	if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
		table->cursor = MIN(table->cursor + (key == KEY_NPAGE ? view->page : 1), last);
	else if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
		table->cursor = less(table->cursor, key == KEY_PPAGE ? view->page : 1);
	else if (key == KEY_HOME || key == KEY_END)
		table->cursor = key == KEY_END ? last : 0;
	else if (key == KEY_LEFT || key == KEY_RIGHT)
		table_fold(table, key == KEY_RIGHT);
	else if ((key == '\r' || key == '\n' || key == KEY_ENTER) && table->lines.count &&
		 table->lines.items[table->cursor].has_children)
		table_fold(table, !table->lines.items[table->cursor].is_open);
}

static void press_key(struct view *view, int key)
{
	struct table *table = view->table;

	if (key >= '1' && key < '1' + TABS) {
		view->table = &view->tables[key - '1'];
	} else if (key == '\t' || key == KEY_BTAB) {
		view->table =
			&view->tables[(table - view->tables + (key == '\t' ? 1 : TABS - 1)) % TABS];
	} else if (key == 's' || key == 'r') {
		table->sort = (table->sort + (key == 's')) % (table_columns(table) + 1);
		table->is_reversed = key == 'r' && !table->is_reversed;
		table->cursor = 0;
	} else if (key == '/' || key == ESCAPE) {
		view->is_typing = key == '/';
		view->filter[0] = '\0';
	} else if (key == 'p' || key == ' ') {
		view->is_paused = !view->is_paused;
	} else {
		move_cursor(view, key);
	}
}

bool view_take_input(struct view *view)
{
	struct pollfd terminal = {STDIN_FILENO, POLLIN};
	bool has_changed = terminal_follow_size();

	if (poll(&terminal, 1, 0) > 0 && terminal.revents & (POLLHUP | POLLERR))
		return false;
	for (int key; (key = getch()) != ERR; has_changed = true) {
		if (!view->is_typing && (key == 'q' || key == 'Q'))
			return false;
		(view->is_typing ? type_key : press_key)(view, key);
		table_arrange(view->table, view->filter);
	}
	if (has_changed)
		draw(view);
	return true;
}
