"""A little of everything that a report can hold. It needs the mock GPU driver."""

import ctypes
import gc
import os
import sys
import threading
import time
import zlib

MARKUP = '</script><img src=x onerror="window.hacked=1"><!--&amp;\\ é\x1b[31m'
driver = ctypes.CDLL("libcuda.so.1")
noise = os.urandom(1 << 16)


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20000))


def marked():
    spin(0.01)


marked.__code__ = marked.__code__.replace(co_name=MARKUP, co_qualname=MARKUP, co_filename=MARKUP)


def load(index):
    time.sleep(0.5 if index == 5 else 0.001)


def launch(kernel):
    driver.cuLaunchKernel(kernel, 4, 2, 1, 32, 1, 1, 0, None, None, None)


def train_step(index, kernel, launches):
    load(index)
    fib(6), marked(), zlib.compress(noise), gc.collect(0)
    for _ in range(launches):
        launch(kernel)
    driver.cuMemcpyDtoH_v2(None, None, ctypes.c_size_t(4096))


def hang():
    threading.Event().wait()


def main(steps=10, launches=3):
    threading.Thread(target=hang, name="waiter", daemon=True).start()
    print("ready", flush=True), input()
    kernel = ctypes.c_void_p()
    driver.cuModuleGetFunction(ctypes.byref(kernel), None, b"_Z4gemmIfEvPT_")
    for index in range(steps):
        train_step(index, kernel, launches)
    rival = threading.Thread(target=spin, args=[0.05], name="rival")
    rival.start(), spin(0.05), rival.join()
    if not os.fork():
        spin(0.1), os._exit(0)
    os.wait(), os._exit(0)


main(*map(int, sys.argv[1:]))
