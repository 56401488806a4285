"""pstats and pprof, through their real readers."""

import pstats
import re

import pytest

import harness
import tour


def test_pstats_holds_the_json_reports_figures(toured):
    stats = pstats.Stats(str(toured.path("pstats"))).stats
    found = {name[1:-1] if file == "~" else name: row for (file, _, name), row in stats.items()}
    for column, field, unit in [(1, "calls", 1), (2, "self_ns", 1e9), (3, "total_ns", 1e9)]:
        expected = tour.by_name(toured, field)
        assert {name: round(row[column] * unit) for name, row in found.items()} == expected


@tour.exact
def test_pstats_has_callers_and_primitive_calls(toured):
    stats = {key[2]: row for key, row in pstats.Stats(str(toured.path("pstats"))).stats.items()}
    assert stats["fib"][:2] == (10, 250)
    callers = {key[2]: row[:2] for key, row in stats["fib"][4].items()}
    assert callers == {"train_step": (10, 10), "fib": (240, 20)}


@tour.exact
def test_every_python_prints_it(toured, each_version):
    source = "import pstats, sys; pstats.Stats(sys.argv[1]).sort_stats('cumtime').print_stats().print_callees()"
    result = harness.run(each_version.command("-c", source, toured.path("pstats")))
    assert result.returncode == 0 and "(train_step)" in result.stdout, result.stderr


def pprof(path, *options):
    result = harness.run(["go", "tool", "pprof", "-nodefraction=0", *options, path])
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize(
    "index, column, field", [(0, 0, "calls"), (2, 0, "self_ns"), (2, 1, "total_ns")]
)
def test_pprof_shows_the_json_reports_figures(toured, index, column, field):
    shown = pprof(
        toured.path("pb.gz"), "-top", f"-sample_index={index}", *["-unit=ns"] * (index > 0)
    )
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", shown, re.M)
    found = {row[2]: int(row[column]) for row in rows if int(row[column])}
    assert found == +tour.by_name(toured, field)


def test_pprof_shows_time_by_default_with_threads_and_warnings(toured):
    kind = "wall" if toured["mode"] == "exact" else "cpu"
    assert f"Type: {kind}" in pprof(toured.path("pb.gz"), "-top")
    assert "rival" in pprof(toured.path("pb.gz"), "-tags")
    assert bool(pprof(toured.path("pb.gz"), "-comments").strip()) == bool(toured["warnings"])


def test_a_report_with_no_calls_still_opens(toured, tmp_path):
    outputs = [word for ending in tour.ENDINGS for word in ("-o", tmp_path / f"none.{ending}")]
    assert harness.tool("report", toured.path("pbt"), "--only", "absent", *outputs).returncode == 0
    assert pstats.Stats(str(tmp_path / "none.pstats")).total_calls == 0
    assert "of 0 total" in pprof(tmp_path / "none.pb.gz", "-top")
