"""A batch solver on a cost that changes as training goes on."""

import math
from itertools import islice

from lpq._training.objective import Objective, Parameters
from lpq._training.solvers import Solver, Steps

_STAGES = 7


def in_stages(
    objective: Objective, start: Parameters, *, first: Solver, later: Solver, iterations: int
) -> Steps:
    """Hold the cost fixed for a few iterations at a time: a solver's memory is of one cost."""
    changing = objective.cost.constant_from * iterations
    length = max(math.floor(changing / _STAGES), 1)
    parameters = start
    for done in [*range(0, math.floor(changing) - length + 1, length), None]:
        stage = objective.at(1.0 if done is None else done / iterations)
        is_first = parameters is start
        steps = (first if is_first else later)(stage, parameters)
        for parameters, cost in islice(
            steps, 0 if is_first else 1, None if done is None else length + 1
        ):
            yield parameters, cost
