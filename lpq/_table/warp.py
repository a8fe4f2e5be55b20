"""A rising, piecewise linear map of each column. Beyond its outer knots it is flat."""

from dataclasses import dataclass

import numpy as np

from lpq._arrays import Array, array_namespace, nonzero_or_one
from lpq._rows.blocks import blocks_of


@dataclass(frozen=True)
class Warp:
    """Both arrays have a row for each knot. Knots may repeat, and then so do their values."""

    knots: Array
    values: Array

    def __call__(self, X: Array) -> Array:
        xp = array_namespace(X)
        if type(X) is np.ndarray and X.ndim == 2 and len(blocks := blocks_of(X)) > 1:
            return xp.concat([self(X[rows]) for rows in blocks])  # each step below takes a copy
        widths = xp.diff(self.knots, axis=0)
        slopes = xp.diff(self.values, axis=0) / nonzero_or_one(widths)
        warped = self.values[0, :]
        for i in range(widths.shape[0]):
            passed = xp.minimum(xp.maximum(X - self.knots[i, :], 0.0), widths[i, :])
            warped = warped + slopes[i, :] * passed
        return warped

    @property
    def inverse(self) -> "Warp":
        return Warp(self.values, self.knots)
