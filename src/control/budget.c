/* A process earns an allowance as time passes, and may save up a little, so that a burst is no
 * breach. */
#include "control/budget.h"

#include "base/clock.h"
#include "control/look.h"

#define CHECK_INTERVAL (100 * MILLISECOND)
#define SAMPLED_CHECK_INTERVAL SECOND
#define EXACT_SAVINGS (2 * SECOND)
/* Losing CUDA's calls is a last resort. */
#define SAMPLED_SAVINGS (30 * SECOND)

static uint64_t overhead_of(const struct targets *targets, const struct target *target)
{
	const struct process_profile *process =
		map_get_pointer(&targets->pipeline->profile->processes_by_id, target->serial);

	return process ? process->overhead : 0;
}

static void enforce(struct targets *targets, struct target *target)
{
	double percent = targets->config->max_overhead * 100;

	target->debt = 0;
	if (!target->is_sampled) {
		targets_move_to_sampling(targets, target);
		pipeline_warn(
			targets->pipeline,
			"process %d: it calls too fast for the budget of %g%% (--max-overhead), so it moved to sampling after %.1f s, and its counts stop there",
			target->pid, percent,
			(double)(clock_now() - targets->pipeline->start) / SECOND);
	} else if (!target->is_unprobed) {
		targets_remove_probes(targets, target);
		pipeline_warn(
			targets->pipeline,
			"process %d: its CUDA calls, collections and --probe calls cost more than the budget of %g%% (--max-overhead), so from %.1f s on it is only sampled",
			target->pid, percent,
			(double)(clock_now() - targets->pipeline->start) / SECOND);
	}
}

uint64_t budget_update(struct targets *targets)
{
	double share = targets->config->max_overhead / (1 + targets->config->max_overhead),
	       worst = 1;
	uint64_t now = clock_now(),
		 elapsed = now - MAX(targets->last_budget, targets->pipeline->start);
	uint64_t interval =
		targets->config->is_sampled || !share ? SAMPLED_CHECK_INTERVAL : CHECK_INTERVAL;
	VEC(struct target *) over = {0};

	if (elapsed < interval)
		return now + interval - elapsed;
	targets->last_budget = now;
	pipeline_lock(targets->pipeline);
	map_for(entry, &targets->by_serial) {
		struct target *target = entry->pointer;
		uint64_t spent = less(overhead_of(targets, target), target->overhead);

		target->overhead += spent;
		target->debt = less(target->debt + spent, (uint64_t)(share * (double)elapsed));
		worst = MAX(worst, slowdown_of(elapsed, spent));
		if (share && target->loaded.python &&
		    (double)target->debt >
			    share * (double)(target->is_sampled ? SAMPLED_SAVINGS : EXACT_SAVINGS))
			vec_push(&over, target);
	}
	targets->pipeline->overhead_ratio = worst - 1;
	pipeline_unlock(targets->pipeline);
	vec_for(target, &over)
		enforce(targets, *target);
	vec_free(&over);
	return now + interval;
}
