// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Calls of native functions, under the Python frame that is current. */
#define COPY_FROM_TARGET(view, to, size, from) bpf_copy_from_user(to, size, from)
#define GLOBAL(name) native_##name

#include "calls.h"

/* A launch's configuration may end where its mapping does. */
#define SMALLEST_POINTED_BYTES 40

/* On kernels where sites cannot each have a cookie, they are looked up here. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1); /* set when loading */
	__type(key, struct native_site_key);
	__type(value, __u64);
} native_sites SEC(".maps");

static __always_inline void identify(struct view *view, struct pt_regs *regs,
				     union native_site site, struct native_event *event)
{
	__u64 self = regs->di, third = regs->dx;

	barrier_var(self);
	barrier_var(third);
	event->self = site.flags & NATIVE_KEY_IS_THIRD ? (__u32)third : self;
	event->detail = 0;
	if (site.flags & NATIVE_READS_TYPE)
		event->detail = read_word(view, self + LAYOUT(view)->object_type);
	/* A ctypes object's first field points to its buffer, which holds the function's address.
	 */
	if (site.flags & NATIVE_READS_POINTER)
		event->detail = read_word(view, read_word(view, self + LAYOUT(view)->object_size));
}

/*
 * An open call with this very stack pointer either jumped here, or ended where no probe saw it. It
 * can only have done the latter if some of its exits are unknown. Then a jump shows in that the
 * return address is the same for another function, except where Python calls, which it does from
 * few places.
 */
static __always_inline bool continues_open_call(struct view *view, union native_site site,
						__u64 stack_pointer)
{
	struct thread *thread = view->thread;
	const struct open_call *call = top_call(thread);

	if (!nested_calls(thread) || call->stack_pointer != stack_pointer)
		return false;
	if (call->callee != site.callee &&
	    (!(call->flags & NATIVE_MAY_END_UNSEEN) ||
	     (site.context.role == NATIVE_SPAN &&
	      call->return_address == (__u32)read_word(view, stack_pointer))))
		return true;
	/* Everything that had jumped to it has ended too. */
	close_ended_calls(thread, stack_pointer + 1);
	return false;
}

static __noinline void send_kernel_name(struct view *view, __u64 name)
{
	struct text_event *event = reserve(view->thread, EVENT_TEXT, sizeof(*event) + PAGE_BYTES);
	long size;

	if (!event)
		return;
	/* Reading a string cannot fault its pages in, so touch them first. */
	copy_in(view, event->data, 1, name);
	copy_in(view, event->data, 1, name + PAGE_BYTES - 1);
	size = bpf_probe_read_user_str(event->data, PAGE_BYTES, (const void *)name);
	event->code = 0;
	event->field = TEXT_KERNEL_NAME;
	event->width = 1;
	event->size = size > 0 ? size - 1 : 0;
	submit(event);
}

static __always_inline void read_arguments(struct view *view, struct pt_regs *regs,
					   struct cuda_event *event, __u64 stack_pointer)
{
	event->arguments[0] = regs->di;
	event->arguments[1] = regs->si;
	event->arguments[2] = regs->dx;
	event->arguments[3] = regs->cx;
	event->arguments[4] = regs->r8;
	event->arguments[5] = regs->r9;
	copy_in(view, &event->arguments[6], (CALL_ARGUMENTS - 6) * sizeof(__u64),
		stack_pointer + 8);
}

/* A reservation's size must be a constant, so each form of event has its own. */
static __always_inline struct native_event *
reserve_call(struct view *view, struct pt_regs *regs, union native_site site, __u64 stack_pointer)
{
	struct cuda_event *event;

	if (!(site.flags & NATIVE_SENDS_ARGUMENTS))
		return reserve_here(view->thread, EVENT_NATIVE, sizeof(event->call));
	if (!(site.flags & NATIVE_SENDS_POINTED)) {
		event = reserve_here(view->thread, EVENT_NATIVE, sizeof(*event) - POINTED_BYTES);
		if (event)
			read_arguments(view, regs, event, stack_pointer);
		return (void *)event;
	}
	event = reserve_here(view->thread, EVENT_NATIVE, sizeof(*event));
	if (!event)
		return NULL;
	read_arguments(view, regs, event, stack_pointer);
	if (!copy_in(view, event->pointed, POINTED_BYTES, event->arguments[0]))
		copy_in(view, event->pointed, SMALLEST_POINTED_BYTES, event->arguments[0]);
	return &event->call;
}

static __noinline void open_call(struct view *view, struct pt_regs *regs, __u64 cookie,
				 __u64 stack_pointer, __s32 instruction)
{
	union native_site site = {.cookie = cookie};
	struct thread *thread = view->thread;
	struct native_event *event;
	__u64 first = regs->di;

	barrier_var(first);
	if (site.flags & NATIVE_SENDS_NAME)
		send_kernel_name(
			view,
			register_value(regs, site.flags & NATIVE_KEY_IS_THIRD ? CPU_DX : CPU_CX));
	event = reserve_call(view, regs, site, stack_pointer);
	if (!event)
		return;
	event->callee = site.callee;
	event->instruction = instruction;
	identify(view, regs, site, event);
	submit(event);
	push_call(thread, stack_pointer,
		  site.flags | (site.context.role == NATIVE_SPAN ? NATIVE_IS_SPAN : 0));
	top_call(thread)->callee = site.callee;
	if (site.context.role == NATIVE_SPAN)
		top_call(thread)->first_argument = first;
	else
		top_call(thread)->instruction = thread->scratch.frame.instruction;
	if (site.flags & NATIVE_MAY_END_UNSEEN)
		top_call(thread)->return_address = read_word(view, stack_pointer);
}

