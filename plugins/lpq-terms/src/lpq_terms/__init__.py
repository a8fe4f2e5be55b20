"""Well-known sums over the features, for lpq. Each is its term, and what it declares."""

import math
from numbers import Real
from typing import Any

from array_api_compat import array_namespace

import lpq

__all__ = ["Canberra", "ChiSquared", "Hellinger", "Huber"]

_Array = Any


def _share(part: _Array, whole: _Array) -> _Array:
    """part/whole, where 0/0 counts as 0."""
    return part / array_namespace(whole).where(whole == 0, 1.0, whole)


class _Symmetric(lpq.Termwise):
    tolerates = frozenset({"scale", "relevances"})
    invariances = frozenset({"permutation"})
    symmetric = True


class Canberra(_Symmetric):
    """Σ |x − w| / (|x| + |w|), as in SciPy. A difference counts by its size beside the values."""

    growth = 1.0

    def term(self, x: _Array, w: _Array) -> _Array:
        return _share(abs(x - w), abs(x) + abs(w))


class ChiSquared(_Symmetric):
    """Σ (x − w)² / (x + w), for counts. It is minus scikit-learn's additive chi-squared kernel."""

    domain = "non-negative"

    def term(self, x: _Array, w: _Array) -> _Array:
        return (x - w) * _share(x - w, x + w)


class Hellinger(_Symmetric):
    """½ Σ (√x − √w)². For rows of sum 1 it is the square of Hellinger's distance."""

    domain = "non-negative"

    def term(self, x: _Array, w: _Array) -> _Array:
        return _share(x - w, x**0.5 + w**0.5) ** 2 / 2  # √x − √w would cancel


class Huber(_Symmetric):
    """Σ z²/2 for |z| ≤ δ, and else δ(|z| − δ/2), with z = x − w, as in SciPy.

    Parameters
    ----------
    delta : float, default=1.0
        δ, in the units of the scaled data. Larger differences count as under l_1.
    """

    tolerates = frozenset({"shift", "scale", "column_scale", "relevances", "matrix"})
    invariances = frozenset({"translation", "permutation"})
    growth = 1.0

    def __init__(self, delta: float = 1.0) -> None:
        if not isinstance(delta, float | Real) or not 0 < delta < math.inf:
            raise ValueError(f"delta must be a positive number, got {delta!r}.")
        self.delta = delta

    def term(self, x: _Array, w: _Array) -> _Array:
        curved = array_namespace(x).minimum(abs(x - w), self.delta)
        return curved * (abs(x - w) - curved / 2)


@lpq.hookimpl
def lpq_dissimilarities() -> dict[str, type[lpq.Dissimilarity]]:
    return {"canberra": Canberra, "chi_squared": ChiSquared, "hellinger": Hellinger, "huber": Huber}
