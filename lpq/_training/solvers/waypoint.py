"""Batch gradient descent that finds its own step sizes by waypoint averaging."""

from collections import deque

from lpq._arrays import nonzero_or_one, read
from lpq._training.objective import Objective, Parameters, norm
from lpq._training.solvers import Steps

_WAYPOINTS = 5
_SHRINK = 2 / 3
_GROW = 1.1


def waypoint(objective: Objective, start: Parameters, *, rates: tuple[float, float]) -> Steps:
    """Normalised gradient steps, each held against the mean of the last few positions.

    If that mean is better, the steps have been overshooting a minimum: jump there and shorten them.
    Otherwise lengthen them a little. `rates` are the first step lengths, for the prototypes in
    scaled units and for all else relative to its own length, or to 1 if that is more.
    """
    lengths = [rates[0], *(rates[1] * max(read(norm(array)), 1) for array in start[1:])]
    path: deque[Parameters] = deque(maxlen=_WAYPOINTS)
    parameters = start
    cost, gradient = objective.value_and_gradient(parameters)
    while True:
        yield parameters, read(cost)
        moves = zip(parameters, gradient, lengths, strict=True)
        parameters = objective.normalised(
            tuple(array - length / nonzero_or_one(norm(g)) * g for array, g, length in moves)
        )
        cost, gradient = objective.value_and_gradient(parameters)
        if len(path) == _WAYPOINTS:
            mean = tuple(sum(arrays) / _WAYPOINTS for arrays in zip(*path, strict=True))
            overshot = read(objective.value(mean)) < read(cost)
            if overshot:
                parameters = objective.normalised(mean)
                cost, gradient = objective.value_and_gradient(parameters)
            lengths = [length * (_SHRINK if overshot else _GROW) for length in lengths]
        path.append(parameters)
