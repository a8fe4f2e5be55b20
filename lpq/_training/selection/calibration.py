"""From class scores to probabilities, by one sharpness and an offset for each class."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from lpq._model.calibration import soft_labels

_SHARPNESS = (1e-4, 1e4)  # in units of the scores' spread


class Softmax(NamedTuple):
    """The probabilities are the softmax of sharpness · scores + offsets."""

    sharpness: float
    offsets: NDArray[Any]

    def log_probabilities(self, scores: NDArray[Any]) -> NDArray[Any]:
        return log_softmax(self.sharpness * scores + self.offsets, axis=1)

    def corrected(self, by: "Softmax", share: float) -> "Softmax":
        """With another applied to its logits, or only that share of the other's effect."""
        factor = 1 + share * (by.sharpness - 1)
        return Softmax(factor * self.sharpness, factor * self.offsets + share * by.offsets)


def fit_softmax(scores: NDArray[Any], labels: NDArray[Any], weights: NDArray[Any]) -> Softmax:
    """That of least log loss. The offsets have a unit normal prior."""
    classes, weights = scores.shape[1], weights.astype(float)
    behind = scores.astype(float) - scores.max(axis=1, keepdims=True)
    unit = -float(np.average(behind.mean(axis=1), weights=weights))
    unit = unit if unit > 1e-12 else 1.0
    behind, targets, total = behind / unit, soft_labels(classes, labels, weights), weights.sum()

    def loss(x: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        offsets = x[1:]
        logs = Softmax(x[0], offsets).log_probabilities(behind)
        slopes = weights[:, None] * (np.exp(logs) - targets)
        value = offsets @ offsets / 2 - weights @ np.sum(targets * logs, axis=1)
        return value / total, np.r_[np.sum(slopes * behind), slopes.sum(axis=0) + offsets] / total

    start, bounds = np.r_[1.0, np.zeros(classes)], [_SHARPNESS, *[(None, None)] * classes]
    x = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 0, "gtol": 1e-7}).x
    return Softmax(float(x[0] / unit), x[1:])
