"""What --all costs a host: with many idle processes, and through many short-lived ones."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import SYSTEM_PYTHON, cpu_seconds, megabytes, print_table, running, traced

CONTAINERS, PROCESSES_EACH, SHORT_LIVED, IDLE_SECONDS = 20, 10, 10_000, 10
IDLE = f"""
import os, time
for _ in range({PROCESSES_EACH - 1}):
    if os.fork() == 0: time.sleep(1000)
print(flush=True), time.sleep(1000)
"""
# Each container has its own namespaces, and its own copy of the interpreter.
CONTAINER = ["unshare", "--pid", "--fork", "--mount", "--kill-child"]


def row(when: str, pid: int, cpu: str = "") -> list[object]:
    return [when, cpu, f"{megabytes(pid, 'VmRSS'):.0f}", len(os.listdir(f"/proc/{pid}/fd"))]


def measure_host() -> None:
    with contextlib.ExitStack() as stack, tempfile.TemporaryDirectory() as folder:
        for number in range(CONTAINERS):
            python = Path(folder, f"python3-{number}")
            python.write_bytes(Path(SYSTEM_PYTHON).read_bytes())
            python.chmod(0o755)
            container = stack.enter_context(
                running([*CONTAINER, python, "-c", IDLE], stdout=subprocess.PIPE)
            )
            assert container.stdout and container.stdout.readline()
        with traced("--all", "-o", f"{folder}/python.prom") as trace:
            time.sleep(8)
            before = cpu_seconds(trace.pid)
            time.sleep(IDLE_SECONDS)
            share = (cpu_seconds(trace.pid) - before) / IDLE_SECONDS
            rows = [row(f"{CONTAINERS * PROCESSES_EACH} idle processes", trace.pid, f"{share:.2%}")]
            for done in range(SHORT_LIVED):
                subprocess.run([SYSTEM_PYTHON, "-Sc", "1", str(done)], check=True)
                if done + 1 in (SHORT_LIVED // 10, SHORT_LIVED // 2, SHORT_LIVED):
                    rows.append(row(f"after {done + 1:,} short-lived ones", trace.pid))
    print_table("Always on", ["when", "of one core", "resident MB", "open files"], rows)


def in_own_namespace(rounds: int) -> None:
    subprocess.run(
        ["unshare", "--pid", "--fork", "--mount-proc", sys.executable, "-B", __file__], check=True
    )


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("run.py starts this in a PID namespace of its own")
    measure_host()
