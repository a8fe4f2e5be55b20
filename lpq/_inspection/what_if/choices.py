"""The values that a column may take in a counterfactual: those that training saw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._model.space import FeatureSpace

_DIGITS = 4  # below the first of a column's standard deviation
_SLACK = 1e-5  # of the share of rows in which some dummy is set


@dataclass(frozen=True)
class Choices:
    """A cell is a number here: for levels, the rank.

    Dummies are one choice among levels. The first of them holds the rank of the one that is set,
    which is their number if none is. The others hold 0.
    """

    low: NDArray[Any]
    high: NDArray[Any]
    step: NDArray[Any]
    unit: NDArray[Any]  # the standard deviation, or 0 for unordered levels
    space: FeatureSpace
    dummies: list[list[int]]
    ends: NDArray[Any]  # each column's own low and high value

    @staticmethod
    def of(space: FeatureSpace) -> "Choices":
        moments = space.moments
        encoding = space.encoding
        vectors = np.array([moments.low, moments.high, space.resolutions, moments.deviation], float)
        low, high, step, unit = encoding.at_own_levels(vectors, 0 * vectors)
        for j, column in encoding.special.items():
            if column.kind == "unordered":
                low[j] = 0
                high[j] = len(column.levels) - 1
                unit[j] = 0
            step[j] = 1 if column.levels else step[j] or column.tick
        # A measurement without a step gets a fine, round one, so that a change prints as it is.
        fine = 10.0 ** np.floor(np.log10(nonzero_or_one(unit)) - _DIGITS)
        has_none = (step == 0) & (unit > 0)
        low = np.where(has_none, np.ceil(low / fine) * fine, low)
        high = np.where(has_none, np.floor(high / fine) * fine, high)
        step = np.where(has_none, fine, step)
        ends = encoding.at_own_levels(vectors, 0 * vectors)[:2]
        census = space.census
        for group in census.dummies:
            own_low, own_high = ends[:, group]
            own = group[0]
            has_none = np.sum((census.means[group] - own_low) / (own_high - own_low)) < 1 - _SLACK
            low[group] = 0
            high[group] = 0
            step[group] = 1
            unit[group] = 0
            high[own] = len(group) - 1 + has_none
        return Choices(low, high, step, unit, space, census.dummies, ends)

    @property
    def owners(self) -> NDArray[Any]:
        """For each column, the one that holds its choice."""
        owners = np.arange(len(self.low))
        for group in self.dummies:
            owners[group] = group[0]
        return owners

    def free(self, is_free: NDArray[Any]) -> NDArray[Any]:
        """Of rows of flags. Dummies may change only if all of them may."""
        found = is_free.copy()
        for group in self.dummies:
            found[..., group] = is_free[..., group].all(axis=-1, keepdims=True)
        return found

    def cells(self, rows: NDArray[Any]) -> NDArray[Any]:
        """From rows of features."""
        cells = self.space.encoding.nearest_cells(rows)
        for group in self.dummies:
            low, high = self.ends[:, group]
            own = group[0]
            heights = np.c_[(cells[:, group] - low) / (high - low), np.full(len(cells), 0.5)]
            cells[:, group] = 0
            cells[:, own] = np.nan_to_num(heights).argmax(axis=1)
        return cells

    def spread(self, cells: NDArray[Any]) -> NDArray[Any]:
        """From rows of choices to `Encoding.cells`."""
        found = cells.copy()
        for group in self.dummies:
            is_set = cells[:, group[:1]] == np.arange(len(group))
            found[:, group] = np.where(is_set, self.ends[1, group], self.ends[0, group])
        return found

    def encoded(self, cells: NDArray[Any]) -> NDArray[Any]:
        """From rows of choices to features."""
        return self.space.encoding.features(self.spread(cells)).astype(self.space.like.dtype)

    def allowed(self, cells: NDArray[Any], columns: Any = slice(None)) -> NDArray[Any]:
        """The nearest values within the ranges, and in the columns' steps."""
        low = self.low[columns]
        high = self.high[columns]
        step = self.step[columns]
        stepped = low + step * np.round((cells - low) / nonzero_or_one(step))
        return np.clip(np.where(step > 0, stepped, cells), low, high)

    def around(self, row: NDArray[Any], reaches: NDArray[Any]) -> NDArray[Any]:
        """Rows of other values: every unordered level, and numbers so many deviations away."""
        moves = np.maximum(reaches[:, None] * self.unit, self.step)
        levels = np.arange(1 + self.high[(self.unit == 0) & (self.high > self.low)].max(initial=0))
        numbers = np.r_[row - moves, row + moves, [self.low, self.high]]
        return self.allowed(np.r_[numbers, np.where(self.unit == 0, levels[:, None], self.low)])

    def sizes(self, old: NDArray[Any], new: NDArray[Any], columns: Any = slice(None)) -> Any:
        """Of the changes, in standard deviations. Another unordered level counts 1."""
        unit = self.unit[columns]
        return np.where(unit > 0, np.abs(new - old) / nonzero_or_one(unit), new != old)
