"""How large the front doors' models are, and how far those of five seeds agree."""

import warnings
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from protocols import Report, data_folder, raw_folds, raw_table

import lpq
from lpq._estimators.base import fitted_of
from lpq._model.sparse import Sparse

TABLES = "churn", "credit-g", "diabetes", "airfoil_self_noise", "concrete_compressive_strength"


class Reading(NamedTuple):
    """Of one model, on held-out rows."""

    outputs: np.ndarray
    contributions: np.ndarray
    distances: np.ndarray  # a row for each learned prototype
    columns: list[int]  # how many each of those has


def reading(estimator: Any, X: pd.DataFrame) -> Reading:
    model = fitted_of(estimator).model
    assert isinstance(model, Sparse), "a model of the GLVQ family has won"
    rows = model.space.scaling(model.space.encoding.cells(X))
    return Reading(
        model.function(rows).ravel(),
        model.function.contributions(rows).ravel(),
        model.distance_function(len(rows))(rows).values[:, model.learned].T,
        [len(card.ranges) for card in model.cards()],
    )


def best_matches(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each row of the first, the size of its correlation with the likest of the second."""
    first, second = np.atleast_2d(first, second)
    both = np.corrcoef(first, second) if len(first) and len(second) else np.zeros((len(first), 0))
    return np.abs(both[: len(first), len(first) :]).max(axis=1, initial=0)


def agreement(arrays: list[np.ndarray]) -> str:
    found = np.concatenate([best_matches(*pair) for pair in permutations(arrays, 2)])
    return f"{np.median(found):.3f}" if len(found) else ""


if __name__ == "__main__":
    folder, report = data_folder(__doc__), Report()
    warnings.simplefilter("ignore")  # of rare levels and wild cells, in fit after fit
    report.head("table", "prototypes", "their columns", "outputs", "effects", "prototypes' rows")
    for name in TABLES:
        path = next(folder.glob(f"arena/*/{name}.csv*"))
        (X, y), is_quantity = raw_table(path), path.parent.name == "numbers"
        (train, test), *_ = raw_folds(y, is_quantity)
        kind = lpq.Regressor if is_quantity else lpq.Classifier
        models = (kind(random_state=seed).fit(X.iloc[train], y[train]) for seed in range(5))
        *arrays, columns = zip(*(reading(model, X.iloc[test]) for model in models), strict=True)
        counts, sizes = list(map(len, columns)), np.concatenate(columns)
        size = f"{np.median(sizes):g}" if len(sizes) else ""
        report.row(name, f"{min(counts)} to {max(counts)}", size, *map(agreement, arrays))
