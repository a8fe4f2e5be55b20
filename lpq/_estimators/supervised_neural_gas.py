"""GLVQ in which all prototypes of a row's class move."""

from typing import Any

from lpq._estimators import attributes
from lpq._estimators.arguments import Arguments
from lpq._estimators.docstrings import estimator
from lpq._estimators.lvq import LVQClassifier, lvq_plan
from lpq._estimators.plans import margin_plan, optional_metric
from lpq._training.plan import Plan


@estimator
class SupervisedNeuralGas(LVQClassifier):
    """GLVQ with neural gas among the prototypes of each class (Hammer, Strickert, Villmann 2005).

    A row's cost is the mean of f(μ) over all prototypes of its class, where the one of rank k
    counts e^{−k/range}. The range shrinks until only the nearest counts, as in `GLVQ`. No
    prototype is left idle, so the result depends less on the start.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> lpq.SupervisedNeuralGas(metric="relevances", random_state=0).fit(X, y).prototypes_.shape
    (9, 4)
    """

    prototypes_per_class: Any = 3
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
    neighborhood: float | tuple[float, float] | str = "auto"
    metric: str | None = None

    relevances_ = attributes.RELEVANCES
    feature_importances_ = attributes.IMPORTANCES
    omega_ = attributes.OMEGA
    lambda_ = attributes.LAMBDA

    def _plan(self, arguments: Arguments) -> Plan:
        metric = optional_metric(arguments, ("relevances", "matrix"))
        return lvq_plan(arguments, margin_plan(arguments), metric)
