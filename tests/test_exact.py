"""Counts and callers, on every interpreter."""

import collections
import concurrent.futures
import json
import os

import pytest

import harness
from harness import CASES, PROGRAMS, start, trace, trace_source

PLAIN_CASES = (
    "cancelled children code_reuse deep exceptions generators odd_names plain_calls siblings"
)
MILLISECOND = 1_000_000


def with_packages(python, tmp_path, *names):
    """An environment in which a Python without these packages borrows another's of its version."""
    if python.source == "pyenv" or "coverage" in names:
        donors = [f"py{python.version}/lib/python3*/site-packages", "py3.14/lib/*/site-packages"]
        folders = [path for glob in donors for path in harness.ENVIRONMENTS.glob(glob)]
        for name in names:
            if found := [folder / name for folder in folders if (folder / name).exists()]:
                (tmp_path / name).symlink_to(found[0])
    env = {"PYTHONPATH": f"{CASES}:{tmp_path}"}
    if harness.run(python.command("-c", f"import {', '.join(names)}"), env=env).returncode:
        pytest.skip(f"{python} has no {names}")
    return env


def test_the_matrix_is_whole():
    wanted = {f"3.{minor}" for minor in range(8, 16)} | {"3.13t", "3.14t"}
    if missing := wanted - {python.version for python in harness.PYTHONS}:
        pytest.skip(f"no CPython {sorted(missing)}: run tools/install-test-environments")
    assert len(harness.one_of_each_version()) >= len(wanted)


def test_the_cases(python):
    def check(case):
        report = trace(start(python.command(CASES / f"{case}.py")))
        harness.assert_case_holds(report)
        return report

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        report, *_ = pool.map(check, PLAIN_CASES.split())
    process = report["processes"][0]
    assert process["python"].startswith(f"3.{python.minor}.")
    assert process["python"].endswith("t") == python.version.endswith("t")
    older = "usdt" if python.source.startswith("debian") else "eval"
    assert process["backend"] == ("dispatch" if python.minor >= 11 else older)


# greenlet does not support 3.13's free-threaded build.
@pytest.mark.parametrize("python", [p for p in harness.PYTHONS if p.version != "3.13t"], ids=str)
def test_greenlets(python, tmp_path):
    env = with_packages(python, tmp_path, "greenlet")
    harness.assert_case_holds(trace(start(python.command(CASES / "greenlets.py"), env=env)))


def edges_under(report, root):
    def place(node):
        return f"{node.file}:{node.line}:{node.short}"

    edges = collections.Counter()
    for node in report.find(kind="python"):
        if node.calls and any(above.name == root for above in node.ancestors()):
            edges[f"{place(node.caller)} -> {place(node)}"] += node.calls
    return edges


@pytest.mark.parametrize(
    "workload",
    [("random_program", os.environ.get("PYBPFTRACE_TEST_SEED", "1")), ("standard_library",)],
    ids=lambda workload: workload[0],
)
def test_every_edge_equals_cprofiles(python, workload):
    report = trace(start(python.command(PROGRAMS / "profiled.py", *workload)))
    theirs = json.loads(report.target_printed)
    ours = edges_under(report, "measured_part")
    assert sum(theirs.values()) > 20_000
    assert {
        edge: (ours[edge], theirs.get(edge))
        for edge in {*ours, *theirs}
        if ours[edge] != theirs.get(edge)
    } == {}


def test_under_coverage(each_version, tmp_path):
    env = with_packages(each_version, tmp_path, "coverage")
    command = each_version.command("-m", "coverage", "run", CASES / "generators.py")
    harness.assert_case_holds(trace(start(command, env=env, cwd=tmp_path)))


def test_under_a_trace_function_in_python(each_version):
    source = """
def watch(frame, event, argument): return watch
def leaf(): yield
def outer():
    for _ in range(100): list(leaf())
sys.settrace(watch)
outer()
"""
    report = trace_source(source, python=each_version)
    assert (report.calls("leaf"), report.sum("resumes", "leaf")) == (200, 100)
    assert report.callers("leaf") == {"outer"}


