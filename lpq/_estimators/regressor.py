"""`Regressor`: a curve for each column, and a few prototypes."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import config_context
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from lpq._arguments import check_share
from lpq._arrays import Array, on_its_device, to_host
from lpq._estimators.arguments import Arguments
from lpq._estimators.attributes import read_only_prototypes
from lpq._estimators.base import Fitted, fitted_of
from lpq._estimators.docstrings import estimator
from lpq._estimators.front_door import FrontDoor, search_plan
from lpq._estimators.plans import front_door_space
from lpq._estimators.summary import Summary, regression_summary
from lpq._model.quantities import Quantities
from lpq._search.quantities import search
from lpq._table.classes import without_labels
from lpq._table.labels import as_groups, as_targets, warn_if_misaligned
from lpq._table.reading import without_empty_rows
from lpq._table.weights import row_weights
from lpq._training.reading import unlearned_space
from lpq._training.targets import with_targets


@estimator
class Regressor(RegressorMixin, FrontDoor):
    """A readable regression for a table as it comes. It needs no argument and no preprocessing.

    Its model has a curve for each column, and a few prototypes that each compare a handful of
    columns and add to the rows near them. Held-out training rows settle how much of that pays, and
    give the intervals. Print it to read it. At prediction it finds its columns by name, and ignores
    any others.

    Parameters
    ----------
    p : float
        The exponent of the l_p that says which rows are near a prototype.
    dissimilarity : str or object
        As for `GLVQ`. It is applied to each column by itself.
    max_prototypes : int
        By default 30. The first is the typical case, so with 1 the model is a sum of curves.
    n_jobs : int
        How many folds are fitted at once; -1 for all cores. It changes no result.
    random_state : int or RandomState
        Seeds the folds and the starts.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    prototypes_ : array of shape (n_prototypes, n_features)
        The medians of all rows, and of those that each learned prototype acts on, in the order of
        their values.
    prototype_values_ : array of shape (n_prototypes,)
        The prediction for each of those.
    prototype_shares_ : array of shape (n_prototypes,)
        Each one's mean weight in the predictions for the training rows.
    slopes_ : array of shape (n_prototypes, n_features)
        What a step of one standard deviation around the prototype adds to its value. For three or
        more unordered levels, it is the difference between the highest and the lowest.
    relevances_ : array of shape (n_features,)
        The mean size of each column's contribution. The sum is 1, unless no column has any.
    feature_importances_ : array of shape (n_features,)
        `relevances_` by the name that `SelectFromModel` reads.
    choice_ : dict
        Whether the winner "warps" the columns or is straight, whether its curves are "sparse", its
        "prototypes", and the factors on their "penalty" and on the "ridge" penalty of the curves.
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

    p: float = 1
    dissimilarity: Any = "lp"
    max_prototypes: int | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0
    verbose: bool | int = False

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    prototypes_ = property(read_only_prototypes)

    @property
    def prototype_values_(self) -> Array:
        return self._quantities().values

    @property
    def prototype_shares_(self) -> Array:
        return self._quantities().shares

    @property
    def slopes_(self) -> Array:
        with on_its_device((model := self._quantities()).values):
            return model.slopes_by_column()

    @property
    def relevances_(self) -> Array:
        with on_its_device((model := self._quantities()).values):
            return model.column_importances()

    feature_importances_ = relevances_

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose a model and train it. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_features)
            As for `Classifier.fit`.
        y : array of shape (n_rows,)
            The quantity. Take the logarithm of one whose errors grow with its size.
        sample_weight, groups : arrays of shape (n_rows,), optional
            As for `Classifier.fit`.
        """
        plan = search_plan(Arguments(self))
        space = replace(front_door_space(Arguments(self), clips_wild_cells=True), looks_up=True)

        def fit(draft: Self, like: Array, X: Any, y: Any, weights: Any, groups: Any) -> None:
            warn_if_misaligned(X, y=y)
            data = draft._read(replace(space, like=like), X, None, weights, without_labels, groups)
            data, targets, kept = with_targets(data, y, weights)
            groups = None if groups is None else as_groups(groups, X, len(kept))[kept]
            data = replace(data, space=unlearned_space(space, data))
            model, draft.choice_, draft.trials_ = search(plan, data, groups, targets)
            draft._keep(Fitted(model))

        return self._fit_where_it_pays(fit, X, y, sample_weight, groups)

    def predict(self, X: Any) -> Array:
        """The quantity for each row. It is never negative if no target was.

        A gap tells what it told in training. Where that had none, it counts as its column's
        average. Beyond the training range, each column's trend goes on.
        """
        return self._apply("predict", X, self._quantities().predict)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """The lower and the upper end, of shape (n_rows, 2), that hold y for that share of rows.

        The ends come from the errors on held-out training rows. They follow the size and the skew
        of the noise, and lie further apart for a row with gaps or beyond the training range.
        """
        model = self._quantities()
        if check_share("coverage", coverage) in (0, 1):
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9, got {coverage!r}.")
        return self._apply("predict_interval", X, lambda table: model.intervals(table, coverage))

    def distances(self, X: Any) -> Array:
        """From 0 to 1: below ½ where a prototype acts on a row. The typical case is at ½."""
        return self._apply("distances", X, self._quantities().distances)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict`."""
        X, y, sample_weight = without_empty_rows(X, y, sample_weight)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        predicted = to_host(self.predict(X))
        truth, weights = as_targets(y, len(predicted)), row_weights(sample_weight, len(predicted))
        with config_context(array_api_dispatch=False):
            return float(r2_score(truth, predicted, sample_weight=weights))

    def _summary(self) -> Summary:
        return regression_summary(self._quantities())

    def _quantities(self) -> Quantities:
        model = fitted_of(self).model
        assert isinstance(model, Quantities)
        return model
