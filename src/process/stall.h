/*
 * Reading a target can wait for ever: its pages or files may lie on a FUSE or NFS mount that does
 * not answer, or behind a userfaultfd. No signal but SIGKILL ends such a wait, so a thread of its
 * own looks out for one.
 */
#pragma once

#include <sys/types.h>

/* It runs on the watchdog's thread, before that ends the process. The stuck thread never runs
 * again. */
typedef void stall_handler(void *context, const char *description);
void stall_set_handler(stall_handler *handle, void *context);

/* Says that the calling thread now works on a process, or with 0 on none. Returns the one before.
 */
pid_t stall_watch(pid_t pid);
