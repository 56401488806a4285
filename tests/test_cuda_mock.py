"""Against a mock driver, for what needs calls to succeed: nesting, waits, graphs and handles."""

import re

import pytest

import cuda_builds
import harness

MILLISECOND = 1_000_000
PRELUDE = """import ctypes
from ctypes import byref, c_size_t as size, c_void_p as pointer
driver, runtime, worker = map(ctypes.CDLL, ["libcuda.so.1", "libcudart.so.13", "libworker.so"])
def kernel(name):
    handle = pointer()
    driver.cuModuleGetFunction(byref(handle), None, name.encode())
    return handle
def launch(handle, stream=0, grid=4): driver.cuLaunchKernel(handle, grid, 2, 1, 32, 1, 1, 0, pointer(stream), None, None)
"""
FIRST_LINE = 11


def trace(mock, source, *options):
    return harness.trace_source(PRELUDE + source, *options, env={"LD_LIBRARY_PATH": str(mock)})


def kernels(report):
    return {node.name: node.calls for node in report.find(kind="kernel")}


@pytest.mark.parametrize(
    "warm", ["", "library.launch_scale(), library.launch_fill()"], ids=["cold", "warm"]
)
def test_a_launch_through_both_layers_counts_once_and_has_its_name(mock, tmp_path, warm):
    path = cuda_builds.build_kernels(
        tmp_path / "libkernels.so", "-cudart", "none", "-Xlinker", mock / "libcudart.so.13"
    )
    source = f"""library = ctypes.CDLL({str(path)!r})
{warm}
ready()
for _ in range(10): library.launch_scale(), library.launch_fill()
"""
    report = trace(mock, source)
    assert kernels(report) == {"scale(float*, int)": 10, "void fill<double>(double*, double)": 10}
    node = report.one("scale(float*, int)")
    assert node.stack[-4:-1] == ["launch_scale", "cudaLaunchKernel", "cuLaunchKernel"]
    assert (node.grid, node.block, node.failed) == ([64, 1, 1], [256, 1, 1], 0)


def test_handles_made_while_tracing(mock):
    source = """ready()
one, other = pointer(), pointer()
driver.cuLibraryGetKernel(byref(one), None, b"_Z4gemmIfEvPT_")
driver.cuKernelGetFunction(byref(other), one)
launch(one), launch(other), launch(kernel("triton_fused_0"), 7), launch(kernel("bad"), grid=0)
os._exit(0)
"""
    report = trace(mock, source)
    assert kernels(report) == {"void gemm<float>(float*)": 2, "triton_fused_0": 1, "bad": 1}
    node = report.one("triton_fused_0")
    assert (node.grid, node.block, node.stream, node.failed) == ([4, 2, 1], [32, 1, 1], 7, 0)
    assert report.one("bad").failed == report["processes"][0]["gpu"]["failed_calls"] == 1


def test_an_older_handle_is_printed_until_its_name_can_be_validated(mock):
    source = """old = kernel("_Z3oldv")
junk = ctypes.cast(ctypes.create_string_buffer(b"no handle", 1024), pointer)
ready()
launch(old), time.sleep(0.3), kernel("first"), kernel("second"), launch(old), launch(junk), time.sleep(0.3)
print(hex(old.value), hex(junk.value))
"""
    report = trace(mock, source)
    old, junk = report.target_printed.split()
    assert kernels(report) == {
        f"<kernel handle {old}>": 1,
        "old()": 1,
        f"<kernel handle {junk}>": 1,
    }


REAL_HANDLES = """
class Handle(ctypes.Structure): _fields_ = [("tag", size), ("name", ctypes.c_char_p), ("rest", size * 64)]
"""


def test_older_handles_in_the_real_drivers_layout_are_named(mock):
    source = """handles = Handle(2, b"_Z3oldv"), Handle(1 + 2**32, b"triton_poi_0"), Handle(3, b"other"), Handle(2, b"_Zx")
ready()
for handle in handles: launch(byref(handle))
time.sleep(0.3)
"""
    names = sorted(kernels(trace(mock, REAL_HANDLES + source)))
    assert [name.split(" 0x")[0] for name in names] == ["<kernel handle"] * 2 + [
        "old()",
        "triton_poi_0",
    ]


def test_a_kernel_with_a_device_lambda_gets_the_drivers_name(mock, tmp_path):
    """nvcc keeps its handle in a variable, whose symbol holds the host's name for the kernel."""
    stub = "__device_stub__Z5applyIZ4mainEUnvhdl0_0_0_0_PFivE4main1_vEEvT_"
    (tmp_path / "kept.c").write_text(
        f'void *kept __asm__("_ZZL{len(stub)}{stub}vE8__handle"); void keep(void *handle) {{ kept = handle; }}'
        "int __cudaGetKernel(void); int use(void) { return __cudaGetKernel(); }"
    )
    harness.compile_c(
        tmp_path / "kept.c", tmp_path / "kept.so", "-shared", "-fPIC", mock / "libcudart.so.13"
    )
    source = f"""handle = Handle(2, b"_Z5applyIZ4mainEUlvE_EvT_")
ctypes.CDLL("{tmp_path}/kept.so").keep(byref(handle))
ready()
launch(byref(handle)), os._exit(0)
"""
    (name,) = kernels(trace(mock, REAL_HANDLES + source))
    assert name.startswith("void apply<main::{lambda()#1}>")


