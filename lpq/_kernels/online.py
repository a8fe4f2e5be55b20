"""Gradient steps on single rows, for any l_p form, cost and metric.

One step is that of `lpq._training.solvers.stochastic` with batches of one row. It works on the
differences Z = x − W, so a missing cell is a 0 and a matrix is applied once a prototype.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lpq._arrays import Array
from lpq._kernels.coefficients import by_family, fill_coefficients
from lpq._kernels.compilation import inlined, kernel
from lpq._kernels.cost_spec import (
    MATRIX,
    NO_METRIC,
    RELEVANCES,
    SPARSITY_ROUNDING,
    CostSpec,
    MetricSpec,
)
from lpq._kernels.lp_spec import LpSpec
from lpq._kernels.pairs import add_gradient, distance, magnitude, magnitude_derivative
from lpq._kernels.simd import lane_count, load, multiply_add, splat, store, total, where


class _Scratch(NamedTuple):
    """Scratch space. It is made outside the kernel, since compiling that takes seconds."""

    Z: Array
    by_Z: Array
    P: Array  # Z as the dissimilarity gets it
    by_P: Array
    origin: Array
    sizes: Array
    unused: Array
    relevances: Array  # a matrix of one row for each group
    by_relevances: Array
    d: Array
    coefficient: Array
    by_theta: Array


def take_steps(
    form: LpSpec, cost: CostSpec, metric: MetricSpec, W: Array, theta: Array, *steps: Any
) -> None:
    """Move W and theta, in place, once for each row. `steps` are as in `_take_steps`."""
    count = len(W)
    groups, components, n = theta.shape
    m = components if metric.kind == MATRIX else n
    zeros = partial(np.zeros, dtype=W.dtype)
    Z = zeros((count, n)), zeros((count, n))
    P = (zeros((count, m)), zeros((count, m))) if metric.kind == MATRIX else Z
    rows = zeros((1, m)), zeros((1, m)), zeros((1, m))
    relevances = zeros((groups, 1, m)) + 1, zeros((groups, 1, m))
    scratch = _Scratch(*Z, *P, *rows, *relevances, zeros(count), zeros(count), zeros(theta.shape))
    # Numba compiles no branch that a None rules out.
    l1 = form if form.p == 1 else None
    general = form if form.root or form.p not in (1, 2) else None
    flats = theta.reshape(1, -1), scratch.by_theta.reshape(1, -1), zeros((2, n))
    moving = None if metric.kind == NO_METRIC else (*flats, float(np.sum(metric.start**2)))
    _take_steps(l1, general, by_family(cost), metric, moving, scratch, W, theta, *steps)


@kernel
def _take_steps(
    l1: LpSpec | None,
    form: LpSpec | None,
    costs: Any,
    metric: MetricSpec,
    moving: tuple[Array, Array, Array, float] | None,
    scratch: _Scratch,
    W: Array,
    theta: Array,
    X: Array,
    labels: Array,
    weights: Array,
    factors: Array,
    prototype_rates: Array,
    metric_rate: float,
) -> None:
    """Without either form it is the squared l_2. `prototype_rates` has the shape of W."""
    Z, by_Z, P, by_P, origin, sizes, unused, _, _, d, coefficient, by_theta = scratch
    groups = len(theta)
    m = P.shape[1]
    n = X.shape[1]
    is_plain = l1 is None and form is None and metric.kind != MATRIX  # needs Z of movers only
    for row in range(len(X)):
        for g in range(groups):
            relevances = scratch.relevances[g]
            omega = theta[g]
            if metric.kind == RELEVANCES:
                for i in range(n):
                    relevances[0, i] = omega[0, i] * omega[0, i]
            for j in range(metric.ends[g], metric.ends[g + 1]):
                coefficient[j] = 0
                if is_plain:
                    d[j] = _squared_distance(X, row, W, j, relevances)
                    continue
                _subtract(X, row, W, j, Z)
                if metric.kind == MATRIX:
                    for k in range(m):
                        P[j, k] = _dot(omega, k, Z, j)
                if l1 is not None:
                    d[j] = _l1_distance(l1, P, j, relevances)
                elif form is not None:
                    d[j] = distance(form, P, j, origin, 0, relevances, sizes)
                else:
                    d[j] = _dot(P, j, P, j)
        fill_coefficients(costs[0], costs[1], costs[2], d, labels[row], coefficient)

        for g in range(groups):
            relevances = scratch.relevances[g]
            by_relevances = scratch.by_relevances[g]
            omega = theta[g]
            for j in range(metric.ends[g], metric.ends[g + 1]):
                if coefficient[j] == 0:
                    continue
                if is_plain:
                    _subtract(X, row, W, j, Z)
                factor = weights[row] * coefficient[j]
                if form is None:
                    _plain_gradient(l1, P, j, relevances, factor, by_P, by_relevances)
                else:
                    _clear(by_P, j)
                    add_gradient(
                        form,
                        P,
                        j,
                        origin,
                        0,
                        relevances,
                        sizes,
                        factor,
                        by_P,
                        unused,
                        by_relevances,
                    )
                if metric.kind == MATRIX:
                    _clear(by_Z, j)
                    by_omega = by_theta[g]
                    for k in range(m):
                        _add_multiple(by_Z, j, by_P[j, k], omega, k)
                        _add_multiple(by_omega, k, by_P[j, k], Z, j)
                for i in range(0, n, lane_count(X)):
                    x = load(X, row, i)
                    step = load(prototype_rates, j, i) * load(by_Z, j, i)
                    store(W, j, i, load(W, j, i) + where(x == x, step * factors[row], 0.0))
            if metric.kind == RELEVANCES:
                for i in range(n):
                    by_theta[g, 0, i] = 2 * omega[0, i] * by_relevances[0, i]
                    by_relevances[0, i] = 0
        if moving is not None:
            _move_metric(metric, theta, by_theta, factors[row] * metric_rate, *moving)


@inlined
def _l1_distance(form: LpSpec, P: Array, j: int, relevances: Array) -> float:
    sizes = splat(P, 0.0)
    for i in range(0, P.shape[1], lane_count(P)):
        sizes = multiply_add(magnitude(form, load(P, j, i)), load(relevances, 0, i), sizes)
    return total(sizes)


@inlined
def _plain_gradient(
    l1: LpSpec | None,
    P: Array,
    j: int,
    relevances: Array,
    factor: float,
    by_P: Array,
    by_relevances: Array,
) -> None:
    for i in range(0, P.shape[1], lane_count(P)):
        z = load(P, j, i)
        if l1 is None:
            term = z * z
            slope = z + z
        else:
            term = magnitude(l1, z)
            slope = magnitude_derivative(l1, z)
        store(by_P, j, i, load(relevances, 0, i) * slope * factor)
        store(by_relevances, 0, i, multiply_add(term, factor, load(by_relevances, 0, i)))


@inlined
def _subtract(X: Array, row: int, W: Array, j: int, Z: Array) -> None:
    for i in range(0, X.shape[1], lane_count(X)):
        x = load(X, row, i)
        store(Z, j, i, where(x == x, x - load(W, j, i), 0.0))


@inlined
def _squared_distance(X: Array, row: int, W: Array, j: int, relevances: Array) -> float:
    squares = splat(X, 0.0)
    for i in range(0, X.shape[1], lane_count(X)):
        x = load(X, row, i)
        z = where(x == x, x - load(W, j, i), 0.0)
        squares = multiply_add(z * load(relevances, 0, i), z, squares)
    return total(squares)


@inlined
def _dot(A: Array, a: int, B: Array, b: int) -> float:
    products = splat(A, 0.0)
    for i in range(0, A.shape[1], lane_count(A)):
        products = multiply_add(load(A, a, i), load(B, b, i), products)
    return total(products)


@inlined
def _add_multiple(A: Array, a: int, factor: float, B: Array, b: int) -> None:
    for i in range(0, A.shape[1], lane_count(A)):
        store(A, a, i, multiply_add(load(B, b, i), factor, load(A, a, i)))


@inlined
def _clear(A: Array, a: int) -> None:
    for i in range(0, A.shape[1], lane_count(A)):
        store(A, a, i, splat(A, 0.0))


@inlined
def _move_metric(
    metric: MetricSpec,
    theta: Array,
    by_theta: Array,
    rate: float,
    flat: Array,
    by_flat: Array,
    by_column: Array,
    length: float,
) -> None:
    """Add the penalties' gradients, step, restore theta's squared `length`, and clear by_theta."""
    groups, components, n = theta.shape
    along = by_column[0]
    shrink = by_column[1]
    for g in range(groups):
        for i in range(n):
            product = start_profile = profile = 0.0
            for k in range(components):
                start = metric.start[g, k, i]
                product += (theta[g, k, i] - start) * start
                start_profile += start * start
                profile += theta[g, k, i] * theta[g, k, i]
            along[i] = (metric.rescaling - metric.mixing[i]) * product / (start_profile or 1.0)
            root = math.sqrt(profile * metric.features / length + SPARSITY_ROUNDING)
            shrink[i] = metric.sparsity / (length * root)
        for k in range(components):
            for i in range(n):
                now = theta[g, k, i]
                start = metric.start[g, k, i]
                pull = 2 * (metric.mixing[i] * (now - start) + along[i] * start)
                by_theta[g, k, i] = metric.mask[k, i] * by_theta[g, k, i] + pull + shrink[i] * now
    _add_multiple(by_flat, 0, -_dot(by_flat, 0, flat, 0) / length, flat, 0)
    _add_multiple(flat, 0, -rate, by_flat, 0)
    _add_multiple(flat, 0, math.sqrt(length / _dot(flat, 0, flat, 0)) - 1, flat, 0)
    _clear(by_flat, 0)
