/* Says what works on this kernel and on a process, and how to mend the rest. */
#include <sys/utsname.h>

#include "base/intern.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "control/pythons.h"
#include "output/page.h"
#include "tracer/system.h"

#define SMALL_RING (1 << 20)

enum verdict {
	GOOD,
	LIMITED,
	FAILED
};

struct doctor {
	struct page page;
	bool has_failed;
};

static void say(struct doctor *doctor, enum verdict verdict, const char *subject,
		const char *detail)
{
	static const char *const labels[] = {"ok  ", "warn", "FAIL"};

	page_paragraph(&doctor->page, verdict == GOOD ? STYLE_PLAIN : STYLE_WARNING, 0,
		       "%s  %s%s%s", labels[verdict], subject, detail ? ": " : "",
		       detail ? detail : "");
	doctor->has_failed |= verdict == FAILED;
}

static void check_feature(struct doctor *doctor, const char *name, bool is_present,
			  const char *loss)
{
	say(doctor, is_present ? GOOD : LIMITED, name, is_present ? NULL : loss);
}

static void check_probes(struct doctor *doctor)
{
	struct tracer *tracer = tracer_new(SMALL_RING, SAMPLES_SOME);
	struct calibration calibration;
	const struct probe_costs *costs = &calibration.costs;
	int error;

	say(doctor, tracer ? GOOD : FAILED, "BPF programs",
	    tracer ? NULL : "they do not load; see the error above");
	if (!tracer)
		return;
	check_feature(
		doctor, "tracefs", probes_can_be_inherited(tracer),
		"without it a forked child's first calls are missed; mount it at /sys/kernel/tracing");
	check_feature(
		doctor, "uprobe_multi", probes_attach_in_bulk(tracer),
		"without it native probes are slower to set and to remove; Linux 6.10 has it");
	error = tracer_calibrate(tracer, &calibration);
	if (error)
		say(doctor, FAILED, "probes",
		    intern_printf("%s; allow perf_event_open in the container's seccomp profile",
				  strerror(-error)));
	else
		say(doctor, GOOD, "probes",
		    intern_printf(
			    "a traced call costs about %u ns, and a single-stepped site %u ns more",
			    2 * (costs->hit + costs->event) + costs->read, costs->step));
	tracer_free(tracer);
}

static void check_system(struct doctor *doctor)
{
	struct problem problem;
	struct utsname system;

	if (uname(&system) == 0)
		say(doctor, GOOD, "kernel",
		    intern_printf("Linux %s on %s", system.release, system.machine));
	for (const struct requirement *each = system_requirements; each->name; each++) {
		bool is_met = each->is_met(&problem);

		say(doctor, is_met ? GOOD : FAILED, each->name, is_met ? NULL : problem.text);
	}
	if (!doctor->has_failed)
		check_probes(doctor);
}

static void check_interpreter(struct doctor *doctor, pid_t pid,
			      const struct interpreter *interpreter)
{
	size_t stepped = 0;

	vec_for(site, &interpreter->sites)
		stepped += site->context.stepped;
	say(doctor, GOOD, intern_printf("process %d", pid),
	    intern_printf("CPython %s in %s", interpreter->version, interpreter->elf->path));
	say(doctor, GOOD, "back end",
	    intern_printf("%s, with %zu probe sites, of which %zu single-stepped",
			  interpreter->backend, interpreter->sites.count, stepped));
	if (interpreter->caveat)
		say(doctor, LIMITED, "times", interpreter->caveat);
	if (interpreter_jit_is_asked_for(interpreter, pid))
		say(doctor, LIMITED, "JIT",
		    "PYTHON_JIT is set, and calls from compiled code are not seen; unset it");
}

static void check_process(struct doctor *doctor, pid_t id)
{
	pid_t pid = MAX(proc_thread_group(id), 0);
	struct pythons pythons = {0};
	struct loaded_python loaded;
	struct problem problem;

	if (pythons_examine(&pythons, pid ? pid : id, false, &loaded, &problem) == 0)
		check_interpreter(doctor, pid, loaded.python->interpreter);
	else
		say(doctor, FAILED, "target", problem.text);
	pythons_free(&pythons, NULL);
}

int doctor_main(int count, char **arguments)
{
	struct doctor doctor = {.page = page_for(stdout)};
	struct config config;

	options_parse_doctor(count, arguments, &config);
	check_system(&doctor);
	vec_for(pid, &config.pids)
		check_process(&doctor, *pid);
	config_free(&config);
	return doctor.has_failed;
}
