"""Real frameworks, unmodified."""

import harness
from harness import WORKLOADS, Tracer

LOAD = """
import contextlib, runpy, sys
sys.argv = ["workload", "1"]
with contextlib.redirect_stdout(None):
    globals().update(runpy.run_path({path!r}))
"""


def test_attaching_to_a_pytorch_loop_in_mid_run():
    source = (
        LOAD.format(path=str(WORKLOADS / "torch_train.py"))
        + "print('ready', flush=True), train(10**9)"
    )
    target = harness.start([harness.environment("torch"), "-c", source])
    report = Tracer("-p", target.pid, "-d", "2").finish()
    steps = report.calls("train_step")
    assert steps > 3 and report["lost_events"] == 0
    assert report.one("train", "python").calls == 0
    # A step may be cut at either end of the trace.
    assert abs(report.calls("Adam.step") - steps) <= 1
    assert abs(report.calls("TransformerEncoderLayer.forward") - 2 * steps) <= 2
    assert all("train_step" in node.stack for node in report.find("Linear.forward"))


def trace_workload(environment, workload, then, *options):
    source = f"{LOAD.format(path=str(WORKLOADS / workload))}\nprint('ready', flush=True), input()\n{then}"
    return harness.trace(harness.start([harness.environment(environment), "-c", source]), *options)


def test_pytorchs_operators_and_steps():
    then = """
def halve(tensor):
    for _ in range(70): tensor / 2, torch.relu(tensor)
halve(torch.ones(3))
train(12)
"""
    report = trace_workload("torch", "torch_train.py", then)
    calls = {
        node.name: node.calls for node in report.find(kind="native") if node.above.name == "halve"
    }
    assert calls == {"Tensor.__truediv__": 70, "torch.relu": 70}
    assert report.calls("run_backward") == report.calls("train_step") == 12
    assert report.find("torch.relu")[0].library == "libtorch_python.so"
    assert len(report["processes"][0]["steps"]) == 12
    assert not report.warns("could not be decoded")


def test_importing_pytorch_makes_no_steps():
    report = harness.trace_command(harness.environment("torch"), WORKLOADS / "torch_train.py", 3)
    assert len(report["processes"][0]["steps"]) == report.calls("train_step") == 4


def test_a_stalled_data_loader_is_named():
    then = """
class Slow(torch.utils.data.Dataset):
    def __len__(self): return 12
    def __getitem__(self, index): return time.sleep(1.5 * (index == 6)) or index
for _ in torch.utils.data.DataLoader(Slow()): train_step()
"""
    steps = trace_workload("torch", "torch_train.py", then)["processes"][0]["steps"]
    assert steps[6]["cause"].startswith("Slow.__getitem__")


def test_keras_steps_are_found():
    report = trace_workload(
        "keras", "keras_fit.py", "model.fit(images, labels, batch_size=32, epochs=2, verbose=0)"
    )
    assert len(report["processes"][0]["steps"]) == 200
    assert report.calls("TFE_Py_Execute", "native") >= 200
    assert report["lost_events"] == 0


def test_a_jitted_function_is_a_native_call():
    report = trace_workload(
        "jax", "jax_jit.py", "for _ in range(200): weights = train_step(weights)"
    )
    calls = {
        node.short: node.calls
        for node in report.find(kind="native")
        if node.above.name == "train_step"
    }
    assert calls == {"PjitFunction(update)": 200, "block_until_ready": 200}
