/* The kernel side: loads the BPF programs, tells them whom to trace, and drains their events. */
#pragma once

#include <sys/types.h>

#include "base/log.h"
#include "base/vec.h"
#include "events.h"
#include "settings.h"

struct tracer;

enum program {
	PROGRAM_PYTHON,
	PROGRAM_NATIVE,
};

enum sampling {
	SAMPLES_NONE,
	SAMPLES_SOME,
	SAMPLES_ALL
};

/* NULL, after logging why, if this process or this kernel cannot trace. */
struct tracer *tracer_new(size_t ring_bytes, enum sampling sampling);
/* Waits for every probe that was given to tracer_release() to be gone. */
void tracer_free(struct tracer *tracer);

/* Events flow only between these. */
void tracer_start(struct tracer *tracer);
void tracer_stop(struct tracer *tracer);

/* Returns the interpreter's index, or a negative errno. */
int tracer_add_interpreter(struct tracer *tracer, const struct interpreter_settings *settings);
void tracer_remove_interpreter(struct tracer *tracer, uint32_t index);

/* Whether processes are sampled from now on, and whether every one that execs is watched. */
void tracer_set_scope(struct tracer *tracer, bool samples_all, bool watches_all);
/* Does nothing the second time. */
int tracer_start_sampler(struct tracer *tracer, unsigned rate);

/* Starts tracing a process and whatever it forks, unless that is so already. Returns its serial. */
int64_t tracer_watch(struct tracer *tracer, pid_t pid);
void tracer_forget(struct tracer *tracer, pid_t pid);
bool tracer_lookup(const struct tracer *tracer, pid_t pid, struct traced_process *process);
/* Does nothing if the pid has a new serial by now. */
void tracer_update(struct tracer *tracer, pid_t pid, const struct traced_process *process);

/* Sends the present stack of each of the process's threads. */
void tracer_snapshot(struct tracer *tracer, pid_t pid);

typedef void event_handler(void *context, const struct event *event, size_t size);

/* Hands over up to `limit` events, and returns how many. */
size_t tracer_drain(struct tracer *tracer, size_t limit, event_handler *handle, void *context);
/* Sleeps until an urgent event arrives, or for that long. */
void tracer_wait(struct tracer *tracer, int milliseconds);
uint64_t tracer_lost_events(const struct tracer *tracer);

struct calibration {
	struct probe_costs costs;
	double uncertainty; /* of those costs, as a fraction */
};

/* Measures what probes cost here, for events to carry. Call before anything is watched. */
int tracer_calibrate(struct tracer *tracer, struct calibration *calibration);

/* Probes that are attached from now on do nothing. The benchmark's baseline. */
void tracer_use_empty_programs(struct tracer *tracer);
