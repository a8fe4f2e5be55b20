"""The shape of the package: what is public, what imports what, and what needs an extra."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np

import lpq
from lpq._estimators.base import Estimator
from lpq._inspection.validation.outcomes import Outcome
from lpq._model.neighbors import Voters
from lpq._model.prototypes import Prototypes
from lpq._model.verdicts import Verdicts
from tests import surface
from tests.learners import ESTIMATORS, quick
from tests.processes import run

ROOT = Path(__file__).parent.parent


def test_the_public_names_and_signatures_are_the_pinned_ones():
    """So that none changes unseen. One that breaks a program needs a step in the changelog."""
    assert surface.text().splitlines() == surface.PINNED.read_text("utf-8").splitlines()


def test_only_the_listed_names_are_public():
    public = {name for name in vars(lpq) if not name.startswith("_")}
    assert public - {"plot", "testing", "torch"} == set(lpq.__all__)


def test_device_arrays_need_no_setting():
    code = """
import array_api_strict as xp
X = xp.asarray([[0.0], [1], [5], [6]], device=xp.Device("device1"))
print(*lpq.GMLVQ(p=1).fit(X, list("aabb")).predict(X))
"""
    assert run(code, SCIPY_ARRAY_API="") == list("aabb")


def imported_names(path):
    """All that a file imports from lpq, at any depth of its code."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names)
            yield from (name for name in names if name.startswith("lpq."))


def test_no_modules_import_each_other_in_a_circle():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "lpq").rglob("*.py")
    }
    graph = {
        module: {
            name if name in paths else name.rpartition(".")[0] for name in imported_names(path)
        }
        for module, path in paths.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(paths)


def private_members_of_estimators():
    X, y = np.arange(24.0).reshape(12, 2), np.arange(12) // 6
    for kind in ESTIMATORS:
        own = [vars(base) for base in kind.__mro__ if base.__module__.startswith("lpq")]
        for names in vars(quick(kind, max_iter=0).fit(X, y)), *own:
            yield from (name for name in names if re.match("_[a-z]", name))


def test_no_other_package_reads_a_private_member_of_an_estimator():
    """They get its model from the functions in `_estimators/base.py`."""
    private, found = set(private_members_of_estimators()), []
    assert {"_fitted", "_plan", "_table"} <= private
    for path in [*(ROOT / "lpq").rglob("*.py"), *ROOT.glob("benchmarks/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            name = node.value if isinstance(node, ast.Constant) else None  # as for getattr
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                name = node.attr
            if name in private and path.parent.name != "_estimators":
                found.append(f"{path.name}:{node.lineno} {name}")
    assert found == []


def test_only_the_code_of_l_p_asks_whether_a_dissimilarity_is_one():
    for path in (ROOT / "lpq").rglob("*.py"):
        assert path.name == "lp.py" or not re.search(
            r"isinstance\(.*\bLp\b", path.read_text("utf-8")
        )


def test_imports_point_down_the_list_in_the_manual():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", page))
    order = re.findall(r"`(\w+)(?:/|\.py)`", first_cells)
    for path in (ROOT / "lpq").rglob("*.py"):
        part = path.relative_to(ROOT / "lpq").parts[0].removesuffix(".py")
        if part != "__init__":
            imported = {name.split(".")[1] for name in imported_names(path)}
            assert imported <= set(order[order.index(part) :]), path


def test_the_plugins_use_the_public_api_only():
    for path in ROOT.glob("plugins/*/src/*/*.py"):
        assert not re.search(r"(?<![\w.])lpq\._|from lpq\b", path.read_text("utf-8")), path


def test_lpq_works_without_its_extras_and_says_which_is_missing():
    code = """
import sys
for name in "matplotlib hypothesis array_api_strict pytest dask numba jinja2 ndonnx".split():
    sys.modules[name] = None
sys.modules["sqlglot"] = None
import lpq
model = lpq.GMLVQ(p=1).fit(X := [[0], [1], [5], [6]], y := list("aabb"))
print(model.predict([[4]])[0])
exports = "to_onnx(model)", "to_sql(model, 't')", "report(model, X, y, 'unwritten.html')"
for use in "plot", "testing", *exports, "torch":
    sys.modules |= {"torch": None} if use == "torch" else {}  # array-api-compat would trip on it
    try:
        eval(f"lpq.{use}")
    except ModuleNotFoundError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    predicted, *errors = done.stdout.splitlines()
    assert predicted == "b"
    for extra, error in zip(
        ["plot", "testing", "onnx", "sql", "report", "torch"], errors, strict=True
    ):
        assert f"pip install '.[{extra}]'" in error


def test_only_the_table_knows_of_one_hot_features():
    for path in (ROOT / "lpq").rglob("*.py"):
        assert "_table" in path.parts or not re.search(
            r"is_one_hot|encoding\._", path.read_text("utf-8")
        ), path


def test_a_windows_console_can_show_every_message_and_printout():
    """Pictures and the report's page may hold any character, and so may text that is only read."""
    others = "plot", "_report", "testing", "planes.py", "docstrings.py", "kinds.py", "spelling.py"
    for path in (ROOT / "lpq").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
        if set(others).isdisjoint(path.parts):
            joined = "".join(map(str, texts))
            assert joined.encode("cp1252", "replace").decode("cp1252") == joined, path


def test_no_code_that_reads_a_model_tests_its_type():
    """Explanation, validation, what-if, report, pictures and export ask the model instead."""
    kinds = set()
    for base in Prototypes, Voters, Estimator, Outcome, Verdicts:
        found = [base]
        for kind in found:
            found += kind.__subclasses__()
        kinds |= {kind.__name__ for kind in found}
    assert {"SparseClassifier", "Novelty", "Regressor", "ClassOutcome"} < kinds
    tests = []
    for folder in "_inspection", "_report", "plot", "_io/onnx", "_io/sql":
        for path in (ROOT / "lpq" / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                text = ast.unparse(node) if isinstance(node, ast.Call | ast.Compare) else ""
                is_test = isinstance(node, ast.MatchClass) or re.match(
                    r"is(instance|subclass)\(|type\(.*\) (is|in|==)", text
                )
                if is_test and kinds & set(re.findall(r"\w+", ast.unparse(node))):
                    tests.append(f"{path.name}:{node.lineno}")
    assert tests == []
