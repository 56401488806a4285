"""The many ways in which a process can hold an interpreter, and be started, joined and left."""

import os
import re
import shutil
import signal
import socket
import sys
import sysconfig
import urllib.request
from pathlib import Path

import pytest

import harness
from harness import CASES, SYSTEM_PYTHON, Tracer, start, start_source, trace, trace_source

LIBPYTHON = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("INSTSONAME"))
PLAIN = CASES / "plain_calls.py"
LEAVES = "def leaf(): pass\nfor _ in range(100): leaf()"
SECOND = 1_000_000_000


def test_renamed_and_deleted(tmp_path):
    copy = shutil.copy(SYSTEM_PYTHON, tmp_path / "my server (v2)")
    target = start([copy, PLAIN])
    os.unlink(copy)
    harness.assert_case_holds(trace(target))


def test_in_other_namespaces():
    outer = start(
        ["unshare", "--pid", "--fork", "--mount-proc", SYSTEM_PYTHON, CASES / "children.py"]
    )
    (pid,) = harness.children(outer.pid)
    report = trace(outer, pid=pid)
    harness.assert_case_holds(report)
    assert report["processes"][0]["pid"] == pid


def test_from_inside_a_pid_namespace(tmp_path):
    command = [harness.TOOL, "-o", "-", "--format", "folded", "--", SYSTEM_PYTHON, "-c", LEAVES]
    result = harness.run(["unshare", "--pid", "--fork", "--mount-proc", *command])
    assert re.search(
        r"MainThread \(thread \d\);<module> \(<string>:1\);leaf \(<string>:1\) ", result.stdout
    )


def test_a_second_libpython_that_runs_nothing(tmp_path):
    embedder = harness.compile_c(harness.PROGRAMS / "embedder.c", tmp_path / "embedder")
    idle = [shutil.copy(LIBPYTHON, tmp_path / name) for name in ("before.so", "after.so")]
    script = tmp_path / "script.py"
    script.write_text(f"import ctypes\nctypes.CDLL({str(idle[1])!r})\n{PLAIN.read_text()}")
    harness.assert_case_holds(trace(start([embedder, script, idle[0], LIBPYTHON])))


