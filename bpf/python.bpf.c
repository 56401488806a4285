// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Python calls, from probes in the interpreter. It is sleepable, because a name may lie in a page
 * that the process has never touched.
 */
#define COPY_FROM_TARGET(view, to, size, from) bpf_copy_from_user(to, size, from)
#define GLOBAL(name) python_##name

#include "calls.h"

/* A register is compared with the thread state on its site's first hits, then now and again. */
#define TRUSTED_AFTER 64
#define RECHECK_EVERY 1024
#define PLACED_COLLECTION_SPACING_MS 20

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline __u64 frame_at(struct view *view, struct pt_regs *regs, struct place place)
{
	return place.kind ? value_at(view, regs, place) : running_frame(view);
}

static __always_inline __u64 entered_frame(struct view *view, struct pt_regs *regs,
					   struct python_site *site)
{
	__u64 frame = frame_at(view, regs, site->subject), actual;

	if (site->by_stack || !site->subject.kind ||
	    (site->trust >= TRUSTED_AFTER && ++view->thread->entries % RECHECK_EVERY))
		return frame;
	actual = running_frame(view);
	if (actual == frame && site->trust < TRUSTED_AFTER)
		site->trust++;
	if (!actual || actual == frame)
		return frame;
	site->subject.kind = PLACE_UNKNOWN;
	return actual;
}

/* Spares most calls the look-up in the table of all codes. */
static __always_inline bool recall_or_learn_code(struct view *view)
{
	struct thread *thread = view->thread;
	struct frame_view *seen = &thread->scratch.frame;
	__u64 *slot = &thread->familiar[(seen->code >> 4 ^ seen->code >> 9) % FAMILIAR_CODES];
	__u32 freed = shared.codes_freed;

	if (thread->codes_freed != freed) {
		thread->codes_freed = freed;
		__builtin_memset(thread->familiar, 0, sizeof(thread->familiar));
	}
	seen->info.resumable = false;
	if (*slot == seen->code)
		return true;
	if (!learn_code(view))
		return false;
	if (!seen->info.resumable)
		*slot = seen->code;
	return true;
}

static __always_inline void enter(struct view *view, __u64 frame, __u64 stack_pointer,
				  bool by_stack)
{
	const struct frame_view *seen = &view->thread->scratch.frame;
	struct thread *thread = view->thread;
	struct call_event *event;
	__u64 code, previous;
	bool resumed = false;

	if (!read_frame(view, frame) || !recall_or_learn_code(view)) {
		count_loss(thread);
		return;
	}
	code = seen->code;
	previous = seen->previous;
	/* RESUME runs again after it has deoptimised, or instrumented its code. */
	if (!by_stack && thread->last_entry == frame && thread->last_code == code)
		return;
	if (seen->info.resumable) {
		/* From 3.15 a generator expression runs a RESUME before it becomes a generator. */
		if (!frame_is_generator(view))
			return;
		resumed = instruction_offset(view) > seen->info.first_instruction;
	}
	/* A trace function runs before RESUME on 3.11, so a walk may have found this frame already.
	 */
	if (is_top(thread, frame))
		pop_frame(thread);
	if (!follow(view, previous))
		return;
	close_calls_before(view, stack_pointer);
	event = reserve_here(thread, EVENT_ENTER, sizeof(*event));
	if (!event)
		return;
	event->head.flags = resumed ? EVENT_RESUMED : 0;
	event->subject = code;
	submit(event);
	/* The low bit keeps the mark of an outermost frame from being 0. */
	push_frame(thread, frame, by_stack ? stack_pointer : previous | 1);
	thread->last_entry = frame;
	thread->last_code = code;
	if (!thread->object_sent) {
		thread->object_sent = true;
		send_thread_object(view, frame);
	}
}

/* Whether the generator that was last read stands where it would be suspended. */
static __always_inline bool is_at_yield(struct view *view)
{
	__u8 opcode = 0, role;

	if (instruction_offset(view) < view->thread->scratch.frame.info.first_instruction)
		return true;
	copy_in(view, &opcode, sizeof(opcode), view->thread->scratch.frame.instruction);
	role = view->python->opcode_roles[opcode];
	return role == OPCODE_YIELD || role == OPCODE_RESUME;
}

/* throw() and close() enter a generator without a RESUME. Returns its frame, or 0. */
static __noinline __u64 thrown_into(struct view *view)
{
	struct thread *thread = view->thread;
	__u64 frame = running_frame(view);

	if (!frame || (is_top(thread, frame) && top_frame(thread)->mark) ||
	    inspect_frame(view, frame) != FRAME_GENERATOR)
		return 0;
	if (is_at_yield(view))
		return frame;
	return !is_top(thread, frame) && continues_stack(view, view->thread->scratch.frame.previous)
		       ? frame
		       : 0;
}

/* An exit that is not the top frame's: a shim's, a repeated one, or one after a stack switch. */
static __noinline void leave_unexpectedly(struct view *view, __u64 frame, bool still_current)
{
	__u64 current = running_frame(view);

	if (current && (current == frame || still_current)) {
		/* The reader should see the frame before it ends: it may have run since attach. */
		if (!follow(view, current) || !is_top(view->thread, current))
			return;
		pop_frame(view->thread);
	} else if (!follow(view, current)) {
		return;
	}
	close_ended_calls(view->thread, 0);
	send_exit(view->thread, 0, 0);
}

