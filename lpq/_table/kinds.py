"""The kind of a column whose dtype is no number. docs/tables.md has these rules as a table."""

import re
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lpq._arguments import listed, warn
from lpq._table.column import Column, Distinct
from lpq._table.spelling import folded, key_for, numbers_in, text_of, usual_spellings
from lpq._table.times import TICKS, Times, shape_of, times_in, typed_times

_FEW = 20  # so many different whole numbers as text are codes, and no quantity
_FEW_WITH_OTHERS = 30  # and so many different texts, if not all can be read, as "3+" among counts

# A number with a bound, a currency, separators or a unit.
_LIKE_A_NUMBER = r"[<>≤≥~$€£(]?=? ?[-+−]?[.,]?\d[\d.,'’\s]*(?:e[-+]?\d+)?(?: ?[%$€£)+]| \D{1,7})?"
_WHOLE = r"[-+]?\d+"
_NOTHING = r"#?n[./]?[ad]\.?|null|none|missing|[-.?]+|#.*[!?]"  # said in words

_LOST_IN_FILES = frozenset({"NA", "N/A", "n/a", "None", "null", "NULL", "NaN", "nan"})
"""The levels that read_csv takes for missing cells."""


def column_of(column: pd.Series, name: Any, weights: NDArray[Any], most_levels: float) -> Column:
    """From the rows that have weight. A weight counts as that many rows."""
    if (times := typed_times(column)) is not None:
        return _time_column("duration" if column.dtype.kind == "m" else "date", times)
    distinct = Distinct.of(column, name)
    texts = distinct.values()
    if not distinct.texts().any():
        return Column("empty")
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if all(isinstance(distinct.cells[i], Number | np.bool_) for i in texts.index):
            return Column("number" if len(texts) else "empty")
        if (found := _text_as_times(texts, name) or _text_as_numbers(distinct, name)) is not None:
            return found
    elif column.dtype.ordered:
        declared = Distinct.of(pd.Series(column.dtype.categories), name).cells
        ordered = Column("ordered", tuple(_plain(level) for level in declared if text_of(level)))
        return _with_lost_level(ordered, distinct)
    return _with_lost_level(_levels(distinct, name, weights, most_levels), distinct)


def left_out(name: Any, why: str, mend: str) -> Column:
    warn(f"Column {name!r} {why}, so it is left out. {mend}.")
    return Column("left out")


def _time_column(kind: str, times: Times) -> Column:
    if kind == "date" and (times.has_zone or np.nansum(np.abs(_hours(times.values)))):
        kind = "time"
    has_zone = times.has_zone if kind in ("date", "time") else None
    return Column(kind, has_zone=has_zone, is_day_first=times.is_day_first)


def _hours(values: NDArray[Any]) -> NDArray[Any]:
    """Since midnight. Seconds are exact in a float, and nanoseconds are not."""
    return np.round(values / 1e9) % (TICKS["date"] / 1e9) / 3600


def _text_as_times(texts: pd.Series, name: Any) -> Column | None:
    """If most cells look like times. Some seasons or ratios do so by chance: "2012-13", "1:80"."""
    if (kind := shape_of(texts)) is None:
        return None
    times = times_in(texts, kind, None, name)
    if not (unread := texts[np.isnan(times.values)].tolist()):
        return _time_column(kind, times)
    if len(texts) <= _FEW_WITH_OTHERS and not _any_says_nothing(unread):
        return None
    raise _unreadable(name, "dates" if kind == "date" else "times", unread, "pandas.to_datetime")


