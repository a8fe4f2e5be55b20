"""Prototypes: where they start, and how far new rows are from them."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import check_option
from lpq._arrays import Array, array_namespace, detached
from lpq._blocks import SAMPLE
from lpq._dissimilarities.plain import ranking
from lpq._estimators.data import Data
from lpq._estimators.lazy import lazy_on_dask
from lpq._estimators.scaled_model import ScaledModel
from lpq._inputs import as_parameter, first_cell
from lpq._kernels.route import Route
from lpq._metrics.dispatch import choose_route
from lpq._training.coordinates import Coordinates, lifted, typical_sizes
from lpq._training.costs.quantization import full_step
from lpq._training.initialisation import (
    Start,
    cluster_centres,
    off_cusps,
    random_rows,
    reweighted,
    unweighted_sample,
)
from lpq._training.table import Rows

SCALE_IT = "Pass standardize=True, scale the data, or declare what the dissimilarity tolerates."


class PrototypeModel(ScaledModel):
    """A `ScaledModel` with prototypes."""

    prototypes_: Array
    _coordinates: Coordinates
    _gain: float
    _counts: list[int]  # of each class's prototypes, which lie side by side

    _starts: ClassVar[Mapping[str, Start]] = {"k-means": cluster_centres, "random": random_rows}

    @lazy_on_dask
    def distances(self, X: Any) -> Array:
        """The dissimilarity of each row to each prototype, after scaling and under the metric."""
        return self._from_distances("distances", X, lambda D, _: D)

    def _measure(
        self, like: Array, rows: int, has_gaps: bool
    ) -> Callable[[Array], tuple[Array, Array]]:
        """For that many scaled rows: from a block to its distances, and to those to rank by."""
        W, (surrogate, link) = self._scaling(self.prototypes_), ranking(self._dissimilarity)
        route = choose_route(surrogate, like, rows * math.prod(W.shape))

        def measure(block: Array) -> tuple[Array, Array]:
            R, _ = self._metric.forward(route, block, W, has_gaps)
            return link(R), R

        return measure

    def _measure_sample(self, table: Rows) -> tuple[Array, Array]:
        """Both kinds of distances, for the rows of `table.sample(SAMPLE)`."""
        rows, like = table.sampled(SAMPLE), self._scaling.mean
        xp, measure = array_namespace(like), self._measure(like, len(rows), table.has_gaps)
        width = self._metric.width(self.prototypes_, table.has_gaps)
        parts = list(rows.map(lambda block: measure(block.X), width))
        R = xp.concat([ranked for _, ranked in parts])
        return R if parts[0][0] is parts[0][1] else xp.concat([D for D, _ in parts]), R

    def _check_usable(self, D: Array, R: Array) -> None:
        """Hold a new model against the distances of some of its training rows."""
        xp = array_namespace(D)
        if not xp.all(xp.isfinite(D)):
            raise ValueError(f"{self._demands} is not finite for some training rows. {SCALE_IT}")

    def _from_distances(
        self, method: str, X: Any, function: Callable[[Array, Array], Array]
    ) -> Array:
        return self._from_rows(*self._checked(method, X), lambda _, D, R: function(D, R))

    def _from_rows(
        self, X: Array, has_gaps: bool, function: Callable[[Array, Array, Array], Array]
    ) -> Array:
        """Map each scaled block with its distances and those to rank by."""
        measure = self._measure(X, X.shape[0], has_gaps)

        def of_block(block: Array, first_row: int) -> tuple[Array]:
            D, R = measure(block)
            self._check_finite(D, first_row)
            return (function(block, D, R),)

        return self._by_blocks(X, self._metric.width(self.prototypes_, has_gaps), of_block)[0]

    def _check_finite(self, D: Array, first_row: int) -> None:
        xp = array_namespace(D)
        if not xp.all(finite := xp.isfinite(D)):
            raise ValueError(
                f"Row {first_row + first_cell(~finite)[0]} of X is so far from the training "
                f"data that its distances are not finite, or {self._demands} is not defined "
                "for it. Check its values and units."
            )

    def _codes(self) -> NDArray[Any]:
        """The class of each prototype."""
        return np.repeat(np.arange(len(self._counts)), self._counts)

    def _typical(self) -> Array | None:
        return typical_sizes(self._dissimilarity, self._scaling(self._moments.mean))

    def _full_step(self, data: Data, resumes: bool = False) -> float:
        """`full_step` on the first rows that the model was trained on."""
        if not resumes:
            X = lifted(unweighted_sample(data.table, data.mean_weight), self._typical())
            self._gain = full_step(self._dissimilarity, self._coordinates, X)
        return self._gain

    def _given_prototypes(self, given: Any, name: str, count: int | None) -> Array:
        """Those of an argument, in the units of X."""
        shape, like = (count, self.n_features_in_), self._scaling.mean
        W = detached(as_parameter(given, name, shape, like, self._columns))
        self._demands.check_rows(W, name.partition(",")[0], self._columns)
        return W

    def _computed_start(self, data: Data, init: Any, route: Route, *, shaken: bool) -> Array:
        """Scaled prototypes inside the domain. `shaken` gives the rows random weights first."""
        d, typical, prototypes = self._dissimilarity, self._typical(), []
        start = self._start_named(check_option("init, unless an array,", init, self._starts))
        samples = data.table.class_samples([max(SAMPLE, count) for count in self._counts])
        mean, seed = self._scaling(self._moments.mean), data.random.randint(2**31)
        random = np.random.RandomState()
        for sample, count in zip(samples, self._counts, strict=True):
            # The same draws for each class: their order, and so their names, must not matter.
            random.seed(seed)
            rows = sample.filled(mean).in_order()
            rows = rows._replace(X=lifted(rows.X, typical))
            rows = reweighted(rows, random) if shaken else rows
            prototypes.append(start(rows, count, route, d._trim(), random))
        W = array_namespace(*prototypes).concat(prototypes)
        if d._has_cusps() and typical is None:
            return off_cusps(W, self._scaling.used * self._scaling.spread)
        return W

    def _start_named(self, name: str) -> Start:
        return self._starts[name]
