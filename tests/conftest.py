import os

import pytest

import harness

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


def pytest_unconfigure():
    skipped = f", {outcomes['skipped']} skipped" if outcomes["skipped"] else ""
    print(f"{outcomes['passed']} passed, {outcomes['failed']} failed{skipped}")
