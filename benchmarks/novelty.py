"""`NoveltyDetector()` beside its peers: each class against the others, and blends of coffee."""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from protocols import Report, data_folder, load
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

import lpq

TABLES = ["wine", "breast_cancer", "ionosphere", "vehicle", "segmentation"]
TABLES += ["sonar", "vowel", "tecator", "coffee"]
OURS, SIMCA, NEIGHBOURS = "`NoveltyDetector()`", "SIMCA", "five neighbours"
FAULTY, SPOILT = 0.02, "with faulty rows"


class Simca(BaseEstimator):
    """Hotelling's T² and the residual Q, each over its mean, with 95 % of the variance."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        needed = PCA(0.95, svd_solver="full").fit(X).n_components_
        self.pca_ = PCA(
            min(needed, len(X) - 2, X.shape[1] - 1), whiten=True, svd_solver="full"
        ).fit(X)
        self.means_ = self.distances(X).mean(axis=0)
        return self

    def distances(self, X: np.ndarray) -> np.ndarray:
        scores = self.pca_.transform(X)
        return np.c_[
            np.sum(scores**2, 1), np.sum((X - self.pca_.inverse_transform(scores)) ** 2, 1)
        ]

    def score_samples(self, X: np.ndarray) -> np.ndarray:
        return -np.sum(self.distances(X) / self.means_, axis=1)


class Neighbours(NearestNeighbors):
    def score_samples(self, X: np.ndarray) -> np.ndarray:
        return -self.kneighbors(X)[0].mean(axis=1)


MODELS = {
    OURS: lpq.NoveltyDetector(),
    SIMCA: make_pipeline(StandardScaler(), Simca()),
    NEIGHBOURS: make_pipeline(StandardScaler(), Neighbours()),
    "one-class SVM": make_pipeline(StandardScaler(), OneClassSVM()),
    "local outlier factor": make_pipeline(StandardScaler(), LocalOutlierFactor(novelty=True)),
    "isolation forest": IsolationForest(random_state=0),
}


def tasks(folder: Path, name: str) -> Iterator[tuple[np.ndarray, ...]]:
    """For each class of 20 rows or more: half of it, the other half, and all other rows."""
    X, y = load(folder, name)
    for label in np.unique(y):
        if len(own := np.random.default_rng(0).permutation(X[y == label])) >= 20:
            yield *np.split(own, [len(own) // 2]), X[y != label]


def figures(train: np.ndarray, genuine: np.ndarray, others: np.ndarray) -> dict[str, float]:
    """Each model's AUC, and lpq's shares of alarms, in per cent."""
    both, fitted = np.r_[genuine, others], {name: clone(m).fit(train) for name, m in MODELS.items()}
    is_genuine = np.arange(len(both)) < len(genuine)
    found = {name: roc_auc_score(is_genuine, m.score_samples(both)) for name, m in fitted.items()}
    is_odd = fitted[OURS].predict(both) < 0
    found |= {"false alarms": is_odd[is_genuine].mean(), "found": is_odd[~is_genuine].mean()}
    faulty = np.random.default_rng(0).permutation(len(others))[: round(FAULTY * len(train)) or 1]
    spoilt = clone(MODELS[OURS]).fit(np.r_[train, others[faulty]])
    rest = np.delete(np.arange(len(both)), len(genuine) + faulty)
    found[SPOILT] = roc_auc_score(is_genuine[rest], spoilt.score_samples(both[rest]))
    return {name: 100 * value for name, value in found.items()}


def blends(folder: Path) -> Iterator[dict[str, float]]:
    """Each held-out spectrum with a fifth of each of every fourth spectrum of another origin."""
    for train, genuine, others in tasks(folder, "coffee"):
        mixed = 0.8 * genuine[:, None] + 0.2 * others[::4]
        yield figures(train, genuine, mixed.reshape(-1, train.shape[1]))


if __name__ == "__main__":
    folder, report = data_folder(__doc__), Report()
    warnings.simplefilter("ignore")  # of wild cells, and of more neighbours than rows
    means = {t: pd.DataFrame(figures(*task) for task in tasks(folder, t)).mean() for t in TABLES}
    scores, mixed = pd.DataFrame(means).T, pd.DataFrame(blends(folder)).mean()
    report.head("AUC, %", *scores)
    for table, row in [*scores.iterrows(), ("mean", scores.mean()), ("blends of coffee", mixed)]:
        report.row(table, *row)
    mean, alarms = scores[OURS].mean(), scores["false alarms"].mean()
    behind = (scores[[SIMCA, NEIGHBOURS]].max(axis=1) - scores[OURS]).max()
    report.head("figure", "value", "target")
    report.row("one-class score", f"{mean:.2f}", report.at_least(87.5, mean))
    report.row("most points behind SIMCA or the neighbours", behind, report.at_most(3, behind))
    report.row("false alarms", alarms, report.verdict("3 to 7", 3 <= alarms <= 7))
    lost = mean - scores[SPOILT].mean()
    report.row("points lost to faulty training rows", lost, report.at_most(2, lost))
    report.row(
        "blends, ahead of SIMCA", lead := mixed[OURS] - mixed[SIMCA], report.at_least(0, lead)
    )
    sys.exit(report.missed)
