"""--only, --skip, --depth and --interval."""

import re

import pytest

import harness
from harness import trace_source

SOURCE = """
import shlex
def leaf(): time.sleep(0.01)
def middle(): leaf()
def wanted(): middle()
def other(): shlex.shlex("x")
def main(): wanted(), other()
ready()
main(), os._exit(0)
"""


def stacks(report):
    return {
        " ".join(node.stack[2:])
        for node in report.nodes
        if "main" in node.stack and not node.get("file", "").endswith("py")
    }


@pytest.mark.parametrize(
    "options, leaves",
    [
        ("--only middle", ["main wanted middle leaf sleep"]),
        ("--only shlex.py --depth 3", ["main other"]),
        ("--skip mid* --skip other --skip shlex.*", ["main wanted leaf sleep"]),
        ("--skip leaf --skip */shlex.py", ["main wanted middle", "main other"]),
        ("--depth 3", ["main wanted", "main other"]),
    ],
)
def test_narrowing(options, leaves):
    report = trace_source(SOURCE, *options.split())
    paths = [leaf.split() for leaf in leaves]
    assert stacks(report) == {" ".join(path[: n + 1]) for path in paths for n in range(len(path))}
    if "wanted" in leaves[0]:
        assert report.one("wanted").total_ns >= 9_000_000
    assert report.one("main").calls == 1


def test_intervals_print_what_is_new():
    source = """
def early(): pass
def late(): pass
for _ in range(11): early()
input()
for _ in range(22): late()
"""
    target = harness.start_source(source)
    tracer = harness.Tracer("-p", target.pid, "--interval", "200ms")
    harness.tell(target)
    first = ""
    while first.count("---\n") < 4 or "early" not in first:
        first += tracer.process.stdout.readline()
    harness.tell(target)
    parts = re.split(r"--- .* ---\n", first + tracer.process.stdout.read())
    report = tracer.finish()

    def printed_calls(name):
        return [
            int(found[1])
            for part in parts
            if (found := re.search(rf" (\d+)  [ │├└─]+{name} ", part))
        ]

    assert (sum(printed_calls("early")), sum(printed_calls("late"))) == (11, 22)
    assert not any("early  <" in part and "late  <" in part for part in parts)
    assert (report.calls("early"), report.calls("late")) == (11, 22)
