"""A look inside `fit`, for tests of gradients and for benchmarks of single steps."""

from functools import partial
from typing import Any

from sklearn.utils import check_random_state

from lpq._estimators.arguments import Arguments
from lpq._estimators.base import Estimator
from lpq._training.objective import Objective, Parameters
from lpq._training.reading import read
from lpq._training.starts.objective import new_start


def objective_of(
    estimator: Estimator, X: Any, y: Any, sample_weight: Any = None
) -> tuple[Objective, Parameters]:
    """The function that `fit` would minimise, and where it would start."""
    plan = estimator._plan(Arguments(estimator))
    encode = partial(plan.task.encode, classes=None)
    data = read(plan.space, X, y, sample_weight, encode).sorted()
    start = new_start(plan, data, plan.task.counts(data), check_random_state(plan.random_state))
    objective = start.objective(plan, data)
    return objective, objective.start(start.W, objective.metric)
