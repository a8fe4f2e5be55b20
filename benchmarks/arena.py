"""The front doors on 37 tables of TabArena, as ratios to CatBoost's errors.

`--model ebm` needs `pip install interpret-core`, and `--model catboost` needs catboost.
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
    for train, test in raw_folds(y, is_quantity)[: 3 if len(y) <= SHORT else 1]:
        model, start = new_model(name, is_quantity, X[text]), time.process_time()
        error = error_of(model.fit(X.iloc[train], y[train]), X.iloc[test], y[test], is_quantity)
        yield {"rows": len(y), "error": error, "seconds": time.process_time() - start}


def on_table(path: Path, name: str) -> pd.Series:
    warnings.simplefilter("ignore")  # of rare levels and wild cells, in fold after fold
    runs = pd.DataFrame(runs_on(path, name))
    return runs.agg({"rows": "max", "error": "mean", "seconds": "sum"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds arena/, as docs/benchmarks.md says")
    parser.add_argument("--model", choices=["lpq", "ebm", "catboost"], default="lpq")
    parser.add_argument("--jobs", type=int, default=1, help="how many tables are tried at once")
    given, report, found = parser.parse_args(), Report(), {}
    catboost = pd.read_csv(given.folder / "arena" / "baselines.csv", index_col="name")["catboost"]
    paths = sorted(given.folder.glob("arena/*/*.csv*"))
    jobs = (delayed(on_table)(path, given.model) for path in paths)

    report.head("table", "rows", "error", "over CatBoost's", "processor seconds")
    for path, row in zip(paths, Parallel(given.jobs, return_as="generator")(jobs), strict=True):
        table = path.name.partition(".")[0]
        found[table], row["ratio"] = row, row["error"] / catboost[table]
        figures = f"{row['error']:.6g}", f"{row['ratio']:.3f}", row["seconds"]
        report.row(table, int(row["rows"]), *figures)

    tables = pd.DataFrame(found).T
    ratios, is_short = tables["ratio"], tables["rows"] <= SHORT
    scores = [gmean(each) for each in (ratios, ratios[is_short], ratios[~is_short])]
    report.head("score", "short", "long", "tables lost", "above 1.1", "seconds", "target")
    counts = (ratios > 1).sum(), (ratios > 1.1).sum(), round(tables["seconds"].sum())
    verdict = report.at_most(1.04 if given.model == "lpq" else None, scores[0])
    report.row(*(f"{score:.3f}" for score in scores), *counts, verdict)
    sys.exit(report.missed)
