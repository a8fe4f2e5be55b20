"""`RelationalLVQ()` beside the nearest neighbours, on warped time series and on DNA.

The series and the warping come with aeon: pip install aeon.
The folder holds arena/classes/splice, whose sequences get Hamming distances.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from aeon.datasets import load_classification
from aeon.distances import dtw_pairwise_distance
from protocols import FOLDS, Report, data_folder, raw_table
from sklearn.model_selection import cross_validate

import lpq

SETS = ["ItalyPowerDemand", "JapaneseVowels", "GunPoint", "ArrowHead", "OSULeaf"]
MODELS = [lpq.KNeighborsClassifier(k, metric="precomputed") for k in (1, 5, 15)] + [
    lpq.RelationalLVQ()
]


def matrices(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name in SETS:
        series, y = load_classification(name)
        yield name, dtw_pairwise_distance(series, window=0.1), y
    X, y = raw_table(next(folder.glob("arena/classes/splice.csv*")))
    rows = np.random.default_rng(0).permutation(len(y))[:1000]
    letters = X.to_numpy(str)[rows]
    yield "splice", np.sum(letters[:, None] != letters, axis=2, dtype=float), y[rows]


if __name__ == "__main__":
    report = Report()
    report.head(
        "set",
        "items",
        "1-NN",
        "5-NN",
        "15-NN",
        "`RelationalLVQ()`",
        "items used, %",
        "seconds",
        "target",
    )
    for name, D, y in matrices(data_folder(__doc__)):
        runs = [cross_validate(model, D, y, cv=FOLDS, return_estimator=True) for model in MODELS]
        *peers, ours = (100 * run["test_score"].mean() for run in runs)
        used = np.mean(
            [len(m.prototype_indices_) / m.n_features_in_ for m in runs[-1]["estimator"]]
        )
        verdict = report.verdict("within 2", ours >= max(peers) - 2)
        report.row(name, len(y), *peers, ours, 100 * used, runs[-1]["fit_time"].mean(), verdict)
    sys.exit(report.missed)
