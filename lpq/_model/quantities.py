"""The model of `Regressor`: predictions, and intervals that follow the noise of each row."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from lpq._arrays import ON_HOST, Array, array_namespace, floats_like, to_host
from lpq._model.additive import Additive, cell_values, places_of
from lpq._model.limits import HeldOutScores
from lpq._model.prototypes import Distances
from lpq._model.sparse import Sparse
from lpq._model.supervised import Supervised
from lpq._model.verdicts import Verdicts
from lpq._printing import Table
from lpq._table.matrices import InputTable

COVERAGE = 0.9
"""Of the intervals that are printed, validated and exported."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Quantities(Supervised):
    """What `Regressor` asks of its model. Blocks are scaled and completed."""

    values: Array  # the prediction at each prototype
    shares: Array  # each prototype's mean weight among the training rows
    importances: Array = None  # each feature's mean contribution by size; the sum is 1 or 0

    def predictions(self, block: Array, D: Distances) -> Array:
        raise NotImplementedError

    def interval(self, block: Array, D: Distances, coverage: float) -> Array:
        """The lower and the upper end for each row."""
        raise NotImplementedError

    def as_raw(self, predictions: NDArray[Any]) -> NDArray[Any]:
        """The raw outputs that give these."""
        return predictions

    def weights(self, D: Distances) -> Array:
        """How far each row's prediction rests on each prototype. A row adds up to 1."""
        raise NotImplementedError

    def slopes_by_column(self) -> Array:
        """For a standard deviation of each of the user's columns, around each prototype."""
        raise NotImplementedError

    def usual_error(self) -> float:
        """The size that held-out errors stayed below, at the COVERAGE."""
        raise NotImplementedError

    def column_importances(self) -> Array:
        return self.space.encoding.by_column(self.importances)

    @property
    def offers(self) -> frozenset[str]:
        return frozenset({"effects", "a goal", "intervals"})

    @property
    def verdicts(self) -> Verdicts:
        return Verdicts()

    def account(self, block: Array, D: Distances, codes: Array = None) -> dict[str, Array]:
        prediction = self.predictions(block, D)
        contributions = self.contributions(block, D)[:, :, 0]
        baseline = 0 * prediction + self.baseline()
        found = {"baseline": baseline, "contributions": contributions, "near": self.near(block, D)}
        found |= {"base": baseline, "additions": contributions}
        return found | {"prediction": prediction, "weights": self.weights(D)}

    def winners(self, D: Distances) -> Array:
        return array_namespace(D.values).argmax(self.weights(D), axis=1)

    def predict(self, table: InputTable) -> Array:
        return self.map_rows(table, lambda block, D, _: (self.predictions(block, D),))[0]

    def intervals(self, table: InputTable, coverage: float) -> Array:
        return self.map_rows(table, lambda block, D, _: (self.interval(block, D, coverage),))[0]

    def answers(self, block: Array, D: Distances) -> dict[str, Array]:
        return self.main_answers(block, D) | {"interval": self.interval(block, D, COVERAGE)}

    def main_answers(self, block: Array, D: Distances) -> dict[str, Array]:
        return {"prediction": self.predictions(block, D)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Noise:
    """How far held-out targets lay from their predictions."""

    sizes: Additive  # the logarithm of an error's mean size, from a row and its prediction
    below: HeldOutScores = field(metadata=ON_HOST)  # how far targets fell short, in such sizes
    above: HeldOutScores = field(metadata=ON_HOST)
    doubts: Array  # for each line of the model: the deviation that a gap or a far cell adds
    unit: float  # of the doubts: the standard deviation of the targets
    usual: float  # see `usual_error`


@dataclass(frozen=True, kw_only=True, eq=False)
class SparseQuantity(Sparse, Quantities):
    """One number a row, from curves and prototypes."""

    def raw(self, D: Distances) -> Array:
        return D.raw

    def predictions(self, block: Array, D: Distances) -> Array:
        return self.raw(D)[:, 0]

    def weights(self, D: Distances) -> Array:
        """The typical case gets what the learned prototypes leave."""
        xp = array_namespace(D.values)
        is_learned = np.isin(range(len(self.learned) + 1), self.learned)
        near = (1 - D.values) ** 2 * floats_like(1.0 * is_learned, D.values)
        total = xp.sum(near, axis=1, keepdims=True)
        rest = xp.maximum(1 - total, 0.0) * floats_like(1.0 * ~is_learned, D.values)
        return (near + rest) / xp.maximum(total, 1.0)

    def slopes_by_column(self) -> Array:
        function = self.function.on_host()
        W = to_host(self.scaled).astype(float)
        half = np.sqrt(self.space.scaled_variances()) / 2
        slopes = (function.changes(W, W + half) - function.changes(W, W - half))[:, :, 0]
        knots = function.knots
        values = cell_values(function.table, function.knots.places(W))
        for position, j in enumerate(knots.levels.tolist(), len(knots.numbers)):
            lines = np.flatnonzero(knots.owners == position)[1:]
            others = values.sum(axis=1) - values[:, position]
            outputs = function.outputs(others[:, None, :] + function.table[lines])
            slopes[:, j] = np.ptp(outputs[:, :, 0], axis=1)
        return floats_like(slopes, self.prototypes)


@dataclass(frozen=True, kw_only=True, eq=False)
class SparseRegression(SparseQuantity):
    """The function is in the unit of the target, and its outer knots carry the trends on.

    Under a log link it is the logarithm of that, and is flat beyond the training range.
    """

    noise: Noise
    floor: float  # of the predictions: 0 if no target was negative, and else −∞
    has_log_link: bool
    ceiling: float  # under that link the largest target, since factors could multiply without end

    @property
    def ends_at_range(self) -> bool:
        return self.has_log_link

    @property
    def verdicts(self) -> Verdicts:
        if self.has_log_link:
            return Verdicts("the logarithm of the prediction", multiplies="the prediction")
        return Verdicts()

    def raw(self, D: Distances) -> Array:
        if self.has_log_link:
            return array_namespace(D.raw).minimum(D.raw, math.log(self.ceiling))
        return array_namespace(D.raw).maximum(D.raw, self.floor)

    def predictions(self, block: Array, D: Distances) -> Array:
        raw = self.raw(D)[:, 0]
        return array_namespace(raw).exp(raw) if self.has_log_link else raw

    def as_raw(self, predictions: NDArray[Any]) -> NDArray[Any]:
        return (
            np.log(predictions.clip(min=np.finfo(float).tiny)) if self.has_log_link else predictions
        )

    def tables(self) -> dict[str, Table]:
        found = super().tables()
        found["outputs"]["floor"] = np.array([self.floor])
        found["outputs"]["ceiling"] = np.array([self.ceiling])
        found["outputs"]["link"] = np.array(["log" if self.has_log_link else "identity"])
        return found

    def interval(self, block: Array, D: Distances, coverage: float) -> Array:
        xp = array_namespace(block)
        noise = self.noise
        rate = (1 - coverage) / 2
        predicted = self.predictions(block, D)[:, None]
        in_units = (predicted if self.has_log_link else D.raw) / noise.unit
        sizes = xp.exp(noise.sizes(xp.concat([block, in_units], axis=1)))
        as_given = block if D.is_gap is None else xp.where(D.is_gap, np.nan, block)
        doubts = cell_values(noise.doubts[:, None], places_of(self.function.knots, as_given))
        doubts = doubts * in_units[:, None, :] if self.has_log_link else doubts
        limits = floats_like([noise.below.limit(rate), noise.above.limit(rate)], block)
        squares = (sizes * limits) ** 2 + float(ndtri(rate)) ** 2 * xp.sum(doubts**2, axis=1)
        ends = predicted + floats_like([-noise.unit, noise.unit], block) * xp.sqrt(squares)
        return xp.maximum(ends, self.floor)

    def usual_error(self) -> float:
        return self.noise.usual
