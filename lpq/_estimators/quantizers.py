"""k-means, neural gas and the self-organizing map."""

import math
from dataclasses import field
from typing import Any

import numpy as np

from lpq._arguments import check_count, is_auto
from lpq._estimators import attributes
from lpq._estimators.arguments import Arguments
from lpq._estimators.docstrings import estimator
from lpq._estimators.quantizer import Quantizer, quantizer_plan
from lpq._training.plan import Plan

_AUTO_STARTS = 4


@estimator
class KMeans(Quantizer):
    """k-means with any dissimilarity: centres with the least total dissimilarity to their rows.

    For p = 2 it is scikit-learn's k-means, and for p = 1 k-medians.

    Parameters
    ----------
    n_init : int or "auto"
        How many starts to try. "auto" is 4, or 1 with an array for `init` and in `partial_fit`.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.KMeans(n_clusters=2, p=1).fit([[0], [1], [5], [100], [101], [109]])
    >>> sorted(model.cluster_centers_.tolist())
    [[1.0], [101.0]]
    """

    n_init: int | str = "auto"
    max_iter: int = 300

    def _plan(self, arguments: Arguments) -> Plan:
        if is_auto(arguments["n_init"]):
            draws_starts = isinstance(arguments["init"], str) and not arguments.is_batch
            arguments["n_init"] = _AUTO_STARTS if draws_starts else 1
        return quantizer_plan(arguments)


@estimator
class NeuralGas(Quantizer):
    """Neural gas (Martinetz, Berkovich and Schulten 1993): k-means that depends less on its start.

    Every centre is drawn to every row, the one of rank k with the weight e^{−k/range}. The range
    shrinks until only the nearest counts. With Lloyd's steps this is batch neural gas.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.NeuralGas(n_clusters=2).fit([[0], [2], [100], [102]])
    >>> sorted(model.cluster_centers_.round(6).tolist())
    [[1.0], [101.0]]
    """

    neighborhood: float | tuple[float, float] | str = "auto"

    def _plan(self, arguments: Arguments) -> Plan:
        return quantizer_plan(arguments)


@estimator
class SelfOrganizingMap(Quantizer):
    """Kohonen's self-organizing map: centres on a grid, where neighbours hold similar rows.

    A centre at distance r on the grid from a row's winner is drawn to the row with the weight
    e^{−r²/2range²}, and the range shrinks. With Lloyd's steps this is the batch map.

    Parameters
    ----------
    n_clusters : int or pair of ints
        The rows and columns of the grid. One number is split into the two factors that are nearest
        each other, so a prime gives a chain.
    neighborhood : float, pair of floats or "auto"
        The range at the start and from 70 % of `max_iter` on; one number holds it fixed. "auto"
        goes from half the grid's longer side to 0.5.
    init : {"pca", "k-means++", "random"} or array of shape (n_centres, n_features)
        "pca" lays the grid out along the two directions in which the rows vary most. The others
        are rows that lie far apart, random rows, or given centres in the units of X.
    solver : {"auto", "lloyd", "adam", "sgd"}
        "auto" takes Lloyd's steps if the dissimilarity declares a centroid, and "adam" if not.

    Attributes
    ----------
    grid_ : integer array of shape (n_centres, 2)
        The row and column of each centre, row by row.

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

    grid_ = attributes.field_of("model", "grid")

    def _plan(self, arguments: Arguments) -> Plan:
        given = arguments["n_clusters"]
        if np.ndim(given) == 1 and len(given) == 2:
            shape = [check_count("Each side in n_clusters", side) for side in given]
        else:
            count = check_count("n_clusters, unless it is a pair,", given)
            short = max(side for side in range(1, math.isqrt(count) + 1) if count % side == 0)
            shape = [count // short, short]
        return quantizer_plan(arguments, grid=np.indices(shape).reshape(2, -1).T)
