"""How well probabilities are calibrated, and what the permutation test finds."""

import sys
import warnings
from pathlib import Path

import numpy as np
from protocols import FOLDS, TEN_SETS, Report, data_folder, load
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq

TARGETED = [lpq.GLVQ(), lpq.GRLVQ(), lpq.GMLVQ(), lpq.GMLVQ(p=1), lpq.LGMLVQ()]
TARGETED += [lpq.RSLVQ(), lpq.SupervisedNeuralGas(random_state=0)]
OTHERS = [lpq.RSLVQ(), lpq.LVQ1(random_state=0), lpq.NearestPrototypeClassifier()]
ROWS, COLUMNS, PLANTED, SHIFT, TABLES = 60, 200, 5, 1.5, 40


def log_losses(folder: Path, report: Report) -> None:
    tables = [load(folder, name) for name in TEN_SETS]

    def loss(model: object) -> float:
        pipeline = make_pipeline(StandardScaler(), model)
        options = {"cv": FOLDS, "scoring": "neg_log_loss", "error_score": "raise"}
        return -np.mean([cross_val_score(pipeline, X, y, **options) for X, y in tables])

    report.head("model", "log loss", "target")
    rival = LogisticRegression(max_iter=1000)
    report.row(f"`{rival}`", f"{(target := loss(rival)):.3f}", "")
    for model in TARGETED + OTHERS:
        found = loss(model)
        verdict = report.verdict(f"{target:.3f}", found <= target) if model in TARGETED else ""
        report.row(f"`{model}`", f"{found:.3f}", verdict)


def planted_features(report: Report) -> None:
    def significant(model: object, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        options = {"cv": 2, "permutations": 19, "random_state": seed, "verbose": False}
        return lpq.validate(model, X, y, n_jobs=-1, **options).p_values <= 0.05

    report.head("model", "planted features found", "tables with a false find", "under shuffling")
    for model in lpq.GRLVQ(max_iter=30), lpq.GMLVQ(max_iter=30):
        found = false = shuffled = 0
        for seed in range(TABLES):
            random, y = np.random.default_rng(seed), np.arange(ROWS) % 2
            X = random.normal(size=(ROWS, COLUMNS))
            X[:, :PLANTED] += SHIFT * y[:, None]
            hits = significant(model, X, y, seed)
            found, false = found + hits[:PLANTED].sum(), false + hits[PLANTED:].any()
            shuffled += significant(model, X, random.permutation(y), seed).any()
        counts = f"{found} of {PLANTED * TABLES}", f"{false} of {TABLES}", f"{shuffled} of {TABLES}"
        report.row(f"`{model}`", *counts)


if __name__ == "__main__":
    folder, report = data_folder(__doc__), Report()
    warnings.simplefilter("ignore", ConvergenceWarning)
    log_losses(folder, report)
    planted_features(report)
    sys.exit(report.missed)
