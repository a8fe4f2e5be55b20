import math

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import distance
from scipy.special import kl_div
from scipy.stats import entropy
from sklearn.datasets import load_digits
from sklearn.metrics import mean_tweedie_deviance

import lpq
from lpq_divergences import Alpha, Beta, CauchySchwarz, Gamma, Renyi

NAMES = ["kl", "jensen_shannon", "itakura_saito", "cauchy_schwarz"]
NAMES += ["alpha", "beta", "gamma", "renyi"]
TAKE_ZEROS = [name for name in NAMES if name != "itakura_saito"]

X, W = np.split(np.random.default_rng(0).uniform(0.1, 3, (12, 5)), [7])
SPARSE = np.where(X > 1, X, 0)


def printed(kind, order, x, w):
    """The formulas as the docstrings print them, in 50 digits."""
    with mp.workdps(50):
        x, w = (np.array([mp.mpf(value) for value in row.tolist()]) for row in (x, w))
        a = mp.mpf(order)
        if kind is Alpha:
            return float(sum(x**a * w ** (1 - a) - a * x + (a - 1) * w) / (a * (a - 1)))
        if kind is Beta:
            return float(sum(x**a + (a - 1) * w**a - a * x * w ** (a - 1)) / (a * (a - 1)))
        if kind is Renyi:
            return float(mp.log(sum((x / sum(x)) ** a * (w / sum(w)) ** (1 - a))) / (a - 1))
        own = (mp.log(sum(x ** (a + 1))) / a + mp.log(sum(w ** (a + 1)))) / (a + 1)
        return float(own - mp.log(sum(x * w**a)) / a)


def test_the_names_are_found_through_the_entry_point():
    found = lpq.available_dissimilarities()
    assert {name for name in found if found[name] == "lpq-divergences"} == set(NAMES)


@pytest.mark.parametrize("rows", [X, SPARSE], ids=["positive", "with zeros"])
@pytest.mark.parametrize(
    ("dissimilarity", "truth"),
    [
        ("kl", lambda x, w: kl_div(x, w).sum()),
        (Beta(1), lambda x, w: kl_div(x, w).sum()),
        (Renyi(1), entropy),
        ("cauchy_schwarz", lambda x, w: -math.log1p(-distance.cosine(x, w))),
        (Beta(2), lambda x, w: distance.sqeuclidean(x, w) / 2),
        (Beta(0.5), lambda x, w: len(x) / 2 * mean_tweedie_deviance(x, w, power=1.5)),
        ("beta", lambda x, w: printed(Beta, 1.5, x, w)),
        ("alpha", lambda x, w: 2 * distance.sqeuclidean(x**0.5, w**0.5)),
    ],
)
def test_values_agree_with_scipy_and_scikit_learn(dissimilarity, truth, rows):
    assert_allclose(lpq.pairwise(rows, W, dissimilarity), distance.cdist(rows, W, truth), 1e-10)


def test_itakura_saito_is_half_the_gamma_deviance():
    expected = distance.cdist(X, W, lambda x, w: 5 / 2 * mean_tweedie_deviance(x, w, power=2))
    assert_allclose(lpq.pairwise(X, W, "itakura_saito"), expected, 1e-10)


def test_jensen_shannon_is_the_square_of_scipys_on_distributions():
    P = SPARSE / SPARSE.sum(axis=1, keepdims=True)
    expected = distance.cdist(P, P, "jensenshannon") ** 2
    assert_allclose(lpq.pairwise(P, P, "jensen_shannon"), expected, 1e-10, 1e-15)


@pytest.mark.parametrize("kind", [Alpha, Beta, Gamma, Renyi])
@pytest.mark.parametrize("order", [0.2, 0.5, 1 + 1e-9, 1.5, 3])
@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 1e-10), (np.float32, 2e-4)])
def test_the_families_agree_with_their_printed_formulas(kind, order, dtype, rtol):
    rows, prototypes = SPARSE[:3].astype(dtype), W.astype(dtype)
    expected = [[printed(kind, order, x, w) for w in prototypes] for x in rows]
    assert_allclose(lpq.pairwise(rows, prototypes, kind(order)), expected, rtol)


def test_zeros_on_both_sides_give_scipys_limits():
    expected = kl_div(SPARSE[:, None], SPARSE).sum(axis=-1)
    assert np.isinf(expected).any()
    assert_allclose(lpq.pairwise(SPARSE, SPARSE, "kl"), expected)


