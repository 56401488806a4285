"""Calls from Python into other libraries, however they are bound."""

import re
import sysconfig

import pytest

import harness
from harness import CASES, PROGRAMS, Tracer, compile_c, start, start_source, trace, trace_source

INCLUDE = f"-I{sysconfig.get_path('include')}"
SHARED = ["-shared", "-fPIC"]
MILLISECOND = 1_000_000
USES_BOUND = """
import bound
def answer(): return 42
def work():
    counter = bound.Counter()
    for _ in range(50):
        bound.add(1, 2), counter.bump(), counter / 2, bound.call_back(answer)
        try: bound.fail()
        except RuntimeError: answer()
ready()
work()
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return compile_c(PROGRAMS / "plain.c", tmp_path_factory.mktemp("lib") / "libplain.so", *SHARED)


def native_calls(report, caller):
    calls = {}
    for node in report.find(kind="native"):
        if node.above.name == caller:
            calls[node.name] = calls.get(node.name, 0) + node.calls
    return calls


def test_the_callables_that_break_other_profilers(python):
    report = trace(start(python.command(CASES / "native_callables.py")), "--builtins")
    harness.assert_case_holds(report)
    assert report.one("Compiled").name == "<unknown module>.Compiled"


def test_functions_methods_and_operators_with_their_lines(python):
    source = """
import decimal, math, zlib
def work(two):
    for _ in range(30):
        math.sqrt(2), zlib.crc32(b"")
        math.sqrt(3), two.sqrt(), two / 3, 3 / two, two < 3, two == 3
        decimal.Decimal(1), sorted([1]), "".join([])
two = decimal.Decimal(2)
ready()
work(two)
"""
    report = trace_source(source, python=python)
    assert native_calls(report, "work") == {
        "math.sqrt": 60,
        "zlib.crc32": 30,
        "Decimal.sqrt": 30,
        "Decimal.__truediv__": 60,
        "Decimal.__lt__": 30,
        "Decimal.__eq__": 30,
        "decimal.Decimal": 30,
    }
    assert report.one("math.sqrt").call_lines == {"7": 30, "8": 30}
    assert report.one("math.sqrt").library.startswith("math")


def test_builtins_are_added_on_request(each_version):
    source = "def key(item): return item\ndef work():\n    for _ in range(9): sorted([1, 2], key=key), '-'.join('ab')\nwork()"
    report = trace_source(source, "--builtins", python=each_version)
    assert (report.calls("sorted"), report.one("str.join").calls) == (9, 9)
    assert report.one("key").stack[-3:] == ["work", "sorted", "key"]


def assert_bound_calls(report):
    assert native_calls(report, "work") == {
        "bound.Counter": 1,
        "bound.add": 50,
        "Counter.bump": 50,
        "Counter.__truediv__": 50,
        "bound.call_back": 50,
        "bound.fail": 50,
    }
    assert {node.above.short: node.calls for node in report.find("answer")} == {
        "call_back": 50,
        "work": 50,
    }
    assert report.one("bound.add").library == "bound.so"


def test_pybind11_with_exceptions(tmp_path):
    compile_c(PROGRAMS / "bound.cpp", tmp_path / "bound.so", *SHARED, INCLUDE, compiler="g++")
    assert_bound_calls(trace_source(USES_BOUND, cwd=tmp_path))


def test_nanobind_with_exceptions(tmp_path):
    path = harness.environment("jax")
    prefix = path.parent.parent
    (root,) = prefix.glob("lib/python3.12/site-packages/nanobind")
    includes = [
        f"-I{folder}"
        for folder in (
            root / "include",
            root / "ext/robin_map/include",
            prefix / "include/python3.12",
        )
    ]
    flags = [
        *SHARED,
        "-O1",
        "-std=c++17",
        "-DWITH_NANOBIND",
        *includes,
        root / "src/nb_combined.cpp",
    ]
    compile_c(PROGRAMS / "bound.cpp", tmp_path / "bound.so", *flags, compiler="g++")
    assert_bound_calls(
        trace_source(USES_BOUND, python=harness.Python("", "3.12", path), cwd=tmp_path)
    )


def test_cython(tmp_path):
    assert (
        harness.run(["cython3", PROGRAMS / "compiled.pyx", "-o", tmp_path / "c.c"]).returncode == 0
    )
    compile_c(tmp_path / "c.c", tmp_path / "compiled.so", *SHARED, INCLUDE)
    source = """
from compiled import triple, Box
def answer(): pass
def work():
    for _ in range(20): triple(1), box.open(answer), box + 1
box = Box()
ready()
work()
"""
    report = trace_source(source, cwd=tmp_path)
    assert native_calls(report, "work") == {
        "compiled.triple": 20,
        "Box.open": 20,
        "Box.__add__": 20,
    }
    assert report.one("answer").above.name == "Box.open"


def test_numpy():
    source = """
import numpy as np
def work(array):
    for _ in range(20): np.add(array, 1), np.sin(array), array / 2, array.copy(), np.zeros(2)
