"""Kohonen's LVQ1."""

from dataclasses import dataclass

from sklearn.exceptions import ConvergenceWarning

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, read
from lpq._estimators import settings
from lpq._estimators.data import Data
from lpq._estimators.metric_learner import RelevanceLearner
from lpq._estimators.trained_model import Run
from lpq._kernels.route import Route
from lpq._training.costs.lvq1 import LVQ1Rule
from lpq._training.objective import Objective, Parameters


@dataclass(kw_only=True, eq=False, repr=False)
class LVQ1(RelevanceLearner):
    """Kohonen's LVQ1, with any dissimilarity.

    For each row in turn the nearest prototype takes the step w ← w − η Ψ ½ ∂d/∂w, with Ψ = 1 if
    its class is right and −1 if not. For p = 2 that is w ← w + η Ψ (x − w). It is an update rule
    without a cost function, so `cost_history_` holds the training error.

    Parameters
    ----------
    metric : {"relevances"}, optional
        Learn relevances by the same rule, with the arguments and attributes of `GRLVQ`.
    learning_rate : float, pair of floats or "auto", default="auto"
        η, for the scaled data; a pair is for the prototypes and the relevances. With "auto" a first
        step goes 3 % of the way to the row, whatever the dissimilarity, or less if a prototype's
        steps would add up to more than 16 such ways. That keeps overlapping classes from diverging.
    solver : {"sgd"}, default="sgd"
    max_iter : int, default=30
        The number of epochs.
    tol : float, default=0.0
        Training stops early once five epochs have moved the training error by less than this.
    **others
        As in `GLVQ`, without `activation` and `beta`.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.LVQ1().fit([[0, 0], [1, 0], [5, 5], [6, 5]], ["low", "low", "high", "high"])
    >>> model.predict([[1, 1], [5, 4]]).tolist()
    ['low', 'high']
    """

    metric: str | None = None
    solver: str = "sgd"
    max_iter: int = 30
    tol: float | str = 0.0

    _solvers = ("sgd",)
    _no_cost = "LVQ1"
    _cannot_learn = "its rule would drive that to a bound, whatever the labels"

    def _learns(self) -> str | None:
        if isinstance(self.metric, str) and self.metric == "matrix":
            raise ValueError(
                "metric='matrix' does not go with LVQ1: its rule collapses Ω onto the direction in "
                "which the rows vary least. Use GMLVQ."
            )
        return settings.optional_metric(self.metric, ("relevances",))

    def _cost(self, data: Data, W: Array, route: Route, resumes: bool) -> LVQ1Rule:
        if not resumes:
            self._steps = len(data.table) * max(self.max_iter, 1)
        self._full_step(data, resumes)  # for the rates
        return LVQ1Rule(*self._labelled())

    def _descend(
        self, objective: Objective, start: Parameters, data: Data, held: Data | None
    ) -> Run:
        run, xp = super()._descend(objective, start, data, held), array_namespace(start[0])
        middle = xp.mean(start[0], axis=0)
        first, last = (read(xp.max(xp.abs(V - middle))) for V in (start[0], run.parameters[0]))
        if last > 100 * max(first, 1) and not self._is_trial:
            warn(
                "LVQ1 drove a prototype far out of the data. Lower learning_rate, or use GLVQ.",
                ConvergenceWarning,
            )
        return run

    def _auto_rates(self, solver: str) -> tuple[float, float]:
        # A prototype that is wrong more often than right is driven off exponentially, and the
        # relevances collapse in the end. So the sum of all rates has a limit.
        share = min(0.03, 16 * sum(self._counts) / self._steps)
        return share * 2 * self._gain, min(0.003, 2 / self._steps) * 2 * self._gain