def test_uwsgi_and_its_workers(tmp_path):
    (tmp_path / "site.wsgi").write_text(
        "def greeting(): return b'hello'\n"
        "def application(request, respond):\n"
        "    respond('200 OK', [])\n"
        "    return [greeting()]\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = f"uwsgi --plugin python3 --master --workers 2 --threads 2 --http-socket {address}"
    server = harness.spawn(
        [*command.split(), "--wsgi-file", tmp_path / "site.wsgi", "--logto", tmp_path / "log"]
    )
    harness.wait_for(lambda: len(harness.children(server.pid)) == 2)
    tracer = Tracer("-p", server.pid)
    for _ in range(40):
        assert urllib.request.urlopen(f"http://{address}").read() == b"hello"
    report = tracer.stop()
    assert (report.calls("greeting"), report.callers("greeting")) == (40, {"application"})
    assert len(report["processes"]) == 3


def test_exec_of_the_same_interpreter_is_exact_from_its_first_call():
    report = trace_source(f"os.execv(sys.executable, [sys.executable, '-Sc', {LEAVES!r}])")
    before, after = report["processes"]
    assert before["pid"] == after["pid"]
    assert report.one("leaf").process is after
    assert report.calls("leaf") == 100
    assert not report.warns("its calls in the first")


def test_exec_of_another_interpreter_states_what_was_missed(tmp_path):
    other = shutil.copy(SYSTEM_PYTHON, tmp_path / "python3")
    source = f"import time; time.sleep(2)\n{LEAVES}"
    report = trace_source(f"os.execv({str(other)!r}, ['python3', '-c', {source!r}])")
    assert report.calls("leaf") == 100
    assert report.warns("its calls in the first")


def test_several_processes_of_several_versions():
    pythons = harness.one_of_each_version()
    targets = [start_source(LEAVES, python) for python in pythons]
    tracer = Tracer("-p", targets[0].pid, "-p", ",".join(str(each.pid) for each in targets))
    for target in targets:
        target.communicate("go\n")
    report = tracer.finish()
    assert sorted((node.process["pid"], node.calls) for node in report.find("leaf")) == sorted(
        (target.pid, 100) for target in targets
    )


def test_children_that_were_there_at_attach_and_outlive_their_parent():
    source = """
def orphan(): pass
readable, writable = os.pipe()
if os.fork() == 0:
    os.close(writable), os.read(readable, 1), time.sleep(0.5), orphan()
else:
    ready()
"""
    assert trace_source(source).calls("orphan") == 1


def test_after_the_main_thread_has_exited():
    source = """
import ctypes, threading
def leaf(): pass
def survivor():
    while "Z" not in open(f"/proc/{os.getpid()}/stat").read().split()[2]: time.sleep(0.01)
    ready()
    for _ in range(100): leaf()
    os._exit(0)
threading.Thread(target=survivor).start()
ctypes.CDLL(None).syscall(60, 0)
"""
    report = trace_source(source)
    assert (report.calls("leaf"), report.callers("leaf")) == (100, {"survivor"})


def test_blocked_threads_show_their_stacks_and_names(python):
    source = """
import threading
lock = threading.Lock()
def stuck():
    arrived.set(), lock.acquire()
def worker(): stuck()
def main():
    print("ready", flush=True), time.sleep(100)  # ready()
arrived = threading.Event()
lock.acquire()
threading.Thread(target=worker, name="loader \\u00e9", daemon=True).start()
arrived.wait()
main()
"""
    report = Tracer("-p", start_source(source, python).pid, "-d", "300ms").finish()
    stuck, main = report.one("stuck"), report.one("main")
    assert stuck.stack == ["loader é", "_bootstrap", "_bootstrap_inner", "run", "worker", "stuck"]
    assert main.stack == ["MainThread", "<module>", "main"]
    assert stuck.calls == main.calls == 0
    assert stuck.total_ns == main.total_ns == report["duration_ns"] >= 0.3 * SECOND


def test_frames_open_at_either_end_are_clamped():
    source = """
def early():
    time.sleep(1), ready(), time.sleep(0.2)
def late():
    print(flush=True), time.sleep(100)
early(), late()
"""
    target = start_source(source)
    tracer = Tracer("-p", target.pid)
    harness.tell(target)
    target.stdout.readline()
    report = tracer.stop()
    early, late = report.one("early"), report.one("late")
    assert (early.calls, late.calls) == (0, 1)
    assert early.total_ns >= 0.2 * SECOND and late.total_ns > 0
    assert early.total_ns + late.total_ns <= report["duration_ns"]


def test_a_new_threads_name(each_version):
    source = """
import threading
thread = threading.Thread(target=time.sleep, args=(0.2,), name="prefetch")
thread.start(), thread.join()
"""
    report = trace_source(source, python=each_version)
    assert {node.name for node in report.find(kind="thread")} == {"MainThread", "prefetch"}


def test_a_command_is_traced_from_its_first_call(python):
    if python.root:
        command = ["sh", "-c", f"{sys.executable} -Sc '{LEAVES}'; true"]
    else:
        command = python.command("-Sc", LEAVES)
    report = harness.trace_command(*command)
    assert report.calls("leaf") == 100
    assert report.one("_install_external_importers").calls == 1


def test_a_script_as_the_command(tmp_path):
    script = tmp_path / "job"
    script.write_text(f"#!/usr/bin/env {SYSTEM_PYTHON}\n{LEAVES}")
    script.chmod(0o755)
    assert harness.trace_command(script).calls("leaf") == 100


@pytest.mark.parametrize(
    "source, status",
    [("raise SystemExit(7)", 7), ("import os; os.kill(os.getpid(), 9)", 137), ("pass", 0)],
)
def test_a_commands_status_is_ours(source, status):
    result = harness.tool("--", SYSTEM_PYTHON, "-c", source)
    assert result.returncode == status
    assert "Call tree" in result.stdout
    assert f"tracing {SYSTEM_PYTHON} (CPython 3." in result.stderr


def test_a_command_runs_as_the_sudo_user_with_none_of_our_descriptors():
    source = (
        "import os; print(os.getuid(), os.getgid(), os.getgroups(), os.listdir('/proc/self/fd'))"
    )
    env = {"SUDO_UID": "65534", "SUDO_GID": "65534"}
    result = harness.tool("-o", "/dev/null", "--", SYSTEM_PYTHON, "-c", source, env=env, cwd="/")
    assert result.stdout == "65534 65534 [65534] ['0', '1', '2', '3']\n"


def test_a_command_outlasts_the_duration():
    result = harness.tool(
        "-d", "200ms", "--", SYSTEM_PYTHON, "-c", "import time; time.sleep(2); exit(3)"
    )
    assert result.returncode == 3
    assert "Call tree" in result.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_trace_but_not_the_target(number):
    target = start_source("print('alive')")
    tracer = Tracer("-p", target.pid)
    tracer.process.send_signal(number)
    assert tracer.finish().one("<module>").calls == 0
    assert target.communicate("go\n")[0] == "alive\n"
