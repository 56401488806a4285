"""/metrics and .prom files, read by Prometheus's own tools."""

import json
import socket
import time
import urllib.error
import urllib.parse

import pytest

import fleet
import harness
from fleet import free_port, get, scrape
from harness import CASES, Tracer, start_source, tell, wait_for

DEPLOY = harness.TESTS.parent / "tools/deploy"
BUSY = """
import gc
def descend(n): return descend(n - 1) if n else time.sleep(0.01)
def step(): descend(4), gc.collect()
for _ in range(30): step()
print(flush=True), input()
"""


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """Debian's package, unpacked: installing it would start a service."""
    folder = harness.ENVIRONMENTS / "prometheus/usr/bin"
    return (
        folder
        if folder.exists()
        else pytest.skip("no Prometheus: run tools/install-test-environments")
    )


def test_counters_are_exact_and_outlast_their_process_until_they_expire():
    port, keeper, target = free_port(), start_source(""), start_source(BUSY)
    Tracer("-p", keeper.pid, "-p", target.pid, "--listen", f":{port}", "--step", "step")
    tell(target), target.stdout.readline()
    before = scrape(port)
    assert (
        before.sum("function_calls_total", function="descend", file="<string>", command="-c") == 150
    )
    inclusive = before.sum("function_seconds_total", function="descend", clock="wall")
    assert 0.29 < inclusive < before.sum("function_seconds_total", function="step")
    assert before.sum("function_self_seconds_total", function="time.sleep") > 0.29
    assert before.sum("step_seconds_count") == before.sum("step_seconds_bucket", le="+Inf") == 30
    assert before.sum("gc_pause_seconds_count") >= 30
    assert before.sum("traced_processes") == 2
    target.communicate("end\n")
    wait_for(lambda: scrape(port).sum("traced_processes") == 1)
    after = scrape(port)
    assert all(
        after.sum(name, **labels) >= value
        for name, labels, value in before.rows
        if name.endswith("_total")
    )
    assert get(port, "/metrics").headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert get(port, "/healthz").read() == b"ok\n"
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get(port, "/other")


def test_odd_names_stay_one_label_each_and_series_expire(prometheus):
    port, keeper = free_port(), start_source("")
    target = harness.start(
        [harness.SYSTEM_PYTHON, "-X", "utf8", CASES / "odd_names.py", "--token=secret"]
    )
    Tracer("-p", keeper.pid, "-p", target.pid, "--listen", port, "--expire", "3")
    target.communicate("go\n")
    metrics = scrape(port)
    for name in ("посчитать", r"two\nlines", r"say \"a;b\" \\ 7"):
        assert metrics.sum("function_calls_total", function=name, command="odd_names.py") == 3
    assert "secret" not in metrics.text
    checked = harness.run([prometheus / "promtool", "check", "metrics"], input=metrics.text)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    wait_for(lambda: "odd_names.py" not in scrape(port).text)


def test_series_are_capped_and_the_file_is_kept_fresh(tmp_path):
    path = tmp_path / "python.prom"
    target = start_source("for n in range(100): exec(f'def f{n}(): pass\\nf{n}()')\ninput()")
    Tracer("-p", target.pid, "-o", path, "--max-series", "20")
    tell(target)
    wait_for(
        lambda: path.exists() and fleet.Metrics(path.read_text()).sum("function_calls_total") >= 200
    )
    calls = fleet.Metrics(path.read_text()).matching("function_calls_total")
    assert len(calls) == 21
    assert (
        max(calls, key=lambda row: row[1] - 100 * (row[0]["function"] == "<module>"))[0]["function"]
        == "other"
    )


def test_a_move_to_sampling_shows():
    port, target = free_port(), start_source("def leaf(): pass\nwhile True: leaf()")
    Tracer("-p", target.pid, "--listen", port, "--max-overhead", "2")
    tell(target)
    wait_for(lambda: scrape(port).sum("function_seconds_total", clock="cpu") > 0.2)
    assert scrape(port).sum("over_budget_total") == 1
    wait_for(lambda: scrape(port).sum("overhead_ratio") < 0.02)


def test_slow_and_broken_clients_hold_up_nobody():
    port, target = (
        free_port(),
        start_source(
            'for n in range(5000): exec(f\'def {"f" * 200}{n}(): pass\\n{"f" * 200}{n}()\')\nprint(flush=True), input()'
        ),
    )
    Tracer("-p", target.pid, "--listen", port, "--max-series", "9000")
    tell(target), target.stdout.readline()
    clients = []
    for request in [b"", b"GET /metr", b"\0\xff\r\n\r\n", b"GET /metrics HTTP/1.1\r\n\r\n" * 3] * 5:
        clients.append(socket.create_connection(("127.0.0.1", port)))
        clients[-1].sendall(request)
    clients.pop().close()
    assert len(scrape(port).matching("function_calls_total")) > 5000
    for client in clients:
        client.close()


def test_it_listens_on_loopback_and_refuses_a_port_in_use():
    port, pid = free_port(), start_source("").pid
    Tracer("-p", pid, "--listen", f":{port}")
    with open("/proc/net/tcp") as sockets:
        assert f" 0100007F:{port:04X} 00000000:0000 0A " in sockets.read()
    second = harness.tool("-p", pid, "--listen", f":{port}")
    assert second.returncode == 1 and "cannot listen" in second.stderr
    assert harness.tool("-p", pid, "--listen", "somewhere").returncode == 2


def test_a_real_server_answers_the_dashboard_and_loads_the_alerts(prometheus, tmp_path):
    host, ours, theirs = fleet.Host(tmp_path), free_port(), free_port()
    try:
        annotations = {
            "io.kubernetes.cri.container-name": "web",
            "io.kubernetes.cri.sandbox-name": "shop-1",
        }
        tell(
            host.container(
                "web",
                harness.PYTHONS[0],
                [harness.PROGRAMS / "shares.py", 100],
                annotations=annotations,
            )
        )
        host.tracer("--all", "--listen", ours)
        job = {
            "job_name": "python",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [f"127.0.0.1:{ours}"]}],
        }
        (tmp_path / "config.yml").write_text(
            json.dumps({"rule_files": [str(DEPLOY / "alerts.yaml")], "scrape_configs": [job]})
        )
        flags = [
            f"--config.file={tmp_path}/config.yml",
            f"--storage.tsdb.path={tmp_path}/data",
            f"--web.listen-address=127.0.0.1:{theirs}",
            "--log.level=error",
        ]
        harness.spawn([prometheus / "prometheus", *flags])

        def query(expression):
            for variable in ("$namespace", "$pod", "$container"):
                expression = expression.replace(variable, ".*")
            asked = urllib.parse.urlencode({"query": expression.replace("$__rate_interval", "1m")})
            return json.load(get(theirs, f"/api/v1/query?{asked}"))["data"]["result"]

        def has_scraped():
            time.sleep(0.5)
            try:
                return query("count_over_time(pybpftrace_traced_processes[1m]) > 4")
            except OSError:
                return False

        wait_for(has_scraped, 60)
        answers = [
            query(panel["targets"][0]["expr"])
            for panel in json.loads((DEPLOY / "dashboard.json").read_text())["panels"]
        ]
        for answer in answers[:2]:
            top = max(answer, key=lambda row: float(row["value"][1]))["metric"]
            assert top == {"pod": "shop-1", "container": "web", "function": "burn"}
        assert len(json.load(get(theirs, "/api/v1/rules"))["data"]["groups"][0]["rules"]) == 5
    finally:
        host.close()
