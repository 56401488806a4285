"""A short, seeded run of each fuzzer. PYBPFTRACE_FUZZ_SECONDS makes it a long, unseeded one."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import cuda_builds
import harness


def capture_seeds(folder):
    """Each capture's blocks as one, in the form that fuzz/capture.c takes."""
    for path in (harness.TESTS / "captures").glob("*.pbt"):
        data, columns = path.read_bytes()[16:], [b""] * 7
        while data:
            *sizes, size = struct.unpack_from("<8I", data, 8)
            unpacked = subprocess.run(
                ["zstd", "-d"], input=data[48 : 48 + size], capture_output=True
            ).stdout
            for index, length in enumerate(sizes):
                columns[index], unpacked = columns[index] + unpacked[:length], unpacked[length:]
            data = data[48 + size :]
        (folder / path.name).write_bytes(struct.pack("<7I", *map(len, columns)) + b"".join(columns))


def library_seeds(folder):
    cuda_builds.build_mock(folder)
    harness.compile_c(harness.PROGRAMS / "plain.c", folder / "plain.so", "-shared", "-fPIC")


def interpreter_seeds(folder):
    shutil.copy(harness.SYSTEM_PYTHON, folder)


def text_seeds(folder):
    seeds = [
        "_ZN2at6native5applyIfEEvPT_",
        f"0::/kubepods/crio-{'a' * 64}.scope\n",
        "[::1]:9464",
        "1.5h",
        "é\u202e名\x1b[",
    ]
    for index, seed in enumerate(seeds):
        (folder / str(index)).write_text(seed)


@pytest.mark.parametrize(
    "fuzzer, add_seeds, runs",
    [
        ("capture", capture_seeds, 1500),
        ("elf", library_seeds, 3000),
        ("elf", interpreter_seeds, 20),
        ("text", text_seeds, 20000),
        ("objects", lambda folder: (folder / "zeros").write_bytes(b"\1" * 2048), 20000),
    ],
    ids=["capture", "library", "interpreter", "text", "objects"],
)
def test_it_finds_nothing(tmp_path, fuzzer, add_seeds, runs):
    add_seeds(tmp_path)
    seconds = os.environ.get("PYBPFTRACE_FUZZ_SECONDS")
    limits = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={runs}"]
    largest = max(4096, *(path.stat().st_size for path in tmp_path.iterdir()))
    command = [
        Path(harness.TOOL).with_name(f"fuzz-{fuzzer}"),
        *limits,
        f"-max_len={largest}",
        "-timeout=30",
        ".",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0 and "Done " in result.stderr, result.stderr[-6000:]
