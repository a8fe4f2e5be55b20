"""k-means, neural gas and the self-organizing map."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lpq._arguments import check_count, is_auto, warn
from lpq._arrays import Array, as_dtype_of, indices_like, to_host
from lpq._estimators import settings
from lpq._estimators.clusterer import Clusterer
from lpq._estimators.data import Data
from lpq._kernels.route import Route
from lpq._training.costs.quantization import MapRule, Quantization
from lpq._training.initialisation import Start, principal_plane


@dataclass(kw_only=True, eq=False, repr=False)
class KMeans(Clusterer):
    """k-means with any dissimilarity: centres with the least total dissimilarity to their rows.

    For p = 2 it is scikit-learn's k-means, and for p = 1 k-medians.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"} or array of shape (n_clusters, n_features)
    n_init : int or "auto", default="auto"
        How many starts to try. "auto" is 4, or 1 with an array for `init` and in `partial_fit`.
    solver : {"auto", "lloyd", "lbfgs", "waypoint", "adam", "sgd"}, default="auto"
        "auto" takes Lloyd's steps if the dissimilarity declares a centroid, as exact l_1 and
        squared l_2 do, and L-BFGS on the same cost if not.
    max_iter : int, default=300
    learning_rate : float or "auto", default="auto"
        For "sgd", the share of the way to a row that its centre goes at first; "auto" is 0.1, as
        for "adam".
    dissimilarity, p, smoothing, alpha, standardize
        As in `GLVQ`, but `smoothing` is "exact" by default, and an exact l_p works in the units of
        X unless ``standardize=True``.
    warm_start, tol, schedule, batch_size, random_state, verbose, callback
        As in `GLVQ`.

    Attributes
    ----------
    cluster_centers_, prototypes_ : array of shape (n_clusters, n_features)
        In the units of X.
    labels_ : array of shape (n_rows,)
        The nearest centre of each training row.
    inertia_ : float
        The weighted sum of the training rows' `distances` to their nearest centres.
    cost_history_ : array of shape (n_iter_ + 1,)
        The mean of those, times a constant that frees `tol` from the units.
    n_iter_, dissimilarity_, mean_, scale_, n_features_in_, feature_names_in_
        As in `GLVQ`.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.KMeans(n_clusters=2, p=1).fit([[0], [1], [5], [100], [101], [109]])
    >>> sorted(model.cluster_centers_.tolist())
    [[1.0], [101.0]]
    """

    n_init: int | str = "auto"
    max_iter: int = 300

    def _restarts(self) -> int:
        if is_auto(self.n_init):
            return 4 if isinstance(self.init, str) else 1
        return super()._restarts()

    def _cost(self, data: Data, W: Array, route: Route, resumes: bool) -> Quantization:
        return Quantization(self._full_step(data, resumes))

    def _finish(self, data: Data, *, is_batch: bool, is_last: bool) -> Self:
        found = self._assign(data)
        if is_last and not is_batch and self.max_iter and found < self.n_clusters:
            warn(
                f"Only {found} of n_clusters={self.n_clusters} centres have rows. X may have too "
                "few different rows: lower it.",
                ConvergenceWarning,
            )
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class NeuralGas(Clusterer):
    """Neural gas (Martinetz, Berkovich and Schulten 1993): k-means that depends less on its start.

    Every centre is drawn to every row, the one of rank k with the weight e^{−k/range}. The range
    shrinks until only the nearest counts. With Lloyd's steps this is batch neural gas.

    Parameters
    ----------
    neighborhood : float, pair of floats or "auto", default="auto"
        The range at the start and from 70 % of `max_iter` on; one number holds it fixed. "auto"
        goes from half of `n_clusters` to 0.01.
    n_init : int, default=1
    max_iter : int, default=100
    **others
        As in `KMeans`, whose attributes it has too.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.NeuralGas(n_clusters=2).fit([[0], [2], [100], [102]])
    >>> sorted(model.cluster_centers_.round(6).tolist())
    [[1.0], [101.0]]
    """

    neighborhood: float | tuple[float, float] | str = "auto"

    def _cost(self, data: Data, W: Array, route: Route, resumes: bool) -> Quantization:
        reach = settings.neighborhood(self, (self.n_clusters / 2, 0.01))
        return Quantization(self._full_step(data, resumes), first_and_last=reach)


@dataclass(kw_only=True, eq=False, repr=False)
class SelfOrganizingMap(Clusterer):
    """Kohonen's self-organizing map: centres on a grid, where neighbours hold similar rows.

    A centre at distance r on the grid from a row's winner is drawn to the row with the weight
    e^{−r²/2range²}, and the range shrinks. With Lloyd's steps this is the batch map.

    Parameters
    ----------
    n_clusters : int or pair of ints, default=25
        The rows and columns of the grid. One number is split into the two factors that are nearest
        each other, so a prime gives a chain.
    neighborhood : float, pair of floats or "auto", default="auto"
        The range at the start and from 70 % of `max_iter` on; one number holds it fixed. "auto"
        goes from half the grid's longer side to 0.5.
    init : {"pca", "k-means++", "random"} or array of shape (n_centres, n_features), default="pca"
        "pca" lays the grid out along the two directions in which the rows vary most.
    solver : {"auto", "lloyd", "adam", "sgd"}, default="auto"
        "auto" is "adam" for a dissimilarity that declares no centroid.
    n_init : int, default=1
    max_iter : int, default=50
    **others
        As in `KMeans`.

    Attributes
    ----------
    grid_ : integer array of shape (n_centres, 2)
        The row and column of each centre, row by row. The other attributes are those of `KMeans`.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> model = lpq.SelfOrganizingMap(n_clusters=(4, 3)).fit(X)
    >>> model.grid_[model.predict(X)].shape  # each row's place on the map
    (150, 2)
    """

    n_clusters: Any = field(default=25, kw_only=False)
    neighborhood: float | tuple[float, float] | str = "auto"
    init: Any = "pca"
    max_iter: int = 50

    _solvers = ("auto", "lloyd", "adam", "sgd")
    _starts: ClassVar[dict[str, Any]] = {"pca": principal_plane, **Clusterer._starts}
    _no_cost = "Kohonen's map"

    def _count(self) -> int:
        if np.ndim(self.n_clusters) == 1 and len(self.n_clusters) == 2:
            shape = [check_count("Each side in n_clusters", side) for side in self.n_clusters]
        else:
            count = check_count("n_clusters, unless it is a pair,", self.n_clusters)
            short = max(side for side in range(1, math.isqrt(count) + 1) if count % side == 0)
            shape = [count // short, short]
        grid = np.indices(shape).reshape(2, -1).T
        self.grid_ = indices_like(grid, self._scaling.mean)
        return len(grid)

    def _start_named(self, name: str) -> Start:
        return (
            partial(principal_plane, to_host(self.grid_)) if name == "pca" else self._starts[name]
        )

    def _cost(self, data: Data, W: Array, route: Route, resumes: bool) -> MapRule:
        reach = settings.neighborhood(self, ((int(to_host(self.grid_).max()) + 1) / 2, 0.5))
        grid = as_dtype_of(self.grid_, W)
        return MapRule(self._full_step(data, resumes), grid, first_and_last=reach)
