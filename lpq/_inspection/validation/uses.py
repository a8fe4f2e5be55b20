"""What one run's model makes of each column, beside the direction that the data has."""

from dataclasses import replace
from typing import Any, NamedTuple

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, floats_like, nonzero_or_one, to_host
from lpq._estimators.base import screened_table
from lpq._inspection.explanation.description import (
    contexts,
    described,
    sampled_contributions,
    unweighted,
)
from lpq._inspection.explanation.effects import Curves
from lpq._inspection.pipelines import Columns, FittedPipeline
from lpq._inspection.validation.folds import LabelledTable
from lpq._model.space import FeatureSpace
from lpq._model.supervised import importances_of
from lpq._rows.centroids import group_sums
from lpq._rows.source import Block
from lpq._table.encoding import Encoding
from lpq._table.moments import column_moments
from lpq._training.spectrum import TOLERANCE


class RunFindings(NamedTuple):
    """What a run's model says of its features. It keeps neither the model nor rows."""

    columns: Columns
    prototypes: NDArray[Any]  # and their z-scores, stacked
    labels: NDArray[Any]  # prototypes of one label may be paired with each other
    units_after: str | None
    has_smooth_rows: bool
    importances: NDArray[Any]
    relevances: NDArray[Any] | None
    eigenvalues: NDArray[Any] | None
    curves: Curves
    directions: NDArray[Any]  # each class's mean, in z-scores, for each one-hot feature
    uses: NDArray[Any]  # in the same shape
    keys: list[tuple[int, Any]]  # of those: the position among the kept columns, and the level


def run_findings(
    pipeline: FittedPipeline, rows: Any, data: LabelledTable, train: NDArray[Any]
) -> RunFindings:
    """`rows` are those at the positions `train`, as the last step gets them."""
    model = pipeline.model
    space = pipeline.model.space
    columns = pipeline.columns(data.X)
    X = screened_table(pipeline.final, rows).values
    found = described(pipeline, columns.kept_names, X, TOLERANCE)
    directions, keys = directions_in(space, X, data, train)
    uses = np.full(directions.shape, np.nan)
    known = np.zeros(1, int)
    labels = found.prototype_labels
    if "labels" in model.offers:
        known = np.searchsorted(data.classes, to_host(pipeline.final.classes_))
    else:
        labels = 0 * labels
    sample, contributions = sampled_contributions(model, X)
    sizes = np.bincount(data.codes[train], minlength=len(data.classes))[known]
    uses[known] = _uses(space.encoding, sample, contributions, sizes)
    importances = found.importances
    if importances is None:
        importances = importances_of(contributions, np.ones(len(sample)))
    with np.errstate(all="ignore"):
        curves = Curves(pipeline, contexts(space, X))
    return RunFindings(
        columns=columns,
        prototypes=np.stack([found.prototypes, found.prototype_z_scores]),
        labels=labels,
        units_after=found.units_after,
        has_smooth_rows=space.census.is_smooth,
        importances=importances,
        relevances=found.relevances,
        eigenvalues=found.eigenvalues,
        curves=curves,
        directions=directions,
        uses=uses,
        keys=keys,
    )


def directions_in(
    space: FeatureSpace, X: Array, data: LabelledTable, train: NDArray[Any]
) -> tuple[NDArray[Any], list[tuple[int, Any]]]:
    """Each class's mean in z-scores, or the correlations with y, and the `feature_keys` of those.

    X holds the rows at the positions `train`, in that space. They count by their weights.
    """
    one_hot = space.with_one_hot(unweighted(space.scaling(X)))
    X = one_hot.encoding.features_from(space.encoding, X)
    fences = one_hot.fences
    rows = unweighted(X, data.codes[train])
    xp = array_namespace(X)
    classes = len(data.classes)
    weights = np.ones(len(train)) if data.weights is None else data.weights[train]
    rows = replace(rows, data=rows.data._replace(weights=floats_like(weights / weights.mean(), X)))
    mean, deviation, *_ = column_moments(rows, fences)
    factors = floats_like(np.c_[data.outcome.leanings(train, weights), weights / weights.mean()], X)
    rows = replace(rows, data=rows.data._replace(weights=factors))

    def sums(block: Block) -> tuple[Array, Array]:
        cells = block.X if fences is None else xp.where(fences.excludes(block.X), np.nan, block.X)
        members = xpx.one_hot(block.labels, classes, dtype=X.dtype) * block.weights[:, 1:]
        return group_sums((cells - mean) * block.weights[:, :1], members, True)

    offsets, counts = map(to_host, rows.total(sums, classes))
    spread = to_host(deviation)
    means = offsets / np.where(counts > 0, counts, np.nan)
    return means * (spread > 0) / nonzero_or_one(spread), one_hot.encoding.feature_keys


def _uses(
    ranked: Encoding, X: NDArray[Any], found: NDArray[Any], shares: NDArray[Any]
) -> NDArray[Any]:
    """For each class and one-hot feature: how its column's contribution rises with the feature.

    Both are in standard deviations: the contribution in those of all contributions together. It is
    to the class's lead over the average class, by these shares. A regression has one class.
    """
    if len(shares) > 1:
        found = np.concatenate([0 * found[:, :, : len(shares) - found.shape[2]], found], axis=2)
        found -= np.average(found, axis=2, weights=shares, keepdims=True)
    found = found - found.mean(axis=0)
    encoding = ranked.with_one_hot()
    features = np.ma.masked_invalid(encoding.features_from(ranked, X))
    features = features / nonzero_or_one(np.abs(features.filled(0)).max(axis=0))
    features = (features - features.mean(axis=0)).filled(0)
    products = np.einsum("cif,if->cf", encoding.by_feature(found.transpose(2, 0, 1)), features)
    sizes = np.outer(np.linalg.norm(found.sum(axis=1), axis=0), np.linalg.norm(features, axis=0))
    return products / nonzero_or_one(sizes)