def test_subinterpreters(each_version):
    source = """
try: import _interpreters as interpreters
except ImportError: import _xxsubinterpreters as interpreters
def outside(): pass
other = interpreters.create()
interpreters.run_string(other, "def inside(): yield")
ready()
for _ in range(20):
    interpreters.run_string(other, "for _ in range(50): list(inside())")
    outside()
interpreters.destroy(other)
"""
    report = trace_source(source, python=each_version)
    assert (report.calls("inside"), report.calls("outside")) == (2000, 20)
    assert report.callers("inside") == report.callers("outside") == {"<module>"}


def test_an_exception_ends_a_functions_time(python):
    source = """
def fails():
    time.sleep(0.02)
    raise AttributeError
class Shy:
    def __getattr__(self, name): fails()
def pauses(): yield
def catches():
    try: fails()
    except AttributeError: time.sleep(0.3)
    hasattr(Shy(), "missing"), time.sleep(0.3)
    generator = pauses()
    next(generator), time.sleep(0.3)
catches()
"""
    report = trace_source(source, python=python)
    assert report.calls("fails") == 2
    assert 40 * MILLISECOND < report.sum("total_ns", "fails") < 300 * MILLISECOND
    assert report.sum("total_ns", "pauses") < 200 * MILLISECOND
    assert report.one("catches").total_ns > 900 * MILLISECOND


def test_a_throw_that_is_the_first_event(each_version):
    source = """
def catcher():
    while True:
        try: yield
        except KeyError: pass
generator = catcher()
next(generator)
print("ready", flush=True), os.read(0, 3)  # ready()
generator.throw(KeyError)
os._exit(0)
"""
    node = trace_source(source, python=each_version).one("catcher")
    assert (node.calls, node.resumes) == (1, 1)


def test_runaway_recursion(each_version):
    source = """
entered = 0
def forever():
    global entered
    entered += 1
    forever()
try: forever()
except RecursionError: print(entered)
"""
    report = trace_source(source, python=each_version)
    # The eval back end also sees the call that the recursion limit turns away.
    refused = report["processes"][0]["backend"] == "eval"
    assert report.calls("forever") == int(report.target_printed) + refused


@pytest.mark.parametrize("name", ["conda-3.13", "conda-3.14", "conda-3.15"])
def test_a_running_jit_is_reported(name):
    source = "def leaf(n): return n\ndef loop():\n    for n in range(100_000): leaf(n)\nloop()"
    python = harness.python_named(name)
    assert trace_source(source, python=python, env={"PYTHON_JIT": "1"}).warns("PYTHON_JIT=0")
    plain = trace_source(source, python=python, env={"PYTHON_JIT": "0"})
    assert plain.calls("leaf") == 100_000
    assert not plain.warns("JIT")


def test_a_loop_that_was_compiled_before_attach_is_reported():
    source = """
def leaf(n): return n
def loop():
    for n in range(10**12):
        if n == 100_000: print("ready", flush=True)  # ready()
        leaf(n)
import ctypes
variable = ctypes.CDLL(None).getenv
variable.restype = ctypes.c_void_p
ctypes.memset(variable(b"PYTHON_JIT"), 0, 1)
loop()
"""
    # The variable is wiped, as in a build whose JIT is on by default.
    target = harness.start_source(
        source, harness.python_named("conda-3.14"), env={"PYTHON_JIT": "1"}
    )
    assert harness.Tracer("-p", target.pid, "-d", "200ms").finish().warns("JIT")


def test_ten_million_calls_lose_nothing():
    report = trace_source("def leaf(): pass\nfor _ in range(10_000_000): leaf()")
    assert (report.calls("leaf"), report["lost_events"]) == (10_000_000, 0)
