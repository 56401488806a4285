#include "profile/metrics.h"

#include "base/clock.h"
#include "profile/workloads.h"

const uint64_t metric_bucket_bounds[METRIC_BUCKETS] = {
	100 * MICROSECOND, MILLISECOND,	     5 * MILLISECOND,	 10 * MILLISECOND,
	25 * MILLISECOND,  50 * MILLISECOND, 100 * MILLISECOND,	 250 * MILLISECOND,
	500 * MILLISECOND, SECOND,	     2500 * MILLISECOND, 5 * SECOND,
	10 * SECOND,	   60 * SECOND,
};

struct metered_process {
	struct workload *workload;
	struct map series; /* symbol and clock -> series */
	uint64_t last_step;
	bool is_sampled;
};

/* Times are on the thread's own clock, which leaves out the probes' cost. */
struct metered_call {
	const struct symbol *symbol;
	struct series *series;
	uint64_t start;
	uint64_t counted; /* up to when its total has been added */
	uint64_t bytes;
	bool is_outermost;
};

struct metered_thread {
	uint32_t process_id;
	struct metered_process *process;
	VEC(struct metered_call) stack;
	struct map open; /* series -> how often it is on the stack */
	uint64_t overhead;
	uint64_t clock;
};

struct metrics *metrics_new(const struct profile *profile, struct metric_limits limits)
{
	struct metrics *metrics = alloc_zeroed(1, sizeof(*metrics));

	metrics->profile = profile;
	metrics->limits = limits;
	return metrics;
}

static void thread_free(struct metered_thread *thread)
{
	vec_free(&thread->stack);
	map_free(&thread->open);
	free(thread);
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	map_for(entry, &metrics->threads)
		thread_free(entry->pointer);
	map_for(entry, &metrics->processes)
		map_free(&((struct metered_process *)entry->pointer)->series);
	map_free(&metrics->threads);
	map_free_pointers(&metrics->processes);
	workloads_free(metrics);
	free(metrics);
}

static void observe(struct metric_histogram *histogram, uint64_t duration)
{
	size_t bucket = 0;

	while (bucket < METRIC_BUCKETS && duration > metric_bucket_bounds[bucket])
		bucket++;
	histogram->counts[bucket]++;
	histogram->sum += duration;
}

static struct series *series_of(struct metrics *metrics, struct metered_process *process,
				uint32_t id, enum series_kind kind)
{
	struct series *series = map_get_pointer(&process->series, map_pair(id, kind));

	if (!series) {
		series = workload_series(metrics, process->workload, kind,
					 metrics->profile->symbols.items[id]);
		map_set_pointer(&process->series, map_pair(id, kind), series);
	}
	return series;
}

static void advance(struct metered_thread *thread, uint64_t time)
{
	uint64_t elapsed = less(less(time, thread->overhead), thread->clock);
	const struct metered_call *top = thread->stack.count ? &vec_last(&thread->stack) : NULL;

	thread->clock += elapsed;
	if (top && top->series)
		top->series->self += elapsed;
	else if (top && top->symbol->kind == KIND_GIL)
		thread->process->workload->gil_wait += elapsed;
}

static void count_total(const struct metered_thread *thread, struct metered_call *call)
{
	if (call->is_outermost)
		call->series->total += thread->clock - call->counted;
	call->counted = thread->clock;
}

static void enter(struct metrics *metrics, struct metered_thread *thread,
		  const struct record *record)
{
	const struct symbol *symbol = metrics->profile->symbols.items[record->symbol];
	struct metered_call call = {symbol, NULL, thread->clock, thread->clock, record->amount};

	if (symbol->kind == KIND_CUDA)
		call.series = series_of(metrics, thread->process, record->symbol, SERIES_CUDA);
	else if (symbol->kind == KIND_KERNEL && !(symbol->traits & SYMBOL_IS_CAPTURED))
		call.series = series_of(metrics, thread->process, record->symbol, SERIES_KERNEL);
	else if (symbol->kind == KIND_NATIVE ||
		 (symbol->kind == KIND_PYTHON && !thread->process->is_sampled))
		call.series = series_of(metrics, thread->process, record->symbol, SERIES_WALL);
	if (call.series) {
		call.series->calls += !(record->flags & ENTER_FOUND_RUNNING);
		call.is_outermost = !map_get(&thread->open, (uintptr_t)call.series);
		if (call.is_outermost)
			map_set(&thread->open, (uintptr_t)call.series, 1);
	}
	vec_push(&thread->stack, call);
}

