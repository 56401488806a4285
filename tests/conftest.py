import os

import pytest

import browser
import cuda_builds
import harness
import tour

outcomes = {"passed": 0, "failed": 0, "skipped": 0}


@pytest.fixture(autouse=True)
def no_process_outlives_its_test():
    yield
    harness.end_processes()


@pytest.fixture(params=harness.PYTHONS, ids=str)
def python(request):
    """Every interpreter on the machine."""
    return request.param


@pytest.fixture(params=harness.one_of_each_version(), ids=str)
def each_version(request):
    return request.param


@pytest.fixture(scope="session")
def mock(tmp_path_factory):
    """A folder with the mock GPU driver and runtime."""
    return cuda_builds.build_mock(tmp_path_factory.mktemp("mock"))


@pytest.fixture(scope="session", params=["exact", "sample"])
def toured(request, mock, tmp_path_factory):
    """One live trace of programs/tour.py, in every format."""
    return tour.trace(mock, tmp_path_factory.mktemp("tour"), request.param)


@pytest.fixture(scope="session")
def chromium():
    with browser.start() as driver:
        yield driver


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    everything = os.environ.get("PYBPFTRACE_TEST_EVERYTHING")
    if report.skipped and everything and not item.get_closest_marker("gpu"):
        report.outcome = "failed"


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        outcomes[report.outcome] += 1


def pytest_collectreport(report):
    outcomes["failed"] += report.failed


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    skipped = f", {outcomes['skipped']} skipped" if outcomes["skipped"] else ""
    print(f"{outcomes['passed']} passed, {outcomes['failed']} failed{skipped}")
