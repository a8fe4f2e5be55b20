"""A cost, a metric and its penalties as plain numbers, which the loop over single rows can take."""

from typing import NamedTuple

import numpy as np

from lpq._arrays import Array

WINNER, MARGIN, LIKELIHOOD, RANK, GRID = range(5)
IDENTITY, SIGMOID, SWISH = range(3)
NO_METRIC, RELEVANCES, MATRIX = range(3)

MIN_RADIUS = 0.03
"""Below this radius, e^{−1/radius} is under 10⁻¹⁴ and only the winner counts."""

SPARSITY_ROUNDING = 1e-4
"""Rounds off the cusp of √λ at 0."""


class CostSpec(NamedTuple):
    """A cost. `lpq._training.costs` has the formulas."""

    kind: int
    labels: Array  # of the prototypes
    table: Array  # the prices of mistakes or the places on a map; empty if there is none
    factor: float  # β, 1/2σ² or the step scale
    radius: float
    activation: int

    @staticmethod
    def of(
        kind: int,
        labels: Array | None,
        table: Array | None,
        factor: float = 1.0,
        radius: float = 0.0,
        activation: int = IDENTITY,
    ) -> "CostSpec":
        """With the same types whatever the kind, so that the loop is compiled once."""
        labels = np.array([] if labels is None else labels, np.intp)
        table = np.array([[]] if table is None else table, np.float64, order="C")
        return CostSpec(kind, labels, table, float(factor), float(radius), activation)


class MetricSpec(NamedTuple):
    """How the metric learns. Its arrays have the shape (groups, rows of Ω or 1, features)."""

    kind: int
    ends: Array  # of each group's prototypes, after a first 0
    start: Array
    mask: Array  # that of one group
    rescaling: float
    mixing: Array
    sparsity: float
    features: float
