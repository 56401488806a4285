"""Whole workloads under each observer, with untraced runs in between."""

from __future__ import annotations

import collections
import contextlib
import math
import signal
import socket
import statistics
import subprocess
import time
from pathlib import Path
from typing import Dict, Iterator, List, Tuple

from measure import (
    ENVIRONMENTS,
    SYSTEM_PYTHON,
    Target,
    Trace,
    cpu_seconds,
    print_table,
    running,
    spread,
    target,
)
from observers import RATE, Observer, everyone, samplers

# Name -> its interpreter, and a size that spans a few samples.
WORKLOADS = {
    "torch_train": (ENVIRONMENTS / "torch/bin/python", 1),
    "jax_jit": (ENVIRONMENTS / "jax/bin/python", 150),
    "keras_fit": (ENVIRONMENTS / "keras/bin/python", 1),
    # From 3.12 cProfile sees every thread.
    "web_server": (ENVIRONMENTS / "py3.12/bin/python", 200),
    "medium_calls": (Path(SYSTEM_PYTHON), 8000),
    "stdlib_mix": (Path(SYSTEM_PYTHON), 2),
    "fib": (Path(SYSTEM_PYTHON), 4),
}
LEAST_SECONDS = 0.4
PAIRED_SECONDS = 1.2
LEAST_PAIRS = 4
SETTLED_SHARE = 0.3
MOST_SETTLING_ROUNDS = 8

# Observer and figure -> its value in each round.
Seen = Dict[Tuple[str, str], List[float]]


class LoadedTarget(Target):
    """A server whose client runs only while it is timed."""

    def __init__(self, process: subprocess.Popen[str], client: subprocess.Popen[str]) -> None:
        super().__init__(process)
        self.client = client

    def seconds(self, size: int) -> float:
        self.client.send_signal(signal.SIGCONT)
        seconds = super().seconds(size)
        self.client.send_signal(signal.SIGSTOP)
        return seconds


@contextlib.contextmanager
def started(name: str) -> Iterator[Target]:
    if name != "web_server":
        with target(WORKLOADS[name][0], name) as work:
            yield work
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    load = ["wrk", "-t1", "-c8", "-d1h", "--timeout", "1m", f"http://127.0.0.1:{port}/items?n=20"]
    with target(WORKLOADS[name][0], name, port) as work:
        with running(load, stdout=subprocess.DEVNULL) as client:
            yield LoadedTarget(work.process, client)


def repeated(work: Target, size: int) -> list[float]:
    times = [work.seconds(size)]
    while sum(times) < LEAST_SECONDS:
        times.append(work.seconds(size))
    return times


def settle(work: Target, size: int, trace: Trace) -> None:
    """Waits out a sampler's start: ours reads a library's symbols when a sample first lands in it."""
    for _ in range(MOST_SETTLING_ROUNDS):
        before = cpu_seconds(trace.pid)
        if sum(repeated(work, size)) * SETTLED_SHARE > cpu_seconds(trace.pid) - before:
            return


def compare(work: Target, size: int, observers: dict[str, Observer], rounds: int) -> Seen:
    seen: Seen = collections.defaultdict(list)
    repeated(work, size)
    after = statistics.median(repeated(work, size))
    for name, observer in list(observers.items()) * rounds:
        with observer(work) as trace:
            if name == "sample":
                settle(work, size, trace)
            start, spent = time.perf_counter(), -cpu_seconds(trace.pid)
            times = repeated(work, size)
            elapsed, spent = time.perf_counter() - start, spent + cpu_seconds(trace.pid)
        before, after = after, statistics.median(repeated(work, size))
        plain = (before + after) / 2
        seen[name, "slowdown"].append(statistics.median(times) / plain)
        seen[name, "cpu"].append(100 * spent / elapsed)
        seen[name, "megabytes"].append(trace.peak_megabytes)
        if name == "exact":
            nodes = trace.report["processes"][0]["nodes"]
            corrected = sum(node["total_ns"] for node in nodes if node["name"] == "timed_part")
            # A server's timed part only waits for its other threads.
            if not isinstance(work, LoadedTarget):
                seen[name, "corrected"].append(corrected / 1e9 / len(times) / plain)
            seen[name, "attach"].append(trace.attach_seconds)
            seen[name, "detach"].append(trace.detach_seconds)
            seen[name, "lost"].append(trace.report["lost_events"])
    return seen


def installed() -> list[str]:
    return [name for name, (python, _) in WORKLOADS.items() if python.exists()]


def footprint(seen: Seen, name: str) -> str:
    cpu, megabytes = (statistics.median(seen[name, figure]) for figure in ("cpu", "megabytes"))
    return f"{cpu:.1f}%, {megabytes:.0f} MB"


def slowdown(rounds: int) -> None:
    observers = everyone()
    outside = ["exact", *samplers(RATE)]
    results = {}
    for name in installed():
        with started(name) as work:
            size = WORKLOADS[name][1]
            results[name] = compare(work, size, observers, rounds)
            results[f"{name} ×10"] = compare(work, 10 * size, observers, rounds // 2 + 1)
    print_table(
        "Whole workloads, as multiples of the untraced time",
        ["workload", *observers],
        [
            [row, *(spread(seen[name, "slowdown"]) for name in observers)]
            for row, seen in results.items()
        ],
    )
    print_table(
        "The observer's own share of a core, and its peak memory",
        ["workload", *outside],
        [[row, *(footprint(seen, name) for name in outside)] for row, seen in results.items()],
    )
    figures = ["corrected", "attach", "detach"]
    print_table(
        "Exact mode",
        ["workload", "corrected / untraced", "attach s", "detach s", "events lost"],
        [
            [
                row,
                *(
                    spread(seen["exact", figure]) if seen["exact", figure] else ""
                    for figure in figures
                ),
                sum(seen["exact", "lost"]),
            ]
            for row, seen in results.items()
            if row in WORKLOADS
        ],
    )


def paired_slowdowns(watched: Target, plain: Target, size: int, rounds: int) -> list[float]:
    ratios: list[float] = []
    end = time.perf_counter() + rounds * PAIRED_SECONDS
    while time.perf_counter() < end or len(ratios) < rounds * LEAST_PAIRS:
        ratios.append(watched.seconds(size) / plain.seconds(size))
    return ratios


def sampler_cost(copies: list[Target], size: int, observer: Observer, rounds: int) -> str:
    """Each copy is the watched one for half of the time, as one may be the faster by chance."""
    middles, errors = [], []
    for watched, plain in (copies, copies[::-1]):
        with observer(watched) as trace:
            settle(watched, size, trace)
            ratios = paired_slowdowns(watched, plain, size, rounds)
        low, middle, high = statistics.quantiles(ratios, n=4)
        middles.append(middle)
        # The 95% interval of a median.
        errors.append(1.57 * (high - low) / math.sqrt(len(ratios)))
    return f"{100 * (statistics.geometric_mean(middles) - 1):.1f} ±{50 * math.hypot(*errors):.1f}"


def sampling(rounds: int) -> None:
    """A percent is below a machine's drift, so two copies of each workload take turns."""
    observers = samplers(RATE)
    rows = []
    for name in installed():
        with started(name) as first, started(name) as second:
            size, copies = WORKLOADS[name][1], [first, second]
            repeated(first, size), repeated(second, size)
            cells = [sampler_cost(copies, size, each, rounds) for each in observers.values()]
        rows.append([name, *cells])
    print_table(f"Percent of slowdown at {RATE} Hz", ["workload", *observers], rows)
