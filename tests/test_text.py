"""The text report and the status line, on a terminal and off it; and folded stacks."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import termios
import unicodedata

import pytest

import harness
from harness import CASES, start, start_source, trace, trace_source

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def on_terminal(target, columns, *options):
    """What the tracer shows on a terminal while the target runs to its end."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    command = [harness.TOOL, "-p", target.pid, *options]
    harness.spawn(command, stdout=theirs, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while b"pybpftrace: tracing" not in shown:
        shown += os.read(ours, 65536)
    harness.tell(target)
    with contextlib.suppress(OSError):
        while data := os.read(ours, 65536):
            shown += data
    os.close(ours)
    return shown.decode()


def width(text):
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


@pytest.mark.parametrize("columns", [60, 80, 132])
@pytest.mark.parametrize("case", ["odd_names", "cancelled"])
def test_it_fits_the_terminal_and_shows_no_control_codes(case, columns):
    shown = on_terminal(start([harness.SYSTEM_PYTHON, CASES / f"{case}.py"]), columns)
    report = shown[shown.index("Functions that cost most") :]
    assert COLOUR.search(report)
    for line in COLOUR.sub("", report).split("\r\n"):
        assert width(line) <= columns
        assert line.isprintable()


def test_the_status_line_counts_and_warns():
    source = "def leaf(): pass\nend = time.time() + 1.5\nwhile time.time() < end: leaf()"
    shown = on_terminal(start_source(source), 100)
    assert re.search(r"\r\x1b\[K[\d.]+ s, [\d,]+ calls, estimated slowdown [\d.]+x \(high\)", shown)
    assert shown.count("pybpftrace: warning: the target") == 1


def test_it_leads_with_what_costs_most_and_folds_the_rest():
    source = """
def descend(depth): return descend(depth - 1) if depth else costly()
def ping(depth): return pong(depth) if depth else 0
def pong(depth): return ping(depth - 1), sum(range(20000))
def costly(): sum(range(30_000_000))
for n in range(300): exec(f"def tiny{n}(): pass")
ready()
descend(500), ping(200)
for n in range(300): globals()[f"tiny{n}"]()
"""
    report = trace_source(source, "-o", "-")
    functions, tree = report.printed.split("Functions that cost most\n")[1].split("Call tree\n")
    assert "costly" in functions.splitlines()[1]
    assert re.search(r" 501 .*descend \(recursive\)", tree)
    assert (tree.count("descend"), tree.count("ping"), tree.count("pong")) == (1, 2, 2), tree
    assert "MainThread" in tree and tree.count("tiny") < 30 and " more)" in tree
    assert "\x1b" not in report.printed + report.said


def test_threads_that_are_alike_share_a_tree_and_the_odd_one_shows():
    source = """
import threading
def idle(): time.sleep(100)
def deadlocked(): time.sleep(100)
for n in range(50): threading.Thread(target=idle, daemon=True).start()
threading.Thread(target=deadlocked, name="writer", daemon=True).start()
ready()
"""
    text = harness.tool("-p", start_source(source).pid, "-d", "100ms").stdout
    tree = text[text.index("Call tree") :]
    assert "50 threads: Thread-1 (idle)" in tree
    assert re.search(r"writer  thread \d+(\n.*){3}\n.*deadlocked", tree)


def test_folded_stacks_add_up_and_flamegraph_reads_them(tmp_path):
    path = tmp_path / "run.folded"
    report = trace(start([harness.SYSTEM_PYTHON, CASES / "odd_names.py"]), "-o", path)
    lines = path.read_text().splitlines()
    total = sum(int(line.rsplit(" ", 1)[1]) for line in lines)
    assert 0 <= total - report.sum("total_ns", kind="thread") <= len(lines)
    drawn = harness.run(["perl", FLAMEGRAPH, "--minwidth", "0", path])
    assert drawn.stderr == ""
    assert f"all ({total:,} samples" in drawn.stdout
    assert "a,b" in drawn.stdout and "посчитать" in drawn.stdout
