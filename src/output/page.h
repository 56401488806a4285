/* Lines of text for people: fitted to the terminal, coloured only on one, and safe to show. */
#pragma once

#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "profile/report.h"

enum style {
	STYLE_PLAIN,
	STYLE_HEADING,
	STYLE_FAINT,
	STYLE_WARNING,
	STYLE_NATIVE,
	STYLE_GPU,
	STYLE_PAUSE,
};

struct page {
	FILE *file;
	int columns;
	int used;  /* on the current line */
	bool cuts; /* a line that is too long is cut */
	bool has_colour;
	bool has_unicode;
};

struct page page_for(FILE *file);

/* Adds to the current line as much as fits. */
void page_put(struct page *page, enum style style, const char *format, ...) PRINTF_LIKE(3);
void page_end_line(struct page *page);
/* Whole lines, wrapped between words. Those after the first are indented further. */
void page_paragraph(struct page *page, enum style style, int indent, const char *format, ...)
	PRINTF_LIKE(4);
void page_heading(struct page *page, const char *title, const char *columns);

/* A name, then `note` if it is not NULL, then as much of its place as fits. */
void page_symbol(struct page *page, const struct symbol *symbol, const char *note);
