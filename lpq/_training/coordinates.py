"""Unconstrained coordinates for what a solver moves, so that no step can leave a domain."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import expit, logit

from lpq._arrays import Array, array_namespace, floats_like, nonzero_or_one, to_host
from lpq._dissimilarities.contract import Dissimilarity
from lpq._kernels.route import Route
from lpq._model.space import FeatureSpace

# As shares of a column's mean: where a zero starts, and the least that a prototype may hold.
# Without a floor, one stray count in a column that a class never uses would rule that class out.
_LIFT = 1e-2
_FLOOR = 1e-3


@dataclass(frozen=True)
class Real:
    """Prototypes unit·V. The unit gives step sizes their meaning where the data is not scaled."""

    unit: Array  # 0 for a column that is left out

    def of(self, prototypes: Array) -> Array:
        return prototypes / nonzero_or_one(self.unit)

    def prototypes(self, V: Array) -> Array:
        return self.unit * V

    def backward(self, V: Array, by_prototypes: Array) -> Array:
        return self.unit * by_prototypes


@dataclass(frozen=True)
class Positive:
    """Prototypes floor + unit·V². In V, a divergence of counts is about equally curved all over."""

    floor: Array
    unit: Array

    def of(self, prototypes: Array) -> Array:
        above = array_namespace(prototypes).maximum(prototypes - self.floor, 0.0)
        return (above / self.unit) ** 0.5

    def prototypes(self, V: Array) -> Array:
        return self.floor + self.unit * V * V

    def backward(self, V: Array, by_prototypes: Array) -> Array:
        return 2 * self.unit * V * by_prototypes


@dataclass(frozen=True)
class Mixed:
    """`Positive` in some columns and `Real` in the others."""

    is_positive: Array
    positive: Positive
    real: Real

    def of(self, prototypes: Array) -> Array:
        return self._either(lambda kind: kind.of(prototypes))

    def prototypes(self, V: Array) -> Array:
        return self._either(lambda kind: kind.prototypes(V))

    def backward(self, V: Array, by_prototypes: Array) -> Array:
        return self._either(lambda kind: kind.backward(V, by_prototypes))

    def _either(self, result: Callable[[Real | Positive], Array]) -> Array:
        xp = array_namespace(self.is_positive)
        return xp.where(self.is_positive, result(self.positive), result(self.real))


Coordinates: TypeAlias = Real | Positive | Mixed


def coordinates_around(start: Array, space: FeatureSpace) -> Coordinates:
    """Coordinates that keep prototypes positive in the columns whose domain asks for it."""
    scaling = space.scaling
    typical = space.typical_sizes()
    xp = array_namespace(start)
    real = Real(scaling.kept * scaling.spread)
    if typical is None:
        return real
    positive = Positive(xp.minimum(_FLOOR * typical, start / 2), scaling.spread)
    return positive if xp.all(typical > 0) else Mixed(typical > 0, positive, real)


def without_zeros(X: Array, typical: Array | None) -> Array:
    """Rows that can be prototypes: in the columns that must stay positive, zeros are lifted."""
    if typical is None:
        return X
    return array_namespace(X).where((X > 0) | (typical == 0), X, _LIFT * typical)


@dataclass(frozen=True)
class LearnedParameters:
    """A dissimilarity's learned arguments. The logistic function keeps each within its bounds.

    An argument is low + (high − low)·logistic(coordinate). Between positive bounds, that holds for
    the logarithms.
    """

    start: Dissimilarity
    route_of: Callable[[Dissimilarity], Route]

    def coordinates(self, like: Array) -> Array:
        shares = []
        for name, (low, high) in self.start.learned.items():
            value = self.start._learned_value(name)
            if not -math.inf < low <= value <= high < math.inf or low == high:
                raise ValueError(
                    f"{name}={value!r} cannot be learned between {low} and {high}. "
                    "Give finite bounds, the lower one first, with the value between them."
                )
            ends = np.log([low, value, high]) if low > 0 else np.array([low, value, high])
            shares.append((ends[1] - ends[0]) / (ends[2] - ends[0]))
        return floats_like(logit(np.clip(shares, 0.01, 0.99)), like)  # at a bound it could not move

    def at(self, coordinates: Array) -> tuple[Dissimilarity, Array]:
        """The dissimilarity there, and the derivative of each argument by its coordinate."""
        values = {}
        slopes = []
        shares = expit(np.nan_to_num(to_host(coordinates).astype(float))).tolist()
        for (name, (low, high)), share in zip(self.start.learned.items(), shares, strict=True):
            value = low * (high / low) ** share if low > 0 else low + (high - low) * share
            by_share = value * math.log(high / low) if low > 0 else high - low
            values[name] = min(value, high)
            slopes.append(by_share * share * (1 - share))
        return self.start.with_params(**values), floats_like(slopes, coordinates)
