"""Whether the parts of a loaded model fit each other. Checksums miss a file that was edited."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._dissimilarities.declarations import Requirements
from lpq._estimators.base import Estimator, fitted_of, is_fitted
from lpq._estimators.relational import RelationalLVQ
from lpq._metrics.routes import ArrayRoute
from lpq._model.additive import Additive
from lpq._model.clusters import Clusters
from lpq._model.hazards import SparseHazards
from lpq._model.items import Items
from lpq._model.labelled import LabelledPrototypes
from lpq._model.mixture import Mixture
from lpq._model.neighbors import Neighbors, Voters
from lpq._model.novelty import Novelty
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.quantities import COVERAGE, Quantities, SparseRegression
from lpq._model.retired.local_linear import LocalLinear
from lpq._model.retired.subtypes import Subtypes
from lpq._model.sparse import Sparse
from lpq._table.census import Census
from lpq._table.encoding import Encoding
from lpq._table.matrices import InputTable

_PROBED_ROWS = 4  # of a neighbour classifier


def probe(estimator: Estimator) -> NDArray[Any]:
    """A few distances that depend on the prototypes, scaling, metric and dissimilarity."""
    if not is_fitted(estimator) or isinstance(model := fitted_of(estimator).model, Items):
        return np.empty(0)
    W = model.rows[:_PROBED_ROWS] if isinstance(model, Neighbors) else model.scaled
    with np.errstate(all="ignore"):
        X = (W[:2] + W[-1]) / 1.9  # near the prototypes, and on no midpoint
        return model.space.metric.forward(ArrayRoute(model.space.dissimilarity), X, W).distances


def check_coherent(estimator: Estimator) -> None:
    """Raise, with an error of any kind, unless the model has all that it takes to predict."""
    if not is_fitted(estimator):
        return
    model = fitted_of(estimator).model
    width = estimator.n_features_in_
    D = probe(estimator)
    if isinstance(model, Items):
        _check_items(model, estimator)
        return
    space = model.space
    encoding = space.encoding
    _require("the encoding", len(encoding.names or range(width)) == encoding.width == width)
    _require(
        "the encoding", all(0 <= j < width and c.is_valid for j, c in encoding.special.items())
    )
    _check_census(space.census, encoding)
    width = encoding.n_features
    for name, part in space.scaling.vectors().items():
        _check_floats(f"the scaling's {name}", part, width)
    if (warp := space.scaling.warp) is not None:
        for part in warp.knots, warp.values:
            _check_floats("the warp", part, max(len(warp.knots), 2), width)
            _require("the warp", (np.diff(part, axis=0) >= 0).all())
    for name, part in space.moments._asdict().items():
        _check_floats(f"the columns' {name}", part, width)
    _check_floats("the columns' resolutions", space.resolutions, width)
    _require("the columns' kurtosis", (space.moments.kurtosis >= 0).all())
    for end in (*space.seen, *(space.fences or ())):
        _require("the fences", end.shape == (width,) and end.dtype.kind == "f")
    _require("the scale", (space.scaling.scale > 0).all())
    _require("the metric", D.dtype.kind == "f")
    _require("the dissimilarity", isinstance(space.requirements, Requirements))
    if isinstance(model, Neighbors):
        _check_rows(model, width)
        return
    count = sum(model.class_counts)
    _check_floats("the prototypes", model.prototypes, count, width)
    _require("the metric", D.shape[1] == count)
    if isinstance(model, Novelty):
        _check_novelty(model, width)
    if isinstance(model, Sparse):
        _check_sparse(model)
    if isinstance(model, Quantities):
        _check_quantities(model, estimator)
    if isinstance(model, Mixture):
        _check_mixture(model, estimator)
    if isinstance(model, LabelledPrototypes):
        classes = len(model.counts)
        _require("the classes", model.classes.shape == (classes,))
        _require("the labels", np.array_equal(model.labels, model.host_labels()))
        _require("sigma", not hasattr(estimator, "sigma") or (model.sigma or 0) > 0)
        if (novelty := model.novelty) is not None:
            _check_novelty(novelty, novelty.space.n_features)
        _check_floats("the calibration", model.baseline(), 1 if classes == 2 else classes)
        for has_gaps in False, True:
            P = model.probabilities(_distances(model, has_gaps))
            _check_floats("the calibration", P, 2, classes)


def _check_census(census: Census, encoding: Encoding) -> None:
    shapes = {each.shape for each in (census.means, census.deviations, census.missing)}
    _require("the census", shapes == {(encoding.width,)} and census.rows > 0)
    _require("the census", census.typical(encoding).shape == census.usual()[0].shape in shapes)
    _require("the census", all(0 <= j < encoding.width for own in census.dummies for j in own))
    if census.marks.is_known:
        census.marks.are_among(census.quantiles)


def _distances(model: Prototypes, has_gaps: bool) -> Distances:
    """Of two rows, whose gaps have no effect but on how much of them is known."""
    with np.errstate(all="ignore"):
        D = model.distance_function(2, has_gaps)(model.scaled[[0, -1]])
    return D._replace(known=np.array([1.0, 0.1], D.values.dtype)) if has_gaps else D


def _check_sparse(model: Sparse) -> None:
    count, width = model.prototypes.shape
    function = model.function
    _check_function(function, width)
    outputs = len(function.bias)
    learned = function.count
    _require(
        "the prototypes",
        len(set(model.learned) & set(range(count))) == len(model.learned) == learned,
    )
    _check_floats("the effects", model.effects, len(function.table), outputs)
    _check_floats("the unknown gaps", model.unknown, width)
    shapes = *[(learned,)] * 3, (learned, outputs), (len(function.knots.columns), learned)
    _require("the regions", tuple(each.shape for each in model.regions) == shapes)


def _check_function(function: Additive, width: int) -> None:
    """The kernels trust every line that the knots give."""
    knots = function.knots
    for part in knots.numbers, knots.sizes, knots.levels, knots.counts:
        _require("the knots", part.ndim == 1 and part.dtype.kind == "i" and (part >= 0).all())
    _require(
        "the knots",
        0 < len(set(knots.columns)) == len(knots.columns) and knots.columns.max() < width,
    )
    _check_floats("the knots", knots.points, len(knots.numbers), knots.points.shape[1])
    _check_floats("the knots", knots.ranks, 2, len(knots.levels))
    _require(
        "the knots",
        knots.sizes.shape == knots.numbers.shape and knots.counts.shape == knots.levels.shape,
    )
    _require("the knots", ((knots.sizes >= 2) & (knots.sizes <= knots.points.shape[1])).all())
    _require("the knots", (np.diff(knots.points) >= 0).all() and knots.counts.all())
    count, outputs = function.effects.shape
    _check_floats("the table", function.table, len(knots.owners), count + outputs)
    _check_floats("the lines' shares", function.shares, len(knots.owners))
    _check_floats("the reaches", function.reaches, count)
    _check_floats("the effects", function.effects, count, outputs)
    _check_floats("the bias", function.bias, outputs)


def _check_mixture(model: Mixture, estimator: Estimator) -> None:
    count, width = model.prototypes.shape
    _check_floats("the prototypes' shares", model.class_shares, count)
    if model.row_means is not None:
        _check_floats("the rows' means", model.row_means, count, width)
    _check_floats("the importances", model.importances, width)
    if isinstance(model, Subtypes):
        _check_floats("the biases", model.biases, count)
        _check_floats("the terms of gaps", model.gap_terms, count, width)
    if model.prices is not None:
        _check_floats("the prices", model.prices, *[len(model.classes)] * 2)
    if isinstance(model, Clusters):
        _check_floats("the stability", model.stability, count)
        _require("the sizes", model.sizes.shape == (count,) and model.assignments.ndim == 1)
    _require("the choice", str(estimator) and isinstance(estimator.trials_, dict))


def _check_novelty(model: Novelty, width: int) -> None:
    _check_floats("the prototypes", model.prototypes, len(model.prototypes), width)
    _check_floats("the shares of gaps", model.gap_shares, width)
    _check_floats("the reaches", model.reaches, len(model.prototypes))
    _require("the reaches", (model.reaches > 0).all())
    table = InputTable(model.prototypes[:1], None)
    _check_floats("the metric", model.from_distances(table, model.scores), 1)
    _check_held_out(model.held_out)


def _check_quantities(model: Quantities, estimator: Estimator) -> None:
    count, width = model.prototypes.shape
    for name in "values", "shares":
        _check_floats(f"the prototypes' {name}", getattr(model, name), count)
    _check_floats("the importances", model.importances, width)
    if isinstance(model, SparseRegression):
        _check_function(model.noise.sizes, width + 1)
        _check_floats("the noise", model.noise.doubts, len(model.function.table))
        _check_held_out(model.noise.below)
        _check_held_out(model.noise.above)
    if isinstance(model, LocalLinear):
        _check_floats("the biases", model.biases, count)
        _check_floats("the slopes", model.slopes, count, width)
        _check_floats("the centre", model.centre, width)
        _check_floats("the whitening", model.completed(np.nan * model.scaled), count, width)
        _check_held_out(model.errors)
    rows = InputTable(model.prototypes, None)
    if isinstance(model, SparseHazards):
        _check_floats("the times", model.times, steps := max(len(model.times), 1))
        _check_floats("the baseline", model.hazards, steps)
        _require("the curves", model.curves.shape == (count, steps))
    else:
        _check_floats("the noise", model.intervals(rows, COVERAGE), count, 2)
    _require("the choice", str(estimator) and isinstance(estimator.trials_, dict))


def _check_held_out(held_out: Any) -> None:
    for part, sign in zip(held_out, (1, -1), strict=True):
        _check_floats("the held-out scores", part, max(len(held_out.scores), 1))
        _require("the held-out scores", part.min() >= 0 and (sign * np.diff(part) >= 0).all())


def _check_items(model: Items, estimator: Estimator) -> None:
    _check_voters(model)
    _check_floats("the dtype", model.like, 1)
    ends = np.r_[-1, model.positions, model.count]
    _require("the items", ends.dtype.kind == "i" and (np.diff(ends) > 0).all())
    _require("the items", model.count == estimator.n_features_in_)
    _require("the items", len(model.names or model.codes) == len(model.codes) == len(ends) - 2)
    if (mixtures := model.mixtures) is not None:
        _require("the mixtures", np.isin(mixtures.members, range(len(model.codes))).all())
        _check_floats("the mixtures", mixtures.weights, *mixtures.members.shape)
        _check_floats("the mixtures", mixtures.spreads, len(mixtures.members))
    if isinstance(estimator, RelationalLVQ):
        P = estimator.predict_proba(np.ones((1, model.count)))
        _check_floats("the calibration", P, 1, len(model.classes))


def _check_voters(model: Voters) -> None:
    codes = model.codes
    _require("the rows' classes", codes.ndim == 1 and codes.dtype.kind == "i")
    _require("the rows' classes", 0 <= codes.min() <= codes.max() < len(model.classes))
    _require("the classes", np.array_equal(model.labels, model.classes))


def _check_rows(model: Neighbors, width: int) -> None:
    _check_voters(model)
    codes = model.codes
    _require("the rows", model.rows.shape == (len(codes), width) and model.rows.dtype.kind == "f")
    like = model.space.metric.project(model.rows[:1])
    _require("the projected rows", model.projected.shape == (len(codes), like.shape[1]))
    _require("the projected rows", model.projected.dtype == like.dtype)
    _require("the gaps", model.has_gaps or not np.isnan(model.projected).any())


def _check_floats(name: str, array: Any, *shape: int) -> None:
    _require(name, array.shape == shape and array.dtype.kind == "f" and np.isfinite(array).all())


def _require(name: str, holds: Any) -> None:
    if not holds:
        raise ValueError(f"the rest of the model does not fit {name}")
