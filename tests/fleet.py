"""A PID namespace of the tests' own for --all, with runc's containers inside it."""

import json
import os
import re
import socket
import urllib.request
from pathlib import Path

import harness

ROW = re.compile(r"pybpftrace_(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
# Its first process only reaps. /run and /var/lib are its own, so the runtimes' state is too.
INIT = "mount -t tmpfs none /run && mount -t tmpfs none /var/lib && echo ready && while :; do sleep 1000 & wait; done"


class Host:
    def __init__(self, folder):
        self.folder = folder
        outer = harness.start(
            ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-c", INIT]
        )
        (self.init,) = harness.children(outer.pid)
        self.prefix = ["nsenter", "--target", self.init, "--pid", "--mount"]
        self.group = f"pybpftrace-test-{os.getpid()}-{self.init}"
        self.containers = []

    def tracer(self, *options, prefix=()):
        tracer = harness.Tracer(*options, prefix=[*self.prefix, *prefix])
        (tracer.pid,) = harness.children(tracer.process.pid)
        return tracer

    def start(self, *command):
        return harness.start([*self.prefix, *command])

    def write(self, path, value):
        file = Path(f"/proc/{self.init}/root{path}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(value))

    def container(self, name, python, arguments, cgroup=None, annotations=None, user=0):
        """Starts a program that prints "ready", in the root of its Python."""
        bundle = self.folder / name
        (bundle / "root").mkdir(parents=True, exist_ok=True)
        shared = [harness.TESTS] + (
            [] if python.root else ["/usr", "/lib", "/lib64", harness.ENVIRONMENTS]
        )
        mounts = [
            {"destination": str(path), "source": str(path), "options": ["rbind", "ro"]}
            for path in shared
            if Path(path).exists()
        ]
        config = {
            "ociVersion": "1.0.2",
            "process": {
                "args": [python.path, "-B", *map(str, arguments)],
                "cwd": "/",
                "user": {"uid": user, "gid": user},
                "env": ["PATH=/usr/bin"],
            },
            "root": {"path": python.root or "root"},
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
                *mounts,
            ],
            "annotations": annotations or {},
            "linux": {
                "cgroupsPath": f"/{self.group}/{cgroup or name}",
                "namespaces": [{"type": kind} for kind in ("pid", "mount", "network", "ipc")],
            },
        }
        (bundle / "config.json").write_text(json.dumps(config))
        self.containers.append(name)
        return self.start("runc", "run", "--bundle", bundle, name)

    def close(self):
        for name in self.containers:
            harness.run([*self.prefix, "runc", "delete", "--force", name])
        for top in [
            *Path("/sys/fs/cgroup").glob(f"*/{self.group}"),
            *Path("/sys/fs/cgroup").glob(self.group),
        ]:
            for folder, _, _ in os.walk(top, topdown=False):
                os.rmdir(folder)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def get(port, path):
    return urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=5)


class Metrics:
    def __init__(self, text):
        self.text = text
        rows = [ROW.fullmatch(line) for line in text.split("\n") if line and line[0] != "#"]
        self.rows = [(row[1], dict(LABEL.findall(row[2] or "")), float(row[3])) for row in rows]
        assert len({(row[1], row[2]) for row in rows}) == len(rows), "a series is there twice"

    def matching(self, name, **labels):
        return [
            (its, value)
            for found, its, value in self.rows
            if found == name and labels.items() <= its.items()
        ]

    def sum(self, name, **labels):
        return sum(value for _, value in self.matching(name, **labels))


def scrape(port):
    return Metrics(get(port, "/metrics").read().decode())
