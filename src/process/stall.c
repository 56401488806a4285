#include "process/stall.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"

/* The thread that attaches, and the one that drains. */
#define MAX_WATCHED 4
#define MOST_BLOCKED_SECONDS 20
#define MOST_BUSY_SECONDS 300
#define ABANDONED (-1)

struct watched {
	pid_t pid;
	uint32_t changes;
	clockid_t clock;

	/* The watchdog's own. It counts its turns, as the clock runs on while we are stopped. */
	uint32_t seen_changes;
	uint64_t seen_time;
	unsigned blocked_turns;
	unsigned turns;
};

static struct watched watched[MAX_WATCHED];
static unsigned watched_count;
static __thread struct watched *own;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static stall_handler *handler;
static void *handler_context;

void stall_set_handler(stall_handler *handle, void *context)
{
	pthread_mutex_lock(&lock);
	handler = handle;
	handler_context = context;
	pthread_mutex_unlock(&lock);
}

static void check(struct watched *thread)
{
	pid_t pid = __atomic_load_n(&thread->pid, __ATOMIC_ACQUIRE);
	uint32_t changes = __atomic_load_n(&thread->changes, __ATOMIC_RELAXED);
	uint64_t time = pid ? clock_read(thread->clock) : 0;
	char *text;

	thread->turns = pid && changes == thread->seen_changes ? thread->turns + 1 : 0;
	thread->blocked_turns =
		thread->turns && time == thread->seen_time ? thread->blocked_turns + 1 : 0;
	thread->seen_changes = changes;
	thread->seen_time = time;
	if ((thread->blocked_turns < MOST_BLOCKED_SECONDS && thread->turns < MOST_BUSY_SECONDS) ||
	    !__atomic_compare_exchange_n(&thread->pid, &pid, ABANDONED, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_SEQ_CST))
		return;
	text = alloc_printf(
		"reading the memory or the files of process %d has taken %u s, so the trace ends here; check it for a FUSE or NFS mount that hangs, or leave it out",
		pid, thread->turns);
	log_hold(false);
	log_error("%s", text);
	pthread_mutex_lock(&lock);
	if (handler)
		handler(handler_context, text);
	_exit(1);
}

static void *keep_watch(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	for (;;) {
		sleep(1);
		for (size_t i = 0; i < MAX_WATCHED; i++)
			check(&watched[i]);
	}
	return NULL;
}

static void enrol(void)
{
	unsigned index = __atomic_fetch_add(&watched_count, 1, __ATOMIC_RELAXED);
	static __thread struct watched unwatched;
	pthread_t thread;

	own = index < MAX_WATCHED ? &watched[index] : &unwatched;
	pthread_getcpuclockid(pthread_self(), &own->clock);
	if (!index && pthread_create(&thread, NULL, keep_watch, NULL) == 0)
		pthread_detach(thread);
}

pid_t stall_watch(pid_t pid)
{
	pid_t before;

	if (!own && !pid)
		return 0;
	if (!own)
		enrol();
	before = __atomic_exchange_n(&own->pid, pid, __ATOMIC_ACQ_REL);
	if (!before)
		__atomic_store_n(&own->changes, own->changes + 1, __ATOMIC_RELAXED);
	/* The watchdog is writing the report, and will end the process. */
	if (before == ABANDONED) {
		for (;;)
			pause();
	}
	return before;
}