ready()
work(np.ones(3))
"""
    names = ["numpy.add", "numpy.sin", "ndarray.__truediv__", "ndarray.copy", "numpy.zeros"]
    assert native_calls(trace_source(source), "work") == dict.fromkeys(names, 20)


def test_ctypes_calls_go_by_the_symbol_behind_them(plain, each_version):
    source = f"""
import ctypes
library = ctypes.CDLL({str(plain)!r})
def work():
    for _ in range(20): library["plain_outer"](1), library["plain_inner"](1)
ready()
work()
"""
    report = trace_source(source, python=each_version)
    assert native_calls(report, "work") == {"plain_outer": 20, "plain_inner": 20}
    assert report.one("plain_outer").library == "libplain.so"


def test_greenlets_keep_their_own_native_calls():
    source = """
import greenlet, math
def left():
    for _ in range(40): math.sin(1), others[1].switch()
def right():
    while True: math.cos(1), others[0].switch()
others = [greenlet.greenlet(left), greenlet.greenlet(right)]
ready()
others[0].switch()
"""
    report = trace_source(source)
    assert native_calls(report, "left") == {"math.sin": 40, "greenlet.switch": 40}
    assert native_calls(report, "right") == {"math.cos": 40, "greenlet.switch": 40}


@pytest.mark.parametrize("module, call", [("_decimal", "Decimal(2).sqrt()"), ("math", "sqrt(2)")])
def test_a_module_imported_later_is_found_and_its_window_given(each_version, module, call):
    report = trace_source(
        f"import {module}\ntime.sleep(1)\nfor _ in range(10): {module}.{call}", python=each_version
    )
    assert report.calls("sqrt", "native") == 10
    (gap,) = [
        gap
        for gap in report["processes"][0]["untraced"]
        if "ecimal" in str(gap) or "math" in str(gap)
    ][:1]
    assert 0 < gap["duration_ns"] < 1000 * MILLISECOND
    assert report.warns(gap["library"])


def test_a_module_imported_at_the_very_end_is_not_passed_over_in_silence():
    report = trace_source("import _decimal\n_decimal.Decimal(2).sqrt()\nos._exit(0)")
    assert report.calls("sqrt") == 1 or report.warns("untraced")


def test_a_forked_child_gets_the_probes_too():
    source = """
import math
ready()
if os.fork() == 0:
    time.sleep(1)
    for _ in range(10): math.sqrt(2)
    os._exit(0)
os.wait()
"""
    report = trace_source(source)
    node = report.one("math.sqrt")
    assert node.calls == 10 and node.process is report["processes"][1]
    assert 0 < node.process["untraced"][0]["duration_ns"] < 1000 * MILLISECOND


def test_probe_counts_from_the_first_call_of_a_library_that_loads_later(plain):
    source = """
import ctypes
def often():
    for _ in range(30): library.plain_outer(1)
def seldom(): library.plain_inner(1)
ready()
library = ctypes.CDLL("libplain.so")
seldom(), often(), library.plain_in_thread()
"""
    env = {"LD_LIBRARY_PATH": str(plain.parent)}
    report = trace_source(source, "--probe", "libplain:*_inner", "-o", "-", env=env)
    probed = {
        node.caller and node.caller.name: node
        for node in report.find("plain_inner")
        if node.above.kind != "python"
    }
    assert {name: node.calls for name, node in probed.items()} == {
        "often": 60,
        "seldom": 1,
        None: 7,
    }
    assert probed["often"].call_lines == {"6": 60}
    section = report.printed[report.printed.index("Calls into libplain.so") :]
    assert re.search(r"60 .*plain_inner\n +from often \(<string>:6\)", section)
    assert section.index("from often") < section.index("from seldom")


def test_a_call_whose_end_is_unseen_is_an_upper_bound_not_zero(plain):
    source = f"import ctypes\nnap = ctypes.CDLL({str(plain)!r}).plain_nap\nready()\nfor _ in range(3): nap(20000)"
    report = trace_source(source, "--probe", f"{plain}:plain_nap")
    (node,) = [node for node in report.find("plain_nap") if node.above.kind == "native"]
    assert (node.calls, node.unseen_ends) == (3, 3)
    assert node.total_ns >= 59 * MILLISECOND


def test_probe_follows_an_indirect_function_to_its_versions():
    report = trace_source(
        "import math\nready()\nfor n in range(25): math.cos(n)", "--probe", "libm:cos"
    )
    assert report.one("math.cos").calls == 25
    assert [node.calls for node in report.find("cos") if node.library == "libm.so.6"] == [25]


def test_a_probe_that_matches_nothing_says_so():
    pid = start_source("").pid
    result = harness.tool("-p", pid, "--probe", "libc:no_such_*")
    assert (
        result.returncode == 1
        and "matches no function" in result.stderr
        and "nm -D" in result.stderr
    )
    assert Tracer("-p", pid, "--probe", "libnowhere:*").stop().warns("no such library")
    assert harness.tool("-p", pid, "--probe", "malloc").returncode == 2
