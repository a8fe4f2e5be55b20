"""Classifiers without a labelled cost: given prototypes, or the centre of each class."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array
from lpq._dissimilarities.adapter import ranking
from lpq._metrics.dispatch import choose_route
from lpq._model.labelled import LabelledPrototypes
from lpq._model.space import FeatureSpace
from lpq._training.calibrating import calibrated, with_detector, with_lead_unit
from lpq._training.classification import check_usable, scored_sample, warn_of_unseen_cells
from lpq._training.coordinates import coordinates_around
from lpq._training.costs.quantization import ClassCentres, step_scale
from lpq._training.data import TrainingData
from lpq._training.descent import descend
from lpq._training.objective import Objective
from lpq._training.solvers import Solver
from lpq._training.solvers.lbfgs import lbfgs
from lpq._training.solvers.lloyd import lloyd
from lpq._training.starts.prototypes import cluster_centres, computed_prototypes, given_prototypes

_MAX_ITER = 200  # for centres that have no closed form
_TOLERANCE = 1e-10


_LLOYD_PASSES = 2  # how often Lloyd's solver usually goes over the rows
_LBFGS_PASSES = 20  # how often L-BFGS does


def untrained_classifier(
    space: FeatureSpace, data: TrainingData, prototypes: Any, labels: NDArray[Any]
) -> LabelledPrototypes:
    """The calibrated model with these labels. Without prototypes, it takes the class centres."""
    refit = None
    if prototypes is None:
        warn_of_unseen_cells(data)
        refit = partial(_of_centres, space, labels)
        model = refit(data)
    else:
        name = "prototypes, with one row for each label,"
        W = 1 * given_prototypes(space, prototypes, name, len(labels))  # a copy
        model = _labelled(space, W, labels, data)
    D = data.sample_distances(model)
    check_usable(model, D)
    model = with_lead_unit(model, D, data.sample.whole().weights)
    model = calibrated(model, data, scored_sample(model, data, D), refit)
    return with_detector(model, data.sample)


def _of_centres(
    space: FeatureSpace, labels: NDArray[Any], data: TrainingData
) -> LabelledPrototypes:
    return _labelled(space, space.scaling.undo(_centres(space, data)), labels, data)


def _labelled(
    space: FeatureSpace, W: Array, labels: NDArray[Any], data: TrainingData
) -> LabelledPrototypes:
    return LabelledPrototypes(
        space=space,
        prototypes=W,
        classes=data.classes,
        labels=data.like_y(labels.copy()),
        counts=np.unique(labels, return_counts=True)[1].tolist(),
        order=np.argsort(labels, stable=True).tolist(),
    )


def _centres(space: FeatureSpace, data: TrainingData) -> Array:
    """For each class, the scaled point with the least total dissimilarity to its rows."""
    d = space.dissimilarity
    counts = [1] * len(data.classes)
    route = choose_route(ranking(d)[0], space.like, terms=0)
    W = computed_prototypes(
        space, data.rows, counts, cluster_centres, route, np.random.RandomState(0)
    )
    solver: Solver = partial(lbfgs, is_fresh=False)
    passes = _LBFGS_PASSES
    if d.centroid is not None:
        solver = partial(lloyd, centroid=d.centroid, iterations=_MAX_ITER)
        passes = _LLOYD_PASSES
    coordinates = coordinates_around(W, space)
    objective = Objective(
        rows=data.rows,
        route=choose_route(d, space.like, len(data.rows) * len(counts) * space.n_features * passes),
        metric=space.metric,
        cost=ClassCentres(step_scale(space, coordinates, data.unweighted_sample())),
        coordinates=coordinates,
    )
    steps = solver(objective, objective.start(W, space.metric))
    (V,), _ = descend(steps, objective.cost, max_iter=_MAX_ITER, tol=lambda _: _TOLERANCE)
    return coordinates.prototypes(V)
