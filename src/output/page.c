#include "output/page.h"

#include <langinfo.h>
#include <stdarg.h>
#include <unistd.h>

#define FILE_COLUMNS 120
#define NARROWEST 40

static const char *const colours[] = {
	[STYLE_HEADING] = "1", [STYLE_FAINT] = "2", [STYLE_WARNING] = "33",
	[STYLE_NATIVE] = "36", [STYLE_GPU] = "32",  [STYLE_PAUSE] = "35",
};

struct page page_for(FILE *file)
{
	const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR"),
		   *asked = getenv("COLUMNS");
	int columns = text_columns(fileno(file));
	struct page page = {
		.file = file,
		.has_colour = columns && !(no_colour && *no_colour) &&
			      !(terminal && strcmp(terminal, "dumb") == 0),
		.has_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
	};

	if (!columns && asked && file == stdout)
		columns = (int)MIN(strtoul(asked, NULL, 10), INT16_MAX);
	page.cuts = columns > 0;
	page.columns = columns ? MAX(columns, NARROWEST) : FILE_COLUMNS;
	return page;
}

static int room(const struct page *page)
{
	return page->cuts ? page->columns - page->used : INT16_MAX;
}

void page_put(struct page *page, enum style style, const char *format, ...)
{
	va_list arguments;
	char *text, *fitted;

	va_start(arguments, format);
	text = alloc_vprintf(format, arguments);
	va_end(arguments);
	fitted = text_fit(text, room(page));
	if (page->has_colour && style != STYLE_PLAIN && *fitted)
		fprintf(page->file, "\033[%sm%s\033[0m", colours[style], fitted);
	else
		fputs(fitted, page->file);
	page->used += text_width(fitted);
	free(fitted);
	free(text);
}

void page_end_line(struct page *page)
{
	fputc('\n', page->file);
	page->used = 0;
}

void page_paragraph(struct page *page, enum style style, int indent, const char *format, ...)
{
	va_list arguments;
	char *text, *safe, *rest, *word;
	bool is_first = true;

	va_start(arguments, format);
	text = alloc_vprintf(format, arguments);
	va_end(arguments);
	rest = safe = text_printable(text);
	while ((word = strsep(&rest, " "))) {
		if (is_first) {
			page_put(page, STYLE_PLAIN, "%*s", indent, "");
		} else if (1 + text_width(word) > room(page)) {
			page_end_line(page);
			page_put(page, STYLE_PLAIN, "%*s", indent + 2, "");
		} else {
			page_put(page, STYLE_PLAIN, " ");
		}
		page_put(page, style, "%s", word);
		is_first = false;
	}
	page_end_line(page);
	free(safe);
	free(text);
}

void page_heading(struct page *page, const char *title, const char *columns)
{
	page_end_line(page);
	page_put(page, STYLE_HEADING, "%s", title);
	page_end_line(page);
	if (columns) {
		page_put(page, STYLE_FAINT, "%s", columns);
		page_end_line(page);
	}
}

static enum style style_of(enum kind kind)
{
	static const enum style styles[KINDS] = {
		[KIND_NATIVE] = STYLE_NATIVE, [KIND_CUDA] = STYLE_GPU,	[KIND_KERNEL] = STYLE_GPU,
		[KIND_GC] = STYLE_PAUSE,      [KIND_GIL] = STYLE_PAUSE,
	};

	return styles[kind];
}

static bool put_if_it_fits(struct page *page, char *text)
{
	char *safe = text_printable(text);
	bool fits = text_width(safe) <= room(page);

	if (fits)
		page_put(page, STYLE_FAINT, "%s", safe);
	free(safe);
	free(text);
	return fits;
}

void page_symbol(struct page *page, const struct symbol *symbol, const char *note)
{
	page_put(page, style_of(symbol->kind), "%s", symbol->name);
	if (note)
		page_put(page, STYLE_FAINT, " (%s)", note);
	if (symbol->holder_thread)
		put_if_it_fits(page, alloc_printf("  in thread %s", symbol->holder_thread));
	if (!symbol->file || symbol->kind == KIND_GIL)
		return;
	if (symbol->kind != KIND_PYTHON)
		put_if_it_fits(page, alloc_printf("  [%s]", short_library(symbol->file)));
	else if (!put_if_it_fits(page,
				 alloc_printf("  %s:%d", short_path(symbol->file), symbol->line)))
		put_if_it_fits(page,
			       alloc_printf("  %s:%d", text_base_name(symbol->file), symbol->line));
}
