import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import nan_euclidean_distances

import lpq
from tests.learners import TRAINED, make, outputs

complete, y = load_iris(return_X_y=True)
X = np.where(np.random.default_rng(0).random(complete.shape) < 0.12, np.nan, complete)


@pytest.mark.parametrize("p", [1, 2])
def test_every_estimator_learns_from_a_table_with_gaps(estimator_class, p):
    model = make(estimator_class, p=p, n_clusters=3).fit(X, y)
    assert adjusted_rand_score(y, model.predict(X)) > 0.6
    assert np.isfinite(outputs(model, X)).all()


@pytest.mark.parametrize("kind", [lpq.GLVQ, lpq.GRLVQ, lpq.GMLVQ, lpq.LGMLVQ])
@pytest.mark.parametrize("fitted_on", [complete, X])
def test_a_missing_cell_drops_out_of_the_distance(kind, fitted_on):
    model = kind(dissimilarity="manhattan", max_iter=10, tol=1).fit(fitted_on, y)
    Z = np.nan_to_num((X[:, None] - model.prototypes_) / model.scale_)
    if hasattr(model, "omega_"):
        Z = np.einsum("jmn,ijn->ijm", np.broadcast_to(model.omega_, (3, 4, 4)), Z)
    elif kind is lpq.GRLVQ:
        Z = Z * 4 * model.relevances_
    assert_allclose(model.distances(X), abs(Z).sum(axis=2))


def test_scaling_and_centres_use_the_observed_cells():
    model = lpq.GRLVQ(max_iter=0).fit(X, y)
    assert_allclose([model.mean_, model.scale_], [np.nanmean(X, axis=0), np.nanstd(X, axis=0)])
    for p, centre in (1, np.nanmedian), (2, np.nanmean):
        expected = [centre(X[y == label], axis=0) for label in range(3)]
        assert_allclose(lpq.NearestPrototypeClassifier(p=p).fit(X, y).prototypes_, expected)


def test_transform_fills_a_gap_from_the_nearest_prototype():
    model = lpq.GMLVQ().fit(X, y)
    filled = np.where(np.isnan(X), model.prototypes_[model.predict(X)], X)
    assert_allclose(model.transform(X), model.transform(filled), atol=1e-12)


def test_neighbours_with_gaps_are_ranked_as_scikit_learn_ranks_them():
    distances, _ = lpq.KNeighborsClassifier().fit(X[::2], y[::2]).kneighbors(X[1::2])
    expected = np.sort(nan_euclidean_distances(X[1::2], X[::2]), axis=1)[:, :5]
    observed = np.isfinite(X[1::2]).mean(axis=1, keepdims=True)  # its gaps are not made up for
    assert_allclose(distances, expected * observed**0.5, atol=1e-6)


def test_a_column_with_nothing_observed_counts_for_nothing(metric_learner):
    model = metric_learner(max_iter=5, tol=1).fit(np.c_[complete, np.full(150, np.nan)], y)
    expected = metric_learner(max_iter=5, tol=1).fit(complete, y).distances(complete)
    assert model.relevances_[-1] == 0
    assert_allclose(model.distances(np.c_[complete, y]), expected, 1e-6)


def test_an_empty_column_counts_for_nothing_in_the_units_of_x(clusterer):
    model = make(clusterer, n_clusters=3).fit(np.c_[complete, np.full(150, np.nan)])
    assert_array_equal(*(model.transform(np.c_[complete, np.full(150, v)]) for v in (0, 1000)))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_values_in_a_column_that_began_empty_get_a_warning(method):
    frame = pd.DataFrame(complete, columns=list("abcd"), copy=True)
    train = getattr(lpq.GMLVQ(warm_start=True), method)
    train(frame.assign(c=np.nan), y)
    train(frame.assign(c=np.nan), y)
    with pytest.warns(UserWarning, match="Column 'c' was empty in the model's first rows"):
        train(frame, y)


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("kind", [*TRAINED, lpq.NearestPrototypeClassifier])
def test_a_class_that_lacks_a_column_stays_at_its_mean_there(kind, offset):
    rows = complete + offset
    rows[y == 1, 2] = np.nan
    with pytest.warns(UserWarning, match="Class 1 has no observed cell in column 2"):
        model = make(kind).fit(rows, y)
    assert_allclose(model.prototypes_[model.prototype_labels_ == 1, 2], np.nanmean(rows[:, 2]))
    assert model.score(complete + offset, y) > 0.85


def test_that_cell_moves_once_a_batch_has_observed_it():
    rows = complete.copy()
    rows[y == 1, 2] = np.nan
    with pytest.warns(UserWarning, match="no observed cell"):
        model = lpq.GLVQ(random_state=0).partial_fit(rows, y)
    cells = [model.partial_fit(batch, y).prototypes_[1, 2] for batch in (rows, complete, rows)]
    assert_allclose(cells[0], np.nanmean(rows[:, 2]))
    assert len(set(cells)) == 3


def test_pandas_na_is_a_gap():
    objects, expected = np.where(np.isnan(X), pd.NA, X), lpq.GLVQ().fit(X, y).prototypes_
    for table in pd.DataFrame(X).astype("Float64"), pd.DataFrame(objects), objects.tolist():
        assert_allclose(lpq.GLVQ().fit(table, y).prototypes_, expected, 1e-6)
    mixed = pd.DataFrame(objects).add_prefix("x").assign(name="iris")
    assert_allclose(
        lpq.GRLVQ().fit(mixed, y).relevances_[:4], lpq.GRLVQ().fit(X, y).relevances_, 1e-3
    )


def test_a_row_with_nothing_observed_is_named(estimator_class):
    rows = X.copy()
    rows[70] = np.nan
    model = make(estimator_class)
    for call in lambda: model.fit(rows, y), lambda: model.fit(complete, y).predict(rows):
        with pytest.raises(ValueError, match="Row 70 of X is NaN in every column"):
            call()


@pytest.mark.parametrize("name", ["cosine", "polynomial"])
def test_a_dissimilarity_that_cannot_skip_cells_says_so(estimator_class, name):
    frame = pd.DataFrame(complete, columns=list("abcd"), copy=True)
    model = make(estimator_class, dissimilarity=name, max_iter=0).fit(frame, y)
    frame.loc[9, "c"] = np.nan
    for call in model.predict, lambda rows: model.fit(rows, y):
        with pytest.raises(ValueError, match=f"NaN in column 'c', row 9. '{name}' cannot skip"):
            call(frame)


@pytest.mark.parametrize("name", ["gaussian", "mahalanobis", "sobolev"])
def test_any_dissimilarity_of_differences_skips_cells(name):
    model = lpq.GRLVQ(dissimilarity=name).fit(X, y)
    assert model.score(X, y) > 0.85
    assert_array_equal(
        model.distances(np.where(np.eye(4)[:3], np.nan, model.prototypes_)).diagonal(), 0
    )