@pytest.mark.parametrize("name", NAMES)
def test_a_table_against_itself_has_a_diagonal_of_zeros(name):
    D = lpq.pairwise(X, X, name)
    assert not np.diag(D).any()
    assert D.min() == 0


@lpq.testing.parametrize_with_checks(
    [Alpha(-1), Alpha(2), Beta(0.5), Beta(3), Gamma(2), Renyi(1), Renyi(2)], max_examples=12
)
def test_the_contract_holds_at_other_orders(check):
    check()


@pytest.mark.parametrize("name", TAKE_ZEROS)
@pytest.mark.parametrize("learner", [lpq.GLVQ, lpq.GRLVQ])
def test_histograms_with_empty_bins_are_learned_by_positive_prototypes(name, learner):
    X, y = load_digits(n_class=3, return_X_y=True)
    model = learner(dissimilarity=name).fit(X[:150], y[:150])
    assert model.prototypes_.min() > 0
    assert model.score(X[:150], y[:150]) == 1
    assert model.score(X[150:], y[150:]) > 0.85


@pytest.mark.parametrize("name", NAMES)
def test_negative_data_is_refused_with_its_column(name):
    table = pd.DataFrame(X, columns=list("abcde"))
    table.loc[4, "d"] = -0.5
    with pytest.raises(ValueError, match=f"'{name}' needs .* column 'd' of X has -0.5 in row 4"):
        lpq.GLVQ(dissimilarity=name).fit(table, np.arange(7) % 2)


@pytest.mark.parametrize("dissimilarity", ["itakura_saito", Alpha(0), Beta(-1)], ids=repr)
def test_zeros_are_refused_where_the_divergence_is_infinite(dissimilarity):
    with pytest.raises(ValueError, match=r"needs positive data.*Add a small constant"):
        lpq.pairwise(SPARSE, W, dissimilarity)


@pytest.mark.parametrize(("kind", "order"), [(Renyi, 0), (Gamma, -1), (Alpha, math.nan)])
def test_an_order_outside_the_family_is_refused(kind, order):
    with pytest.raises(ValueError, match=r"must be a .*number"):
        kind(order)


def test_the_gradient_keeps_its_digits_where_rows_hardly_overlap():
    x, w = np.float32([0, 1]), np.float32([1, 1e-9])
    assert_allclose(CauchySchwarz().gradient(x, w)[1], [1, -1e9], 1e-5)


def test_jensen_shannon_of_narrow_peaks_is_finite_in_float32():
    peaks = np.exp(-(((np.arange(200) - np.array([[50], [52]])) / 4) ** 2) / 2)
    peaks /= peaks.sum(axis=1, keepdims=True)
    found = lpq.pairwise(peaks.astype(np.float32), None, "jensen_shannon")[0, 1]
    assert found == pytest.approx(distance.jensenshannon(*peaks) ** 2, rel=1e-5)
    assert round(float(found), 4) == 0.0303


def in_many_digits(name, x, w):
    with mp.workdps(700):
        x, w = mp.mpf(x), mp.mpf(w)
        values = {
            "kl": x * mp.log(x / w) - x + w,
            "itakura_saito": x / w - mp.log(x / w) - 1,
            "jensen_shannon": (x * mp.log(2 * x / (x + w)) + w * mp.log(2 * w / (x + w))) / 2,
            "alpha": 2 * (mp.sqrt(x) - mp.sqrt(w)) ** 2,
            "beta": (x**1.5 + w**1.5 / 2 - 1.5 * x * mp.sqrt(w)) / 0.75,
        }
        return float(values[name])


@pytest.mark.parametrize("name", ["kl", "itakura_saito", "jensen_shannon", "alpha", "beta"])
@pytest.mark.parametrize(
    ("x", "w"), [(1, 1e-300), (1e-300, 1), (1e-200, 1e150), (5e-324, 1), (1e100, 1e-200)]
)
def test_extreme_ratios_agree_with_mpmath(name, x, w):
    assert lpq.pairwise([[x]], [[w]], name) == pytest.approx(in_many_digits(name, x, w), rel=1e-10)


@pytest.mark.parametrize("name", NAMES)
def test_kernels_keep_zeros_at_equal_rows_and_digits_near_them(name):
    rows = np.random.default_rng(0).uniform(0.1, 3, (400, 32))
    rows[1] = rows[0] * (1 + 1e-6 * np.sin(np.arange(32)))
    D = lpq.pairwise(rows, None, name)
    assert not np.diag(D).any()
    assert_allclose(D[:2, :5], lpq.pairwise(rows[:2], rows[:5], name), 1e-7)
