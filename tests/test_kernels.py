"""The end-to-end core on Debian's older kernels, in QEMU."""

import base64
import gzip
import json
import shutil

import pytest

import harness
from harness import Report

GUEST_SECONDS = 900


def run_core(version, mock):
    if not (harness.ENVIRONMENTS / f"linux-{version}").exists():
        pytest.skip("run tools/install-test-environments")
    # The guest has a /tmp of its own.
    shared = shutil.copytree(
        mock, harness.TESTS.parent / f"build/mock-{version}", dirs_exist_ok=True
    )
    command = [
        "tools/in-guest",
        version,
        harness.SYSTEM_PYTHON,
        "-B",
        "tests/programs/core.py",
        shared,
    ]
    guest = harness.spawn(command, cwd=harness.TESTS.parent, stderr=-2)
    printed, _ = guest.communicate(timeout=GUEST_SECONDS)
    assert guest.returncode == 0, printed
    return json.loads(gzip.decompress(base64.b64decode(printed.split("results ")[1])))


def report_of_each(trace):
    whole = trace["report"]
    commands = {process["pid"]: process["command"] for process in whole["processes"]}
    for name, (pid, printed) in trace["targets"].items():
        family = [process for process in whole["processes"] if process["command"] == commands[pid]]
        report = Report({**whole, "processes": family})
        report.target_printed = printed
        yield name, report


@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_the_core(version, mock):
    results = run_core(version, mock)
    reports = dict(each for trace in results["exact"] for each in report_of_each(trace))
    toured = reports.pop("tour")
    assert len(reports) == 14
    for report in reports.values():
        harness.assert_case_holds(report)

    assert toured.calls("fib") == 250 and toured.calls("zlib.compress") == 10
    assert toured.one("void gemm<float>(float*)").calls == 30
    assert toured.one("hang").total_ns > 0 and toured.calls(kind="gc") >= 10
    assert len(toured["processes"][0]["steps"]) == 10
    assert any(node.holder == "spin" for node in toured.find(kind="gil"))

    assert Report(results["sample"]["report"]).sum("samples", "spin") > 20
    assert results["sample"]["breakpoints"] and results["sample"]["status"] is None
