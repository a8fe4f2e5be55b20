"""Divergences that are sums over the features. They see a row's total as well as its shape.

They state their slopes. Derived ones would be twice as long, and lose digits where x is near w.
"""

import math
from abc import abstractmethod

from array_api_compat import array_namespace

import lpq
from lpq_divergences._terms import (
    Array,
    alpha_slope,
    alpha_terms,
    checked_order,
    far_apart,
    nonzero,
)

_TINY = 2.0**-64
_NEGLIGIBLE = 2.0**-120  # keeps a logarithm finite, and changes no other share


class Divergence(lpq.Dissimilarity):
    """What all of them declare. Neither centring nor z-scores would leave a histogram one."""

    domain = "non-negative"
    tolerates = frozenset({"scale", "relevances"})
    invariances = frozenset({"permutation"})


class _Factoring(Divergence, lpq.Termwise):
    """Terms of the form f(x) + g(w) + h(x)k(w), so that a matrix product gives all pairs.

    About a centre c, such a term is t(x, c) + t(c, w) − ∂_w t(x, c) ∂_x t(c, w) / t''(c).
    """

    @abstractmethod
    def _inverse_curvature(self, c: Array) -> Array: ...

    def pairwise(self, X: Array, W: Array) -> Array | None:
        return self.weighted_pairwise(X, W, array_namespace(W).ones_like(W[0, :]))

    def weighted_pairwise(self, X: Array, W: Array, relevances: Array) -> Array | None:
        xp = array_namespace(X, W)
        if W.shape[0] < 3 or not xp.all(W > 0):
            return None
        c = xp.mean(W, axis=0)
        apart = self.weighted(X, c, relevances)[:, None] + self.weighted(c, W, relevances)
        of_w = self.gradient(c, W)[0] * (relevances * self._inverse_curvature(c))
        D = apart - self.gradient(X, c)[1] @ of_w.T
        # If a pair has lost a third of its digits to cancellation, lpq takes the plain form.
        return D if xp.all(float(xp.finfo(D.dtype).eps) ** (1 / 3) * apart < D) else None


class Alpha(_Factoring):
    """The alpha divergence: Σ (x^α w^{1−α} − αx + (α − 1)w) / (α(α − 1)).

    Parameters
    ----------
    alpha : float, default=0.5
        0.5 gives Hellinger's 2 Σ (√x − √w)², 1 gives `KL`, 2 half of Pearson's χ², and 0 `KL` from
        w to x. For α ≤ 0 the data must be positive.
    """

    def __init__(self, alpha: float = 0.5) -> None:
        self.alpha = alpha
        self._alpha = checked_order("alpha", alpha)
        self.domain = "non-negative" if alpha > 0 else "positive"
        self.symmetric = alpha == 0.5
        self.centroid = "mean" if alpha == 1 else None

    def term(self, x: Array, w: Array) -> Array:
        return alpha_terms(x, w, self._alpha)

    def term_gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        return alpha_slope(x, w, self._alpha - 1), -alpha_slope(x, w, self._alpha)

    def _inverse_curvature(self, c: Array) -> Array:
        return c


class Beta(_Factoring):
    """The beta divergence: Σ (x^β + (β − 1)w^β − βx w^{β−1}) / (β(β − 1)).

    Parameters
    ----------
    beta : float, default=1.5
        0 gives `ItakuraSaito`, 1 gives `KL` and 2 half the squared Euclidean distance. The smaller
        it is, the more the small entries count. For β ≤ 0 the data must be positive.
    """

    centroid = "mean"

    def __init__(self, beta: float = 1.5) -> None:
        self.beta = beta
        self._beta = checked_order("beta", beta)
        self.domain = "non-negative" if beta > 0 else "positive"
        self.symmetric = beta == 2

    def term(self, x: Array, w: Array) -> Array:
        xp = array_namespace(x, w)
        beta = self._beta
        if beta <= 1:
            # For a subnormal w, the factor w^{β−1} would overflow by itself. Tiny pairs are
            # enlarged first, which changes no ratio and keeps the digits of their products.
            factor = xp.where(xp.maximum(x, w) < _TINY, 1 / _TINY, xp.ones_like(w))
            ratio = alpha_terms(factor * x, factor * w, beta) / nonzero(factor * w)
            terms = nonzero(w) ** beta * ratio
            terms = xp.where(x == w, 0.0, terms)
            return xp.where((w > 0) | (x == 0), terms, math.inf)
        # Where w is tiny beside x, one of those factors underflows and the other overflows. The
        # plain formula serves there, with the ratio r = w/x: x^β (1 + (β − 1)r^β − βr^{β−1}).
        is_plain = (far_apart(x, w) & (w < x)) | (w == 0)
        other = xp.where(is_plain, x, w)
        terms = nonzero(other) ** (beta - 1) * alpha_terms(x, other, beta)
        log_ratio = xp.where(is_plain, xp.log(nonzero(w)) - xp.log(nonzero(x)), 0.0)
        rest = (beta - 1) * xp.expm1(beta * log_ratio) - beta * xp.expm1((beta - 1) * log_ratio)
        plain = x**beta * xp.where(w > 0, rest, 1.0) / (beta * (beta - 1))
        return xp.where(is_plain, plain, terms)

    def term_gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        factor = nonzero(w) ** (self._beta - 1)
        return factor * alpha_slope(x, w, self._beta - 1), factor * ((w - x) / nonzero(w))

    def _inverse_curvature(self, c: Array) -> Array:
        return c ** (2 - self._beta)


class KL(Alpha):
    """The generalised Kullback–Leibler divergence: Σ x log(x/w) − x + w."""

    def __init__(self) -> None:
        super().__init__(1.0)


class ItakuraSaito(Beta):
    """The Itakura–Saito divergence: Σ x/w − log(x/w) − 1, for positive data like power spectra."""

    def __init__(self) -> None:
        super().__init__(0.0)


class JensenShannon(Divergence, lpq.Termwise):
    """The Jensen–Shannon divergence: the mean of `KL` from x and from w to (x + w)/2."""

    symmetric = True

    def term(self, x: Array, w: Array) -> Array:
        xp, middle = array_namespace(x, w), x / 2 + w / 2  # it is 0 beside the least subnormal
        more = 1 + abs(x / 2 - w / 2) / nonzero(middle)
        less = 2 - more  # exactly, so that no rounding is left where the two parts cancel
        parts = more * xp.log(more) + less * xp.log(less + _NEGLIGIBLE)
        return middle / 2 * xp.maximum(parts, 0.0)

    def term_gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        middle = array_namespace(x, w).where(x == w, x, x / 2 + w / 2)
        return alpha_slope(x, middle, 0.0) / 2, alpha_slope(w, middle, 0.0) / 2
