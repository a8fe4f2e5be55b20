"""What to learn about the features: where the metric starts, and the penalties on it."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, detached, floats_like, read, to_host
from lpq._metrics.local import Local
from lpq._metrics.metrics import (
    BlindMatrix,
    LearnedMetric,
    MaskedMatrix,
    Matrix,
    Metric,
    Relevances,
)
from lpq._metrics.span import SpanMatrix
from lpq._model.space import FeatureSpace
from lpq._registry import contracts
from lpq._rows.blocks import SAMPLE
from lpq._table.matrices import as_parameter, as_relevances
from lpq._training.blindness import blind_directions
from lpq._training.data import TrainingData
from lpq._training.directions import identity_matrix, leading_directions, masked_directions
from lpq._training.penalties import (
    OwnPenalty,
    Penalty,
    PullToStart,
    SpanPull,
    Sparsity,
    heavy_tail_factors,
)

_RELEVANCE_REGULARIZATION = 0.5  # what "auto" means for relevances
_MATRIX_REGULARIZATION = 2.0  # and for a matrix

_MIXING_OVER_RESCALING = 10  # how much more firmly Ω is held against mixing the features


@dataclass(frozen=True, kw_only=True)
class MetricPlan:
    """Learn nothing. `RelevancePlan` and `MatrixPlan` read the fields."""

    learns: ClassVar[str | None] = None

    regularization: float | None = None  # None for "auto"
    sparsity: float = 0.0
    penalty: contracts.Penalty | None = None
    per: str | None = None  # "prototype" or "class", for local metrics

    def initial(
        self,
        data: TrainingData,
        counts: list[int],
        random: RandomState,
        *,
        copies: int,
        is_batch: bool,
    ) -> Metric:
        """The start, for these counts of prototypes and a solver that holds `copies` of it."""
        sizes = tuple(counts) if self.per == "class" else (1,) * sum(counts)
        metric = self._one(data, random, copies * (len(sizes) if self.per else 1), is_batch)
        if self.per is None:
            return metric
        assert isinstance(metric, LearnedMetric)
        return Local.copies_of(metric, sizes)

    def penalties(
        self, space: FeatureSpace, initial: Metric, total_weight: float
    ) -> tuple[Penalty, ...]:
        if not isinstance(initial, LearnedMetric):
            return ()
        rescaling, mixing = self._pulls(space)
        if self.sparsity and self.regularization is None:
            rescaling = 0.0  # that pull is toward equal relevances, and would undo the sparsity
        penalties: list[Penalty] = []
        if self.regularization != 0:
            pull: Any = SpanPull if isinstance(initial, SpanMatrix) else PullToStart
            penalties.append(pull(initial, rescaling / total_weight, mixing / total_weight))
        if self.sparsity:
            used = space.scaling.used
            features = read(array_namespace(used).sum(used)) * len(initial.parts)
            penalties.append(Sparsity(self.sparsity, features))
        if self.penalty is not None:
            if isinstance(initial, SpanMatrix):
                raise ValueError(
                    "This matrix was learned in a compact form. For a penalty, fit anew."
                )
            penalties.append(OwnPenalty(self.penalty, initial.parts[0]))
        return tuple(penalties)

    def _one(self, data: TrainingData, random: RandomState, copies: int, is_batch: bool) -> Metric:
        """The start of a global metric, or of each local one."""
        return Metric()

    def _pulls(self, space: FeatureSpace) -> tuple[float, Array]:
        """The weights `rescaling` and `mixing` of `PullToStart`, before they fade with the rows."""
        return self.regularization or _RELEVANCE_REGULARIZATION, 0 * space.scaling.used


@dataclass(frozen=True, kw_only=True)
class RelevancePlan(MetricPlan):
    """Learn λ."""

    learns = "relevances"

    init: Any

    def _one(
        self, data: TrainingData, random: RandomState, copies: int, is_batch: bool
    ) -> Relevances:
        space = data.space
        used = space.scaling.used
        if self.init is None:
            return Relevances(used)
        like = space.encoding.by_column(used)
        given = as_relevances(self.init, "relevances_init", like, space.names)
        given = space.encoding.by_feature(given)
        return Relevances(_normalised(given**0.5, used, "relevances_init"))


@dataclass(frozen=True, kw_only=True)
class MatrixPlan(MetricPlan):
    """Learn Ω."""

    learns = "matrix"

    n_components: int | None
    init: Any
    mask: Any
    blind_to: Any = None

    def _pulls(self, space: FeatureSpace) -> tuple[float, Array]:
        weight = self.regularization or _MATRIX_REGULARIZATION
        return weight / _MIXING_OVER_RESCALING, weight * heavy_tail_factors(space.moments.kurtosis)

    def _one(self, data: TrainingData, random: RandomState, copies: int, is_batch: bool) -> Matrix:
        if self.blind_to is None:
            return self._seeing(data, random, copies, is_batch)
        blind = blind_directions(self.blind_to, data)
        theta = self._seeing(data, random, copies, is_batch).theta
        start = BlindMatrix(theta, blind).at(theta)
        return start.at(
            _normalised(start.theta, data.space.scaling.used, "The matrix, beside blind_to,")
        )

    def _seeing(
        self, data: TrainingData, random: RandomState, copies: int, is_batch: bool
    ) -> Matrix:
        """The start without regard to `blind_to`."""
        space = data.space
        rows = data.rows
        used = space.scaling.used
        n = space.n_features
        components = self.n_components
        if components is not None and components > n:
            raise ValueError(
                f"n_components={components} is more than X has: n_features={n}. Lower it."
            )
        given = mask = None
        if self.init is not None:
            given = as_parameter(self.init, "omega_init", (components, n), used, space.columns)
            components = given.shape[0]
        if self.mask is not None:
            mask = _given_mask(self.mask, components, space)
            components = mask.shape[0]
        is_identity = given is None and mask is None and components in (None, n)
        # The compact Ω needs all rows at once: later batches would lie outside their span.
        may_span = is_identity and not is_batch and (not rows.is_chunked or len(rows) <= SAMPLE)
        if may_span and (
            self.blind_to is not None or self.penalty is not None
        ):  # they need Ω itself
            may_span = False
            is_identity = components == n or len(rows) >= n
            components = components if is_identity else len(rows) - 1
        cells = n * (min(n, len(rows)) if may_span else components or n)
        space.check_memory(copies * cells, "training this matrix", "Set n_components, to 20 say.")
        if mask is not None:
            return _masked_start(data, mask, given, random)
        if given is not None:
            return Matrix(_normalised(given, used, "omega_init"))
        if components is not None and not is_identity:
            sample = data.sample.whole().filled()
            return Matrix(leading_directions(sample, len(data.classes), used, components, random))
        start = identity_matrix(rows, used, may_span=may_span)
        if isinstance(start, SpanMatrix) and self.sparsity:
            warn(
                "With more columns than rows, sparsity can hardly act on a square matrix. "
                "Set n_components, or use GRLVQ."
            )
        return start


def _given_mask(given: Any, components: int | None, space: FeatureSpace) -> NDArray[Any]:
    """What is given for a column holds for all its features. A square mask stays square."""
    by_feature = space.encoding.by_feature
    width = space.encoding.width
    mask = to_host(as_parameter(given, "omega_mask", (components, width), space.like, space.names))
    is_square = components is None and len(mask) == width
    return by_feature(by_feature(mask.T).T if is_square else mask)


def _masked_start(
    data: TrainingData, mask: NDArray[Any], given: Array | None, random: RandomState
) -> MaskedMatrix:
    """The given Ω or the identity within the mask; else each row's leading direction."""
    if not np.isin(mask, (0, 1)).all():
        raise ValueError("omega_mask must hold True or False. For starting values, use omega_init.")
    used = data.space.scaling.used
    name = "omega_mask"
    allowed = (mask * to_host(used)).astype(bool)
    within = floats_like(allowed.astype(float), used)
    if given is not None:
        name = "omega_init, within omega_mask,"
    elif mask.shape[0] == mask.shape[1] and np.diag(mask).all():
        given = floats_like(np.eye(len(mask)), within)
    else:
        sample = data.sample.whole().filled()
        given = masked_directions(sample, len(data.classes), allowed, random)
    return MaskedMatrix(_normalised(given * within, used, name), within)


def _normalised(theta: Array, used: Array, name: str) -> Array:
    """A given start without the constant columns, at a mean square of 1 over its non-zero rows."""
    xp = array_namespace(theta)
    theta = detached(theta) * used
    if not xp.any(theta != 0):
        raise ValueError(f"{name} is 0 in every column that varies. Give one of them weight.")
    theta = theta / xp.max(xp.abs(theta))
    squares = theta**2 if theta.ndim == 1 else xp.sum(theta**2, axis=1)
    return theta * math.sqrt(read(xp.count_nonzero(squares)) / read(xp.sum(squares)))
