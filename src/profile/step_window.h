/* Limits a replay to whole steps: it leaves out the set-up, the first step and the wind-down. */
#pragma once

#include "profile/report.h"

struct step_window {
	uint32_t process; /* the one with most steps */
	uint64_t steps;	  /* 0 if there are too few */
	struct profile *profile;
	struct report *report;
	bool has_begun;
	bool has_ended;
};

struct step_window step_window_of(const struct profile *whole);
/* Feeds the window's `profile`. */
struct sink step_window_sink(struct step_window *window);
