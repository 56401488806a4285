/*
 * Measures what probes cost, by tracing a make-believe interpreter in our own memory with the real
 * program. Without this correction a tracer blames whichever function makes the most calls.
 */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "binary/dummy_sites.h"
#include "tracer/internal.h"

#define ROUNDS 15
#define REPEATS 65
#define STEP_REPEATS 8
#define SHIMS 4

struct dummy_frame {
	const void *code;
	const struct dummy_frame *previous;
	const void *instruction;
	uint64_t owner;
};

enum measure {
	HIT,
	STEP,
	CALL,
	CALL_THROUGH_SHIMS,
	TIMED_PART,
	MEASURES
};

static const struct {
	void (*function)(const void *);
	enum python_role role;
} dummies[] = {
	{dummy_entry, PYTHON_ENTRY},
	{dummy_exit, PYTHON_EXIT},
	{dummy_idle, PYTHON_IDLE},
	{dummy_stepped, PYTHON_IDLE},
};

/* Only the first object, which is the program itself, is looked at. */
static int to_file_offset(struct dl_phdr_info *object, size_t size, void *argument)
{
	uint64_t *address = argument;

	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
		uint64_t within = *address - object->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && within < segment->p_filesz) {
			*address = segment->p_offset + within;
			break;
		}
	}
	return 1;
}

static int attach_to_self(struct tracer *tracer)
{
	struct interpreter_settings settings = {
		.layout = {
			.frame_code = offsetof(struct dummy_frame, code),
			.frame_previous = offsetof(struct dummy_frame, previous),
			.frame_instruction = offsetof(struct dummy_frame, instruction),
			.frame_owner = offsetof(struct dummy_frame, owner),
			.frame_locals = sizeof(struct dummy_frame),
			.code_size = sizeof(uint64_t),
		}};
	struct interpreter_probes *probes = &tracer->calibration;
	int error;

	probes->file.fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	if (probes->file.fd < 0)
		return -errno;
	for (size_t i = 0; i < COUNT_OF(dummies); i++) {
		uint64_t offset = (uintptr_t)dummies[i].function;

		settings.sites[i + 1] = (struct python_site){
			.address = offset,
			.context = {.condition = CONDITION_ALWAYS, .role = dummies[i].role},
			.subject = {PLACE_REGISTER, CPU_DI, 0},
			.trust = UINT8_MAX,
		};
		dl_iterate_phdr(to_file_offset, &offset);
		probe_file_add(&probes->file, offset, 0);
	}
	error = interpreter_probes_prepare(tracer, &settings, probes);
	/* They stay until the end: taking them down now would hold up the target's. */
	if (!error)
		error = interpreter_probes_attach(tracer, probes, getpid(),
						  &tracer->calibration_held);
	close(probes->file.fd);
	return error;
}

static void ignore(void *context, const struct event *event, size_t size)
{
}

/* Nanoseconds for each repeat. */
static double time_one(enum measure measure, const struct dummy_frame *frame)
{
	int repeats = measure == STEP ? STEP_REPEATS : REPEATS;
	uint64_t start = clock_now();

	for (int i = 0; i < repeats; i++) {
		if (measure == HIT) {
			dummy_idle(frame);
		} else if (measure == STEP) {
			dummy_stepped(frame);
		} else {
			dummy_entry(frame);
			dummy_exit(frame);
		}
	}
	return (double)(clock_now() - start) / repeats;
}

static int compare_doubles(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

static void measure_all(struct tracer *tracer, double times[MEASURES][ROUNDS])
{
	static const uint64_t code[4];
	struct dummy_frame caller = {.code = code}, callee = {.code = code, .previous = &caller};
	struct dummy_frame shims[SHIMS], callback = {.code = code, .previous = &shims[SHIMS - 1]};

	for (int i = 0; i < SHIMS; i++)
		shims[i] = (struct dummy_frame){.previous = i ? &shims[i - 1] : &caller,
						.owner = FRAME_FIRST_SHIM_OWNER};
	dummy_entry(&caller);
	for (int round = 0; round < ROUNDS; round++) {
		for (enum measure measure = 0; measure < TIMED_PART; measure++) {
			tracer->shared->timed_ns = tracer->shared->timed_hits = 0;
			times[measure][round] =
				time_one(measure, measure == CALL ? &callee : &callback);
			if (measure == CALL)
				times[TIMED_PART][round] =
					(double)tracer->shared->timed_ns /
					(double)MAX(tracer->shared->timed_hits, 1);
			tracer_drain(tracer, SIZE_MAX, ignore, NULL);
		}
	}
	for (enum measure measure = 0; measure < MEASURES; measure++)
		qsort(times[measure], ROUNDS, sizeof(double), compare_doubles);
}

int tracer_calibrate(struct tracer *tracer, struct calibration *calibration)
{
	double times[MEASURES][ROUNDS], hit, call, read;
	int64_t error = attach_to_self(tracer);

	if (!error)
		error = tracer_watch(tracer, getpid());
	if (error < 0)
		return (int)error;
	tracer_start(tracer);
	measure_all(tracer, times);
	tracer_stop(tracer);
	tracer_forget(tracer, getpid());

	/* A call is two hits, two events and a read. Each shim is one more read. */
	hit = times[HIT][ROUNDS / 2];
	call = times[CALL][ROUNDS / 2];
	read = fmax(times[CALL_THROUGH_SHIMS][ROUNDS / 2] - call, 0) / SHIMS;
	calibration->costs = (struct probe_costs){
		.hit = (uint32_t)hit,
		.step = (uint32_t)fmax(times[STEP][ROUNDS / 2] - hit, 0),
		.read = (uint32_t)read,
		.event = (uint32_t)(fmax(call - 2 * hit - read, 0) / 2),
		.untimed = (uint32_t)fmax(call / 2 - times[TIMED_PART][ROUNDS / 2], 0),
	};
	calibration->uncertainty = (times[CALL][ROUNDS * 3 / 4] - times[CALL][ROUNDS / 4]) / call;
	tracer->shared->costs = calibration->costs;
	tracer->shared->lost_events = 0;
	return 0;
}
