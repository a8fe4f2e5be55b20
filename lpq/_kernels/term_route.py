"""The fused route of a traced term on NumPy."""

from collections.abc import Iterator

import numpy as np

from lpq._arrays import Array
from lpq._kernels import terms, tiles
from lpq._kernels.term_spec import TermSpec
from lpq._kernels.tiled_route import (
    TiledRoute,
    gradient_arrays,
    groups_of,
    lanes,
    read_only,
    weights_of,
)
from lpq._rows.blocks import row_slices
from lpq._terms.sums import Sums

_GROUP = 256  # prototypes, whose sums for a tile stay in the first cache


class TermRoute(TiledRoute):
    """Σ λ_i term(x_i, w_i)."""

    def __init__(self, form: TermSpec) -> None:
        self.form = form

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        D = self._all_sums(read_only(X), W, relevances)
        if D.min() == -np.inf:  # the kernel's mark for NaN, unless the sum really is −∞
            rows, others = np.nonzero(np.isneginf(D))
            for part in row_slices(len(rows), X.shape[1]):
                pairs = rows[part], others[part]
                with np.errstate(all="ignore"):
                    D[pairs] = Sums([self.form.formula], None).value(
                        X[pairs[0]], W[pairs[1]], relevances
                    )
        return D

    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, ...]:
        formula = self.form.formula
        arrays = gradient_arrays(X, W, relevances, index, coefficient, len(formula.parameters))
        terms.run(terms.add_gradients, formula.gradient_program, *arrays)
        *_, by_X, by_W, others = arrays
        return by_X, by_W, others[-1], *([others[:-1].sum(axis=1)] if formula.parameters else [])

    def _tiled(self, X: Array, W: Array, relevances: Array | None) -> Iterator[tuple[int, Array]]:
        program = self.form.formula.value_program
        weights = weights_of(relevances, X)
        groups = groups_of(X, W, _GROUP)
        tile = tiles.empty(X.shape[1] + lanes(X), 1, X)
        sums, scratch = (tiles.empty(groups[0].stop + 1, columns, X) for columns in (1, len(X)))
        for group in groups:
            w = W[group]
            results = scratch[: group.stop - group.start]
            columns = read_only((np.concatenate([w, w[-1:]]) if len(w) % 2 else w).T)
            terms.run(terms.fill_sums, program, X, columns, weights, tile, sums, results)
            yield group.start, results
