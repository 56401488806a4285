#include "output/diff.h"

#include <math.h>

#include "base/intern.h"
#include "output/json.h"
#include "output/page.h"

#define DIFF_VERSION 1
#define CHANGES_SHOWN 10
/* A time that changed by less than this part of the largest change is not listed. */
#define NOTICEABLE_PART 200

enum measure {
	BY_SELF,
	BY_TOTAL,
	BY_CALLS,
	MEASURES
};

struct ranked_change {
	const struct change *change;
	const double *values;
};

struct change_list VEC_FIELDS(struct ranked_change);

static const struct {
	const char *name;
	unsigned kinds;
} groups[] = {
	{"Python functions", 1 << KIND_PYTHON},
	{"Native and CUDA calls", 1 << KIND_NATIVE | 1 << KIND_CUDA},
	{"Collections and waits for the GIL", 1 << KIND_GC | 1 << KIND_GIL},
	{"Kernels", 1 << KIND_KERNEL},
};

static double growth(const double values[SIDES])
{
	return values[AFTER] - values[BEFORE];
}

static struct figure time_figure(double time)
{
	return text_duration((uint64_t)fmin(fabs(time), (double)INT64_MAX));
}

/* A count for one step need not be whole. */
static struct figure count_figure(double count)
{
	struct figure figure = text_count((uint64_t)fmin(fabs(count) + 0.5, (double)INT64_MAX));

	if (fabs(count) < 100 && count != floor(count))
		snprintf(figure.text, sizeof(figure.text), "%.3g", fabs(count));
	return figure;
}

static void put_change(struct page *page, const double values[SIDES], struct figure (*show)(double))
{
	const char *sign = growth(values) < 0 ? "-" : growth(values) > 0 ? "+" : "";

	page_put(page, growth(values) > 0 ? STYLE_WARNING : STYLE_PLAIN, "%*s%s",
		 (int)MAX(11 - (int)strlen(show(growth(values)).text), 0), sign,
		 show(growth(values)).text);
	page_put(page, STYLE_PLAIN, " %11s %11s  ", show(values[BEFORE]).text,
		 show(values[AFTER]).text);
}

static const char *describe(const struct change *change, bool by_calls)
{
	if (!change->calls[BEFORE] && !change->total[BEFORE])
		return "new";
	if (!change->calls[AFTER] && !change->total[AFTER])
		return "gone";
	if (change->symbol->traits & SYMBOL_IS_CAPTURED)
		return "captured";
	if (by_calls || !growth(change->calls))
		return NULL;
	return intern_printf("calls: %s to %s", count_figure(change->calls[BEFORE]).text,
			     count_figure(change->calls[AFTER]).text);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_change *a = left, *b = right;
	int order = COMPARE(fabs(growth(b->values)), fabs(growth(a->values)));

	return order ? order : COMPARE(a->change, b->change);
}

static bool write_group(struct page *page, const struct difference *difference, size_t group,
			enum measure measure)
{
	static const char *const names[MEASURES] = {"own time", "total time", "count"};
	struct change_list list = {0};
	size_t count;

	vec_for(change, &difference->changes) {
		const double *values[MEASURES] = {change->self, change->total, change->calls};
		double least = fabs(growth(difference->changes.items[0].self)) / NOTICEABLE_PART;

		if (groups[group].kinds >> change->symbol->kind & 1 &&
		    fabs(growth(values[measure])) > (measure == BY_CALLS ? 0 : least))
			vec_push(&list, (struct ranked_change){change, values[measure]});
	}
	vec_sort(&list, compare_ranks);
	if (list.count)
		page_heading(page,
			     intern_printf("%s whose %s changed most%s", groups[group].name,
					   names[measure],
					   difference->runs[BEFORE].steps ? ", per step" : ""),
			     "     CHANGE      BEFORE       AFTER");
	for (size_t i = 0; i < MIN(list.count, CHANGES_SHOWN); i++) {
		const struct change *change = list.items[i].change;

		put_change(page, list.items[i].values,
			   measure == BY_CALLS ? count_figure : time_figure);
		page_symbol(page, change->symbol, describe(change, measure == BY_CALLS));
		page_end_line(page);
	}
	count = list.count;
	if (count > CHANGES_SHOWN)
		page_paragraph(page, STYLE_FAINT, 37, "(%zu more)", count - CHANGES_SHOWN);
	vec_free(&list);
	return count;
}

