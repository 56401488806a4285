"""Finds NVIDIA's compiler and libraries, and builds the programs that the CUDA tests trace."""

import shutil
from pathlib import Path

import pytest

import harness


def library(name):
    """The machine's own if it has one, else conda-forge's."""
    for folder in (Path("/usr/local/cuda/lib64"), harness.ENVIRONMENTS / "cuda/lib"):
        if found := sorted(folder.glob(f"{name}.so.*")):
            return found[0]
    pytest.skip(f"no {name}: run tools/install-test-environments")


def build_kernels(output, *flags):
    folder = library("libcudart").parent
    nvcc = shutil.which("nvcc", path=folder.parent / "bin") or pytest.skip("no nvcc")
    flags = ["-shared", "-Xcompiler", "-fPIC", *flags]
    return harness.compile_c(harness.PROGRAMS / "kernels.cu", output, *flags, compiler=nvcc)


UNUSED = "__cudaRegisterFatBinary __cudaRegisterFatBinaryEnd __cudaUnregisterFatBinary __cudaInitModule cudaGetLastError"
UNUSED += " cudaLaunchKernelExC cudaMalloc cudaMemcpy cudaMemcpy2DAsync cudaMemsetAsync cudaDeviceSynchronize"


def build_mock(folder):
    def build(source, name, *flags):
        return harness.compile_c(
            harness.PROGRAMS / "mock_gpu" / source,
            folder / name,
            "-D_GNU_SOURCE",
            "-shared",
            "-fPIC",
            f"-Wl,-soname,{name}",
            *flags,
        )

    (folder / "unused.c").write_text(
        "".join(f"int {name}(void) {{ return 0; }}" for name in UNUSED.split())
    )
    driver = build("driver.c", "libcuda.so.1")
    build("runtime.c", "libcudart.so.13", driver, folder / "unused.c")
    build("worker.c", "libworker.so", driver)
    return folder
