import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import lpq
from lpq_functional import Functional, Sobolev

NAMES = ["sobolev", "functional", "correlation", "cosine"]

X, W = np.split(np.random.default_rng(0).normal(size=(12, 6)), [7])


def spectra(rows=120):
    """A faint peak in one class, on baselines that wander far more."""
    random, grid, y = np.random.default_rng(0), np.linspace(-1, 1, 40), np.arange(rows) % 2
    baselines = random.normal(size=(rows, 3)) @ grid ** np.arange(3)[:, None]
    peaks = 0.5 * y[:, None] * np.exp(-((grid / 0.08) ** 2))
    return baselines + peaks + random.normal(0, 0.005, (rows, 40)), y


def test_the_names_are_found_through_the_entry_point():
    found = lpq.available_dissimilarities()
    assert {name for name in found if found[name] == "lpq-functional"} == set(NAMES)


@pytest.mark.parametrize("name", ["cosine", "correlation"])
@pytest.mark.parametrize("weights", [None, [0, 1, 2, 3, 0.5, 1]])
def test_angles_agree_with_scipy(name, weights):
    expected = cdist(X, W, name, **({"w": weights} if weights else {}))
    assert_allclose(lpq.pairwise(X, W, name, relevances=weights), expected, 1e-10)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_angles_neither_overflow_nor_underflow(unit):
    found = lpq.pairwise(np.float32(unit * X), np.float32(W), "cosine")
    assert_allclose(found, cdist(X, W, "cosine"), 1e-5)


@pytest.mark.parametrize(("name", "row"), [("cosine", [0] * 6), ("correlation", [0.1] * 6)])
def test_a_row_without_direction_is_at_distance_one(name, row):
    assert_allclose(lpq.pairwise([row], W, name), 1)


@pytest.mark.parametrize(("p", "metric"), [(1, "cityblock"), (2, "sqeuclidean")])
def test_sobolev_is_scipys_distance_on_values_and_differences(p, metric):
    gains = 0.5, 2.0, 3.0
    expected = sum(cdist(g * np.diff(X, k), g * np.diff(W, k), metric) for k, g in enumerate(gains))
    assert_allclose(lpq.pairwise(X, W, Sobolev(2, gains, p, "exact")), expected)


def test_the_functional_norm_of_a_case_worked_on_paper():
    # Areas: 1/2 + 1/2, then 3/2 + 9/8 where the polygon crosses the axis, then 1/8 + 1/2.
    z, areas = [[1, 3, -1]], np.array([1, 21 / 8, 5 / 8])
    assert_allclose(lpq.pairwise(z, [[0, 0, 0]], Functional(1)), areas.sum())
    assert_allclose(lpq.pairwise(z, [[0, 0, 0]], "functional"), np.linalg.norm(areas))


def test_the_functional_norm_is_euclidean_where_curves_do_not_cross():
    assert_allclose(lpq.pairwise(X + 10, W, "functional"), cdist(X + 10, W))


@lpq.testing.parametrize_with_checks(
    [Sobolev(2, p=1), Sobolev(gains=(0, 1)), Functional(1), Functional(3, root=False)],
    max_examples=20,
)
def test_the_contract_holds_for_other_forms(check):
    check()


@pytest.mark.parametrize("name", NAMES)
def test_default_scaling_keeps_the_shape_of_the_rows(name):
    model = lpq.GRLVQ(dissimilarity=name).fit(*spectra())
    assert np.ptp(model.scale_) == 0
    assert model.mean_.any() == (name in ("sobolev", "functional"))


@pytest.mark.parametrize("name", NAMES)
def test_z_scores_are_refused(name):
    with pytest.raises(ValueError, match=f"standardize=True does not go with '{name}'"):
        lpq.GLVQ(dissimilarity=name, standardize=True).fit(*spectra())


def test_sobolev_finds_a_peak_that_baselines_hide_from_the_class_means():
    X, y = spectra()
    plain, sobolev = (
        lpq.GLVQ(dissimilarity=name, max_iter=0).fit(X[:80], y[:80]).score(X[80:], y[80:])
        for name in ("sqeuclidean", "sobolev")
    )
    assert sobolev > plain + 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"order": 0}, "order"), ({"gains": [1]}, "2 numbers"), ({"gains": [0, 0]}, "not all 0")],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Sobolev(**arguments)


def test_the_functional_l1_has_its_true_slope_at_a_tie():
    by_x, _ = Functional(p=1).gradient(np.zeros(3), np.array([1.0, 0, 1]))
    assert by_x[1] == -1


@pytest.mark.parametrize("name", ["cosine", "correlation"])
def test_a_large_table_takes_kernels_and_keeps_its_zeros(name):
    rows, weights = np.random.default_rng(0).normal(size=(300, 64)), np.arange(64.0)
    rows[1] = 0
    D = lpq.pairwise(rows, None, name, relevances=weights)
    assert_allclose(D[2:9, 9:], cdist(rows[2:9], rows[9:], name, w=weights), 1e-10)
    assert not np.diag(D).any()
    assert_allclose(D[1, 2:], 1)
