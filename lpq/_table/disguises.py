"""Numbers that are no measurements: row numbers, ticks, and codes for a missing cell.

A sample of the rows shows which columns could be such, on whatever device they lie. Only those are
then read whole.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, floats_like, to_host
from lpq._rows.blocks import row_slices
from lpq._table.column import Column

_CHANCE = 10  # a measurement would have had so many times the equal pairs, plus one
_YEARS = 1500, 2100
_SAVED_INDEX = r"Unnamed: 0(\.\d+)*|"  # as pandas and Polars call it

_MOST_CODES = 3  # in a column
_GAP = 3  # between a code and the other values, in widths of their range
_MANY_VALUES = 12  # with fewer others, a far value may be a dose in a series such as 1, 10, 100
_NEGATIVE_CODES = [1 - 10.0**digits for digits in range(2, 8)]  # if no other value is negative
_MOST_CODED = 1 / 3  # of the rows


def suspects(sample: Array, rows: int) -> NDArray[Any]:
    """The positions of the columns that the rules below could apply to, in so many rows."""
    blocks = row_slices(sample.shape[1], sample.shape[0])
    return np.flatnonzero(np.concatenate([_is_suspect(sample[:, part], rows) for part in blocks]))


def is_unnamed(name: Any) -> bool:
    """Whether that is what the index of a data frame is called once it has been in a file."""
    return isinstance(name, str) and bool(re.fullmatch(_SAVED_INDEX, name))


def are_numerals(values: NDArray[Any]) -> bool:
    """Whether they could number something: they are whole, and no years."""
    values = values[~np.isnan(values)]
    are_years = ((values >= _YEARS[0]) & (values <= _YEARS[1])).all()
    return bool((values == values.round()).all() and not are_years)


def names_groups(
    column: Column, values: NDArray[Any], groups: NDArray[Any], codes: NDArray[Any]
) -> bool:
    """Whether each group has a level or a numeral of its own. `codes` numbers the groups."""
    pairs = pd.DataFrame({"value": values, "group": codes}).dropna().drop_duplicates()
    if len(pairs) < 2 or not (pairs["value"].is_unique and pairs["group"].is_unique):
        return False
    is_equal = groups.dtype.kind in "iuf" and (values == groups).all()
    return bool(column.levels or is_equal or counts_rows(pairs["value"].to_numpy()))


def counts_rows(values: NDArray[Any]) -> bool:
    """Whether it has whole numbers that lie too close together to differ so often by chance."""
    values = np.sort(values[~np.isnan(values)])
    if len(values) < 2 or not are_numerals(values) or 1 not in (steps := np.diff(values)):
        return False
    return len(values) ** 2 / 2 / np.ptp(values) > _CHANCE * (1 + _equal_pairs(steps))


def _equal_pairs(steps: NDArray[Any]) -> float:
    """Among sorted values that rise in these steps."""
    counts = np.diff(np.flatnonzero(np.r_[1, steps, 1]))
    return counts @ (counts - 1) / 2


def as_tick(column: Column, values: NDArray[Any]) -> Column:
    """One that holds 1 or else is blank: a blank is 0 there."""
    known = values[~np.isnan(values)]
    is_tick = 2 <= len(known) <= len(values) - 2 and (known == 1).all()
    return replace(column, blank=0.0) if is_tick and not column.tick else column


def codes_in(
    column: Column, values: NDArray[Any], weights: NDArray[Any], labels: NDArray[Any] | None
) -> list[float]:
    """The repeated values that lie far from all others, such as -999 or the year 9999."""
    distinct = np.unique(values[~np.isnan(values)])
    far = _far_values(distinct[np.isfinite(distinct)])
    negative = distinct[distinct < 0]
    if len(negative) == 1 and negative[0] in _NEGATIVE_CODES and len(distinct) > 2:
        far = np.union1d(far, negative)
    has_many = len(distinct) - len(far) >= _MANY_VALUES

    def is_code(value: float) -> bool:
        cases = np.maximum(weights, 1)
        count = cases @ (values == value)
        is_rare = count <= _MOST_CODED * (cases @ ~np.isnan(values))
        is_nines = re.fullmatch("9+[78]?", str(int(abs(value))))
        is_likely = is_nines or (has_many and (is_rare or column.tick))
        return bool(is_likely) and count >= 2 and not _marks_a_class(values == value, labels)

    return sorted(filter(is_code, far.tolist()))


def _is_suspect(sample: Array, rows: int) -> NDArray[Any]:
    xp = array_namespace(sample)
    is_known = xp.isfinite(sample)
    low = xp.min(xp.where(is_known, sample, np.inf), axis=0)
    ascending = xp.sort(xp.where(is_known, sample, low), axis=0, stable=False)
    gaps = xp.diff(xp.concat([ascending[:1, :], ascending]), axis=0)
    width = ascending[-1, :] - low
    known = xp.count_nonzero(is_known, axis=0)
    is_whole = xp.all(xp.round(ascending) == ascending, axis=0)
    most_differ = _CHANCE * (known - 1 - xp.count_nonzero(gaps > 0, axis=0)) < known
    widest = xp.max(gaps, axis=0)
    narrowest = xp.min(xp.where(gaps > 0, gaps, np.inf), axis=0)
    return to_host(
        (is_whole & most_differ & (_CHANCE * width < rows**2 / 2))
        | xp.any(low[:, None] == floats_like(_NEGATIVE_CODES, low), axis=1)
        | (~(width > 0) & (known < sample.shape[0]))
        | ((widest > _GAP / (2 * _GAP + 2) * width) & (widest > _GAP * narrowest))
    )


def _far_values(distinct: NDArray[Any]) -> NDArray[Any]:
    """The most of the outermost ones that a wide gap parts from the rest."""
    if len(distinct) < 3:
        return distinct[:0]
    outward = distinct[np.argsort(np.abs(distinct - np.median(distinct)), stable=True)]
    for count in range(min(_MOST_CODES, len(distinct) - 2), 0, -1):
        others, far = np.split(outward, [-count])
        if (np.abs(far - far.clip(others.min(), others.max())) > _GAP * np.ptp(others)).all():
            return far
    return distinct[:0]


def _marks_a_class(has_value: NDArray[Any], labels: NDArray[Any] | None) -> bool:
    """Whether most rows of one class have the value, and few of another."""
    if labels is None:
        return False
    shares = pd.Series(has_value).groupby(pd.factorize(labels)[0]).mean()
    return bool(shares.max() - shares.min() > 0.5)
