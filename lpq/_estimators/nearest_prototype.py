"""A classifier from prototypes that are given, or are the centres of the classes."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._estimators.arguments import Arguments
from lpq._estimators.base import Fitted
from lpq._estimators.docstrings import estimator
from lpq._estimators.plans import space_plan
from lpq._estimators.prototype_classifier import PrototypeClassifier
from lpq._estimators.space_arguments import SpaceArguments
from lpq._table.classes import encode
from lpq._table.labels import as_labels
from lpq._table.matrices import refuse_dask
from lpq._table.reading import without_empty_rows
from lpq._training.class_centres import untrained_classifier
from lpq._training.reading import unlearned_space


@estimator
class NearestPrototypeClassifier(SpaceArguments, PrototypeClassifier):
    """The label of the nearest of some given prototypes, or of the nearest class centre.

    A class's centre is the point with the least total dissimilarity to its rows: the mean for
    p = 2, the median of each column for p = 1, and otherwise what L-BFGS finds.

    Parameters
    ----------
    prototypes : array of shape (n_prototypes, n_features)
        In the units of X. They are used as they are, and `fit` learns only the scaling and the
        calibration of `predict_proba`.
    prototype_labels : array of shape (n_prototypes,)
        Their labels, in any order. By default there is one for each of the sorted labels of y.

    Examples
    --------
    >>> import lpq
    >>> X, y = [[0], [1], [50], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> lpq.NearestPrototypeClassifier(p=1).fit(X, y).prototypes_.tolist()
    [[8.0], [1.0]]
    """

    smoothing: str = "exact"
    prototypes: Any = None
    prototype_labels: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the class centres, or take the given prototypes. See `GLVQ.fit`."""
        arguments = Arguments(self)
        plan = space_plan(arguments, keeps_units=True, cannot_learn="it learns nothing but centres")
        given = _given_labels(arguments)
        refuse_dask(X, f"{arguments.learner}.fit")
        encoder = partial(encode, classes=None if given is None else np.unique(given))
        X, y, sample_weight = without_empty_rows(X, y, sample_weight)
        with self._draft(X) as draft:
            data = draft._read(plan, X, y, sample_weight, encoder)
            labels = data.classes if given is None else given
            space = unlearned_space(plan, data)
            draft._keep(Fitted(untrained_classifier(space, data, self.prototypes, labels)))
        return self


def _given_labels(arguments: Arguments) -> NDArray[Any] | None:
    if arguments["prototypes"] is None:
        arguments.refuse(["prototype_labels"], "without prototypes", "give those too")
    if arguments["prototype_labels"] is None:
        return None
    labels = as_labels(arguments["prototype_labels"])
    if len(np.unique(labels)) < 2:
        raise ValueError("prototype_labels has one class. A classifier needs at least two.")
    return labels
