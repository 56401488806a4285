"""A target that is out to crash, hang, bloat or mislead the tracer."""

import json
import os
import shutil
import struct
import subprocess
import time

import pytest

import harness
from harness import PROGRAMS, Tracer, start_source, tell, trace_source

ESCAPE = "\x1b]0;owned\x07\x9b\u202e"
TIMED = ["/usr/bin/time", "-f", "peak %M"]


def megabytes(report):
    return int(report.said.split("peak ")[-1]) / 1024


@pytest.fixture
def library(tmp_path):
    return harness.compile_c(PROGRAMS / "plain.c", tmp_path / "libplain.so", "-shared", "-fPIC")


def test_no_name_puts_a_control_code_on_the_terminal(tmp_path):
    (tmp_path / "a.c").write_text("int work(void) { return 1; }")
    path = harness.compile_c(
        tmp_path / "a.c", tmp_path / f"lib{ESCAPE}.so", "-shared", f"-Wl,-soname,{ESCAPE}"
    )
    source = f"""import ctypes, threading # {ESCAPE}
def named(): ctypes.CDLL({str(path)!r}).work(), time.sleep(0.4), ctypes.CDLL({str(path)!r}).work()
named.__code__ = named.__code__.replace(co_qualname={ESCAPE!r}, co_filename={ESCAPE!r})
import_time = ctypes.CDLL(None).prctl(15, {ESCAPE!r}.encode())
ready()
thread = threading.Thread(target=named, name={ESCAPE!r})
thread.start(), thread.join()
"""
    formats = ["-o", "-", "-o", tmp_path / "a.folded", "-v", "--probe", "*owned*:work"]
    report = trace_source(source, *formats)
    assert report.printed.count(r"\x1b]0;owned\x07") >= 4
    for text in (report.printed, report.said, (tmp_path / "a.folded").read_text()):
        assert text.replace("\n", "").isprintable()


def test_past_the_limits_of_depth_and_names_it_says_so():
    source = """sys.setrecursionlimit(10**6)
def down(depth): return depth and down(depth - 1)
def long(): pass
long.__code__ = long.__code__.replace(co_qualname="x" * 10**7)
ready(), long(), down(100_000), long()
"""
    report = trace_source(source, "--depth", "5")
    assert report.one("x" * 1024 + "...").calls == 2
    assert report.warns("deeper than 65,536 frames")


def test_past_the_limit_of_nodes_it_says_so_and_stops_growing():
    source = """def left(depth): depth and (left(depth - 1), right(depth - 1))
def right(depth): depth and (left(depth - 1), right(depth - 1))
ready(), left(20)
"""
    target = start_source(source)
    tracer = Tracer("-p", target.pid, "--depth", "2", "--buffer", "128M", prefix=TIMED)
    tell(target)
    assert "limit of 1,000,000 nodes" in next(
        line for line in tracer.process.stderr if "limit" in line
    )
    report = tracer.finish()
    assert report.warns("limit of 1,000,000 nodes") and megabytes(report) < 1200


def test_frames_that_form_a_loop():
    source = """import ctypes
def looped():
    frame = ctypes.c_void_p.from_address(id(sys._getframe()) + 24).value
    ctypes.c_void_p.from_address(frame + 48).value = frame
    ready(), time.sleep(0.1), os._exit(0)
looped()
"""
    for mode in ("exact", "sample"):
        report = trace_source(source, "--mode", mode, "--depth", "3")
        assert mode == "sample" or report.warns("a stack was cut")


@pytest.mark.parametrize("seed", range(3))
def test_a_heap_full_of_rubbish(seed):
    """It overwrites words of its modules, types and dicts with one another's addresses, then stops."""
    source = f"""import ctypes, decimal, gc, os, random, ssl
dice, pause = random.Random({seed}), ctypes.CDLL(None).pause
victims = [id(each) for each in gc.get_objects() if isinstance(each, (type, dict, type(os), type(len)))]
values = victims + [0, 1, 2**31, 2**62, 2**64 - 1] * 500
words = [(dice.choice(victims) + 8 * dice.randrange(1, 7), dice.choice(values)) for _ in range(600)]
import json; print("ready", flush=True); print(json.dumps(words), flush=True); pause()
"""
    target = harness.start([harness.SYSTEM_PYTHON, "-c", source])
    words = json.loads(target.stdout.readline())
    time.sleep(0.2)
    with open(f"/proc/{target.pid}/mem", "wb", buffering=0) as memory:
        for address, value in words:
            os.pwrite(memory.fileno(), struct.pack("<Q", value), address)
    report = Tracer("-p", target.pid, "-d", "100ms", "--builtins", prefix=TIMED).finish()
    assert report.find("<module>") and megabytes(report) < 300 and target.poll() is None


