/*
 * Adds records up by workload, for Prometheus. It keeps no tree and nothing of a process that has
 * ended, so it can run for ever, and no counter falls.
 */
#pragma once

#include "profile/profile.h"

#define METRIC_BUCKETS 14
#define OTHER "other"

enum series_kind {
	SERIES_WALL,
	SERIES_CPU,
	SERIES_KERNEL,
	SERIES_CUDA
};

/* Times are in nanoseconds. */
struct series {
	enum series_kind kind;
	const char *name;
	const char *file;
	uint64_t calls;
	uint64_t total;
	uint64_t self;
	uint64_t last_sample; /* so that recursion counts once */
};

struct metric_histogram {
	uint64_t
		counts[METRIC_BUCKETS + 1]; /* not cumulative; the last is for all that is longer */
	uint64_t sum;
};

/* All processes with the same labels. */
struct workload {
	const char *container, *pod, *namespace, *command;
	struct quota *quota;
	struct map series;
	uint64_t copied[DIRECTIONS];
	struct metric_histogram steps, pauses;
	uint64_t gil_wait;
	uint64_t over_budget;
	unsigned processes;
	uint64_t last_end;
};

struct metric_limits {
	unsigned series; /* of functions, and of kernels, in each container */
	uint64_t expiry;
};

struct metrics {
	const struct profile *profile; /* for its symbols, so it must take each record first */
	struct metric_limits limits;
	struct map workloads;
	struct map quotas;
	struct map processes;
	struct map threads;
	uint64_t samples;

	/* Its user sets these. */
	uint64_t lost_events;
	double overhead_ratio;
};

extern const uint64_t metric_bucket_bounds[METRIC_BUCKETS];

struct metrics *metrics_new(const struct profile *profile, struct metric_limits limits);
void metrics_free(struct metrics *metrics);
struct sink metrics_sink(struct metrics *metrics);
/* Counts open calls up to `now`, and drops the workloads that are long gone. */
void metrics_catch_up(struct metrics *metrics, uint64_t now);
