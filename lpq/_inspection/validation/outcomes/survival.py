"""The outcome of `Survival`. `HeldOut.scores` are each row's survival at the outcome's `times`.

The scores are written here, since scikit-survival, which has them, is under the GPL.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from lpq._arguments import check_positive
from lpq._arrays import nonzero_or_one, to_host
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.outcomes.outcome import Outcome, Score, z_scores
from lpq._printing import Table, as_objects, plain_text, table_of, with_intervals
from lpq._table.events import Events, round_time, step_at

_SPAN = (0.1, 0.9)  # the quantiles of the follow-up that the Brier score is taken over
_STEPS = 25  # the times within that span


_GROUPS = 5  # the most groups of a calibration
_EVENTS_A_GROUP = 10


@dataclass(frozen=True, eq=False)
class SurvivalOutcome(Outcome):
    """The truth is the time, with a minus sign where the row was censored."""

    times: NDArray[Any]  # of the Brier score, and last that of the calibration

    SCORES: ClassVar = {
        "concordance": Score("concordance", "how often the riskier of two rows went first"),
        "integrated_brier": Score("integrated Brier score", "the squared error of the curves"),
    }
    RANKINGS = ("concordance",)
    CONSTANT = "the Kaplan–Meier curve of those rows"
    PICTURES: ClassVar = {
        "survival": "Predicted against observed risk at one time, for groups of like risk. On the "
        "line they agree. Bars are 95% intervals."
    }
    CAUTIONS = (
        "It takes each hazard ratio to be the same at all times, and a row to be censored for "
        "reasons that have nothing to do with its risk.",
        "Another event that rules this one out, such as death before a relapse, counts as "
        "censoring. Where that is common, the risks are too high.",
    )

    @classmethod
    def read(cls, y: Any, rows: int, model: Any = None) -> Self:
        events = Events.of(y, rows)
        if not events.is_event.any():
            raise ValueError(
                "y has no event, so nothing can be scored. Check its column of events."
            )
        first, middle, last = np.quantile(events.times, [_SPAN[0], 0.5, _SPAN[1]])
        last = min(last, _longest_follow_up(model))
        times = np.r_[np.linspace(min(first, last), last, _STEPS), min(round_time(middle), last)]
        truth = np.where(events.is_event, events.times, -events.times)
        return cls(truth, np.zeros(1), np.zeros(rows, int), times)

    def asked_of(self, model: Any, time: float | None) -> Self:
        if time is None:
            return self
        events = _events(self.truth)
        first = events.times[events.is_event].min()
        longest = events.times.max()
        if not first <= check_positive("time", time) <= longest:
            raise ValueError(
                f"time must lie between the first event, at {first:g}, and the longest follow-up, "
                f"{longest:g}, got {time!r}. Give it in the unit of y."
            )
        return replace(self, times=np.r_[self.times[:-1], time])

    @property
    def y(self) -> NDArray[Any]:
        y = np.empty(len(self.truth), [("event", bool), ("time", float)])
        y["event"], y["time"] = _events(self.truth)
        return y

    def answers(self, model: Any, rows: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        pipeline = FittedPipeline.of(model)
        final = pipeline.final
        rows = pipeline.transform(rows)
        # A fold may lack the longest follow-up. That of the calibration must lie within it.
        times = np.r_[self.times[:-1].clip(max=final.unique_times_[-1]), self.times[-1]]
        risks = final.predict(rows)
        curves = final.predict_survival_function(rows, times)
        return to_host(risks).astype(float), to_host(curves).astype(float)

    def constant(self, held: HeldOut) -> HeldOut:
        curve = _events(held.truth).kaplan_meier(self.times, held.cases.weights)
        return replace(
            held, predicted=0 * held.predicted, scores=np.tile(curve, (len(held.rows), 1))
        )

    def losses(self, held: HeldOut) -> NDArray[Any]:
        """Graf's: a row whose state is known also stands for those that were censored by then."""
        events = _events(held.truth)
        times = self.times[:-1]
        steps, lost, at_risk = events._replace(is_event=~events.is_event).counts(held.cases.weights)
        at_risk = at_risk - events.counts(held.cases.weights)[1]  # at a tie, events come first
        followed = np.cumprod(1 - lost / nonzero_or_one(at_risk)).clip(min=0)
        by_row = events.is_event / nonzero_or_one(
            np.r_[1, followed][np.searchsorted(steps, events.times)]
        )
        is_alive = events.times[:, None] > times
        factors = np.where(
            is_alive, 1 / nonzero_or_one(step_at(steps, followed, times, 1.0)), by_row[:, None]
        )
        return np.trapezoid(factors * (is_alive - held.scores[:, :-1]) ** 2) / (len(times) - 1)

    def scores(self, held: HeldOut) -> dict[str, float]:
        return {
            "concordance": _events(held.truth).concordance(held.predicted, held.cases.weights),
            "integrated_brier": float(np.average(self.losses(held), weights=held.cases.weights)),
        }

    def figures(self, held: HeldOut) -> dict[str, Any]:
        return {"time": float(self.times[-1]), "calibration": self._calibration(held)}

    def tables(self, held: HeldOut, threshold: float | None) -> dict[str, Table | None]:
        return {"calibration": self._calibration(held)}

    def lines(self, held: HeldOut) -> list[str]:
        return ["{}\n{!r}".format(*self.passages(held, None))]

    def predictions(self, held: HeldOut) -> Table:
        events = _events(self.truth[np.unique(held.rows)])
        risk, survival = held.by_row(np.c_[held.predicted, held.scores[:, -1]]).T
        table = Table(event=events.is_event, time=events.times, risk=risk)
        return Table(table, **{f"survival at {plain_text(self.times[-1])}": survival})

    def leanings(self, positions: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """Each row's event, less the events that its time would lead one to expect."""
        events = _events(self.truth[positions])
        return z_scores(events.is_event - events.cumulative_hazard(events.times, weights), weights)

    def headline(self, held: HeldOut) -> str:
        ours = self.scores(held)
        theirs = self.scores(self.constant(held))
        first, last = map(plain_text, map(round_time, self.times[[0, -2]]))
        return (
            f"the model's concordance was {ours['concordance']:.3f}: 0.5 is chance, and 1 perfect. "
            f"From the time {first} to {last}, its curves had a Brier score of "
            f"{ours['integrated_brier']:.3f}. One curve for all rows would have "
            f"{theirs['integrated_brier']:.3f}."
        )

    def overview(self) -> Table:
        events = _events(self.truth)
        line = {"events": events.is_event.sum(), "censored": (~events.is_event).sum()}
        return table_of(
            [line | {"median time": np.median(events.times), "longest": events.times.max()}]
        )

    def passages(self, held: HeldOut, threshold: float | None) -> list[str | Table]:
        found = self._calibration(held)
        percent = "{:.0%}".format
        table = Table(rows=found["rows"], predicted=as_objects(map(percent, found["predicted"])))
        figures = (found[title] for title in ("observed", "low", "high"))
        texts = with_intervals(*figures, text=percent)
        table["observed"] = np.where(np.isnan(found["observed"]), "none followed so long", texts)
        time = plain_text(self.times[-1])
        return [f"The risk of the event by the time {time}, in groups of like risk:", table]

    def ways(self, directions: NDArray[Any], uses: NDArray[Any]) -> Table:
        titles = "with more, the events' rate", "the model's risk"
        return Table(zip(titles, super().ways(directions, uses).values(), strict=True))

    def _calibration(self, held: HeldOut) -> Table:
        """Of each row once. What was observed is Kaplan and Meier's, with Greenwood's interval."""
        rows, firsts = np.unique(held.rows, return_index=True)
        events = _events(self.truth[rows])
        weights = held.cases.weights[firsts]
        risks = 1 - held.by_row(held.scores[:, -1:])[:, 0]
        time = self.times[-1]
        lines = []
        count = np.clip(
            np.sum(events.is_event & (events.times <= time)) // _EVENTS_A_GROUP, 1, _GROUPS
        )
        groups = np.searchsorted(np.quantile(risks, np.arange(1, count) / count), risks)
        for own in (groups == group for group in np.unique(groups)):
            shares = own * weights * weights[own].sum() / (weights[own] ** 2).sum()
            line = {"rows": own.sum(), "predicted": np.average(risks, weights=shares)}
            lines.append(line | _observed(events, shares, time))
        return table_of(lines)


def _events(truth: NDArray[Any]) -> Events:
    return Events(~np.signbit(truth), np.abs(truth))


def _longest_follow_up(model: Any) -> float:
    return np.inf if model is None else FittedPipeline.of(model).final.unique_times_[-1]


def _observed(events: Events, weights: NDArray[Any], time: float) -> dict[str, float]:
    """The share with the event by then. It is not known if no row was followed so long."""
    survival = float(events.kaplan_meier(time, weights))
    steps, ended, at_risk = events.counts(weights)
    if survival > 0 and events.times[weights > 0].max() < time:
        survival = np.nan
    ends = np.full(2, np.nan)
    if survival in (0, 1):  # as for a share of those whose state is known
        reach = 0.025 ** (1 / weights[events.is_event | (events.times >= time)].sum())
        ends = np.array([1, reach] if survival else [1 - reach, 0])
    elif survival == survival:
        variance = np.sum((ended / nonzero_or_one(at_risk * (at_risk - ended)))[steps <= time])
        ends = survival ** np.exp(ndtri([0.975, 0.025]) * variance**0.5 / np.log(survival))
    return {"observed": 1 - survival, "low": 1 - ends[0], "high": 1 - ends[1]}
