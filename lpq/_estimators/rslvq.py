"""Robust soft LVQ."""

from dataclasses import dataclass
from typing import Any

from lpq._arguments import check_flag, check_positive, is_auto
from lpq._arrays import Array, array_namespace
from lpq._blocks import SAMPLE
from lpq._estimators import settings
from lpq._estimators.data import Data
from lpq._estimators.matrix_learner import MatrixLearner
from lpq._estimators.metric_learner import RelevanceLearner
from lpq._kernels.route import Route
from lpq._training.calibration import probabilities
from lpq._training.costs.rslvq import RSLVQCost, likeliest_sigma


@dataclass(kw_only=True, eq=False, repr=False)
class RSLVQ(MatrixLearner, RelevanceLearner):
    """Robust soft learning vector quantization (Seo and Obermayer 2003).

    Each prototype is a bump e^{−d/2σ²}, and training maximises the mean logarithm of the share
    that a row's own class has among all bumps. A row gets the label of the nearest prototype.

    Parameters
    ----------
    sigma : float or "auto", default="auto"
        σ, for the scaled data. "auto" is the one under which the starting prototypes make the
        training labels most likely.
    metric : {"relevances", "matrix"}, optional
        What to learn about the features, with the arguments and attributes of `GRLVQ` or `GMLVQ`.
    calibrate : bool, default=False
        Whether `predict_proba` is calibrated, as that of `GLVQ` is. By default it is the model's
        own: each class's share of the bumps, counting its nearest one only. That is far too sure
        where classes are nearly separable.
    **others
        As in `GLVQ`, without `activation` and `beta`.

    Attributes
    ----------
    sigma_ : float
        The other attributes are those of `GLVQ`.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.RSLVQ().fit([[0, 0], [1, 0], [5, 5], [6, 5]], ["low", "low", "high", "high"])
    >>> model.predict([[1, 1], [5, 4]]).tolist()
    ['low', 'high']
    """

    sigma: float | str = "auto"
    metric: str | None = None
    calibrate: bool = False

    def _learns(self) -> str | None:
        return settings.optional_metric(self.metric, ("relevances", "matrix"))

    def _cost(self, data: Data, W: Array, route: Route, resumes: bool) -> RSLVQCost:
        check_flag("calibrate", self.calibrate)
        if not is_auto(self.sigma):
            self.sigma_ = check_positive("sigma, unless it is 'auto',", self.sigma)
        elif not resumes:
            X, labels, weights = data.table.sample(SAMPLE)
            own = self._by_class(self._metric.forward(route, X, W, data.table.has_gaps).distances)
            self.sigma_ = likeliest_sigma(
                self._rivals(own) - own, labels, weights * data.mean_weight
            )
        return RSLVQCost(*self._labelled(), self.sigma_)

    def decision_function(self, X: Any) -> Array:
        """The log odds of each class against its best rival, by their nearest prototypes.

        That is (d⁻ − d⁺)/2σ². For two classes the result is that of the second.
        """
        return super().decision_function(X)

    def _decisions(self, D: Array, R: Array) -> Array:
        xp, own = array_namespace(D), self._by_class(D)
        scores = self._scores(D, R)  # they tell classes apart even where d saturates
        is_tied = xp.max(scores, axis=1, keepdims=True) <= float(xp.finfo(D.dtype).eps) ** 0.5
        return (self._rivals(own) - own) / (2 * self.sigma_**2) + xp.where(is_tied, scores, 0.0)

    def _probabilities(self, D: Array, R: Array) -> Array:
        if self.calibrate:
            return super()._probabilities(D, R)
        return probabilities(array_namespace(D).minimum(self._decisions(D, R), 0.0), 1.0)
