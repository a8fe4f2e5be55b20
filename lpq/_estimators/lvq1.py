"""Kohonen's LVQ1."""

from typing import Any

from lpq._estimators import attributes
from lpq._estimators.arguments import Arguments
from lpq._estimators.docstrings import estimator
from lpq._estimators.lvq import LVQClassifier, lvq_plan
from lpq._estimators.plans import optional_metric
from lpq._training.costs.plans import LVQ1Plan
from lpq._training.plan import Plan


@estimator
class LVQ1(LVQClassifier):
    """Kohonen's LVQ1, with any dissimilarity.

    For each row in turn the nearest prototype takes the step w ← w − η Ψ ½ ∂d/∂w, with Ψ = 1 if
    its class is right and −1 if not. For p = 2 that is w ← w + η Ψ (x − w). It is an update rule
    without a cost function, so the training error takes the cost's place.

    Parameters
    ----------
    metric : {"relevances"}
        Learn a weight for each feature by the same rule.
    learning_rate : float, pair of floats or "auto"
        η, for the scaled data; a pair is for the prototypes and the relevances. With "auto" a first
        step goes 3 % of the way to the row, whatever the dissimilarity, or less if a prototype's
        steps would add up to more than 16 such ways. That keeps overlapping classes from diverging.
    solver : {"sgd"}
        Steps on single rows, or on batches of `batch_size`.
    tol : float
        Training stops early once five epochs have moved the training error by less than this.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.LVQ1().fit([[0, 0], [1, 0], [5, 5], [6, 5]], ["low", "low", "high", "high"])
    >>> model.predict([[1, 1], [5, 4]]).tolist()
    ['low', 'high']
    """

    solver: str = "sgd"
    max_iter: int = 30
    tol: float | str = 0.0
    regularization: float | str = "auto"
    sparsity: float = 0.0
    penalty: Any = None
    relevances_init: Any = None
    metric: str | None = None

    relevances_ = attributes.RELEVANCES
    feature_importances_ = attributes.IMPORTANCES

    def _plan(self, arguments: Arguments) -> Plan:
        if isinstance(self.metric, str) and self.metric == "matrix":
            raise ValueError(
                "metric='matrix' does not go with LVQ1: its rule turns it to the direction in "
                "which the rows vary least. Use GMLVQ."
            )
        return lvq_plan(
            arguments,
            LVQ1Plan(cost_matrix=arguments["cost_matrix"]),
            optional_metric(arguments, ("relevances",)),
            solvers=("sgd",),
            update_rule="LVQ1",
            cannot_learn="its rule would drive that to a bound, whatever the labels",
        )
