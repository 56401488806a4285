#include <curses.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "view/screen.h"

#define LEAST_NAME_COLUMNS 34
#define PID_COLUMNS 8

static const int widths[] = {[UNIT_TIME] = 9, [UNIT_COUNT] = 12, [UNIT_BUSY] = 7, [UNIT_RATE] = 10};
static const short colours[KINDS] = {
	[KIND_NATIVE] = COLOR_CYAN, [KIND_CUDA] = COLOR_GREEN,	[KIND_KERNEL] = COLOR_GREEN,
	[KIND_GC] = COLOR_MAGENTA,  [KIND_GIL] = COLOR_MAGENTA,
};

/* The current line, as curses would wrap or stay at its last column. */
struct pen {
	int line;
	int used;
	attr_t base;
};

static attr_t colour(short number)
{
	return (attr_t)COLOR_PAIR(number);
}

void draw_prepare(void)
{
	const char *no_colour = getenv("NO_COLOR");

	if (!has_colors() || (no_colour && *no_colour))
		return;
	start_color();
	use_default_colors();
	for (short number = COLOR_RED; number <= COLOR_CYAN; number++)
		init_pair(number, number, -1);
}

static void PRINTF_LIKE(3) put(struct pen *pen, attr_t style, const char *format, ...)
{
	va_list arguments;
	char *text, *fitted;

	va_start(arguments, format);
	text = alloc_vprintf(format, arguments);
	va_end(arguments);
	fitted = text_fit(text, COLS - pen->used);
	attrset(pen->base ? pen->base | (style & A_BOLD) : style);
	mvaddstr(pen->line, pen->used, fitted);
	pen->used += text_width(fitted);
	free(fitted);
	free(text);
}

static void end_line(struct pen *pen)
{
	if (pen->base)
		put(pen, A_NORMAL, "%*s", COLS - pen->used, "");
	*pen = (struct pen){pen->line + 1};
}

static void put_line(struct pen *pen, attr_t style, const char *text)
{
	if (!text)
		return;
	put(pen, style, "%s", text);
	end_line(pen);
}

static void put_tabs(struct pen *pen, const struct view *view)
{
	for (int i = 0; i < TABS; i++)
		put(pen, view->table == &view->tables[i] ? A_REVERSE | A_BOLD : A_NORMAL, " %d %s ",
		    i + 1, tabs[i].title);
	if (view->is_typing || *view->filter)
		put(pen, A_BOLD, "  filter: %s%s", view->filter, view->is_typing ? "_" : "");
	end_line(pen);
}

static unsigned columns_that_fit(const struct view *view)
{
	int room = COLS - LEAST_NAME_COLUMNS - (view->has_many_processes ? PID_COLUMNS : 0);
	unsigned count = 0;

	while (count < table_columns(view->table) &&
	       ((room -= widths[view->table->tab->columns[count].unit]) >= 0 || count < 2))
		count++;
	return count;
}

static void put_titles(struct pen *pen, const struct view *view)
{
	const struct table *table = view->table;
	const char *mark = table->is_reversed ? "^" : "*";

	pen->base = A_REVERSE;
	if (view->has_many_processes)
		put(pen, A_NORMAL, "%*s", PID_COLUMNS, "PID");
	for (unsigned i = 0; i < table_columns(table); i++) {
		const char *title = table->tab->columns[i].title;

		if (i < columns_that_fit(view) || i == table->sort)
			put(pen, i == table->sort ? A_BOLD : A_NORMAL, "%*s%s",
			    widths[table->tab->columns[i].unit] - (int)strlen(title),
			    i == table->sort ? mark : "", title);
	}
	put(pen, A_NORMAL, " %s%s", table->sort == table_columns(table) ? mark : " ",
	    table->tab->subject);
	end_line(pen);
}

static struct figure figure_of(enum unit unit, uint64_t value)
{
	if (!value)
		return (struct figure){"-"};
	if (unit == UNIT_BUSY)
		return text_percent(value, SECOND);
	return unit == UNIT_TIME ? text_duration(value) : text_count(value);
}

