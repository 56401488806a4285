/* The text report's conclusions: the split of time, the steps, and stalls of an event loop. */
#include "base/clock.h"
#include "output/formats.h"
#include "output/text_sections.h"

#define BAR_COLUMNS 20
#define PARTS_SHOWN 10
#define SLOW_STEPS_SHOWN 5
#define STALLS_SHOWN 5

static void write_part(struct page *page, const struct part *part, const struct part *whole,
		       bool has_threads)
{
	uint64_t time = whole->main_time ? part->main_time : part->time,
		 all = whole->main_time ? whole->main_time : whole->time;
	int filled = (int)((double)time / (double)MAX(all, 1) * BAR_COLUMNS + 0.5);

	page_put(page, STYLE_PLAIN, "%8s %6s ", text_duration(time).text,
		 text_percent(time, all).text);
	if (has_threads)
		page_put(page, STYLE_PLAIN, "%11s ", text_duration(part->time).text);
	for (int i = 0; i < BAR_COLUMNS && page->columns >= 80; i++)
		page_put(page, STYLE_PLAIN, "%s",
			 i >= filled	     ? " "
			 : page->has_unicode ? "█"
					     : "#");
	page_put(page, part->kind == PART_LIBRARY ? STYLE_NATIVE : STYLE_PLAIN, " %s",
		 short_library(part->name));
	page_end_line(page);
}

void text_write_split(struct page *page, const struct report_process *process)
{
	struct part whole = {0}, rest = {"other libraries", PART_LIBRARY};
	bool has_threads;
	size_t shown = 0;

	vec_for(part, &process->split) {
		whole.time += part->time;
		whole.main_time += part->main_time;
	}
	has_threads = whole.main_time && whole.time != whole.main_time;
	page_heading(page, "Where the time went",
		     has_threads ? "    MAIN THREAD ALL THREADS" : NULL);
	vec_for(part, &process->split) {
		bool is_small =
			part->main_time <= whole.main_time / 200 && part->time <= whole.time / 200;

		if (part->kind != PART_LIBRARY || (!is_small && shown++ < PARTS_SHOWN)) {
			write_part(page, part, &whole, has_threads);
		} else {
			rest.time += part->time;
			rest.main_time += part->main_time;
		}
	}
	if (rest.time)
		write_part(page, &rest, &whole, has_threads);
}

static int compare_steps(const void *left, const void *right)
{
	return COMPARE((*(const struct report_step *const *)right)->duration,
		       (*(const struct report_step *const *)left)->duration);
}

void text_write_steps(struct page *page, const struct report_process *process)
{
	const struct report_steps *steps = &process->steps;
	VEC(const struct report_step *) slow = {0};

	if (!steps->count)
		return;
	page_heading(page, "Steps", NULL);
	page_paragraph(page, STYLE_PLAIN, 2, "%s steps, each ending as %s returns",
		       text_count(steps->count).text, steps->function->name);
	page_paragraph(page, STYLE_PLAIN, 2, "shortest %s, median %s, p90 %s, p99 %s, longest %s",
		       text_duration(steps->shortest).text, text_duration(steps->median).text,
		       text_duration(steps->p90).text, text_duration(steps->p99).text,
		       text_duration(steps->longest).text);
	vec_for(step, &steps->list) {
		if (step->cause)
			vec_push(&slow, step);
	}
	vec_sort(&slow, compare_steps);
	for (size_t i = 0; i < MIN(slow.count, SLOW_STEPS_SHOWN); i++)
		page_paragraph(page, STYLE_WARNING, 2, "Step %td took %s. %s",
			       slow.items[i] - steps->list.items + 1,
			       text_duration(slow.items[i]->duration).text, slow.items[i]->cause);
	vec_free(&slow);
}

void text_write_stalls(struct page *page, const struct report_process *process)
{
	if (process->stalls.count)
		page_heading(page, "Stalls of the asyncio event loop", NULL);
	for (size_t i = 0; i < MIN(process->stalls.count, STALLS_SHOWN); i++) {
		const struct stall *stall = &process->stalls.items[i];
		const struct symbol *inner =
			stall->function != stall->callback ? stall->function : NULL;

		page_paragraph(page, STYLE_WARNING, 2,
			       "%s blocked the loop %s time%s, for up to %s%s%s%s%s",
			       stall->callback->name, text_count(stall->count).text,
			       stall->count == 1 ? "" : "s", text_duration(stall->longest).text,
			       inner ? ", in " : "", inner ? inner->name : "",
			       stall->inside ? ", in " : "",
			       stall->inside ? stall->inside->name : "");
	}
}
