/* Keeps the number of metric series bounded: each container has a quota, and the rest is `other`.
 */
#pragma once

#include "profile/metrics.h"

struct workload *workload_of(struct metrics *metrics, const struct process_info *process);
struct series *workload_series(struct metrics *metrics, struct workload *workload,
			       enum series_kind kind, const struct symbol *symbol);
void workloads_expire(struct metrics *metrics, uint64_t now);
void workloads_free(struct metrics *metrics);