def test_waits_copies_and_allocations_by_line(mock):
    source = """def step():
    runtime.cudaMemcpyAsync(None, None, size(1000), 1, None), runtime.cudaMemcpyAsync(None, None, size(13), 1, None)
    runtime.cudaStreamSynchronize(None), runtime.cudaStreamSynchronize(None)
    driver.cuMemcpyDtoH_v2(None, None, size(4))
    driver.cuMemAlloc_v2(byref(pointer()), size(5 << 30)), driver.cuMemsetD32_v2(None, 0, size(10))
ready()
for _ in range(5): step()
"""
    report = trace(mock, source, "-o", "-")
    gpu = report["processes"][0]["gpu"]
    assert gpu["copies"]["host_to_device"] == {"calls": 5, "bytes": 5000}
    assert gpu["copies"]["device_to_host"] == {"calls": 5, "bytes": 20}
    assert gpu["copies"]["unknown"]["calls"] == 0
    assert (gpu["allocations"]["bytes"], gpu["memsets"]["bytes"], gpu["failed_calls"]) == (
        25 << 30,
        200,
        5,
    )
    inner = report.one("cuStreamSynchronize", "cuda")
    assert (inner.above.name, inner.above.kind, inner.calls) == (
        "cudaStreamSynchronize",
        "cuda",
        10,
    )
    assert inner.above.wait_ns_by_line[str(FIRST_LINE + 2)] >= 199 * MILLISECOND
    assert gpu["wait_ns"] == inner.above.total_ns + report.one("cuMemcpyDtoH_v2", "cuda").total_ns
    assert re.search(
        rf"Waiting for the GPU\n.*\n.* 10 .* from step \(<string>:{FIRST_LINE + 2}\).*\n.* 5 ",
        report.printed,
    )
    assert "copied host to device: 5.00 kB in 5 calls" in report.printed
    assert "gpu time" not in report.printed.lower()


def test_captured_launches_and_replays_show_as_what_they_are(mock):
    source = """ready()
handle, main, side, event = kernel("layer"), pointer(16), pointer(32), pointer(1)
driver.cuStreamBeginCapture_v2(main, 0)
launch(handle, 16), launch(handle, 48)
driver.cuEventRecord(event, main), driver.cuStreamWaitEvent(side, event, 0), launch(handle, 32)
driver.cuStreamEndCapture(main, None)
for _ in range(20): driver.cuGraphLaunch(pointer(1), main)
launch(handle, 32)
"""
    report = trace(mock, source, "-o", "-")
    assert [(node.stream, "captured" in node) for node in report.find("layer")] == [
        (16, True),
        (48, False),
        (32, True),
        (32, False),
    ]
    gpu = report["processes"][0]["gpu"]
    assert (gpu["launches"], gpu["captured_launches"], gpu["graph_replays"]) == (2, 2, 20)
    assert "captured, not run" in report.printed and "20 graph replays" in report.printed


def test_eight_threads_without_python_count_toward_their_step(mock):
    source = """def train_step():
    launch(handle), worker.launch_in_threads(handle, ctypes.c_long(5000))
ready()
handle = kernel("backward")
for _ in range(10): train_step()
"""
    report = trace(mock, source, "--step", "train_step", "-o", "-")
    foreign = [node for node in report.find("backward") if not node.caller]
    assert [(node.stack[0], node.calls) for node in foreign] == [("pt_autograd", 5000)] * 80
    assert [step["launches"] for step in report["processes"][0]["steps"]] == [40_001] * 10
    assert report["lost_events"] == 0
    assert re.search(r"400,010  backward\n", report.printed) and "median 40,001" in report.printed


def test_pythons_own_threads_keep_their_stacks_without_the_gil(mock, each_version):
    source = """import threading
def feed(handle):
    for _ in range(500): launch(handle)
ready()
threads = [threading.Thread(target=feed, args=[kernel(f"k{n}")], name=f"t{n}") for n in range(8)]
[thread.start() for thread in threads], [thread.join() for thread in threads], time.sleep(0.1)
"""
    report = harness.trace_source(
        PRELUDE + source, python=each_version, env={"LD_LIBRARY_PATH": str(mock)}
    )
    assert sorted(
        (node.name, node.stack[0], node.caller.caller.name, node.calls)
        for node in report.find(kind="kernel")
    ) == [(f"k{n}", f"t{n}", "feed", 500) for n in range(8)]
