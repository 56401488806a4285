"""Runs the benchmarks. docs/performance.md says what each figure means."""

from __future__ import annotations

import argparse
import os
import platform

import always_on
import calls
import outputs
import workloads

import cuda

BENCHMARKS = {
    "calls": calls.call_cost,
    "long": calls.long_run,
    "consumer": calls.consumer,
    "workloads": workloads.slowdown,
    "cuda": cuda.launch_cost,
    "sampling": workloads.sampling,
    "captures": outputs.captures,
    "html": outputs.html,
    "always-on": always_on.in_own_namespace,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if set(options.names) - set(BENCHMARKS) or options.rounds < 2:
        parser.error("give known names, and at least 2 rounds")
    print(f"Linux {platform.release()}, {os.cpu_count()} CPUs, {options.rounds} rounds", flush=True)
    for name in options.names or BENCHMARKS:
        BENCHMARKS[name](options.rounds)


main()
