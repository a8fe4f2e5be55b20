"""A rising, piecewise linear map of each column. Beyond its outer knots it is flat."""

from dataclasses import dataclass

from lpq._arrays import Array, array_namespace, nonzero_or_one


@dataclass(frozen=True)
class Warp:
    """Both arrays have a row for each knot. Knots may repeat, and then so do their values."""

    knots: Array
    values: Array

    def __call__(self, X: Array) -> Array:
        xp = array_namespace(X)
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
