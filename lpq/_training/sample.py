"""The rows on which candidates are tried, and their folds."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import to_host
from lpq._rows.blocks import sample_positions
from lpq._rows.folds import held_out_rows
from lpq._rows.source import Block
from lpq._training.data import TrainingData

_MOST_ROWS = 12_000
_MOST_CELLS = 2**22
_LEAST_ROWS = 2000
_RARE = 0.25  # a class gets at least this much of an equal share, if it has the rows
_FOLDS = 4
_LEAST_FOLDS = 3
_FITTED_CELLS = 2**24  # in all folds of a `Size` together
_HALVED_ROWS = 5000
_HALVINGS = 4

_LONG = 4000  # the rows of a long table
_ENOUGH_CASES = 100  # the rows that each of its classes needs


@dataclass(frozen=True)
class Folds:
    """Some rows in memory, and which of them each fold holds out."""

    rows: Block
    groups: NDArray[Any]  # of each row; without any, each row is its own
    held_out: list[NDArray[Any]]  # the positions, for each fold; there may be no fold


@dataclass(frozen=True)
class Sample(Folds):
    """Rows that stand for all, in an order of their own and with weights of mean 1."""

    data: TrainingData  # of these rows
    share: float  # of all rows


class Size(NamedTuple):
    """The most that a sample has. It is cut into at least three folds."""

    rows: int
    folds: int
    fitted_rows: int  # in all folds together


def is_its_own_sample(rows: int, columns: int) -> bool:
    return rows <= _most_rows(columns)


def _most_rows(columns: int, most: int = _MOST_ROWS) -> int:
    return max(min(most, _MOST_CELLS // max(columns, 1)), _LEAST_ROWS)


def drawn_sample(data: TrainingData, groups: list[NDArray[Any]] | None, seed: int) -> Sample:
    """`groups` holds for each class the group of each of its rows."""
    sizes = data.rows.class_sizes(len(data.classes))
    size = _most_rows(data.space.n_features)
    counts = data.sample_counts(size, int(np.ceil(_RARE * size / len(sizes))))
    rows = data.rows_by_class(counts)
    of_rows = None
    if groups is not None:
        picked = (own[sample_positions(len(own), n)] for own, n in zip(groups, counts, strict=True))
        of_rows = np.concatenate(list(picked))
    rows, of_rows = data.cases(rows, of_rows)
    held_out = _search_folds(to_host(rows.labels), of_rows, seed)
    return Sample(rows, of_rows, held_out, data.with_rows(rows), counts.sum() / sizes.sum())


def plain_sample(
    data: TrainingData, groups: NDArray[Any] | None, seed: int, size: Size | None = None
) -> Sample:
    """For rows without classes. `groups` holds that of each row."""
    count = _most_rows(data.space.n_features, size.rows if size else _MOST_ROWS)
    positions = sample_positions(len(data.rows), count)
    rows, of_rows = data.cases(
        data.rows.sample(count), None if groups is None else groups[positions]
    )
    if (units := len(np.unique(of_rows))) < 2:
        what = "rows" if groups is None else "groups"
        raise ValueError(
            f"X has too few different {what} to hold any out: n_samples={units}. Give more {what}."
        )
    if size is None:
        held_out = _search_folds(0 * of_rows, of_rows, seed)
    else:
        fitted_rows = min(size.fitted_rows, _FITTED_CELLS // data.space.n_features)
        folds = int(np.clip(fitted_rows // len(of_rows), _LEAST_FOLDS, size.folds))
        held_out = held_out_rows(0 * of_rows, of_rows, folds, seed)
    return Sample(rows, of_rows, held_out, data.with_rows(rows), len(positions) / len(data.rows))


def halved_sample(data: TrainingData, groups: NDArray[Any] | None, seed: int) -> Sample:
    """A `plain_sample` that is cut in two several times. Each half is a fold."""
    sample = plain_sample(data, groups, seed, Size(_HALVED_ROWS, _LEAST_FOLDS, 0))
    halvings = (
        held_out_rows(0 * sample.groups, sample.groups, 2, seed + i) for i in range(_HALVINGS)
    )
    return replace(sample, held_out=[half for halves in halvings for half in halves])


def _search_folds(labels: NDArray[Any], groups: NDArray[Any], seed: int) -> list[NDArray[Any]]:
    """A long table is tried on two of its folds only, if those hold enough of its rarest class."""
    held_out = held_out_rows(labels, groups, _FOLDS, seed)
    is_long = len(labels) >= _LONG and np.bincount(labels).min() >= _ENOUGH_CASES
    return held_out[:2] if is_long else held_out


def sides_of(rows: Block, held: NDArray[Any]) -> tuple[Block, Block]:
    """The rows that a fold trains on, and those at these positions."""
    return rows.taken(np.delete(np.arange(rows.X.shape[0]), held)), rows.taken(held)
