"""Wide scopes, on real containers in a PID namespace of the tests' own."""

import os
import re
import shutil
import signal

import pytest

import fleet
import harness
from harness import PROGRAMS, SYSTEM_PYTHON

SHARES = [PROGRAMS / "shares.py", 0.5, "--password=secret"]
DEBIAN = harness.PYTHONS[0]
DEPLOY = harness.TESTS.parent / "tools/deploy"
KUBERNETES = {
    "io.kubernetes.container.name": "web",
    "io.kubernetes.pod.name": "shop-1",
    "io.kubernetes.pod.namespace": "prod",
}
CRI = {
    "io.kubernetes.cri.container-name": "web",
    "io.kubernetes.cri.sandbox-name": "shop-1",
    "io.kubernetes.cri.sandbox-namespace": "prod",
}
IN_POD = {"name": "web", "pod": "shop-1", "namespace": "prod"}
STORAGE = "containers/storage/overlay-containers"


@pytest.fixture
def host(tmp_path):
    host = fleet.Host(tmp_path)
    yield host
    host.close()


def run_all(tracer, targets):
    for target in targets:
        harness.tell(target)
    for target in targets:
        assert target.wait(harness.TIMEOUT) == 0
    os.kill(tracer.pid, signal.SIGINT)
    return tracer.finish()


def sampled(report):
    return sorted(
        ((node.process["container"] or {}).get("id", ""), node.process["python"].rsplit(".", 1)[0])
        for node in report.find("most")
    )


def test_all_follows_every_version_now_and_later(host):
    pythons = [
        harness.python_named(name)
        for name in ("debian11-3.9", "conda-3.14", "debian13-3.13", "conda-3.8")
    ]
    targets = [host.container(f"early{n}", python, SHARES) for n, python in enumerate(pythons[:2])]
    tracer = host.tracer("--all", "--rate", "199")
    targets += [host.container(f"late{n}", python, SHARES) for n, python in enumerate(pythons[2:])]
    report = run_all(tracer, [*targets, host.start(SYSTEM_PYTHON, *SHARES)])
    assert report["mode"] == "sample"
    assert sampled(report) == [
        ("", "3.11"),
        ("early0", "3.9"),
        ("early1", "3.14"),
        ("late0", "3.13"),
        ("late1", "3.8"),
    ]


def test_each_runtimes_layout_gives_an_id_and_names(host):
    a, b, c, d, e = (digit * 64 for digit in "abcde")
    layouts = [
        (
            a,
            f"docker/{a}",
            f"/var/lib/docker/containers/{a}/config.v2.json",
            {"Name": "/cache"},
            {"name": "cache"},
        ),
        (
            b,
            f"system.slice/docker-{b}.scope",
            f"/var/lib/docker/containers/{b}/config.v2.json",
            {"Name": "/k8s_x", "Config": {"Labels": KUBERNETES}},
            IN_POD,
        ),
        (
            c,
            f"kubepods.slice/cri-containerd-{c}.scope",
            f"/run/containerd/io.containerd.runtime.v2.task/k8s.io/{c}/config.json",
            {"annotations": CRI},
            IN_POD,
        ),
        (
            d,
            f"kubepods/burstable/pod1/crio-{d}",
            f"/run/{STORAGE}/{d}/userdata/config.json",
            {"annotations": KUBERNETES},
            IN_POD,
        ),
        (
            e,
            f"machine.slice/libpod-{e}.scope/container",
            f"/var/lib/{STORAGE}/containers.json",
            [{"id": e, "names": ["job"]}],
            {"name": "job"},
        ),
        ("box", "machine.slice/systemd-nspawn@box.service/payload", "/run/nothing.json", {}, {}),
    ]
    targets = []
    for n, (_, cgroup, path, state, _) in enumerate(layouts):
        host.write(path, state)
        targets.append(host.container(f"c{n}", DEBIAN, [SHARES[0], 0], cgroup))
    report = run_all(host.tracer("--all"), targets)
    found = {process["container"]["id"]: process["container"] for process in report["processes"]}
    assert found == {id: {"id": id, **names} for id, _, _, _, names in layouts}


