"""NVIDIA's real libraries. With no GPU their calls fail, but they are made all the same."""

import os
import shutil

import pytest

import cuda_builds
import harness
from harness import trace_source

SCALE, FILL = "scale(float*, int)", "void fill<double>(double*, double)"
# A machine that has a GPU behaves as one that has none.
NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    rpath = ["-Xlinker", f"-rpath={cuda_builds.library('libcudart').parent}"]
    return {
        "shared": cuda_builds.build_kernels(folder / "libshared.so", "-cudart", "shared", *rpath),
        "static": cuda_builds.build_kernels(folder / "libstatic.so", "-cudart", "static"),
        "per-thread": cuda_builds.build_kernels(
            folder / "libthread.so", "-cudart", "shared", "--default-stream", "per-thread", *rpath
        ),
    }


def loading(path):
    return f"import ctypes\nlibrary = ctypes.CDLL({str(path)!r})\n"


def test_launches_show_under_the_function_that_made_them(builds, each_version):
    source = """def forward(): library.launch_scale()
def backward(): library.launch_scale(), library.launch_scale()
ready()
for _ in range(100): forward(), backward()
"""
    report = trace_source(
        loading(builds["shared"]) + source, "-o", "-", python=each_version, env=NO_GPU
    )
    launches = report.find("cudaLaunchKernel", "cuda")
    assert {node.caller.name: node.call_lines for node in launches} == {
        "forward": {"5": 100},
        "backward": {"6": 200},
    }
    assert all(node.library.startswith("libcudart.so") for node in launches)
    assert report.calls(kind="kernel") == report.calls(SCALE) == 300
    assert report.printed.split("Call tree")[1].count("cudaLaunchKernel") == 2


@pytest.mark.parametrize(
    "warm", ["", "library.launch_scale(), library.launch_fill()"], ids=["cold", "warm"]
)
@pytest.mark.parametrize("build", ["shared", "static", "per-thread"])
def test_kernels_have_names_sizes_and_streams(builds, build, warm):
    source = f"{warm}\nready()\nlibrary.launch_scale(), library.launch_fill(), library.launch_configured()"
    report = trace_source(loading(builds[build]) + source, env=NO_GPU)
    default = 2 if build == "per-thread" else 0
    assert [
        (node.name, node.grid, node.block, node.stream, node.calls, node.failed)
        for node in report.find(kind="kernel")
    ] == [
        (SCALE, [64, 1, 1], [256, 1, 1], default, 1, 1),
        (FILL, [2, 3, 4], [5, 6, 7], 0x1234, 1, 1),
        (SCALE, [8, 9, 1], [32, 1, 1], default, 1, 1),
    ]


@pytest.mark.parametrize("build", ["shared", "static"])
def test_copies_and_allocations_have_bytes_and_fail(builds, build):
    report = trace_source(
        loading(builds[build]) + "ready()\nlibrary.move_memory(), library.move_memory()", env=NO_GPU
    )
    calls = {
        node.name: (node.get("bytes"), node.get("direction")) for node in report.find(kind="cuda")
    }
    assert calls == {
        "cudaMalloc": (2 << 20, None),
        "cudaMemcpyAsync": (8192, "host_to_device"),
        "cudaMemcpy": (200, "device_to_host"),
        "cudaMemcpy2DAsync": (400, "host_to_device"),
        "cudaMemsetAsync": (1024, None),
        "cudaDeviceSynchronize": (None, None),
    }
    assert all(node.calls == node.failed == 2 for node in report.find(kind="cuda"))
    gpu = report["processes"][0]["gpu"]
    assert (gpu["failed_calls"], gpu["copies"]["host_to_device"]["bytes"]) == (12, 0)


@pytest.mark.parametrize(
    "name, function, arguments, fields",
    [
        ("libcudnn", "cudnnBackendExecute", "0, 0, 0", {}),
        ("libcudnn", "cudnnConvolutionForward", "*[0] * 13", {}),
        ("libcublas", "cublasSgemm_v2", "0, 0, 0, 128, 64, 32, *[0] * 8", {"shape": [128, 64, 32]}),
        ("libcublasLt", "cublasLtMatmul", "*[0] * 16", {}),
        ("libnccl", "ncclAllReduce", "0, 0, 1000, 7, 0, 0, 0", {"bytes": 5 * 4000}),
    ],
)
def test_the_other_libraries_count_once_from_their_first_call(name, function, arguments, fields):
    path = cuda_builds.library(name)
    source = f"""def work():
    for _ in range(5): library.{function}(*map(ctypes.c_void_p, [{arguments}]))
import ctypes, _ctypes
ready()
library = ctypes.CDLL({path.name!r})
work()
"""
    report = trace_source(source, env={"LD_LIBRARY_PATH": str(path.parent), **NO_GPU})
    node = report.one(function, "cuda")
    assert (node.caller.name, node.calls, node.failed) == ("work", 5, 5)
    assert {field: node[field] for field in fields} == fields


def test_a_library_that_cannot_be_foreseen_is_traced_once_noticed(builds):
    source = (
        f"import ctypes\nready()\n{loading(builds['static'])}time.sleep(1)\nlibrary.launch_scale()"
    )
    report = trace_source(source, env=NO_GPU)
    assert report.calls(SCALE) == 1
    assert report.warns("calls into libstatic.so were untraced")


def test_unloading_or_replacing_a_library_does_no_harm(builds, tmp_path):
    path = shutil.copy(builds["static"], tmp_path)
    source = f"""ready()
import _ctypes, shutil
for _ in range(3):
    library.launch_scale()
    os.unlink({path!r}), shutil.copy({str(builds["static"])!r}, {path!r})
    library.launch_scale()
    _ctypes.dlclose(library._handle)
    library = ctypes.CDLL({path!r})
    time.sleep(1)
"""
    assert trace_source(loading(path) + source, env=NO_GPU).calls(SCALE) == 6


def test_the_static_binary_needs_nothing(tmp_path):
    static = shutil.copy(f"{harness.TOOL}-static", tmp_path / "pybpftrace")
    for folder in ("proc", "sys"):
        os.mkdir(tmp_path / folder)
    script = 'mount --rbind /proc proc && mount --rbind /sys sys && exec chroot . "$@"'
    command = ["/pybpftrace", "-p", harness.start_source("").pid, "-d", "100ms"]
    result = harness.run(["unshare", "-m", "sh", "-c", script, "-", *command], cwd=tmp_path)
    assert result.returncode == 0 and "MainThread" in result.stdout
    notices = harness.run([static, "licenses"]).stdout
    assert all(
        name in notices
        for name in ("MIT License", "libcapstone", "elfutils", "LESSER GENERAL PUBLIC")
    )


def test_the_gpu_check_runs_through_on_a_cpu():
    script = harness.TESTS / "gpu/compare_with_profiler.py"
    result = harness.run(
        [harness.environment("torch"), script, f"{harness.TOOL}-static", "--device", "cpu"]
    )
    assert result.stdout.endswith("2 passed, 0 failed\n"), result.stdout + result.stderr


@pytest.mark.gpu
def test_launches_equal_torch_profilers():
    if not os.path.exists("/dev/nvidiactl"):
        pytest.skip("no GPU")
    assert harness.run(["make", "-C", harness.TESTS.parent, "test-gpu"]).returncode == 0
