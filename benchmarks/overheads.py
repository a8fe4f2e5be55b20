"""Predicting one row beside logistic regression, and fitting a very wide table, on one core.

With the folder of a checkout of commit 5be314a, it also holds those fits against that release's.
"""

import os
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from protocols import Report, in_turns
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import lpq

WIDE_FIT = """
import timeit, numpy as np, lpq
X, y = np.random.default_rng(0).normal(size=(100, 20_000)), np.arange(100) % 2
X[:, :50] += y[:, None]
lpq.GMLVQ(p={p}, max_iter=1).fit(X, y)
print(timeit.timeit(lambda: lpq.GMLVQ(p={p}).fit(X, y), number=1))
"""


def one_row(report: Report) -> None:
    report.head("`predict_proba` of one row", "µs", "times logistic regression", "target")
    for kind in "an array", "a frame":
        X, y = load_breast_cancer(return_X_y=True, as_frame=kind == "a frame")
        models = lpq.GMLVQ(), lpq.Classifier(), LogisticRegression()
        calls = (partial(model.fit(X, y).predict_proba, X[:1]) for model in models)
        *ours, peer = in_turns(*calls, rounds=2000)
        for model, own in zip(models, ours, strict=False):
            cells = round(1e6 * own), own / peer, report.at_most(1, own / peer)
            report.row(f"`{model!r}`, from {kind}", *cells)


def wide(report: Report, earlier: str | None) -> None:
    def seconds(folder: object, p: int) -> float:
        command = [sys.executable, "-W", "ignore", "-c", WIDE_FIT.format(p=p)]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        return float(subprocess.check_output(command, cwd=str(folder), env=environment))

    report.head("a fit on 100 × 20,000", "seconds", "times as fast as that release", "target")
    for p, target in (2, 10), (1, 3):
        folders = [Path(lpq.__file__).parents[1], *([earlier] if earlier else [])]
        own, *old = np.median([[seconds(each, p) for each in folders] for _ in range(3)], axis=0)
        ratio = old[0] / own if old else None
        cells = ("", "") if ratio is None else (ratio, report.at_least(target, ratio))
        report.row(f"`GMLVQ(p={p})`", own, *cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report = Report()
    with threadpool_limits(1):
        one_row(report)
    wide(report, sys.argv[1] if sys.argv[1:] else None)
    sys.exit(report.missed)
