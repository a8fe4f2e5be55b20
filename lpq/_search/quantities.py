"""The search of `Regressor`, and what its winner gets after training."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import array_namespace, floats_like, to_host
from lpq._dissimilarities.lp import Lp
from lpq._model.additive import Additive
from lpq._model.likelihoods import Gaussian, Likelihood, Quantile
from lpq._model.quantities import COVERAGE, Noise, SparseQuantity, SparseRegression
from lpq._rows.source import Block
from lpq._search.contest import Contest, Result
from lpq._search.functions import MOST_PROTOTYPES, Bench, families
from lpq._search.moves import best_of
from lpq._search.plan import Choice, SearchPlan
from lpq._search.winners import Listing, digest_of, medians_of, sparse_fields
from lpq._training.additive.digest import Digest, whole_effects
from lpq._training.additive.noise import noise_of
from lpq._training.additive.regions import regions_of
from lpq._training.additive.stages import Recipe
from lpq._training.additive.term import Term, term_of, term_on_one_column
from lpq._training.additive.trends import FAR, is_outer, with_trends
from lpq._training.data import TrainingData, distances_of
from lpq._training.sample import plain_sample
from lpq._training.targets import Targets

# What a cell beyond the range adds to the deviation of the error: this share of its trend, and for
# each width of the range this share of the usual error and of the column's usual effect.
_OF_TREND = 0.3
_A_WIDTH = 0.5

_Model = TypeVar("_Model", bound=SparseQuantity)


def search(
    plan: SearchPlan, data: TrainingData, groups: NDArray[Any] | None, targets: Targets
) -> Choice:
    """The labels of the rows are as `with_targets` made them."""
    bench = bench_of(plan, data, groups, targets.likelihood)
    likelihood = targets.likelihood
    with plan.contest(bench.sample, partial(_deviances, targets)) as contest:
        best = best_of(contest, families(bench, groups is not None))
        model = _regression(best.function(), contest.outcome(best), bench, targets)

    def figures(outcome: Result) -> dict[str, float]:
        """Beside the best constant for the whole sample."""
        rows = bench.rows
        constant = np.tile(likelihood.constant(rows.labels, rows.weights), (len(rows.X), 1))
        whole = np.average(likelihood.deviances(constant, rows.labels), weights=rows.weights)
        left = np.average(outcome.losses, weights=outcome.weights) / (whole or 1)
        return {"r2" if likelihood == Gaussian() else "d2": 1 - float(left)}

    return choice_of(model, best, contest, figures)


def bench_of(
    plan: SearchPlan, data: TrainingData, groups: NDArray[Any] | None, likelihood: Likelihood
) -> Bench:
    """For rows without classes."""
    learned = (plan.max_prototypes or MOST_PROTOTYPES) - 1
    recipe = Recipe(likelihood, _term(data), learned, seed=plan.seed, ways=plan.ways)
    return Bench(plain_sample(data, groups, plan.seed), recipe, data.rows)


def choice_of(
    model: SparseQuantity,
    best: Any,
    contest: Contest,
    figures: Callable[[Result], dict[str, float]],
) -> Choice:
    settings = best.settings() | {"prototypes": len(model.learned) + 1}
    return Choice(model, settings, contest.trials(best, lambda own: own.settings(), figures))


def quantity_fields(
    function: Additive, digest: Digest, bench: Bench, as_value: Callable[[Any], Any]
) -> tuple[dict[str, Any], NDArray[Any]]:
    """Those of a `SparseQuantity` but its shares, and each prototype's rows among the sample's.

    `as_value` leads from the function's outputs to predictions.
    """
    space = bench.sample.data.space
    regions, is_inside = regions_of(function, bench.rows)
    members = np.c_[np.ones(len(is_inside), bool), is_inside]
    medians = to_host(space.scaling(floats_like(medians_of(members, bench), space.like)))
    values = as_value(function(medians.astype(float))[:, 0])
    order = np.argsort(values, stable=True)
    fields = sparse_fields(function, digest, Listing(members, order, regions), bench)
    return fields | {"values": floats_like(values[order], space.like), "shares": None}, members[
        :, order
    ]


def with_shares(model: _Model, bench: Bench) -> _Model:
    some = bench.sample.data.sample
    weights = some.whole().weights
    xp = array_namespace(some.like)
    return replace(
        model, shares=weights @ model.weights(distances_of(some, model)) / xp.sum(weights)
    )


def _deviances(targets: Targets, outcome: Result) -> NDArray[Any]:
    return targets.likelihood.deviances(targets.capped(outcome.outputs), outcome.targets)


def _term(data: TrainingData) -> Term:
    space = data.space
    term = term_of(space.dissimilarity)
    if term is None:
        column = to_host(data.sample.whole().filled().X).reshape(-1, 1)[:4096]
        term = term_on_one_column(space.requirements.dissimilarity, column)
    if term is None:
        warn(
            f"{space.requirements} compares whole rows, but a prototype of a Regressor compares a "
            "few columns. Those are compared by l_1. Choose a sum of terms, such as 'huber'."
        )
        term = term_of(Lp(1))
    assert term is not None
    return term


def _regression(
    function: Additive, outcome: Result, bench: Bench, targets: Targets
) -> SparseRegression:
    """From a function for the labels."""
    likelihood, mean, unit, floor, ceiling = targets
    if isinstance(likelihood, Quantile):  # errors on training rows are too small
        errors = outcome.targets - outcome.outputs[:, 0]
        shift = bench.sample.share * likelihood.constant(errors, outcome.weights)
        function = function.rescaled(1, shift)
        outcome = outcome._replace(outputs=outcome.outputs + shift)
    digest = digest_of(function, bench)
    if targets.has_log_link:
        function = digest.function.rescaled(1, np.log([unit]))
        rises = None
    else:
        function, rises = with_trends(digest.function, whole_effects(digest.function, digest.rows))
        function = function.rescaled(unit, np.array([mean]))

    def as_value(raw: NDArray[Any]) -> NDArray[Any]:
        return np.clip(np.exp(raw) if targets.has_log_link else raw, floor, ceiling)

    fields = quantity_fields(function, digest, bench, as_value)[0]
    noise = _noise(digest, rises, fields, outcome, bench, targets)
    model = SparseRegression(
        **fields, noise=noise, floor=floor, ceiling=ceiling, has_log_link=targets.has_log_link
    )
    return with_shares(model, bench)


def _noise(
    digest: Digest,
    rises: NDArray[Any] | None,
    fields: dict[str, Any],
    outcome: Result,
    bench: Bench,
    targets: Targets,
) -> Noise:
    """All is in the unit of the labels. `fields` are those of the model, and `rises` its trends."""
    like = bench.sample.data.space.like
    unit = targets.unit or 1.0
    centre = targets.mean / unit
    predicted = (
        np.exp(targets.capped(outcome.outputs[:, 0]))
        if targets.has_log_link
        else centre + outcome.outputs[:, 0]
    )
    errors = centre + outcome.targets - np.maximum(predicted, targets.floor)
    held = Block(np.c_[bench.rows.X[outcome.rows], predicted], errors, outcome.weights)
    recipe = bench.recipe._replace(stiffness=bench.repeats)
    sizes, below, above = noise_of(bench.columns, held, bench.sample.groups[outcome.rows], recipe)

    knots = fields["function"].knots
    error = math.sqrt(np.average(errors**2, weights=outcome.weights))
    spreads = digest.spreads[knots.columns]
    doubts = np.zeros(len(knots.owners))
    if rises is not None:
        far = _OF_TREND * np.abs(rises[:, 0]) + _A_WIDTH * FAR * (error + spreads[knots.owners])
        doubts = is_outer(fields["function"]) * far / max(digest.cancelling, 1)
    of_gaps = digest.spreads * to_host(fields["unknown"])
    if (completion := fields["completion"]) is not None:  # the other cells tell most of a gap
        of_gaps = of_gaps * to_host(completion.factors / completion.profile() ** 0.5)
    doubts[knots.missing] = of_gaps[knots.columns]
    return Noise(
        sizes=sizes.with_arrays(lambda array: floats_like(array, like)),
        below=below,
        above=above,
        doubts=floats_like(doubts * (targets.unit > 0), like),
        unit=unit,
        usual=targets.unit * float(np.quantile(np.abs(errors), COVERAGE)),
    )
