import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn import cluster
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import lpq

X = load_iris().data


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
@pytest.mark.parametrize("weighted", [False, True])
def test_kmeans_from_given_centres_is_scikit_learns(backend, load, weighted):
    rows = backend.rounded(load().data)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(rows)) if weighted else None
    expected = cluster.KMeans(6, init=rows[:120:20], tol=0).fit(rows, sample_weight=weights)
    model = lpq.KMeans(n_clusters=6, init=rows[:120:20]).fit(backend(rows), sample_weight=weights)
    assert_array_equal(backend.back(model.labels_, floats=False), expected.labels_)
    assert_allclose(backend.back(model.cluster_centers_), expected.cluster_centers_, backend.rtol)
    assert_allclose(model.inertia_, expected.inertia_, backend.rtol)
    assert_allclose(model.score(backend(rows)), expected.score(rows), backend.rtol)
    assert_allclose(backend.back(model.transform(backend(rows))), expected.transform(rows), 1e-3)


def test_kmeans_for_p_1_ends_at_the_medians_of_its_clusters():
    model = lpq.KMeans(n_clusters=4, p=1, random_state=0).fit(X)
    medians = [np.median(X[model.labels_ == k], axis=0) for k in range(4)]
    assert_allclose(model.cluster_centers_, medians)
    assert_allclose(model.inertia_, cdist(X, medians, "cityblock").min(axis=1).sum())


@pytest.mark.parametrize("name", ["lp", "kl"])
def test_lbfgs_and_lloyds_steps_find_the_same_centres(name):
    rows, _ = make_blobs(90, centers=[[5, 5], [15, 5], [5, 15]], random_state=0)
    options = {"n_clusters": 3, "dissimilarity": name, "random_state": 0, "tol": 1e-12, "n_init": 1}
    found = [lpq.KMeans(solver=s, **options).fit(rows).cluster_centers_ for s in ("lloyd", "lbfgs")]
    assert_allclose(*found, 1e-4)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", [lpq.KMeans, lpq.NeuralGas])
def test_the_defaults_find_every_cluster(kind, seed):
    centres = np.array([[i, j] for i in range(4) for j in range(3)]) * 10
    rows, labels = make_blobs(360, centers=centres, random_state=seed)
    assert (
        adjusted_rand_score(labels, kind(n_clusters=12, random_state=seed).fit_predict(rows)) == 1
    )


@pytest.mark.parametrize("solver", ["lloyd", "lbfgs", pytest.param("sgd", marks=pytest.mark.slow)])
def test_neural_gas_spreads_out_from_a_start_in_one_corner(solver):
    rows, labels = make_blobs(200, centers=np.arange(5)[:, None] * [10, 0], random_state=0)
    model = lpq.NeuralGas(n_clusters=5, init=rows[labels == 0][:5], solver=solver, random_state=0)
    assert adjusted_rand_score(labels, model.fit_predict(rows)) > 0.98


def test_an_idle_centre_is_put_to_use():
    model = lpq.KMeans(n_clusters=3, init=[[0], [1e3], [2e3]]).fit([[0], [1], [10], [11], [30]])
    assert_allclose(sorted(model.cluster_centers_.ravel()), [0.5, 10.5, 30])


def test_too_few_different_rows_get_a_warning():
    with pytest.warns(ConvergenceWarning, match="Only 2 of n_clusters=3"):
        assert lpq.KMeans(n_clusters=3).fit([[0], [0], [1], [1]]).inertia_ == 0


def test_one_batch_step_of_the_map_and_of_neural_gas_is_the_textbooks():
    W, options = X[[0, 60, 120, 140]], {"neighborhood": 0.8, "max_iter": 1, "tol": 9}
    D, grid = cdist(X, W), [[0, 0], [0, 1], [1, 0], [1, 1]]
    nearness = {
        lpq.SelfOrganizingMap: np.exp(-cdist(grid, grid, "sqeuclidean") / 1.28)[D.argmin(axis=1)],
        lpq.NeuralGas: np.exp(-D.argsort(axis=1).argsort(axis=1) / 0.8),
    }
    for kind, h in nearness.items():
        model = kind(n_clusters=4, init=W, **options).fit(X)
        assert_allclose(model.cluster_centers_, h.T @ X / h.sum(axis=0)[:, None])


@pytest.mark.parametrize("solver", ["lloyd", "adam", "sgd"])
@pytest.mark.parametrize("init", ["pca", "random"])
def test_the_map_unfolds_over_a_sheet(solver, init):
    rows = np.random.default_rng(0).uniform(size=(600, 2)) * [3, 2]
    model = lpq.SelfOrganizingMap(n_clusters=(6, 4), solver=solver, init=init, random_state=0)
    model.fit(rows)
    assert spearmanr(pdist(model.grid_), pdist(model.cluster_centers_)).statistic > 0.95
    assert model.inertia_ < 1.5 * cluster.KMeans(24, random_state=0).fit(rows).inertia_


@pytest.mark.parametrize(("count", "shape"), [(12, (4, 3)), (7, (7, 1)), ((2, 5), (2, 5))])
def test_the_shape_of_the_grid(count, shape):
    model = lpq.SelfOrganizingMap(n_clusters=count).fit(X)
    assert model.grid_.tolist() == [list(place) for place in np.ndindex(shape)]


@pytest.mark.parametrize(
    "arguments", [{}, {"p": 1}, {"p": 1, "smoothing": "quasi"}, {"solver": "sgd"}]
)
@pytest.mark.parametrize("factor", [2.0**-20, 2.0**20])
def test_units_do_not_matter(clusterer, arguments, factor):
    rows = X + np.random.default_rng(0).normal(scale=0.01, size=X.shape)
    model = clusterer(n_clusters=4, random_state=0, **arguments)
    assert_array_equal(model.fit_predict(rows), model.fit_predict(rows * factor))
