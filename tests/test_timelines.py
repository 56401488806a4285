"""Chrome's trace events, speedscope and XSpace, through their real readers."""

import base64
import collections
import decimal
import functools
import json
import re
import struct

import jsonschema
import pytest

import browser
import harness
import tour

UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}


def chrome_tracks(path):
    """(pid, tid) -> [(name, start, length)], in nanoseconds."""
    tracks, stack = collections.defaultdict(list), []
    for event in json.loads(path.read_text(), parse_float=decimal.Decimal)["traceEvents"]:
        if event["ph"] in "Bi":
            stack.append([event["name"], int(event["ts"] * 1000), None])
            tracks[event["pid"], event["tid"]].append(stack[-1])
        if event["ph"] in "Ei":
            span = stack.pop()
            span[2] = int(event["ts"] * 1000) - span[1]
            assert span[0] == event["name"]
    assert stack == []
    return tracks


def totals(tracks):
    """Each function's time, with recursion counted once. The spans must nest."""
    sums = collections.Counter()
    for spans in tracks:
        stack = []
        for name, start, length in spans:
            while stack and start + length > stack[-1][1]:
                assert stack.pop()[1] <= start
            sums[name] += length * all(name != outer for outer, _ in stack)
            stack.append((name, start + length))
    return +sums


def test_chrome_events_add_up_to_the_json_reports_raw_times(toured):
    tracks = chrome_tracks(toured.path("trace.json"))
    assert totals(tracks.values()) == tour.raw_times(toured)


