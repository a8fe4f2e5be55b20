"""`Regressor`: a curve for each column, and a few prototypes."""

from functools import partial
from typing import Any, Self

from sklearn import config_context
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from lpq._arguments import check_positive, check_share
from lpq._arrays import Array, to_host
from lpq._estimators.arguments import Arguments
from lpq._estimators.docstrings import estimator
from lpq._estimators.quantity_door import QuantityDoor
from lpq._estimators.summary import Summary, regression_summary
from lpq._model.likelihoods import Gaussian, Likelihood, Quantile, Tweedie
from lpq._search.quantities import search
from lpq._table.labels import as_targets, warn_if_misaligned
from lpq._table.reading import without_empty_rows
from lpq._table.weights import row_weights
from lpq._training.targets import with_targets


@estimator
class Regressor(RegressorMixin, QuantityDoor):
    """A readable regression for a table as it comes. It needs no argument and no preprocessing.

    Its model has a curve for each column, and a few prototypes that each compare a handful of
    columns and add to the rows near them. Held-out training rows settle how much of that pays, and
    give the intervals. Print it to read it. At prediction it finds its columns by name, and ignores
    any others.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "gamma", "tweedie", "quantile", "absolute_error"}
        For counts, for positive amounts, and for amounts with zeros, the second to fourth give the
        mean under a log link, so effects are factors. For a rate, pass the exposure as weights.
        The last two give a quantile, and the median.
    power : float
        For "tweedie", between 1 and 2: the variance grows as the mean to that power.
    quantile : float
        For "quantile", between 0 and 1.

    Examples
    --------
    >>> import lpq
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    >>> model = lpq.Regressor().fit(X, 10 * X[:, 0] * X[:, 1])
    >>> model.predict([[0.5, 0.8], [0.5, -0.6]]).round().tolist()
    [4.0, -3.0]
    """

    loss: str = "squared_error"
    power: float = 1.5
    quantile: float = 0.5

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose a model and train it. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_features)
            As for `Classifier.fit`.
        y : array of shape (n_rows,)
            The quantity. If its errors grow with its size, choose a `loss` for that.
        sample_weight, groups : arrays of shape (n_rows,), optional
            As for `Classifier.fit`.
        """
        likelihood = likelihood_of(Arguments(self))
        return self._fit(
            partial(with_targets, likelihood=likelihood), search, X, y, sample_weight, groups
        )

    def predict(self, X: Any) -> Array:
        """The quantity for each row. It is never negative if no target was.

        A gap tells what it told in training. Where that had none, it counts as its column's
        average. Beyond the training range, each column's trend goes on, unless under a log link.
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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict`."""
        X, y, sample_weight = without_empty_rows(X, y, sample_weight)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        predicted = to_host(self.predict(X))
        truth = as_targets(y, len(predicted))
        weights = row_weights(sample_weight, len(predicted))
        with config_context(array_api_dispatch=False):
            return float(r2_score(truth, predicted, sample_weight=weights))

    def _summary(self) -> Summary:
        return regression_summary(self._quantities())


def likelihood_of(arguments: Arguments) -> Likelihood:
    """From `loss`, `power` and `quantile`."""
    loss = arguments["loss"]
    known = {"squared_error": Gaussian(), "absolute_error": Quantile(0.5)}
    known |= {"poisson": Tweedie(1, True), "gamma": Tweedie(2, True)}
    if loss not in (names := [*known, "tweedie", "quantile"]):
        raise ValueError(f"loss must be one of {', '.join(map(repr, names))}, got {loss!r}.")
    for name, own in ("power", "tweedie"), ("quantile", "quantile"):
        if loss != own:
            arguments.refuse([name], f"beside loss={loss!r}", f"pass loss={own!r}")
    if not 1 <= check_positive("power", arguments["power"]) <= 2:
        raise ValueError(f"power must lie between 1 and 2, got {arguments['power']!r}.")
    if check_share("quantile", arguments["quantile"]) in (0, 1):
        raise ValueError(f"quantile must lie between 0 and 1, got {arguments['quantile']!r}.")
    known |= {
        "tweedie": Tweedie(arguments["power"], True),
        "quantile": Quantile(arguments["quantile"]),
    }
    return known[loss]
