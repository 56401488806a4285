"""The end-to-end core, for a slow machine: few tracers, each with several targets.

It runs inside a guest, and prints a line of JSON for test_kernels.py to judge.
"""

import base64
import gzip
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import harness  # noqa: E402
import tour  # noqa: E402

CASES = (
    "cancelled children code_reuse deep exceptions generators greenlets native_callables odd_names"
)
# Without uprobe_multi, attaching takes time by the square of the number of targets.
TARGETS_PER_TRACER = 3


def trace_together(targets):
    pids = ",".join(str(target.pid) for target in targets.values())
    tracer = harness.Tracer("-p", pids, "--step", "train_step")
    printed = {name: target.communicate("go\n")[0] for name, target in targets.items()}
    return {
        "report": tracer.finish(),
        "targets": {name: [target.pid, printed[name]] for name, target in targets.items()},
    }


def cases_and_tour(mock):
    pythons = [harness.SYSTEM_PYTHON, harness.environment("py3.9"), harness.environment("py3.14")]
    runs = [(pythons[0], case) for case in CASES.split()]
    runs += [(python, case) for python in pythons[1:] for case in ("exceptions", "generators")]
    targets = {
        f"{case} on {python}": harness.spawn([python, harness.CASES / f"{case}.py"])
        for python, case in runs
    }
    for target in targets.values():
        assert target.stdout.readline() == "ready\n"
    targets["tour"] = tour.start(mock)
    targets["pool"] = harness.start([harness.SYSTEM_PYTHON, harness.CASES / "siblings.py"])
    named = list(targets.items())
    return [
        trace_together(dict(named[first : first + TARGETS_PER_TRACER]))
        for first in range(0, len(named), TARGETS_PER_TRACER)
    ]


def sampled_then_killed():
    target = harness.start_source("import zlib\ndef spin():\n  while True: pass\nready(), spin()")
    harness.tell(target)
    report = harness.Tracer("--all", "--rate", "99", "-d", "2").finish()
    tracer = harness.Tracer("-p", target.pid)
    during = harness.breakpoints(target.pid)
    tracer.process.kill(), tracer.process.wait()
    harness.wait_for(lambda: not harness.breakpoints(target.pid))
    return {"report": report, "breakpoints": during, "status": target.poll()}


results = {"exact": cases_and_tour(sys.argv[1]), "sample": sampled_then_killed()}
print("results", base64.b64encode(gzip.compress(json.dumps(results).encode())).decode())
