"""Starts targets and tracers, and reads reports, as a user's script would."""

import collections
import contextlib
import dataclasses
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
TOOL = os.environ.get("PYBPFTRACE", str(TESTS.parent / "build" / "pybpftrace"))
CASES = TESTS / "cases"
PROGRAMS = TESTS / "programs"
WORKLOADS = TESTS / "workloads"
ENVIRONMENTS = Path(os.environ.get("PYBPFTRACE_TEST_ENVIRONMENTS", "/var/cache/pybpftrace-tests"))
SYSTEM_PYTHON = "/usr/bin/python3"
TIMEOUT = 180
NARROWING = ("--only", "--skip", "--depth")
# Not sudo's: outputs would be written as its user, who cannot reach our temporary folders.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("SUDO_")}
ENVIRONMENT.update(PYTHONPATH=str(CASES), PYTHONDONTWRITEBYTECODE="1", LC_ALL="C.UTF-8")
ENVIRONMENT.pop("COLUMNS", None)

started = []


@dataclasses.dataclass(frozen=True)
class Python:
    source: str
    version: str
    path: str
    root: str = ""

    def __str__(self):
        return f"{self.source}-{self.version}"

    @property
    def minor(self):
        return int(re.match(r"3\.(\d+)", self.version)[1])

    def command(self, *arguments):
        """One in another root gets a mount namespace, in which the tests are at their own path."""
        if not self.root:
            return [self.path, *arguments]
        inside = f"{self.root}{TESTS}"
        script = f'mkdir -p "{inside}" && mount --bind "{TESTS}" "{inside}" && exec chroot "$@"'
        return ["unshare", "-m", "sh", "-c", script, "-", self.root, self.path, *arguments]


def find_pythons():
    yield Python("debian", Path(SYSTEM_PYTHON).resolve().name[len("python") :], SYSTEM_PYTHON)
    for prefix in sorted(ENVIRONMENTS.glob("py3.*")):
        yield Python("conda", prefix.name[2:], str(prefix / "bin/python"))
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for prefix in sorted(pyenv.glob("versions/3.*")):
        if version := re.fullmatch(r"(3\.([89]|1[0-5]))\.\d+(t?)", prefix.name):
            yield Python("pyenv", version[1] + version[3], str(prefix / "bin/python"))
    for root in sorted(ENVIRONMENTS.glob("debian*")):
        for path in sorted(root.glob("usr/bin/python3.*[0-9]")):
            yield Python(root.name, path.name[len("python") :], f"/usr/bin/{path.name}", str(root))


PYTHONS = list(find_pythons())


def one_of_each_version():
    return list({python.version: python for python in reversed(PYTHONS)}.values())


def python_named(name):
    found = [python for python in PYTHONS if str(python) == name]
    return found[0] if found else pytest.skip(f"no {name}: run tools/install-test-environments")


def environment(name):
    path = ENVIRONMENTS / name / "bin/python"
    return path if path.exists() else pytest.skip(f"no {name}: run tools/install-test-environments")


def spawn(command, env=None, **options):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, **options}
    process = subprocess.Popen(
        [str(word) for word in command],
        env={**ENVIRONMENT, **(env or {})},
        start_new_session=True,
        **options,
    )
    started.append(process)
    return process


def end_processes():
    while started:
        process = started.pop()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
            with contextlib.suppress(BrokenPipeError):
                stream.close()


def run(command, input="", **options):
    process = spawn(command, stderr=subprocess.PIPE, **options)
    printed, said = process.communicate(input, timeout=TIMEOUT)
    return subprocess.CompletedProcess(command, process.returncode, printed, said)


def tool(*arguments, **options):
    return run([TOOL, *arguments], **options)


def start(command, **options):
    """Starts a program that prints "ready" and then waits for a line."""
    target = spawn(command, **options)
    assert target.stdout.readline() == "ready\n"
    return target


def start_source(source, python=None, **options):
    """The same for source that calls ready(), or has it called first."""
    prelude = "import os, sys, time\nready = lambda: (print('ready', flush=True), input())\n"
    source = prelude + ("" if "ready()" in source else "ready()\n") + source
    return start(
        python.command("-c", source) if python else [SYSTEM_PYTHON, "-c", source], **options
    )


def tell(target):
    target.stdin.write("go\n")
    target.stdin.flush()


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def children(pid):
    return [int(word) for word in run(["pgrep", "-P", pid]).stdout.split()]


