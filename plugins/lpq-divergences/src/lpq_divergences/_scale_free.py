"""Divergences that see a row's shape alone: logarithms of separable ones, on normalised rows."""

import math

from array_api_compat import array_namespace

import lpq
from lpq_divergences._separable import Alpha, Beta, Divergence
from lpq_divergences._terms import Array, checked_order, nonzero

_LARGE = 2**22  # terms, from which on the kernels of lpq.pairwise make up for its checks


class _ScaleFree(Divergence):
    """d = log(Σ p^s q^t)/b, with p and q the rows at length 1 in the norm l_{s+t}.

    That overlap is also 1 + ab·S(p, q) with a separable divergence S. This form keeps its digits
    where the rows are alike, and at b = 0. A row of zeros counts as flat.
    """

    invariances = frozenset({"permutation", "scaling"})

    def _define(self, inner: lpq.Dissimilarity, s: float, t: float, a: float, b: float) -> None:
        self._inner = inner
        self._s = s
        self._t = t
        self._a = a
        self._b = b

    def __call__(self, x: Array, w: Array) -> Array:
        p, _ = self._unit(x)
        q, _ = self._unit(w)
        xp = array_namespace(p, q)
        S = self._inner(p, q)
        if self._b >= 0:
            return self._from_inner(S)
        overlap = xp.sum(p**self._s * q**self._t, axis=-1)
        unlike = xp.where(overlap > 0, xp.log(nonzero(overlap)) / self._b, math.inf)
        return xp.where(overlap < 0.5, unlike, self._from_inner(xp.where(overlap < 0.5, 0.0, S)))

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        p, x_factor = self._unit(x)
        q, w_factor = self._unit(w)
        xp = array_namespace(p, q)
        s = self._s
        t = self._t
        overlap = xp.sum(p**s * xp.where(q > 0, nonzero(q) ** t, 0.0), axis=-1, keepdims=True)

        def pulled_back(by_unit: Array, unit: Array, other: Array, own: float, its: float) -> Array:
            along = xp.sum(by_unit * unit, axis=-1, keepdims=True)
            alike = (by_unit - along * unit**self._excess) * (self._a / nonzero(overlap))
            if self._b >= 0:
                return alike
            # That cancels where the rows hardly overlap, and the logarithm's own slope does not.
            share = nonzero(unit) ** (own - 1) * other**its / nonzero(overlap)
            unlike = own / self._b * (share - unit**self._excess)
            return xp.where((overlap < 0.5) & (unit > 0), unlike, alike)

        by_p, by_q = self._inner.gradient(p, q)
        return x_factor * pulled_back(by_p, p, q, s, t), w_factor * pulled_back(by_q, q, p, t, s)

    def pairwise(self, X: Array, W: Array) -> Array | None:
        xp = array_namespace(X, W)
        P = self._unit(X)[0]
        Q = self._unit(W)[0]
        S = self._inner.pairwise(P, Q)
        is_large = P.shape[0] * math.prod(Q.shape) >= _LARGE
        if S is None and is_large and xp.isfinite(xp.sum(P) + xp.sum(Q)):
            S = lpq.pairwise(P, Q, self._inner)
        if S is None or not xp.all(1 + self._a * self._b * S > 0.01):  # a smaller one has cancelled
            return None
        return self._from_inner(S)

    @property
    def _excess(self) -> float:
        """The norm's exponent less 1, which is exactly 0 for Rényi's."""
        return self._s - 1 + self._t

    def _from_inner(self, S: Array) -> Array:
        return array_namespace(S).log1p(self._a * self._b * S) / self._b if self._b else self._a * S

    def _unit(self, x: Array) -> tuple[Array, Array]:
        """The rows at length 1, and the factors that bring them there."""
        xp = array_namespace(x)
        norm = 1 + self._excess
        top = xp.max(x, axis=-1, keepdims=True)  # in this unit no power overflows
        shrunk = xp.where(top > 0, x / nonzero(top), 1.0)
        length = xp.sum(shrunk**norm, axis=-1, keepdims=True) ** (1 / norm)
        # A subnormal entry must not become a 0, against which a divergence can be infinite.
        info = xp.finfo(x.dtype)
        unit = shrunk / length
        unit = xp.where((unit == 0) & (x > 0), float(info.smallest_normal) * float(info.eps), unit)
        return unit, xp.where(top > 0, 1 / nonzero(length * top), 0.0)


class Renyi(_ScaleFree):
    """Rényi's divergence: log(Σ p^α q^{1−α})/(α − 1), with p and q the rows scaled to sum 1.

    Parameters
    ----------
    alpha : float, default=0.5
        The order α > 0. 0.5 gives twice Bhattacharyya's distance, and 1 gives `KL` of p and q.
    """

    def __init__(self, alpha: float = 0.5) -> None:
        self.alpha = alpha
        alpha = checked_order("alpha", alpha, positive=True)
        self._define(Alpha(alpha), s=alpha, t=1 - alpha, a=alpha, b=alpha - 1)
        self.symmetric = alpha == 0.5


class Gamma(_ScaleFree):
    """The gamma divergence: log(Σx^{γ+1})/(γ(γ + 1)) + log(Σw^{γ+1})/(γ + 1) − log(Σx w^γ)/γ.

    Parameters
    ----------
    gamma : float, default=0.5
        γ > 0. Toward 0 it becomes `KL` of the rows scaled to sum 1, and 1 gives `CauchySchwarz`.
    """

    def __init__(self, gamma: float = 0.5) -> None:
        self.gamma = gamma
        gamma = checked_order("gamma", gamma, positive=True)
        self._define(Beta(gamma + 1), s=1.0, t=gamma, a=1.0, b=-gamma)
        self.symmetric = gamma == 1


class CauchySchwarz(Gamma):
    """The Cauchy–Schwarz divergence: minus the logarithm of the cosine between x and w."""

    def __init__(self) -> None:
        super().__init__(1.0)
