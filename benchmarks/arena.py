"""The front doors on 37 tables of TabArena, as ratios to CatBoost's errors.

`--beside` runs peers too, and gives lpq's processor time over theirs. They need the packages
catboost, lightgbm and interpret-core.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from protocols import Report, raw_folds, raw_table
from scipy.stats import gmean
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from threadpoolctl import threadpool_limits

import lpq

SHORT = 2600  # rows: a longer table is tried on its first fold only
MANY_LEVELS = 1000  # in a column: with more, the boosting machine's pairs take very long


def new_model(name: str, is_quantity: bool, text: pd.DataFrame) -> Any:
    if name == "ebm":
        from interpret import glassbox

        kinds = glassbox.ExplainableBoostingClassifier, glassbox.ExplainableBoostingRegressor
        pairs = 0 if (text.nunique() > MANY_LEVELS).any() else 10
        return kinds[is_quantity](outer_bags=2, interactions=pairs, n_jobs=1)
    if name == "catboost":
        import catboost

        kind = catboost.CatBoostRegressor if is_quantity else catboost.CatBoostClassifier
        return kind(cat_features=list(text), verbose=0, allow_writing_files=False, thread_count=1)
    if name == "lightgbm":
        import lightgbm

        return (lightgbm.LGBMRegressor if is_quantity else lightgbm.LGBMClassifier)(
            n_jobs=1, verbose=-1
        )
    return lpq.Regressor() if is_quantity else lpq.Classifier()


def error_of(model: Any, X: pd.DataFrame, y: np.ndarray, is_quantity: bool) -> float:
    if is_quantity:
        return root_mean_squared_error(y, model.predict(X))
    P = model.predict_proba(X)
    return 1 - roc_auc_score(y, P[:, 1]) if P.shape[1] == 2 else log_loss(y, P)


def runs_on(path: Path, name: str) -> Iterator[dict[str, float]]:
    """The figures of each fold."""
    (X, y), is_quantity = raw_table(path), path.parent.name == "numbers"
    text = list(X.select_dtypes(exclude=["number", "bool"]))
    if name == "catboost":  # it takes no gap in a column of text
        X = X.fillna(dict.fromkeys(text, "missing"))
    if name == "lightgbm":  # it takes neither text nor every name
        X, text = X.astype(dict.fromkeys(text, "category")).set_axis(range(X.shape[1]), axis=1), []
    for train, test in raw_folds(y, is_quantity)[: 3 if len(y) <= SHORT else 1]:
        model, start = new_model(name, is_quantity, X[text]), time.process_time()
        error = error_of(model.fit(X.iloc[train], y[train]), X.iloc[test], y[test], is_quantity)
        yield {"rows": len(y), "error": error, "seconds": time.process_time() - start}


def on_table(path: Path, names: list[str]) -> pd.DataFrame:
    """A line for each model."""
    warnings.simplefilter("ignore")  # of rare levels and wild cells, in fold after fold
    X = np.random.default_rng(0).random((99, 2))
    lpq.Classifier().fit(X, X[:, 0] > 0.5)  # loads the kernels, as an import loads a peer's
    kinds = {"rows": "max", "error": "mean", "seconds": "sum"}
    with threadpool_limits(1):
        return pd.DataFrame(
            {name: pd.DataFrame(runs_on(path, name)).agg(kinds) for name in names}
        ).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds arena/, as docs/benchmarks.md says")
    parser.add_argument("--beside", nargs="*", choices=["catboost", "lightgbm", "ebm"], default=[])
    parser.add_argument("--jobs", type=int, default=1, help="how many tables are tried at once")
    parser.add_argument("--only", default="*", help="a pattern for the names of some tables")
    given, report, found = parser.parse_args(), Report(), {}
    catboost = pd.read_csv(given.folder / "arena" / "baselines.csv", index_col="name")["catboost"]
    paths, names = sorted(given.folder.glob(f"arena/*/{given.only}.csv*")), ["lpq", *given.beside]
    jobs = (delayed(on_table)(path, names) for path in paths)

    over = (f"over {peer}'s" for peer in given.beside)
    report.head("table", "rows", "error", "over CatBoost's", "processor seconds", *over)
    for path, runs in zip(paths, Parallel(given.jobs, return_as="generator")(jobs), strict=True):
        table = path.name.partition(".")[0]
        found[table] = runs = runs.assign(ratio=runs["error"] / catboost[table])
        (rows, error, seconds, ratio), peers = runs.loc["lpq"], runs["seconds"][given.beside]
        times = (f"{seconds / each:.2f}" for each in peers)
        report.row(table, int(rows), f"{error:.6g}", f"{ratio:.3f}", seconds, *times)

    tables = pd.concat(found).unstack()
    is_short, seconds = tables["rows", "lpq"] <= SHORT, tables["seconds"]
    report.head("model", "score", "short", "long", "tables lost", "above 1.1", "seconds", "target")
    for name in names:
        ratios = tables["ratio", name]
        scores = [gmean(each) for each in (ratios, ratios[is_short], ratios[~is_short])]
        counts = (ratios > 1).sum(), (ratios > 1.1).sum(), round(seconds[name].sum())
        verdict = report.at_most(1.04 if name == "lpq" else None, scores[0])
        report.row(name, *(f"{score:.3f}" for score in scores), *counts, verdict)

    report.head("time beside", "in all", "target", "on the worst table", "target")
    for peer in given.beside:
        whole, worst = (
            seconds["lpq"].sum() / seconds[peer].sum(),
            (seconds["lpq"] / seconds[peer]).max(),
        )
        targets = (0.25, 2) if peer == "catboost" else (None, None)
        cells = f"{whole:.2f}", report.at_most(targets[0], whole)
        report.row(peer, *cells, worst, report.at_most(targets[1], worst))
    sys.exit(report.missed)
