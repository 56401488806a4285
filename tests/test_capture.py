"""Captures, and `report`. harness.Tracer also replays the capture of every other test."""

import gzip
import json
import os
import shutil
import struct
import tempfile
import zlib
from pathlib import Path

import pytest

import harness
import tour
from harness import Report, tool

SAVED = harness.TESTS / "captures"
BUSY = "def leaf(): pass\nready()\nwhile True: leaf()"


def opened(path, *options):
    result = tool("report", path, "--format", "json", *options)
    assert result.returncode == 0, result.stderr
    return Report(json.loads(result.stdout))


def block_ends(data):
    ends = [16]
    while ends[-1] < len(data):
        ends.append(ends[-1] + 48 + struct.unpack_from("<I", data, ends[-1] + 36)[0])
    return ends


def test_without_privileges_it_renders_what_the_live_run_wrote(toured):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        (
            shutil.copy(toured.path("pbt"), folder / "in.pbt"),
            shutil.copy(harness.TOOL, folder / "tool"),
        )
        outputs = [word for ending in tour.ENDINGS for word in ("-o", f"out.{ending}")]
        result = harness.run(
            ["./tool", "report", "in.pbt", *outputs], cwd=folder, user=65534, group=65534
        )
        assert result.returncode == 0, result.stderr
        for ending in set(tour.ENDINGS) - {"pbt"}:
            assert (folder / f"out.{ending}").read_bytes() == toured.path(ending).read_bytes(), (
                ending
            )
        assert opened(folder / "out.pbt") == toured


@pytest.mark.parametrize("name", ["version-1-exact", "version-1-sample"])
def test_saved_captures_open_whole(name):
    def holds(then, now):
        if isinstance(then, dict):
            return all(key in now and holds(value, now[key]) for key, value in then.items())
        if isinstance(then, list):
            return len(then) == len(now) and all(map(holds, then, now))
        return then == now

    then = json.loads(gzip.decompress((SAVED / f"{name}.json.gz").read_bytes()))
    assert holds(then, opened(SAVED / f"{name}.pbt"))


@pytest.mark.parametrize("python, workload", [(None, "stdlib_mix.py"), ("torch", "torch_train.py")])
def test_a_call_takes_at_most_eight_bytes(tmp_path, python, workload):
    python = harness.environment(python) if python else harness.SYSTEM_PYTHON
    source = f"""import runpy, sys
for sys.argv[1:] in (["1"], ["10000"]): runpy.run_path("{workload}"), print("ready", flush=True)
"""
    target = harness.spawn([python, "-c", source], cwd=harness.WORKLOADS)
    assert "ready\n" in target.stdout
    report = harness.Tracer("-p", target.pid, "-d", "3", "-o", tmp_path / "a.pbt").finish()
    assert (tmp_path / "a.pbt").stat().st_size <= 8 * report.calls()


def test_a_killed_tracer_leaves_a_capture_that_opens(tmp_path):
    target, path = harness.start_source("def hang(): ready()\nhang()"), tmp_path / "a.pbt"
    tracer = harness.Tracer("-p", target.pid, "-o", path)
    harness.wait_for(lambda: opened(path)["duration_ns"] > 900e6)
    tracer.process.kill()
    report = opened(path)
    assert report.warns("cut short") and report.one("hang").total_ns == report["duration_ns"]


def test_a_full_disk_leaves_a_capture_that_opens(tmp_path):
    target = harness.start_source(BUSY)
    harness.tell(target)
    script = 'mount -t tmpfs -o size=300k none /mnt; "$0" -p $1 -d 3 -o /mnt/a.pbt; echo "status $?"; cp /mnt/a.pbt $2'
    result = harness.run(["unshare", "-m", "sh", "-c", script, harness.TOOL, target.pid, tmp_path])
    assert result.stderr.count("cannot write /mnt/a.pbt: No space left on device; free some") == 1
    assert result.stdout.endswith("status 1\n") and "leaf" in result.stdout
    report = opened(tmp_path / "a.pbt")
    assert report.warns("cut short") and report.calls("leaf") > 10000


