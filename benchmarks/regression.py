"""`Regressor()` on raw tables of numbers, beside its peers. One needs `pip install catboost`."""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from protocols import Report, data_folder, is_installed, prepared, raw_folds, raw_table
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold

import lpq

OURS, PLS, BOOSTING = "`Regressor()`", "PLS", "CatBoost"
HUBER = '`Regressor(dissimilarity="huber")`'


def pls(X: pd.DataFrame) -> Any:
    """Up to 25 components, chosen by five folds."""
    grid = {"n_components": range(1, min(X.shape[1], 25) + 1)}
    inner = KFold(5, shuffle=True, random_state=0)
    return prepared(
        X, GridSearchCV(PLSRegression(), grid, cv=inner, scoring="neg_mean_squared_error")
    )


MODELS: dict[str, Callable[[pd.DataFrame], Any]] = {
    OURS: lambda _: lpq.Regressor(),
    HUBER: lambda _: lpq.Regressor(dissimilarity="huber"),
    "ridge": lambda X: prepared(X, RidgeCV(np.geomspace(1e-3, 1e3, 13))),
    PLS: pls,
    "random forest": lambda X: prepared(X, RandomForestRegressor(random_state=0)),
    "HistGradientBoosting": lambda X: prepared(X, HistGradientBoostingRegressor()),
}
if is_installed("catboost"):
    from catboost import CatBoostRegressor

    MODELS[BOOSTING] = lambda X: CatBoostRegressor(
        cat_features=list(X.select_dtypes(exclude="number")), verbose=0, allow_writing_files=False
    )


def on_table(name: str, X: pd.DataFrame, y: np.ndarray) -> list[dict[str, float]]:
    """The figures of each fold."""
    runs = []
    if name == BOOSTING:  # it takes no gap in a column of text
        X = X.fillna(dict.fromkeys(X.select_dtypes(exclude="number"), "missing"))
    for train, test in raw_folds(y, True):
        model, start = MODELS[name](X), time.perf_counter()
        predicted = model.fit(X.iloc[train], y[train]).predict(X.iloc[test])
        run = {"seconds": time.perf_counter() - start, "R²": 100 * r2_score(y[test], predicted)}
        if name == OURS:
            low, high = model.predict_interval(X.iloc[test]).T
            run["covered"] = 100 * np.mean((low <= y[test]) & (y[test] <= high))
            run["prototypes"] = len(model.prototypes_)
        runs.append(run)
    return runs


if __name__ == "__main__":
    folder, report, runs = data_folder(__doc__), Report(), []
    warnings.simplefilter("ignore")  # of rare levels and wild cells, in fold after fold
    for path in sorted((folder / "numbers").glob("*.csv*")):
        (X, y), table = raw_table(path), path.name.partition(".")[0]
        for name in MODELS:
            runs += [run | {"model": name, "table": table} for run in on_table(name, X, y)]
    if not runs:
        raise SystemExit(f"{folder} has no numbers/*.csv. docs/benchmarks.md lists the data sets.")
    every = pd.DataFrame(runs)
    scores, seconds = (
        every.pivot_table("R²", "table", "model"),
        every.groupby("model")["seconds"].sum(),
    )
    own = every[every["model"] == OURS].groupby("table")[["covered", "prototypes"]].mean()
    report.head("R², %", *MODELS, "90 % intervals cover", "prototypes")
    for table, row in scores[list(MODELS)].join(own).iterrows():
        report.row(table, *row)
    report.row("mean", *scores[list(MODELS)].mean(), *own.mean())
    report.row("seconds", *(f"{seconds[name]:.0f}" for name in MODELS), "", "")
    report.head("figure", "value", "target")
    ours, covered = scores[OURS], own["covered"].mean()
    apart = abs((scores[HUBER] - ours).mean())
    report.row("mean R²", ours.mean(), report.at_least(80.5, ours.mean()))
    report.row("concrete", ours["concrete"], report.at_least(90, ours["concrete"]))
    report.row(
        "meats, ahead of PLS",
        lead := ours["meats"] - scores[PLS]["meats"],
        report.at_least(0, lead),
    )
    report.row("points between huber and l_1", f"{apart:.2f}", report.at_most(0.5, apart))
    if BOOSTING in MODELS:
        share = seconds[OURS] / seconds[BOOSTING]
        report.row("share of CatBoost's time", f"{share:.2f}", report.at_most(0.5, share))
    report.row("coverage", covered, report.verdict("87 to 93", 87 <= covered <= 93))
    sys.exit(report.missed)
