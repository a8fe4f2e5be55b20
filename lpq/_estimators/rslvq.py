"""Robust soft LVQ."""

from dataclasses import replace
from typing import Any

from lpq._arguments import check_flag
from lpq._arrays import Array
from lpq._estimators import attributes
from lpq._estimators.arguments import Arguments
from lpq._estimators.base import labelled_of
from lpq._estimators.docstrings import estimator
from lpq._estimators.lvq import LVQClassifier, lvq_plan
from lpq._estimators.plans import optional_metric
from lpq._training.costs.plans import LikelihoodPlan
from lpq._training.plan import Plan


@estimator
class RSLVQ(LVQClassifier):
    """Robust soft learning vector quantization (Seo and Obermayer 2003).

    Each prototype is a Gaussian e^{−d/2σ²}, and training maximises the mean logarithm of the share
    that a row's own class has among all of them. A row gets the label of the nearest prototype.

    Parameters
    ----------
    sigma : float or "auto"
        σ, for the scaled data. "auto" is the one under which the starting prototypes make the
        training labels most likely.
    calibrate : bool
        Whether `predict_proba` is calibrated, as that of `GLVQ` is. With False, a complete row
        gets the posterior of the paper: each class's share of the Gaussians, by its nearest one.

    Attributes
    ----------
    sigma_ : float
        The σ that was used.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.RSLVQ().fit([[0, 0], [1, 0], [5, 5], [6, 5]], ["low", "low", "high", "high"])
    >>> model.predict([[1, 1], [5, 4]]).tolist()
    ['low', 'high']
    """

    regularization: float | str = "auto"
    sparsity: float = 0.0
    penalty: Any = None
    relevances_init: Any = None
    n_components: int | None = None
    omega_init: Any = None
    omega_mask: Any = None
    blind_to: Any = None
    sigma: float | str = "auto"
    metric: str | None = None
    calibrate: bool = True

    relevances_ = attributes.RELEVANCES
    feature_importances_ = attributes.IMPORTANCES
    omega_ = attributes.OMEGA
    lambda_ = attributes.LAMBDA
    sigma_ = attributes.field_of("model", "sigma")

    def _plan(self, arguments: Arguments) -> Plan:
        check_flag("calibrate", arguments["calibrate"])
        sigma = arguments.positive_or_auto("sigma")
        cost = LikelihoodPlan(cost_matrix=arguments["cost_matrix"], sigma=sigma)
        return lvq_plan(arguments, cost, optional_metric(arguments, ("relevances", "matrix")))

    def decision_function(self, X: Any) -> Array:
        """The log odds of each class against its best rival, by their nearest prototypes.

        That is (d⁻ − d⁺)/2σ². For two classes the result is that of the second.
        """
        return self._apply("decision_function", X, labelled_of(self).log_odds)

    def _as_it_answers(self, model: Any) -> Any:
        return model if self.calibrate else replace(model, gives_posteriors=True)
