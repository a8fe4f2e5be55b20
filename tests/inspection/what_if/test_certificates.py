"""No row within a certified radius may get another label, however it was found."""

import math
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, QuantileTransformer, StandardScaler

import lpq
from tests.clinic import clinic
from tests.learners import make

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

NORMS = 1, 2, math.inf
X, y = load_iris(return_X_y=True)


def assert_holds(model, rows, norm, seed=0):
    """Against random points of each ball, and a search for its least favourable one."""
    random, found = np.random.default_rng(seed), lpq.certify(model, rows, norm)
    radius, (count, width) = np.minimum(found.radius, 1e6)[:, None, None], rows.shape
    assert_array_equal(found.label, model.predict(rows))
    own = model.classes_.searchsorted(found.label)[:, None]
    best = np.zeros((count, 1, width))
    for reach in np.geomspace(3, 0.03, 8):
        tries = best + reach * random.standard_cauchy((count, 60, width))
        tries[:, :20] = np.sign(tries[:, :20]) if norm == math.inf else tries[:, :20] ** 3
        tries /= np.linalg.norm(tries, norm, axis=2, keepdims=True)
        tries[:, -10:] *= random.random((count, 10, 1))
        points = (rows[:, None] + radius * tries).reshape(-1, width)
        with warnings.catch_warnings(action="ignore"):
            labels, scores = model.predict(points), model.decision_function(points)
        assert (labels.reshape(count, -1) == found.label[:, None]).all()
        scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
        leads = np.take_along_axis(scores.reshape(count, 60, -1), own[..., None], 2)
        best = np.take_along_axis(tries, leads.argmin(axis=1, keepdims=True), 1)
    return found.radius


def drawn_table(seed, gaps):
    random = np.random.default_rng(seed)
    labels, units = random.permutation(np.arange(48) % 4 % 3), 10.0 ** random.uniform(-1, 1, 3)
    rows = (random.normal(size=(48, 3)) + 1.5 * random.normal(size=(3, 3))[labels]) * units
    rows[: 6 * gaps : 2, random.integers(3)] = np.nan
    return rows, labels


@pytest.mark.parametrize("kind", [lpq.GLVQ, lpq.GRLVQ, lpq.GMLVQ, lpq.LGMLVQ, lpq.RSLVQ])
@given(
    p=st.sampled_from([0.5, 1, 1.5, 2, 3, math.inf]),
    smoothing=st.sampled_from(["soft", "quasi", "exact"]),
    alpha=st.sampled_from([1.0, 4.0, 20.0]),
    root=st.booleans(),
    centered=st.booleans(),
    norm=st.sampled_from(NORMS),
    count=st.integers(1, 2),
    gaps=st.booleans(),
    seed=st.integers(0, 999),
)
def test_no_perturbation_contradicts_it(
    kind, p, smoothing, alpha, root, centered, norm, count, gaps, seed
):
    rows, labels = drawn_table(seed, gaps)
    d = lpq.Lp(p, smoothing, alpha, root, centered)
    free = {} if kind is lpq.RSLVQ else {"regularization": 0}
    model = make(kind, dissimilarity=d, prototypes_per_class=count, max_iter=4, **free)
    with warnings.catch_warnings(action="ignore"):
        model.fit(rows, labels)
    assert_holds(model, rows[:8], norm, seed)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(
    "arguments",
    [{"p": 2}, {"p": 1}, {"p": 3}, {"p": 2, "cost_matrix": [[0, 1, 1], [5, 0, 2], [1, 3, 0]]}],
    ids=str,
)
def test_it_holds_through_warps_biases_offsets_and_prices(arguments, norm):
    rows, labels = drawn_table(1, True)
    rows[:, 0] = np.exp(rows[:, 0] / np.nanstd(rows[:, 0]))
    model = lpq.Classifier(**arguments, max_prototypes=6).fit(rows, labels)
    assert np.mean(assert_holds(model, np.r_[rows, 2 * rows[:5]], norm) > 0) > 0.6


def test_it_holds_among_prototypes_that_add_up():
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 3))
    labels = (rows[:, 0] > 0) & (rows[:, 1] > 0) ^ (random.random(400) < 0.03)
    model = lpq.Classifier(dissimilarity="huber").fit(rows, labels)
    assert model.choice_["cost"] == "likelihood"
    assert len(model.prototypes_) > 2
    for norm in NORMS:
        assert assert_holds(model, rows[:40], norm).min() > 0


