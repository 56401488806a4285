"""Each refusal names its cause and a remedy, and `doctor` finds the same."""

import os
import shutil
import struct
import sys
import tempfile
from pathlib import Path

import pytest

import harness
from harness import SYSTEM_PYTHON, TOOL, start_source, tool

NOBODY = {"SUDO_UID": "65534", "SUDO_GID": "65534"}


def assert_refused(pid, *words, prefix=(), program=TOOL):
    traced = harness.run([*prefix, program, "-p", pid])
    doctor = harness.run([*prefix, program, "doctor", "-p", pid])
    assert (traced.returncode, doctor.returncode) == (1, 1)
    assert "pybpftrace: tracing" not in traced.stderr
    for word in words:
        assert word in traced.stderr
        assert word in doctor.stdout


@pytest.fixture
def public_folder():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def test_not_root(public_folder):
    copy = shutil.copy(TOOL, public_folder)
    prefix = ["setpriv", "--reuid", "65534", "--clear-groups"]
    assert_refused(start_source("").pid, "needs root", "sudo", prefix=prefix, program=copy)


@pytest.mark.parametrize("capability", ["SYS_ADMIN", "SYS_PTRACE"])
def test_a_missing_capability(capability):
    prefix = ["setpriv", "--bounding-set", f"-{capability.lower()}"]
    assert_refused(start_source("").pid, f"CAP_{capability}", "--cap-add", prefix=prefix)


def test_no_btf():
    prefix = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "-"]
    assert_refused(start_source("").pid, "no BTF", "CONFIG_DEBUG_INFO_BTF", prefix=prefix)


def test_no_such_process():
    assert_refused(4194305, "no such process: 4194305", "pgrep")


def test_not_python():
    assert_refused(harness.spawn(["sleep", "100"]).pid, "(sleep) is not Python", "pgrep")


def test_not_python_names_its_python_children():
    shell = harness.start(["sh", "-c", f"{SYSTEM_PYTHON} {harness.CASES}/deep.py; true"])
    assert_refused(shell.pid, "is not Python", f"-p {harness.children(shell.pid)[0]} ")


@pytest.mark.parametrize(
    "version, words",
    [
        (0x036300F0, ["3.99.0", "upgrade"]),
        (0x030C00F0, ["3.12.0", "differ"]),
        (0x030B00A1, ["3.11.0a1"]),
    ],
)
def test_an_unknown_version(tmp_path, version, words):
    symbols = harness.run(["objdump", "-T", SYSTEM_PYTHON]).stdout.splitlines()
    (address,) = [int(line.split()[0], 16) for line in symbols if line.endswith(" Py_Version")]
    sections = [
        line.split() for line in harness.run(["objdump", "-h", SYSTEM_PYTHON]).stdout.splitlines()
    ]
    (offset,) = [address - int(f[3], 16) + int(f[5], 16) for f in sections if f[1:2] == [".rodata"]]
    copy = shutil.copy(SYSTEM_PYTHON, tmp_path / "python3")
    with open(copy, "r+b") as file:
        file.seek(offset)
        assert struct.unpack("<I", file.read(4))[0] == sys.hexversion
        file.seek(offset)
        file.write(struct.pack("<I", version))
    assert_refused(harness.start([copy, harness.CASES / "deep.py"]).pid, *words)
    result = tool("--", copy, "-c", "print('ran')")
    assert (result.returncode, result.stdout) == (1, "")


def test_another_implementation(tmp_path):
    (tmp_path / "pypy.c").write_text(
        "int pause(void); void pypy_main_startup(void) {} int main(void) { pause(); }"
    )
    program = harness.compile_c(tmp_path / "pypy.c", tmp_path / "pypy", "-rdynamic")
    assert_refused(harness.spawn([program]).pid, "PyPy", "CPython 3.8 to 3.15")


def test_doctor_passes_a_healthy_process():
    result = tool("doctor", "-p", start_source("").pid)
    assert result.returncode == 0
    assert (
        "CPython 3." in result.stdout
        and "dispatch" in result.stdout
        and "FAIL" not in result.stdout
    )


@pytest.mark.parametrize(
    "arguments, hint",
    [
        ("", "-p PID"),
        ("-p abc", "not a process id"),
        ("-p 0", "not a process id"),
        ("4242", "-p 4242"),
        ("python3 train.py", "-- python3"),
        ("-p 1 -- true", "only one"),
        ("-p 1 -d soon", "500ms"),
        ("-p 1 -d 0", "500ms"),
        ("-p 1 -o report.doc", ".json"),
        ("-p 1 --format doc", "json"),
        ("-p 1 --buffer 3", "128K"),
        ("--frobnicate", "--help"),
    ],
)
def test_bad_usage(arguments, hint):
    result = tool(*arguments.split())
    assert result.returncode == 2
    assert hint in result.stderr


def test_a_command_that_is_not_found():
    result = tool("--", "no-such-python")
    assert result.returncode == 127
    assert "PATH" in result.stderr


@pytest.mark.parametrize("name", ["missing/report.json", "folder.json", "dangling.json"])
def test_an_unwritable_output_is_refused_before_anything_runs(tmp_path, name):
    (tmp_path / "folder.json").mkdir()
    (tmp_path / "dangling.json").symlink_to("missing/target")
    result = tool("-o", tmp_path / name, "--", SYSTEM_PYTHON, "-c", "print('ran')")
    assert (result.returncode, result.stdout) == (1, "")
    assert f"cannot write {tmp_path / name}" in result.stderr


def test_outputs_are_written_as_the_sudo_user(public_folder):
    pid = start_source("").pid
    protected = public_folder / "root.json"
    protected.write_text("root's")
    (public_folder / "link.json").symlink_to(protected)
    for name in ("root.json", "link.json"):
        assert tool("-p", pid, "-d", "1ms", "-o", public_folder / name, env=NOBODY).returncode == 1
    assert protected.read_text() == "root's"
    assert (
        tool("-p", pid, "-d", "1ms", "-o", public_folder / "new.json", env=NOBODY).returncode == 0
    )
    assert (public_folder / "new.json").stat().st_uid == 65534
    assert sorted(os.listdir(public_folder)) == ["link.json", "new.json", "root.json"]
