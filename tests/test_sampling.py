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


def test_the_sample_uses_every_row_of_every_list(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "--sample", "--co", "-q"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    names = [line.partition("::test_")[2] for line in printed.splitlines() if "::test_" in line]
    grid = [name[5:-1].split("-") for name in names if name.startswith("grid")]
    assert names[: -len(grid)] == ["plain", "table[0-0]", "table[0-1]", "table[1-0]", "table[1-1]"]
    assert len(grid) == 3
    assert {value for case in grid for value in case} == set("uvxyz012")