@pytest.mark.parametrize(
    "scope", ["--container web", "--container abababab", "--cgroup /{group}/team"]
)
def test_a_narrower_scope_leaves_the_rest_alone(host, scope):
    id = "ab" * 32
    targets = [
        host.container(id, DEBIAN, SHARES, f"team/docker-{id}.scope", CRI),
        host.container("rival", DEBIAN, SHARES, "team2/rival"),
    ]
    tracer = host.tracer(
        *scope.format(group=host.group).split(), "--mode", "exact", "--max-overhead", "none"
    )
    targets.append(host.start("runc", "exec", id, SYSTEM_PYTHON, *SHARES))
    harness.tell(targets[-1]), targets.pop().wait()
    report = run_all(tracer, targets)
    assert sampled(report) == [(id, "3.11")] * 2
    assert all(node.calls > 10 for node in report.find("most"))


def test_a_cgroup_that_does_not_exist_is_refused():
    result = harness.tool("--cgroup", "/no/such/group")
    assert result.returncode == 1 and "there is no cgroup /no/such/group" in result.stderr


def test_a_process_that_cannot_be_traced_is_reported_once(host, tmp_path):
    copy = shutil.copy(SYSTEM_PYTHON, tmp_path / "python3")
    copy.write_bytes(copy.read_bytes().replace(b"_PyRuntime\0", b"_PyRuntimx\0"))
    tracer = host.tracer("--all", "--rate", "199")
    report = run_all(
        tracer, [host.start(python, *SHARES) for python in (copy, copy, SYSTEM_PYTHON)]
    )
    assert report.said.count("is not traced") == 1
    assert sampled(report) == [("", "3.11")]


def capabilities():
    added = re.search(r"add: \[(.*)\]", (DEPLOY / "daemonset.yaml").read_text())[1]
    names = re.findall(r"\w+", added)
    assert re.findall(r"CAP_(\w+)", (DEPLOY / "pybpftrace.service").read_text()) == names
    return [name.lower() for name in names]


@pytest.mark.parametrize("dropped", [None, *capabilities()])
def test_the_daemonsets_capabilities_are_enough_and_each_is_needed(host, dropped):
    """The tracer has a root and a cgroup namespace of its own, as in its image."""
    root = host.folder / "image"
    for name in ("proc", "sys"):
        (root / name).mkdir(parents=True)
    shutil.copy(f"{harness.TOOL}-static", root / "pybpftrace")
    # The interpreter is its user's alone.
    (host.folder / "app/root").mkdir(parents=True)
    private = shutil.copy(SYSTEM_PYTHON, host.folder / "app/root/python3")
    os.chown(private, 1000, 1000), os.chmod(private, 0o700)
    target = host.container(
        "app",
        harness.Python("debian", "3.11", "/python3"),
        ["-c", "print('ready', flush=True)\ndef most():\n while 1: pass\nmost()"],
        annotations=CRI,
        user=1000,
    )
    numbers = {"dac_read_search": 2, "sys_ptrace": 19, "sys_admin": 21}
    kept = {numbers[name] for name in capabilities() if name != dropped}
    script = f"""
import ctypes, os
os.system("mount --rbind /proc {root}/proc && mount --rbind /sys {root}/sys")
os.chroot("{root}")
for number in set(range(64)) - {kept}:
    ctypes.CDLL(None).prctl(24, number, 0, 0, 0)
os.execv("/pybpftrace", "pybpftrace --all -d 1 -o - --format prometheus".split())
"""
    result = harness.run(
        [*host.prefix, "unshare", "--mount", "--cgroup", SYSTEM_PYTHON, "-c", script]
    )
    seen = fleet.Metrics(result.stdout).sum("function_seconds_total", function="most", pod="shop-1")
    assert (seen > 0) == (dropped is None), result.stderr
    assert target.poll() is None


def test_memory_and_open_files_stay_flat_through_short_lived_processes(host):
    port = fleet.free_port()
    tracer = host.tracer("--all", "--listen", port)
    churn = "import os, sys, time\nfor _ in range(1500):\n    os.waitpid(os.fork() or sum(range(10000)) and os._exit(0), 0)\n"
    churn += "for _ in range(100): os.system(sys.executable + ' -Sc 1')"

    def measure():
        assert harness.run([*host.prefix, SYSTEM_PYTHON, "-c", churn]).returncode == 0
        harness.wait_for(lambda: fleet.scrape(port).sum("traced_processes") == 0)
        with open(f"/proc/{tracer.pid}/status") as status:
            return int(re.search(r"RssAnon:\s*(\d+)", status.read())[1])

    def files():
        return len(os.listdir(f"/proc/{tracer.pid}/fd"))

    before = files()
    # The kilobytes level off once the report holds as many ended processes as it will.
    *_, first, second = measure(), measure(), measure()
    assert second < first + 2000
    harness.wait_for(lambda: files() <= before + 2)
