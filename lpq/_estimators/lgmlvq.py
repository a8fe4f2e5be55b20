"""GLVQ with a metric for each prototype or class."""

from dataclasses import dataclass

from lpq._arguments import check_option
from lpq._estimators.glvq import MarginLearner
from lpq._estimators.matrix_learner import MatrixLearner
from lpq._estimators.metric_learner import RelevanceLearner


@dataclass(kw_only=True, eq=False, repr=False)
class LGMLVQ(MarginLearner, MatrixLearner, RelevanceLearner):
    """GMLVQ with local matrices or relevances (Schneider, Biehl and Hammer 2009).

    The dissimilarity to prototype j is Σ |(Ω_j(x − w_j))_i|^p, on z-scores. Boundaries are curved
    even with one prototype a class, and each class shows which features set it apart.

    Parameters
    ----------
    metric : {"matrix", "relevances"}, default="matrix"
    per : {"prototype", "class"}, default="prototype"
        Who has a metric of their own.
    n_components, omega_init, omega_mask, relevances_init, regularization, sparsity
        As in `GMLVQ` and `GRLVQ`. Every local metric has the same start and mask.
    **others
        As in `GLVQ`.

    Attributes
    ----------
    relevances_ : array of shape (n_metrics, n_features)
        A row for each prototype or class, which sums to 1.
    omega_ : array of shape (n_metrics, n_components, n_features)
        They are normalised together: a smaller one lets its prototypes reach further.
    lambda_ : array of shape (n_metrics, n_features, n_features)
        Each ΩᵀΩ at trace 1. The other attributes are those of `GLVQ`. `transform` gives the rows
        under each metric, side by side.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> model = lpq.LGMLVQ().fit(*load_wine(return_X_y=True))
    >>> model.relevances_.shape
    (3, 13)
    """

    metric: str = "matrix"
    per: str = "prototype"

    def _learns(self) -> str:
        return check_option("metric", self.metric, ("matrix", "relevances"))

    def _group_sizes(self) -> tuple[int, ...]:
        if check_option("per", self.per, ("prototype", "class")) == "class":
            return tuple(self._counts)
        return (1,) * sum(self._counts)
