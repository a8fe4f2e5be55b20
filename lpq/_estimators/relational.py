"""LVQ on a given matrix of dissimilarities."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state

from lpq._arguments import is_auto
from lpq._arrays import Array, array_namespace, to_host
from lpq._estimators.attributes import field_of
from lpq._estimators.base import PRECOMPUTED, Estimator, fitted_of
from lpq._estimators.docstrings import estimator
from lpq._estimators.prototype_classifier import accuracy
from lpq._model.items import Items
from lpq._search.items import search
from lpq._table.labels import take_labels
from lpq._table.matrices import InputTable
from lpq._training.classification import prototype_counts
from lpq._training.items import read_square


@estimator
class RelationalLVQ(ClassifierMixin, Estimator):
    """GLVQ on given dissimilarities. A prototype is a training item, or a mixture of a few.

    It is for strings, graphs or time series under any alignment. X[i, j] is the dissimilarity of
    item i to training item j. It must not be negative, and may be non-Euclidean or asymmetric.
    To predict, give the columns of all training items, of which the unused ones may be NaN, or
    those of `prototype_indices_` alone. A data frame's columns are found by name.

    Parameters
    ----------
    prototypes_per_class : int, sequence, dict or "auto"
        As in `GLVQ`. A number gives single items. "auto" takes up to a tenth of the items, or
        mixtures if held-out items clearly prefer those.
    class_weight : dict or "balanced"
        A factor on the items of each class.
    random_state : int, RandomState or None
        Seeds the items that are tried, where there are too many to try all.

    Attributes
    ----------
    prototype_indices_ : NumPy array of shape (n_items_used,)
        The positions of the training items that the prototypes are made of, ascending.
    prototype_labels_ : array of shape (n_items_used,)
        Their labels.
    prototype_weights_ : NumPy array of shape (n_prototypes, n_items_used)
        The share of each of those in each prototype. For single items it is the identity.

    Examples
    --------
    >>> import lpq
    >>> D = [[0, 1, 2, 7], [1, 0, 1, 6], [2, 1, 0, 5], [7, 6, 5, 0]]
    >>> model = lpq.RelationalLVQ().fit(D, ["low", "low", "low", "high"])
    >>> model.prototype_indices_.tolist()
    [1, 3]
    >>> model.predict([[5, 1]]).tolist()
    ['high']
    """

    prototypes_per_class: Any = "auto"
    class_weight: dict[Any, float] | str | None = None
    random_state: int | np.random.RandomState | None = 0

    metric: ClassVar[str] = PRECOMPUTED  # scikit-learn's way to tell distances from a kernel

    classes_ = field_of("model", "classes")

    score = accuracy

    @property
    def prototype_indices_(self) -> NDArray[Any]:
        return self._items().positions

    @property
    def prototype_labels_(self) -> Array:
        return take_labels(self._items().labels, self._items().codes)

    @property
    def prototype_weights_(self) -> NDArray[Any]:
        count = len(self.prototype_indices_)
        mixtures = self._items().mixtures
        if mixtures is None:
            return np.eye(count)
        found = np.zeros((len(mixtures.members), count))
        np.add.at(found, (np.c_[range(len(found))], mixtures.members), to_host(mixtures.weights))
        return found

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the prototypes, in host memory, from the square matrix among the items."""
        with self._draft(X) as draft:
            square = read_square(X, y, sample_weight, self.class_weight)
            counts = None
            classes, codes, _, kept, _ = square.labels
            if not is_auto(self.prototypes_per_class):
                sizes = np.bincount(codes[kept])
                counts = prototype_counts(self.prototypes_per_class, classes, sizes)
            seed = check_random_state(self.random_state).randint(2**31)
            draft._keep_items(search(square, counts, seed), X)
        return self

    def predict(self, X: Any) -> Array:
        """The label of each item's nearest prototype. Ties go to the first in `classes_`."""

        def labels(table: InputTable) -> Array:
            scores = self._items().scores(table.values)
            return take_labels(self._items().labels, array_namespace(scores).argmax(scores, axis=1))

        return self._apply("predict", X, labels)

    def decision_function(self, X: Any) -> Array:
        """How clearly each item belongs to each class, from −1 to 1: (d⁻ − d⁺)/(d⁻ + d⁺)."""
        scores = self._apply("decision_function", X, lambda t: self._items().scores(t.values))
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, calibrated on held-out training items."""
        return self._apply("predict_proba", X, lambda t: self._items().probabilities(t.values))

    def _items(self) -> Items:
        model = fitted_of(self).model
        assert isinstance(model, Items)
        return model

    def _is_precomputed(self) -> bool:
        return True
