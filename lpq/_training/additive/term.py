"""How a prototype compares one column: by the dissimilarity's own term."""

from dataclasses import dataclass

import numpy as np

from lpq._arrays import Array, array_namespace
from lpq._dissimilarities.adapter import adapted, ranking
from lpq._dissimilarities.contract import Dissimilarity, overrides
from lpq._dissimilarities.declarations import skips_gaps


@dataclass(frozen=True)
class Term:
    """Of a position and a centre, which broadcast."""

    d: Dissimilarity  # a sum over the features, or one that serves for a single feature
    takes_warps: bool  # whether it depends on their difference alone, in any unit

    def __call__(self, u: Array, w: Array) -> Array:
        return self.d(*_single(u, w))

    def slopes(self, u: Array, w: Array) -> tuple[Array, Array]:
        by_u, by_w = self.d.gradient(*_single(u, w))
        return by_u[..., 0], by_w[..., 0]


def term_of(d: Dissimilarity) -> Term | None:
    """That of a dissimilarity whose balls are those of a sum over the features."""
    summed = ranking(d)[0]._summed_form()
    return None if summed is None or _knows_its_columns(summed) else _term(summed, d)


def term_on_one_column(d: Dissimilarity, column: Array) -> Term | None:
    """What another dissimilarity makes of a single column, if that tells values apart."""
    if _knows_its_columns(d):
        return None
    try:
        with np.errstate(all="ignore"):
            own = adapted(d, column) if overrides(d, "adapt") else d
            values = own(np.array([[1.0], [2.0], [3.0]]), np.ones((3, 1)))
    except (ValueError, IndexError):  # as for a curve, which has no single point
        return None
    return _term(own, d) if values[0] < values[1] < values[2] else None


def _knows_its_columns(d: Dissimilarity) -> bool:
    return overrides(d, "_groups") or d.n_features not in (None, 1)


def _term(summed: Dissimilarity, d: Dissimilarity) -> Term:
    return Term(summed, skips_gaps(d) and "column_scale" in (d.tolerates or ()))


def _single(u: Array, w: Array) -> tuple[Array, Array]:
    u, w = array_namespace(u).broadcast_arrays(u, w)
    return u[..., None], w[..., None]
