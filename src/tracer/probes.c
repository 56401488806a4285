#include "tracer/probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/map.h"
#include "process/proc.h"
#include "tracer/internal.h"

#define MAX_CLOSING_THREADS 64
#define CLOSER_STACK_BYTES (128 << 10)
#define MAX_FOLLOW_ROUNDS 16

void probe_file_add(struct probe_file *file, uint64_t offset, uint64_t cookie)
{
	vec_push(&file->offsets, offset);
	vec_push(&file->cookies, cookie);
}

void probe_file_free(struct probe_file *file)
{
	vec_free(&file->offsets);
	vec_free(&file->cookies);
}

bool probes_can_be_inherited(const struct tracer *tracer)
{
	return tracer->tracefs.root >= 0 && !tracer->python_uses_multi;
}

bool probes_attach_in_bulk(const struct tracer *tracer)
{
	return tracer->has_multi;
}

static void attachment_free(struct attachment *attachment)
{
	while (attachment->fds.count)
		close(attachment->fds.items[--attachment->fds.count]);
	if (attachment->event_name[0])
		tracefs_undefine(attachment);
	vec_free(&attachment->fds);
	free(attachment);
}

/* Returns the attachment, or frees it and sets errno. */
static struct attachment *unless_failed(struct attachment *attachment, int error)
{
	if (error >= 0)
		return attachment;
	attachment_free(attachment);
	errno = -error;
	return NULL;
}

static int keep(struct attachment *attachment, int fd)
{
	if (fd >= 0)
		vec_push(&attachment->fds, fd);
	return fd;
}

static int open_event(struct perf_event_attr attributes, pid_t tid, int cpu)
{
	long fd;

	attributes.size = sizeof(attributes);
	fd = syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

int open_with_program(struct attachment *attachment, struct perf_event_attr attributes, pid_t tid,
		      int cpu, int program, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int event = keep(attachment, open_event(attributes, tid, cpu));

	return event < 0 ? event
			 : keep(attachment,
				bpf_link_create(program, event, BPF_PERF_EVENT, &options));
}

/*
 * The program hangs on an event of our own, which is not inherited. On one that is, the first
 * thread to exit would detach it.
 */
struct attachment *probes_define(struct tracer *tracer, enum program program,
				 const struct probe_file *files, size_t count, uint64_t cookie)
{
	struct attachment *attachment = alloc_zeroed(1, sizeof(*attachment));
	int error = tracefs_define(&tracer->tracefs, files, count, attachment);
	struct perf_event_attr attributes = {.type = PERF_TYPE_TRACEPOINT,
					     .config = attachment->event_id};

	if (!error)
		error = open_with_program(attachment, attributes, getpid(), -1,
					  tracer_program_fd(tracer, program), cookie);
	return unless_failed(attachment, error);
}

/*
 * Switching between two tasks with the same inherited events, the kernel swaps their events instead
 * of rescheduling them. A uprobe still goes by the task that its event was made for, so when one of
 * the two exits, the other silently loses its breakpoints. From Linux 6.12 an inherited event with
 * these fields in its samples is never swapped; earlier kernels refuse one.
 */
#define UNSWAPPABLE (PERF_SAMPLE_READ | PERF_SAMPLE_TID)

static const struct perf_event_attr idle_event = {
	.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = true};

bool inherited_events_stay_put(void)
{
	static int answer = -1;
	struct perf_event_attr attributes = idle_event;

	if (answer < 0) {
		int fd;

		attributes.inherit = true;
		attributes.sample_type = UNSWAPPABLE;
		fd = open_event(attributes, 0, -1);
		answer = fd >= 0;
		if (fd >= 0)
			close(fd);
	}
	return answer;
}

static int follow_thread(struct attachment *attachment, struct perf_event_attr attributes,
			 pid_t tid)
{
	int error = 0;

	/* Else an event that is not inherited keeps at least the thread's own children apart. */
	if (attributes.inherit && inherited_events_stay_put())
		attributes.sample_type = UNSWAPPABLE;
	else if (attributes.inherit)
		error = keep(attachment, open_event(idle_event, tid, -1));
	return error < 0 ? error : keep(attachment, open_event(attributes, tid, -1));
}

static struct attachment *follow(const struct attachment *definition, pid_t pid, bool with_children)
{
	struct perf_event_attr attributes = {.type = PERF_TYPE_TRACEPOINT,
					     .config = definition->event_id,
					     .inherit = with_children};
	struct attachment *attachment = alloc_zeroed(1, sizeof(*attachment));
	struct map followed = {0};
	size_t before = SIZE_MAX;
	int error = 0;

	/* A thread that starts meanwhile may come from one that has no event yet. */
	for (int round = 0; round < MAX_FOLLOW_ROUNDS && followed.count != before && error >= 0;
	     round++) {
		struct pid_list threads = {0};

		before = followed.count;
		proc_threads(pid, &threads);
		vec_for(tid, &threads) {
			if (error < 0 || map_get(&followed, (uint64_t)*tid))
				continue;
			map_set(&followed, (uint64_t)*tid, 1);
			error = follow_thread(attachment, attributes, *tid);
			error = error == -ESRCH ? 0 : error;
		}
		vec_free(&threads);
	}
	map_free(&followed);
	return unless_failed(attachment, error >= 0 && !attachment->fds.count ? -ESRCH : error);
}

struct attachment *probes_follow(const struct attachment *definition, pid_t pid)
{
	return follow(definition, pid, true);
}

int probes_attach_mapped(struct tracer *tracer, const struct probe_file *files, size_t count,
			 pid_t pid, struct attachment_list *held)
{
	union native_site group = {.context.role = NATIVE_LOOK_UP, .callee = ++tracer->site_groups};
	struct attachment *definition, *events;

	for (const struct probe_file *file = files; file < files + count; file++) {
		for (size_t i = 0; i < file->offsets.count; i++) {
			struct native_site_key key = {file->origin + file->offsets.items[i],
						      group.cookie};

			if (bpf_map_update_elem(tracer->native_sites_fd, &key,
						&file->cookies.items[i], BPF_ANY) != 0)
				return -1;
		}
	}
	definition = probes_define(tracer, PROGRAM_NATIVE, files, count, group.cookie);
	if (!definition)
		return -1;
	vec_push(held, definition);
	events = follow(definition, pid, false);
	if (!events)
		return -1;
	vec_push(held, events);
	return 0;
}

static int uprobe_event_type(void)
{
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	char text[16] = "";

	if (!file)
		return -ENOTSUP;
	if (!fgets(text, sizeof(text), file))
		text[0] = '\0';
	fclose(file);
	return (int)strtol(text, NULL, 10);
}

/* These must never be inherited: the target's fork() would fail. */
static int attach_one_by_one(struct attachment *attachment, int program,
			     const struct probe_file *file, pid_t pid)
{
	int error = uprobe_event_type();
	char path[32];
	struct perf_event_attr attributes = {.type = (uint32_t)error,
					     .uprobe_path = (uintptr_t)path};

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->fd);
	for (size_t i = 0; i < file->offsets.count && error >= 0; i++) {
		attributes.probe_offset = file->offsets.items[i];
		error = open_with_program(attachment, attributes, pid, -1, program,
					  file->cookies.items[i]);
	}
	return error;
}

