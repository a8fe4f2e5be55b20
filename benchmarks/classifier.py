"""`Classifier()` on raw tables beside its peers, and on clean, spiky, wide and long ones.

Two of the peers need `pip install catboost interpret-core`.
"""

import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from protocols import (
    FOLDS,
    TEN_SETS,
    Report,
    accuracy,
    data_folder,
    is_installed,
    load,
    prepared,
    raw_folds,
    raw_table,
    with_spikes,
)
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import cross_validate

import lpq

SPIKY = ["wine", "breast_cancer", "ionosphere", "vehicle", "digits"]
OURS, REGRESSION, BOOSTING = "`Classifier()`", "logistic regression", "CatBoost"
HUBER = '`Classifier(dissimilarity="huber")`'

MODELS: dict[str, Callable[[list[str], pd.DataFrame], Any]] = {
    OURS: lambda *_: lpq.Classifier(),
    HUBER: lambda *_: lpq.Classifier(dissimilarity="huber"),
    "`GMLVQ(p=1)`": lambda *_: lpq.GMLVQ(p=1),
    REGRESSION: lambda _, X: prepared(X, LogisticRegression(max_iter=1000)),
}
if is_installed("catboost"):
    from catboost import CatBoostClassifier

    MODELS[BOOSTING] = lambda text, _: CatBoostClassifier(
        cat_features=text, verbose=0, allow_writing_files=False
    )
if is_installed("interpret"):
    from interpret.glassbox import ExplainableBoostingClassifier

    MODELS["explainable boosting"] = lambda *_: ExplainableBoostingClassifier(
        outer_bags=4, interactions=10
    )


def on_raw_table(name: str, X: pd.DataFrame, y: np.ndarray) -> list[dict[str, float]]:
    """The figures of each fold."""
    text = [column for column in X if X[column].dtype.kind not in "fiub"]
    if name == BOOSTING:  # it takes no gap in a text column
        X = X.assign(**{column: X[column].fillna("missing").astype(str) for column in text})
    runs = []
    for train, test in raw_folds(y, False):
        model, start = MODELS[name](text, X), time.perf_counter()
        P = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
        run = {"seconds": time.perf_counter() - start, "log loss": log_loss(y[test], P)}
        by_class = zip(np.unique(y), P.T, strict=True)
        run["AUC"] = 100 * np.mean([roc_auc_score(y[test] == label, p) for label, p in by_class])
        run["accuracy"] = 100 * np.mean(np.unique(y)[P.argmax(axis=1)] == y[test])
        runs.append(run)
    return runs


def raw_tables(folder: Path, report: Report) -> None:
    runs = []
    for path in sorted((folder / "classes").glob("*.csv*")):
        (X, y), table = raw_table(path), path.name.partition(".")[0]
        for name in MODELS:
            runs += [run | {"model": name, "table": table} for run in on_raw_table(name, X, y)]
    if not runs:
        raise SystemExit(f"{folder} has no classes/*.csv. docs/benchmarks.md lists the data sets.")
    by_model = pd.DataFrame(runs).drop(columns="table").groupby("model", sort=False)
    means, seconds = by_model.mean(), by_model["seconds"].sum()
    report.head("model", "AUC", "log loss", "accuracy", "seconds")
    for name, row in means.iterrows():
        scores = f"{row['AUC']:.2f}", f"{row['log loss']:.3f}", row["accuracy"]
        report.row(name, *scores, f"{seconds[name]:.0f}")
    auc = pd.DataFrame(runs).pivot_table("AUC", "table", "model")[list(MODELS)]
    report.head("AUC", *MODELS)
    for table, row in auc.iterrows():
        report.row(table, *row)
    behind, apart = (auc[REGRESSION] - auc[OURS]).max(), abs((auc[HUBER] - auc[OURS]).mean())
    report.head("figure", "value", "target")
    report.row("AUC", ours := means.loc[OURS, "AUC"], report.at_least(87.8, ours))
    report.row(
        "log loss", f"{(loss := means.loc[OURS, 'log loss']):.3f}", report.at_most(0.416, loss)
    )
    report.row("most points behind the regression", behind, report.at_most(1, behind))
    report.row("points between huber and l_1", f"{apart:.2f}", report.at_most(0.5, apart))
    if BOOSTING in MODELS:
        share = seconds[OURS] / seconds[BOOSTING]
        report.row("share of CatBoost's time", f"{share:.2f}", report.at_most(0.5, share))


def numeric_tables(folder: Path, report: Report) -> None:
    def row(title: str, sets: list[tuple[np.ndarray, np.ndarray]], target: float) -> None:
        runs = [cross_validate(lpq.Classifier(), *s, cv=FOLDS) for s in sets]
        score, seconds = (np.mean([run[key] for run in runs]) for key in ("test_score", "fit_time"))
        report.row(title, 100 * score, seconds, report.at_least(round(target, 2), 100 * score))

    report.head("tables", "accuracy", "seconds a fit", "target")
    row("ten-set", [load(folder, name) for name in TEN_SETS], 89.5)
    row("spike", [(with_spikes(X), y) for X, y in (load(folder, name) for name in SPIKY)], 88.5)
    for name in "tecator", "coffee", "colon":
        X, y = load(folder, name)
        row(name, [(X, y)], accuracy(lpq.GMLVQ(p=1), X, y) - 100 / len(y))


def long_table(report: Report) -> None:
    X, y = make_classification(220_000, 30, n_informative=10, n_classes=3, random_state=0)
    report.head("200,000 × 30", "accuracy", "seconds", "target")
    for name, model in {OURS: lpq.Classifier(), REGRESSION: LogisticRegression()}.items():
        start = time.perf_counter()
        model.fit(X[:200_000], y[:200_000])
        seconds = time.perf_counter() - start
        verdict = report.at_most(60 if name == OURS else None, seconds)
        report.row(name, 100 * model.score(X[200_000:], y[200_000:]), seconds, verdict)


if __name__ == "__main__":
    folder, report = data_folder(__doc__), Report()
    warnings.simplefilter("ignore")  # of rare levels and wild cells, in fold after fold
    raw_tables(folder, report)
    numeric_tables(folder, report)
    long_table(report)
    sys.exit(report.missed)
