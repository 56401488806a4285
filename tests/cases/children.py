"""Forked workers, threads, and a child that is not Python."""

import os
import subprocess
import threading

import case


def in_child():
    pass


def in_thread():
    pass


def repeat(function, times):
    for _ in range(times):
        function()


def body():
    subprocess.run(["true"], check=True)
    for _ in range(3):
        pid = os.fork()
        if pid == 0:
            repeat(in_child, 1000)
            os._exit(0)
        os.waitpid(pid, 0)
    threads = [threading.Thread(target=repeat, args=(in_thread, 5000)) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


case.run(body, calls={"in_child": 3000, "in_thread": 40000}, parents={"in_thread": ["repeat"]})
