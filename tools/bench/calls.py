"""What one traced Python call costs, and what a long run of them does to the tracer."""

from __future__ import annotations

import collections
import os
import signal
import time
from pathlib import Path

from measure import (
    ENVIRONMENTS,
    SYSTEM_PYTHON,
    Target,
    cpu_seconds,
    print_table,
    spread,
    target,
    traced,
)
from observers import cprofile

CALLS = 10_000
BACKLOG_EVENTS = 3_000_000


def microseconds(loop: Target, base: float) -> float:
    return (loop.seconds(CALLS) - base) / CALLS * 1e6


def call_row(name: str, python: object, rounds: int) -> list[str]:
    """Three copies of the loop take turns every few milliseconds, so that drift cancels out."""
    seen = collections.defaultdict(list)
    with target(python, "calls") as plain, target(python, "calls") as empty:
        with target(python, "calls") as ours:
            with traced("-p", empty.pid, "--empty-probes"), traced("-p", ours.pid) as trace:
                for _ in range(20 * rounds):
                    base = plain.seconds(CALLS)
                    with cprofile(plain):
                        seen["cProfile"].append(microseconds(plain, base))
                    seen["empty"].append(microseconds(empty, base))
                    seen["ours"].append(microseconds(ours, base))
                    seen["ratio"].append(seen["ours"][-1] / seen["empty"][-1])
    return [name, trace.report["processes"][0]["backend"], *map(spread, seen.values())]


def call_cost(rounds: int) -> None:
    pythons = {"Debian's 3.11": Path(SYSTEM_PYTHON)}
    for version in ("3.10", "3.12", "3.14"):
        pythons[f"conda-forge's {version}"] = ENVIRONMENTS / f"py{version}/bin/python"
    head = "CPython,back end,cProfile µs,empty probes µs,traced µs,traced / empty"
    rows = [call_row(name, path, rounds) for name, path in pythons.items() if path.exists()]
    print_table("The cost of a call", head.split(","), rows)


def long_run(rounds: int) -> None:
    rows = []
    with target(SYSTEM_PYTHON, "calls") as loop:
        for size in (1_000_000, 10_000_000):
            with traced("-p", loop.pid) as trace:
                loop.seconds(size)
            nodes = trace.report["processes"][0]["nodes"]
            counted = sum(node["calls"] for node in nodes if node["name"].endswith(".leaf"))
            rows.append(
                [
                    f"{size:,}",
                    f"{counted:,}",
                    trace.report["lost_events"],
                    f"{trace.peak_megabytes:.0f}",
                ]
            )
    head = ["calls made", "counted", "events lost", "peak MB"]
    print_table("A long run", head, rows)


def backlog_rate(work: Target, size: int, *options: object) -> float:
    """No target here makes events fast enough, so they pile up while the tracer is stopped."""
    with traced("-p", work.pid, "--buffer", "256M", *options) as trace:
        os.kill(trace.pid, signal.SIGSTOP)
        work.seconds(size)
        before = cpu_seconds(trace.pid)
        os.kill(trace.pid, signal.SIGCONT)
        time.sleep(1)
        spent = cpu_seconds(trace.pid) - before
    assert not trace.report["lost_events"] and spent < 0.9
    return float(2 * sum(node["calls"] for node in trace.report["processes"][0]["nodes"]) / spent)


def consumer(rounds: int) -> None:
    rows = []
    for name, size in [("calls", BACKLOG_EVENTS // 2), ("stdlib_mix", BACKLOG_EVENTS // 100_000)]:
        with target(SYSTEM_PYTHON, name) as work:
            cells = [
                spread([backlog_rate(work, size, *options) / 1e6 for _ in range(rounds)], 1)
                for options in ([], ["-o", "/dev/null", "--format", "capture"])
            ]
        rows.append([name, *cells])
    head = ["workload", "into the tree", "and into a capture"]
    print_table("Millions of events that the tracer takes in a second of one core", head, rows)
