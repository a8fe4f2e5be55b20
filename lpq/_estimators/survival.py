"""`Survival`: the model of `Regressor`, for the time to an event."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, to_host
from lpq._estimators.docstrings import estimator
from lpq._estimators.quantity_door import QuantityDoor
from lpq._estimators.summary import Summary, survival_summary
from lpq._model.hazards import SparseHazards
from lpq._search.hazards import search
from lpq._table.events import Events
from lpq._table.labels import warn_if_misaligned
from lpq._table.reading import without_empty_rows
from lpq._table.weights import row_weights
from lpq._training.targets import with_events


@estimator
class Survival(QuantityDoor):
    """A readable model of the time to an event, for a table as it comes and censored follow-up.

    A row's hazard is a baseline over time, times a factor from a curve for each column and a few
    prototypes. So effects are hazard ratios, which are the same at all times. Print it to read it.

    Attributes
    ----------
    unique_times_ : NumPy array of shape (n_times,)
        At which the curves step: up to 1000 times of events, and last the longest follow-up.
    prototype_curves_ : NumPy array of shape (n_prototypes, n_times)
        The Kaplan–Meier curve of each prototype's training rows, as long as any is followed. That
        of the typical case is that of all rows.
    trials_ : dict of arrays
        As for `Regressor`, with the held-out "concordance".

    Examples
    --------
    >>> import lpq
    >>> import numpy as np
    >>> import pandas as pd
    >>> random = np.random.default_rng(0)
    >>> X = pd.DataFrame({"smokes": np.arange(2000) % 2})
    >>> years = random.exponential(10 / (1 + 2 * X["smokes"]))
    >>> y = pd.DataFrame({"died": years < 8, "years": years.clip(max=8)})
    >>> model = lpq.Survival().fit(X, y)
    >>> model.predict_survival_function(X[:2], [1, 5]).round(1)
    array([[0.9, 0.6],
           [0.7, 0.2]])
    """

    @property
    def unique_times_(self) -> NDArray[Any]:
        return self._hazards().times.copy()

    @property
    def prototype_curves_(self) -> NDArray[Any]:
        return self._hazards().curves.copy()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose a model and train it. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_features)
            As for `Classifier.fit`.
        y : structured array, or frame of two columns
            Whether the event was seen, as booleans or 0 and 1, and the time of that or of the end
            of the follow-up, in either order.
        sample_weight, groups : arrays of shape (n_rows,), optional
            As for `Classifier.fit`.
        """
        return self._fit(with_events, search, X, y, sample_weight, groups)

    def predict(self, X: Any) -> Array:
        """Each row's risk: the logarithm of its hazard ratio to the average row. Higher is earlier.

        A value beyond the training range counts as the end of that range.
        """
        return self._apply("predict", X, self._hazards().predict)

    def predict_survival_function(self, X: Any, times: Any = None) -> Array:
        """The probability of no event until each time, of shape (n_rows, n_times).

        The times are by default `unique_times_`, and may not pass the longest follow-up.
        """
        model = self._hazards()
        at = model.times if times is None else np.atleast_1d(to_host(times))
        if (
            at.ndim != 1
            or at.dtype.kind not in "iuf"
            or not ((at >= 0) & (at <= model.times[-1])).all()
        ):
            raise ValueError(
                f"times must be numbers from 0 to {model.times[-1]:g}, the longest follow-up in "
                f"training, got {times!r}. Give them in the unit of y."
            )
        return self._apply("predict_survival_function", X, lambda table: model.survival(table, at))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance of `predict`: 0.5 is chance, and 1 perfect."""
        X, y, sample_weight = without_empty_rows(X, y, sample_weight)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        risks = to_host(self.predict(X))
        return Events.of(y, len(risks)).concordance(risks, row_weights(sample_weight, len(risks)))

    def _summary(self) -> Summary:
        return survival_summary(self._hazards())

    def _hazards(self) -> SparseHazards:
        model = self._quantities()
        assert isinstance(model, SparseHazards)
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "survival"
        tags.target_tags.required = True
        return tags