def test_a_library_that_is_truncated_while_it_is_traced(library):
    source = f"import ctypes; ctypes.CDLL({str(library)!r})\nready(), time.sleep(0.7), os._exit(0)"
    target = start_source(source)
    tracer = Tracer("-p", target.pid, "--probe", "libplain:*")
    os.truncate(library, 100), tell(target)
    assert tracer.finish().calls("time.sleep") == 1


def test_a_sparse_file_with_endless_tables(library):
    size, count = 200 << 20, 1000
    source = f"import ctypes; ctypes.CDLL({str(library)!r})\nready(), os._exit(0)"
    data = bytearray(library.read_bytes())
    start, known = struct.unpack_from("<Q", data, 40)[0], struct.unpack_from("<H", data, 60)[0]
    assert start + 64 * known == len(data)
    data += struct.pack("<IIQQQQIIQQ", 0, 4, 2, 0, 1 << 20, size // 24 * 24, 0, 0, 8, 24) * count
    struct.pack_into("<H", data, 60, known + count)
    library.write_bytes(data), os.truncate(library, 2 * size)
    target = start_source(source)
    tracer = Tracer("-p", target.pid, "--probe", "libplain:*", prefix=TIMED)
    tell(target)
    report = tracer.finish()
    assert report.warns("tables are too large") and megabytes(report) < 1000


def test_a_symbol_that_demangles_to_terabytes(tmp_path):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    name = "_Z1f1aIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
    (tmp_path / "a.c").write_text(f"int {name}(void) {{ return 1; }}")
    path = harness.compile_c(tmp_path / "a.c", tmp_path / "libbomb.so", "-shared")
    source = f"import ctypes; call = getattr(ctypes.CDLL({str(path)!r}), {name!r})\nready(), call()"
    assert trace_source(source, "--probe", "libbomb:*").find(name)


def test_it_opens_nothing_outside_the_targets_root(tmp_path, library):
    """The places where CUDA's libraries are looked for hold links out of the root, a FIFO and a device."""
    python = harness.python_named("debian13-3.13")
    outside = shutil.copy(library, tmp_path / "secret.so")
    script = f"""mount -t tmpfs none "$0/opt"; cd "$0/opt"; mkdir lib
    ln -s {outside} lib/libcuda.so.1; ln -s ../../../../../../../../..{outside} lib/libcudart.so.13
    ln -s /proc/1/root{outside} lib/libnccl.so.2; mkfifo lib/libcudnn.so.9; mknod lib/libcublas.so.13 c 1 5
    mkdir -p "$0/proc"; mount -t proc none "$0/proc"; exec chroot "$0" "$1" -c 'print("ready", flush=True), input()'"""
    os.makedirs(f"{python.root}/opt", exist_ok=True)
    env = {"LD_LIBRARY_PATH": f"/opt/lib:/../../../../../../..{tmp_path}"}
    target = harness.start(["unshare", "-m", "sh", "-c", script, python.root, python.path], env=env)
    log = tmp_path / "strace"
    strace = ["strace", "-f", "-y", "-e", "trace=open,openat,openat2", "-o", log]
    Tracer("-p", target.pid, "-d", "100ms", "--probe", "secret:*", prefix=strace).finish()
    opened = [
        line for line in log.read_text().splitlines() if "= -1" not in line and "O_PATH" not in line
    ]
    assert "libnccl.so.2" in log.read_text()
    assert [
        line
        for line in opened
        if any(word in line for word in ("secret", "libcudnn.so.9>", "libcublas.so.13>"))
    ] == []


def test_memory_that_never_answers_ends_the_trace_with_its_report(tmp_path):
    """A function's description is moved to a page whose faults go to a userfaultfd that no one reads."""
    source = """import ctypes, fcntl, math, mmap, struct
page = mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE)
address = ctypes.addressof(ctypes.c_char.from_buffer(page))
faults = ctypes.CDLL(None).syscall(323, 0)
fcntl.ioctl(faults, 0xC018AA3F, struct.pack("3Q", 0xAA, 0, 0))
fcntl.ioctl(faults, 0xC020AA00, struct.pack("4Q", address, 4096, 1, 0))
def leaf(): pass
ready(), leaf()
ctypes.c_void_p.from_address(id(math.gamma) + 16).value = address
math.fresh = 1
time.sleep(100)
"""
    target = start_source(source)
    command = [harness.TOOL, "-p", target.pid, "--format", "json"]
    tracer = harness.spawn(command, stderr=subprocess.PIPE)
    tracer.stderr.readline(), tell(target)
    printed, said = tracer.communicate(timeout=90)
    assert tracer.returncode == 1 and f"process {target.pid} has taken" in said
    assert harness.Report(json.loads(printed)).calls("leaf") == 1 and target.poll() is None
