"""The checked and scaled rows that a model trains on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, take_rows, to_host
from lpq._forks import cached_property
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.space import FeatureSpace
from lpq._rows.blocks import SAMPLE
from lpq._rows.source import ArrayRows, Block, RowSource, in_memory
from lpq._table.copies import as_cases
from lpq._table.labels import on_device_of
from lpq._table.matrices import InputTable

_LEAST_A_CLASS = 16  # rows in a sample


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """What `read` makes of X, y and the weights."""

    rows: RowSource  # scaled, without those of weight 0, and with weights of mean about 1
    space: FeatureSpace  # that scaled them; for a new model it has no metric yet
    classes: NDArray[Any]
    weight_unit: float  # the `sample_weight` that is 1 in `rows`
    row_units: NDArray[Any] | None  # as in `EncodedLabels`
    labels_are_on_device: bool
    table: InputTable  # X as it was given
    sample_weight: NDArray[Any] | None  # of each row of X, unless those are chunks

    @property
    def mean_weight(self) -> float:
        """How many rows a weight of 1 in `rows` stands for. Small weights count as scaled up."""
        return max(self.weight_unit, 1.0)

    @property
    def total_weight(self) -> float:
        return self.mean_weight * len(self.rows)

    @cached_property
    def sample(self) -> ArrayRows:
        """About SAMPLE rows that stand for all. A rare class gets more, each with less weight."""
        rows = self.rows
        if len(rows) <= SAMPLE or len(self.classes) < 2:
            return rows.sampled(SAMPLE)
        sizes = rows.class_sizes(len(self.classes))
        expected = sizes * SAMPLE / len(rows)
        least = min(_LEAST_A_CLASS, max(SAMPLE // len(sizes), 1))
        if ((expected >= least) | (sizes == 0)).all():
            return rows.sampled(SAMPLE)
        return ArrayRows(
            self.rows_by_class(self.sample_counts(SAMPLE, least)), has_gaps=rows.has_gaps
        )

    def sample_counts(self, size: int, least: int) -> NDArray[Any]:
        """Each class's rows in a sample of about that size: its share, but at least so many."""
        sizes = self.rows.class_sizes(len(self.classes))
        expected = sizes * size / len(self.rows)
        return np.minimum(np.maximum(expected.round(), least), sizes).astype(int)

    def rows_by_class(self, counts: NDArray[Any]) -> Block:
        """So many of each class in turn, weighted so that the classes keep their shares."""
        expected = self.rows.class_sizes(len(counts)) * counts.sum() / len(self.rows)
        factors = (expected / np.maximum(counts, 1)).tolist()
        blocks = zip(self.rows.class_samples(counts.tolist()), factors, strict=True)
        return Block.joined([block._replace(weights=block.weights * f) for block, f in blocks])

    def cases(self, rows: Block, groups: NDArray[Any] | None) -> tuple[Block, NDArray[Any]]:
        """Some or all of its rows `as_cases`, with weights of mean 1, and their groups.

        Without groups each case is its own.
        """
        counts = np.ones(rows.X.shape[0])
        if self.row_units is not None and len(counts) == len(self.rows):
            codes = to_host(rows.labels).astype(int) if len(self.classes) > 1 else 0
            counts = to_host(rows.weights) * self.weight_unit / self.row_units[codes]
        given = np.zeros(len(counts), int) if groups is None else groups
        rows, given = as_cases(rows, self.space.encoding, given, counts.round().clip(1))
        rows = rows._replace(weights=rows.weights / array_namespace(rows.X).mean(rows.weights))
        return rows, np.arange(len(given)) if groups is None else given

    def with_rows(self, rows: Block) -> Self:
        """Only these, with weights of mean 1. It holds on to nothing of the user's table."""
        return replace(
            self,
            rows=ArrayRows(rows, has_gaps=self.rows.has_gaps),
            weight_unit=1.0,
            row_units=None,
            table=InputTable(rows.X[:1, :], self.table.columns),
            sample_weight=None,
        )

    def like_y(self, labels: NDArray[Any]) -> Array:
        """The labels in the kind of array that y was. On a device they follow X."""
        return on_device_of(labels, self.space.like) if self.labels_are_on_device else labels

    def sorted(self) -> Self:
        """A small table in an order of its own, so that a seed picks the same rows in any order."""
        if self.rows.is_chunked or len(self.rows) > SAMPLE:
            return self
        rows = ArrayRows(self.rows.sample(SAMPLE).sorted(), has_gaps=self.rows.has_gaps)
        return replace(self, rows=rows)

    def split(self, held: NDArray[Any], kept: NDArray[Any] | None = None) -> tuple[Self, Self]:
        """The rows at the positions `kept`, by default all but `held`, and those at `held`."""
        rows = in_memory(self.rows)
        kept = np.delete(np.arange(len(rows)), held) if kept is None else kept
        return replace(self, rows=rows.subset(kept)), replace(self, rows=rows.subset(held))

    def observed(self) -> NDArray[Any]:
        """For each class and column, whether some row has that cell."""
        xp = array_namespace(self.rows.like)
        classes = len(self.classes)
        if not self.rows.has_gaps:
            is_present = self.rows.class_sizes(classes)[:, None] > 0
            return np.repeat(is_present, self.space.n_features, axis=1)

        def counts(block: Block) -> tuple[Array]:
            members = xpx.one_hot(block.labels, classes, dtype=block.X.dtype)
            return (members.T @ xp.astype(~xp.isnan(block.X), block.X.dtype),)

        return to_host(self.rows.total(counts, classes)[0]) > 0

    def unweighted_sample(self) -> Array:
        """Rows that stand for the weighted ones: one of weight 2 comes twice, if there is room."""
        X, _, weights = self.sample.whole().filled().sorted()
        reached = np.cumsum(to_host(weights), dtype=float)
        count = min(round(self.total_weight), SAMPLE)
        return take_rows(
            X, np.searchsorted(reached, (np.arange(count) + 0.5) * reached[-1] / count)
        )

    def sample_distances(self, model: Prototypes) -> Distances:
        """From the rows of `sample` to the model's prototypes."""
        return distances_of(self.sample, model)


def distances_of(rows: ArrayRows, model: Prototypes) -> Distances:
    """From scaled rows to the model's prototypes."""
    xp = array_namespace(rows.like)
    measure = model.distance_function(len(rows), rows.has_gaps)

    def of_block(block: Block) -> Distances:
        return measure(block.X)._replace(completed=None, is_gap=None)

    parts = list(rows.map(of_block, model.width(rows.has_gaps)))
    D = Distances(
        *(each[0] if each[0] is None else xp.concat(each) for each in zip(*parts, strict=True))
    )
    return D._replace(values=D.for_ranking) if parts[0].values is parts[0].for_ranking else D
