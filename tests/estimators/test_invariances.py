"""The same table, written down in another way, gives the same cost, gradient and predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import lpq
from lpq._arrays import to_host
from lpq._estimators.objective import objective_of
from tests.learners import CLUSTERERS, TRAINED, WITH_METRIC, make, outputs, quick, with_metric

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
both_norms = pytest.mark.parametrize("p", [1, 2])

# The classes overlap. Noise on the two decimals of the table rules out exact ties.
WINES, y = load_wine(return_X_y=True)
WINES = scale(WINES[:, :6]) + np.random.default_rng(0).normal(0, 0.1, (len(y), 6))
X, y, NEW = WINES[::3], y[::3], WINES[1::3]
ROWS, COLUMNS = (np.random.default_rng(0).permutation(n) for n in X.shape)
WEIGHTS = 1 + np.arange(len(X)) % 3

CHANGES = {
    "columns": lambda X: X[:, COLUMNS],
    "small": lambda X: X * 1e-6,
    "large": lambda X: X * 1e6,
    "shifted": lambda X: X + 1e6,
}


def at_the_start(model, *table):
    """The cost and its gradient, after a first step so that the metric is no longer special."""
    objective, start = objective_of(model, *table)
    moved = tuple(
        a - 0.5 * g for a, g in zip(start, objective.value_and_gradient(start)[1], strict=True)
    )
    cost, (by_W, *by_theta) = objective.value_and_gradient(moved)
    return tuple(map(to_host, (cost, by_W, *by_theta)))


def assert_same(found, expected):
    for a, b in zip(found, expected, strict=True):
        assert_allclose(a, b, 1e-7, 1e-9 * np.abs(b).max())


@both_norms
@pytest.mark.parametrize("kind", TRAINED + CLUSTERERS)
def test_cost_and_gradient(kind, p):
    smoothing = {"smoothing": "quasi"} if p == 1 else {}  # a kink would turn rounding into signs
    model = with_metric(kind, p=p, prototypes_per_class=2, standardize=True, **smoothing)
    cost, *gradient = expected = at_the_start(model, X, y)
    assert all(np.abs(part).max() > 1e-4 for part in gradient)
    assert_same(at_the_start(model, X[ROWS], y[ROWS], None), expected)
    for units in X * 1e-6, X * np.logspace(-6, 6, 6), X + 1e6:
        assert_same(at_the_start(model, units, y), expected)

    by_W, *by_theta = (part[..., COLUMNS] for part in gradient)
    by_theta = [part if part.ndim == 1 else part[..., COLUMNS, :] for part in by_theta]
    assert_same(at_the_start(model, X[:, COLUMNS], y), [cost, by_W, *by_theta])

    if kind in TRAINED:
        order = [4, 5, 2, 3, 0, 1]  # of the prototypes, once the classes are sorted anew
        turned = [
            part[order] if len(part) == 6 and part.ndim == 3 else part for part in gradient[1:]
        ]
        renamed = at_the_start(model, X, np.array(["c", "b", "a"])[y], None)
        assert_same(renamed, [cost, gradient[0][order], *turned])

    repeated = at_the_start(model, X.repeat(WEIGHTS, axis=0), y.repeat(WEIGHTS), None)
    assert_same(at_the_start(model, X, y, WEIGHTS), repeated)


@both_norms
def test_predictions(estimator_class, p):
    model = make(estimator_class, p=p, n_clusters=4, weights="distance")  # votes can tie
    expected = model.fit(X, y).predict(NEW)
    for name, change in CHANGES.items():
        assert_array_equal(model.fit(change(X), y).predict(change(NEW)), expected, name)
    assert_array_equal(model.fit(X[ROWS], y[ROWS]).predict(NEW), expected)
    if estimator_class not in CLUSTERERS:
        assert_array_equal(-model.fit(X, -y).predict(NEW), expected)


@pytest.mark.parametrize("kind", WITH_METRIC)
def test_a_learned_metric_is_free_of_each_columns_unit(kind):
    model, units = with_metric(kind, max_iter=30), np.r_[1e6, np.ones(5)]
    expected = model.fit(X, y).predict(NEW)
    assert_array_equal(model.fit(X * units, y).predict(NEW * units), expected)


@pytest.mark.parametrize(
    "arguments",
    [
        {"init": "random", "prototypes_per_class": 2},
        {"n_init": 3},
        {"solver": "adam", "batch_size": 8},
        {"early_stopping": True},
        {"prototypes_per_class": "auto"},
        {"n_components": 2},
    ],
    ids=str,
)
def test_a_seed_draws_the_same_rows_in_any_order_and_under_any_labels(arguments):
    model, ties = quick(lpq.GMLVQ, **arguments), np.round(2 * X)
    expected = model.fit(ties, y).decision_function(NEW)
    found = model.fit(ties[ROWS][:, COLUMNS], -y[ROWS]).decision_function(NEW[:, COLUMNS])
    assert_allclose(found[:, ::-1], expected, atol=1e-7)


@both_norms
@pytest.mark.parametrize("kind", [*TRAINED[1:], lpq.NearestPrototypeClassifier, *CLUSTERERS])
def test_a_weight_of_two_is_a_repeated_row(kind, p):
    model = quick(kind, p=p, class_weight="balanced", n_init=2)
    expected = outputs(model.fit(X.repeat(WEIGHTS, axis=0), y.repeat(WEIGHTS)), NEW)
    assert_allclose(outputs(model.fit(X, y, WEIGHTS), NEW), expected, 1e-6)
