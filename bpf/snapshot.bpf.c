// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The stacks of a process's threads at attach, as a thread that stays blocked hits no probe. This
 * runs in the tracer, beside the thread itself, so it works on a copy of the thread's state.
 */
#define COPY_FROM_TARGET(view, to, size, from)                                                     \
	bpf_copy_from_user_task(to, size, from, (view)->task, 0)

#include "stack.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct thread);
} stand_in SEC(".maps");

SEC("iter.s/task")
int snapshot_thread(struct bpf_iter__task *context)
{
	struct view view = {.task = context->task};
	struct thread *thread, *own;
	__u32 first = 0;
	__u64 frame;

	thread = view.thread = bpf_map_lookup_elem(&stand_in, &first);
	if (!view.task || !thread)
		return 0;
	thread->process.serial = 0;
	refresh(thread, view.task);
	view.python = bpf_map_lookup_elem(&interpreters, &thread->process.interpreter);
	if (!view.python || !thread->process.interpreter)
		return 0;
	frame = find_frame(&view);
	if (!frame || !announce(thread, view.task))
		return 0;
	send_stack(&view, frame, EVENT_SNAPSHOT);
	own = bpf_task_storage_get(&threads, view.task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (own)
		own->watched_tid = thread->tid;
	if (own && view.task->__state && !thread->process.is_sampled)
		send_state(thread->tid, THREAD_BLOCKED, true);
	return 0;
}
