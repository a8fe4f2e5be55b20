"""The functional norm of Lee and Verleysen."""

from array_api_compat import array_namespace

import lpq
from lpq_functional._neighbours import Array, neighbours


class Functional(lpq.Dissimilarity):
    """Lee and Verleysen's (Σ (A_i + B_i)^p)^{1/p}, for columns that are in order and evenly spaced.

    With z = x − w drawn as a polygon, A_i and B_i are the triangles between z_i and the axis on its
    left and right. Each is |z_i|/2, or z_i²/(2|z_i| + 2|z_j|) if the neighbour z_j has the other
    sign. So a difference counts fully where it persists, and half where it flickers like noise.

    Parameters
    ----------
    p : float, default=2
    root : bool, default=True
        False leaves out the p-th root.
    """

    tolerates = frozenset({"shift", "scale", "relevances"})
    invariances = frozenset({"translation"})
    symmetric = True

    def __init__(self, p: float = 2, root: bool = True) -> None:
        self.p = p
        self.root = root
        self._lp = lpq.Lp(p, "exact", root=root)
        self.growth = self._lp.growth

    def __call__(self, x: Array, w: Array) -> Array:
        return self._lp(*_Areas(x - w).against_zero())

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        ones = array_namespace(x).ones_like(x[(0,) * (x.ndim - 1) + (...,)])
        by_x, by_w, _ = self.weighted_gradient(x, w, ones)
        return by_x, by_w

    def weighted(self, x: Array, w: Array, relevances: Array) -> Array:
        return self._lp.weighted(*_Areas(x - w).against_zero(), relevances)

    def weighted_gradient(self, x: Array, w: Array, relevances: Array) -> tuple[Array, ...]:
        xp = array_namespace(x)
        z = x - w

        def at(z: Array) -> tuple[Array, Array]:
            areas = _Areas(z)
            by_areas, _, by_each = self._lp.weighted_gradient(*areas.against_zero(), relevances)
            return areas.backward(by_areas), by_each

        by_x, by_relevances = at(z)
        if self.p == 1:
            # At z_i = 0 the kinks of neighbouring areas can cancel: take the mean of both sides.
            above, below = (at(xp.where(z == 0, side, z))[0] for side in (1e-30, -1e-30))
            by_x = (above + below) / 2
        return by_x, -by_x, by_relevances


class _Areas:
    """A_i + B_i, with the sign of z_i: z_i times the mean of the triangles' two widths."""

    def __init__(self, z: Array) -> None:
        xp = array_namespace(z)
        self.z = z
        size = xp.abs(z)
        sign = xp.sign(z)
        size = xp.where(size > 0, size, 1.0)
        # How far toward each neighbour the polygon goes before it crosses the axis.
        beyond = [-sign * neighbour for neighbour in neighbours(z)]
        self.crosses = [way > 0 for way in beyond]
        self.left, self.right = (size / (size + xp.where(way > 0, way, 0.0)) for way in beyond)

    def against_zero(self) -> tuple[Array, Array]:
        areas = self.z * (self.left + self.right) / 2
        return areas, array_namespace(areas).zeros_like(areas[(0,) * areas.ndim])

    def backward(self, by_areas: Array) -> Array:
        """From a gradient by the areas to the gradient by z.

        Toward a crossing, z·s has the slope s(2 − s) along z and s² along the neighbour.
        """
        xp = array_namespace(by_areas)
        left = self.left
        right = self.right
        own = by_areas * (left * (2 - left) + right * (2 - right))
        to_left = xp.where(self.crosses[0], by_areas * left**2, 0.0)
        to_right = xp.where(self.crosses[1], by_areas * right**2, 0.0)
        return (own + neighbours(to_left)[1] + neighbours(to_right)[0]) / 2
