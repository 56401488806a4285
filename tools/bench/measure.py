"""Starting targets and observers, and summing up repeated measurements."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator, Sequence

ROOT = Path(__file__).resolve().parents[2]
TOOL = str(ROOT / "build/pybpftrace")
ENVIRONMENTS = Path(os.environ.get("PYBPFTRACE_TEST_ENVIRONMENTS", "/var/cache/pybpftrace-tests"))
SYSTEM_PYTHON = "/usr/bin/python3"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("SUDO_")}


@contextlib.contextmanager
def running(command: Sequence[object], **options: Any) -> Iterator[subprocess.Popen[str]]:
    words = [str(word) for word in command]
    with subprocess.Popen(words, text=True, env=ENVIRONMENT, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Target:
    """A workload that has warmed up, and runs its timed part each time that it is asked."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.pid = process.pid
        self.mode = "plain"

    def seconds(self, size: int) -> float:
        assert self.process.stdin and self.process.stdout
        print(self.mode, size, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


@contextlib.contextmanager
def target(python: object, workload: str, *arguments: object) -> Iterator[Target]:
    command = [python, "-B", Path(__file__).with_name("serve.py"), workload, *arguments]
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        warmed = Target(process)
        warmed.seconds(0)
        yield warmed


@dataclasses.dataclass
class Trace:
    pid: int
    attach_seconds: float
    detach_seconds: float = 0
    peak_megabytes: float = 0
    report: dict[str, Any] = dataclasses.field(default_factory=dict)


def cpu_seconds(pid: int) -> float:
    """It reads the clock that clock_getcpuclockid() would give, which counts ended threads too."""
    return time.clock_gettime(~pid << 3 | 2)


def megabytes(pid: int, field: str = "VmHWM") -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


@contextlib.contextmanager
def traced(*options: object) -> Iterator[Trace]:
    """The fields of the result that have defaults are filled in on leaving."""
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        start = time.perf_counter()
        with running([TOOL, "-o", output.name, *options], stderr=subprocess.PIPE) as tracer:
            assert tracer.stderr
            if not (line := tracer.stderr.readline()).startswith("pybpftrace: tracing"):
                raise RuntimeError(line)
            trace = Trace(tracer.pid, time.perf_counter() - start)
            yield trace
            trace.peak_megabytes = megabytes(tracer.pid)
            start = time.perf_counter()
            tracer.send_signal(signal.SIGINT)
            tracer.communicate()
            trace.detach_seconds = time.perf_counter() - start
        trace.report = json.loads(Path(output.name).read_text())


def spread(values: Sequence[float], digits: int = 2) -> str:
    """The median, and half the range between the quartiles."""
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:.{digits}f} ±{(high - low) / 2:.{digits}f}"


def print_table(title: str, head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """In Markdown, as docs/performance.md holds it."""
    cells = [[str(cell) for cell in row] for row in [head, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n### {title}\n")
    for row in cells:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |", flush=True)
