"""The rows that a model trains on, with what `fit` knows about them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, to_host
from lpq._training.table import Block, Rows, in_memory


@dataclass(frozen=True)
class Data:
    """The rows to train on."""

    table: Rows  # scaled
    mean_weight: float  # how many rows a weight of 1 in the table stands for
    random: np.random.RandomState
    X: Any  # as given, with the rows of weight 0
    weights: NDArray[Any] | None  # of those, unless X is a Dask array

    def split(self, held: NDArray[Any], kept: NDArray[Any] | None = None) -> tuple[Self, Self]:
        """The rows at the positions `kept`, by default all but `held`, and those at `held`."""
        table = in_memory(self.table)
        kept = np.delete(np.arange(len(table)), held) if kept is None else kept
        return replace(self, table=table.subset(kept)), replace(self, table=table.subset(held))

    def observed(self, classes: int) -> NDArray[Any]:
        """For each class and column, whether some row has that cell."""
        xp, width = array_namespace(self.table.like), self.table.like.shape[1]
        if not self.table.has_gaps:
            return np.repeat(self.table.class_sizes(classes)[:, None] > 0, width, axis=1)

        def counts(block: Block) -> tuple[Array]:
            members = xpx.one_hot(block.labels, classes, dtype=block.X.dtype)
            return (members.T @ xp.astype(~xp.isnan(block.X), block.X.dtype),)

        return to_host(self.table.total(counts, classes)[0]) > 0
