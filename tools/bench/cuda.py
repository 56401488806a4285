"""What one traced CUDA call costs, with its Python stack."""

from __future__ import annotations

import collections
import subprocess
import tempfile
from pathlib import Path

from measure import ENVIRONMENTS, ROOT, SYSTEM_PYTHON, print_table, spread, target, traced

LAUNCHES = 50_000


def build(source: Path, output: Path, *flags: object) -> Path:
    command = ["cc", "-O2", "-shared", "-fPIC", source, "-o", output, *flags]
    subprocess.run([str(word) for word in command], check=True)
    return output


def row(name: str, library: Path, rounds: int) -> list[object]:
    seen = collections.defaultdict(list)
    missed = 0
    with target(SYSTEM_PYTHON, "launches", library) as work:
        for _ in range(rounds):
            plain = work.seconds(LAUNCHES)
            with traced("-p", work.pid, "--empty-probes"):
                empty = min(work.seconds(LAUNCHES) for _ in range(5))
            with traced("-p", work.pid) as trace:
                ours = min(work.seconds(LAUNCHES) for _ in range(5))
            missed += 5 * LAUNCHES - trace.report["processes"][0]["gpu"]["launches"]
            seen["empty"].append((empty - plain) / LAUNCHES * 1e6)
            seen["ours"].append((ours - plain) / LAUNCHES * 1e6)
            seen["rate"].append(LAUNCHES / ours / 1e6)
    return [name, *map(spread, seen.values()), missed]


def launch_cost(rounds: int) -> None:
    source = Path(__file__).with_name("launches.c")
    folders = [Path("/usr/local/cuda/lib64"), ENVIRONMENTS / "cuda/lib"]
    runtimes = [path for folder in folders for path in folder.glob("libcudart.so.*")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        driver = build(ROOT / "tests/programs/mock_gpu/driver.c", folder / "libcuda.so.1")
        rows = [
            row("cuLaunchKernel, mock driver", build(source, folder / "driver.so", driver), rounds)
        ]
        for runtime in runtimes[:1]:
            flags = ["-DTHROUGH_RUNTIME", runtime, f"-Wl,-rpath,{runtime.parent}"]
            rows.append(
                row(
                    "cudaLaunchKernel, real runtime",
                    build(source, folder / "runtime.so", *flags),
                    rounds,
                )
            )
    head = ["call", "empty probes µs", "traced µs", "million launches a second", "launches missed"]
    print_table("The cost of a CUDA call", head, rows)
