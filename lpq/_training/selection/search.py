"""Which candidates are tried, in which order, and by how much one must win."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from lpq._arrays import to_host
from lpq._model.mixture import Mixture
from lpq._printing import Table, table_of
from lpq._training.data import TrainingData
from lpq._training.likelihood.scores import Features
from lpq._training.plan import Plan, SpacePlan
from lpq._training.selection.brier import BrierContest
from lpq._training.selection.candidates import Candidate, LikelihoodCandidate, MarginCandidate
from lpq._training.selection.finish import finished
from lpq._training.selection.sample import Sample, drawn_sample
from lpq._training.warps import has_inner_values, may_bend, normalising_warp, range_warp, warped

# Leads, in standard errors: that a challenger needs, that a less likely or larger one needs, and
# that a kind of model must keep to be tried with more.
_TO_WIN, _CLEARLY, _IN_THE_RACE = 0.5, 1.0, -0.5

_SUBTYPES, _MOST_A_CLASS, _GROWTH = 4, 8, 3  # prototypes
_STEP, _MOST_STEPS = 2.5, 5  # a factor on the penalties, and how often it may apply
_PULLS = 0.9, 0.5  # shares of the way from prototypes to the medians of their rows
_LONG = 4000  # rows, from which on more subtypes are worth a try
_MOST_WORK = 1.5e8  # products in one pass of the sample through the matrices


@dataclass(frozen=True, kw_only=True)
class SearchPlan:
    """The arguments of `Classifier`, checked."""

    tries_likelihood: bool
    margins: dict[str, Plan]  # by metric: "relevances", "matrix" and "matrix by class", or "none"
    max_prototypes: int | None
    seed: int
    n_jobs: int | None
    verbose: bool

    @property
    def space(self) -> SpacePlan:
        """How to read the rows. All candidates scale them alike."""
        return next(iter(self.margins.values())).space

    def most_a_class(self, classes: int) -> int:
        if self.max_prototypes is None:
            return _MOST_A_CLASS
        if self.max_prototypes < classes:
            raise ValueError(
                f"max_prototypes={self.max_prototypes} is less than one for each of the {classes} "
                "classes. Raise it."
            )
        return min(self.max_prototypes // classes, _MOST_A_CLASS)


class Choice(NamedTuple):
    """What a search gives."""

    model: Mixture
    settings: dict[str, Any]
    trials: Table


def search(plan: SearchPlan, data: TrainingData, groups: list[NDArray[Any]] | None) -> Choice:
    """Choose on held-out rows of a sample, and train the winner on all rows."""
    most, sample = plan.most_a_class(len(data.classes)), drawn_sample(data, groups, plan.seed)
    with tqdm(desc="Trying models", unit=" fits", leave=False, disable=not plan.verbose) as bar:
        contest, margins = BrierContest(sample, plan.n_jobs, bar), _margin_candidates(plan, sample)
        best = _best_likelihood(contest, most, plan.seed) if plan.tries_likelihood else margins[0]
        for candidate in margins:
            if not contest.is_flawless(best):
                best = _challenged(contest, best, candidate, most)
        if isinstance(best, MarginCandidate):
            best = _most_typical(contest, best)
        folds = len(sample.held_out)
        softmax = contest.outcome(best, folds).softmax if folds else None
        bar.set_description("Training the best")
        every = sample.data if sample.share == 1 else replace(data, weight_unit=1.0)
        model = best.model(every, sample)
        model = finished(model, warped(sample.data, best.warp), softmax, sample.share)
    return Choice(model, best.settings(), _trials(contest, best))


def _best_likelihood(contest: BrierContest, most: int, seed: int) -> Candidate:
    """From the simplest at middling penalties, one change at a time for as long as that gains."""
    space, rows = contest.sample.data.space, contest.sample.rows
    best = LikelihoodCandidate(
        strength=1.0,
        per_class=1,
        bends=True,
        warp=normalising_warp(space, rows),
        features=Features(np.flatnonzero(to_host(has_inner_values(space, rows.X)))),
        seed=seed,
    )
    best = contest.better(replace(best, bends=False, warp=range_warp(space)), best, _CLEARLY)
    best = contest.better(replace(best, per_class=min(_SUBTYPES, most)), best, _TO_WIN)
    best = _best_strength(contest, best)
    # Under weaker penalties, subtypes may pay that did not before. So may more, on a long table.
    if best.strength < 1 or (best.per_class > 1 and len(contest.sample.groups) > _LONG):
        count = most if best.per_class > 1 else min(_SUBTYPES, most)
        best = contest.better(replace(best, per_class=count), best, _CLEARLY)
    return best


def _best_strength(contest: BrierContest, start: LikelihoodCandidate) -> LikelihoodCandidate:
    """Weaker penalties, or else stronger ones. Once the way is clear, any gain will do."""
    best = start
    for step in 1 / _STEP, _STEP:
        for power in range(1, _MOST_STEPS + 1):
            other = replace(start, strength=round(step**power, 6))
            if contest.better(other, best, _TO_WIN if best is start else 0.0) is best:
                break
            best = other
        if best is not start:
            break
    return best


def _margin_candidates(plan: SearchPlan, sample: Sample) -> list[MarginCandidate]:
    """One for each metric that the table's size allows."""
    space, (rows, width) = sample.data.space, sample.rows.X.shape
    work, classes = rows * width * min(rows, width), len(sample.data.classes)
    is_affordable = {
        "matrix": work <= _MOST_WORK,
        "matrix by class": work * classes <= _MOST_WORK and width < rows,
    }

    def candidate(metric: str, own: Plan) -> MarginCandidate:
        # A matrix needs the columns' linear relations, which a bend would spoil.
        bends = metric == "relevances" and may_bend(own.space.dissimilarity)
        warp = normalising_warp(space, sample.rows) if bends else range_warp(space)
        return MarginCandidate(metric=metric, per_class=1, plan=own, warp=warp, seed=plan.seed)

    metrics = [m for m in plan.margins if is_affordable.get(m, True)] or list(plan.margins)[:1]
    return [candidate(metric, plan.margins[metric]) for metric in metrics]


def _challenged(
    contest: BrierContest, best: Candidate, candidate: MarginCandidate, most: int
) -> Candidate:
    """The better of the best so far and this kind, which grows for as long as that is promising."""
    lead = contest.lead(candidate, best, _TO_WIN)
    best, is_promising = candidate if lead > _TO_WIN else best, lead > _IN_THE_RACE
    while is_promising and candidate.per_class < most:
        candidate = replace(candidate, per_class=min(_GROWTH * candidate.per_class, most))
        if is_promising := contest.lead(candidate, best, _CLEARLY) > _CLEARLY:
            best = candidate
    return best


def _most_typical(contest: BrierContest, best: MarginCandidate) -> Candidate:
    """The GLVQ cost pushes prototypes outward. They come back as far as that costs little."""
    for pull in _PULLS:
        if contest.better(pulled := replace(best, pull=pull), best, _IN_THE_RACE) is pulled:
            return pulled
    return best


def _trials(contest: BrierContest, best: Candidate) -> Table:
    """A row for each candidate, in the order in which they were tried."""
    rows = []
    for candidate, folds in contest.folds_used.items():
        _, brier, is_right, weights, _ = contest.outcome(candidate, folds)
        row = candidate.settings() | {"folds": folds, "brier": weights @ brier}
        row |= {"accuracy": weights @ is_right, "chosen": candidate == best}
        rows.append(row)
    return table_of(rows)
