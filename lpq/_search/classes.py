"""The search of `Classifier`, and what its winner gets after training."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from lpq._arguments import warn
from lpq._arrays import floats_like, to_host
from lpq._model.additive import Additive
from lpq._model.calibration import Calibration, CalibrationFit, distance_quantiles, fit_softmax
from lpq._model.likelihoods import Classes
from lpq._model.mixture import Mixture
from lpq._model.sparse import SparseClassifier
from lpq._model.supervised import importances_of
from lpq._model.typical import TypicalCases
from lpq._rows.folds import cases_by_class
from lpq._rows.source import Block, in_memory
from lpq._search.contest import Result
from lpq._search.functions import MOST_PROTOTYPES, Bench, dissimilarity_name, families, outputs_for
from lpq._search.margins import MarginCandidate, margin_families, members_of
from lpq._search.moves import Family, best_of
from lpq._search.plan import Choice, SearchPlan
from lpq._search.winners import Listing, digest_of, sparse_fields
from lpq._training.additive.digest import keeping_class_shares
from lpq._training.additive.regions import regions_of
from lpq._training.additive.stages import Recipe
from lpq._training.additive.term import term_of
from lpq._training.calibrating import with_detector, with_gap_calibration
from lpq._training.classification import scored_sample, warn_of_unseen_cells
from lpq._training.data import TrainingData
from lpq._training.plan import Plan
from lpq._training.sample import Sample, drawn_sample

_MOST_A_CLASS = 8  # under the GLVQ cost
_LEAST_LEARNED = 10  # prototypes, however many classes there are
_ENOUGH = 0.99  # held-out accuracy, from which no further kind of candidate is tried
_FEW_CASES = 5  # of a class
_IMPORTANCE_ROWS = 512
_SETTINGS = "warps", "sparse", "prototypes", "penalty", "ridge", "per_class", "pull"


def search(
    plan: SearchPlan,
    margins: dict[str, Plan],
    data: TrainingData,
    groups: list[NDArray[Any]] | None,
) -> Choice:
    """Choose on held-out rows of a sample, and train the winner on all rows.

    `margins` are the plans of the GLVQ family, by metric. `groups` has those of each class's rows.
    """
    classes = len(data.classes)
    most = plan.max_prototypes
    if most is not None and most < classes:
        raise ValueError(
            f"max_prototypes={most} is less than one for each of the {classes} classes. Raise it."
        )
    if plan.ways and classes != 2:
        raise ValueError(f"monotonic_cst needs two classes, and y has {classes}. Leave it out.")
    term = term_of(data.space.dissimilarity)
    if plan.ways and term is None:
        raise ValueError(
            f"monotonic_cst cannot be kept under {data.space.requirements}, which compares whole "
            "rows. Choose a sum of terms, such as 'lp'."
        )
    sample = drawn_sample(data, groups, plan.seed)
    _warn_of_rare_classes(sample, "rows" if groups is None else "groups")
    kinds: list[Family] = []
    if term is not None:
        learned = max(MOST_PROTOTYPES - classes, _LEAST_LEARNED) if most is None else most - classes
        recipe = Recipe(Classes(classes), term, learned, seed=plan.seed, ways=plan.ways)
        bench = Bench(sample, recipe, data.rows)
        kinds = families(bench, groups is not None)
    per_class = min(max((most or MOST_PROTOTYPES) // classes, 1 if most else 3), _MOST_A_CLASS)
    kinds += [] if plan.ways else margin_families(margins, sample, per_class, plan.seed)

    judge = _Judge(classes)
    with plan.contest(sample, judge.brier) as contest:
        best = best_of(contest, kinds, lambda own: judge.accuracy(contest.outcome(own)) >= _ENOUGH)
        fit = judge.fit(contest.outcome(best)) if sample.held_out else CalibrationFit.plain(classes)
        if isinstance(best, MarginCandidate):
            warn_of_unseen_cells(best.sample.data)
            model = _completed_margin(*best.model(data, fit))
        else:
            function = best.function()
            if sample.share < 1:
                fit = _for_more_rows(fit, function, bench.as_many_as_fit, sample.share)
            model = _sparse_classifier(function, fit, bench)

    def settings(candidate: Any) -> dict[str, Any]:
        name = dissimilarity_name(data.space)
        kind = {"cost": "likelihood", "dissimilarity": name, "metric": "local relevances"}
        return kind | dict.fromkeys(_SETTINGS) | candidate.settings()

    chosen = settings(best) | {"prototypes": sum(model.counts), "per_class": max(model.counts)}
    return Choice(model, chosen, contest.trials(best, settings, judge.figures))


@dataclass(frozen=True)
class _Judge:
    """Classifiers are judged by their probabilities, once those are calibrated."""

    classes: int

    def fit(self, outcome: Result) -> CalibrationFit:
        return fit_softmax(self._scores(outcome), outcome.targets, outcome.weights)

    def brier(self, outcome: Result) -> NDArray[Any]:
        """The log loss would let a few confident mistakes decide."""
        is_true = outcome.targets[:, None] == np.arange(self.classes)
        return np.sum((self._probabilities(outcome) - is_true) ** 2, axis=1)

    def accuracy(self, outcome: Result) -> float:
        is_right = self._probabilities(outcome).argmax(axis=1) == outcome.targets
        return float(np.average(is_right, weights=outcome.weights))

    def figures(self, outcome: Result) -> dict[str, float]:
        brier = float(np.average(outcome.losses, weights=outcome.weights))
        return {"brier": brier, "accuracy": self.accuracy(outcome)}

    def _scores(self, outcome: Result) -> NDArray[Any]:
        outputs = outcome.outputs
        return outputs if outputs.shape[1] > 1 else Classes(2).scores(outputs)

    def _probabilities(self, outcome: Result) -> NDArray[Any]:
        fit = self.fit(outcome)
        return softmax(fit.sharpness * self._scores(outcome) + fit.offsets, axis=1)


def _warn_of_rare_classes(sample: Sample, what: str) -> None:
    if (cases := cases_by_class(to_host(sample.rows.labels), sample.groups)).min() < _FEW_CASES:
        warn(
            f"Class {sample.data.classes.tolist()[cases.argmin()]!r} has too few {what} to be held "
            f"out well: {cases.min()}. Its probabilities are rough guesses. Add some, or merge or "
            "drop that class."
        )


def _for_more_rows(
    held_out: CalibrationFit, function: Additive, rows: Block, share: float
) -> CalibrationFit:
    """The folds had only that share of the rows. For the rest, its own training rows count."""
    classes = len(held_out.offsets)
    own = fit_softmax(Classes(classes).scores(outputs_for(function, rows.X)), *rows[1:])
    sharpness = share * held_out.sharpness + (1 - share) * own.sharpness
    offsets = share * held_out.offsets + (1 - share) * own.offsets
    return CalibrationFit.plain(classes, sharpness, offsets)


def _sparse_classifier(function: Additive, fit: CalibrationFit, bench: Bench) -> Mixture:
    """With that calibration folded into the function."""
    data = bench.sample.data
    classes = len(fit.offsets)
    offsets = fit.offsets[1:] - fit.offsets[0] if classes == 2 else fit.offsets
    function = function.rescaled(fit.sharpness, offsets)
    digest = digest_of(function if classes == 2 else _centred_over_classes(function), bench)
    function = keeping_class_shares(digest.function, digest.rows, digest.unknown(len(bench.every)))
    regions, is_inside = regions_of(function, bench.rows)
    favoured = Classes(classes).scores(regions.effects).argmax(axis=1)
    codes = np.r_[np.arange(classes), favoured]
    order = np.lexsort((-np.r_[np.full(classes, 2.0), regions.shares], codes))
    is_member = bench.rows.labels[:, None] == codes
    is_listed = is_member & np.c_[np.ones((len(is_inside), classes), bool), is_inside]
    listing = Listing(np.where(is_listed.any(axis=0), is_listed, is_member), order, regions)
    counts = np.bincount(codes).tolist()
    model = SparseClassifier(
        **sparse_fields(function, digest, listing, bench),
        classes=data.classes,
        labels=data.like_y(np.repeat(data.classes, counts)),
        counts=counts,
        calibration=Calibration(CalibrationFit.plain(classes)),
    )
    return _completed(model, data)


def _centred_over_classes(function: Additive) -> Additive:
    """The same probabilities, with outputs that add up to 0."""

    def centred(values: NDArray[Any]) -> NDArray[Any]:
        return values - values.mean(axis=-1, keepdims=True)

    parts, curves = np.split(function.table, [function.count], axis=1)
    effects = centred(function.effects)
    bias = centred(function.bias)
    return replace(function, table=np.c_[parts, centred(curves)], effects=effects, bias=bias)


def _completed_margin(model: Mixture, data: TrainingData) -> Mixture:
    """With the baseline and the importances."""
    rows = in_memory(data.rows).sample(_IMPORTANCE_ROWS).filled()
    D = model.distance_function(_IMPORTANCE_ROWS)(rows.X)
    weights = to_host(rows.weights)
    assert model.calibration is not None
    means = np.average(to_host(model.logits(D)).astype(float), axis=0, weights=weights)
    model = replace(
        model, calibration=Calibration(model.calibration.fit._replace(mean_logits=means))
    )
    importances = importances_of(to_host(model.contributions(rows.X, D)).astype(float), weights)
    importances = floats_like(model.space.encoding.shared_out(importances), rows.X)
    return _completed(replace(model, importances=importances), data)


def _completed(model: Mixture, data: TrainingData) -> Mixture:
    """From the sample in its space: the shares, the typical cases, and what `reject` needs."""
    rows = in_memory(data.rows)
    codes = model.codes()
    space = model.space
    X, labels, weights = rows.whole()
    sizes = to_host(members_of(model, rows)).sum(axis=0, dtype=float)
    members = (to_host(labels)[:, None] == np.arange(len(model.classes))) * to_host(weights)[
        :, None
    ]
    cells = space.encoding.nearest_cells(space.scaling.undo(X))
    scored = scored_sample(model, data, data.sample_distances(model))
    assert model.calibration is not None
    fit = model.calibration.fit._replace(quantiles=distance_quantiles(scored))
    model = replace(
        model,
        calibration=Calibration(fit),
        class_shares=floats_like(sizes / np.bincount(codes, sizes)[codes], X),
        typical=TypicalCases.of(cells, members.astype(float), space.encoding),
    )
    return with_detector(with_gap_calibration(model, data.sample, scored), data.sample)
