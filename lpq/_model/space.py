"""The space that a model works in: how columns are scaled, and how rows are compared."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    ON_HOST,
    Array,
    array_namespace,
    floats_like,
    nonzero_or_one,
    take_rows,
    to_host,
    truths_like,
)
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.declarations import Requirements, columns_where, skips_gaps
from lpq._metrics.attribution import parts_by_feature, slopes_by_feature
from lpq._metrics.local import Local
from lpq._metrics.metrics import LearnedMetric, Matrix, Metric, Relevances
from lpq._rows.blocks import blocks_of, stack_blocks
from lpq._rows.memory import check_memory
from lpq._rows.source import RowSource
from lpq._table.census import Census
from lpq._table.encoding import Encoding
from lpq._table.extrapolation import are_wild, mostly_far_cells, warn_of_far_cells, wild_cells
from lpq._table.matrices import InputTable
from lpq._table.moments import column_moments
from lpq._table.scaling import Fences, Moments, Scaling

_COPIES = 3  # of Ω or Λ that are held while one is built


@dataclass(frozen=True, kw_only=True, eq=False)
class FeatureSpace:
    """A row is encoded, checked, scaled, put through the metric, and given to the dissimilarity."""

    encoding: Encoding = field(metadata=ON_HOST)
    moments: Moments  # of the training rows
    census: Census = field(metadata=ON_HOST)  # of the same
    resolutions: Array  # the step in which each column's values lie, or 0
    scaling: Scaling
    fences: Fences | None = None  # if training drew wild cells in; predictions do not
    seen: Fences  # the range by which a new cell is judged to be wild
    requirements: Requirements
    dissimilarity: Dissimilarity  # with what it adapted and learned
    metric: Metric
    relevances_in_span: Array | None = None  # of the training rows, if those leave directions out

    @property
    def like(self) -> Array:
        """An array of the model's library, device and dtype."""
        return self.scaling.mean

    @property
    def n_features(self) -> int:
        return self.like.shape[0]

    @property
    def names(self) -> list[Any] | None:
        """Those of the user's columns."""
        return self.encoding.names

    @property
    def columns(self) -> list[Any] | None:
        """For each feature, the name of its column."""
        return self.encoding.feature_columns

    def scaled_variances(self) -> NDArray[Any]:
        """Those of the features in training, before any warp."""
        return to_host(self.moments.deviation / self.scaling.scale) ** 2

    def relevances_by_column(self, relevances: Array) -> Array:
        """Those of the user's columns, at sum 1. Many levels must not add up to a large one."""
        if self.encoding.width == self.n_features:
            return relevances
        means = self.encoding.means(to_host(relevances), self.scaled_variances())
        return floats_like(means / nonzero_or_one(means.sum(axis=-1, keepdims=True)), relevances)

    def without_wild_cells(self, X: Array) -> Array:
        """With a gap in place of each wild cell, where the dissimilarity can skip one."""
        if not skips_gaps(self.dissimilarity):
            return X
        return array_namespace(X).where(are_wild(self.seen, X), math.nan, X)

    def scaled_cells(self, cells: NDArray[Any]) -> Array:
        """From `Encoding.cells` to rows as the metric gets them."""
        return self.scaling(floats_like(self.encoding.features(cells), self.like))

    def screened(self, table: InputTable, drops_wild_cells: bool) -> InputTable:
        """New rows, after a warning of any cells that lie far outside the training range."""
        if table.chunks is not None:
            return table.mapped(self.without_wild_cells) if drops_wild_cells else table
        if table.values.shape[0] == 1 and not self.seen.excludes_any(table.values):
            return table
        wild = wild_cells(self.seen, table.values)
        is_dropped = bool(wild) and drops_wild_cells and skips_gaps(self.dissimilarity)
        if cells := wild or mostly_far_cells(self.moments, table.values):
            outcome = "They count as missing." if is_dropped else "The answers are guesses."
            warn_of_far_cells(cells, table, self.encoding, self.moments, outcome)
        return table.mapped(self.without_wild_cells) if is_dropped else table

    def check(self, table: InputTable) -> bool:
        """Refuse cells that the dissimilarity cannot take. Return whether any are missing."""
        return self.requirements.check_table(table.values, table.columns)

    def as_trained_on(self, X: Array) -> Array:
        """Training rows as training saw them, in the units of X."""
        return X if self.fences is None else self.fences.clip(X)

    def with_one_hot(self, rows: RowSource) -> "FeatureSpace":
        """With one-hot features in place of ranks, by these scaled rows. It needs a new scaling."""
        encoding = self.encoding.with_one_hot()
        if not self.encoding.is_rank.any():
            return replace(self, encoding=encoding)
        is_level = encoding.by_feature(self.encoding.is_rank)

        def widened(values: Array, for_levels: Any) -> Array:
            xp = array_namespace(values)
            is_own = truths_like(is_level, values)
            return xp.where(is_own, for_levels, encoding.by_feature(values))

        of_levels = column_moments(rows.scaled(self.recoder(encoding)))
        endless = (-np.inf, np.inf)
        return replace(
            self,
            encoding=encoding,
            moments=Moments(*map(widened, self.moments, of_levels)),
            resolutions=widened(self.resolutions, 1.0),
            fences=self.fences and Fences(*map(widened, self.fences, endless)),
            seen=Fences(*map(widened, self.seen, endless)),
        )

    def recoder(self, encoding: Encoding) -> Callable[[Array], Array]:
        """From scaled rows to their features under its encoding's `with_one_hot`."""
        own = self.encoding
        undo = self.scaling.undo
        return lambda Z: encoding.features_from(own, undo(Z))

    def column_weights(self) -> Array:
        """Each column's share of what the model looks at: relevance times scaled variance."""
        xp = array_namespace(self.like)
        importances = self.importances()
        spreads = self.moments.deviation / self.scaling.scale
        weights = (spreads / nonzero_or_one(xp.max(spreads))) ** 2
        weights = weights if importances is None else weights * importances
        weights = xp.where(xp.any(weights > 0), weights, 1.0)
        return weights / xp.sum(weights)

    def map_blocks(
        self, function: Callable[[Array, int], tuple[Array, ...]], X: Array, width: int = 1
    ) -> tuple[Array, ...]:
        """The function's results for all rows, from each scaled block and its first row's number.

        It computes in the model's dtype, and floats come back in that of X. `width` is the scratch
        cells that it needs for a row.
        """
        xp = array_namespace(X)
        dtype = self.like.dtype

        def of_rows(rows: slice) -> tuple[Array, ...]:
            block = xp.astype(self.scaling(X[rows, :]), dtype, copy=False)
            return tuple(
                xp.astype(result, X.dtype, copy=False) if result.dtype == dtype else result
                for result in function(block, rows.start)
            )

        with np.errstate(all="ignore"):
            return stack_blocks(of_rows, blocks_of(X, width), X)

    def embed(self, scaled: Array) -> Array:
        """Scaled rows under the metric. Those under local metrics stand side by side."""
        views = [
            scaled * self.stretch(part.profile())
            if isinstance(part, Relevances)
            else part.project(scaled)
            for part in self.metric.parts
        ]
        return views[0] if len(views) == 1 else array_namespace(scaled).concat(views, axis=1)

    def parts(self, X: Array, W: Array, index: Array) -> Array:
        """Each scaled row's distance to the scaled prototype at `index`, by encoded column."""
        return self._for_pairs(parts_by_feature, X, W, index)

    def slopes(self, X: Array, W: Array, index: Array) -> Array:
        """By each row, the gradient of what ranks the prototype at `index`."""
        return self._for_pairs(slopes_by_feature, X, W, index)

    def _for_pairs(self, function: Callable[..., Array], X: Array, W: Array, index: Array) -> Array:
        xp = array_namespace(X)
        d = self.dissimilarity
        metric = self.metric
        W = xp.take(W, index, axis=0)
        if not isinstance(metric, Local):
            return function(d, metric, X, W)
        groups = np.repeat(np.arange(len(metric.sizes)), metric.sizes)[to_host(index)]
        members = {group: np.flatnonzero(groups == group) for group in np.unique(groups)}
        parts = [
            function(d, metric.parts[group], take_rows(X, rows), take_rows(W, rows))
            for group, rows in members.items()
        ]
        return take_rows(xp.concat(parts), np.argsort(np.concatenate(list(members.values()))))

    def stretch(self, relevances: Array) -> Array:
        """The factor on each column that has the effect of these relevances."""
        return ranking(self.dissimilarity)[0]._stretch(relevances)

    def typical_sizes(self) -> Array | None:
        """The scaled mean of each column that must stay positive, and 0 for the other columns.

        A column of zeros gets the mean of those means. None if no column must stay positive.
        """
        if self.dissimilarity.domain == "real":
            return None
        xp = array_namespace(self.like)
        mean = self.scaling(self.moments.mean)
        is_bounded = columns_where(self.dissimilarity, lambda d: d.domain != "real", mean)
        overall = nonzero_or_one(xp.mean(mean[is_bounded]))
        return xp.where(is_bounded, xp.where(mean > 0, mean, overall), 0.0)

    @property
    def has_matrix(self) -> bool:
        return isinstance(self.metric.parts[0], Matrix)

    def relevances(self) -> Array | None:
        """λ or the diagonal of Λ, at sum 1, with a row for each local metric."""
        if not isinstance(self.metric, LearnedMetric):
            return None
        profile = self.metric.profile()
        total = array_namespace(profile).sum(profile, axis=-1, keepdims=True)
        return profile / nonzero_or_one(total)

    def metric_sizes(self, W: Array) -> tuple[int, ...]:
        """How many of these prototypes each of the metric's parts serves."""
        return self.metric.sizes if isinstance(self.metric, Local) else (W.shape[0],)

    def relevances_by_prototype(self) -> Array:
        """The weights of the dissimilarity's terms, which broadcast over the prototypes."""
        metric = self.metric
        xp = array_namespace(self.like)
        if metric.parts[0].relevances() is None:
            return 1.0
        stacked = xp.stack([part.relevances() for part in metric.parts])
        if not isinstance(metric, Local):
            return stacked
        return take_rows(stacked, np.repeat(np.arange(len(metric.sizes)), metric.sizes))

    def importances(self) -> Array | None:
        """`relevances` as one row: of local metrics, their mean."""
        return as_one_row(self.relevances())

    def omega(self) -> Array | None:
        """Ω in full, stacked if the matrices are local."""
        if not self.has_matrix:
            return None
        parts = self.metric.parts
        cells = len(parts) * parts[0].components * self.n_features
        self.check_memory(_COPIES * cells, "omega_", "Use transform.")
        omegas = [part.omega() for part in parts]
        is_stacked = isinstance(self.metric, Local)
        return array_namespace(*omegas).stack(omegas) if is_stacked else omegas[0]

    def relevance_matrix(self) -> Array | None:
        """Λ = ΩᵀΩ at trace 1, stacked if the matrices are local."""
        if not self.has_matrix:
            return None
        cells = len(self.metric.parts) * self.n_features**2
        self.check_memory(_COPIES * cells, "lambda_", "Read relevances_.")
        omega: Array = self.omega()
        trace = array_namespace(omega).sum(omega**2, axis=(-2, -1), keepdims=True)
        return omega.mT @ omega / nonzero_or_one(trace)

    def check_memory(self, cells: int, what: str, mend: str) -> None:
        """Refuse to go on if that many floats would not fit the model's device."""
        size = cells * array_namespace(self.like).finfo(self.like.dtype).bits / 8
        check_memory(size, self.like, f"For {self.n_features} columns, {what}", mend)


def as_one_row(relevances: Array | None) -> Array | None:
    if relevances is None or relevances.ndim == 1:
        return relevances
    return array_namespace(relevances).mean(relevances, axis=0)
