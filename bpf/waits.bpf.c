// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * When a traced thread is off its CPU, and why. These run for every task on the machine, so they
 * leave at once for the others. They may interrupt one of the thread's own probes, so they keep
 * away from its stack and its scratch memory.
 */
#include "thread.h"

#define SYSCALL_FUTEX 202
#define TASK_RUNNING 0

static __always_inline struct thread *watched(struct task_struct *task)
{
	struct thread *thread = shared.live ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;

	return thread && thread->watched_tid ? thread : NULL;
}

static __always_inline __u64 peek(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline __u64 gil_address(const struct thread *thread,
					 const struct frame_layout *layout)
{
	__u64 interpreter;

	if (!layout->interpreter_gil)
		return thread->process.runtime + layout->runtime_gil;
	if (thread->state)
		interpreter = peek(thread->state + layout->state_interpreter);
	else
		interpreter = peek(thread->process.runtime + layout->runtime_interpreters);
	return peek(interpreter + layout->interpreter_gil);
}

/* A thread that waits for the GIL sleeps in a futex inside it. Gives the holder's pthread id. */
static __always_inline bool waits_for_gil(struct task_struct *task, const struct thread *thread,
					  __u64 *holder)
{
	const struct pt_regs *regs = (const void *)bpf_task_pt_regs(task);
	const struct interpreter_settings *python;
	__u64 gil;

	if (regs->orig_ax != SYSCALL_FUTEX || !thread->process.interpreter)
		return false;
	python = bpf_map_lookup_elem(&interpreters, &thread->process.interpreter);
	if (!python)
		return false;
	gil = gil_address(thread, &python->layout);
	if (regs->di - gil >= python->layout.gil_size)
		return false;
	*holder = peek(peek(gil + python->layout.gil_holder) + python->layout.state_thread);
	return true;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(task_switch, bool preempted, struct task_struct *leaving, struct task_struct *coming)
{
	struct thread *thread = watched(leaving);

	if (thread) {
		__u64 holder = 0;
		__u8 state = THREAD_BLOCKED;

		/* One that has hit no probe yet knows nothing of its process. */
		if (thread->generation != shared.generation && !thread->announced)
			refresh(thread, leaving);
		if (preempted || leaving->__state == TASK_RUNNING)
			state = THREAD_RUNNABLE;
		else if (waits_for_gil(leaving, thread, &holder))
			state = THREAD_WANTS_GIL;
		thread->woken = 0;
		/* Of a sampled process, only waits for the GIL are of interest. */
		thread->wants_gil = state == THREAD_WANTS_GIL;
		if (!thread->process.is_sampled || thread->wants_gil)
			send_state(thread->watched_tid, state, holder);
	}
	thread = watched(coming);
	if (thread && (!thread->process.is_sampled || thread->wants_gil))
		send_state(thread->watched_tid, THREAD_RUNNING, thread->woken);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(task_wakeup, struct task_struct *task)
{
	struct thread *thread = watched(task);

	if (thread)
		thread->woken = bpf_ktime_get_ns();
	return 0;
}
