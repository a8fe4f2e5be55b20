"""Contributions beside those of the shap package, and beside replacing a cell by other rows'."""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from protocols import Report, data_folder, is_installed, raw_table
from scipy.stats import spearmanr
from sklearn.base import clone, is_regressor

import lpq

ROWS, BACKGROUND = 50, 100
NOTABLE = 0.1  # of the sum of a row's contributions by size
CLASSIFIERS = lpq.Classifier(), lpq.GRLVQ(p=1), lpq.GMLVQ(), lpq.LGMLVQ()
TABLES = {
    "classes/credit": CLASSIFIERS,
    "classes/churn": CLASSIFIERS,
    "ionosphere": CLASSIFIERS,
    "numbers/concrete": [lpq.Regressor()],
    "numbers/wage": [lpq.Regressor()],
}


def on_numbers(model: Any, X: pd.DataFrame) -> tuple[np.ndarray, Callable[[np.ndarray], Any]]:
    """X as a matrix, which shap needs, and the model's output for rows of such a matrix."""
    texts = {name: pd.factorize(X[name]) for name in X.select_dtypes(exclude="number")}

    def output(matrix: np.ndarray) -> np.ndarray:
        rows = pd.DataFrame(matrix, columns=X.columns)
        for name, (_, levels) in texts.items():
            rows[name] = pd.Categorical.from_codes(rows[name].astype(int), levels)
        if is_regressor(model):
            return model.predict(rows)
        return np.diff(np.log(model.predict_proba(rows)))[:, 0]

    return X.assign(**{name: codes for name, (codes, _) in texts.items()}).to_numpy(float), output


def by_replacing(output: Any, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    found = []
    for is_own in np.eye(rows.shape[1], dtype=bool):
        replaced = np.where(is_own, others, rows[:, None]).reshape(-1, len(is_own))
        found.append(output(rows) - output(replaced).reshape(len(rows), -1).mean(axis=1))
    return np.transpose(found)


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    """After a first call, which compiles and calibrates."""
    function()
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def compare(model: Any, X: pd.DataFrame) -> list[float]:
    import shap

    matrix, output = on_numbers(model, X)
    order = np.random.default_rng(0).permutation(len(X))
    rows, others = matrix[order[:ROWS]], matrix[order[-BACKGROUND:]]
    ours, own_time = timed(lambda: lpq.explain(model, X.iloc[order[:ROWS]]).contributions)
    explainer = shap.PermutationExplainer(output, others, seed=0)
    theirs, their_time = timed(lambda: explainer(rows, silent=True).values)
    ranks = [spearmanr(a, b)[0] for a, b in zip(ours, theirs, strict=True)]
    changes, signs = by_replacing(output, rows, matrix[order[-5 * BACKGROUND :]]), []
    for found in ours, theirs:
        is_notable = abs(found) > NOTABLE * abs(found).sum(axis=1, keepdims=True)
        signs.append(100 * np.mean((found * changes)[is_notable] > 0))
    first = np.mean(abs(ours).argmax(axis=1) == abs(theirs).argmax(axis=1))
    return [np.mean(ranks), 100 * first, *signs, 1000 * own_time / ROWS, 1000 * their_time / ROWS]


if __name__ == "__main__":
    folder, report = data_folder(__doc__), Report()
    if not is_installed("shap"):
        sys.exit(1)
    warnings.simplefilter("ignore")
    titles = "rank correlation", "same first, %", "right signs, %", "shap's", "ms a row", "shap's"
    report.head("table", "model", *titles)
    for name, models in TABLES.items():
        X, y = raw_table(next(folder.glob(f"{name}.csv*")))
        for model in models:
            ranks, *shares, ours, theirs = compare(clone(model).fit(X, y), X)
            figures = (
                f"{ranks:.2f}",
                *(f"{share:.0f}" for share in shares),
                f"{ours:.2f}",
                f"{theirs:.0f}",
            )
            report.row(name.split("/")[-1], f"`{model}`", *figures)
