"""The methods of a classifier with prototypes, however it got them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, OneToOneFeatureMixin, TransformerMixin

from lpq._arrays import Array, to_host
from lpq._estimators.attributes import PROTOTYPES, field_of
from lpq._estimators.base import Estimator, labelled_of
from lpq._table.labels import comparable_labels, warn_if_misaligned
from lpq._table.reading import without_empty_rows
from lpq._table.weights import row_weights


def accuracy(self: Estimator, X: Any, y: Any, sample_weight: Any = None) -> float:
    """The accuracy of `predict`."""
    # scikit-learn's own `score` fails on labels that lie on a device, or are dates or intervals.
    X, y, sample_weight = without_empty_rows(X, y, sample_weight)
    warn_if_misaligned(X, y=y, sample_weight=sample_weight)
    predicted = to_host(self.predict(X))
    is_right = predicted == comparable_labels(y, self.classes_, len(predicted))
    return float(np.average(is_right, weights=row_weights(sample_weight, len(predicted))))


class PrototypeClassifier(OneToOneFeatureMixin, TransformerMixin, ClassifierMixin, Estimator):
    """An estimator that holds `LabelledPrototypes`.

    Attributes
    ----------
    prototype_labels_ : array of shape (n_prototypes,)
        The label of each prototype, in the kind of array that y was.
    """

    classes_ = field_of("model", "classes")
    prototypes_ = PROTOTYPES
    prototype_labels_ = field_of("model", "labels")

    score = accuracy

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest prototype, in the kind of array that `y` was.

        A row with missing cells gets its most probable class: see `predict_proba`.
        """
        return self._apply("predict", X, labelled_of(self).predict)

    def decision_function(self, X: Any) -> Array:
        """How clearly each row belongs to each class, from −1 to 1.

        The score of a class rises with d⁻ − d⁺, where d⁺ is the distance to its nearest prototype
        and d⁻ to the nearest of any other. It is 0.6 at the training rows' mean lead. Columns
        follow `classes_`. For two classes it is the second one's score, of shape (n_rows,).
        """
        return self._apply("decision_function", X, labelled_of(self).decision_function)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, from the class scores. The largest is that of `predict`.

        Where the model could overfit, the first call calibrates them on held-out folds of the
        training rows. The less of a row is known, the nearer they are to the shares of the classes.
        Columns follow `classes_`.
        """
        return self._apply("predict_proba", X, labelled_of(self).predict_proba)

    def distances(self, X: Any) -> Array:
        """The dissimilarity of each row to each prototype, after scaling and under the metric."""
        return self._apply("distances", X, labelled_of(self).distances)

    def transform(self, X: Any) -> Array:
        """The rows as the dissimilarity sees them: scaled, then through the learned metric.

        A missing cell takes the value of the prototype that gives the row its label.
        """
        return self._apply("transform", X, labelled_of(self).transform)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns of `transform`; gmlvq0, gmlvq1 and so on for a matrix."""
        names = super().get_feature_names_out(input_features)
        model = labelled_of(self)
        if (count := model.transformed_width()) is None:
            return model.space.encoding.feature_names(names)
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(count)], dtype=object)
