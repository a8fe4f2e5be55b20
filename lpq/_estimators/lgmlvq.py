"""GLVQ with a metric for each prototype or class."""

from typing import Any

from lpq._arguments import check_option
from lpq._estimators import attributes
from lpq._estimators.arguments import Arguments
from lpq._estimators.docstrings import estimator
from lpq._estimators.lvq import LVQClassifier, lvq_plan
from lpq._estimators.plans import margin_plan, metric_plan
from lpq._training.plan import Plan


@estimator
class LGMLVQ(LVQClassifier):
    """GMLVQ with local matrices or relevances (Schneider, Biehl and Hammer 2009).

    The dissimilarity to prototype j is Σ |(Ω_j(x − w_j))_i|^p, on z-scores. Boundaries are curved
    even with one prototype a class, and each class shows which features set it apart. Every local
    metric has the same start and mask. `transform` gives the rows under each, side by side.

    Parameters
    ----------
    per : {"prototype", "class"}
        Who has a metric of their own.

    Attributes
    ----------
    relevances_ : array of shape (n_metrics, n_features)
        A row for each prototype or class, which sums to 1.
    omega_ : array of shape (n_metrics, n_components, n_features)
        The matrices. They are normalised together: a smaller one lets its prototypes reach further.
    lambda_ : array of shape (n_metrics, n_features, n_features)
        Each ΩᵀΩ at trace 1.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> model = lpq.LGMLVQ().fit(*load_wine(return_X_y=True))
    >>> model.relevances_.shape
    (3, 13)
    """

    regularization: float | str = "auto"
    sparsity: float = 0.0
    penalty: Any = None
    relevances_init: Any = None
    n_components: int | None = None
    omega_init: Any = None
    omega_mask: Any = None
    blind_to: Any = None
    activation: Any = "sigmoid"
    beta: float | str = "auto"
    cost: Any = None
    metric: str = "matrix"
    per: str = "prototype"

    relevances_ = attributes.RELEVANCES
    feature_importances_ = attributes.IMPORTANCES
    omega_ = attributes.OMEGA
    lambda_ = attributes.LAMBDA

    def _plan(self, arguments: Arguments) -> Plan:
        learns = check_option("metric", arguments["metric"], ("matrix", "relevances"))
        per = check_option("per", arguments["per"], ("prototype", "class"))
        return lvq_plan(arguments, margin_plan(arguments), metric_plan(arguments, learns, per))
