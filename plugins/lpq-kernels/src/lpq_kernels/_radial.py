"""Kernels that fall with an l_p distance: K = exp(−Σ|x_i − w_i|^p / (p σ^p))."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

from array_api_compat import array_namespace

import lpq
from lpq_kernels._arguments import check_scale, settled

Array = Any

_REACH = 4.0  # by default, a learned width stays within this factor of its start


class _Radial(lpq.Dissimilarity):
    """d = 2 − 2K, a function of the sum s = Σ λ_i |x_i − w_i|^p that `lpq.Lp` computes."""

    tolerates = frozenset({"shift", "scale", "column_scale", "relevances", "matrix"})
    invariances = frozenset({"translation", "permutation"})
    symmetric = True

    def __init__(
        self,
        sigma: float | None = None,
        learn_sigma: bool = False,
        bounds: tuple[float, float] | None = None,
    ) -> None:
        check_scale("sigma", sigma)
        if bounds is not None and not learn_sigma:
            raise ValueError("bounds has no effect on a fixed sigma. Set learn_sigma=True.")
        if bounds is not None and not (len(bounds) == 2 and 0 < bounds[0] < bounds[1]):
            raise ValueError(f"bounds must be a pair with 0 < lowest < highest, got {bounds!r}.")
        self.sigma = sigma
        self.learn_sigma = learn_sigma
        self.bounds = bounds
        self._sum = self._lp()
        self.growth = self._sum.p
        if bounds is not None:
            self.learned = {"sigma": (bounds[0], bounds[1])}

    @abstractmethod
    def _lp(self) -> lpq.Lp: ...

    def adapt(self, sample: Array) -> Self:
        sigma = self.sigma
        bounds = self.bounds
        if sigma is None:
            sigma = 2 * _radius(sample, self._sum.p) or 1.0
            if bounds is not None:
                sigma = min(max(sigma, bounds[0]), bounds[1])
        if self.learn_sigma and bounds is None:
            bounds = (sigma / _REACH, sigma * _REACH)
        return self.with_params(sigma=sigma, bounds=bounds)

    def __call__(self, x: Array, w: Array) -> Array:
        return self._of_sum(self._sum(x, w))

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        by_x = self._by_sum(self._sum(x, w))[..., None] * self._sum.gradient(x, w)[0]
        return by_x, -by_x

    def parameter_gradient(self, x: Array, w: Array) -> dict[str, Array]:
        return self._by_sigma(self._sum(x, w))

    def weighted(self, x: Array, w: Array, relevances: Array) -> Array:
        return self._of_sum(self._sum.weighted(x, w, relevances))

    def weighted_gradient(self, x: Array, w: Array, relevances: Array) -> tuple[Array, ...]:
        outer = self._by_sum(self._sum.weighted(x, w, relevances))[..., None]
        return tuple(outer * inner for inner in self._sum.weighted_gradient(x, w, relevances))

    def weighted_parameter_gradient(
        self, x: Array, w: Array, relevances: Array
    ) -> dict[str, Array]:
        return self._by_sigma(self._sum.weighted(x, w, relevances))

    def surrogate(self) -> tuple[lpq.Dissimilarity, Callable[[Array], Array]]:
        # A few σ away the distance is 2 to the last bit, and every prototype would tie.
        return self._sum, self._of_sum

    def _rate(self) -> float:
        return 1 / (self._sum.p * settled("sigma", self.sigma) ** self._sum.p)

    def _of_sum(self, s: Array) -> Array:
        return -2 * array_namespace(s).expm1(-self._rate() * s)

    def _by_sum(self, s: Array) -> Array:
        return 2 * self._rate() * array_namespace(s).exp(-self._rate() * s)

    def _by_sigma(self, s: Array) -> dict[str, Array]:
        return {"sigma": -self._sum.p / settled("sigma", self.sigma) * s * self._by_sum(s)}


def _radius(sample: Array, p: float) -> float:
    """The power mean of the rows' l_p distances from their mean."""
    xp = array_namespace(sample)
    sizes = xp.abs(sample - xp.mean(sample, axis=0))
    unit = float(xp.max(sizes)) or 1.0  # in which no square overflows
    return unit * (float(xp.sum((sizes / unit) ** p)) / sample.shape[0]) ** (1 / p)


class Gaussian(_Radial):
    """The distance of the Gaussian kernel: 2 − 2 exp(−‖x − w‖² / (2σ²)).

    Parameters
    ----------
    sigma : float, optional
        The width, in the units of the scaled data. By default it is twice the root mean square
        distance of the rows from their mean. scikit-learn's gamma is 1/(2σ²).
    learn_sigma : bool, default=False
        Train the width too. The model's `dissimilarity_` then holds the result.
    bounds : pair of floats, optional
        Where a learned width must stay, by default within a factor 4 of its start.
    """

    def _lp(self) -> lpq.Lp:
        return lpq.Lp(2)


class Laplacian(_Radial):
    """The distance of the Laplacian kernel: 2 − 2 exp(−‖x − w‖₁ / σ).

    Parameters
    ----------
    sigma : float, optional
        The width, in the units of the scaled data. By default it is twice the mean l_1 distance
        of the rows from their mean. scikit-learn's gamma is 1/σ.
    learn_sigma, bounds
        As in `Gaussian`.
    alpha : float, optional
        Smooth |·| with this steepness, as `lpq.Lp` does. By default it is exact.
    """

    def __init__(
        self,
        sigma: float | None = None,
        learn_sigma: bool = False,
        bounds: tuple[float, float] | None = None,
        alpha: float | None = None,
    ) -> None:
        self.alpha = alpha
        super().__init__(sigma, learn_sigma, bounds)

    def _lp(self) -> lpq.Lp:
        return lpq.Lp(1, "exact") if self.alpha is None else lpq.Lp(1, alpha=self.alpha)

    def exact(self) -> lpq.Dissimilarity | None:
        return None if self.alpha is None else self.with_params(alpha=None)

    def error_bound(self, x: Array, w: Array) -> Array:
        # The smooth sum is the smaller one, and d is steepest there.
        return self._by_sum(self._sum(x, w)) * self._sum.error_bound(x, w)
