"""Things go wrong around a trace. The target is unharmed, and the report is true."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import fleet
import harness
from harness import Tracer, start_source, tell, trace_source

PHASES = """
def leaf(): pass
def before():
    for _ in range({count}): leaf()
def inner(): leaf()
def after():
    for _ in range(100): inner()
def main():
    ready(), before(), ready(), after(), print("right")
main()
"""


def run_while_stopped(count, *options):
    target = start_source(PHASES.format(count=count))
    tracer = Tracer("-p", target.pid, *options)
    tracer.process.send_signal(signal.SIGSTOP)
    tell(target)
    assert target.stdout.readline() == "ready\n"
    tracer.process.send_signal(signal.SIGCONT)
    time.sleep(0.5)
    assert target.communicate("go\n")[0] == "right\n"
    report = tracer.finish()
    return report, {node.above.name: node for node in report.find("leaf")}


def test_a_stopped_tracer_holds_nothing_up_and_misses_nothing():
    report, leaves = run_while_stopped(50_000)
    assert (leaves["before"].calls, leaves["inner"].calls, report["lost_events"]) == (
        50_000,
        100,
        0,
    )


def test_an_overflow_is_counted_and_the_tree_recovers():
    report, leaves = run_while_stopped(50_000, "--buffer", "128K")
    assert 0 < 50_000 - leaves["before"].calls <= report["lost_events"] <= 3 * 50_000
    assert report.warns("events were lost") and report.warns("(MainThread) lost")
    assert leaves["inner"].calls == 100
    assert leaves["inner"].stack == ["MainThread", "<module>", "main", "after", "inner", "leaf"]


def test_a_target_killed_in_mid_call():
    target = start_source("def doomed(): print(flush=True), time.sleep(100)\nready(), doomed()")
    tracer = Tracer("-p", target.pid)
    tell(target), target.stdout.readline(), time.sleep(0.3), target.kill()
    report = tracer.finish()
    assert report.one("doomed").calls == report.one("time.sleep").calls == 1
    assert 0.29e9 < report.one("doomed").total_ns < report["duration_ns"]


def test_a_target_killed_during_attach():
    for delay in range(0, 500, 40):
        target = start_source("import ssl, decimal\nready()")
        tracer = harness.spawn(
            [harness.TOOL, "-p", target.pid, "--format", "json"], stderr=subprocess.PIPE
        )
        time.sleep(delay / 1000), target.kill(), target.wait()
        printed, said = tracer.communicate(timeout=30)
        if tracer.returncode:
            assert tracer.returncode == 1 and printed == ""
            assert re.search("has (just|already) ended|no such process", said), said
        else:
            assert harness.Report(json.loads(printed)).calls(kind="python") == 0


def test_a_target_that_is_still_freeing_its_memory_has_ended():
    target = start_source("ballast = [b'x' * 100_000 for _ in range(20_000)]\nready()")
    target.kill()
    while Path(f"/proc/{target.pid}/statm").read_text().split()[0] != "0":
        pass
    result = harness.tool("-p", target.pid)
    assert result.returncode == 1 and "has already ended" in result.stderr, result.stderr


def test_two_tracers_on_one_target():
    target = start_source(
        "import math\n" + PHASES.format(count=20_000).replace("pass", "math.sqrt(2)")
    )
    first, second = Tracer("-p", target.pid), Tracer("-p", target.pid)
    tell(target), target.stdout.readline()
    early = first.stop()
    assert target.communicate("go\n")[0] == "right\n"
    late = second.finish()
    assert early.calls("leaf") == early.calls("math.sqrt") == 20_000
    assert late.calls("leaf") == late.calls("math.sqrt") == 20_100


def test_a_thousand_threads_half_of_which_were_there_at_attach():
    source = """import threading
gate = threading.Barrier(1001)
def leaf(): pass
def work():
    gate.wait()
    for _ in range(20): leaf()
