"""The shape of the package: what is public, what imports what, and what needs an extra."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import lpq
from tests import surface
from tests.processes import run

ROOT = Path(__file__).parent.parent


def test_the_public_names_and_signatures_are_the_pinned_ones():
    """Lines may be added or get arguments with defaults. Any other change breaks programs."""
    assert surface.text().splitlines() == surface.PINNED.read_text("utf-8").splitlines()


def test_only_the_listed_names_are_public():
    public = {name for name in vars(lpq) if not name.startswith("_")}
    assert public - {"plot", "testing"} == set(lpq.__all__)


def test_device_arrays_need_no_setting():
    code = """
import array_api_strict as xp
X = xp.asarray([[0.0], [1], [5], [6]], device=xp.Device("device1"))
print(*lpq.GMLVQ(p=1).fit(X, list("aabb")).predict(X))
"""
    assert run(code, SCIPY_ARRAY_API="") == list("aabb")


def imported_parts(path):
    """The top-level parts of lpq that a file imports, at any depth of its code."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = f"{prefix}{alias.name}.".split(".")
                if package == "lpq":
                    yield part


def test_imports_point_down_the_list_in_the_manual():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", page))
    order = re.findall(r"`(\w+)(?:/|\.py)`", first_cells)
    for path in (ROOT / "lpq").rglob("*.py"):
        part = path.relative_to(ROOT / "lpq").parts[0].removesuffix(".py")
        if part != "__init__":
            assert set(imported_parts(path)) <= set(order[order.index(part) :]), path


def test_the_plugins_use_the_public_api_only():
    for path in ROOT.glob("plugins/*/src/*/*.py"):
        assert not re.search(r"(?<![\w.])lpq\._|from lpq\b", path.read_text("utf-8")), path


def test_lpq_works_without_its_extras_and_says_which_is_missing():
    code = """
import sys
for name in "matplotlib hypothesis array_api_strict pytest dask numba".split():
    sys.modules[name] = None
import lpq
print(lpq.GMLVQ(p=1).fit([[0], [1], [5], [6]], list("aabb")).predict([[4]])[0])
for extra in "plot", "testing":
    try:
        getattr(lpq, extra)
    except ModuleNotFoundError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    predicted, plot, testing = done.stdout.splitlines()
    assert predicted == "b"
    assert "pip install '.[plot]'" in plot
    assert "pip install '.[testing]'" in testing
