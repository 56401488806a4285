"""The ways to watch a workload, ours and our peers'. Each is on for the length of a `with`."""

from __future__ import annotations

import contextlib
import functools
import signal
import subprocess
import time
from typing import Callable, ContextManager, Iterator, Sequence

from measure import ENVIRONMENTS, Target, Trace, megabytes, running, traced

Observer = Callable[[Target], ContextManager[Trace]]
RATE = 99
PEER_START_SECONDS = 0.7


def ours(*options: object) -> Observer:
    return lambda target: traced("-p", target.pid, *options)


@contextlib.contextmanager
def cprofile(target: Target) -> Iterator[Trace]:
    target.mode = "cprofile"
    yield Trace(target.pid, 0)
    target.mode = "plain"


@contextlib.contextmanager
def peer(command: Sequence[object], target: Target) -> Iterator[Trace]:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running([*command, "-p", target.pid], **quiet) as process:
        time.sleep(PEER_START_SECONDS)
        trace = Trace(process.pid, 0)
        yield trace
        if process.poll() is not None:
            raise RuntimeError(f"{command[0]} ended early")
        trace.peak_megabytes = megabytes(process.pid)
        process.send_signal(signal.SIGINT)
        process.wait()


def samplers(rate: int) -> dict[str, Observer]:
    """The peers run as they do by default, but for the rate; those not installed are left out."""
    peers = {
        "py-spy": ["record", "--rate", rate, "--format", "raw", "-o", "/dev/null"],
        "Austin": ["--interval", round(1e6 / rate), "-o", "/dev/null"],
    }
    found = {"sample": ours("--mode", "sample", "--rate", rate)}
    for name, options in peers.items():
        program = ENVIRONMENTS / name.lower() / "bin" / name.lower()
        if program.exists():
            found[name] = functools.partial(peer, [program, *options])
    return found


def everyone() -> dict[str, Observer]:
    exact: dict[str, Observer] = {
        "empty probes": ours("--empty-probes"),
        "exact": ours(),
        "cProfile": cprofile,
    }
    return {**exact, **samplers(RATE)}
