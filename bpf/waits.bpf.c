// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * When a traced thread is off its CPU, and why. These run for every task on the machine, so they
 * leave at once for the others. They may interrupt one of the thread's own probes, so they keep
 * away from its stack and its scratch memory.
 */
#include "thread.h"

#define SYSCALL_FUTEX 202
#define TASK_RUNNING 0

/*
 * Threads may hand the GIL over many thousand times a second. Following each wait would cost a
 * sampled process several percent, so each CPU follows about so many in a window, chosen at random.
 */
#define PACE_WINDOW_NS 100000000
#define MOST_EXACT_WAITS 128
#define MOST_SAMPLED_WAITS 48
#define MOST_PASSED 255

struct pace {
	__u64 since;
	__u32 waits;
	__u32 passed; /* for each that is followed; one less than a power of two */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct pace);
} paces SEC(".maps");

/* Followed waits, by their task's id. Where all are sampled, that spares most tasks a look-up. */
static __u32 open_waits[1024];

static __always_inline __u32 *open_waits_of(const struct task_struct *task)
{
	return &open_waits[task->pid % (sizeof(open_waits) / sizeof(open_waits[0]))];
}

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
static __always_inline bool waits_for_gil(struct task_struct *task, struct thread *thread,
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
	/* Most sleeps are in other futexes, and a sampled process is spared the reads for those. */
	if (!thread->process.is_sampled || !thread->gil ||
	    thread->gil_state != (__u32)thread->state) {
		thread->gil = gil_address(thread, &python->layout);
		thread->gil_state = thread->state;
	}
	gil = thread->gil;
	if (regs->di - gil >= python->layout.gil_size)
		return false;
	*holder = peek(peek(gil + python->layout.gil_holder) + python->layout.state_thread);
	return true;
}

static __always_inline void adjust(struct pace *pace)
{
	__u64 now = bpf_ktime_get_ns(), elapsed = now - pace->since;

	if (elapsed < PACE_WINDOW_NS &&
	    pace->waits < (pace->passed ? MOST_SAMPLED_WAITS : MOST_EXACT_WAITS))
		return;
	if (elapsed < PACE_WINDOW_NS)
		pace->passed = (2 * pace->passed + 1) & MOST_PASSED;
	else if (!pace->waits || elapsed > 2 * PACE_WINDOW_NS)
		pace->passed = 0;
	else if (pace->waits < MOST_SAMPLED_WAITS / 3)
		pace->passed /= 2;
	pace->since = now;
	pace->waits = 0;
}

/* Of a sampled process, only waits for the GIL are of interest. */
static __always_inline void begin_wait(struct task_struct *task, struct thread *thread,
				       struct pace *pace, __u64 holder)
{
	thread->wait_weight = pace->passed + 1;
	pace->waits++;
	if (shared.samples_all)
		__sync_fetch_and_add(open_waits_of(task), 1);
	if (!pace->passed) {
		send_state(thread->watched_tid, THREAD_WANTS_GIL, holder);
		return;
	}
	thread->wait_start = bpf_ktime_get_ns();
	thread->holder = holder;
}

static __always_inline void send_sampled_wait(const struct thread *thread)
{
	struct call_event *event = reserve_for(thread->watched_tid, EVENT_STATE, sizeof(*event));
	__u64 weight;

	if (!event) {
		count_loss(NULL);
		return;
	}
	weight = (event->head.time - thread->wait_start) * thread->wait_weight;
	event->head.flags = THREAD_SAMPLED_WAIT;
	event->head.depth = weight >> 32 ? ~0U : weight;
	event->subject = thread->holder;
	submit(event);
}

static __always_inline void leave_cpu(struct task_struct *task, bool preempted, struct pace *pace)
{
	bool is_passed = pace->passed && bpf_get_prandom_u32() & pace->passed;
	struct thread *thread = is_passed && shared.samples_all ? NULL : watched(task);
	__u8 state = THREAD_BLOCKED;
	__u64 holder = 0;

	if (thread) {
		/* One that has hit no probe yet knows nothing of its process. */
		if (thread->generation != shared.generation && !thread->announced)
			refresh(thread, task);
		if (preempted || task->__state == TASK_RUNNING)
			state = THREAD_RUNNABLE;
		else if (waits_for_gil(task, thread, &holder))
			state = THREAD_WANTS_GIL;
		thread->woken = 0;
		/* An exact process may move to sampling in the middle of a wait. */
		thread->wait_weight = state == THREAD_WANTS_GIL && !thread->process.is_sampled;
		if (!thread->process.is_sampled)
			send_state(thread->watched_tid, state, holder);
		else if (state == THREAD_WANTS_GIL && !is_passed)
			begin_wait(task, thread, pace, holder);
	}
	if (!is_passed && (pace->passed || pace->waits))
		adjust(pace);
}

static __always_inline void take_cpu(struct task_struct *task)
{
	struct thread *thread = shared.samples_all && !*open_waits_of(task) ? NULL : watched(task);

	if (!thread || (thread->process.is_sampled && !thread->wait_weight))
		return;
	if (shared.samples_all && thread->process.is_sampled)
		__sync_fetch_and_add(open_waits_of(task), -1);
	if (thread->wait_weight > 1)
		send_sampled_wait(thread);
	else
		send_state(thread->watched_tid, THREAD_RUNNING, thread->woken);
	thread->wait_weight = 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(task_switch, bool preempted, struct task_struct *leaving, struct task_struct *coming)
{
	__u32 first = 0;
	struct pace *pace = bpf_map_lookup_elem(&paces, &first);

	if (pace)
		leave_cpu(leaving, preempted, pace);
	take_cpu(coming);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(task_wakeup, struct task_struct *task)
{
	struct thread *thread = watched(task);

	if (thread && !thread->process.is_sampled)
		thread->woken = bpf_ktime_get_ns();
	return 0;
}