def breakpoints(pid):
    """The addresses at which the process's code differs from its files'."""
    changed = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions, offset, _, inode, *_ = line.split()
            if "x" not in permissions or inode == "0":
                continue
            start, end = (int(address, 16) for address in span.split("-"))
            with open(f"/proc/{pid}/map_files/{start:x}-{end:x}", "rb") as file:
                stored = os.pread(file.fileno(), end - start, int(offset, 16))
            loaded = os.pread(memory.fileno(), len(stored), start)
            if loaded != stored:
                changed += [start + n for n, (a, b) in enumerate(zip(loaded, stored)) if a != b]
    return changed


class Tracer:
    """A tracer whose probes are live."""

    def __init__(self, *options, prefix=()):
        self.folder = Path(tempfile.mkdtemp())
        self.path = self.folder / "report.json"
        command = [*prefix, TOOL, "-o", self.path, "-o", self.folder / "run.pbt", *options]
        self.narrowing = [
            word for pair in zip(options, options[1:]) if pair[0] in NARROWING for word in pair
        ]
        self.process = spawn(command, stderr=subprocess.PIPE)
        self.said = ""
        while "pybpftrace: tracing" not in self.said:
            line = self.process.stderr.readline()
            assert line, self.said
            self.said += line

    def finish(self):
        self.printed, said = self.process.communicate(timeout=TIMEOUT)
        assert self.process.returncode == 0, self.said + said
        written = self.path.read_text()
        # So every test is also one of captures.
        replayed = tool("report", self.folder / "run.pbt", "--format", "json", *self.narrowing)
        assert replayed.returncode == 0, replayed.stderr
        assert replayed.stdout.splitlines() == written.splitlines()
        report = Report(json.loads(written))
        report.printed, report.said = self.printed, self.said + said
        shutil.rmtree(self.folder)
        return report

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.finish()


def trace(target, *options, pid=None):
    """Runs a waiting target to its end under the tracer."""
    tracer = Tracer("-p", pid or target.pid, *options)
    printed, _ = target.communicate("go\n", timeout=TIMEOUT)
    assert target.returncode == 0
    report = tracer.finish()
    report.target_printed = printed
    return report


def trace_source(source, *options, python=None, **spawn_options):
    return trace(start_source(source, python, **spawn_options), *options)


def trace_command(*command, options=()):
    return Tracer(*options, "--", *command).finish()


class Node(dict):
    def __getattr__(self, name):
        return self[name]

    @property
    def short(self):
        return self["name"].rsplit(".", 1)[-1]

    def ancestors(self):
        node = self.above
        while node:
            yield node
            node = node.above

    @property
    def caller(self):
        """The nearest Python function above."""
        return next((node for node in self.ancestors() if node.kind == "python"), None)

    @property
    def stack(self):
        return [node.short for node in reversed([self, *self.ancestors()])]


class Report(dict):
    def __init__(self, fields):
        super().__init__(fields)
        self.nodes = []
        for process in self["processes"]:
            nodes = [Node(node) for node in process["nodes"]]
            for node in nodes:
                node.above = None if node.parent is None else nodes[node.parent]
                node.process = process
            self.nodes += nodes

    def find(self, name=None, kind=None):
        return [
            node
            for node in self.nodes
            if name in (None, node.name, node.short) and kind in (None, node.kind)
        ]

    def one(self, name=None, kind=None):
        (node,) = self.find(name, kind)
        return node

    def sum(self, field, name=None, kind=None):
        return sum(node.get(field, 0) for node in self.find(name, kind))

    def calls(self, name=None, kind=None):
        return self.sum("calls", name, kind)

    def callers(self, name, kind=None):
        return {node.caller.short if node.caller else "" for node in self.find(name, kind)}

    def warns(self, text):
        return any(text in warning for warning in self["warnings"])


def assert_case_holds(report):
    """Compares a report with what a program under cases/ printed that it should hold."""
    expected = json.loads(report.target_printed.splitlines()[-1])
    assert report["lost_events"] == 0
    for name, want in expected.get("calls", {}).items():
        calls = collections.Counter()
        for node in report.find(name, "python"):
            calls[node.file, node.line] += node.calls
        assert sorted(calls.values()) == (want if isinstance(want, list) else [want]), name
    for name, want in expected.get("parents", {}).items():
        assert report.callers(name, "python") == set(want), name
    for name, want in expected.get("native", {}).items():
        assert report.calls(name, "native") == want, name


def compile_c(source, output, *flags, compiler="cc"):
    result = run([compiler, "-O2", source, "-o", output, *flags])
    assert result.returncode == 0, result.stderr
    return output
