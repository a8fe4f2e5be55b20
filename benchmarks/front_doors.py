"""The time and memory of the front doors on long and wide tables, beside CatBoost.

Name some of long, growth, wide and peak, or none for all. Memory is read as Linux gives it.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from protocols import Report, in_turns, is_installed, peak_memory
from sklearn.metrics import log_loss

import lpq
from lpq._kernels import lookup, simd
from lpq._kernels.compilation import kernel


def mixed_table(
    rows: int, columns: int = 30, classes: int = 2, levels: int = 10, seed: int = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """A third of the columns are text, and one number in twenty is missing."""
    random, texts = np.random.default_rng(seed), columns // 3
    numbers, codes = (
        random.normal(size=(columns - texts, rows)),
        random.integers(levels, size=(texts, rows)),
    )
    signal = numbers[0] * numbers[1] + np.sin(2 * numbers[2]) + numbers[3:8].sum(axis=0) / 2
    signal += (codes[0] % 3 == 0) * numbers[3] + codes[1] % 2 + random.logistic(size=rows) / 2
    numbers[random.random(numbers.shape) < 0.05] = np.nan
    names = pd.Series([f"level {i}" for i in range(levels)])
    X = {f"number {j}": own for j, own in enumerate(numbers)}
    X |= {f"text {j}": names.array.take(own) for j, own in enumerate(codes)}
    edges = 0.5 + 2 * np.log(np.arange(1, classes) / np.arange(classes - 1, 0, -1)) / 1.6
    return pd.DataFrame(X), np.searchsorted(edges, signal)


def measured(call: Callable[[], object]) -> tuple[float, float]:
    """Its seconds, and the megabytes by which the process grew."""
    with peak_memory() as extra:
        start = time.perf_counter()
        call()
        seconds = time.perf_counter() - start
    return seconds, extra[0] / 1e6


def long(report: Report) -> None:
    (X, y), (new, truth) = mixed_table(10**6), mixed_table(10**6, seed=1)
    size, models = X.memory_usage(deep=True).sum() / 1e6, {"lpq": lpq.Classifier()}
    if is_installed("catboost"):
        from catboost import CatBoostClassifier

        text = [name for name in X if name.startswith("text")]
        options = {"cat_features": text, "verbose": 0, "allow_writing_files": False}
        models["CatBoost, a fifth of its trees"] = CatBoostClassifier(iterations=200, **options)
    print(f"\n1,000,000 × 30, which take {size:.0f} MB")
    report.head("model", "seconds to fit", "extra MB", "seconds to predict", "log loss")
    figures = []
    for name, model in models.items():
        fit, answers = (
            measured(partial(model.fit, X, y)),
            measured(partial(model.predict_proba, new)),
        )
        report.row(
            name,
            fit[0],
            round(fit[1]),
            answers[0],
            f"{log_loss(truth, model.predict_proba(new)):.4f}",
        )
        figures.append(np.array([*fit, answers[0]]))
    report.head("ratio", "", "target")
    ratios = {"extra memory to the input": figures[0][1] / size}
    if len(figures) > 1:
        ratios["fit to CatBoost's"], _, ratios["prediction to CatBoost's"] = figures[0] / figures[1]
    for title, ratio in ratios.items():
        report.row(title, f"{ratio:.2f}", report.at_most(1, ratio))


def growth(report: Report) -> None:
    first = {"rows": 100_000, "columns": 30, "classes": 2, "levels": 10}
    report.head("ten times the", "seconds", "times as long", "extra MB", "times as much")
    base = np.array(measured(partial(lpq.Classifier().fit, *mixed_table(**first))))
    report.row("(100,000 × 30, 2 classes, 10 levels)", base[0], "", round(base[1]), "")
    for name, size in first.items():
        own = measured(partial(lpq.Classifier().fit, *mixed_table(**first | {name: 10 * size})))
        report.row(name, own[0], own[0] / base[0], round(own[1]), own[1] / base[1])


def wide(report: Report) -> None:
    random = np.random.default_rng(0)
    X, planted = random.normal(size=(500, 10_000)), [17, 4242, 9001]
    signal = X[:, planted].sum(axis=1) + random.normal(size=500) / 2
    odd = random.normal(size=(20, 10_000)) + 6 * np.isin(range(10_000), planted)
    report.head(
        "500 × 10,000", "seconds", "target", "extra MB", "target", "the planted columns lead"
    )
    for model, y in (
        (lpq.Classifier(), signal > 0),
        (lpq.Regressor(), signal),
        (lpq.NoveltyDetector(), None),
    ):
        seconds, size = measured(partial(model.fit, X, y))
        found = (
            lpq.explain(model, odd).contributions.mean(axis=0) if y is None else model.relevances_
        )
        leads = report.verdict("yes", sorted(np.argsort(-found)[:3]) == planted)
        report.row(
            f"`{model!r}`",
            seconds,
            report.at_most(20, seconds),
            round(size),
            report.at_most(500, size),
            leads,
        )


@kernel
def _loads(table: Any, rounds: int) -> float:
    """Nothing but vectors that are read from the nearest cache and added."""
    a = b = c = d = e = f = simd.splat(table, 0.0)
    for _ in range(rounds):
        for line in range(0, len(table), 6):
            a, b = a + simd.get(table, line, 0), b + simd.get(table, line + 1, 0)
            c, d = c + simd.get(table, line + 2, 0), d + simd.get(table, line + 3, 0)
            e, f = e + simd.get(table, line + 4, 0), f + simd.get(table, line + 5, 0)
    return simd.total(a + b + c + d + e + f)


def peak(report: Report) -> None:
    """A lookup does little arithmetic on each vector, so its peak is the rate of loads."""
    random, rows, lanes, knots = np.random.default_rng(0), 1024, 32, 32
    (seconds,) = in_turns(partial(_loads, lookup.zeros(240, 1), 10_000))
    most = 240 * 10_000 * simd.BYTES / seconds
    print(f"\nVectors of {simd.BYTES} bytes. The core reads {most / 1e9:.0f} GB/s at most.")
    report.head("columns", "table, kB", "lookup, share of that", "gradient, share of that")
    for columns in 8, 30, 300:
        table, sums = lookup.zeros(columns * knots + 1, lanes), lookup.zeros(rows, lanes)
        lines = knots * np.arange(columns) + random.integers(knots - 1, size=(rows, columns))
        places = lookup.as_places(lines, random.random(lines.shape), np.float32)
        calls = (partial(each, table, *places, sums) for each in (lookup._lookup, lookup._add_rows))
        shares = (2 * lines.size * 4 * lanes / each / most for each in in_turns(*calls, rounds=201))
        report.row(columns, round(table.nbytes / 1e3), *(f"{share:.0%}" for share in shares))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report, parts = Report(), {each.__name__: each for each in (long, growth, wide, peak)}
    lpq.Classifier().fit(*mixed_table(5000))  # so that no compilation is timed
    for name in sys.argv[1:] or parts:
        parts[name](report)
    sys.exit(report.missed)
