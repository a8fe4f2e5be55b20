"""From rows and a few settings to a `LocalLinear`."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    nonzero_or_one,
    read,
    take_rows,
    to_host,
)
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.declarations import allowed
from lpq._dissimilarities.lp import Lp
from lpq._forks import cached_property
from lpq._metrics.dispatch import choose_route, lp_form
from lpq._metrics.metrics import Metric
from lpq._metrics.routes import ArrayRoute
from lpq._metrics.whitening import Whitening
from lpq._model.local_linear import LocalLinear
from lpq._model.space import FeatureSpace
from lpq._rows.source import ArrayRows, Block, RowSource
from lpq._table.scaling import Fences
from lpq._training.coordinates import coordinates_around, without_zeros
from lpq._training.covariance import Covariance, deviations, likeliest_shrinkage
from lpq._training.data import distances_of
from lpq._training.initialisation import cluster_centres
from lpq._training.regression.gates import Gates, gates_by, local_relevances, squared_gates
from lpq._training.regression.objective import SquaredError
from lpq._training.regression.ridge import Ridge
from lpq._training.regression.warps import learned_warp
from lpq._training.selection.sample import sides_of
from lpq._training.solvers.orthant import settled_minimum

_ITERATIONS, _SETTLED = 80, 5e-4  # the most, and the fall of the cost that ends them sooner
_IDLE = 0.003  # the share of the rows below which a prototype is dropped
_FIXED_SHARPNESS = 3.0  # over the mean distance, where no relevances can grow
_RANK, _FOLDS = 64, 3  # of the covariance that fills gaps


class Candidate(NamedTuple):
    """The settings of one model."""

    warps: bool
    prototypes: int
    strength: float = 1.0  # of the penalties on all that makes prototypes differ
    sparse: bool = False  # whether the slopes of idle columns are driven toward 0
    ridge: float = 1.0  # a factor on the penalty that leaving out single rows suggests


@dataclass(frozen=True)
class Trainer:
    """What all candidates share that have the same rows and the same warp."""

    space: FeatureSpace  # with the warp
    rows: Block  # through it, with any gaps
    seed: int

    @staticmethod
    def of(space: FeatureSpace, rows: Block, warps: bool, seed: int) -> "Trainer":
        if not warps:
            return Trainer(space, rows, seed)
        warp = learned_warp(space, rows)
        space = replace(space, scaling=replace(space.scaling, warp=warp))
        return Trainer(space, rows._replace(X=warp(rows.X)), seed)

    @cached_property
    def covariance(self) -> Covariance:
        return Covariance.of(self.rows, 1 / nonzero_or_one(deviations(self.rows)), _RANK)

    @cached_property
    def whitening(self) -> Whitening:
        count, fit = self.rows.X.shape[0], self.covariance
        folds = [np.arange(i, count, _FOLDS) for i in range(_FOLDS)] if count > _FOLDS else []
        sides = (sides_of(self.rows, held) for held in folds)
        trials = [(Covariance.of(kept, fit.factors, _RANK), held) for kept, held in sides]
        return fit.whitening(fit.precisions(likeliest_shrinkage(trials)))

    def completed(self, X: Array) -> Array:
        """Warped rows as the model will fill them."""
        xp = array_namespace(X)
        if not xp.any(xp.isnan(X)):
            return X
        return self.space.scaling.within_warp(self.whitening.completed(X, self.covariance.mean))

    @cached_property
    def complete(self) -> Block:
        return self.rows._replace(X=self.completed(self.rows.X))

    @cached_property
    def ridge(self) -> Ridge:
        return Ridge.of(self.complete)

    @cached_property
    def sparse_ridge(self) -> Ridge:
        return self.ridge.focused(self.complete)

    def model(self, candidate: Candidate, every: RowSource | None = None) -> LocalLinear:
        """Trained on these rows, or from their start on `every` row. It cannot fill gaps yet."""
        space, ridge = self.space, self.sparse_ridge if candidate.sparse else self.ridge
        rows = ArrayRows(self.complete) if every is None else every
        xp, has_relevances = (
            array_namespace(space.like),
            "relevances" in allowed(space.dissimilarity),
        )
        theta = self._first_theta(ridge) if has_relevances else xp.ones_like(space.like)
        W, gates = self._first_prototypes(candidate.prototypes, theta), self._gates(rows, candidate)
        D = gates(self.complete.X, self._inside(ridge.centre[None, :]), theta[None, :])[0]
        mean = read(self.complete.weights @ D[:, 0]) / ridge.rows
        coordinates = coordinates_around(W, space)
        error = SquaredError(
            rows=rows,
            ridge=replace(ridge, penalty=candidate.ridge * ridge.penalty),
            gates=gates,
            sharpness=(1.0 if has_relevances else _FIXED_SHARPNESS) / (mean if mean > 0 else 1.0),
            coordinates=coordinates,
            start=coordinates.of(W),
            ends=self._ends,
            strength=candidate.strength,
        )
        x = error.first(theta)
        if candidate.prototypes > 1 or every is not None:
            x = settled_minimum(error, xp.zeros_like(x), x, _ITERATIONS, _SETTLED)
        own = error.parameters(x)
        W, theta, slopes = error.parts(own)
        every_prototype = np.arange(W.shape[0])

        def of_those(kept: NDArray[Any]) -> LocalLinear:
            metric = local_relevances(take_rows(theta, kept)) if has_relevances else Metric()
            values = own.intercepts + xp.sum(slopes * (W - ridge.centre), axis=1)
            return LocalLinear(
                space=replace(space, metric=metric),
                prototypes=space.scaling.undo(take_rows(W, kept)),
                values=take_rows(values, kept),
                slopes=take_rows(slopes, kept),
                biases=take_rows(own.biases, kept),
                sharpness=error.sharpness,
                centre=ridge.centre,
                whitening=None,
            )

        whole = of_those(every_prototype)
        order = np.argsort(to_host(whole.values), stable=True)
        return of_those(order[to_host(shares_of(whole, self.complete))[order] >= _IDLE])

    def _first_theta(self, ridge: Ridge) -> Array:
        """Half of the relevance is spread evenly, and half follows the ridge regression."""
        sizes = np.abs(ridge.slopes()) * to_host(deviations(self.complete))
        relevances = (1 + sizes / (sizes.mean() or 1)) / 2 * to_host(self.space.scaling.used)
        return floats_like(np.sqrt(relevances), self.space.like)

    def _first_prototypes(self, count: int, theta: Array) -> Array:
        rows, random = self.complete, np.random.RandomState(self.seed)
        stretched = rows._replace(X=rows.X * theta)
        centres = cluster_centres(stretched, count, ArrayRoute(Lp(2)), 0.0, random, restarts=1)
        return self._inside(centres / nonzero_or_one(theta))

    def _inside(self, W: Array) -> Array:
        return without_zeros(W, self.space.typical_sizes())

    @cached_property
    def _ends(self) -> Fences:
        """The range. A column that must stay positive is kept so by its coordinates."""
        xp, space = array_namespace(self.space.like), self.space
        low, high = (space.scaling(end) for end in (space.moments.low, space.moments.high))
        return Fences(low, xp.maximum(high, self._inside(low)))

    def _gates(self, rows: RowSource, candidate: Candidate) -> Gates:
        d = ranking(self.space.dissimilarity)[0]
        if (form := lp_form(d)) is not None and form.p == 2 and not form.root:
            return squared_gates
        terms = len(rows) * candidate.prototypes * self.space.n_features * _ITERATIONS
        route = choose_route(d, self.space.like, terms)
        return gates_by(route, "relevances" in allowed(self.space.dissimilarity))


def shares_of(model: LocalLinear, rows: Block) -> Array:
    """Each prototype's mean weight in the predictions for these complete rows."""
    gates = model.gates(distances_of(ArrayRows(rows), model))
    return rows.weights @ gates / array_namespace(gates).sum(rows.weights)
