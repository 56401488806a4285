"""Traces programs/tour.py into every format, for the tests of each."""

import collections

import pytest

import harness

ENDINGS = "pbt txt folded html pstats pb.gz trace.json speedscope.json xplane.pb prom".split()
MARKUP = '</script><img src=x onerror="window.hacked=1"><!--&amp;\\ é\x1b[31m'
exact = pytest.mark.parametrize("toured", ["exact"], indirect=True, scope="session")


def start(mock, *arguments):
    command = [harness.SYSTEM_PYTHON, "tour.py", *arguments]
    return harness.start(command, cwd=harness.PROGRAMS, env={"LD_LIBRARY_PATH": str(mock)})


def trace(mock, folder, mode):
    options = ["--step", "train_step"] if mode == "exact" else ["--rate", "499"]
    for ending in ENDINGS:
        options += ["-o", folder / f"run.{ending}"]
    report = harness.trace(start(mock), "--mode", mode, *options)
    report.path = lambda ending: folder / f"run.{ending}"
    return report


def by_name(report, field):
    """A figure of each name, over all processes. A total counts once under recursion."""
    sums = collections.Counter()
    for node in report.nodes:
        is_repeat = any(above.name == node.name for above in node.ancestors())
        if node.kind != "thread" and not (is_repeat and field in ("total_ns", "overhead_ns")):
            sums[node.name] += node[field]
    return sums


def raw_times(report):
    return by_name(report, "total_ns") + by_name(report, "overhead_ns")