/* `least_depth` is taken off the indent, so that a deep tree stays on the screen. */
static void put_row(struct pen *pen, const struct view *view, const struct line *line,
		    uint32_t least_depth)
{
	const struct table *table = view->table;
	const struct row *row = line->row;

	if (view->has_many_processes)
		put(pen, A_DIM, "%*d", PID_COLUMNS, row->pid);
	for (unsigned i = 0; i < table_columns(table); i++) {
		enum unit unit = table->tab->columns[i].unit;

		if (i < columns_that_fit(view) || i == table->sort)
			put(pen, A_NORMAL, "%*s", widths[unit],
			    figure_of(unit, table_value(table, row, i)).text);
	}
	put(pen, A_NORMAL, "  ");
	if (table->tab->is_tree)
		put(pen, A_DIM, "%*s ", (int)less(line->depth, least_depth) + 1,
		    !line->has_children ? " "
		    : line->is_open	? "-"
					: "+");
	put(pen, colour(colours[row->kind]), "%s", row->name);
	if (row->place && pen->used + 8 < COLS)
		put(pen, A_DIM, "  %s", row->place);
	if (row->place && row->line && pen->used + 5 < COLS)
		put(pen, A_DIM, ":%d", row->line);
	end_line(pen);
}

static void put_rows(struct pen *pen, struct view *view)
{
	struct table *table = view->table;
	uint32_t least_depth;

	if (!table->lines.count) {
		put_line(pen, A_DIM,
			 table->rows.list.count ? "Nothing matches the filter; Esc clears it."
						: table->tab->if_empty);
		return;
	}
	table->top = MIN(MAX(table->top, less(table->cursor + 1, view->page)), table->cursor);
	table->top = MIN(table->top, less(table->lines.count, view->page));
	least_depth = (uint32_t)less(table->lines.items[table->cursor].depth, (uint64_t)COLS / 5);
	for (size_t i = table->top; i < MIN(table->top + view->page, table->lines.count); i++) {
		pen->base = i == table->cursor && (i || table->tab->is_tree) ? A_REVERSE : 0;
		put_row(pen, view, &table->lines.items[i], least_depth);
	}
}

/* Returns how many lines they take. With a line below the screen, it only measures. */
static int put_keys(const struct view *view, int line)
{
	static const char *const usual[][2] = {
		{"q", "quit"},	    {"1-5", "view"},   {"s", "sort"},
		{"r", "reverse"},   {"/", "filter"},   {"p", "pause"},
		{"arrows", "move"}, {"Enter", "fold"}, {0}};
	static const char *const typing[][2] = {{"Enter", "keep"}, {"Esc", "clear"}, {0}};
	struct pen pen = {line};

	for (const char *const(*key)[2] = view->is_typing ? typing : usual; (*key)[0]; key++) {
		if (pen.used && pen.used + (int)(strlen((*key)[0]) + 1 + strlen((*key)[1])) > COLS)
			end_line(&pen);
		put(&pen, A_BOLD, "%s", (*key)[0]);
		put(&pen, A_NORMAL, " %s", (*key)[1]);
		pen.used += 2;
	}
	return pen.line - line + 1;
}

void draw(struct view *view)
{
	int key_lines = put_keys(view, LINES);
	struct pen pen = {0};

	erase();
	if (view->is_paused)
		put(&pen, A_REVERSE | A_BOLD, "PAUSED");
	put(&pen, A_BOLD, "%s%s", view->is_paused ? " " : "", view->headline ? view->headline : "");
	end_line(&pen);
	put_line(&pen, A_NORMAL, view->split);
	put_line(&pen, A_NORMAL, view->steps);
	put_line(&pen, colour(COLOR_YELLOW), view->warning);
	put_tabs(&pen, view);
	put_titles(&pen, view);
	view->page = (size_t)MAX(LINES - key_lines - pen.line, 1);
	put_rows(&pen, view);
	if (LINES - key_lines >= pen.line)
		put_keys(view, LINES - key_lines);
	refresh();
}