@pytest.mark.parametrize("norm", NORMS)
def test_at_p_2_it_is_the_distance_to_the_hyperplane(norm):
    model = lpq.GMLVQ().fit(X[50:], y[50:])
    first, second = (model.prototypes_ - model.mean_) / model.scale_
    normal = 2 * model.omega_.T @ model.omega_ @ (first - second) / model.scale_
    length = np.linalg.norm(normal, {1: math.inf, 2: 2, math.inf: 1}[norm])
    expected = np.ptp(model.distances(X[50:]), axis=1) / length
    assert_allclose(lpq.certify(model, X[50:], norm).radius, expected, 1e-5)


def test_under_soft_smoothing_half_the_gap_is_too_much():
    given = {"prototypes": [[-0.12], [0.12]], "p": 1, "smoothing": "soft", "standardize": True}
    model = lpq.NearestPrototypeClassifier(**given).fit([[-1], [1]], [0, 1])
    assert np.ptp(model.distances([[0.02]])) / 2 > 0.023  # yet the boundary is at 0
    assert 0.019 < lpq.certify(model, [[0.02]], 1).radius[0] <= 0.02


@pytest.mark.parametrize("smoothing", ["soft", "quasi", "exact"])
def test_on_wine_no_counterfactual_lies_within_it(smoothing):
    rows, labels = load_wine(return_X_y=True)
    model = lpq.GLVQ(p=1, smoothing=smoothing).fit(
        rows := StandardScaler().fit_transform(rows), labels
    )
    assert lpq.certify(model, rows, 1).radius.min() > 0
    near = rows[np.argsort(model.decision_function(rows).max(axis=1))[:15]]
    changes = lpq.counterfactual(model, near).rows - near
    for norm in NORMS:
        ratios = assert_holds(model, near, norm) / np.linalg.norm(changes, norm, axis=1)
        assert ratios.max() < 1
        assert norm != 1 or np.median(ratios) > 0.7


def test_through_scalers_the_radius_is_in_the_units_of_x():
    plain = lpq.GMLVQ(max_iter=3).fit(X[:, 2:], y)
    model = make_pipeline(MinMaxScaler(), SelectKBest(k=2), lpq.GMLVQ(max_iter=3))
    found = lpq.certify(model.fit(1000 * X + 5e4, y), 1000 * X + 5e4)
    assert_allclose(found.radius, 1000 * lpq.certify(plain, X[:, 2:]).radius, 1e-4)


def test_levels_dates_and_fixed_columns_are_held():
    frame, labels = clinic(200)
    model = lpq.Classifier(p=2).fit(frame, labels)
    both, one = (lpq.certify(model, frame, 2, fixed=f).radius for f in ([], ["age"]))
    assert (one >= both * (1 - 1e-5)).all()
    for sign in -1, 1:
        moved = frame.assign(marker=frame["marker"] + sign * one.clip(max=10))
        assert_array_equal(model.predict(moved), model.predict(frame))
    assert np.isinf(lpq.certify(model, frame, fixed=["age", "marker"]).radius).all()


@pytest.mark.parametrize(
    "model", [lpq.GRLVQ(dissimilarity="gaussian"), lpq.KMeans(3, p=1)], ids=repr
)
def test_each_backend_gets_the_same_radius(arrays, model):
    expected = lpq.certify(model.fit(X, y), X[::10]).radius
    found = lpq.certify(lpq.convert(model, like=arrays(X)), arrays(X[::10])).radius
    assert expected.min() > 0
    assert_allclose(found, expected, 0.01)


def test_a_model_without_a_proof_is_refused():
    class Bent(lpq.Lp):
        def __call__(self, x, w):
            return np.sin(super().__call__(x, w)) ** 2

    for d in "kl", "cosine", Bent():
        with pytest.raises(ValueError, match="certify has no proof for"):
            lpq.certify(lpq.GLVQ(dissimilarity=d, max_iter=0).fit(X, y), X)
    with pytest.raises(ValueError, match="no proof through the step 'quantiletransformer'"):
        lpq.certify(make_pipeline(QuantileTransformer(n_quantiles=9), lpq.GLVQ()).fit(X, y), X)
    with pytest.raises(ValueError, match="norm must be 1, 2 or"):
        lpq.certify(lpq.GLVQ().fit(X, y), X, 3)
