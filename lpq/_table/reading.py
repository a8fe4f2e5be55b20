"""`fit_encoding`: how a training table's columns are to be read."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from array_api_compat import is_dask_array
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, take_rows, to_host
from lpq._rows.blocks import SAMPLE, sample_positions
from lpq._table import disguises
from lpq._table.column import Column
from lpq._table.encoding import Encoding
from lpq._table.frames import (
    as_frame,
    as_vector,
    column_names,
    non_numeric_columns,
    select_rows,
    series_at,
)
from lpq._table.kinds import column_of, left_out
from lpq._table.matrices import InputTable, as_matrix, as_table, check_names_usable
from lpq._table.novelties import MOST_FAULTY, clocks, watched
from lpq._table.partitions import Partitions, sampled
from lpq._table.weights import row_weights

MOST_ONE_HOT = 200
"""The levels of a column that a model of distances takes, since each is a feature."""


_SCREENED_CELLS = 2**19  # the size of the sample in which wild cells are sought
_LEAST_SCREENED = 128  # its fewest rows

_DASK_CELLS = 2**22  # that are brought in to stand for a Dask array
_RANKS = 3  # columns
_PAIRS = 64  # of rows of one group, that are compared first


@dataclass(frozen=True, kw_only=True)
class Clues:
    """What else `fit` knows. The vectors are as the user gave them, and may be None."""

    sample_weight: Any = None
    labels: Any = None  # of classes
    groups: Any = None
    skips_gaps: bool = True  # whether the model can, so that a code may become a missing cell
    keeps_ranks: bool = False  # as in `Encoding`; then any number of levels will do
    seeks_novelty: bool = False  # whether the model is to tell rows that are unlike these


def fit_encoding(X: Any, clues: Clues) -> tuple[Encoding, InputTable]:
    """The encoding of a table, and the table in it."""
    names = column_names(X)
    if names is not None:
        _check_header(names)
    if is_dask_array(X):
        as_table(X)
    if is_dask_array(X) or isinstance(X, Partitions):
        encoding = _fit_to_sample(X, clues)
        return encoding, encoding.encode(X, warns=False)
    encoding, cells = _fit_in_memory(X, clues)
    return encoding, InputTable(encoding.features(cells), encoding.feature_columns)


def _fit_in_memory(X: Any, clues: Clues, rows: int | None = None) -> tuple[Encoding, Array]:
    """And the cells. X may be a sample of so many rows."""
    frame = as_frame(X)
    names = column_names(X)
    if positions := non_numeric_columns(frame):
        if not frame.shape[0]:
            raise ValueError("X has no rows. If its file has some, check how that was read.")
        weights = row_weights(clues.sample_weight, frame.shape[0])
        most_levels = math.inf if clues.keeps_ranks else MOST_ONE_HOT
        special = {}
        for j in positions:
            column = series_at(frame, j)[weights > 0]
            name = names[j] if names else j
            special[j] = column_of(column, name, weights[weights > 0], most_levels)
        encoding = _with_columns(Encoding(names, frame.shape[1], {}, clues.keeps_ranks), special)
        cells = encoding.cells(frame, warns=False)
    else:
        cells = as_table(X).values
        encoding = Encoding(names, cells.shape[1])
    encoding = _with_disguises(encoding, cells, clues, rows or cells.shape[0])
    if not positions and rows is None:
        encoding.check_rows(cells)
    if clues.seeks_novelty:
        encoding = _with_columns(encoding, clocks(encoding, cells))
        encoding = _with_columns(encoding, watched(encoding, frame, cells))
    return encoding, cells


def without_empty_rows(X: Any, y: Any, *vectors: Any) -> tuple[Any, ...]:
    """A frame and its vectors without the rows that have no label and no cell."""
    if (kept := filled_rows(X, y)) is None:
        return X, y, *vectors

    def of_rows(values: Any) -> Any:
        """One of another length is left for its own error."""
        is_aligned = np.ndim(values) > 0 and len(values) == X.shape[0]
        return select_rows(values, kept) if is_aligned else values

    return select_rows(X, kept), of_rows(y), *map(of_rows, vectors)


def filled_rows(X: Any, y: Any) -> NDArray[Any] | None:
    """The positions of the rows that `without_empty_rows` keeps, unless that is all."""
    if not (names := column_names(X)) or not isinstance(X.shape[0], int) or not X.shape[0]:
        return None
    is_empty = np.ones(X.shape[0], bool)
    if y is not None:
        if np.ndim(y) == 0 or len(y) != X.shape[0]:
            return None
        is_empty = pd.isna(as_vector(y)).reshape(len(y), -1).all(axis=1)
    for j in range(len(names)):
        if not is_empty.any():
            return None
        is_empty &= series_at(X, j).isna().to_numpy()
    # Where all columns are tick boxes, a row without a label may well have no tick.
    are_ticks = y is None and all(series_at(X, j).nunique() < 2 for j in range(len(names)))
    return None if are_ticks or is_empty.all() or not is_empty.any() else np.flatnonzero(~is_empty)


def _check_header(names: list[Any]) -> None:
    separators = "If a file with semicolons or tabs was read as one column, pass sep to read_csv."
    if not names:
        raise ValueError(f"X has no columns. {separators}")
    if len(names) == 1 and re.search(r"[;\t|]", str(names[0])):
        raise ValueError(f"X has a single column, {names[0]!r}. {separators}")
    unnamed = [name for name in names[1:] if str(name).startswith("Unnamed: ")]
    if len(unnamed) == len(names) - 1 > 1:
        raise ValueError(
            f"The columns of X have no names, but for {names[0]!r}. If the file has a title above "
            "its header, pass skiprows to read_csv."
        )
    check_names_usable(names)


def _with_columns(encoding: Encoding, columns: dict[int, Column]) -> Encoding:
    special = {
        j: column for j, column in (encoding.special | columns).items() if column != Column()
    }
    if sum(column.kind == "left out" for column in special.values()) == encoding.width:
        raise ValueError("Every column of X was left out. Add some with numbers, levels or dates.")
    return replace(encoding, special=dict(sorted(special.items())))


def _fit_to_sample(X: Any, clues: Clues) -> Encoding:
    """For a table that Dask holds."""
    size = max(_DASK_CELLS // X.shape[1], _LEAST_SCREENED)
    rows, (sample, weights, labels, groups) = sampled(
        size, X, clues.sample_weight, clues.labels, clues.groups
    )
    clues = replace(clues, sample_weight=weights, labels=labels, groups=groups)
    return _fit_in_memory(as_matrix(sample, "X") if is_dask_array(X) else sample, clues, rows)[0]


def _with_disguises(encoding: Encoding, cells: Array, clues: Clues, rows: int) -> Encoding:
    """With what the numbers turn out to be. `cells` are all of so many rows, or a sample."""
    weights = _aligned(clues.sample_weight, cells)
    weights = np.ones(cells.shape[0]) if weights is None else row_weights(weights, len(weights))
    kept = np.flatnonzero(weights)
    size = int(np.clip(_SCREENED_CELLS // encoding.width, _LEAST_SCREENED, SAMPLE))
    sample = take_rows(cells, kept[sample_positions(len(kept), size)])
    suspects = set(disguises.suspects(sample, rows).tolist())
    suspects |= {j for j, name in enumerate(encoding.names or ()) if disguises.is_unnamed(name)}
    found: dict[int, Column] = {}
    counters = []
    labels = _aligned(clues.labels, cells)
    labels = None if labels is None else labels[kept]
    for j in sorted(suspects):
        column = encoding.column(j)
        name = encoding.name(j)
        if column.kind != "number" and not column.tick:
            continue
        values = to_host(cells[:, j]).astype(float)[kept]
        if np.isnan(values).all():
            found[j] = Column("empty")
        elif not column.tick and disguises.is_unnamed(name) and disguises.are_numerals(values):
            found[j] = _as_counter(name)
        elif encoding.names and not column.tick and disguises.counts_rows(values):
            counters.append(j)
        else:
            found[j] = disguises.as_tick(column, values)
            if clues.skips_gaps:
                codes = disguises.codes_in(column, values, weights[kept], labels)
                if clues.seeks_novelty:  # a rare code is a fault, and must stay odd
                    codes = [code for code in codes if np.mean(values == code) > MOST_FAULTY]
                found[j] = replace(found[j], codes=tuple(codes))
    # Where most columns look so, they are ranks, or the steps of a design.
    others = encoding.width - sum(c.kind == "left out" for c in (encoding.special | found).values())
    if 2 * len(counters) <= others or len(counters) < min(others, _RANKS):
        found |= {j: _as_counter(encoding.name(j)) for j in counters}
    encoding = _with_columns(encoding, found)
    _warn_of_codes(encoding)
    return _with_columns(encoding, _as_groups(encoding, cells, _aligned(clues.groups, cells)))


def _aligned(values: Any, cells: Array) -> NDArray[Any] | None:
    """A vector over the rows. One of another shape is left for its own error."""
    vector = None if values is None else as_vector(values)
    return vector if vector is not None and vector.shape == (cells.shape[0],) else None


def _as_counter(name: Any) -> Column:
    mend = "If it is a quantity, give it as dates or in another unit, such as tenths"
    return left_out(name, "counts the rows, as an ID does", mend)


def _warn_of_codes(encoding: Encoding) -> None:
    places = [
        f"{encoding.text(encoding.features_of([j])[0], code)} in column {encoding.name(j)!r}"
        for j, column in encoding.special.items()
        for code in column.codes
    ]
    if places:
        warn(
            f"X repeats values that lie far from all others: {'; '.join(places[:3])}"
            f"{'; and more' * (len(places) > 3)}. They are taken for codes, and count as missing. "
            "If a code tells something, add a column that marks it."
        )


def _as_groups(encoding: Encoding, cells: Array, groups: NDArray[Any] | None) -> dict[int, Column]:
    """The columns that only name each row's group."""
    if groups is None:
        return {}
    codes = pd.factorize(groups)[0]
    firsts = np.unique(codes, return_index=True, return_inverse=True)
    later = np.flatnonzero(firsts[1][firsts[2]] != np.arange(len(codes)))[:_PAIRS]
    if not len(later):
        return {}
    xp = array_namespace(cells)
    pair = take_rows(cells, later), take_rows(cells, firsts[1][firsts[2]][later])
    agrees = xp.all((pair[0] == pair[1]) | xp.isnan(pair[0]), axis=0)
    found = {}
    for j in np.flatnonzero(to_host(agrees)).tolist():
        column = encoding.column(j)
        values = to_host(cells[:, j]).astype(float)
        if column.kind == "left out" or not disguises.names_groups(column, values, groups, codes):
            continue
        why = "names the groups, and new rows belong to other groups"
        found[j] = left_out(encoding.name(j), why, "To learn from it, do not pass it as groups")
    return found
