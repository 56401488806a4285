#include "tracer/tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/stall.h"
#include "tracer/internal.h"

/* The analyser takes it that libbpf frees nothing, and so sees a leak in the generated code. */
#ifdef __clang_analyzer__
#define bpf_object__destroy_skeleton free
#endif
#include <probes.skel.h>

#define MAX_LOOKED_UP_SITES (1 << 19)

static int log_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level != LIBBPF_DEBUG && log_is_verbose() ? vfprintf(stderr, format, arguments) : 0;
}

/* Each thread that is followed takes a descriptor. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int load(struct tracer *tracer, size_t ring_bytes, enum sampling sampling)
{
	struct probes *skeleton = tracer->skeleton = probes__open();
	struct stat pid_namespace;
	int error;

	if (!skeleton || stat("/proc/self/ns/pid", &pid_namespace) != 0)
		return -errno;
	tracer->has_multi = multi_is_usable();
	/* Events that children inherit cost their threads half a microsecond at every switch. */
	tracer->python_uses_multi = tracer->has_multi && sampling == SAMPLES_ALL;
	if (tracer->python_uses_multi)
		bpf_program__set_expected_attach_type(skeleton->progs.python_probe,
						      (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
	if (tracer->has_multi)
		bpf_program__set_expected_attach_type(skeleton->progs.native_probe,
						      (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
	else
		bpf_map__set_max_entries(skeleton->maps.native_sites, MAX_LOOKED_UP_SITES);
	bpf_program__set_autoattach(skeleton->progs.snapshot_thread, false);
	bpf_program__set_autoload(skeleton->progs.sample, sampling != SAMPLES_NONE);
	/* Only exact mode tells a wait for a CPU from any other. */
	bpf_program__set_autoload(skeleton->progs.task_wakeup, sampling != SAMPLES_ALL);
	bpf_map__set_max_entries(skeleton->maps.ring, (uint32_t)ring_bytes);
	error = probes__load(skeleton);
	if (error)
		return error;
	tracer->native_sites_fd = bpf_map__fd(skeleton->maps.native_sites);
	tracer->sample_program_fd = bpf_program__fd(skeleton->progs.sample);
	tracer->shared = &skeleton->bss->shared;
	tracer->shared->pid_namespace = (uint32_t)pid_namespace.st_ino;
	tracer->shared->generation = 1;
	error = ring_open(&tracer->ring, bpf_map__fd(skeleton->maps.ring), ring_bytes);
	return error ? error : probes__attach(skeleton);
}

static const char *remedy_for(int error)
{
	if (error == -EPERM)
		return "a seccomp filter, a security module or kernel lockdown forbids BPF here; run it on the host, or in a privileged container";
	if (error == -ENOMEM)
		return "give it more memory, or a smaller --buffer";
	return "it needs Linux 6.1 or later; --verbose shows what the kernel said";
}

struct tracer *tracer_new(size_t ring_bytes, enum sampling sampling)
{
	struct tracer *tracer = alloc_zeroed(1, sizeof(*tracer));
	int error;

	libbpf_set_print(log_libbpf);
	raise_file_limit();
	pthread_mutex_init(&tracer->closer.lock, NULL);
	pthread_cond_init(&tracer->closer.idle, NULL);
	tracefs_open(&tracer->tracefs);
	error = load(tracer, ring_bytes, sampling);
	if (!error)
		return tracer;
	log_error("cannot load the BPF programs: %s; %s", strerror(-error), remedy_for(error));
	tracer_free(tracer);
	return NULL;
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	attachments_release(tracer, &tracer->calibration_held);
	interpreter_probes_free(tracer, &tracer->calibration);
	tracer_release(tracer, tracer->sampler);
	ring_close(&tracer->ring);
	probes__destroy(tracer->skeleton);
	closer_wait(&tracer->closer);
	vec_free(&tracer->closer.pending);
	tracefs_close(&tracer->tracefs);
	free(tracer);
}

int load_empty_program(bool for_multi)
{
	static const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
						      {.code = BPF_JMP | BPF_EXIT}};
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = for_multi ? ATTACH_UPROBE_MULTI : 0);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", return_zero,
			     COUNT_OF(return_zero), &options);
}

