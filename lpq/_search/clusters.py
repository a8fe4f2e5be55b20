"""The search of `Clusterer`, and what its winner gets after training."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import floats_like, indices_like, take_rows, to_host
from lpq._model.additive import Additive
from lpq._model.calibration import LEVELS, Calibration, CalibrationFit
from lpq._model.clusters import Clusters
from lpq._model.deferred import Deferred
from lpq._model.gaps import GapFit
from lpq._model.likelihoods import Classes
from lpq._model.profiles import Profiles
from lpq._model.typical import TypicalCases
from lpq._printing import Table
from lpq._rows.agreement import recovery
from lpq._rows.blocks import sample_positions
from lpq._rows.source import ArrayRows, Block
from lpq._search.cluster_counts import ClusterBench, CountCandidate, chosen_count, log_loss
from lpq._search.functions import outputs_for
from lpq._search.plan import SearchPlan
from lpq._table.extrapolation import within_range
from lpq._training.additive.digest import Digest, whole_effects
from lpq._training.additive.regions import regions_of
from lpq._training.additive.term import term_of
from lpq._training.calibrating import with_detector
from lpq._training.data import TrainingData
from lpq._training.latent.expectation import LatentClasses
from lpq._training.latent.growth import likeliest
from lpq._training.latent.lines import FEW_VALUES, value_counts
from lpq._training.sample import halved_sample

_LEAST_WON = 0.65
_DESCRIBED_CELLS = 2**22


def search(
    plan: SearchPlan, data: TrainingData, groups: NDArray[Any] | None, count: int | None
) -> tuple[Clusters, Table]:
    """The model of so many clusters, or of the number that held-out rows choose, and the trials."""
    if (term := term_of(data.space.dissimilarity)) is None:
        raise ValueError(
            f"{data.space.requirements} compares whole rows, but Clusterer weighs each column. "
            "Choose a sum of terms, such as 'lp' with a finite p or 'huber', or use KMeans."
        )
    if count is not None and count > len(data.rows):
        raise ValueError(
            f"n_clusters={count} is more than X has rows: n_samples={len(data.rows)}. Lower it."
        )
    if groups is None and value_counts(to_host(data.sample.whole().X)).max() <= FEW_VALUES:
        groups = np.arange(len(data.rows))  # equal rows of so coarse a table are no copies
    sample = halved_sample(data, groups, plan.seed)
    bench = ClusterBench(sample, term, plan.seed)
    trials = Table()
    with plan.contest(sample, log_loss) as contest:
        if count is None:
            best, by_half = chosen_count(contest, bench)
            trials = contest.trials(best, CountCandidate.settings, lambda _: {})
        else:
            contest.outcome(best := CountCandidate(bench, count))
            by_half = [best] * len(sample.held_out)
    starts = [np.eye(best.count)[labels] for labels in best.labels]
    model = likeliest(bench.whole.lines, [bench.whole.model(best.count).memberships, *starts])
    model = _by_size(bench.whole.with_sharp_borders(model) if _has_vague_cluster(model) else model)
    labels = model.memberships.argmax(axis=1)
    count = len(model.log_shares)
    found = [recovery(labels, own.labels[half], count) for half, own in enumerate(by_half)]
    stability = np.mean(found, axis=0) if count > 1 else np.ones(1)
    return _clusters(model, stability, bench, data), trials


def _has_vague_cluster(model: LatentClasses) -> bool:
    """One that the likelihood has no use for wins few of the rows that it has a part in."""
    own = model.memberships
    wins = own * (own.argmax(axis=1)[:, None] == np.arange(own.shape[1]))
    return bool((wins.sum(axis=0) < _LEAST_WON * own.sum(axis=0)).any())


def _by_size(model: LatentClasses) -> LatentClasses:
    """The largest cluster comes first, and one without rows is dropped."""
    sizes = np.bincount(model.memberships.argmax(axis=1), minlength=len(model.log_shares))
    order = np.argsort(-sizes, stable=True)[: np.count_nonzero(sizes)]
    if len(order) < len(sizes):
        warn(f"The rows of X differ too little for {len(sizes)} clusters. It gets {len(order)}.")
    return model._replace(
        table=model.table[:, order],
        log_shares=model.log_shares[order],
        memberships=model.memberships[:, order],
    )


def _as_log_odds(function: Additive) -> Additive:
    """With the outputs of a classifier, and curves of mean 0 over the training rows."""
    count = len(function.bias)
    contrasts = np.array([[-1.0], [1.0]]) if count == 2 else np.eye(count) - 1 / count
    table = function.table @ contrasts
    owners = function.knots.owners
    means = np.zeros((len(function.knots.columns), contrasts.shape[1]))
    np.add.at(means, owners, function.shares[:, None] * table)
    return replace(
        function,
        table=table - means[owners],
        effects=function.effects @ contrasts,
        bias=function.bias @ contrasts + means.sum(axis=0),
    )


def _clusters(
    latent: LatentClasses, stability: NDArray[Any], bench: ClusterBench, data: TrainingData
) -> Clusters:
    """Its sizes and medians are those of all rows, or in a very large table of many."""
    space = data.space
    count = len(latent.log_shares)
    function = _as_log_odds(bench.columns.function(latent, bench.whole.lines.knots, bench.X))
    rows = Block(bench.X, latent.memberships.argmax(axis=1), np.ones(len(bench.X)))
    some = sample_positions(len(data.rows), max(_DESCRIBED_CELLS // space.n_features, len(rows.X)))
    cells = to_host(space.without_wild_cells(take_rows(data.table.values, some))).astype(float)
    scaled = to_host(space.scaling(floats_like(cells, space.like))).astype(float)
    labels = Classes(count).scores(outputs_for(function, scaled)).argmax(axis=1)
    typical = TypicalCases.of(cells, np.eye(count)[labels], space.encoding)
    model = Clusters(
        space=space,
        prototypes=within_range(space.moments, floats_like(typical.cells, space.like)),
        function=function.with_arrays(lambda array: floats_like(array, space.like)),
        learned=[],
        regions=regions_of(function, rows)[0],
        effects=whole_effects(function, rows),
        unknown=0 * space.like,
        importances=floats_like(Digest(function, rows).importances, space.like),
        classes=np.arange(count),
        labels=indices_like(np.arange(count), space.like),
        counts=[1] * count,
        calibration=Calibration(CalibrationFit.plain(count)._replace(quantiles=1 + 0 * LEVELS)),
        gap_calibration=Deferred(GapFit.default(count)._replace(shares=typical.shares)),
        class_shares=floats_like(np.ones(count), space.like),
        typical=typical,
        profiles=Profiles.of(cells, labels, count, space.encoding),
        sizes=np.bincount(labels, minlength=count),
        stability=stability,
    )
    members = bench.sample.rows._replace(labels=indices_like(rows.labels, space.like))
    return with_detector(model, ArrayRows(members, has_gaps=members.has_gaps()))
