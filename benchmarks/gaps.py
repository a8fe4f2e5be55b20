"""The log loss on test rows that have lost cells, for models trained on complete rows."""

import sys
import warnings

import numpy as np
from protocols import FOLDS, TEN_SETS, Report, data_folder, load
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq

MODELS = [lpq.GMLVQ(), lpq.GMLVQ(p=1), lpq.GRLVQ(), lpq.LGMLVQ(), lpq.GLVQ()]
MODELS += [lpq.RSLVQ(), lpq.NearestPrototypeClassifier()]
KEPT = [0.9, 0.7, 0.5, 0.2, 0.0]  # of the cells, and always at least one a row


def losses(model: object, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean over the folds, for each share of kept cells."""
    draws, found = np.random.default_rng(0).random(X.shape), []
    least = draws.min(axis=1, keepdims=True)
    tables = [np.where(draws <= np.maximum(share, least), X, np.nan) for share in KEPT]
    for train, test in FOLDS.split(X, y):
        fitted = clone(model).fit(X[train], y[train])
        found.append([log_loss(y[test], fitted.predict_proba(table[test])) for table in tables])
    return np.mean(found, axis=0)


if __name__ == "__main__":
    folder, report = data_folder(__doc__), Report()
    warnings.simplefilter("ignore", ConvergenceWarning)
    sets = [load(folder, name) for name in TEN_SETS]
    of_shares = np.array([losses(DummyClassifier(), X, y) for X, y in sets])
    rival = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000))
    shares = (f"{share:.0%} known" if share else "one cell" for share in KEPT)
    report.head("model", *shares, "worst case", "target")
    for model in rival, *MODELS:
        ratios = np.array([losses(model, X, y) for X, y in sets]) / of_shares
        name = "imputer and logistic regression" if model is rival else f"`{model}`"
        verdict = "" if model is rival else report.at_most(1, ratios.max())
        report.row(name, *(f"{r:.2f}" for r in [*ratios.mean(axis=0), ratios.max()]), verdict)
    sys.exit(report.missed)
