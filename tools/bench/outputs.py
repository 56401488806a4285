"""How large a capture is, how fast it is read, and how fast a large HTML report opens."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Sequence

from measure import ROOT, SYSTEM_PYTHON, TOOL, print_table, running, spread, traced
from workloads import WORKLOADS, installed, started


def seconds_to_run(command: Sequence[object]) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return time.perf_counter() - start


def captures(rounds: int) -> None:
    rows = []
    for name in installed():
        with started(name) as work, tempfile.NamedTemporaryFile(suffix=".pbt") as capture:
            with traced("-p", work.pid, "-o", capture.name) as trace:
                work.seconds(5 * WORKLOADS[name][1])
            calls = sum(node["calls"] for node in trace.report["processes"][0]["nodes"])
            rows.append([name, f"{calls:,}", f"{os.path.getsize(capture.name) / calls:.1f}"])
    print_table("Captures", ["workload", "calls", "bytes a call"], rows)


def seconds_to_open(page: Path) -> float:
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={page.parent}/browser"]
    return seconds_to_run(["chromium", *flags, f"--screenshot={page}.png", page.as_uri()])


def html(rounds: int) -> None:
    """Up to the first picture, less the time that the browser takes for an empty page."""
    program = [SYSTEM_PYTHON, ROOT / "tests/programs/large_tree.py"]
    with tempfile.TemporaryDirectory() as name:
        page, empty = Path(name, "page.html"), Path(name, "empty.html")
        empty.write_text("")
        with running(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
            assert target.stdout and target.stdout.readline()
            command = [TOOL, "-p", target.pid, "-o", page]
            with running(command, stderr=subprocess.PIPE) as tracer:
                assert tracer.stderr and tracer.stderr.readline()
                target.communicate("go\n")
                tracer.communicate()
        seconds_to_open(empty)
        times = [seconds_to_open(page) - seconds_to_open(empty) for _ in range(rounds)]
        row = [f"{page.stat().st_size / 1e6:.1f}", spread(times)]
    print_table("An HTML report of 116,000 nodes", ["MB", "seconds to open"], [row])
