"""From class scores to probabilities, and from a distance to how unusual it is."""

import math
from typing import Any, NamedTuple

import array_api_extra as xpx
import numpy as np
from array_api_compat import device, is_lazy_array
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from lpq import smooth
from lpq._arrays import Array, array_namespace, floats_like, mean_along, read
from lpq._model.deferred import Deferred

LEVELS = np.linspace(0, 1, 201)
"""The shares of the training rows for which a distance is kept."""

_MOST_CLASSES = 100  # for a correction, whose size is the square of their number
_PLAIN_SHARE = 0.05  # of the plain softmax, mixed in so that levelled rows still differ
_SHARPNESS = (0.1, 1e5)  # the range that is searched
_BISECTIONS = 12  # the steps
_FREE_SHARPNESS = (1e-4, 1e4)  # the same for `fit_softmax`, in units of the scores' spread
_FAINTEST = 1e-20  # scores below it count as ties: their correction would overflow float32


class ScoredRows(NamedTuple):
    """A model's class scores for some of its training rows, in NumPy."""

    scores: NDArray[Any]
    labels: NDArray[Any]
    weights: NDArray[Any]
    distances: NDArray[Any]  # to the nearest prototype

    @staticmethod
    def joined(parts: "list[ScoredRows]") -> "ScoredRows":
        return ScoredRows(*map(np.concatenate, zip(*parts, strict=True)))


class CalibrationFit(NamedTuple):
    """What is learned from `ScoredRows`."""

    sharpness: float
    correction: NDArray[Any]  # a row for each class's score, and one of offsets; or empty
    quantiles: NDArray[Any]  # of the distances, at the LEVELS
    mean_logits: NDArray[Any]  # of the training rows, for each class

    @staticmethod
    def plain(classes: int, sharpness: float = 1.0, offsets: Any = 0.0) -> "CalibrationFit":
        """Under which the scores do not mix."""
        correction = np.zeros((classes + 1, classes))
        correction[-1] = offsets
        return CalibrationFit(float(sharpness), correction, np.empty(0), np.zeros(classes))

    @property
    def offsets(self) -> NDArray[Any]:
        return self.correction[-1]


class Calibration(Deferred[CalibrationFit]):
    """It is fitted at its first use. Most models in a search never need it."""

    def logits(self, scores: Array) -> Array:
        """The scores at their sharpness, corrected class by class."""
        xp = array_namespace(scores)
        sharpness, correction, *_ = self.fit
        behind = xp.minimum(scores, 0.0)
        if not correction.size:
            return sharpness * behind
        matrix = floats_like(correction, scores)
        centred = behind - mean_along(behind, 1)
        return sharpness * behind + centred @ matrix[:-1, :] + matrix[-1, :]

    def probabilities(self, scores: Array, logits: Array, winners: Array) -> Array:
        """The softmax of the logits, changed so that the winning class's is always the largest."""
        xp = array_namespace(scores)
        sharpness, correction, *_ = self.fit
        is_winner = xp.arange(scores.shape[1], device=device(scores)) == winners[:, None]
        found = plain = probabilities(xp.minimum(scores, 0.0), sharpness)
        if correction.size:
            found = _levelled(probabilities(logits, 1.0), is_winner)
            found = (1 - _PLAIN_SHARE) * found + _PLAIN_SHARE * plain
        top = xp.sum(xp.where(is_winner, found, 0.0), axis=1, keepdims=True)
        just_below = top * (1 - 2 * float(xp.finfo(scores.dtype).eps))
        return xp.where(is_winner, found, xp.minimum(found, just_below))


def probabilities(scores: Array, sharpness: float) -> Array:
    """The softmax of each row."""
    return smooth.quasi_max_derivative(scores, sharpness, axis=1)


def logarithms(P: Array) -> Array:
    """Of probabilities. They are finite."""
    xp = array_namespace(P)
    return xp.log(P + float(xp.finfo(P.dtype).smallest_normal))


def fit_sharpness(scores: Array, labels: Array, weights: Array) -> float:
    """The sharpness under which `probabilities` has the least log loss."""
    xp = array_namespace(scores)
    wanted = weights @ xp.sum(soft_labels(scores.shape[1], labels, weights) * scores, axis=1)
    # The loss is convex, and its slope is the expected score less the wanted one.
    low, high = map(math.log, _SHARPNESS)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        expected = weights @ smooth.soft_max(scores, math.exp(middle), axis=1)
        low, high = (middle, high) if read(expected - wanted) < 0 else (low, middle)
    return math.exp((low + high) / 2)


