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