static void leave(struct metrics *metrics, struct metered_thread *thread,
		  const struct record *record)
{
	struct metered_call *call = &thread->stack.items[--thread->stack.count];
	const struct symbol *symbol = call->symbol,
			    *outer = thread->stack.count ? call[-1].symbol : NULL;
	struct metered_process *process = thread->process;

	count_total(thread, call);
	if (call->is_outermost)
		map_remove(&thread->open, (uintptr_t)call->series);
	if (symbol->kind == KIND_GC)
		observe(&process->workload->pauses, thread->clock - call->start);
	if (symbol->traits & SYMBOL_COPIES && !(symbol->traits & SYMBOL_IS_CAPTURED) &&
	    !(record->flags & EXIT_FAILED) && !(outer && outer->traits & SYMBOL_COPIES))
		process->workload->copied[symbol->direction] += call->bytes;
}

/* The profile, which has just taken the same record, knows whether that ended a step. */
static void note_step(struct metrics *metrics, struct metered_thread *thread)
{
	const struct process_profile *profiled =
		metrics->profile->last_thread ? metrics->profile->last_thread->process : NULL;

	if (!profiled || profiled->id != thread->process_id ||
	    profiled->steps.count == thread->process->last_step)
		return;
	thread->process->last_step = profiled->steps.count;
	observe(&thread->process->workload->steps, profiled->steps.last_duration);
}

static void add_sample(struct metrics *metrics, struct metered_thread *thread,
		       const struct sample *sample)
{
	struct series *series = NULL;

	if (sample_is_wait(metrics->profile, sample)) {
		thread->process->workload->gil_wait += sample->weight;
		return;
	}
	metrics->samples++;
	for (uint32_t i = 0; i < sample->depth; i++) {
		series = series_of(metrics, thread->process, sample->symbols[i], SERIES_CPU);
		if (series->last_sample != metrics->samples)
			series->total += sample->weight;
		series->last_sample = metrics->samples;
	}
	if (series)
		series->self += sample->weight;
}

static void take_from_thread(struct metrics *metrics, const struct record *record)
{
	struct metered_thread *thread = map_get_pointer(&metrics->threads, record->thread);

	if (!thread)
		return;
	thread->overhead += record->cost;
	advance(thread, record->time);
	if (record->type == RECORD_ENTER) {
		enter(metrics, thread, record);
	} else if (record->type == RECORD_EXIT && thread->stack.count) {
		leave(metrics, thread, record);
		note_step(metrics, thread);
	} else if (record->type == RECORD_SAMPLE) {
		add_sample(metrics, thread, record->sample);
	} else if (record->type == RECORD_THREAD_END) {
		map_remove(&metrics->threads, record->thread);
		thread_free(thread);
	}
}

static void define_process(struct metrics *metrics, const struct record *record)
{
	struct metered_process *process = map_get_pointer(&metrics->processes, record->process);

	if (!process) {
		process = alloc_zeroed(1, sizeof(*process));
		process->workload = workload_of(metrics, record->process_info);
		process->workload->processes++;
		map_set_pointer(&metrics->processes, record->process, process);
	} else if (record->process_info->is_over_budget && !process->is_sampled) {
		process->workload->over_budget++;
	}
	process->is_sampled = record->process_info->is_sampled;
}

static void take(void *context, const struct record *record)
{
	struct metrics *metrics = context;
	struct metered_process *process;

	if (record->type <= RECORD_THREAD_END) {
		take_from_thread(metrics, record);
	} else if (record->type == RECORD_PROCESS) {
		define_process(metrics, record);
	} else if (record->type == RECORD_THREAD && !map_get(&metrics->threads, record->thread)) {
		struct metered_thread *thread = alloc_zeroed(1, sizeof(*thread));

		thread->process_id = record->thread_info->process;
		thread->process = map_get_pointer(&metrics->processes, thread->process_id);
		map_set_pointer(&metrics->threads, record->thread, thread);
	} else if (record->type == RECORD_PROCESS_END &&
		   (process = map_get_pointer(&metrics->processes, record->process))) {
		process->workload->processes--;
		process->workload->last_end = record->time;
		map_remove(&metrics->processes, record->process);
		map_free(&process->series);
		free(process);
	}
}

struct sink metrics_sink(struct metrics *metrics)
{
	return (struct sink){take, metrics};
}

void metrics_catch_up(struct metrics *metrics, uint64_t now)
{
	map_for(entry, &metrics->threads) {
		struct metered_thread *thread = entry->pointer;

		advance(thread, now);
		vec_for(call, &thread->stack)
			count_total(thread, call);
	}
	workloads_expire(metrics, now);
}
