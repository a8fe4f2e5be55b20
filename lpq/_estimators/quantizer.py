"""What k-means, neural gas and the map share: scikit-learn's conventions for clusterers."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from lpq._arguments import check_count
from lpq._arrays import Array, to_host, weighted_total
from lpq._estimators import attributes
from lpq._estimators.arguments import Arguments
from lpq._estimators.base import Estimator, fitted_of, prototypes_of
from lpq._estimators.plans import is_given_by_p, neighborhood, space_plan, start_plan, whole_plan
from lpq._estimators.solver_plans import GRADIENT_SOLVERS
from lpq._estimators.space_arguments import SpaceArguments
from lpq._estimators.training_arguments import TrainingArguments
from lpq._table.labels import warn_if_misaligned
from lpq._table.reading import filled_rows
from lpq._table.weights import row_weights
from lpq._training.clustering import Clustering
from lpq._training.costs.plans import QuantizationPlan
from lpq._training.metric_plans import MetricPlan
from lpq._training.plan import Plan
from lpq._training.starts.prototypes import Initialiser, principal_plane, random_rows, spread_rows

_ROW_STARTS: dict[str, Initialiser] = {"k-means++": spread_rows, "random": random_rows}


@dataclass(kw_only=True, eq=False, repr=False)
class Quantizer(
    TrainingArguments,
    SpaceArguments,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    ClusterMixin,
    Estimator,
):
    """An estimator that holds `Prototypes` without labels.

    Parameters
    ----------
    n_clusters : int
        The number of centres.
    init : {"k-means++", "random"} or array of shape (n_clusters, n_features)
        Where the centres start: at rows that lie far apart, at random rows, or as given, in the
        units of X.
    solver : {"auto", "lloyd", "lbfgs", "waypoint", "adam", "sgd"}
        "auto" takes Lloyd's steps if the dissimilarity declares a centroid, as exact l_1 and
        squared l_2 do, and L-BFGS on the same cost if not.
    learning_rate : float or "auto"
        For "sgd", the share of the way to a row that its centre goes at first; "auto" is 0.1, as
        for "adam".

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        `prototypes_` by scikit-learn's name.
    labels_ : array of shape (n_rows,)
        The nearest centre of each training row, or -1 for an empty row of a frame.
    inertia_ : float
        The weighted sum of the training rows' `distances` to their nearest centres.
    cost_history_ : array of shape (n_iter_ + 1,)
        The mean cost at the start and after each iteration, times a constant that frees `tol` from
        the units.
    """

    n_clusters: Any = field(default=8, kw_only=False)
    smoothing: str = "exact"
    init: Any = "k-means++"
    solver: str = "auto"

    _drops_wild_cells: ClassVar[bool] = False  # a far row has a nearest centre all the same

    prototypes_ = cluster_centers_ = attributes.PROTOTYPES
    labels_ = attributes.field_of("state", "assignments")
    inertia_ = attributes.field_of("state", "inertia")
    cost_history_ = attributes.COSTS

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on a table, as `GLVQ.fit` does. `y` is there for pipelines, and is not used."""
        kept = filled_rows(X, None)
        self._train(X, None, sample_weight)
        if kept is not None:  # an empty row is left out, but keeps its place
            fitted = fitted_of(self)
            labels = np.full(X.shape[0], -1)
            labels[kept] = self.labels_
            self._keep(replace(fitted, state=replace(fitted.state, assignments=labels)))  # type: ignore[type-var]
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Make one stochastic pass over a batch, as `GLVQ.partial_fit` does. "auto" is "sgd"."""
        return self._train(X, None, sample_weight, is_batch=True)

    def predict(self, X: Any) -> Array:
        """The index of each row's nearest centre."""
        return self._apply("predict", X, prototypes_of(self).predict)

    def distances(self, X: Any) -> Array:
        """The dissimilarity of each row to each centre, after scaling."""
        return self._apply("distances", X, prototypes_of(self).distances)

    def transform(self, X: Any) -> Array:
        """The `distances` to the centres. Under `p` they are rooted, as in scikit-learn."""
        model = prototypes_of(self)
        is_rooted = is_given_by_p(model.space.requirements.name)
        power = 1 / model.space.dissimilarity.growth if is_rooted else 1.0
        return self._apply("transform", X, lambda table: model.distances(table) ** power)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The negative of `inertia_` on these rows."""
        warn_if_misaligned(X, sample_weight=sample_weight)
        errors = to_host(self._apply("score", X, prototypes_of(self).least_distances))
        return -weighted_total(row_weights(sample_weight, len(errors)), errors)

    @property
    def _n_features_out(self) -> int:
        """For scikit-learn's `get_feature_names_out`."""
        return self.prototypes_.shape[0]


def quantizer_plan(arguments: Arguments, grid: NDArray[Any] | None = None) -> Plan:
    """The plan of k-means, of neural gas if there is a neighbourhood, or of a map on that grid."""
    solvers: tuple[str, ...] = ("auto", "lloyd", *GRADIENT_SOLVERS)
    starts = _ROW_STARTS
    update_rule = None
    if grid is not None:
        starts = {"pca": partial(principal_plane, grid), **starts}
        solvers = ("auto", "lloyd", "adam", "sgd")
        update_rule = "Kohonen's map"
    start = start_plan(arguments, starts)
    cost = QuantizationPlan(neighborhood=neighborhood(arguments))
    task = Clustering(
        count=check_count("n_clusters", arguments["n_clusters"]) if grid is None else len(grid),
        grid=grid,
        starts_at_rows=start.method in _ROW_STARTS.values(),
        warns_of_idle=cost.neighborhood is None,
    )
    why = "without labels it would run to whatever makes all distances small"
    return whole_plan(
        arguments,
        space=space_plan(arguments, keeps_units=True, cannot_learn=why),
        task=task,
        metric=MetricPlan(),
        cost=cost,
        start=start,
        solvers=solvers,
        update_rule=update_rule,
    )
