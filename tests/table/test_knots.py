"""Knots and warps, against `numpy.interp`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import lognorm, skew

from lpq._table.knots import fit_knots, looked_up
from lpq._table.warp import Warp
from lpq._training.additive.layout import even_warp


@pytest.mark.parametrize("evenly", [False, True])
def test_a_cell_lies_where_interpolation_puts_it(arrays, evenly):
    random = np.random.default_rng(0)
    X = np.c_[
        random.lognormal(size=90), random.integers(3, size=90), np.ones(90), np.arange(90) % 4
    ]
    knots = fit_knots(
        X, np.arange(4), np.array([0, 0, 0, 4]), np.outer([0, 1], [1.0] * 4), 8, evenly
    )
    new = np.r_[X[:9], [[-5, 9, 3, 2], [99, 0.5, 0, 0], [np.nan] * 4]]
    lines, fractions = knots.with_arrays(arrays).places(arrays(new))
    lines, fractions = arrays.back(lines, floats=False), arrays.back(fractions)
    points = np.r_[knots.points.ravel(), np.zeros(9)]
    found = looked_up(points, lines) * (1 - fractions) + looked_up(points, lines + 1) * fractions
    assert_allclose(found[:-1, :3], new[:-1, :3].clip(X.min(0)[:3], X.max(0)[:3]), 1e-5)
    assert (lines[:-1, 3] == knots.missing[3] + 1 + new[:-1, 3]).all()
    assert (lines[-1] == knots.missing).all()
    assert (knots.owners[lines] == np.arange(4)).all()


def test_the_warp_of_the_knots_evens_out_a_skewed_column():
    x = lognorm(1).ppf(np.linspace(0.001, 0.999, 300))[None, :]
    warped = even_warp(x, np.full(x.shape, 1 / 300), 300)[0]
    assert (np.diff(warped) > 0).all()
    assert skew(x[0]) > 4 > 1 > abs(skew(warped))


def test_a_warp_interpolates_as_numpy_does_and_can_be_undone():
    knots, values = np.array([[0.0], [1], [1], [4]]), np.array([[-2.0], [0], [0], [1]])
    x = np.array([[-1], [0.25], [1], [3], [9], [np.nan]])
    warp = Warp(knots, values)
    assert_allclose(warp(x), np.interp(x, knots[:, 0], values[:, 0]))
    assert_allclose(warp.inverse(warp(x)), x.clip(0, 4))
