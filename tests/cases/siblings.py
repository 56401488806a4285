"""Forked workers that take turns on one CPU, and end one by one."""

import os

import case


def in_worker():
    os.sched_yield()


def body():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for worker in range(1, 9):
        if os.fork() == 0:
            for _ in range(100 * worker):
                in_worker()
            os._exit(0)
    for _ in range(8):
        os.wait()


case.run(body, calls={"in_worker": 3600})