/* Inside a native call that is surely still open, Python cannot have moved. */
static __always_inline bool is_inside_open_call(struct view *view, union native_site site,
						__u64 stack_pointer)
{
	struct thread *thread = view->thread;
	const struct open_call *call = top_call(thread);

	if (!thread->synced || !nested_calls(thread) || call->flags & NATIVE_IS_COLLECTION ||
	    call->stack_pointer < stack_pointer)
		return false;
	if (!(call->flags & NATIVE_MAY_END_UNSEEN))
		return true;
	/* With no probes on Python to say so, it is open if its return address is still in place.
	 */
	return thread->process.is_sampled &&
	       (call->stack_pointer > stack_pointer || call->callee != site.callee) &&
	       call->return_address == (__u32)read_word(view, call->stack_pointer);
}

static __always_inline void enter(struct view *view, struct pt_regs *regs, union native_site site,
				  __u64 stack_pointer)
{
	struct thread *thread = view->thread;
	bool is_callee = site.context.role == NATIVE_CALLEE;
	bool is_inside = !is_callee && is_inside_open_call(view, site, stack_pointer);

	if (!is_inside && !follow(view, thread->process.interpreter ? find_frame(view) : 0))
		return;
	close_calls_before(view, stack_pointer);
	if (continues_open_call(view, site, stack_pointer) && is_callee) {
		top_call(thread)->flags |= site.flags & NATIVE_MAY_END_UNSEEN;
		top_call(thread)->return_address = read_word(view, stack_pointer);
		return;
	}
	/* Native code calls native code too, but only what Python calls counts. */
	if (is_callee && (!thread->depth || nested_calls(thread)))
		return;
	open_call(view, regs, site.cookie, stack_pointer,
		  is_inside ? SAME_INSTRUCTION : calling_instruction(view));
}

struct leaving {
	struct view *view;
	__u64 stack_pointer;
};

static __noinline void send_handle(struct view *view)
{
	__u64 handle = read_word(view, top_call(view->thread)->first_argument);
	struct call_event *event = reserve(view->thread, EVENT_HANDLE, sizeof(*event));

	if (!event)
		return;
	event->subject = handle;
	submit(event);
}

/* Calls that jumped to one another share a stack pointer, and end together. */
static long leave_step(__u32 index, struct leaving *leaving)
{
	struct thread *thread = leaving->view->thread;
	__u32 result = thread->scratch.found;

	if (!nested_calls(thread) || top_call(thread)->stack_pointer != leaving->stack_pointer)
		return 1;
	if (top_call(thread)->flags & NATIVE_MAKES_HANDLE && !result)
		send_handle(leaving->view);
	pop_call(thread);
	send_exit(thread, EVENT_NATIVE_END, result);
	return !nested_calls(thread);
}

static __always_inline void leave(struct view *view, struct pt_regs *regs, union native_site site,
				  __u64 stack_pointer)
{
	struct thread *thread = view->thread;
	struct leaving leaving = {view, stack_pointer};

	if (!thread->synced || !thread->calls)
		return;
	close_ended_calls(thread, stack_pointer);
	thread->scratch.found = site.result.kind ? value_at(view, regs, site.result) : 0;
	bpf_loop(OPEN_CALLS, leave_step, &leaving, 0);
}

static __always_inline bool find_site(struct pt_regs *regs, union native_site *site)
{
	struct native_site_key key = {regs->ip, bpf_get_attach_cookie(regs)};
	const __u64 *found;

	site->cookie = key.group;
	if (site->context.role != NATIVE_LOOK_UP)
		return true;
	found = bpf_map_lookup_elem(&native_sites, &key);
	if (found)
		site->cookie = *found;
	return found;
}

SEC("uprobe.s")
int native_probe(struct pt_regs *regs)
{
	struct view view = {.task = bpf_get_current_task_btf()};
	struct thread *thread = view.thread = thread_of(view.task);
	union native_site site;
	__u64 stack_pointer, start;

	if (!thread || !find_site(regs, &site))
		return 0;
	view.python = bpf_map_lookup_elem(&interpreters, &thread->process.interpreter);
	if (!view.python)
		return 0;
	stack_pointer = entry_stack_pointer(regs, &site.context);
	start = begin_hit(thread);
	if (condition_holds(regs, site.context.condition) && announce(thread, view.task)) {
		if (site.context.role == NATIVE_EXIT)
			leave(&view, regs, site, stack_pointer);
		else
			enter(&view, regs, site, stack_pointer);
	}
	end_hit(thread, start, &site.context);
	return 0;
}