void tracer_use_empty_programs(struct tracer *tracer)
{
	tracer->empty_programs[PROGRAM_PYTHON] = load_empty_program(tracer->python_uses_multi);
	tracer->empty_programs[PROGRAM_NATIVE] = load_empty_program(tracer->has_multi);
}

int tracer_program_fd(const struct tracer *tracer, enum program program)
{
	if (tracer->empty_programs[program])
		return tracer->empty_programs[program];
	return bpf_program__fd(program == PROGRAM_PYTHON ? tracer->skeleton->progs.python_probe
							 : tracer->skeleton->progs.native_probe);
}

void tracer_start(struct tracer *tracer)
{
	__atomic_store_n(&tracer->shared->live, 1, __ATOMIC_SEQ_CST);
}

void tracer_stop(struct tracer *tracer)
{
	__atomic_store_n(&tracer->shared->live, 0, __ATOMIC_SEQ_CST);
}

uint64_t tracer_lost_events(const struct tracer *tracer)
{
	return __atomic_load_n(&tracer->shared->lost_events, __ATOMIC_RELAXED);
}

int tracer_add_interpreter(struct tracer *tracer, const struct interpreter_settings *settings)
{
	int fd = bpf_map__fd(tracer->skeleton->maps.interpreters);

	/* In turn, so that an index is not reused while its old probes are still coming down. */
	for (int tries = 1; tries < MAX_INTERPRETERS; tries++) {
		uint32_t index = tracer->last_interpreter =
			tracer->last_interpreter % (MAX_INTERPRETERS - 1) + 1;

		if (tracer->interpreter_is_used[index])
			continue;
		tracer->interpreter_is_used[index] = true;
		return bpf_map_update_elem(fd, &index, settings, BPF_ANY) == 0 ? (int)index
									       : -errno;
	}
	return -E2BIG;
}

void tracer_remove_interpreter(struct tracer *tracer, uint32_t index)
{
	tracer->interpreter_is_used[index] = false;
}

void tracer_set_scope(struct tracer *tracer, bool samples_all, bool watches_all)
{
	tracer->shared->samples_all = samples_all;
	tracer->shared->watches_all = watches_all;
}

static int processes_fd(const struct tracer *tracer)
{
	return bpf_map__fd(tracer->skeleton->maps.processes);
}

static void announce_change(struct tracer *tracer)
{
	__atomic_add_fetch(&tracer->shared->generation, 1, __ATOMIC_SEQ_CST);
}

bool tracer_lookup(const struct tracer *tracer, pid_t pid, struct traced_process *process)
{
	return bpf_map_lookup_elem(processes_fd(tracer), &pid, process) == 0;
}

int64_t tracer_watch(struct tracer *tracer, pid_t pid)
{
	struct traced_process process = {
		.serial = __atomic_add_fetch(&tracer->shared->last_serial, 1, __ATOMIC_SEQ_CST),
		.is_sampled = tracer->shared->samples_all,
	};
	int error = bpf_map_update_elem(processes_fd(tracer), &pid, &process, BPF_NOEXIST);

	if (error && (error != -EEXIST || !tracer_lookup(tracer, pid, &process)))
		return error;
	announce_change(tracer);
	return process.serial;
}

void tracer_forget(struct tracer *tracer, pid_t pid)
{
	bpf_map_delete_elem(processes_fd(tracer), &pid);
	announce_change(tracer);
}

void tracer_update(struct tracer *tracer, pid_t pid, const struct traced_process *process)
{
	struct traced_process now;

	if (tracer_lookup(tracer, pid, &now) && now.serial == process->serial &&
	    bpf_map_update_elem(processes_fd(tracer), &pid, process, BPF_EXIST) == 0)
		announce_change(tracer);
}

void tracer_snapshot(struct tracer *tracer, pid_t pid)
{
	union bpf_iter_link_info which = {.task.pid = (uint32_t)pid};
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &which,
		    .link_info_len = sizeof(which));
	struct bpf_link *link =
		bpf_program__attach_iter(tracer->skeleton->progs.snapshot_thread, &options);
	int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	char nothing;
	pid_t before = stall_watch(pid);

	/* Reading runs the program, which writes only to the ring. */
	if (fd < 0 || read(fd, &nothing, sizeof(nothing)) < 0)
		log_debug("no snapshot of process %d: %s", pid, strerror(errno));
	if (fd >= 0)
		close(fd);
	stall_watch(before);
	bpf_link__destroy(link);
}