@tour.exact
def test_there_is_a_track_for_each_thread_and_open_calls_are_clamped(toured):
    tracks = chrome_tracks(toured.path("trace.json"))
    threads = {(node.process["pid"], node.tid): node.name for node in toured.find(kind="thread")}
    events = json.loads(toured.path("trace.json").read_text())["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert names == threads and tracks.keys() == threads.keys() and len(threads) == 4
    spans = [span for spans in tracks.values() for span in spans]
    counts = collections.Counter(name for name, _, _ in spans)
    assert (counts["fib"], counts["void gemm<float>(float*)"]) == (250, 30)
    assert [event["ph"] for event in events if event["name"] == "step"] == ["b", "e"] * 10


def test_a_call_that_outlasts_the_trace_spans_all_of_it(tmp_path):
    target = harness.start_source("def forever(): ready()\nforever()")
    report = harness.Tracer(
        "-p", target.pid, "-d", "200ms", "-o", tmp_path / "a.trace.json"
    ).finish()
    (spans,) = chrome_tracks(tmp_path / "a.trace.json").values()
    assert ["forever", 0, report["duration_ns"]] in spans


@tour.exact
@pytest.mark.parametrize("option", [("--depth", "3"), ("--skip", "train_step"), ("--only", "load")])
def test_timelines_are_narrowed_like_the_tree(toured, tmp_path, option):
    path = tmp_path / "a.trace.json"
    result = harness.tool(
        "report", toured.path("pbt"), *option, "-o", path, "-o", "-", "--format", "json"
    )
    shown = {name for spans in chrome_tracks(path).values() for name, _, _ in spans}
    assert shown == set(tour.by_name(harness.Report(json.loads(result.stdout)), "calls")) != set()


def speedscope_folder():
    folder = harness.ENVIRONMENTS / "speedscope/node_modules/speedscope/dist/release"
    return folder if folder.exists() else pytest.skip("run tools/install-test-environments")


@tour.exact
@pytest.mark.parametrize("ending", ["speedscope.json", "trace.json"])
def test_speedscope_shows_the_json_reports_raw_times(toured, chromium, tmp_path, ending):
    script = tmp_path / "load.js"
    encoded = base64.b64encode(toured.path(ending).read_bytes()).decode()
    script.write_text(f"speedscope.loadFileFromBase64('run.{ending}', '{encoded}')")
    chromium.get("about:blank")
    chromium.get(f"file://{speedscope_folder()}/index.html#localProfilePath={script}")
    body, shown = browser.find(chromium, "body")[0], collections.Counter()

    def sandwich(number):
        body.send_keys("3")
        rows = [row for row in browser.rows(chromium, "tr") if row[0].endswith("%)")]
        return f"({number}/4)" in body.text and rows

    for number in range(1, 5):
        if not sandwich(number):
            body.send_keys("p", "p", "p", *"n" * (number - 1))
        for total, _, name in harness.wait_for(functools.partial(sandwich, number)):
            value, unit = re.match(r"([\d.]+)(\w+)", total).groups()
            shown[name.split(" {")[0]] += float(value) * UNITS[unit]
    expected = tour.raw_times(toured)
    for name in ("train_step", "load", "spin", "fib", "zlib.compress", tour.MARKUP):
        assert shown[name] == pytest.approx(expected[name], rel=0.01), name
    assert [line for line in chromium.get_log("browser") if "Tried to" in line["message"]] == []


def test_speedscopes_schema_holds(toured):
    profile = json.loads(toured.path("speedscope.json").read_text())
    schema = json.loads((speedscope_folder() / "file-format-schema.json").read_text())
    jsonschema.validate(profile, schema)
    for track in profile["profiles"]:
        times = [
            track["startValue"],
            *(event["at"] for event in track["events"]),
            track["endValue"],
        ]
        assert times == sorted(times)


def fields(message):
    """number -> values, as TensorFlow ships no Python class for its overview page."""
    found, at = collections.defaultdict(list), 0

    def number():
        nonlocal at
        end = next(index for index in range(at, len(message)) if message[index] < 128) + 1
        digits, at = message[at:end], end
        return sum((digit & 127) << 7 * place for place, digit in enumerate(digits))

    while at < len(message):
        field, kind = divmod(number(), 8)
        size = {0: 0, 1: 8, 5: 4}[kind] if kind != 2 else number()
        found[field].append(message[at : at + size] if kind else number())
        at += size
    return found


def read_xspace(path):
    result = harness.run([harness.environment("keras"), harness.PROGRAMS / "read_xspace.py", path])
    assert result.returncode == 0, result.stderr
    read = json.loads(result.stdout)
    overview = bytes.fromhex(read["overview"])
    analysis = fields(fields(overview)[2][0])
    (mean,) = struct.unpack("d", fields(analysis[2][0])[1][0])
    return read["lines"], overview, len(analysis[4]), mean * 1e6


@tour.exact
def test_xspace_holds_the_json_reports_raw_times(toured):
    lines, _, steps, _ = read_xspace(toured.path("xplane.pb"))
    threads = [spans for name, spans in lines.items() if not name.startswith("Steps")]
    assert len(threads) == 4 and steps == 10
    expected = {name: time * 1000 for name, time in tour.raw_times(toured).items()}
    assert totals(threads) == expected


def test_tensorboard_counts_the_steps_of_an_unmodified_keras_fit(tmp_path):
    command = [harness.environment("keras"), harness.WORKLOADS / "keras_fit.py", 1]
    options = ["-o", tmp_path / "host.xplane.pb", "--depth", 12]
    steps = harness.trace_command(*command, options=options)["processes"][0]["steps"]
    _, overview, count, mean = read_xspace(tmp_path / "host.xplane.pb")
    assert b"No step marker observed" not in overview
    assert count == len(steps) == 200
    assert mean == pytest.approx(sum(s["duration_ns"] + s["overhead_ns"] for s in steps) / 200)


def test_memory_does_not_grow_with_the_length_of_the_run(tmp_path):
    def peak(calls):
        target = harness.start_source(f"def leaf(): pass\nfor _ in range({calls}): leaf()")
        outputs = [
            word
            for e in ("trace.json", "speedscope.json", "xplane.pb", "pbt")
            for word in ("-o", tmp_path / f"a.{e}")
        ]
        timed = ["/usr/bin/time", "-f", "peak %M"]
        tracer = harness.Tracer("-p", target.pid, "--buffer", "4M", *outputs, prefix=timed)
        harness.tell(target)
        return int(tracer.finish().said.split("peak ")[-1])

    assert peak(1_500_000) < peak(100_000) + 8000
    assert [path.name for path in tmp_path.glob(".*")] == []


def test_a_timeline_stops_at_its_limit_and_says_so(tmp_path):
    path = tmp_path / "a.trace.json"
    report = harness.trace_source(
        "def leaf(): pass\nfor _ in range(100000): leaf()", "-o", path, "--max-size", "1M"
    )
    assert report.calls("leaf") == 100000 and "reached its limit of 1.05 MB" in report.said
    assert "reached its limit" in json.loads(path.read_text())["otherData"]["warnings"][-1]
    assert totals(chrome_tracks(path).values())["leaf"]