static __always_inline void leave(struct view *view, struct pt_regs *regs,
				  const struct python_site *site)
{
	struct thread *thread = view->thread;
	const struct shadow_frame *top = top_frame(thread);
	bool returned = site->context.role == PYTHON_RETURNED;
	__u64 frame = 0;
	bool matches;

	if (site->by_stack) {
		matches = top->mark == entry_stack_pointer(regs, &site->context);
	} else {
		frame = frame_at(view, regs, site->subject);
		matches = returned ? top->mark == (frame | 1) : top->frame == frame;
	}
	if (!matches || !has_top(thread)) {
		leave_unexpectedly(view, returned ? 0 : frame, !returned && !frame);
		return;
	}
	pop_frame(thread);
	close_ended_calls(thread, 0);
	send_exit(thread, 0, 0);
}

/* In a sampled process that takes a walk of the whole stack, too dear for each young collection. */
static __always_inline bool may_place_collection(struct thread *thread, __u32 generation)
{
	__u32 now;

	if (!thread->process.is_sampled || generation >= GC_GENERATIONS - 1 || thread->calls)
		return true;
	now = bpf_ktime_get_ns() / 1000000;
	if (now - thread->last_placed_collection < PLACED_COLLECTION_SPACING_MS)
		return false;
	thread->last_placed_collection = now;
	return true;
}

static __noinline void start_collection(struct view *view, __u32 generation, __u64 stack_pointer)
{
	struct thread *thread = view->thread;
	struct native_event *event;

	if (!follow(view, may_place_collection(thread, generation) ? running_frame(view) : 0))
		return;
	close_calls_before(view, stack_pointer);
	event = reserve_here(thread, EVENT_NATIVE, sizeof(*event));
	if (!event)
		return;
	event->callee = generation < GC_GENERATIONS ? generation : GC_GENERATIONS;
	event->instruction = -1;
	submit(event);
	push_call(thread, stack_pointer, NATIVE_IS_COLLECTION);
}

/* It starts in the middle of the collector, so it ends at a return from above that point. */
static __always_inline void end_collection(struct thread *thread, __u64 stack_pointer)
{
	const struct open_call *call = top_call(thread);

	if (!thread->synced || !nested_calls(thread) || !(call->flags & NATIVE_IS_COLLECTION) ||
	    stack_pointer < call->stack_pointer)
		return;
	pop_call(thread);
	send_exit(thread, EVENT_NATIVE_END, 0);
}

/* A hit says which interpreter runs and where it is loaded, before user space has looked. */
static __noinline void adopt_interpreter(struct thread *thread, __u32 interpreter, __u64 runtime)
{
	struct traced_process *process = bpf_map_lookup_elem(&processes, &thread->pid);

	thread->process.interpreter = interpreter;
	thread->process.runtime = runtime;
	thread->announced = false;
	thread->state = thread->gil = 0;
	if (process) {
		process->runtime = runtime;
		process->interpreter = interpreter;
	}
}

static __always_inline void handle(struct view *view, struct pt_regs *regs,
				   struct python_site *site)
{
	struct code_key key = {regs->di, view->thread->process.serial};
	__u64 frame = 0;

	/* Its relatives may still need the other sites, which it then shares. */
	if (view->thread->process.is_sampled && site->context.role < PYTHON_GC_START)
		return;
	switch (site->context.role) {
	case PYTHON_ENTRY:
		frame = entered_frame(view, regs, site);
		break;
	case PYTHON_THROW:
		frame = thrown_into(view);
		break;
	case PYTHON_EXIT:
	case PYTHON_RETURNED:
		leave(view, regs, site);
		break;
	case PYTHON_CODE_FREED:
		bpf_map_delete_elem(&codes, &key);
		__sync_fetch_and_add(&shared.codes_freed, 1);
		break;
	case PYTHON_GC_START:
		start_collection(view,
				 site->subject.kind ? value_at(view, regs, site->subject)
						    : GC_GENERATIONS,
				 regs->sp);
		break;
	case PYTHON_GC_END:
		end_collection(view->thread, entry_stack_pointer(regs, &site->context));
		break;
	case PYTHON_JIT:
		report_jit(view->thread);
		break;
	}
	if (frame)
		enter(view, frame, entry_stack_pointer(regs, &site->context), site->by_stack);
}

SEC("uprobe.s")
int python_probe(struct pt_regs *regs)
{
	__u64 cookie = bpf_get_attach_cookie(regs);
	__u32 interpreter = (__u16)cookie;
	struct view view = {.task = bpf_get_current_task_btf()};
	struct python_site *site;
	struct thread *thread;
	__u32 index = cookie >> 16;
	__u64 start;

	view.python = bpf_map_lookup_elem(&interpreters, &interpreter);
	thread = view.thread = thread_of(view.task);
	if (!view.python || !thread)
		return 0;
	if (!index)
		index = view.python->site_at[regs->ip % PAGE_BYTES];
	site = &view.python->sites[index % MAX_INTERPRETER_SITES];
	if (thread->process.interpreter != interpreter)
		adopt_interpreter(thread, interpreter,
				  regs->ip - site->address + view.python->runtime);
	start = begin_hit(thread);
	if (condition_holds(regs, site->context.condition) && announce(thread, view.task))
		handle(&view, regs, site);
	end_hit(thread, start, &site->context);
	return 0;
}
