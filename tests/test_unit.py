"""Runs the C unit tests, which are built with ASan and UBSan."""

from pathlib import Path

import pytest

import harness

PROGRAM = Path(harness.TOOL).with_name("unit-tests")
GROUPS = sorted(path.stem[len("test_") :] for path in (harness.TESTS / "unit").glob("test_*.c"))


@pytest.mark.parametrize("group", GROUPS)
def test_group(group):
    result = harness.run([PROGRAM, group])
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ]" in result.stderr
