// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Follows traced processes through fork, exec and exit. */
#include "thread.h"

static __always_inline __u32 new_serial(void)
{
	return __sync_fetch_and_add(&shared.last_serial, 1) + 1;
}

/* A thread that mostly waits for the GIL would seldom be sampled, and so stay unknown. */
static __always_inline void watch_thread(struct task_struct *task,
					 const struct traced_process *process)
{
	struct thread *thread;

	if (!shared.live || !process->is_sampled || !process->interpreter)
		return;
	thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (thread && send_task(task, EVENT_THREAD, process, 0))
		thread->watched_tid = visible_id(task);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(process_fork, struct task_struct *parent, struct task_struct *child)
{
	const struct traced_process *origin;
	struct traced_process process;
	__u32 pid;

	pid = visible_id(parent->group_leader);
	origin = bpf_map_lookup_elem(&processes, &pid);
	if (!origin)
		return 0;
	if (child->pid != child->tgid) {
		watch_thread(child, origin);
		return 0;
	}
	process = *origin;
	process.serial = new_serial();
	pid = visible_id(child);
	if (bpf_map_update_elem(&processes, &pid, &process, BPF_ANY))
		count_loss(NULL);
	else
		send_task(child, EVENT_FORK, &process, origin->serial);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(process_exec, struct task_struct *task)
{
	__u32 pid = visible_id(task);
	struct traced_process *process = bpf_map_lookup_elem(&processes, &pid);
	struct traced_process fresh = {.is_sampled =
					       process ? process->is_sampled : shared.samples_all};
	__u32 origin = process ? process->serial : 0;
	struct thread *thread;

	if (!process && (!pid || !shared.watches_all))
		return 0;
	fresh.serial = new_serial();
	if (bpf_map_update_elem(&processes, &pid, &fresh, BPF_ANY))
		return 0;
	thread = bpf_task_storage_get(&threads, task, NULL, 0);
	if (thread) {
		thread->generation = 0;
		thread->watched_tid = 0;
		thread->announced = false;
	}
	send_task(task, EVENT_EXEC, &fresh, origin);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(process_exit, struct task_struct *task)
{
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	const struct traced_process *found;
	struct traced_process process;
	__u32 pid;

	if (thread && thread->watched_tid && shared.live) {
		struct event *event;

		if (thread->announced)
			announce(thread, task);
		event = reserve_for(thread->watched_tid, EVENT_THREAD_END, sizeof(*event));
		if (event)
			submit(event);
		thread->watched_tid = 0;
	}
	if (task->signal->live.counter)
		return 0;
	pid = visible_id(task->group_leader);
	found = bpf_map_lookup_elem(&processes, &pid);
	if (!found)
		return 0;
	process = *found;
	/* The last two threads may both get here. */
	if (bpf_map_delete_elem(&processes, &pid) == 0)
		send_task(task, EVENT_PROCESS_END, &process, 0);
	return 0;
}
