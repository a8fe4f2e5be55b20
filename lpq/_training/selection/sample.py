"""The rows on which candidates are tried, and their folds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import to_host
from lpq._rows.blocks import sample_positions
from lpq._rows.folds import cases_by_class, held_out_rows
from lpq._rows.source import Block
from lpq._training.data import TrainingData

_MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = 12_000, 2**22, 2000
_RARE = 0.25  # a class gets at least this much of an equal share, if it has the rows
_FOLDS, _FOLDS_OF_FEW, _FEW_ROWS = 3, 5, 500


@dataclass(frozen=True)
class Sample:
    """Rows in memory that stand for all, in an order of their own and with weights of mean 1."""

    data: TrainingData
    rows: Block  # those of `data`
    groups: NDArray[Any]  # of each row; without any, each row is its own
    share: float  # of all rows
    held_out: list[NDArray[Any]]  # the positions, for each fold; there may be no fold


class Size(NamedTuple):
    """The most that a `plain_sample` has. It gets at least three folds."""

    rows: int
    folds: int
    fitted_rows: int  # in all folds together


def drawn_sample(data: TrainingData, groups: list[NDArray[Any]] | None, seed: int) -> Sample:
    """`groups` holds for each class the group of each of its rows."""
    sizes = data.rows.class_sizes(len(data.classes))
    size = max(min(_MOST_ROWS, _MOST_CELLS // data.space.n_features), _LEAST_ROWS)
    counts = data.sample_counts(size, int(np.ceil(_RARE * size / len(sizes))))
    rows = data.rows_by_class(counts)
    of_rows = None
    if groups is not None:
        picked = (own[sample_positions(len(own), n)] for own, n in zip(groups, counts, strict=True))
        of_rows = np.concatenate(list(picked))
    rows, of_rows = data.cases(rows, of_rows)
    labels = to_host(rows.labels)
    folds = _FOLDS_OF_FEW if len(labels) < _FEW_ROWS else _FOLDS
    if (cases := cases_by_class(labels, of_rows)).min() < folds:
        warn(
            f"Class {data.classes.tolist()[cases.argmin()]!r} has too few "
            f"{'rows' if groups is None else 'groups'} for {folds} folds: {cases.min()}. Its "
            "probabilities are rough guesses. Add some, or merge or drop that class."
        )
    held_out = held_out_rows(labels, of_rows, folds, seed)
    return Sample(data.with_rows(rows), rows, of_rows, counts.sum() / sizes.sum(), held_out)


def plain_sample(data: TrainingData, groups: NDArray[Any] | None, seed: int, size: Size) -> Sample:
    """For rows without classes. `groups` holds that of each row."""
    count = max(min(size.rows, _MOST_CELLS // data.space.n_features), _LEAST_ROWS)
    positions = sample_positions(len(data.rows), count)
    rows, of_rows = data.cases(
        data.rows.sample(count), None if groups is None else groups[positions]
    )
    if (units := len(np.unique(of_rows))) < 2:
        what = "rows" if groups is None else "groups"
        raise ValueError(
            f"X has too few different {what} to hold any out: n_samples={units}. Give more {what}."
        )
    folds = int(np.clip(size.fitted_rows // len(of_rows), _FOLDS, size.folds))
    held_out = held_out_rows(0 * of_rows, of_rows, folds, seed)
    return Sample(data.with_rows(rows), rows, of_rows, len(positions) / len(data.rows), held_out)


def sides_of(rows: Block, held: NDArray[Any]) -> tuple[Block, Block]:
    """The rows that a fold trains on, and those at these positions."""
    return rows.taken(np.delete(np.arange(rows.X.shape[0]), held)), rows.taken(held)
