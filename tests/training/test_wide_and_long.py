"""The ways that save time on wide tables and memory on long ones give what the plain ways give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lpq
from lpq._metrics.metrics import Matrix
from lpq._metrics.span import SpanMatrix
from lpq._training import within_span
from lpq._training.penalties import PullToStart, SpanPull

RANDOM = np.random.default_rng(0)
LABELS = np.arange(12) % 3
WIDE = RANDOM.standard_t(5, size=(12, 1500)) + (np.arange(1500) < 40) * LABELS[:, None]
WIDE[:, 7] = 1


def test_the_pull_on_a_compact_matrix_is_that_on_the_full_one(arrays):
    used, random = np.array([1.0, 1, 0, 1, 1, 1]), np.random.default_rng(0)
    V = np.linalg.qr(random.normal(size=(6, 2)) * used[:, None])[0] * used[:, None]
    start, mixing = SpanMatrix.identity(arrays(V), arrays(used), 3), arrays(random.uniform(1, 2, 6))
    moved = start.at(start.theta + arrays(np.r_[0.3, (random.normal(size=(6, 2)).T * used).T.flat]))
    value, gradient = SpanPull(start, 0.2, mixing)(moved)
    full = PullToStart(Matrix(start.omega()), 0.2, mixing)(Matrix(moved.omega()))[0]
    assert float(value) == pytest.approx(float(full), arrays.rtol)
    expected = arrays.back(PullToStart(start, 0.2, mixing)(moved)[1])
    assert_allclose(arrays.back(gradient), expected, arrays.rtol, arrays.rtol)


@pytest.fixture
def sizes(monkeypatch):
    """Of the theta that each solver got."""
    found = []

    def spy(*arguments):
        problem = within_span.within_span(*arguments)
        found.append(problem.start[1].shape[0])
        return problem

    monkeypatch.setattr("lpq._training.fit.within_span", spy)
    return found


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"regularization": 0}, 0),
        ({"regularization": 0, "solver": "waypoint", "callback": lambda _: False}, 0),
        ({}, 2e-3),
    ],
)
def test_training_within_the_span_gives_the_same_model(
    arrays, monkeypatch, sizes, options, tolerance
):
    def fitted():
        return lpq.GMLVQ(max_iter=3, tol=0, **options).fit(arrays(WIDE), LABELS)

    within = fitted()
    monkeypatch.setattr(within_span, "_WIDER", np.inf)
    whole = fitted()
    assert sizes == [1 + 11 * 11, 1 + 1500 * 11]
    new, rtol = arrays(WIDE[::-1] + np.sin(np.arange(1500))), max(tolerance, 100 * arrays.rtol)
    assert_allclose(arrays.back(within.distances(new)), arrays.back(whole.distances(new)), rtol)
    assert_allclose(arrays.back(within.cost_history_), arrays.back(whole.cost_history_), rtol)


@pytest.mark.parametrize(
    "options", [{"p": 1}, {"init": WIDE[:3] + np.cos(np.arange(1500))}, {"gaps": True}], ids=min
)
def test_what_leaves_the_span_is_trained_in_full(sizes, options):
    rows, options = WIDE.copy(), dict(options)
    rows[0, 0] = np.nan if options.pop("gaps", False) else rows[0, 0]
    lpq.GMLVQ(max_iter=1, tol=1, **options).fit(rows, LABELS)
    assert sizes[0] > 1500


def test_medians_in_strips_are_those_of_numpy(arrays, monkeypatch):
    monkeypatch.setattr("lpq._training.solvers.lloyd.block_cells", lambda _: 16)
    rows = np.random.default_rng(0).normal(size=(90, 70)) + 9 * (np.arange(90) % 3)[:, None]
    rows[::4, 5] = np.nan
    model = lpq.KMeans(3, p=1, init=arrays(rows[1:4]), n_init=1).fit(arrays(rows))
    expected = [np.nanmedian(rows[first::3], axis=0) for first in (1, 2, 0)]
    assert_allclose(arrays.back(model.cluster_centers_), expected, arrays.rtol, arrays.rtol)
