"""`Regressor`: prototypes with values and local slopes."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state

from lpq._arguments import check_share
from lpq._arrays import Array, floats_like, on_its_device, to_host
from lpq._estimators.arguments import Arguments
from lpq._estimators.attributes import read_only_prototypes
from lpq._estimators.base import Fitted, fitted_of
from lpq._estimators.docstrings import estimator
from lpq._estimators.front_door import FrontDoor, most_prototypes, rows_in_memory
from lpq._estimators.plans import front_door_space
from lpq._estimators.summary import Summary, regression_summary
from lpq._model.local_linear import LocalLinear
from lpq._rows.source import in_memory
from lpq._table.classes import without_labels
from lpq._table.labels import as_groups, as_targets, warn_if_misaligned
from lpq._table.reading import without_empty_rows
from lpq._table.weights import row_weights
from lpq._training.data import TrainingData
from lpq._training.reading import unlearned_space
from lpq._training.regression.search import MOST_PROTOTYPES, search


@estimator
class Regressor(RegressorMixin, FrontDoor):
    """A readable regression for a table as it comes. It needs no argument and no preprocessing.

    Each prototype has a value and local slopes, and a row's prediction blends those of the nearest.
    Held-out training rows settle how many it takes, down to one: a ridge regression. Print it to
    see its prototypes. At prediction it finds its columns by name, and ignores any others.

    Parameters
    ----------
    p : float
        The exponent of the l_p that says which prototypes are near.
    dissimilarity : str or object
        As for `GLVQ`. Each prototype learns relevances, if it allows them.
    max_prototypes : int
        By default 16. With 1 the model is a sum of one curve for each column.
    random_state : int or RandomState
        Seeds the folds and the starts.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    prototypes_ : array of shape (n_prototypes, n_features)
        In the columns, levels and units of X, in the order of their values.
    prototype_values_ : array of shape (n_prototypes,)
        What each one's own linear model gives at the prototype, in the unit of y.
    prototype_shares_ : array of shape (n_prototypes,)
        Each one's mean weight in the predictions for the training rows.
    slopes_ : array of shape (n_prototypes, n_features)
        What a step of one standard deviation around the prototype adds to its value. For three or
        more unordered levels, it is the difference between the highest and the lowest.
    relevances_ : array of shape (n_features,)
        How far each column moves a prediction, on average. The sum is 1, unless none does.
    feature_importances_ : array of shape (n_features,)
        `relevances_` by the name that `SelectFromModel` reads.
    choice_ : dict
        Whether the winner "warps" the columns, its "prototypes", the "penalty" on what makes those
        differ, whether its slopes are "sparse", and a factor on the "ridge" penalty.
    trials_ : dict of arrays
        The same for each model that was tried, with its held-out "r2" on so many "folds". That of
        the winner is optimistic: use `validate`. It prints as a table.

    Examples
    --------
    >>> import lpq
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    >>> model = lpq.Regressor().fit(X, 10 * X[:, 0] * X[:, 1])
    >>> model.predict([[0.5, 0.8], [0.5, -0.6]]).round().tolist()
    [4.0, -3.0]
    """

    p: float = 2
    dissimilarity: Any = "lp"
    max_prototypes: int | None = None
    random_state: int | np.random.RandomState | None = 0
    verbose: bool | int = False

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    prototypes_ = property(read_only_prototypes)

    @property
    def prototype_values_(self) -> Array:
        return self._local_linear().values

    @property
    def prototype_shares_(self) -> Array:
        return self._local_linear().shares

    @property
    def slopes_(self) -> Array:
        with on_its_device((model := self._local_linear()).slopes):
            return model.slopes_by_column()

    @property
    def relevances_(self) -> Array:
        with on_its_device((model := self._local_linear()).effects):
            return model.relevances()

    feature_importances_ = relevances_

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose a model and train it. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_features)
            A frame may have text, categorical and date columns. Any cell may be missing. Of a Dask
            array, at most 2²⁵ cells are read into memory.
        y : array of shape (n_rows,)
            The quantity. Take the logarithm of one whose errors grow with its size.
        sample_weight, groups : arrays of shape (n_rows,), optional
            As for `Classifier.fit`.
        """
        plan = front_door_space(Arguments(self), clips_wild_cells=True)
        most = most_prototypes(self.max_prototypes, MOST_PROTOTYPES)
        seed = check_random_state(self.random_state).randint(2**31)
        X, y, sample_weight, groups = without_empty_rows(X, y, sample_weight, groups)
        X, y, sample_weight, groups = rows_in_memory(X, y, sample_weight, groups)
        with self._draft(X) as draft:
            data = draft._read(plan, X, y, sample_weight, without_labels, groups)
            assert data.sample_weight is not None
            rows, has_weight = len(data.sample_weight), data.sample_weight > 0
            data, mean, unit = _with_targets(data, as_targets(y, rows, data.space.like))
            groups = None if groups is None else as_groups(groups, X, rows)[has_weight]
            data = replace(data, space=unlearned_space(plan, data))
            model, draft.choice_, draft.trials_ = search(
                data, groups, most, seed, bool(self.verbose)
            )
            draft._keep(Fitted(model.for_targets(mean, unit)))
        return self

    def predict(self, X: Any) -> Array:
        """The quantity for each row. A missing cell is estimated from the row's other cells."""
        return self._apply("predict", X, self._local_linear().predict)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """The lower and the upper end, of shape (n_rows, 2), that hold y for that share of rows.

        The width comes from the errors on held-out training rows, and grows with a row's gaps. The
        share holds over all rows like those of training, and not for each kind of row.
        """
        model = self._local_linear()
        if check_share("coverage", coverage) in (0, 1):
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9, got {coverage!r}.")
        return self._apply("predict_interval", X, lambda table: model.intervals(table, coverage))

    def distances(self, X: Any) -> Array:
        """The dissimilarity of each row to each prototype. `explain` gives their weights."""
        return self._apply("distances", X, self._local_linear().distances)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict`."""
        X, y, sample_weight = without_empty_rows(X, y, sample_weight)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        predicted = to_host(self.predict(X))
        truth, weights = as_targets(y, len(predicted)), row_weights(sample_weight, len(predicted))
        with config_context(array_api_dispatch=False):
            return float(r2_score(truth, predicted, sample_weight=weights))

    def _summary(self) -> Summary:
        return regression_summary(self._local_linear(), self.choice_)

    def _local_linear(self) -> LocalLinear:
        model = fitted_of(self).model
        assert isinstance(model, LocalLinear)
        return model


def _with_targets(data: TrainingData, y: NDArray[Any]) -> tuple[TrainingData, float, float]:
    """With z-scores of y as the labels of its rows. Also the mean and the standard deviation."""
    assert data.sample_weight is not None
    rows, weights = in_memory(data.rows), data.sample_weight / data.sample_weight.max()
    size = np.abs(y[weights > 0]).max() or 1.0  # so that no square leaves the range
    mean = float(size * np.average(y / size, weights=weights))
    is_constant = np.ptp(y[weights > 0]) == 0
    unit = (
        0.0 if is_constant else size * np.average(((y - mean) / size) ** 2, weights=weights) ** 0.5
    )
    scores = (y - mean) / (unit or np.inf)
    scores = scores if rows.data.X.shape[0] == len(y) else scores[weights > 0]
    rows = replace(rows, data=rows.data._replace(labels=floats_like(scores, rows.like)))
    return replace(data, rows=rows), mean, float(unit)
