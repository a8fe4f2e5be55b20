"""GLVQ, GRLVQ and GMLVQ: the GLVQ cost with no metric, with relevances and with a matrix."""

from typing import Any

from lpq._estimators import attributes
from lpq._estimators.arguments import Arguments
from lpq._estimators.docstrings import estimator
from lpq._estimators.lvq import LVQClassifier, lvq_plan
from lpq._estimators.plans import margin_plan, metric_plan
from lpq._training.metric_plans import MetricPlan
from lpq._training.plan import Plan


@estimator
class GLVQ(LVQClassifier):
    """Generalized learning vector quantization (Sato and Yamada 1995), with any l_p.

    Each class has one or more prototypes, and a row gets the label of the nearest. Training
    minimises the mean of f(μ), μ = (d⁺ − d⁻)/(d⁺ + d⁻), where d⁺ is a row's dissimilarity to the
    nearest prototype of its class and d⁻ to the nearest of any other.

    An argument that the others leave without effect is an error, and smoothing at 2 ≤ p < ∞ is a
    warning.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.GLVQ(p=1).fit([[0, 0], [1, 0], [5, 5], [6, 5]], ["low", "low", "high", "high"])
    >>> model.predict([[1, 1], [5, 4]]).tolist()
    ['low', 'high']
    """

    activation: Any = "sigmoid"
    beta: float | str = "auto"
    cost: Any = None

    def _plan(self, arguments: Arguments) -> Plan:
        return lvq_plan(arguments, margin_plan(arguments), MetricPlan())


@estimator
class GRLVQ(LVQClassifier):
    """GLVQ that learns a relevance for each feature (Hammer and Villmann 2002).

    The dissimilarity is Σ λ_i |x_i − w_i|^p, or max λ_i |x_i − w_i|, on z-scores. The cost is the
    mean of f(μ), μ = (d⁺ − d⁻)/(d⁺ + d⁻), as in `GLVQ`.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris()
    >>> model = lpq.GRLVQ(p=1).fit(iris.data, iris.target)
    >>> iris.feature_names[model.relevances_.argmax()]
    'petal length (cm)'
    """

    regularization: float | str = "auto"
    sparsity: float = 0.0
    penalty: Any = None
    relevances_init: Any = None
    activation: Any = "sigmoid"
    beta: float | str = "auto"
    cost: Any = None

    relevances_ = attributes.RELEVANCES
    feature_importances_ = attributes.IMPORTANCES

    def _plan(self, arguments: Arguments) -> Plan:
        return lvq_plan(arguments, margin_plan(arguments), metric_plan(arguments, "relevances"))


@estimator
class GMLVQ(LVQClassifier):
    """GLVQ that learns a matrix Ω (Schneider, Biehl and Hammer 2009; Lange et al. 2014).

    The dissimilarity is Σ |(Ω(x − w))_i|^p, or the maximum of those, on z-scores. The cost is the
    mean of f(μ), μ = (d⁺ − d⁻)/(d⁺ + d⁻), as in `GLVQ`.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = lpq.GMLVQ(p=1, n_components=2).fit(X, y)
    >>> model.transform(X).shape
    (178, 2)
    """

    regularization: float | str = "auto"
    sparsity: float = 0.0
    penalty: Any = None
    n_components: int | None = None
    omega_init: Any = None
    omega_mask: Any = None
    blind_to: Any = None
    activation: Any = "sigmoid"
    beta: float | str = "auto"
    cost: Any = None

    relevances_ = attributes.RELEVANCES
    feature_importances_ = attributes.IMPORTANCES
    omega_ = attributes.OMEGA
    lambda_ = attributes.LAMBDA

    def _plan(self, arguments: Arguments) -> Plan:
        return lvq_plan(arguments, margin_plan(arguments), metric_plan(arguments, "matrix"))
