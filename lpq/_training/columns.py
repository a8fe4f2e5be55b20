"""Which of a frame's columns hold numbers, levels or dates, and which to leave out."""

import datetime
import re
from collections import Counter, defaultdict
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import listed, warn
from lpq._encoding import Column, Encoding, as_times, level_text
from lpq._frames import Cells, cells_of, column_names, non_numeric_columns

_MOST_CODES = 20  # whole numbers as text are levels if they are no more than this
_SERIAL = 10  # and IDs if all differ, within this many times as many numbers as rows
_MOST_LEVELS = 200  # the rarer ones count as missing, since each level takes a column of floats

_WHOLE = re.compile(r"\s*[-+]?\d+\s*")
_LIKE_A_NUMBER = re.compile(r"\s*[<>≤≥~$€£]?=?\s*[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?\s*[%$€£]?")
_WITH_A_UNIT = re.compile(r"\s*[-+]?[\d.,]+ [^\W\d]{1,7}\s*")
_LIKE_A_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2})([T ].*)?")
_DECIMAL = re.compile(r"\d[.,]\d")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+][\d:]+)?)?")
_NO_VALUE = re.compile(r"(?i)\s*(#?n[./]?[ad]\.?|null|none|missing|[-.?]*)\s*")


def fit_encoding(X: Any) -> Encoding | None:
    """None for a table whose columns all hold numbers."""
    if _is_array_with_words(X):
        names = positions = list(range(X.shape[1]))
    elif not (names := column_names(X) or []) or not (positions := non_numeric_columns(X)):
        return None
    columns = [Column("number")] * len(names)
    for position, cells in cells_of(X, positions).items():
        columns[position] = _column(cells, names[position])
    if all(column.kind == "left out" for column in columns):
        raise ValueError("Every column of X was left out. Add some with numbers, levels or dates.")
    return None if all(c.kind == "number" for c in columns) else Encoding(names, columns)


def _is_array_with_words(X: Any) -> bool:
    """As `to_numpy` makes of a frame with text."""
    is_of_objects = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OU"
    return is_of_objects and any(isinstance(c, str) and not _is_float(c) for c in X.flat)


def _column(cells: Cells, name: Any) -> Column:
    if cells.values.dtype.kind in "mM":
        return _times(cells.values)
    try:
        counts = Counter(cells.values.tolist())
    except TypeError as error:
        raise TypeError(
            f"Column {name!r} of X has cells that are no single values ({error}). Give each value "
            "a column, or drop it."
        ) from None
    counts = Counter({cell: count for cell, count in counts.items() if level_text(cell)})
    if cells.order and counts:
        return Column("ordered", tuple(_plain(level) for level in cells.order if level in counts))
    is_numeric = all(isinstance(cell, Number | np.bool_) for cell in counts)
    if is_numeric and counts and not cells.is_categorical:
        return Column("number")
    if not counts:
        is_blank = cells.is_categorical or any(cell is not None for cell in cells.values)
        return Column("left out" if is_blank else "number")
    if all(isinstance(cell, datetime.timedelta) for cell in counts):
        return Column("duration")
    if _holds_dates(counts, cells.is_categorical, name):
        return _times(as_times(cells.values, False, name))
    if _holds_numbers(counts, cells.is_categorical, name):
        return Column("number")
    return _levels(counts, name)


def _times(times: NDArray[Any]) -> Column:
    if times.dtype.kind == "m":
        return Column("duration")
    times = times[~np.isnat(times)]
    return Column("date" if (times == times.astype("datetime64[D]")).all() else "time")


def _holds_dates(counts: Counter[Any], is_categorical: bool, name: Any) -> bool:
    """Whether all cells are dates, or such as ISO text. Any other spelling could be misread."""
    texts = {str(cell).strip() for cell in counts}
    if 2 * sum(bool(_LIKE_A_DATE.fullmatch(text)) for text in texts) <= len(texts):
        return False
    if not (unread := sorted(text for text in texts if not _ISO_DATE.fullmatch(text))):
        return True
    if is_categorical:
        return False
    raise ValueError(
        f"Column {name!r} of X holds dates as text, and cannot be read at {listed(unread)}. "
        "Convert it to dates, as pandas.to_datetime does. If these are levels, make the column "
        "categorical."
    )


def _holds_numbers(counts: Counter[Any], is_categorical: bool, name: Any) -> bool:
    """Whether text stands for quantities. It is an error if most does and some cannot be read."""
    texts, cells = {level_text(cell) for cell in counts}, counts.total()
    numbers = {text for text in texts if _LIKE_A_NUMBER.fullmatch(text) or _is_float(text)}
    if len(with_units := set(filter(_WITH_A_UNIT.fullmatch, texts))) > _MOST_CODES:
        numbers |= with_units
    is_few = len(numbers) <= _MOST_CODES
    if 2 * len(numbers) <= len(texts) or (is_categorical and is_few):
        return False
    if all(map(_WHOLE.fullmatch, texts)):
        is_padded = any(re.match(r"0\d", text) for text in texts)
        whole = [int(text) for text in texts]
        is_serial = len(whole) == cells and max(whole) - min(whole) < _SERIAL * cells
        if is_few or is_categorical or is_padded or is_serial:
            return False
        warn(
            f"Column {name!r} holds whole numbers as text, which are read as quantities. If they "
            "are codes or IDs, make the column categorical. If not, convert it to numbers."
        )
    if not (unread := sorted(text for text in texts if not _is_float(text))):
        return True
    looks_measured = any(map(_DECIMAL.search, numbers)) or any(map(_NO_VALUE.fullmatch, unread))
    if is_few and not looks_measured:
        return False  # such as "1", "2" and "3+"
    raise ValueError(
        f"Column {name!r} of X holds numbers as text, and cannot be read at {listed(unread)}. "
        "Convert it to numbers, with NaN for what is missing. If these are levels, make the "
        "column categorical."
    )


def _levels(counts: Counter[Any], name: Any) -> Column:
    """Those that occur more than once, sorted, so that neither dtype nor order matters."""
    by_text: Counter[str] = Counter()
    for cell, count in counts.items():
        by_text[level_text(cell)] += count
    commonest = sorted(by_text, key=lambda text: (-by_text[text], text))
    kept = [text for text in commonest if by_text[text] > 1]
    if 2 * (len(commonest) - len(kept)) > by_text.total():
        warn(
            f"Column {name!r} differs in most rows, as an ID or a note does, so it is left out. "
            "If it holds numbers or dates, convert it."
        )
        return Column("left out")
    _warn_of_variants(commonest, name)
    if rare := commonest[min(len(kept), _MOST_LEVELS) :]:
        warn(
            f"Column {name!r} has levels that are too rare to learn from: {listed(rare)}. They "
            "count as missing. To keep them, merge them into one level."
        )
    as_given = {level_text(cell): _plain(cell) for cell in counts}
    return Column("unordered", tuple(as_given[text] for text in sorted(kept[:_MOST_LEVELS])))


def _warn_of_variants(texts: list[str], name: Any) -> None:
    spellings = defaultdict(list)
    for text in texts:
        spellings["".join(text.casefold().split())].append(text)
    if variants := [text for same in spellings.values() if len(same) > 1 for text in same]:
        warn(
            f"Column {name!r} has levels that differ only in case or spaces: {listed(variants)}. "
            "They are kept apart. If they mean the same, spell them alike."
        )


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return "_" not in text  # Python reads 1_2 as 12


def _plain(level: Any) -> Any:
    """As a file can hold it."""
    level = level.item() if isinstance(level, np.generic) else level
    return level if type(level) in (bool, int, float, str) else str(level)
