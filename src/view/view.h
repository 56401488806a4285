/* The live view of `top`. */
#pragma once

#include "profile/report.h"

struct view;

/* Logs why not. */
bool view_is_possible(void);

/* Takes over the terminal, and holds back the log, until it is freed. */
struct view *view_new(void);
void view_free(struct view *view);

/* It keeps nothing of the report but its symbols. */
void view_show(struct view *view, const struct report *report);
/* Acts on keys and on a new size, without waiting. Returns false once the user quits. */
bool view_take_input(struct view *view);
bool view_is_paused(const struct view *view);