struct attachment *probes_attach(struct tracer *tracer, enum program program,
				 const struct probe_file *file, pid_t pid)
{
	struct attachment *attachment = alloc_zeroed(1, sizeof(*attachment));
	int fd = tracer_program_fd(tracer, program);

	if (program == PROGRAM_NATIVE ? tracer->has_multi : tracer->python_uses_multi)
		return unless_failed(attachment, keep(attachment, multi_attach(fd, file, pid)));
	return unless_failed(attachment,
			     attach_one_by_one(attachment, fd, file, proc_living_thread(pid)));
}

static void *close_pending(void *argument)
{
	struct closer *closer = argument;

	pthread_mutex_lock(&closer->lock);
	while (closer->pending.count) {
		struct attachment *attachment = closer->pending.items[--closer->pending.count];

		pthread_mutex_unlock(&closer->lock);
		attachment_free(attachment);
		pthread_mutex_lock(&closer->lock);
	}
	closer->workers--;
	pthread_cond_broadcast(&closer->idle);
	pthread_mutex_unlock(&closer->lock);
	return NULL;
}

void tracer_release(struct tracer *tracer, struct attachment *attachment)
{
	struct closer *closer = &tracer->closer;
	pthread_attr_t attributes;
	pthread_t thread;
	bool needs_worker;

	if (!attachment)
		return;
	pthread_mutex_lock(&closer->lock);
	vec_push(&closer->pending, attachment);
	needs_worker = closer->workers < MAX_CLOSING_THREADS;
	closer->workers += needs_worker;
	pthread_mutex_unlock(&closer->lock);
	if (!needs_worker)
		return;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_BYTES);
	if (pthread_create(&thread, &attributes, close_pending, closer) != 0)
		close_pending(closer);
	pthread_attr_destroy(&attributes);
}

void closer_wait(struct closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	while (closer->workers)
		pthread_cond_wait(&closer->idle, &closer->lock);
	pthread_mutex_unlock(&closer->lock);
}
