from collections import deque
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.datasets import load_iris
from sklearn.linear_model import Lasso

from lpq import GLVQ, GMLVQ, GRLVQ
from lpq._estimators.objective import objective_of
from lpq._training.solvers.lbfgs import Pair, inverse_hessian_times
from lpq._training.solvers.orthant import orthant_lbfgs
from lpq._training.solvers.stochastic import SCHEDULES
from lpq._training.solvers.waypoint import waypoint

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize("learner", [GLVQ, GRLVQ, GMLVQ])
@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({"solver": "lbfgs", "tol": 1e-9, "max_iter": 300}, 1e-5),
        ({"solver": "waypoint"}, 0.01),
        ({"solver": "adam"}, 0.01),
        ({"solver": "sgd", "max_iter": 50}, 0.05),
    ],
)
def test_each_solver_reaches_the_minimum_that_scipy_finds(learner, options, share):
    model = learner(beta=4, random_state=0, **options)
    objective, start = objective_of(learner(beta=4), X, y)

    def cost(flat):
        parts = np.split(flat, [start[0].size])
        return objective.value(
            tuple(p.reshape(s.shape) for p, s in zip(parts, start, strict=False))
        )

    best = minimize(cost, np.concatenate([array.ravel() for array in start])).fun
    first, *_, last = model.fit(X, y).cost_history_
    assert abs(last - best) < share * (first - best)


def test_the_two_loops_multiply_by_the_matrix_of_the_bfgs_updates():
    random, unit = np.random.default_rng(0), np.eye(5)
    steps, vector = random.normal(size=(3, 5)), random.normal(size=5)
    pairs = deque(Pair(s, c, s @ c) for s, c in zip(steps, steps * [1, 2, 3, 5, 8], strict=True))
    H = unit * pairs[-1].curvature / np.sum(pairs[-1].change ** 2)
    for step, change, curvature in pairs:
        left = unit - np.outer(step, change) / curvature
        H = left @ H @ left.T + np.outer(step, step) / curvature
    assert_allclose(inverse_hessian_times(vector, pairs), H @ vector)


def test_waypoint_steps_grow_on_a_slope_and_shrink_after_an_overshoot():
    def tried(start):
        """Where the gradient of |x| is taken."""
        places = []

        def value_and_gradient(at):
            places.append(at[0][0])
            return abs(at[0][0]), (np.sign(at[0]),)

        objective = SimpleNamespace(
            value=lambda at: abs(at[0][0]), value_and_gradient=value_and_gradient, normalised=tuple
        )
        list(islice(waypoint(objective, (np.array([start]),), rates=(1.0, 0.0)), 9))
        return places

    assert_allclose(-np.diff(tried(100.0)), [1] * 6 + [1.1, 1.21])
    # It swings between 0.5 and −0.5, then jumps to the mean of the last five positions.
    assert_allclose(tried(0.5)[5:9], [-0.5, 0.5, -0.1, -0.1 + 2 / 3])


def one_epoch(solver, rate, **options):
    """Rows at −1 and 1, which need no scaling, and prototypes at 0 and 3."""
    model = GLVQ(solver=solver, learning_rate=rate, activation="identity", **options)
    model.set_params(init=[[0], [3]], max_iter=1, tol=9, random_state=0)
    return model.fit([[-1], [1]], [0, 1]).prototypes_[:, 0]


@pytest.mark.filterwarnings("ignore:The model gives every training row")
def test_sgd_makes_the_textbook_update_after_each_example():
    w = [0.0, 3.0]
    for row in np.random.RandomState(0).permutation(2):
        x, right, wrong = [-1, 1][row], row, 1 - row
        near, far = (x - w[right]) ** 2, (x - w[wrong]) ** 2
        w[right] += 0.5 * 2 * far / (near + far) ** 2 * 2 * (x - w[right])
        w[wrong] -= 0.5 * 2 * near / (near + far) ** 2 * 2 * (x - w[wrong])
    assert_allclose(one_epoch("sgd", 0.5, schedule="constant"), w)


@pytest.mark.filterwarnings("ignore:The model gives every training row")
def test_the_first_steps_of_adam_and_waypoint_have_the_length_of_the_rate():
    assert_allclose(one_epoch("adam", 0.25), [-0.25, 2.75], 1e-6)
    assert_allclose(np.linalg.norm(one_epoch("waypoint", 0.25) - [0, 3]), 0.25)


@pytest.mark.parametrize(
    ("name", "middle", "end"),
    [
        ("cosine", 0.5, 0),
        ("linear", 0.5, 0),
        ("exponential", 0.1, 0.01),
        ("inverse", 1 / 50.5, 0.01),
        ("constant", 1, 1),
    ],
)
def test_schedules(name, middle, end):
    assert_allclose([SCHEDULES[name](done) for done in (0, 0.5, 1)], [1, middle, end], atol=1e-15)


def test_a_schedule_is_asked_before_every_step_and_obeyed():
    asked = []
    model = GLVQ(solver="adam", batch_size=75, max_iter=2, schedule=lambda t: asked.append(t) or 0)
    assert_array_equal(np.diff(model.fit(X, y).cost_history_), 0)
    assert asked == [0, 0.25, 0.5, 0.75]


@pytest.mark.parametrize("solver", ["waypoint", "adam"])
def test_a_rate_of_zero_freezes_the_metric(solver):
    model = GMLVQ(solver=solver, learning_rate=(0.05, 0), random_state=0).fit(X, y)
    assert_allclose(model.omega_, np.eye(4))
    assert model.cost_history_[-1] < model.cost_history_[0] - 0.01


def test_the_solver_finds_the_lasso_of_scikit_learn_with_its_zeros():
    random = np.random.default_rng(0)
    A = random.normal(size=(50, 20)) + random.normal(size=(50, 1))
    b = A[:, :3] @ [3.0, -2, 1] + random.normal(size=50)
    steps = orthant_lbfgs(
        lambda x: (np.sum((A @ x - b) ** 2) / 100, A.T @ (A @ x - b) / 50),
        np.full(20, 0.2),
        np.zeros(20),
    )
    *_, (x, _) = steps
    expected = Lasso(0.2, fit_intercept=False, tol=1e-12, max_iter=10**5).fit(A, b).coef_
    assert_allclose(x, expected, atol=1e-6)
    assert ((x == 0) == (expected == 0)).all()
