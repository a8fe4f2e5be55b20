"""The search of `Survival`, and the baseline and the curves that its winner gets after training."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from lpq._arrays import floats_like, to_host
from lpq._model.additive import Additive
from lpq._model.hazards import SparseHazards
from lpq._model.likelihoods import Hazard
from lpq._search.contest import Result
from lpq._search.functions import Bench, families, outputs_for
from lpq._search.moves import ANY_GAIN, best_of
from lpq._search.plan import Choice, SearchPlan
from lpq._search.quantities import bench_of, choice_of, quantity_fields, with_shares
from lpq._search.winners import digest_of
from lpq._table.events import Events
from lpq._training.data import TrainingData
from lpq._training.targets import Clock

_SHARPEST = 3.0  # of the factor that held-out rows may put on the risks


def search(
    plan: SearchPlan, data: TrainingData, groups: NDArray[Any] | None, clock: Clock
) -> Choice:
    """The labels of the rows are as `with_events` made them."""
    bench = bench_of(plan, data, groups, Hazard())
    with plan.contest(bench.sample, lambda own: _cox_losses(own, _sharpness(own))) as contest:
        best = best_of(contest, families(bench, groups is not None, ridge_lead=ANY_GAIN))
        sharpness = 1 + bench.sample.share * (_sharpness(contest.outcome(best)) - 1)
        model = _hazards(best.function().rescaled(sharpness, np.zeros(1)), bench, clock)

    def figures(outcome: Result) -> dict[str, float]:
        events = _events(outcome.targets)
        return {"concordance": events.concordance(outcome.outputs[:, 0], outcome.weights)}

    return choice_of(model, best, contest, figures)


def _events(labels: NDArray[Any]) -> Events:
    """On the clock of training, which keeps the order of the times."""
    return Events(labels > 0, np.abs(labels).astype(float))


def _cox_losses(outcome: Result, sharpness: float) -> NDArray[Any]:
    """Each row's part in the negative partial log-likelihood, with these rows' own baseline."""
    events = _events(outcome.targets)
    risks = sharpness * outcome.outputs[:, 0]
    factors = np.exp(risks := np.maximum(risks - risks.max(), -50))
    times, _, at_risk = events.counts(outcome.weights, factors)
    shares = (at_risk / events.counts(outcome.weights)[2])[np.searchsorted(times, events.times)]
    expected = factors * events.cumulative_hazard(events.times, outcome.weights, factors)
    return expected - events.is_event * (risks - np.log(shares))


def _sharpness(outcome: Result) -> float:
    """The likeliest factor on the risks. Where few events tell it, it stays near 1."""

    def loss(sharpness: float) -> float:
        return float(outcome.weights @ _cox_losses(outcome, sharpness)) + 2 * (sharpness - 1) ** 2

    return float(minimize_scalar(loss, bounds=(0.01, _SHARPEST), options={"xatol": 1e-3}).x)


def _hazards(function: Additive, bench: Bench, clock: Clock) -> SparseHazards:
    digest = digest_of(function, bench)
    function = digest.function.rescaled(1, -digest.function.baseline)
    fields, members = quantity_fields(function, digest, bench, np.asarray)
    ticks = to_host(
        floats_like(clock.hazards, bench.sample.data.space.like)
    )  # rounded as labels are
    rows = bench.as_many_as_fit
    sample = _events(bench.rows.labels)
    factors = np.exp(outputs_for(function, rows.X)[:, 0])
    hazards = _events(rows.labels).cumulative_hazard(ticks, rows.weights, factors)

    def curve(is_member: NDArray[Any]) -> NDArray[Any]:
        found = sample.kaplan_meier(ticks, bench.rows.weights * is_member)
        return np.where(
            (ticks <= sample.times[is_member].max(initial=0)) | (found == 0), found, np.nan
        )

    curves = np.array([curve(each) for each in members.T])
    return with_shares(
        SparseHazards(**fields, times=clock.times, hazards=hazards, curves=curves), bench
    )
