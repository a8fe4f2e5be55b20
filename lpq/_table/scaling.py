"""From the user's units to those in which α, step sizes and relevances have a meaning."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lpq._arrays import Array, array_namespace, holds, nonzero_or_one, take_rows
from lpq._table.warp import Warp

_SPECK = 1e-6  # of the largest spread: a column that varies less is not blown up


class Moments(NamedTuple):
    """Weighted statistics of each column's observed cells, without the wild ones."""

    mean: Array
    deviation: Array  # exactly 0 for a constant column
    kurtosis: Array  # 3 for a normal distribution, 0 for a constant
    weight: Array  # of those cells together; 0 for an empty column
    low: Array  # their range
    high: Array


class Fences(NamedTuple):
    """Each column's limits, beyond which a training cell is wild. Most are infinite."""

    low: Array
    high: Array

    def excludes(self, X: Array) -> Array:
        return (self.low > X) | (self.high < X)

    def excludes_any(self, X: Array) -> bool:
        return holds(array_namespace(X).any(self.excludes(X)))

    def widened(self, widths: float) -> "Fences":
        """By so many times the distance between them, on either side."""
        with np.errstate(over="ignore"):
            margin = widths * (self.high - self.low)
            return Fences(self.low - margin, self.high + margin)

    def clip(self, X: Array) -> Array:
        xp = array_namespace(X)
        return xp.minimum(xp.maximum(X, self.low), self.high)


@dataclass(frozen=True)
class Scaling:
    """(x − mean)/scale. A constant column can be left out: it maps to 0 whatever it holds."""

    mean: Array
    scale: Array
    used: Array  # 1, or 0 for a column that a metric must ignore
    kept: Array  # 1, or 0 for a column that maps to 0
    spread: Array  # the root mean square deviation of the scaled columns
    warp: Warp | None = None  # applied last

    @classmethod
    def of(
        cls,
        moments: Moments,
        steps: frozenset[str],
        learns_metric: bool,
        domain: str,
        units: Array | None = None,
    ) -> Self:
        """Apply those of "shift", "scale" and "column_scale" that are in `steps`.

        A column with a unit of its own in `units` is brought to the common spread of the others.
        """
        mean = moments.mean
        deviation = moments.deviation
        weight = moments.weight
        xp = array_namespace(mean)
        scale = spread = ones = xp.ones_like(mean)
        used = xp.astype(weight > 0, mean.dtype)
        if xp.any(deviation > 0):
            units = 0 * mean if units is None else units
            measured = xp.where(units > 0, 0.0, deviation)
            least_unit = _SPECK * xp.max(measured)
            if not xp.any(measured > 0):
                measured = deviation / nonzero_or_one(units)
            top = xp.max(measured)
            count = xp.sum(xp.astype(measured > 0, mean.dtype))
            common = ones * top * xp.sqrt(xp.sum((measured / top) ** 2) / count)
            has_own = units > least_unit
            if "shift" in steps or learns_metric:  # either makes a constant count for nothing
                used = xp.astype(deviation > 0, mean.dtype)
            if "column_scale" in steps:
                scale = nonzero_or_one(deviation)
            elif "scale" in steps:
                scale = xp.where(has_own, units, common)
            else:
                scale = xp.where(has_own, units / common, ones)
                spread = common
        kept = used if domain == "real" else ones
        return cls(mean if "shift" in steps else mean * (1 - kept), scale, used, kept, spread)

    @classmethod
    def joined(cls, parts: list[Self], columns: list[int]) -> Self:
        """One scaling from those of groups, whose columns are listed one group after the other."""
        xp = array_namespace(parts[0].mean)
        order = np.argsort(columns)
        by_field = zip(*(part.vectors().values() for part in parts), strict=True)
        return cls(*(take_rows(xp.concat(pieces), order) for pieces in by_field))

    def vectors(self) -> dict[str, Array]:
        """The fields that have a number for each column."""
        return {name: value for name, value in vars(self).items() if name != "warp"}

    def __call__(self, X: Array) -> Array:
        scaled = X - self.mean
        scaled /= array_namespace(X).where(self.kept > 0, self.scale, math.inf)
        return scaled if self.warp is None else self.warp(scaled)

    def within_warp(self, Z: Array) -> Array:
        """Scaled rows that were made up, drawn into what the warp can give."""
        if self.warp is None:
            return Z
        return Fences(self.warp.values[0, :], self.warp.values[-1, :]).clip(Z)

    def undo(self, X: Array) -> Array:
        return (X if self.warp is None else self.warp.inverse(X)) * self.scale + self.mean
