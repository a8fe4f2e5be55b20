"""The values that a column may take in a counterfactual: those that training saw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._model.space import FeatureSpace

_DIGITS = 4  # below the first of a column's standard deviation


@dataclass(frozen=True)
class Choices:
    """A cell is a number here: for levels, the rank."""

    low: NDArray[Any]
    high: NDArray[Any]
    step: NDArray[Any]
    unit: NDArray[Any]  # the standard deviation, or 0 for unordered levels
    space: FeatureSpace

    @staticmethod
    def of(space: FeatureSpace) -> "Choices":
        moments, encoding = space.moments, space.encoding
        vectors = np.array([moments.low, moments.high, space.resolutions, moments.deviation], float)
        low, high, step, unit = encoding.at_own_levels(vectors, 0 * vectors)
        for j, column in encoding.special.items():
            if column.kind == "unordered":
                low[j], high[j], unit[j] = 0, len(column.levels) - 1, 0
            step[j] = 1 if column.levels else step[j] or column.tick
        # A measurement without a step gets a fine, round one, so that a change prints as it is.
        fine = 10.0 ** np.floor(np.log10(nonzero_or_one(unit)) - _DIGITS)
        has_none = (step == 0) & (unit > 0)
        low = np.where(has_none, np.ceil(low / fine) * fine, low)
        high = np.where(has_none, np.floor(high / fine) * fine, high)
        step = np.where(has_none, fine, step)
        return Choices(low, high, step, unit, space)

    def cells(self, rows: NDArray[Any]) -> NDArray[Any]:
        """From rows of features."""
        return self.space.encoding.nearest_cells(rows)

    def encoded(self, cells: NDArray[Any]) -> NDArray[Any]:
        """The way back."""
        return self.space.encoding.features(cells).astype(self.space.like.dtype)

    def allowed(self, cells: NDArray[Any], columns: Any = slice(None)) -> NDArray[Any]:
        """The nearest values within the ranges, and in the columns' steps."""
        low, high, step = self.low[columns], self.high[columns], self.step[columns]
        stepped = low + step * np.round((cells - low) / nonzero_or_one(step))
        return np.clip(np.where(step > 0, stepped, cells), low, high)

    def around(self, row: NDArray[Any], reaches: NDArray[Any]) -> NDArray[Any]:
        """Rows of other values: every unordered level, and numbers so many deviations away."""
        moves = np.maximum(reaches[:, None] * self.unit, self.step)
        columns = self.space.encoding.special.values()
        levels = np.arange(max([0, *(len(column.levels) for column in columns)]))
        numbers = np.r_[row - moves, row + moves, [self.low, self.high]]
        return self.allowed(np.r_[numbers, np.where(self.unit == 0, levels[:, None], self.low)])

    def sizes(self, old: NDArray[Any], new: NDArray[Any], columns: Any = slice(None)) -> Any:
        """Of the changes, in standard deviations. Another unordered level counts 1."""
        unit = self.unit[columns]
        return np.where(unit > 0, np.abs(new - old) / nonzero_or_one(unit), new != old)
