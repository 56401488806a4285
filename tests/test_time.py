"""Where time goes when a function is not simply running: GC, the GIL, waits, and slow steps."""

import json
import os
import re

import pytest

import harness
from harness import trace_source

MILLISECOND = 1_000_000
STATES = ["running_ns", "cpu_wait_ns", "gil_wait_ns", "blocked_ns"]


def function(report, name):
    (found,) = [each for each in report["processes"][0]["functions"] if each["name"] == name]
    return found


def test_every_collection_with_its_generation(python):
    source = """
import gc, json
def allocates():
    return [[] for _ in range(200_000)]
def asks():
    gc.collect(0), gc.collect(), gc.collect()
def counts(): return [each["collections"] for each in gc.get_stats()]
gc.disable()
ready()
before = counts()
gc.enable(), allocates(), gc.disable(), asks()
print(json.dumps([now - then for now, then in zip(counts(), before)]), flush=True)
os._exit(0)
"""
    report = trace_source(source, python=python)
    ours = [
        sum(node.calls for node in report.find(kind="gc") if node.generation == n) for n in range(3)
    ]
    assert ours == json.loads(report.target_printed)
    asked = {
        node.generation: node.calls for node in report.find(kind="gc") if node.caller.name == "asks"
    }
    assert asked == {0: 1, 2: 2}
    assert all(
        {"asks", "allocates"} & set(node.stack) and node.total_ns > 0
        for node in report.find(kind="gc")
        if node.generation == 2
    )


@pytest.mark.parametrize(
    "python", [p for p in harness.PYTHONS if not p.version.endswith("t")], ids=str
)
def test_a_wait_for_the_gil_names_its_holder(python):
    source = """
import threading
def hog():
    go.wait(), sum(range(20_000_000))
def victim():
    go.set(), time.sleep(0.02)
go = threading.Event()
thread = threading.Thread(target=hog, name="hogger")
thread.start()
ready()
victim(), thread.join()
"""
    report = trace_source(source, python=python)
    wait = max(
        (node for node in report.find(kind="gil") if "victim" in node.stack),
        key=lambda node: node.total_ns,
    )
    assert (wait.holder, wait.holder_thread, wait.name) == ("hog", "hogger", "GIL held by hog")
    assert wait.total_ns > 50 * MILLISECOND
    # Its retries, one every 5 ms, are one wait.
    assert wait.calls < wait.total_ns / (15 * MILLISECOND)
    assert function(report, "victim")["gil_wait_ns"] >= wait.total_ns


def test_time_splits_into_running_waiting_and_blocked():
    source = f"""
def spin():
    end = time.thread_time() + 0.2
    while time.thread_time() < end: sum(range(10000))
def sleeps(): time.sleep(0.2)
def crowded(): spin()
os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])
ready()
sleeps()
rival = os.fork()
while not rival: pass
crowded(), os.kill(rival, 9)
"""
    report = trace_source(source)
    sleeps, crowded = function(report, "sleeps"), function(report, "crowded")
    assert sleeps["blocked_ns"] > 190 * MILLISECOND > 10 * sleeps["running_ns"]
    assert crowded["cpu_wait_ns"] > 100 * MILLISECOND
    assert 150 * MILLISECOND < crowded["running_ns"] < 300 * MILLISECOND
    assert all(sum(node[state] for state in STATES) == node.total_ns for node in report.nodes)
    process = report["processes"][0]
    assert sum(part["total_ns"] for part in process["split"]) == process["nodes"][0]["total_ns"]
    assert {"python", "native", "blocked", "cpu_wait"} <= {
        part["kind"] for part in process["split"]
    }


def test_percentiles():
    source = "def varies(n): time.sleep(0.3 if n == 0 else 0.1 if n < 4 else 0.002)\nfor n in range(200): varies(n)"
    found = function(trace_source(source), "varies")
    assert 1.9 * MILLISECOND < found["p50_ns"] < 50 * MILLISECOND
    assert 95 * MILLISECOND < found["p99_ns"] < 290 * MILLISECOND < found["max_ns"]


def test_the_correction_and_its_uncertainty_are_stated():
    report = trace_source(
        "def leaf(): pass\ndef loop():\n    for _ in range(300_000): leaf()\nloop()", "-o", "-"
    )
    loop = report.one("loop")
    assert loop.overhead_ns > loop.total_ns
    assert (
        report["slowdown"] > 2
        and report["uncertainty_ns"] > 0
        and report.warns("uncertain by about")
    )
    assert (
        report.printed.index("overhead")
        < report.printed.index("Where the time went")
        < report.printed.index("Functions that")
    )


def test_a_stalled_event_loop_names_the_callback(each_version):
    source = """
import asyncio
def parse(): time.sleep(0.3)
async def rude(): parse()
async def polite(): await asyncio.sleep(0.4)
async def main(): await asyncio.gather(rude(), polite())
ready()
asyncio.run(main())
"""
    report = trace_source(source, "-o", "-", python=each_version)
    stall = report["processes"][0]["stalls"][0]
    assert (stall["callback"], stall["function"], stall["inside"], stall["count"]) == (
        "rude",
        "parse",
        "time.sleep",
        1,
    )
    assert "rude blocked the loop 1 time" in report.printed


PLANTED = """
import gc, threading
def load_batch(n): time.sleep(0.4 if n == 7 else 0.002)
def tidy_up(): gc.collect()
def hog():
    go.wait(), sum(range(30_000_000))
def train_step(n):
    if n == 14: tidy_up()
    if n == 21: go.set()
    time.sleep(0.01)
def train():
    for n in range(30): load_batch(n), train_step(n)
gc.disable()
garbage = [[] for _ in range(4_000_000)]
go = threading.Event()
threading.Thread(target=hog, name="checkpointer").start()
ready()
time.sleep(0.5), train(), os._exit(0)
"""


@pytest.mark.parametrize("name", ["conda-3.9", "debian-3.11", "conda-3.13"])
def test_each_planted_cause_of_a_slow_step_is_named(name):
    report = trace_source(
        PLANTED, "--step", "train_step", "-o", "-", python=harness.python_named(name)
    )
    steps = report["processes"][0]["steps"]
    assert len(steps) == report["processes"][0]["step_summary"]["count"] == 30
    assert re.fullmatch(
        r"load_batch, called from train, took .* blocked in time.sleep\.", steps[7]["cause"]
    )
    assert "garbage collection (generation 2), set off in tidy_up" in steps[14]["cause"]
    assert (
        "GIL" in steps[21]["cause"] and "thread checkpointer held it in hog" in steps[21]["cause"]
    )
    assert steps[0]["start_ns"] > 500 * MILLISECOND
    assert "Step 8 took" in report.printed


def test_a_step_function_that_never_returns_is_reported():
    assert trace_source("", "--step", "trian_step").warns("no function named trian_step")


def test_a_step_that_was_under_way_at_attach_is_not_the_shortest():
    source = """
def step(n): time.sleep(0.05), n or ready()
for n in range(5): step(n)
"""
    process = trace_source(source, "--step", "step")["processes"][0]
    assert process["step_summary"]["count"] == len(process["steps"]) == 5
    assert process["step_summary"]["min_ns"] == min(s["duration_ns"] for s in process["steps"][1:])
