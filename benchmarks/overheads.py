"""Predicting one row, and fitting a very wide table, beside logistic regression on one core."""

import sys
import warnings
from functools import partial

import numpy as np
from protocols import Report, in_turns
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import lpq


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


def wide(report: Report) -> None:
    X, y = np.random.default_rng(0).normal(size=(100, 20_000)), np.arange(100) % 2
    X[:, :50] += y[:, None]
    models = lpq.GMLVQ(), lpq.GMLVQ(p=1), LogisticRegression()
    *ours, peer = in_turns(*(partial(model.fit, X, y) for model in models), rounds=3)
    report.head("a fit on 100 × 20,000", "seconds", "times logistic regression", "target")
    for model, own, target in zip(models, ours, (20, 100), strict=False):
        report.row(f"`{model!r}`", own, round(own / peer), report.at_most(target, own / peer))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report = Report()
    with threadpool_limits(1):
        one_row(report)
        wide(report)
    sys.exit(report.missed)
