"""The time to a first result, how time grows with size, memory, and threads in a search."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
from protocols import Report, peak_memory
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

import lpq
from lpq._estimators.objective import objective_of

FIRST_FIT = """
import time, sklearn.datasets
X, y = sklearn.datasets.load_{}(return_X_y=True)
start = time.perf_counter()
import lpq
lpq.{}.fit(X, y)
print(time.perf_counter() - start)
"""


def starts(report: Report, folder: Path) -> None:
    """In a copy of the package, so that the kernels are on disk only once it has compiled them."""

    def seconds(model: str, table: str, is_new: bool) -> float:
        if is_new:
            shutil.rmtree(folder / "kernels", ignore_errors=True)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        command = [sys.executable, "-W", "ignore", "-c", FIRST_FIT.format(table, model)]
        return float(subprocess.check_output(command, cwd=folder, env=environment))

    shutil.copytree(Path(lpq.__file__).parent, folder / "lpq")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "lpq"], check=True)
    report.head("import and fit, seconds", "after installing", "target", "later", "target")
    models = ["GMLVQ()", "GMLVQ(p=1)", "GMLVQ(p=1, prototypes_per_class=3)", "KMeans()", "LVQ1()"]
    cases = [("GMLVQ()", "iris", 0.5), *((model, "digits", None) for model in models)]
    for model, table, target in [*cases, ("GMLVQ(p=1, solver='sgd', max_iter=5)", "digits", None)]:
        first = seconds(model, table, True)
        later = statistics.median(seconds(model, table, False) for _ in range(5))
        cells = first, report.at_most(10, first), f"{later:.2f}", report.at_most(target, later)
        report.row(f"`{model}` on {table}", *cells)


def table_of(rows: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    y = np.arange(rows) % 10
    X = np.random.default_rng(0).standard_normal((rows, features), np.float32)
    X[np.arange(rows), y] += 2
    return X, y


def growth(report: Report) -> None:
    def seconds(rows: int, features: int, prototypes: int) -> np.ndarray:
        """Of a whole fit, whose start takes a sample, and of one cost with its gradient."""
        X, y = table_of(rows, features)
        options = {"n_components": 16, "max_iter": 20, "tol": 0, "random_state": 0}
        model = lpq.GMLVQ(p=1, prototypes_per_class=prototypes // 10, **options)
        objective, start = objective_of(model, X, y)
        steps = timeit.repeat(lambda: objective.value_and_gradient(start), number=1, repeat=9)
        fits = timeit.repeat(lambda: model.fit(X, y), number=1, repeat=3)
        return np.array([statistics.median(fits), statistics.median(steps)])

    titles = "a fit, s", "times as long", "a step, ms", "times as long", "target"
    report.head("rows × features × prototypes", *titles)
    base = seconds(100_000, 64, 20)
    report.row("100000 × 64 × 20", base[0], "", 1e3 * base[1], "", "")
    for shape in (1_000_000, 64, 20), (100_000, 640, 20), (100_000, 64, 200):
        ratios = (found := seconds(*shape)) / base
        cells = found[0], ratios[0], 1e3 * found[1], ratios[1], report.at_most(12, ratios.max())
        report.row(" × ".join(map(str, shape)), *cells)


def memory(report: Report, folder: Path) -> None:
    X, y = table_of(2_000_000, 64)
    np.save(folder / "X.npy", X)
    mapped, names = np.load(folder / "X.npy", mmap_mode="r"), np.char.add("class ", y.astype("U1"))
    mapped.max()  # its pages count as the input
    report.head("2,000,000 × 64 float32", "extra memory, % of the input", "target")
    for title, model, table, labels in [
        ("`GMLVQ(p=1)`", lpq.GMLVQ(p=1, max_iter=5), X, y),
        (
            "the same, from a memory map, with text labels",
            lpq.GMLVQ(p=1, max_iter=5),
            mapped,
            names,
        ),
        ("`GMLVQ(early_stopping=True)`", lpq.GMLVQ(early_stopping=True, max_iter=5), X, y),
        ("`RSLVQ()`", lpq.RSLVQ(max_iter=5), X, y),
        ("`KMeans()`", lpq.KMeans(max_iter=5, n_init=1), X, None),
        ("`KMeans(p=1)`, by medians", lpq.KMeans(p=1, max_iter=1, n_init=1), X, None),
    ]:
        model.fit(table[:100_000], None if labels is None else labels[:100_000])
        with peak_memory() as extra:
            model.fit(table, labels)
        report.row(title, share := 100 * extra[0] / X.nbytes, report.at_most(25, share))


def blas_threads(*_: object) -> int:
    """As a scorer, it runs in the worker. lpq takes as many threads as BLAS may."""
    return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")


def search(report: Report) -> None:
    X, y = table_of(40_000, 64)
    report.head("`GridSearchCV`", "seconds", "threads in all", "target")
    for jobs in 1, os.cpu_count():
        grid = {"regularization": [0.5, 1, 2, 4]}
        options = {"scoring": blas_threads, "n_jobs": -1 if jobs > 1 else 1, "refit": False}
        search = GridSearchCV(lpq.GMLVQ(p=1, max_iter=20), grid, cv=3, **options).fit(X, y)
        start = time.perf_counter()
        threads = jobs * int(search.fit(X, y).cv_results_["mean_test_score"].max())
        cells = time.perf_counter() - start, threads, report.at_most(os.cpu_count(), threads)
        report.row(f"`n_jobs={search.n_jobs}`", *cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        memory(report, Path(folder))
        starts(report, Path(folder))
    growth(report)
    search(report)
    sys.exit(report.missed)