/* The mean step, or the whole trace. */
static double length_of(const struct compared_run *run)
{
	const struct report_process *stepper = run->steps ? report_stepper(run->compared) : NULL;
	double sum = 0;

	if (!stepper)
		return (double)run->whole->duration;
	vec_for(step, &stepper->steps.list)
		sum += (double)step->duration;
	return sum / (double)stepper->steps.list.count;
}

void diff_write_text(FILE *file, const struct difference *difference)
{
	const struct compared_run *runs = difference->runs;
	double lengths[SIDES] = {length_of(&runs[BEFORE]), length_of(&runs[AFTER])};
	struct page page = page_for(file);
	bool has_changes = false;

	page_paragraph(&page, STYLE_HEADING, 0, "%s went from %s in %s to %s in %s (%+.1f%%)",
		       runs[BEFORE].steps ? "The mean step" : "The trace's length",
		       time_figure(lengths[BEFORE]).text, runs[BEFORE].name,
		       time_figure(lengths[AFTER]).text, runs[AFTER].name,
		       100 * growth(lengths) / fmax(lengths[BEFORE], 1));
	if (runs[BEFORE].steps)
		page_paragraph(
			&page, STYLE_PLAIN, 0,
			"Figures are for one step: the mean of %s and of %s, without each run's first.",
			text_count(runs[BEFORE].steps).text, text_count(runs[AFTER].steps).text);
	else
		page_paragraph(&page, STYLE_PLAIN, 0, "Figures are for the whole of each trace.");
	vec_for(warning, &difference->warnings)
		page_paragraph(&page, STYLE_WARNING, 0, "Warning: %s", *warning);
	for (size_t group = 0; group < COUNT_OF(groups); group++) {
		has_changes |= write_group(&page, difference, group, BY_SELF);
		if (groups[group].kinds == 1 << KIND_PYTHON)
			has_changes |= write_group(&page, difference, group, BY_TOTAL);
		has_changes |= write_group(&page, difference, group, BY_CALLS);
	}
	if (!has_changes)
		page_heading(&page, "No count or time changed.", NULL);
}

static json_t *pair_json(const double values[SIDES])
{
	return json_pack("{s:f, s:f}", "before", values[BEFORE], "after", values[AFTER]);
}

static json_t *run_json(const struct compared_run *run)
{
	json_t *object = json_object();

	json_set_text(object, "capture", intern(run->name));
	json_set_number(object, "duration_ns", run->whole->duration);
	json_set_number(object, "steps", run->steps);
	json_object_set_new(object, "mean_step_ns",
			    run->steps ? json_real(length_of(run)) : json_null());
	return object;
}

void diff_write_json(FILE *file, const struct difference *difference)
{
	json_t *warnings = json_array(), *changes = json_array(), *whole;

	vec_for(warning, &difference->warnings)
		json_array_append_new(warnings, json_string(*warning));
	vec_for(change, &difference->changes) {
		const struct symbol *symbol = change->symbol;

		if (!growth(change->calls) && !growth(change->self) && !growth(change->total))
			continue;
		json_array_append_new(changes,
				      json_pack("{s:s, s:s, s:s*, s:o, s:o, s:o}", "kind",
						kind_name(symbol->kind), "name", symbol->name,
						symbol->kind == KIND_PYTHON ? "file" : "library",
						symbol->kind == KIND_GIL ? NULL : symbol->file,
						"calls", pair_json(change->calls), "self_ns",
						pair_json(change->self), "total_ns",
						pair_json(change->total)));
	}
	whole = json_pack("{s:s, s:i, s:b, s:o, s:o, s:o, s:o}", "format", "pybpftrace-diff",
			  "version", DIFF_VERSION, "per_step", difference->runs[BEFORE].steps > 0,
			  "before", run_json(&difference->runs[BEFORE]), "after",
			  run_json(&difference->runs[AFTER]), "warnings", warnings, "changes",
			  changes);
	json_dumpf(whole, file, JSON_ENSURE_ASCII);
	fputc('\n', file);
	json_decref(whole);
}
