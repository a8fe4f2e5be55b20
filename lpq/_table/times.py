"""Dates, times of day and durations as nanoseconds: since 1970 in UTC, or since midnight."""

import datetime
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lpq._arguments import listed

TICKS = {"date": 86400e9, "time": 1e9, "time of day": 1e9, "duration": 1e6}
"""For each kind of time, the least step that is shown, in nanoseconds."""

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"

# pandas would read "May", "3rd" or "10-20" as a date too. So it gets only text of these shapes.
_SHAPES = {
    "date": rf"\d{{4}}[-/]\d\d?|\d\d?[-/]\d{{4}}|\d{{4}}-?q\d|{_MONTH}-\d\d"
    rf"|(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}})(?:[t ,/].*)?"
    rf"|(?:[a-z]+,? )?(?:\d\d?[-/. ]*{_MONTH}|{_MONTH}[-/. ]+\d\d?)[-/., ]*\d\d.*"
    rf"|\d{{4}}[-/. ]{_MONTH}.*",
    "time of day": r"(?:[01]?\d|2[0-3]):\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?",
    "duration": r"-?\d+ days?(?:,? \+?\d+:[\d:.]+)?|\d+:[0-5]\d(?::[\d.]+)?",
}
_DAY_AND_MONTH = re.compile(r"^(\d\d?)([-/.])(\d\d?)(?=[-/.]\d\d)")
_YEARS_AHEAD = 10  # a year of two digits that would lie further ahead is of the last century


class Times(NamedTuple):
    """What a column holds."""

    values: NDArray[Any]  # in nanoseconds, with NaN for a gap
    has_zone: bool | None = None  # None if it does not show
    is_day_first: bool | None = None  # the same


def nanoseconds(times: NDArray[Any]) -> NDArray[Any]:
    """Of NumPy's durations, or of its dates since 1970, as floats."""
    durations = times if times.dtype.kind == "m" else times - np.datetime64("1970-01-01")
    return durations / np.timedelta64(1, "s") * 1e9  # in integers, nanoseconds could overflow


def typed_times(column: pd.Series) -> Times | None:
    """Those of a column whose dtype is one of times."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind not in "mM":
        return None
    has_zone = isinstance(column.dtype, pd.DatetimeTZDtype)
    values = nanoseconds((column.dt.tz_convert(None) if has_zone else column).to_numpy())
    return Times(values, has_zone if column.notna().any() else None)


def shape_of(texts: pd.Series) -> str | None:
    """The kind of time that more than half of these texts look like, if there is one."""
    counts = pd.Series({k: texts.str.fullmatch(s, case=False).sum() for k, s in _SHAPES.items()})
    kind = counts.idxmax()  # of equals the first, so "9:30" is a time of day
    return kind if 2 * counts[kind] > len(texts) else None


def times_in(texts: pd.Series, kind: str, is_day_first: bool | None, name: Any) -> Times:
    """Of texts that are not blank, with NaN for what cannot be read.

    The order of day and month is that which the texts show, or else `is_day_first`.
    """
    shape = _SHAPES["date" if kind == "time" else kind] + r"|(?:19|20)\d\d" * (kind == "date")
    shaped = texts.where(texts.str.fullmatch(shape, case=False), "")
    if kind == "duration":
        shaped = shaped.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        return Times(pd.to_timedelta(shaped, errors="coerce").dt.total_seconds().to_numpy() * 1e9)
    if kind == "time of day":
        shaped = ("1970-01-01 " + shaped).where(shaped != "", "")
    is_day_first = _order(shaped, is_day_first, name)
    moments = [_moment(text, bool(is_day_first)) for text in shaped]
    zones = {moment.tzinfo is not None for moment in moments if moment is not pd.NaT}
    if len(zones) > 1:
        raise ValueError(
            f"Column {name!r} of X has times with a zone and times without. Give all of them one."
        )
    values = [np.nan if moment is pd.NaT else moment.timestamp() * 1e9 for moment in moments]
    return Times(np.array(values, float), zones.pop() if zones else None, is_day_first)


def time_at(value: float, kind: str, has_zone: bool | None) -> Any:
    """The nearest one that is shown, in Python's types."""
    since = datetime.timedelta(seconds=round(value / TICKS[kind]) * TICKS[kind] / 1e9)
    if kind == "duration":
        return since
    moment = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC if has_zone else None) + since
    return {"date": moment.date(), "time of day": moment.time()}.get(kind, moment)


def _order(texts: pd.Series, known: bool | None, name: Any) -> bool | None:
    """Whether the day comes before the month."""
    first, _, second = texts.str.extract(_DAY_AND_MONTH).dropna().to_numpy(str).T
    first = first.astype(int)
    second = second.astype(int)
    has_day_first = bool((first > 12).any())
    has_month_first = bool((second > 12).any())
    if has_day_first != has_month_first:
        return has_day_first
    if not has_day_first and (known is not None or (first == second).all()):
        return known
    why = (
        "in both orders of day and month"
        if has_day_first
        else "whose day and month could be swapped"
    )
    raise ValueError(
        f"Column {name!r} of X holds dates as text {why}: "
        f"{listed(texts[texts.str.match(_DAY_AND_MONTH)])}. Convert it, as "
        "pandas.to_datetime(column, dayfirst=...) does."
    )


def _moment(text: str, is_day_first: bool) -> Any:
    """One by one, since a whole column in nanoseconds cannot hold the year 9999."""
    if is_day_first:
        text = _DAY_AND_MONTH.sub(r"\3\2\1", text)
    if text[:1].isalpha() and re.fullmatch(r"\w+-\d\d", text):  # a spreadsheet's month: "Dec-11"
        text = f"01-{text}"
    text = re.sub(r"/\d{4}-\d\d-\d\d$", "", text)  # a week has two dates
    try:
        is_quarter = re.fullmatch(r"\d{4}-?[qQ]\d", text)
        moment = pd.Period(text).start_time if is_quarter else pd.Timestamp(text)
    except ValueError:
        return pd.NaT
    if moment.year > datetime.date.today().year + _YEARS_AHEAD and str(moment.year) not in text:
        return moment - pd.DateOffset(years=100)
    return moment
