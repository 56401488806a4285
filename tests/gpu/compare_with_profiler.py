"""Compares pybpftrace's kernel launches with torch.profiler's, on real training steps.

    sudo python3 compare_with_profiler.py PYBPFTRACE

It needs only Python, PyTorch and that binary. Both watch the very same steps: once with the tracer
attached before PyTorch is imported, and once after the kernels have already run.
"""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile

STEPS = 5


def pause():
    print("ready", flush=True)
    sys.stdin.readline()


def train(when, device):
    if when == "early":
        pause()
    import torch

    # Setting up only copies, so every launch is in a step.
    # These reach the driver through the runtime, cuDNN and cuBLAS.
    layers = [
        torch.nn.Conv2d(3, 16, 3),
        torch.nn.BatchNorm2d(16),
        torch.nn.ReLU(),
        torch.nn.Flatten(),
        torch.nn.Linear(16 * 30 * 30, 10),
    ]
    model = torch.nn.Sequential(*layers).to(device)
    optimizer = torch.optim.Adam(model.parameters())
    batch = torch.randn(32, 3, 32, 32).to(device)

    def step():
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        return loss.item()

    if when == "late":
        step(), step(), pause()
    with torch.profiler.profile() as profiler:
        for _ in range(STEPS):
            step()
    with tempfile.NamedTemporaryFile("r", suffix=".json") as file:
        profiler.export_chrome_trace(file.name)
        with open(file.name) as written:
            events = json.load(written)["traceEvents"]
    print(
        json.dumps([event["name"] for event in events if event.get("cat") == "kernel"]), flush=True
    )


def plain(name):
    """Demanglers differ in their spaces."""
    return re.sub(r"\s", "", name)


def compare(tool, when, device):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    target = subprocess.Popen(
        [sys.executable, __file__, tool, "--device", device, "--train", when], **pipes
    )
    assert target.stdout.readline() == "ready\n", "the training program did not start"
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "report.json")
        env = {name: value for name, value in os.environ.items() if not name.startswith("SUDO_")}
        tracer = subprocess.Popen(
            [tool, "-p", str(target.pid), "-o", path], stderr=subprocess.PIPE, text=True, env=env
        )
        said = tracer.stderr.readline()
        assert said.startswith("pybpftrace: tracing"), said
        names = json.loads(target.communicate("go\n")[0].splitlines()[-1])
        tracer.communicate()
        with open(path) as file:
            report = json.load(file)
    theirs = collections.Counter(map(plain, names))
    ours = collections.Counter()
    for node in report["processes"][0]["nodes"]:
        if node["kind"] == "kernel":
            ours[plain(node["name"])] += node["calls"]
    unnamed = sum(calls for name, calls in ours.items() if name.startswith("<kernelhandle"))
    misnamed = {
        name: calls
        for name, calls in (ours - theirs).items()
        if not name.startswith("<kernelhandle")
    }
    print(
        f"{when}: {sum(ours.values())} launches against {sum(theirs.values())}; {unnamed} unnamed"
    )
    for name in sorted({*ours, *theirs}):
        if ours[name] != theirs[name]:
            print(f"  {ours[name]:5} {theirs[name]:5}  {name[:140]}")
    has_steps = len(report["processes"][0]["steps"]) >= STEPS
    is_whole = sum(ours.values()) == sum(theirs.values()) and (device == "cpu" or bool(theirs))
    # After a late attach a handle may stay unnamed, but no name may be wrong.
    return has_steps and is_whole and not misnamed and (when == "late" or not unnamed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool")
    parser.add_argument("--device", default="cuda", help="cpu only tries out this script")
    parser.add_argument("--train", choices=["early", "late"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.train:
        return train(options.train, options.device)
    check = f"import torch; torch.zeros(1, device={options.device!r})"
    if subprocess.run([sys.executable, "-c", check], capture_output=True).returncode:
        return (
            f"{sys.executable} has no PyTorch that can use a GPU; set TORCH_PYTHON to one that has"
        )
    results = [compare(options.tool, when, options.device) for when in ("early", "late")]
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    return not all(results)


sys.exit(main())
