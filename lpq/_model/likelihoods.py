"""What the raw outputs of a model mean: each likelihood gives a row's loss and its slopes.

`raw` has a row for each row and a column for each output. For two classes it is the log-odds:

>>> Classes(2).losses(np.array([[0.0], [np.log(3)]]), np.array([1, 0])).round(3)  # log 2, log 4
array([0.693, 1.386])
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from lpq import smooth
from lpq._arrays import Array, array_namespace, indices_like
from lpq._kernels import likelihood_spec
from lpq._kernels.likelihood_spec import LikelihoodSpec


class Likelihood(ABC):
    """Of targets, given the raw outputs."""

    dropout: ClassVar[float] = 0.03  # the share of rows for which training silences a prototype
    newton_steps: ClassVar[int] = 1  # of a ridge regression; 0 if the loss has no curvature

    @property
    def outputs(self) -> int:
        return 1

    @abstractmethod
    def losses(self, raw: Array, targets: Array) -> Array:
        """Each row's negative log-likelihood, up to a constant, at a dispersion of 1."""

    @abstractmethod
    def slopes(self, raw: Array, targets: Array) -> Array:
        """Their derivatives by `raw`."""

    @abstractmethod
    def constant(self, targets: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """The best outputs for a model that reads no column."""

    @abstractmethod
    def spec(self) -> LikelihoodSpec:
        """What the compiled steps need to know."""

    def dispersion(self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> float:
        """What the losses are to be divided by. So little noise means a weak penalty."""
        return 1.0

    def curvatures(self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> Any:
        """Of each row's loss, as expected. By default they have the one that the constant has."""
        squares = np.mean(self.slopes(raw, targets) ** 2, axis=1)
        mean = np.average(squares, weights=weights) / self.dispersion(raw, targets, weights)
        return np.full(len(raw), mean or 1)

    def refitted(
        self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]
    ) -> tuple["Likelihood", float]:
        """With any argument of its own fitted to these outputs, and what to add to them then."""
        return self, 0.0

    def deviances(self, raw: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
        """Twice each row's loss, beyond that of an exact answer."""
        return 2 * self.losses(raw, targets)


@dataclass(frozen=True)
class Classes(Likelihood):
    """The targets number the classes. Two classes have one output, and more have one each."""

    count: int

    dropout = 0.15

    @property
    def outputs(self) -> int:
        return 1 if self.count == 2 else self.count

    def scores(self, raw: Array) -> Array:
        """One for each class. Their softmax is the probabilities."""
        return array_namespace(raw).concat([0 * raw, raw], axis=-1) if self.count == 2 else raw

    def losses(self, raw: Array, targets: Array) -> Array:
        xp = array_namespace(raw)
        scores = self.scores(raw)
        own = xp.sum(self._members(targets, raw) * scores, axis=1)
        return smooth.quasi_max(scores, 1.0, axis=1) - own

    def slopes(self, raw: Array, targets: Array) -> Array:
        probabilities = smooth.quasi_max_derivative(self.scores(raw), 1.0, axis=1)
        return (probabilities - self._members(targets, raw))[:, -self.outputs :]

    def constant(self, targets: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        logs = np.log(0.5 + np.bincount(targets.astype(int), weights, self.count))
        return logs[1:] - logs[0] if self.count == 2 else logs - logs.mean()

    def spec(self) -> LikelihoodSpec:
        return LikelihoodSpec(likelihood_spec.CLASSES)

    def _members(self, targets: Array, like: Array) -> Array:
        codes = array_namespace(targets).astype(targets, indices_like([0], like).dtype)
        return xpx.one_hot(codes, self.count, dtype=like.dtype)


@dataclass(frozen=True)
class Gaussian(Likelihood):
    """The output is the mean of the target, which is in z-scores."""

    def losses(self, raw: Array, targets: Array) -> Array:
        return (raw[:, 0] - targets) ** 2 / 2

    def slopes(self, raw: Array, targets: Array) -> Array:
        return raw - targets[:, None]

    def constant(self, targets: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        return np.average(targets, weights=weights, keepdims=True)

    def spec(self) -> LikelihoodSpec:
        return LikelihoodSpec(likelihood_spec.GAUSSIAN)

    def dispersion(self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> float:
        return max(2 * np.average(self.losses(raw, targets), weights=weights), _LEAST_NOISE)


@dataclass(frozen=True)
class Tweedie(Likelihood):
    """The output is the logarithm of the mean μ, and the variance grows as μ to that power.

    The targets are not negative, and have a mean of about 1. Power 1 is Poisson's, and 2 the gamma.
    """

    power: float
    is_dispersed: bool = False  # whether the variance has a factor that is to be estimated

    newton_steps = 6

    def losses(self, raw: Array, targets: Array) -> Array:
        return _integral(raw[:, 0], 2 - self.power) - targets * _integral(raw[:, 0], 1 - self.power)

    def slopes(self, raw: Array, targets: Array) -> Array:
        return _exp(raw, 2 - self.power) - targets[:, None] * _exp(raw, 1 - self.power)

    def constant(self, targets: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        mean = np.average(targets, weights=weights)
        return np.array([math.log(mean) if mean > 0 else -likelihood_spec.LARGEST_EXPONENT])

    def spec(self) -> LikelihoodSpec:
        return LikelihoodSpec(likelihood_spec.TWEEDIE, float(self.power))

    def dispersion(self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> float:
        if not self.is_dispersed:
            return 1.0
        return max(np.average(self.deviances(raw, targets), weights=weights), _LEAST_NOISE)

    def curvatures(self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> Any:
        return _exp(raw[:, 0], 2 - self.power)

    def deviances(self, raw: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
        exact = np.log(np.maximum(targets, np.finfo(float).tiny, dtype=float))[:, None]
        return 2 * np.maximum(self.losses(raw, targets) - self.losses(exact, targets), 0)


@dataclass(frozen=True)
class Quantile(Likelihood):
    """The output is that quantile of the target, which is in z-scores. The loss is the pinball."""

    level: float

    newton_steps = 0

    def losses(self, raw: Array, targets: Array) -> Array:
        return self.slopes(raw, targets)[:, 0] * (raw[:, 0] - targets)

    def slopes(self, raw: Array, targets: Array) -> Array:
        return array_namespace(raw).astype(raw > targets[:, None], raw.dtype) - self.level

    def constant(self, targets: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        return np.quantile(targets, [self.level], weights=weights, method="inverted_cdf")

    def spec(self) -> LikelihoodSpec:
        return LikelihoodSpec(likelihood_spec.QUANTILE, float(self.level))

    def dispersion(self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> float:
        return max(np.average(self.losses(raw, targets), weights=weights), _LEAST_NOISE**0.5)


@dataclass(frozen=True)
class Hazard(Likelihood):
    """The output is the logarithm of a factor on a baseline hazard.

    A target is the cumulative hazard H of all rows at that row's time, and is negative if the row
    was censored. Those at high risk leave first, so the baseline rises faster than H does. It is
    taken as (e^{θH} − 1)/θ, which is exact if the factors have a gamma distribution.
    """

    frailty: float = 0.01  # θ

    dropout = 0.15
    newton_steps = 6

    def losses(self, raw: Array, targets: Array) -> Array:
        log_hazards = raw[:, 0] + self.frailty * targets
        return self._expected(raw, targets) - _events(targets, raw) * log_hazards

    def slopes(self, raw: Array, targets: Array) -> Array:
        return (self._expected(raw, targets) - _events(targets, raw))[:, None]

    def constant(self, targets: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        return np.array([self._offset(np.zeros((len(targets), 1)), targets, weights)])

    def spec(self) -> LikelihoodSpec:
        return LikelihoodSpec(likelihood_spec.HAZARD, float(self.frailty))

    def curvatures(self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> Any:
        return self._expected(raw, targets)

    def refitted(
        self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]
    ) -> tuple[Likelihood, float]:
        def loss(frailty: float) -> float:
            own = Hazard(frailty)
            return weights @ own.losses(raw + own._offset(raw, targets, weights), targets)

        most = max(_STEEPEST / (np.abs(targets).max() or 1), 2 * Hazard.frailty)
        best = minimize_scalar(loss, bounds=(Hazard.frailty, most), options={"xatol": 0.01})
        found = Hazard(float(best.x))
        return found, found._offset(raw, targets, weights)

    def _expected(self, raw: Array, targets: Array) -> Array:
        """The events of each row."""
        xp = array_namespace(raw)
        exponents = xp.minimum(self.frailty * abs(targets), likelihood_spec.LARGEST_EXPONENT)
        return _exp(raw[:, 0], 1) * xp.expm1(exponents) / self.frailty

    def _offset(self, raw: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> float:
        """Under which as many events are expected as there are. Half an event is added to both."""
        return math.log(
            (0.5 + weights @ (targets > 0)) / (0.5 + weights @ self._expected(raw, targets))
        )


def _events(targets: Array, like: Array) -> Array:
    return array_namespace(like).astype(targets > 0, like.dtype)


_STEEPEST = 8.0  # θH
_LEAST_NOISE = 1e-4  # of the variance of the targets


def _exp(x: Array, rate: float) -> Array:
    xp = array_namespace(x)
    return xp.exp(xp.minimum(rate * x, likelihood_spec.LARGEST_EXPONENT))


def _integral(x: Array, rate: float) -> Array:
    """Of `_exp`, from 0 to x."""
    return (_exp(x, rate) - 1) / rate if rate else x
