"""The HTML report, in Chromium."""

import pytest

import browser
import harness
import tour
from browser import find, rows


@pytest.fixture
def page(toured, chromium):
    browser.errors(chromium)
    chromium.get(f"file://{toured.path('html')}")
    yield chromium
    assert browser.errors(chromium) == []
    assert chromium.execute_script("return [window.hacked, document.images.length]") == [None, 0]
    assert chromium.execute_script("return performance.getEntriesByType('resource')") == []


def text(page, selector):
    return find(page, selector)[0].get_attribute("textContent")


def frames(page):
    script = """return [...document.querySelectorAll('#graph g')].map(g =>
        [g.getAttribute('name'), g, +g.firstChild.getAttribute('width'), getComputedStyle(g.firstChild).fill])"""
    return {name: rest for name, *rest in page.execute_script(script)}


def functions(page):
    return rows(page, "#function-table > div > table > tbody > tr.opens")


@tour.exact
def test_it_opens_on_the_findings(page, toured):
    process = toured["processes"][0]
    assert find(page, "section")[0].get_attribute("id") == "findings"
    assert [row[0] for row in rows(page, "#split tr")][:2] == [
        part["name"] for part in process["split"][:2]
    ]
    assert "10 steps" in text(page, "#slow-steps")
    assert "Step 6 took" in text(page, "#slow-steps")
    assert process["steps"][5]["cause"] in text(page, "#slow-steps")
    assert "untraced" in text(page, "#warnings")
    assert len(find(page, "#step-chart rect")) == 10


def test_names_that_look_like_markup_are_text(page):
    harness.wait_for(lambda: tour.MARKUP in text(page, "#graph"))
    find(page, "#filter")[0].send_keys("<img")
    (row,) = functions(page)
    assert row[-1].startswith(tour.MARKUP)
    find(page, "#function-table .opens")[0].click()
    assert "spin" in text(page, ".callees")


@tour.exact
def test_the_flame_graph_has_layers_and_zooms_and_searches(page, toured):
    find(page, "#reset")[0].click()
    before = frames(page)
    assert len({before[name][2] for name in ("train_step", "time.sleep", "cuMemcpyDtoH_v2")}) == 3
    share = toured.sum("total_ns", "load") / toured.sum("total_ns", "train_step")
    assert before["load"][1] / before["train_step"][1] == pytest.approx(share)
    find(page, "#search")[0].send_keys("LOAD")
    assert frames(page)["load"][2] != before["load"][2]
    assert f"Matched: {toured.sum('total_ns', 'load') / 1e6:.0f} ms" in text(page, "#matched")
    frames(page)["load"][0].click()
    assert frames(page)["load"][1] == pytest.approx(before["all threads"][1])
    assert "spin" not in frames(page)
    find(page, "#reset")[0].click()
    assert frames(page)["load"][1] == before["load"][1]


@tour.exact
def test_the_table_sorts_and_gives_callers_and_callees(page, toured):
    find(page, "#function-table th")[2].click()
    counts = [int(row[2].replace(",", "").replace("–", "0")) for row in functions(page)]
    assert (
        counts
        == sorted(
            (f["calls"] for f in toured["processes"][0]["functions"] if f["kind"] != "kernel"),
            reverse=True,
        )[:25]
    )
    find(page, "#filter")[0].send_keys("fib")
    find(page, "#function-table .opens")[0].click()
    callers = {name.split()[0]: calls for _, calls, name in rows(page, ".callers tbody tr")}
    assert callers == {"train_step": "10", "fib": "240"}


@tour.exact
def test_kernels_and_processes(page):
    assert [[cell.strip() for cell in row] for row in rows(page, "#kernel-table tbody tr")] == [
        ["30", "void gemm<float>(float*)"]
    ]
    find(page, "#kernel-table .opens")[0].click()
    assert "grid 4×2×1" in text(page, "#kernel-table") and "launch programs/tour.py:" in text(
        page, "#kernel-table"
    )
    assert "copied device to host 41.0 kB in 10 calls" in text(page, "#gpu")
    assert rows(page, "#wait-table tbody tr")[0][1:3] == ["10", "cuMemcpyDtoH_v2"]
    find(page, "#process option")[1].click()
    assert "train_step" not in frames(page) and not find(page, "#kernels")[0].is_displayed()


def test_a_large_and_deep_tree_draws_a_bounded_number_of_frames(chromium, tmp_path):
    """`make bench` times how long it takes to open."""
    target = harness.start([harness.SYSTEM_PYTHON, harness.PROGRAMS / "large_tree.py"])
    # The names come in one burst, which a busy machine may not drain in time.
    report = harness.trace(target, "--buffer", "64M", "-o", tmp_path / "a.html")
    assert len(report.nodes) > 100_000
    chromium.get(f"file://{tmp_path}/a.html")
    assert 10 < len(find(chromium, "#graph g")) < 5000 and len(functions(chromium)) == 25
    assert browser.errors(chromium) == []
