/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Who a task is, and writing its events. */
#pragma once

#include "maps.h"

#define MAX_PID_NAMESPACE_LEVELS 32

/* A task's id as our own PID namespace sees it, or 0 if it is outside. */
static __noinline __u32 visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 levels = BPF_CORE_READ(pid, level);
	struct upid *number = __builtin_preserve_access_index(&pid->numbers[0]);

	for (__u32 level = 0; level <= levels && level < MAX_PID_NAMESPACE_LEVELS; level++) {
		if (BPF_CORE_READ(number, ns, ns.inum) == shared.pid_namespace)
			return BPF_CORE_READ(number, nr);
		number = (void *)number + bpf_core_type_size(struct upid);
	}
	return 0;
}

static __always_inline void count_loss(struct thread *thread)
{
	__sync_fetch_and_add(&shared.lost_events, 1);
	if (thread) {
		thread->lost++;
		thread->synced = false;
	}
}

static __always_inline void *reserve_for(__u32 tid, __u8 type, const __u32 size)
{
	struct event *event = bpf_ringbuf_reserve(&ring, size, 0);

	if (event)
		*event = (struct event){.time = bpf_ktime_get_ns(), .tid = tid, .type = type};
	return event;
}

static __always_inline void *reserve(struct thread *thread, __u8 type, const __u32 size)
{
	struct event *event = reserve_for(thread->tid, type, size);

	if (!event)
		count_loss(thread);
	return event;
}

/* Waking the reader would triple the cost of a probe, so it polls. */
static __always_inline void submit(void *event)
{
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
}

static __always_inline void submit_urgently(void *event)
{
	bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
}

static __noinline bool send_task(struct task_struct *task, __u8 type,
				 const struct traced_process *process, __u32 origin)
{
	__u32 tid = visible_id(task);
	__u32 pid = visible_id(BPF_CORE_READ(task, group_leader));
	struct task_event *event = reserve_for(tid, type, sizeof(*event));

	if (!event) {
		count_loss(NULL);
		return false;
	}
	event->head.flags = process->is_sampled ? EVENT_IS_SAMPLED : 0;
	event->pid = pid;
	event->process = process->serial;
	event->origin = origin;
	event->interpreter = process->interpreter;
	event->pthread = BPF_CORE_READ(task, thread.fsbase);
	BPF_CORE_READ_INTO(&event->comm, task, comm);
	submit_urgently(event);
	return true;
}

/* Catches up with the table of processes. A new serial means that the thread has exec'd. */
static __noinline void refresh(struct thread *thread, struct task_struct *task)
{
	struct traced_process *process;
	__u32 generation = shared.generation;
	__u32 pid = visible_id(BPF_CORE_READ(task, group_leader));

	process = bpf_map_lookup_elem(&processes, &pid);
	if (!process || process->serial != thread->process.serial) {
		__builtin_memset(thread, 0, __builtin_offsetof(struct thread, frames));
		thread->pid = pid;
		thread->tid = visible_id(task);
	}
	if (process)
		thread->process = *process;
	thread->generation = generation;
}

/* The state of a task that is being traced, or NULL. */
static __always_inline struct thread *thread_of(struct task_struct *task)
{
	struct thread *thread;

	if (!shared.live)
		return NULL;
	thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread) {
		count_loss(NULL);
		return NULL;
	}
	if (thread->generation != shared.generation)
		refresh(thread, task);
	return thread->process.serial ? thread : NULL;
}

/* Sends what must precede a thread's next event: who it is, and what it has lost. */
static __always_inline bool announce(struct thread *thread, struct task_struct *task)
{
	if (!thread->announced) {
		thread->announced = send_task(task, EVENT_THREAD, &thread->process, 0);
		if (!thread->announced)
			return false;
		thread->watched_tid = thread->tid;
	}
	if (thread->lost) {
		struct call_event *event = reserve(thread, EVENT_LOSS, sizeof(*event));

		if (!event)
			return false;
		event->subject = thread->lost;
		thread->lost = 0;
		submit(event);
	}
	return true;
}

static __always_inline void report_jit(struct thread *thread)
{
	struct event *event;

	if (thread->jit_reported)
		return;
	event = reserve(thread, EVENT_JIT, sizeof(*event));
	if (!event)
		return;
	submit(event);
	thread->jit_reported = true;
}

static __always_inline void send_state(__u32 tid, __u8 state, __u64 subject)
{
	struct call_event *event = reserve_for(tid, EVENT_STATE, sizeof(*event));

	if (!event) {
		count_loss(NULL);
		return;
	}
	event->head.flags = state;
	event->subject = subject;
	submit(event);
}
