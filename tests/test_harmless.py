"""The target is left as it was, and who is not traced is not touched."""

import random
import subprocess
import time

import harness
from harness import Tracer, breakpoints, start_source

BUSY = """
import select
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def numbers():
    try: yield fib(10)
    finally: pass
ready()
rounds = 0
while not select.select([0], [], [], 0)[0]:
    assert sum(numbers()) == 55
    rounds += 1
print("right", rounds > 0)
"""


def definitions():
    script = "mount -t tracefs none /mnt && cat /mnt/uprobe_events"
    return harness.run(["unshare", "-m", "sh", "-c", script]).stdout


def test_two_hundred_rounds_of_attach_and_kill():
    target = start_source(BUSY)
    harness.tell(target)
    dice = random.Random(0)
    for round in range(200):
        tracer = harness.spawn([harness.TOOL, "-p", target.pid], stderr=subprocess.PIPE)
        # Most die with their probes live, and some on the way there.
        if round % 4:
            assert tracer.stderr.readline().startswith("pybpftrace: tracing")
        time.sleep(dice.uniform(0, 0.01 if round % 4 else 0.3))
        tracer.kill()
        if round % 20 == 19:
            tracer.wait()
    for tracer in harness.started[1:]:
        tracer.wait()
    # With no breakpoint left, it runs at its old speed.
    harness.wait_for(lambda: breakpoints(target.pid) == [])
    Tracer("-p", target.pid).stop()
    assert f"pybpftrace/p{tracer.pid}_" not in definitions()
    assert target.communicate("stop\n")[0] == "right True\n"


def test_a_definition_is_swept_only_once_its_tracer_is_gone():
    """The first process stands for a tracer that is halfway through writing one."""
    source = """import fcntl, os, sys
os.system("mount -t tracefs none /mnt")
file = os.open("/mnt/uprobe_events", os.O_WRONLY | os.O_APPEND)
fcntl.lockf(file, fcntl.LOCK_EX, 1, 0x1234)
os.write(file, f"p:pybpftrace/p{os.getpid()}_00001234_1 {sys.executable}:0\\n".encode())
print("ready", flush=True), input()
"""
    other = harness.start(["unshare", "-m", harness.SYSTEM_PYTHON, "-c", source])
    harness.trace_source("pass")
    assert f"pybpftrace/p{other.pid}_" in definitions()
    other.communicate("go\n")
    harness.trace_source("pass")
    assert f"pybpftrace/p{other.pid}_" not in definitions()


def test_a_process_that_is_not_traced_gets_no_breakpoint():
    source = "import _decimal\nready()"
    target, earlier = start_source(source), start_source(source)
    tracer = Tracer("-p", target.pid)
    later = start_source(source)
    assert breakpoints(target.pid)
    assert breakpoints(earlier.pid) == breakpoints(later.pid) == []
    tracer.stop()
    assert breakpoints(target.pid) == []
    assert f"pybpftrace/p{tracer.process.pid}_" not in definitions()


def test_a_forked_child_keeps_no_breakpoint():
    target = start_source(
        "import _decimal\nready()\nos.fork() or print(os.getpid(), flush=True)\ntime.sleep(100)"
    )
    tracer = Tracer("-p", target.pid)
    harness.tell(target)
    child = int(target.stdout.readline())
    assert breakpoints(child)
    tracer.process.kill()
    tracer.process.wait()
    harness.wait_for(lambda: breakpoints(child) == [])


def test_the_interpreters_general_functions_get_no_breakpoint():
    """Its built-in modules jump into them, and probes there would slow every program down."""
    target = start_source("import math\nready()")
    Tracer("-p", target.pid)
    addresses = breakpoints(target.pid)
    exports = harness.run(["nm", "-DS", "--defined-only", harness.SYSTEM_PYTHON]).stdout
    probed = {
        name
        for start, size, _, name in (
            line.split() for line in exports.splitlines() if line.count(" ") == 3
        )
        if any(0 <= address - int(start, 16) < int(size, 16) for address in addresses)
    }
    assert probed == {"_PyEval_EvalFrameDefault"}
