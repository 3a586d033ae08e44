"""Importing dsr, and every stage on a second device."""

import pytest
from fresh_process import CHECKS
from helpers import ROOT, finish, start

pytestmark = [pytest.mark.xdist_group("fresh process"), pytest.mark.slow]


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return finish(start(ROOT / "tests/fresh_process.py", cwd=tmp_path_factory.mktemp("fresh")))


@pytest.mark.parametrize("check", CHECKS)
def test_in_a_fresh_process(check, output):
    assert f"passed {check}\n" in output, output
