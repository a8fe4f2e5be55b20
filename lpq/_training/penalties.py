"""Penalties on a learned metric. Each gives its value and its gradient by `theta`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, indices_like, nonzero_or_one, take_rows, to_host
from lpq._forks import cached_property
from lpq._kernels.cost_spec import SPARSITY_ROUNDING
from lpq._metrics.metrics import LearnedMetric, Relevances
from lpq._metrics.span import SpanMatrix
from lpq._registry import contracts
from lpq._training.costs.own import value_and_slopes

Penalty: TypeAlias = Callable[[LearnedMetric], tuple[Array, Array]]


@dataclass(frozen=True)
class PullToStart:
    """‖Ω − Ω_start‖², weighted, against a metric that collapses onto a few directions.

    The change of each column has two parts. One lies along the column's start, and only rescales
    the feature. The other mixes the feature into further components, which is where a matrix
    overfits. A firm pull on the first would flatten the relevances, so each has its own weight.
    Relevances have only the first part, the change of √λ.
    """

    start: LearnedMetric
    rescaling: float
    mixing: Array  # a weight for each column

    @cached_property
    def _start_profile(self) -> Array:
        return self.start.profile()

    def __call__(self, metric: LearnedMetric) -> tuple[Array, Array]:
        change = metric.at(metric.theta - self.start.theta)
        whole = change.profile()
        # Profiles are squared lengths of columns, so three of them give a scalar product.
        product = (metric.profile() - whole - self._start_profile) / 2
        along = (self.rescaling - self.mixing) * product / nonzero_or_one(self._start_profile)
        value = array_namespace(whole).sum(self.mixing * whole + along * product)
        return value, change.profile_backward(self.mixing) + self.start.profile_backward(along)


@dataclass(frozen=True)
class SpanPull(PullToStart):
    """The pull on a `SpanMatrix` that starts at the identity, by one product in place of eight.

    The change is δI + AVᵀ, and the part of a column that lies along its start is on the diagonal.
    """

    start: SpanMatrix

    @cached_property
    def _mixing_in_span(self) -> Array:
        return self.start.basis.T @ (self.mixing[:, None] * self.start.basis)

    def __call__(self, metric: LearnedMetric) -> tuple[Array, Array]:
        assert isinstance(metric, SpanMatrix)
        xp = array_namespace(metric.theta)
        g, A = metric.factors
        change = (g - 1) * metric.used
        own = metric.diagonal(A)
        by_A = A @ (2 * self._mixing_in_span)
        excess = self.rescaling - self.mixing
        value = xp.sum(xp.vecdot(by_A, A)) / 2 + excess @ (change + own) ** 2
        value = value + self.mixing @ (change * (change + 2 * own))
        by_A += metric.diagonal_backward(2 * (self.rescaling * change + excess * own))
        return value, metric.from_factors(2 * self.rescaling * xp.sum(change + own), by_A)


def heavy_tail_factors(kurtosis: Array) -> Array:
    """Factors on the pull against mixing: 1, plus each column's excess kurtosis if it has any.

    A matrix that mixes a feature into all components spreads that feature's spikes over them,
    and l_1 loses its robustness. So the heavier its tails, the more a feature keeps to itself.
    """
    return array_namespace(kurtosis).maximum(kurtosis - 2, 1.0)


@dataclass(frozen=True)
class Sparsity:
    """weight · mean √λ_j, with the λ_j at mean 1. For a matrix, √λ_j is the norm of column j.

    The usual Σ |λ_j| would be a constant, since the sum of the relevances is fixed.
    """

    weight: float
    features: float  # how many are not constant, times the number of local metrics

    def __call__(self, metric: LearnedMetric) -> tuple[Array, Array]:
        xp = array_namespace(metric.theta)
        profile = metric.profile()
        total = xp.sum(profile)  # normalisation fixes it, so it needs no derivative
        roots = xp.sqrt(profile * (self.features / total) + SPARSITY_ROUNDING)
        value = self.weight / self.features * xp.sum(roots - SPARSITY_ROUNDING**0.5)
        return value, metric.profile_backward(self.weight / (2 * total * roots))


@dataclass(frozen=True)
class OwnPenalty:
    """An `lpq.Penalty`, summed over local metrics. It sees no row or column that starts at 0."""

    given: contracts.Penalty
    start: LearnedMetric  # of the global metric, or of each local one

    @cached_property
    def _is_live(self) -> list[NDArray[Any]]:
        """A mask for each axis of `theta`."""
        cells = to_host(self.start.theta) != 0
        return [cells] if cells.ndim == 1 else [cells.any(axis=1), cells.any(axis=0)]

    def __call__(self, metric: LearnedMetric) -> tuple[Array, Array]:
        values, gradients = zip(*map(self._of_one, metric.parts), strict=True)
        xp = array_namespace(metric.theta)
        return sum(values), xp.stack(gradients) if metric.is_local else gradients[0]

    def _of_one(self, metric: LearnedMetric) -> tuple[Array, Array]:
        is_relevances = isinstance(metric, Relevances)
        xp = array_namespace(metric.theta)
        learned = metric.profile() if is_relevances else metric.theta
        for axis, is_live in enumerate(self._is_live):
            learned = xp.take(learned, indices_like(np.flatnonzero(is_live), learned), axis=axis)
        value, slopes = value_and_slopes(self.given(learned), learned, self.given, "check_penalty")
        for is_live in self._is_live:  # back into place, among zeros
            padded = xp.concat([xp.zeros_like(slopes[:1, ...]), slopes])
            slopes = take_rows(padded, np.cumsum(is_live) * is_live)
            slopes = slopes if is_relevances else slopes.T
        return value, metric.profile_backward(slopes) if is_relevances else slopes
