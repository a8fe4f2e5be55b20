"""``pytest --sample`` drops combinations, and never a row of a list."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = """
import pytest

@pytest.fixture(params="uv")
def letter(request): return request.param

def test_plain(): pass

@pytest.mark.slow
def test_slow(): pass

@pytest.mark.parametrize(("a", "b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_table(a, b): pass

@pytest.mark.parametrize("a", range(3))
@pytest.mark.parametrize("b", "xyz")
def test_grid(a, b, letter): pass
"""


def collected(folder, *options):
    (folder / "test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "--sample", "--co", "-q"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    printed = subprocess.check_output([*command, *options], cwd=folder, env=environment, text=True)
    lines = printed.splitlines()
    return [line.partition("::test_")[2] for line in lines if "::test_" in line], printed


def test_another_seed_takes_other_cases_and_is_printed(tmp_path):
    (first, printed), (second, _) = (collected(tmp_path, f"--sample-seed={s}") for s in "ab")
    assert first != second
    assert "--sample-seed=a" in printed


def test_the_sample_uses_every_row_of_every_list(tmp_path):
    names = collected(tmp_path)[0]
    grid = [name[5:-1].split("-") for name in names if name.startswith("grid")]
    assert names[: -len(grid)] == ["plain", "table[0-0]", "table[0-1]", "table[1-0]", "table[1-1]"]
    assert len(grid) == 3
    assert {value for case in grid for value in case} == set("uvxyz012")