threads = [threading.Thread(target=work) for _ in range(1000)]
for thread in threads[:500]: thread.start()
ready()
for thread in threads[500:]: thread.start()
gate.wait()
for thread in threads: thread.join()
"""
    report = trace_source(source)
    assert [node.calls for node in report.find("leaf")] == [20] * 1000
    assert len(report.find(kind="thread")) == 1001 and report["lost_events"] == 0


def test_a_thread_for_each_request_does_not_fill_the_tree():
    source = """import threading
def handle(): pass
ready()
for _ in range(5000):
    thread = threading.Thread(target=handle)
    thread.start(), thread.join()
"""
    report = trace_source(source)
    assert report.calls("handle") == 5000 and len(report.find(kind="thread")) < 2100
    assert report.warns('counted together, under "later threads"')


def test_a_fork_storm():
    source = """def leaf(): pass
def storm(levels):
    leaf()
    children = [os.fork() or (storm(levels - 1), os._exit(0)) for _ in range(10 if levels else 0)]
    assert not any(os.waitpid(child, 0)[1] for child in children)
ready(), storm(3)
"""
    report = trace_source(source)
    assert report.calls("leaf") == len(report["processes"]) == 1111 and report["lost_events"] == 0


def test_a_reused_pid_is_another_process(tmp_path):
    """The second child takes the first one's pid, and then a stranger takes it."""
    source = """import os, sys
def first(): pass
def second(): pass
print("ready", flush=True), input()
for work in (first, second):
    with open("/proc/sys/kernel/ns_last_pid", "w") as file: file.write("4999")
    os.waitpid(os.fork() or (work(), os._exit(0)), 0)
print("done", flush=True), input()
"""
    stranger = """import os
with open("/proc/sys/kernel/ns_last_pid", "w") as file: file.write("4999")
def strange(): print(os.getpid())
os.waitpid(os.fork() or (strange(), exit()), 0)
"""
    host = fleet.Host(tmp_path)
    target = host.start(harness.SYSTEM_PYTHON, "-c", source)
    pid = harness.run([*host.prefix, "pgrep", "python"]).stdout.strip()
    tracer = host.tracer("-p", pid, "--buffer", "16M")
    os.kill(tracer.pid, signal.SIGSTOP)
    tell(target), target.stdout.readline()
    assert harness.run([*host.prefix, harness.SYSTEM_PYTHON, "-c", stranger]).stdout == "5000\n"
    os.killpg(tracer.process.pid, signal.SIGCONT), tell(target)
    report = tracer.finish()
    one, other = report.one("first").process, report.one("second").process
    assert one is not other and one["pid"] == other["pid"] == 5000 and not report.find("strange")


@pytest.mark.parametrize("name", ["a.json", "a.html", "a.trace.json"])
def test_a_full_disk_keeps_the_old_file_and_prints_the_report(name):
    script = """mount -t tmpfs -o size=8k none /mnt; echo old > /mnt/$1
    "$0" -o /mnt/$1 -- "$2" -c "import json; print('right')"; echo "status $?"; ls -A /mnt; cat /mnt/$1"""
    result = harness.run(
        ["unshare", "-m", "sh", "-c", script, harness.TOOL, name, harness.SYSTEM_PYTHON]
    )
    assert f"cannot write /mnt/{name}: No space left on device; free some space" in result.stderr
    assert result.stdout.startswith("right\n") and "Call tree" in result.stdout
    assert result.stdout.endswith(f"status 1\n{name}\nold\n")


@pytest.mark.parametrize(
    "options", [["-d", "1"], ["--interval", "100ms"], ["--format", "capture"]], ids=str
)
def test_a_closed_pipe_ends_the_trace_quietly(options):
    target = start_source(
        "import select\ndef leaf(): pass\nready()\nwhile not select.select([0], [], [], 0.001)[0]: leaf()\nprint('right')"
    )
    tell(target)
    tracer = harness.spawn([harness.TOOL, "-p", target.pid, *options], stderr=subprocess.PIPE)
    tracer.stdout.close()
    assert tracer.wait(30) == 0 and "error" not in tracer.stderr.read()
    assert harness.breakpoints(target.pid) == [] and target.communicate("\n")[0] == "right\n"
