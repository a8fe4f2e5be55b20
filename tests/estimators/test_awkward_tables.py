"""Whatever the table, `fit` gives a finite, working model or a ValueError that is lpq's own."""

import math
import warnings

import numpy as np
from hypothesis import given, note
from hypothesis import strategies as st

import lpq
from tests.learners import (
    WITH_METRIC,
    WITH_WEIGHTS,
    assert_is_lpqs_own,
    assert_works,
    quick,
    solvers_of,
    with_metric,
)

SCALES = {"float32": [1e-42, 1e-20, 1e18, 1e37], "float64": [1e-320, 1e-160, 1e150, 1e307]}


@st.composite
def columns(draw, y, dtype):
    random = np.random.default_rng(draw(st.integers(0, 99)))
    kinds = [y + random.normal(size=len(y)), random.integers(2, size=len(y)), 0 * y, 0 * y + 0.1]
    kinds += [np.arange(len(y)) == 0, np.clip(random.standard_cauchy(len(y)), -9, 9), y * np.nan]
    column = draw(st.sampled_from(kinds)) * draw(st.sampled_from([1.0] * 6 + SCALES[dtype]))
    column = column + draw(st.sampled_from([0, 0, 0, 1e6]))
    return np.where(random.random(len(y)) < draw(st.sampled_from([0, 0, 0, 0.3])), np.nan, column)


@st.composite
def tables(draw):
    """X, y and weights: few rows, many of them equal, and columns at the ends of the floats."""
    y = np.array([0, 1, *draw(st.lists(st.integers(0, 3), max_size=12))])
    dtype = draw(st.sampled_from(list(SCALES)))
    X = np.stack(draw(st.lists(columns(y, dtype), min_size=1, max_size=6)), axis=1).astype(dtype)
    X[len(X) - draw(st.integers(0, len(X))) :] = X[0]
    weights = st.sampled_from([1, 1, 2, 0, 1e-30, 1e30])
    return X, y, draw(st.none() | st.lists(weights, min_size=len(y), max_size=len(y)))


def arguments(kind):
    solvers = solvers_of(kind)
    options = {
        "p": [2, 1, 0.5, 3, math.inf],
        "smoothing": ["exact", "quasi", "soft"],
        "standardize": ["auto", True, False],
        "prototypes_per_class": [1, 2, "auto"],
        "class_weight": [None, "balanced"],
        "n_components": [None, 1],
        "n_clusters": [1, 2, 3],
        "n_neighbors": [1, 2],
        "weights": ["uniform", "distance"],
        "solver": solvers,
        "dissimilarity": ["lp"] * 24 + sorted(lpq.available_dissimilarities()),
    }
    return st.fixed_dictionaries({name: st.sampled_from(each) for name, each in options.items()})


@given(table=tables(), data=st.data())
def test_fit_gives_a_working_model_or_a_clear_error(estimator_class, table, data):
    (X, y, weights), options = table, data.draw(arguments(estimator_class))
    if options["dissimilarity"] != "lp":
        X = np.abs(X)
        options = {k: v for k, v in options.items() if k not in ("p", "smoothing", "standardize")}
    make = with_metric if estimator_class in WITH_METRIC and data.draw(st.booleans()) else quick
    note(repr(model := make(estimator_class, max_iter=3, **options)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # but not NumPy's, of an overflow
        try:
            model.fit(X, y, *([weights] if estimator_class in WITH_WEIGHTS else []))
        except ValueError as error:
            assert_is_lpqs_own(error)
            return
        has_weight = slice(None) if weights is None else np.flatnonzero(weights)
        assert_works(model, X[has_weight])