def soft_labels(classes: int, labels: Array, weights: Array) -> Array:
    """The labels as probabilities. On separable rows, certain ones would give an endless slope.

    So, by Laplace's rule of succession, one row's worth of each class's weight is counted as
    belonging to the others.
    """
    members = xpx.one_hot(labels, classes, dtype=weights.dtype)
    doubt = 1 / (members @ (weights @ members) + 2)[:, None]
    return members * (1 - doubt) + (1 - members) * doubt / (classes - 1)


def fit_calibration(sample: ScoredRows, own: ScoredRows | None = None) -> CalibrationFit:
    """`own` are the training rows under the model itself, if the sample has been held out."""
    scores, labels, weights, _ = sample
    behind = np.minimum(scores.astype(float), 0)
    weights = weights.astype(float)
    sharpness = fit_sharpness(behind, labels, weights)
    correction = np.empty((0, 0))
    if behind.shape[1] <= _MOST_CLASSES:
        correction = fit_softmax(behind, labels, weights, sharpness).correction
    own = own or sample
    fit = CalibrationFit(sharpness, correction, distance_quantiles(own), np.empty(0))
    calibration = Calibration(fit)
    scores = own.scores.astype(float)
    P = calibration.probabilities(scores, calibration.logits(scores), scores.argmax(axis=1))
    return fit._replace(mean_logits=np.average(logarithms(P), axis=0, weights=own.weights))


def distance_quantiles(sample: ScoredRows) -> NDArray[Any]:
    """At the LEVELS."""
    weights = sample.weights.astype(float)
    quantiles = np.quantile(sample.distances, LEVELS, weights=weights, method="inverted_cdf")
    return quantiles.astype(float)


def fit_softmax(
    scores: NDArray[Any], labels: NDArray[Any], weights: NDArray[Any], sharpness: float = 0.0
) -> CalibrationFit:
    """A logistic regression on the scores, with a unit normal prior around their plain softmax.

    It fits the sharpness, and an offset for each class. If the sharpness is given, it fits what
    each score adds to each class: one number cannot say that two classes overlap while a third lies
    apart.
    """
    classes = scores.shape[1]
    weights = weights.astype(float)
    centred = scores - scores.mean(axis=1, keepdims=True, dtype=float)
    unit = math.sqrt(np.average(np.mean(centred**2, axis=1), weights=weights))
    unit = unit if unit > _FAINTEST else 1.0
    centred /= unit
    features = np.c_[centred[:, : classes if sharpness else 0], np.ones(len(centred))]
    targets = soft_labels(classes, labels, weights)
    total = weights.sum()

    def loss(x: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        flat = x[1:]
        logs = log_softmax(x[0] * centred + features @ flat.reshape(-1, classes), axis=1)
        value = flat @ flat / 2 - weights @ np.sum(targets * logs, axis=1)
        slopes = weights[:, None] * (np.exp(logs) - targets)
        by_flat = (features.T @ slopes).ravel() + flat
        return value / total, np.r_[np.sum(slopes * centred), by_flat] / total

    start = np.r_[sharpness * unit or 1.0, np.zeros(features.shape[1] * classes)]
    bounds = [(start[0], start[0]) if sharpness else _FREE_SHARPNESS]
    bounds += [(-math.inf, math.inf)] * (len(start) - 1)
    options = {"maxiter": 200, "ftol": 0, "gtol": 1e-7}
    x = minimize(loss, start, jac=True, bounds=bounds, options=options).x
    matrix = x[1:].reshape(-1, classes)
    mixes = matrix[:-1] / unit if sharpness else np.zeros((classes, classes))
    return CalibrationFit.plain(classes, x[0] / unit)._replace(correction=np.r_[mixes, matrix[-1:]])


def _levelled(P: Array, is_winner: Array) -> Array:
    """Probabilities in which no class beats the winner: it shares evenly with those that did."""
    xp = array_namespace(P)
    own = xp.sum(xp.where(is_winner, P, 0.0), axis=1, keepdims=True)
    if not is_lazy_array(P) and xp.all(own >= P):
        return P
    others = -xp.sort(xp.where(is_winner, 0.0, -P), axis=1)
    sums = own + xp.cumulative_sum(others, axis=1, include_initial=True)
    counts = floats_like(np.arange(1.0, P.shape[1] + 2), P)
    level = xp.max(sums / counts, axis=1, keepdims=True)
    return xp.where(is_winner, level, xp.minimum(P, level))
