// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Samples the Python stack of whatever is running on a CPU. It may interrupt one of that thread's
 * own probes, so it works on a copy of the thread's state; and it may interrupt the interpreter in
 * the middle of linking a frame, so it sends only a chain that holds together.
 */
#define COPY_FROM_TARGET(view, to, size, from) bpf_probe_read_user(to, size, from)

#include "stack.h"

/* Where frames hang off a _PyCFrame, the eval function publishes that before it fills it in. */
#define EVAL_PROLOGUE_BYTES 384

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct thread);
} sampled SEC(".maps");

static __always_inline bool is_in_prologue(const struct view *view, __u64 address)
{
	__u64 bias = view->thread->process.runtime - view->python->runtime;

	return LAYOUT(view)->state_has_cframe &&
	       address - bias - view->python->eval < EVAL_PROLOGUE_BYTES;
}

static __always_inline bool is_in_open_call(struct view *view, struct thread *own,
					    __u64 stack_pointer)
{
	const struct open_call *call = top_call(own);

	return own->calls && stack_pointer <= call->stack_pointer &&
	       (!(call->flags & NATIVE_MAY_END_UNSEEN) ||
		call->return_address == (__u32)read_word(view, call->stack_pointer));
}

static __always_inline void send_sample(struct view *view, __u64 address)
{
	const struct scratch *scratch = &view->thread->scratch;
	struct call_event *event;

	/* A generator at the root has been cut off from its caller. */
	if (!send_stack(view, find_frame(view), EVENT_SAMPLED) || scratch->cursor ||
	    (scratch->count && scratch->ends_in_generator))
		return;
	event = reserve(view->thread, EVENT_SAMPLE, sizeof(*event));
	if (!event)
		return;
	event->subject = address;
	submit(event);
}

SEC("perf_event")
int sample(void *context)
{
	struct view view = {.task = bpf_get_current_task_btf()};
	const struct pt_regs *regs = (const void *)bpf_task_pt_regs(view.task);
	struct thread *thread, *own;
	__u32 first = 0;

	thread = view.thread = bpf_map_lookup_elem(&sampled, &first);
	if (!shared.live || !thread || !view.task->pid)
		return 0;
	thread->process.serial = 0;
	refresh(thread, view.task);
	if (!thread->process.is_sampled || !thread->process.interpreter)
		return 0;
	view.python = bpf_map_lookup_elem(&interpreters, &thread->process.interpreter);
	own = bpf_task_storage_get(&threads, view.task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!view.python || !own || is_in_prologue(&view, regs->ip))
		return 0;
	/* A collection, a CUDA call or a --probe has its time measured already. */
	if (is_in_open_call(&view, own, regs->sp))
		return 0;
	thread->announced = own->watched_tid;
	thread->object_sent = own->object_sent;
	thread->state = own->state;
	if (!announce(thread, view.task))
		return 0;
	send_sample(&view, regs->ip);
	own->watched_tid = thread->tid;
	own->object_sent = thread->object_sent;
	own->state = thread->state;
	return 0;
}
