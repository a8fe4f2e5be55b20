"""GLVQ in which all prototypes of a row's class move."""

from dataclasses import dataclass, replace
from typing import Any

from lpq._arrays import Array
from lpq._estimators import settings
from lpq._estimators.data import Data
from lpq._estimators.glvq import MarginLearner
from lpq._estimators.matrix_learner import MatrixLearner
from lpq._estimators.metric_learner import RelevanceLearner
from lpq._kernels.route import Route
from lpq._training.costs.glvq import GLVQCost


@dataclass(kw_only=True, eq=False, repr=False)
class SupervisedNeuralGas(MarginLearner, MatrixLearner, RelevanceLearner):
    """GLVQ with neural gas among the prototypes of each class (Hammer, Strickert, Villmann 2005).

    A row's cost is the mean of f(μ) over all prototypes of its class, where the one of rank k
    counts e^{−k/range}. The range shrinks until only the nearest counts, as in `GLVQ`. No
    prototype is left idle, so the result depends less on the start.

    Parameters
    ----------
    prototypes_per_class : int, sequence, dict or "auto", default=3
    neighborhood : float, pair of floats or "auto", default="auto"
        The range at the start and from 70 % of `max_iter` on; one number holds it fixed. "auto"
        goes from half the largest count to 0.01.
    metric : {"relevances", "matrix"}, optional
        What to learn about the features, with the arguments and attributes of `GRLVQ` or `GMLVQ`.
    **others
        As in `GLVQ`.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> lpq.SupervisedNeuralGas(metric="relevances", random_state=0).fit(X, y).prototypes_.shape
    (9, 4)
    """

    prototypes_per_class: Any = 3
    neighborhood: float | tuple[float, float] | str = "auto"
    metric: str | None = None

    def _learns(self) -> str | None:
        return settings.optional_metric(self.metric, ("relevances", "matrix"))

    def _cost(self, data: Data, W: Array, route: Route, resumes: bool) -> GLVQCost:
        cost = super()._cost(data, W, route, resumes)
        reach = settings.neighborhood(self, (max(self._counts) / 2, 0.01))
        if max(self._counts) > 1:
            return replace(cost, first_and_last=reach)
        if not isinstance(self.prototypes_per_class, str):
            settings.refuse(self, ["neighborhood"], "with one prototype a class", "ask for more")
        return cost
