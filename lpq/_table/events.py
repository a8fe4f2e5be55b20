"""Times to an event, some of them censored: reading them, and the curves that follow from them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lpq._arguments import listed
from lpq._table.frames import as_vector, column_names

_FORM = "y must have two columns: whether the event was seen, as booleans or 0 and 1, and the time"


class Events(NamedTuple):
    """For each row. Without an event, the time is that until which none was seen."""

    is_event: NDArray[Any]
    times: NDArray[Any]

    @staticmethod
    def of(y: Any, rows: int) -> "Events":
        """From a structured array, a frame or a matrix, with the two in either order."""
        if y is None:
            raise ValueError("Survival requires y to be passed, but the target y is None.")
        if (cells := as_vector(y)).ndim != 2 or cells.shape[1] != 2:
            raise ValueError(
                f"{_FORM}, as in frame[['died', 'days']]. It has the shape {cells.shape}."
            )
        if len(cells) != rows:
            raise ValueError(f"X has {rows} rows and y has {len(cells)}. Give one a row.")
        names = column_names(y) or getattr(getattr(y, "dtype", None), "names", None) or (0, 1)
        first, second = (_numbers(cells[:, j], names[j]) for j in (0, 1))
        if not (_are_flags(first) or _are_flags(second)):
            j = int(len(np.unique(second)) < len(np.unique(first)))
            codes = listed(np.unique((first, second)[j]).tolist())
            raise ValueError(
                f"{_FORM}. Its column {names[j]!r} has {codes}. "
                "Compare it with the code of the event, as in status == 2."
            )
        if "censor" in str(name := names[0 if _are_flags(first) else 1]).lower():
            raise ValueError(
                f"y has the column {name!r}, but needs one that is True where the event was seen. "
                "Negate it if need be, and name it for the event."
            )
        flags, times = (first, second) if _are_flags(first) else (second, first)
        if (is_bad := (times < 0) | np.isinf(times)).any():
            raise ValueError(
                f"y has the time {times[is_bad][0]:g} in row {is_bad.argmax()}. Times count from "
                "the start of the follow-up, and are finite. Mend or drop that row."
            )
        return Events(flags == 1, np.abs(times))

    def counts(
        self, weights: NDArray[Any], factors: Any = 1.0
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The different times, the events at each, and the sum of the factors still at risk."""
        times, places = np.unique(self.times, return_inverse=True)
        at_risk = np.cumsum(np.bincount(places, weights * factors)[::-1])[::-1]
        return times, np.bincount(places, weights * self.is_event), at_risk

    def cumulative_hazard(self, at: Any, weights: NDArray[Any], factors: Any = 1.0) -> NDArray[Any]:
        """Nelson and Aalen's. With factors on the rows' hazards it is Breslow's baseline."""
        times, events, at_risk = self.counts(weights, factors)
        return step_at(times, np.cumsum(events / np.where(events > 0, at_risk, 1)), at, 0.0)

    def kaplan_meier(self, at: Any, weights: NDArray[Any]) -> NDArray[Any]:
        """The share that is still without the event at those times."""
        times, events, at_risk = self.counts(weights)
        return step_at(times, np.cumprod(1 - events / np.where(events > 0, at_risk, 1)), at, 1.0)

    def concordance(self, risks: NDArray[Any], weights: NDArray[Any]) -> float:
        """Harrell's: of the pairs whose order is known, the share in which the riskier went first.

        The pairs are counted by the highest bit in which their ranks in time differ.
        """
        turns = 2 * np.unique(self.times, return_inverse=True)[1] + ~self.is_event
        ranks = np.unique(risks, return_inverse=True)[1]
        size = len(risks)
        right = 0.0
        known = 0.0
        for bit in range(int(turns.max()).bit_length()):
            is_later = (turns >> bit) % 2 == 1
            starts = (turns >> (bit + 1)) * size
            order = np.argsort(keys := (starts + ranks)[is_later])
            keys = keys[order]
            sums = np.r_[0, np.cumsum(weights[is_later][order])]
            own = self.is_event & ~is_later
            offsets = 0, ranks[own], ranks[own] + 1, size
            first, below, tied, last = (
                sums[np.searchsorted(keys, starts[own] + i)] for i in offsets
            )
            right += weights[own] @ ((below + tied) / 2 - first)
            known += weights[own] @ (last - first)
        return float(right / known) if known else np.nan


def step_at(times: NDArray[Any], values: NDArray[Any], at: Any, before: float) -> NDArray[Any]:
    """Of a function that takes these values from these times on."""
    return np.r_[before, values][np.searchsorted(times, at, side="right")]


def round_time(time: float) -> float:
    """To two digits, for one that is chosen to be shown."""
    return float(f"{time:.2g}")


def refuse_events(cells: NDArray[Any], name: str = "y") -> None:
    """For an estimator that takes one number or label a row."""
    if cells.ndim == 2 and cells.shape[1] == 2 and name == "y":
        columns = (pd.to_numeric(each, errors="coerce").astype(float) for each in cells.T)
        if (
            sum(_are_flags(each[~np.isnan(each)]) and not np.isnan(each).all() for each in columns)
            == 1
        ):
            raise ValueError(
                "y should be a 1d array, but has two columns, like events and their times. For "
                "those use lpq.Survival."
            )


def _are_flags(values: NDArray[Any]) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _numbers(cells: NDArray[Any], name: Any) -> NDArray[Any]:
    if (is_missing := pd.isna(cells)).any():
        raise ValueError(
            f"y has no value in row {is_missing.argmax()} of its column {name!r}. Drop that row. "
            "If the follow-up ended without the event, give the time of that end."
        )
    try:
        if cells.dtype.kind in "mM":
            raise TypeError(f"it has {cells.dtype}")
        return cells.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{_FORM}. Its column {name!r} does not hold numbers ({error}). Convert it, "
            "as status == 'dead' and duration.dt.days do."
        ) from None
