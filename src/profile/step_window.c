#include "profile/step_window.h"

struct step_window step_window_of(const struct profile *whole)
{
	struct step_window window = {0};

	vec_for(process, &whole->processes) {
		if ((*process)->steps.count > window.steps + 1)
			window = (struct step_window){(*process)->id, (*process)->steps.count - 1};
	}
	return window;
}

static void take(void *context, const struct record *record)
{
	struct step_window *window = context;
	const struct process_profile *process;

	if (window->has_ended)
		return;
	profile_sink(window->profile).take(window->profile, record);
	process = map_get_pointer(&window->profile->processes_by_id, window->process);
	if (!process || !process->steps.count)
		return;
	if (window->has_begun) {
		window->has_ended = process->steps.count == window->steps;
	} else {
		window->has_begun = true;
		profile_restart(window->profile, record->time);
	}
}

struct sink step_window_sink(struct step_window *window)
{
	return (struct sink){take, window};
}
