"""The target of a benchmark: loads one workload, then times it once for each line of input."""

from __future__ import annotations

import contextlib
import cProfile
import http.server
import io
import itertools
import json
import runpy
import sys
import threading
import time
import urllib.parse
from pathlib import Path
from typing import Any, Callable

Work = Callable[[int], object]


def load(name: str) -> dict[str, Any]:
    """Runs one of tests/workloads at its smallest, and returns its globals."""
    sys.argv = [name, "1"]
    with contextlib.redirect_stdout(io.StringIO()):
        return runpy.run_path(str(Path(__file__).parents[2] / f"tests/workloads/{name}.py"))


def calls() -> Work:
    def leaf() -> None:
        pass

    def work(size: int) -> None:
        for _ in range(size):
            leaf()

    return work


def medium_calls() -> Work:
    """Calls that are long enough for tracing to add less than they take."""

    def leaf() -> int:
        return sum(range(300))

    def work(size: int) -> None:
        for _ in range(size):
            leaf()

    return work


def launches(library: str) -> Work:
    import ctypes

    launch = ctypes.CDLL(library).launch_many
    return lambda size: launch(size)


def torch_train() -> Work:
    train: Work = load("torch_train")["train"]
    return train


def jax_jit() -> Work:
    names = load("jax_jit")
    return lambda size: [names["train_step"](names["weights"]) for _ in range(size)]


def keras_fit() -> Work:
    names = load("keras_fit")
    data = names["images"], names["labels"]
    return lambda size: size and names["model"].fit(*data, batch_size=32, epochs=size, verbose=0)


def stdlib_mix() -> Work:
    one_round = load("stdlib_mix")["one_round"]
    return lambda size: [one_round() for _ in range(size)]


def fib() -> Work:
    function = load("fib")["fib"]
    return lambda size: [function(21) for _ in range(size)]


def web_server(port: str) -> Work:
    """A thread for each connection. The work is to wait until so many more requests are answered."""
    answered, enough = itertools.count(), threading.Event()
    goal = 0

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            count = int(urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query)["n"][0])
            body = json.dumps([{"id": n, "name": f"item {n}"} for n in range(count)]).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
            if next(answered) == goal:
                enough.set()

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        def handle_error(self, request: object, client_address: object) -> None:
            """The client is killed in mid-request."""

    def work(size: int) -> None:
        nonlocal goal
        enough.clear()
        goal = next(answered) + size
        if size:
            enough.wait()

    server = Server(("127.0.0.1", int(port)), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return work


def timed_part(work: Work, size: int) -> None:
    work(size)


def main() -> None:
    work = globals()[sys.argv[1]](*sys.argv[2:])
    for line in sys.stdin:
        mode, size = line.split()
        with cProfile.Profile() if mode == "cprofile" else contextlib.nullcontext():
            start = time.perf_counter()
            timed_part(work, int(size))
            seconds = time.perf_counter() - start
        print(seconds, flush=True)


main()
