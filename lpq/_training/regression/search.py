"""Which candidates `Regressor` tries, and what the best one gets after training."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from lpq._arrays import array_namespace, floats_like, nonzero_or_one, to_host
from lpq._model.limits import HeldOutScores
from lpq._model.local_linear import LocalLinear
from lpq._printing import Table, table_of
from lpq._rows.source import ArrayRows, Block, chained
from lpq._training.data import TrainingData, distances_of
from lpq._training.regression.candidates import Candidate, Trainer, shares_of
from lpq._training.selection.contest import Contest
from lpq._training.selection.sample import Sample, Size, plain_sample, sides_of
from lpq._training.warps import may_bend

MOST_PROTOTYPES, _FIRST_PROTOTYPES, _ROWS_A_PROTOTYPE = 16, 8, 20
_SAMPLE = Size(rows=6000, folds=5, fitted_rows=2500)
_STRENGTHS, _STRONGER_RIDGES = (0.3, 0.1, 0.03, 0.003), (10.0, 100.0, 1000.0)
_TO_WIN = 0.5  # standard errors, for a challenger that is no likelier than the champion
_LEAST_NOISE = 0.1  # the share of the errors' variance that is not put down to gaps
_ROWS_A_COLUMN = 10  # with fewer, idle columns cost enough to try without them
_EFFECT_ROWS = 1024


class Outcome(NamedTuple):
    """Of some held-out rows. Targets have variance 1."""

    errors: NDArray[Any]
    gap_variances: NDArray[Any]
    losses: NDArray[Any]
    weights: NDArray[Any]
    groups: NDArray[Any]


@dataclass
class _Contest(Contest[Candidate, Outcome]):
    seed: int = 0
    _trainers: dict[tuple[int, bool], Trainer] = field(default_factory=dict)
    _unit: float | None = None  # of the losses: the first candidate's, on the first fold

    def _trials(self, candidate: Candidate, folds: range) -> list[NDArray[Any]]:
        return [self._trial(candidate, fold) for fold in folds]

    def _trial(self, candidate: Candidate, fold: int) -> NDArray[Any]:
        kept, held = sides_of(self.sample.rows, self.sample.held_out[fold])
        if (key := (fold, candidate.warps)) not in self._trainers:
            self._trainers[key] = Trainer.of(self.sample.data.space, kept, key[1], self.seed)
        model, xp = self._trainers[key].model(candidate), array_namespace(held.X)
        warp, has_gaps = model.space.scaling.warp, held.has_gaps()
        held = held if warp is None else held._replace(X=warp(held.X))
        model = replace(model, whitening=self._trainers[key].whitening if has_gaps else None)
        D = distances_of(ArrayRows(held, has_gaps=has_gaps), model)
        errors = model.predictions(self._trainers[key].completed(held.X), D) - held.labels
        return to_host(xp.stack([errors, model.gap_variances(xp.isnan(held.X), D)], axis=1))

    def _judged(self, results: NDArray[Any], held: NDArray[Any]) -> Outcome:
        (errors, variances), weights = results.T.astype(float), to_host(self.sample.rows.weights)
        self._unit = self._unit or float(np.mean(errors**2)) or 1.0
        shares, groups = weights[held] / weights[held].sum(), self.sample.groups[held]
        return Outcome(errors, variances, errors**2 / self._unit, shares, groups)


class Choice(NamedTuple):
    """What a search gives."""

    model: LocalLinear
    settings: dict[str, Any]
    trials: Table


def search(
    data: TrainingData, groups: NDArray[Any] | None, most: int, seed: int, verbose: bool
) -> Choice:
    """The labels of the rows are their targets, at mean 0 and variance 1. So is the model."""
    sample = plain_sample(data, groups, seed, _SAMPLE)
    with tqdm(desc="Trying models", unit=" fits", leave=False, disable=not verbose) as bar:
        contest = _Contest(sample, None, bar, seed=seed)
        best = _best(contest, most, groups is not None)
        outcome = contest.outcome(best, len(sample.held_out))
        bar.set_description("Training the best")
        model = _finished(data, sample, best, seed, outcome)
    settings = _settings(best) | {"prototypes": model.prototypes.shape[0]}
    return Choice(model, settings, _trials(contest, best))


def _best(contest: _Contest, most: int, has_groups: bool) -> Candidate:
    best, can_warp = (
        Candidate(warps=False, prototypes=1),
        may_bend(contest.sample.data.space.dissimilarity),
    )
    best = contest.better(best._replace(warps=can_warp), best, 0.0)
    if len(contest.sample.groups) < _ROWS_A_COLUMN * contest.sample.rows.X.shape[1]:
        best = contest.better(best._replace(sparse=True), best, _TO_WIN)
    # With repeats of a specimen, leaving out single rows suggests too weak a penalty.
    for factor in _STRONGER_RIDGES if has_groups else ():
        best = contest.better(best._replace(ridge=factor), best, 0.0)
    most = min(most, len(contest.sample.groups) // _ROWS_A_PROTOTYPE)
    if most < 2:
        return best
    line, several = best, best._replace(prototypes=min(_FIRST_PROTOTYPES, most))
    best = contest.better(several, line, 0.0)
    if best is line:  # the penalties grow with the line's error, and may smother all that it misses
        best = contest.better(several._replace(strength=_STRENGTHS[1]), line, _TO_WIN)
    other = several._replace(strength=_STRENGTHS[1]) if best is line else best
    best = contest.better(other._replace(warps=can_warp and not other.warps), best, _TO_WIN)
    for strength in _STRENGTHS if best is not line else ():
        if strength < best.strength:
            if contest.better(weaker := best._replace(strength=strength), best, 0.0) is best:
                break
            best = weaker
    is_intricate = best.strength < 1
    return contest.better(best._replace(prototypes=most), best, _TO_WIN) if is_intricate else best


def _finished(
    data: TrainingData, sample: Sample, best: Candidate, seed: int, outcome: Outcome
) -> LocalLinear:
    trainer, every = Trainer.of(data.space, sample.rows, best.warps, seed), None
    if sample.share < 1:
        warp = trainer.space.scaling.warp
        every = data.rows.scaled(chained(warp, trainer.completed), keeps_copy=True)
    model, squares = trainer.model(best, every), outcome.weights @ outcome.errors**2
    noise = max(squares - outcome.weights @ outcome.gap_variances, _LEAST_NOISE * squares)
    return replace(
        model,
        whitening=trainer.whitening,
        noise=float(noise**0.5),
        errors=HeldOutScores.of(
            np.abs(outcome.errors) / nonzero_or_one(np.sqrt(noise + outcome.gap_variances))
        ),
        shares=shares_of(model, trainer.complete),
        effects=_effects(model, ArrayRows(trainer.complete).sample(_EFFECT_ROWS)),
    )


def _effects(model: LocalLinear, rows: Block) -> Any:
    """How far each column moves a prediction on the way from the centre to a row, on average."""
    xp, space, steps = array_namespace(rows.X), model.space, rows.X - model.centre
    places = floats_like(np.random.default_rng(0).random((steps.shape[0], 1)), steps)
    moves = model.gradients(model.centre + places * steps) * steps
    by_column = to_host(
        rows.weights @ xp.abs(space.encoding.by_column(xp.where(xp.isfinite(moves), moves, 0.0)))
    )
    effects = space.encoding.shared_out(by_column)
    return floats_like(effects / nonzero_or_one(effects.sum()), steps)


def _settings(candidate: Candidate) -> dict[str, Any]:
    return {"penalty" if k == "strength" else k: v for k, v in candidate._asdict().items()}


def _trials(contest: _Contest, best: Candidate) -> Table:
    """A row for each candidate, in the order in which they were tried."""
    rows = []
    for candidate, folds in contest.folds_used.items():
        outcome = contest.outcome(candidate, folds)
        row = {"folds": folds, "r2": 1 - outcome.weights @ outcome.errors**2}
        rows.append(_settings(candidate) | row | {"chosen": candidate == best})
    return table_of(rows)
