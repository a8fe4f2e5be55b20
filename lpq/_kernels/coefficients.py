"""∂cost/∂d for one row, for each of the costs in `lpq._training.costs`."""

import math

import numpy as np

from lpq._arrays import Array
from lpq._kernels.compilation import inlined
from lpq._kernels.cost_spec import (
    GRID,
    IDENTITY,
    LIKELIHOOD,
    MARGIN,
    MIN_RADIUS,
    SIGMOID,
    WINNER,
    CostSpec,
)


def by_family(cost: CostSpec) -> tuple[CostSpec | None, ...]:
    """The first three arguments of `fill_coefficients`. Numba compiles no branch of a None."""
    place = {MARGIN: 0, LIKELIHOOD: 1}.get(cost.kind, 2)
    return tuple(cost if i == place else None for i in range(3))


@inlined
def fill_coefficients(
    margin: CostSpec | None,
    likelihood: CostSpec | None,
    other: CostSpec | None,
    d: Array,
    label: int,
    out: Array,
) -> None:
    """Write them to `out`, which holds zeros, from the row's distances d."""
    if margin is not None:
        _of_margin(margin, d, label, out)
    if likelihood is not None:
        _of_likelihood(likelihood, d, label, out)
    if other is not None:
        _around_winner(other, d, label, out)


@inlined
def _around_winner(cost: CostSpec, d: Array, label: int, out: Array) -> None:
    winner = 0
    for j in range(len(d)):
        if d[j] < d[winner]:
            winner = j
    if cost.kind == WINNER:
        is_right = cost.labels[winner] == label
        out[winner] = (_mean_price(cost, label) if is_right else -_price(cost, label, winner)) / 2
    elif cost.kind == GRID:
        for j in range(len(d)):
            down = cost.table[winner, 0] - cost.table[j, 0]
            across = cost.table[winner, 1] - cost.table[j, 1]
            squares = down * down + across * across
            out[j] = cost.factor * math.exp(squares / (-2 * cost.radius**2))
    elif cost.radius < MIN_RADIUS:
        out[winner] = cost.factor
    else:
        for j in range(len(d)):
            out[j] = cost.factor * _by_rank(cost, d, j)


@inlined
def _price(cost: CostSpec, label: int, j: int) -> float:
    return cost.table[label, cost.labels[j]] if cost.table.size else 1.0


@inlined
def _mean_price(cost: CostSpec, label: int) -> float:
    prices = 0.0
    for other in range(cost.table.shape[1]):
        prices += cost.table[label, other]
    return prices / (len(cost.table) - 1) if cost.table.size else 1.0


@inlined
def _by_rank(cost: CostSpec, d: Array, j: int) -> float:
    """e^{−rank/radius}, among the prototypes of j's class if they have classes."""
    rank = 0
    for i in range(len(d)):
        if not cost.labels.size or cost.labels[i] == cost.labels[j]:
            rank += d[i] < d[j] or (d[i] == d[j] and i < j)
    return math.exp(-rank / cost.radius)


@inlined
def _margin(cost: CostSpec, d: Array, correct: int, rival: int) -> tuple[float, float, float]:
    """f(μ), and its derivatives by d⁺ and d⁻."""
    right = float(d[correct])
    wrong = float(d[rival])
    info = np.finfo(d.dtype)
    both = 1.0 if right + wrong < info.tiny / info.eps else right + wrong
    value = mu = (right - wrong) / both
    slope = 1.0
    if cost.activation != IDENTITY:
        value = 1 / (1 + math.exp(-cost.factor * mu))
        slope = cost.factor * value * (1 - value)
        if cost.activation != SIGMOID:
            value, slope = mu * value, value + mu * slope
    return value, wrong / both * (2 * slope / both), -right / both * (2 * slope / both)


@inlined
def _of_margin(cost: CostSpec, d: Array, label: int, out: Array) -> None:
    correct = -1
    rival = -1
    worst = 0.0
    for j in range(len(d)):
        if cost.labels[j] == label and (correct < 0 or d[j] < d[correct]):
            correct = j
    for j in range(len(d)):
        if cost.labels[j] != label:
            priced = -float(d[j])
            if cost.table.size:
                priced = _price(cost, label, j) * _margin(cost, d, correct, j)[0]
            if rival < 0 or priced > worst:
                rival = j
                worst = priced
    shares = 0.0
    for j in range(len(d)):
        if cost.labels[j] == label and (j == correct or cost.radius >= MIN_RADIUS):
            share = 1.0 if j == correct else _by_rank(cost, d, j)
            _, by_right, by_wrong = _margin(cost, d, j, rival)
            out[j] = share * by_right
            out[rival] += share * by_wrong
            shares += share
    for j in range(len(d)):
        out[j] *= _price(cost, label, rival) / shares


@inlined
def _of_likelihood(cost: CostSpec, d: Array, label: int, out: Array) -> None:
    mean = _mean_price(cost, label)
    nearest = math.inf
    nearest_right = math.inf
    if mean == 0:
        return
    for j in range(len(d)):
        if cost.labels[j] == label:
            nearest_right = min(nearest_right, d[j])
        if cost.labels[j] == label or _price(cost, label, j) > 0:
            nearest = min(nearest, d[j])
    of_all = of_right = 0.0
    for j in range(len(d)):
        stake = 1.0 if cost.labels[j] == label else _price(cost, label, j) / mean
        out[j] = stake * math.exp(min(cost.factor * (nearest - d[j]), 0.0))
        of_all += out[j]
        if cost.labels[j] == label:
            of_right += math.exp(cost.factor * (nearest_right - d[j]))
    for j in range(len(d)):
        is_right = cost.labels[j] == label
        right_share = math.exp(cost.factor * (nearest_right - d[j])) / of_right if is_right else 0.0
        out[j] = cost.factor * mean * (right_share - out[j] / of_all)