def test_it_opens_up_to_its_last_whole_block_wherever_it_is_cut(tmp_path):
    data, path = (SAVED / "version-1-exact.pbt").read_bytes(), tmp_path / "a.pbt"
    ends, calls = block_ends(data), []
    for start, end in zip(ends[1:], ends[2:]):
        reports = []
        for size in (start, start + 20, start + 48, end - 1):
            path.write_bytes(data[:size])
            reports.append(opened(path))
        assert reports[0].warns("cut short") and reports.count(reports[0]) == 4
        calls.append(reports[0].calls())
    assert calls == sorted(calls) and calls[-1] > 0


def test_it_stops_at_its_limit_and_says_so(tmp_path):
    target = harness.start_source(BUSY)
    harness.tell(target)
    tracer = harness.spawn(
        [harness.TOOL, "-p", target.pid, "--max-size", "1M", "-o", tmp_path / "a.pbt"], stderr=-1
    )
    assert any("reached its limit" in line for line in tracer.stderr)
    assert opened(tmp_path / "a.pbt").warns("--max-size")
    assert (tmp_path / "a.pbt").stat().st_size < 1.3e6


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def with_version(data, version):
    head = data[:8] + struct.pack("<I", version)
    return head + struct.pack("<I", zlib.crc32(head)) + data[16:]


@pytest.mark.parametrize(
    "spoil, said",
    [
        (lambda data: b"", "empty, and so not a pybpftrace capture; make one with"),
        (lambda data: b'{"format": "pybpftrace", "version": 1}', "not a pybpftrace capture"),
        (gzip.compress, "not a pybpftrace capture"),
        (
            lambda data: with_version(data, 2),
            "version 2, and this pybpftrace reads up to version 1; upgrade",
        ),
        (lambda data: data[:10], "damaged in its header"),
        (lambda data: flip(data, 13), "damaged in its header"),
        (lambda data: data[:40], "cut short in its first block"),
        (lambda data: flip(data, 70), "damaged in its first block"),
        (lambda data: flip(data, block_ends(data)[2] + 36), "damaged after byte"),
        (lambda data: flip(data, len(data) - 9), "damaged after byte"),
        (lambda data: data + data, "damaged after byte"),
    ],
)
def test_a_bad_file_gets_a_clear_error_and_spoils_no_output(tmp_path, spoil, said):
    (tmp_path / "in.pbt").write_bytes(spoil((SAVED / "version-1-exact.pbt").read_bytes()))
    for name in ("old.json", "old.pbt"):
        (tmp_path / name).write_text("precious")
    result = tool("report", "in.pbt", "-o", "old.json", "-o", "old.pbt", cwd=tmp_path)
    assert result.returncode == 1 and "error: in.pbt is " in result.stderr and said in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["in.pbt", "old.json", "old.pbt"]
    assert (tmp_path / "old.json").read_text() == (tmp_path / "old.pbt").read_text() == "precious"


@pytest.mark.parametrize(
    "arguments, status, said",
    [
        (["report"], 2, "name one capture"),
        (["report", "a.pbt", "b.html"], 2, "a file to write goes after -o"),
        (["report", "absent.pbt"], 1, "cannot read absent.pbt: No such file"),
        (["report", "/"], 1, "Is a directory"),
        (["report", "a.pbt", "--max-size", "9999999999T"], 2, "is not a size"),
        (["diff", "a.pbt"], 2, "name two captures"),
        (["diff", "a.pbt", "b.pbt", "-o", "c.html"], 2, "text or JSON"),
    ],
)
def test_bad_usage(arguments, status, said):
    result = tool(*arguments)
    assert result.returncode == status and said in result.stderr


def test_steps_can_be_named_afterwards_and_it_reads_a_pipe():
    script = 'cat "$1" | "$0" report - --step launch --format json'
    result = harness.run(["sh", "-c", script, harness.TOOL, SAVED / "version-1-exact.pbt"])
    assert json.loads(result.stdout)["processes"][0]["step_summary"]["count"] == 30
