"""How much whole workloads slow down, and how near the corrected time is to the untraced one."""

from __future__ import annotations

import collections
from pathlib import Path

from measure import ENVIRONMENTS, SYSTEM_PYTHON, print_table, spread, target, traced

# Each size takes about a second.
WORKLOADS = [
    ("medium_calls", Path(SYSTEM_PYTHON), 100_000),
    ("torch_train", ENVIRONMENTS / "torch/bin/python", 12),
    ("jax_jit", ENVIRONMENTS / "jax/bin/python", 4000),
    ("keras_fit", ENVIRONMENTS / "keras/bin/python", 3),
    ("stdlib_mix", Path(SYSTEM_PYTHON), 5),
]


def row(workload: str, python: Path, size: int, rounds: int) -> list[str]:
    seen = collections.defaultdict(list)
    with target(python, workload) as work:
        for _ in range(rounds):
            before = work.seconds(size)
            with traced("-p", work.pid) as trace:
                ours = work.seconds(size)
            plain = (before + work.seconds(size)) / 2
            nodes = trace.report["processes"][0]["nodes"]
            corrected = (
                sum(node["total_ns"] for node in nodes if node["name"] == "timed_part") / 1e9
            )
            seen["cProfile"].append(work.seconds_under_cprofile(size) / plain)
            seen["traced"].append(ours / plain)
            seen["corrected"].append(corrected / plain)
            seen["attach"].append(trace.attach_seconds)
            seen["detach"].append(trace.detach_seconds)
    return [workload, *map(spread, seen.values())]


def slowdown(rounds: int) -> None:
    head = ["workload", "cProfile", "traced", "corrected", "attach s", "detach s"]
    rows = [row(*workload, rounds) for workload in WORKLOADS if workload[1].exists()]
    print_table("Whole workloads, as multiples of the untraced time", head, rows)


def sampling(rounds: int) -> None:
    """The cost is far below the machine's noise, so it is measured at 100 times the usual rate."""
    ratios = []
    with target(SYSTEM_PYTHON, "stdlib_mix") as work:
        for _ in range(rounds):
            plain = min(work.seconds(1) for _ in range(20))
            with traced("-p", work.pid, "--mode", "sample", "--rate", "9900"):
                ratios.append(min(work.seconds(1) for _ in range(20)) / plain)
    row = ["stdlib_mix", spread(ratios), spread([ratio - 1 for ratio in ratios])]
    print_table(
        "Sampling", ["workload", "at 9,900 Hz, as a multiple", "so at 99 Hz, in percent"], [row]
    )