def _text_as_numbers(distinct: Distinct, name: Any) -> Column | None:
    """If most cells look like numbers, and are no codes."""
    texts = distinct.values()
    is_read = numbers_in(texts).notna()
    is_like = texts.str.fullmatch(_LIKE_A_NUMBER, case=False)
    if texts.str.lower().isin(["true", "false"]).all() or 2 * (is_read | is_like).sum() <= len(
        texts
    ):
        return None
    is_whole = texts.str.fullmatch(_WHOLE)
    if not is_read.all():
        unread = texts[~is_read].tolist()
        is_measured = texts[is_read | is_like].str.contains(r"\d[.,]\d|[%$€£]").any()
        if len(texts) <= _FEW_WITH_OTHERS and not (is_measured or _any_says_nothing(unread)):
            return None
        raise _unreadable(name, "numbers", unread, "read_csv's decimal, thousands or na_values")
    # A blank among numbers is why a file's reader left them as text.
    if not is_whole.all() or len(texts) < len(distinct.cells):
        return None if texts.str.match(r"0\d").any() else Column()
    if len(texts) <= _FEW or texts.str.match(r"0\d").any():
        return None
    if len(texts) == len(distinct.places) > np.ptp(numbers_in(texts)) / 10:
        return None  # an ID
    warn(
        f"Column {name!r} holds whole numbers as text, which are read as quantities. If they are "
        "codes or IDs, make the column categorical. If not, convert it to numbers."
    )
    return Column()


def _any_says_nothing(texts: list[str]) -> bool:
    return any(re.fullmatch(_NOTHING, text, re.IGNORECASE) for text in texts)


def _unreadable(name: Any, what: str, unread: list[str], means: str) -> ValueError:
    return ValueError(
        f"Column {name!r} of X holds {what} as text, and cannot be read at "
        f"{listed(sorted(unread))}. Convert it, as with {means}, and leave missing cells empty. "
        "If these are levels, make the column categorical."
    )


def _levels(distinct: Distinct, name: Any, weights: NDArray[Any], most_levels: float) -> Column:
    """Those that occur more than once, sorted, so that neither dtype nor order matters."""
    texts = distinct.texts()
    as_given = dict(zip(texts, distinct.cells, strict=True))
    of_rows = np.append(texts, "")[distinct.places]
    counts = pd.Series(weights).groupby(of_rows).agg(["sum", "size"])
    is_tick = "" in counts.index and len(set(map(folded, counts.index))) == 2
    counts = counts.drop("", errors="ignore")
    is_single = counts["size"] == 1
    if len(counts) <= _FEW:  # a table of counts may have one row for a level
        is_single &= counts["sum"] < 2
    if 2 * is_single.sum() > counts["size"].sum():
        why = "differs in most rows, as an ID or a note does"
        return left_out(name, why, "If it holds numbers or dates, convert it")
    key = folded if is_tick else key_for(counts.index.tolist())
    usual = usual_spellings(counts["sum"].to_dict(), key, f"Column {name!r} has levels")
    totals = counts.max(axis=1).groupby(usual).sum().sort_values(ascending=False, kind="stable")
    kept = totals.index[(totals >= 2) & (np.arange(len(totals)) < most_levels)]
    if len(kept) < len(totals):
        warn(
            f"Column {name!r} has levels that are too rare to learn from: "
            f"{listed(totals.index[len(kept) :])}. They count as missing. To keep them, merge them "
            "into one level."
        )
    levels = tuple(_plain(as_given[text]) for text in sorted(kept))
    return Column("unordered", ("", *levels), blank=0.0) if is_tick else Column("unordered", levels)


def _with_lost_level(column: Column, distinct: Distinct) -> Column:
    """A level such as "None" comes back from a file as an empty cell. Without gaps, it is known."""
    lost = [rank for rank, level in enumerate(column.levels) if level in _LOST_IN_FILES]
    has_gaps = (distinct.places < 0).any() or not distinct.texts().all()
    return column if has_gaps or len(lost) != 1 else replace(column, blank=float(lost[0]))


def _plain(level: Any) -> Any:
    """As a file can hold it."""
    if isinstance(level, np.floating):
        return float(str(level))
    level = level.item() if isinstance(level, np.generic) else level
    return level if type(level) in (bool, int, float, str) else text_of(level)
