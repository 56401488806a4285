"""`diff`."""

import json
import re

import harness
import tour

SOURCE = """{padding}
def steady(): time.sleep(0.02)
def slowed(): time.sleep({seconds})
def {name}(): pass
def work():
    steady(), slowed()
    for _ in range({count}): {name}()
work()
"""


def changes(*arguments):
    result = harness.tool("diff", *arguments, "--format", "json")
    assert result.returncode == 0, result.stderr
    diff = json.loads(result.stdout)
    return diff, {change["name"]: change for change in diff["changes"]}


def test_whole_runs_are_compared_though_lines_have_moved(tmp_path):
    before, after = tmp_path / "before.pbt", tmp_path / "after.pbt"
    harness.trace_source(SOURCE.format(padding="", seconds=0.01, name="old", count=5), "-o", before)
    harness.trace_source(
        SOURCE.format(padding="\n\n", seconds=0.4, name="new", count=7), "-o", after
    )
    diff, found = changes(before, after)
    assert not diff["per_step"] and diff["changes"][0]["name"] == "time.sleep"
    assert found["slowed"]["calls"] == {"before": 1, "after": 1}
    assert found["slowed"]["total_ns"]["after"] > 4e8 > found["slowed"]["total_ns"]["before"]
    text = harness.tool("diff", before, after).stdout
    assert re.search(r"\+7 +0 +7  new \(new\)", text) and re.search(r"-5 +5 +0  old \(gone\)", text)
    assert re.search(
        r"Python functions whose total time changed most\n.*\n(.*\n)* +\+\d+ ms .* slowed", text
    )
    assert "No count or time changed." in harness.tool("diff", before, before).stdout


def test_runs_of_different_lengths_are_compared_step_for_step(mock, tmp_path):
    before, after = tmp_path / "before.pbt", tmp_path / "after.pbt"
    harness.trace(tour.start(mock, 4, 3), "-o", before)
    harness.trace(tour.start(mock, 5, 8), "-o", after)
    diff, found = changes(before, after, "--step", "train_step")
    assert (diff["per_step"], diff["before"]["steps"], diff["after"]["steps"]) == (True, 3, 4)
    for name in ("launch", "cuLaunchKernel", "void gemm<float>(float*)"):
        assert found[name]["calls"] == {"before": 3, "after": 8}
    assert found["zlib.compress"]["calls"] == {"before": 1, "after": 1}
    assert "Thread.start" not in found
    text = harness.tool("diff", before, after, "--step", "train_step").stdout
    assert re.search(
        r"Kernels whose count changed most, per step\n.*\n +\+5 +3 +8  void gemm", text
    )
    assert "\x1b" not in text
