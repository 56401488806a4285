"""--mode sample, and --max-overhead, which falls back on it."""

import re
import shutil

import pytest

import harness
from harness import PROGRAMS, start, trace, trace_source

SAMPLE = ["--mode", "sample"]
CHURN = """
def numbers():
    for n in range(3): yield leaf(n)
def leaf(n): return n
def key(n): return leaf(n)
def first(): return sorted(numbers(), key=key)
def second():
    try: third()
    except KeyError: pass
def third(): raise KeyError
def main():
    end = time.process_time() + 0.7
    while time.process_time() < end: first(), second()
main(), os._exit(0)
"""
CHURN_CALLERS = {
    "numbers": {"first"},
    "leaf": {"numbers", "key"},
    "key": {"first"},
    "first": {"main"},
    "second": {"main"},
    "third": {"second"},
    "main": {"<module>"},
}


def test_a_known_split_comes_out_within_three_points():
    report = trace(
        start([harness.SYSTEM_PYTHON, PROGRAMS / "shares.py", 4]), *SAMPLE, "--rate", "997"
    )
    assert (report["mode"], report["processes"][0]["backend"]) == ("sample", "sample")
    samples = {name: report.sum("samples", name, "python") for name in ("most", "some", "least")}
    assert 3000 < sum(samples.values()) < 6000
    for name, share in {"most": 70, "some": 20, "least": 10}.items():
        assert abs(100 * samples[name] / sum(samples.values()) - share) < 3
    assert report.calls(kind="python") == 0


def test_no_stack_that_never_existed(python):
    report = trace_source(CHURN, *SAMPLE, "--rate", "5000", python=python)
    assert report.sum("samples", "main") > 1000
    for name, callers in CHURN_CALLERS.items():
        assert report.callers(name, "python") <= callers, name


def test_reused_addresses_get_their_own_names():
    source = """
for n in range(20):
    scope = {}
    exec(f"def made_{n}(): sum(range(3_000_000))", scope), scope[f"made_{n}"](), scope.clear()
"""
    report = trace_source(source, *SAMPLE, "--rate", "997")
    assert {node.name for node in report.find(kind="python")} >= {f"made_{n}" for n in range(20)}


def test_a_sample_in_a_library_ends_in_its_symbol():
    source = "import zlib\ndata = bytes(10_000_000)\ndef check():\n    for _ in range(200): zlib.crc32(data)\nready()\ncheck()"
    report = trace_source(source, *SAMPLE)
    node = max(report.find(kind="native"), key=lambda node: node.total_ns)
    assert (node.above.name, node.library) == ("check", "libz.so.1") and "crc32" in node.name


def test_probes_collections_and_the_gil_stay_exact(each_version):
    source = """
import gc, threading, zlib
def left(): zlib.adler32(b"x"), gc.collect()
def right(): zlib.adler32(b"x")
def hog(): sum(range(10_000_000))
ready()
for _ in range(25): left(), right(), right()
threads = [threading.Thread(target=hog) for _ in range(2)]
[thread.start() for thread in threads], [thread.join() for thread in threads], os._exit(0)
"""
    report = trace_source(source, *SAMPLE, "--probe", "libz:adler32", python=each_version)
    probed = {
        " ".join(node.stack[1:-1]): node.calls for node in report.find("adler32") if node.calls
    }
    assert probed == {"<module> left": 25, "<module> right": 50}
    assert (
        sum(
            node.calls
            for node in report.find(kind="gc")
            if node.generation == 2 and node.above.name == "left"
        )
        == 25
    )
    assert (report.sum("total_ns", kind="gil") > 20_000_000) == (
        not each_version.version.endswith("t")
    )


def test_waits_for_the_gil_by_the_thousand_are_estimated(tmp_path):
    """These threads sleep only for the GIL. How much of their queueing is for it varies with load."""
    source = """
import threading
sys.setswitchinterval(0.0002)
def spin():
    start = time.monotonic_ns()
    while time.monotonic() < end: sum(range(100))
    running, queued, _ = map(int, open("/proc/thread-self/schedstat").read().split())
    times.append((time.monotonic_ns() - start - running, queued))
ready()
end, times = time.monotonic() + 3, []
threads = [threading.Thread(target=spin) for _ in range(6)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(*map(sum, zip(*times)), flush=True), os._exit(0)
"""
    report = trace_source(source, *SAMPLE, "-o", tmp_path / "a.prom")
    assert report.warns("their time is an estimate")
    waited = report.sum("total_ns", kind="gil")
    off_cpu, queued = map(int, report.target_printed.split())
    assert 0.7 * (off_cpu - queued) < waited < 1.5 * off_cpu
    assert report.sum("gil_wait_ns", kind="gil") == pytest.approx(waited, rel=0.01)
    assert report.sum("samples", kind="gil") == 0
    assert max(report.find(kind="gil"), key=lambda n: n.total_ns).holder_thread == "Thread-N (spin)"
    metric = re.search(r"^pybpftrace_gil_wait\S+ (.*)", (tmp_path / "a.prom").read_text(), re.M)
    assert float(metric[1]) == pytest.approx(waited / 1e9, rel=0.01)


def test_frequent_young_collections_are_all_counted_and_some_placed():
    source = """
import gc
def collect():
    for _ in range(2000): gc.collect(0)
gc.disable(), ready(), collect(), os._exit(0)
"""
    report = trace_source(source, *SAMPLE)
    assert report.calls(kind="gc") == 2000
    assert {node.above.name for node in report.find(kind="gc")} == {"collect", "MainThread"}


def test_it_serves_an_interpreter_that_exact_mode_refuses(tmp_path):
    # Without this name, the way into generators by throw() cannot be found.
    copy = shutil.copy(harness.SYSTEM_PYTHON, tmp_path / "python3")
    copy.write_bytes(copy.read_bytes().replace(b"PyTraceBack_Here\0", b"PyTraceBack_Gone\0"))
    target = start([copy, PROGRAMS / "shares.py", 0.5])
    refusal = harness.tool("-p", target.pid)
    assert refusal.returncode == 1 and "--mode sample" in refusal.stderr
    assert trace(target, *SAMPLE).sum("samples", "most") > 10


def test_only_the_process_that_is_over_its_budget_moves_to_sampling():
    source = """
def leaf(): pass
def calm(): time.sleep(0.01)
def frantic():
    end = time.time() + 2
    while time.time() < end: leaf()
    os._exit(0)
if os.fork() == 0: frantic()
for _ in range(220): calm()
os.wait()
"""
    report = trace_source(source, "--max-overhead", "5")
    assert [process["backend"] for process in report["processes"]] == ["dispatch", "sample"]
    assert report.calls("calm") == 220 and report.calls("leaf") > 0
    assert report.sum("samples", "frantic") > 10
    assert report.warns("moved to sampling")
