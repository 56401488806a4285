/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What probes take from a thread. Calibration prices each step of a hit, but it does so in a hot
 * loop at one moment. So now and again a hit is timed, and the prices are scaled by how far off
 * they were.
 */
#pragma once

#include "maps.h"

/* Odd, so that entries and exits take turns. */
#define TIMED_EVERY 23
#define SCALE_ONE 256
#define LEAST_SCALE (SCALE_ONE / 2)
#define GREATEST_SCALE (SCALE_ONE * 3)
/* A hit that takes this many times its price was interrupted. */
#define OUTLIER 12
#define MEMORY 32

/* Returns the time if this hit is to be timed, else 0. */
static __always_inline __u64 begin_hit(struct thread *thread)
{
	thread->cost.owed += shared.costs.hit;
	if (++thread->cost.hits % TIMED_EVERY)
		return 0;
	thread->cost.before = thread->cost.paid + thread->cost.owed - shared.costs.hit;
	return bpf_ktime_get_ns();
}

static __noinline void compare_with_price(struct cost *cost, __u64 start)
{
	__u64 taken = bpf_ktime_get_ns() - start;
	__u32 price = cost->paid + cost->owed - cost->before - shared.costs.untimed, scale;

	/* While calibrating, there are no prices yet. */
	if (!shared.costs.hit) {
		shared.timed_ns += taken;
		shared.timed_hits++;
	}
	if ((__s32)price <= 0 || taken > OUTLIER * (__u64)price)
		return;
	cost->taken += taken - cost->taken / MEMORY;
	cost->priced += price - cost->priced / MEMORY;
	scale = (__u64)cost->taken * SCALE_ONE / cost->priced;
	cost->scale = scale < LEAST_SCALE      ? LEAST_SCALE
		      : scale > GREATEST_SCALE ? GREATEST_SCALE
					       : scale;
}

static __always_inline void end_hit(struct thread *thread, __u64 start,
				    const struct site_context *context)
{
	if (start)
		compare_with_price(&thread->cost, start);
	/* The step comes after the event's timestamp, so it belongs to the next event. */
	thread->cost.steps += context->stepped * shared.costs.step;
}

/* All that has accrued, for an event to carry. */
static __always_inline __u32 pay(struct cost *cost)
{
	__u64 owed = cost->owed + shared.costs.event, steps = cost->steps;

	cost->paid += owed;
	cost->owed = cost->steps = 0;
	return owed * (cost->scale ?: SCALE_ONE) / SCALE_ONE + steps;
}
