"""Time the compiled loop over single rows against Python loops, as ratios within one run."""

import math
import sys
import timeit
import warnings
from collections.abc import Callable
from unittest import mock

import numpy as np
from protocols import Report
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

import lpq

ROWS, FEATURES, CLASSES, EPOCHS = 5000, 16, 10, 30
X, y = make_blobs(ROWS, FEATURES, centers=CLASSES, cluster_std=6, random_state=0)


def microseconds(fit: Callable[[], object], epochs: int) -> float:
    """For each step of a whole fit: the median of three, after a first call."""
    fit()
    return 1e6 * float(np.median(timeit.repeat(fit, number=1, repeat=3))) / (ROWS * epochs)


def bare_lvq1() -> None:
    """One epoch as short as NumPy allows: no checks, weights, scaling, schedule or history."""
    W = X[np.unique(y, return_index=True)[1]]
    for row in np.random.default_rng(0).permutation(ROWS):
        Z = X[row] - W
        winner = (Z**2).sum(axis=1).argmin()
        W[winner] += (0.01 if winner == y[row] else -0.01) * Z[winner]


def main() -> int:
    warnings.simplefilter("ignore", ConvergenceWarning)
    report, times = Report(), []
    report.head("model", "compiled, µs a step", "lpq's Python loop", "times as fast", "target")
    for model in (
        lpq.LVQ1(),
        lpq.LVQ1(p=1, metric="relevances"),
        lpq.GLVQ(solver="sgd"),
        lpq.GMLVQ(p=1, solver="sgd"),
        lpq.LGMLVQ(solver="sgd"),
        lpq.RSLVQ(solver="sgd"),
    ):
        name = f"`{model}`"
        model.set_params(max_iter=EPOCHS, tol=0, random_state=0)
        times.append(compiled := microseconds(lambda model=model: model.fit(X, y), EPOCHS))
        with mock.patch("lpq._metrics.dispatch.FUSED_FROM", math.inf):
            model.set_params(max_iter=1)
            python = microseconds(lambda model=model: model.fit(X, y), 1)
        ratio = python / compiled
        report.row(name, f"{compiled:.2f}", round(python), round(ratio), report.at_least(20, ratio))
    bare = microseconds(bare_lvq1, 1)
    report.row("the first, against a bare NumPy loop", f"{times[0]:.2f}", bare, bare / times[0], "")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
