"""What one traced Python call costs, and what a long run of them does to the tracer."""

from __future__ import annotations

import collections
from pathlib import Path

from measure import ENVIRONMENTS, SYSTEM_PYTHON, print_table, spread, target, traced

CALLS = 100_000


def call_row(name: str, python: object, rounds: int) -> list[str]:
    seen = collections.defaultdict(list)
    with target(python, "calls") as loop:
        for _ in range(rounds):
            plain = loop.seconds(CALLS)
            profiled = loop.seconds_under_cprofile(CALLS) - plain
            # The quickest of a few, as the machine's noise only ever adds.
            with traced("-p", loop.pid, "--empty-probes"):
                empty = min(loop.seconds(CALLS // 5) for _ in range(10)) * 5 - plain
            with traced("-p", loop.pid) as trace:
                ours = min(loop.seconds(CALLS // 5) for _ in range(10)) * 5 - plain
            seen["cProfile"].append(profiled / CALLS * 1e6)
            seen["empty"].append(empty / CALLS * 1e6)
            seen["ours"].append(ours / CALLS * 1e6)
            seen["ratio"].append(ours / empty)
            seen["attach"].append(trace.attach_seconds)
            seen["detach"].append(trace.detach_seconds)
    return [name, trace.report["processes"][0]["backend"], *map(spread, seen.values())]


def call_cost(rounds: int) -> None:
    pythons = {"Debian's 3.11": Path(SYSTEM_PYTHON)}
    for version in ("3.10", "3.12", "3.14"):
        pythons[f"conda-forge's {version}"] = ENVIRONMENTS / f"py{version}/bin/python"
    head = "CPython,back end,cProfile µs,empty probes µs,traced µs,traced / empty,attach s,detach s"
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
            rate = 2 * size / trace.cpu_seconds / 1e6
            rows.append(
                [
                    f"{size:,}",
                    f"{counted:,}",
                    trace.report["lost_events"],
                    f"{trace.peak_megabytes:.0f}",
                    f"{rate:.0f}",
                ]
            )
    head = ["calls made", "counted", "events lost", "peak MB", "million events per CPU second"]
    print_table("A long run", head, rows)
