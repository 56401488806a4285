"""Whole workloads under each observer, with untraced runs in between."""

from __future__ import annotations

import collections
import contextlib
import socket
import statistics
import subprocess
import time
from pathlib import Path
from typing import Dict, Iterator, List, Tuple

from measure import ENVIRONMENTS, SYSTEM_PYTHON, Target, print_table, running, spread, target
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
LOUDER = 10

# Observer and figure -> its value in each round.
Seen = Dict[Tuple[str, str], List[float]]


@contextlib.contextmanager
def started(name: str) -> Iterator[Target]:
    if name != "web_server":
        with target(WORKLOADS[name][0], name) as work:
            yield work
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    load = ["wrk", "-t1", "-c8", "-d1h", "--timeout", "1m", f"http://127.0.0.1:{port}/items?n=20"]
    with target(WORKLOADS[name][0], name, port) as work, running(load, stdout=subprocess.DEVNULL):
        yield work


def repeated(work: Target, size: int) -> list[float]:
    times = [work.seconds(size)]
    while sum(times) < LEAST_SECONDS:
        times.append(work.seconds(size))
    return times


def compare(work: Target, size: int, observers: dict[str, Observer], rounds: int) -> Seen:
    seen: Seen = collections.defaultdict(list)
    repeated(work, size)
    after = statistics.median(repeated(work, size))
    for name, observer in list(observers.items()) * rounds:
        with observer(work) as trace:
            start = time.perf_counter()
            times = repeated(work, size)
            elapsed = time.perf_counter() - start
        before, after = after, statistics.median(repeated(work, size))
        plain = (before + after) / 2
        seen[name, "slowdown"].append(statistics.median(times) / plain)
        seen[name, "cpu"].append(100 * trace.cpu_seconds / elapsed)
        seen[name, "megabytes"].append(trace.peak_megabytes)
        if name == "exact":
            nodes = trace.report["processes"][0]["nodes"]
            corrected = sum(node["total_ns"] for node in nodes if node["name"] == "timed_part")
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
                *(spread(seen["exact", figure]) for figure in figures),
                sum(seen["exact", "lost"]),
            ]
            for row, seen in results.items()
            if row in WORKLOADS
        ],
    )


def sampling(rounds: int) -> None:
    """At the usual rate the slowdown is below a machine's noise, so this samples faster."""
    observers = samplers(RATE * LOUDER)
    rows = []
    for name in installed():
        with started(name) as work:
            seen = compare(work, WORKLOADS[name][1], observers, 2 * rounds)
        cells = []
        for observer in observers:
            slowed = [100 * (ratio - 1) / LOUDER for ratio in seen[observer, "slowdown"]]
            cells.append(
                f"{spread(slowed)} + {statistics.median(seen[observer, 'cpu']) / LOUDER:.2f}"
            )
        rows.append([name, *cells])
    title = f"Percent of slowdown + percent of a core at {RATE} Hz, from {LOUDER} times that rate"
    print_table(title, ["workload", *observers], rows)
