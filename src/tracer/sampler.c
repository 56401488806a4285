/* A CPU-clock event on each CPU, which runs the sampling program. It stops nothing. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>

#include "base/clock.h"
#include "tracer/internal.h"

int tracer_start_sampler(struct tracer *tracer, unsigned rate)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SECOND / rate,
		.exclude_idle = 1,
	};
	int processors = libbpf_num_possible_cpus(), error = 0;

	if (tracer->sampler)
		return 0;
	tracer->sampler = alloc_zeroed(1, sizeof(*tracer->sampler));
	for (int cpu = 0; cpu < processors && error >= 0; cpu++) {
		error = open_with_program(tracer->sampler, attributes, -1, cpu,
					  tracer->sample_program_fd, 0);
		/* That one is offline. */
		error = error == -ENODEV ? 0 : error;
	}
	return MIN(error, 0);
}
