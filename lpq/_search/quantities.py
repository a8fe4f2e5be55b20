"""The search of `Regressor`, and what its winner gets after training."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import array_namespace, floats_like, to_host
from lpq._dissimilarities.lp import Lp
from lpq._model.additive import Additive
from lpq._model.likelihoods import Gaussian
from lpq._model.quantities import COVERAGE, Noise, SparseRegression
from lpq._rows.source import Block
from lpq._search.contest import Outcome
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
_OF_TREND, _A_WIDTH = 0.3, 0.5


def search(
    plan: SearchPlan, data: TrainingData, groups: NDArray[Any] | None, targets: Targets
) -> Choice:
    """The labels of the rows are the z-scores of their targets."""
    sample = plain_sample(data, groups, plan.seed)
    learned = (plan.max_prototypes or MOST_PROTOTYPES) - 1
    bench = Bench(sample, Recipe(Gaussian(), _term(data), learned, seed=plan.seed), data.rows)
    with plan.contest(sample, _squared_errors) as contest:
        best = best_of(contest, families(bench, groups is not None))
        model = _regression(best.function(), contest.outcome(best), bench, targets)

    def figures(outcome: Outcome) -> dict[str, float]:
        return {"r2": 1 - float(np.average(outcome.losses, weights=outcome.weights))}

    settings = best.settings() | {"prototypes": len(model.learned) + 1}
    return Choice(model, settings, contest.trials(best, lambda own: own.settings(), figures))


def _squared_errors(outcome: Outcome) -> NDArray[Any]:
    return (outcome.outputs[:, 0] - outcome.targets) ** 2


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
    function: Additive, outcome: Outcome, bench: Bench, targets: Targets
) -> SparseRegression:
    """From a function of z-scores."""
    space, (mean, unit, floor) = bench.sample.data.space, targets
    digest = digest_of(function, bench)
    function, rises = with_trends(digest.function, whole_effects(digest.function, digest.rows))
    function = function.rescaled(unit, np.array([mean]))
    regions, is_inside = regions_of(function, bench.rows)
    members = np.c_[np.ones(len(is_inside), bool), is_inside]
    medians = to_host(space.scaling(floats_like(medians_of(members, bench), space.like)))
    values = np.maximum(function(medians.astype(float))[:, 0], floor)
    order = np.argsort(values, stable=True)
    fields = sparse_fields(function, digest, Listing(members, order, regions), bench)
    model = SparseRegression(
        **fields,
        values=floats_like(values[order], space.like),
        shares=None,
        noise=_noise(digest, rises[:, 0], fields, outcome, bench, targets),
        floor=floor,
    )
    some = bench.sample.data.sample
    weights, xp = some.whole().weights, array_namespace(space.like)
    return replace(
        model, shares=weights @ model.weights(distances_of(some, model)) / xp.sum(weights)
    )


def _noise(
    digest: Digest,
    rises: NDArray[Any],
    fields: dict[str, Any],
    outcome: Outcome,
    bench: Bench,
    targets: Targets,
) -> Noise:
    """All is in standard deviations of the targets. `fields` are those of the model."""
    like, unit = bench.sample.data.space.like, targets.unit or 1.0
    centre = targets.mean / unit
    predicted = centre + outcome.outputs[:, 0]
    errors = centre + outcome.targets - np.maximum(predicted, targets.floor)
    held = Block(np.c_[bench.rows.X[outcome.rows], predicted], errors, outcome.weights)
    recipe = bench.recipe._replace(stiffness=bench.repeats)
    sizes, below, above = noise_of(bench.columns, held, bench.sample.groups[outcome.rows], recipe)

    knots, error = (
        fields["function"].knots,
        math.sqrt(np.average(errors**2, weights=outcome.weights)),
    )
    spreads = digest.spreads[knots.columns]
    far = _OF_TREND * np.abs(rises) + _A_WIDTH * FAR * (error + spreads[knots.owners])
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
