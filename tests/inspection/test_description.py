import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import orth
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectFromModel, SelectKBest, f_classif
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

import lpq

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FRAME, y = load_iris(return_X_y=True, as_frame=True)
X, NAMES = FRAME.to_numpy(), list(FRAME)


def test_what_omega_holds_in_the_null_space_is_not_reported():
    rows = X[:, [2, 2, 0]]  # the difference of two copies is always 0
    model = lpq.GMLVQ(omega_init=[[3, -3, 1]], max_iter=0).fit(rows, y)
    before = model.distances(rows)
    assert_allclose(model.relevances_, np.array([9, 9, 1]) / 19)
    assert_allclose(lpq.describe(model, rows).relevances, [0, 0, 1], atol=1e-12)
    assert_allclose(lpq.describe(model).relevances, model.relevances_)
    assert_array_equal(model.distances(rows), before)


@pytest.mark.parametrize("components", [None, 2])
@pytest.mark.parametrize("shape", [(40, 6), (12, 30)])
def test_the_matrix_is_lambda_between_two_projections(arrays, shape, components):
    random = np.random.default_rng(0)
    rows = arrays.rounded(random.normal(size=(shape[0], 5)) @ random.normal(size=(5, shape[1])))
    model = lpq.GMLVQ(n_components=components, max_iter=5).fit(rows, np.arange(shape[0]) % 3)
    span = orth(((rows - model.mean_) / model.scale_).T, 1e-5)
    expected = span @ span.T @ model.lambda_ @ span @ span.T
    expected /= np.trace(expected)
    found = lpq.describe(lpq.convert(model, like=arrays(rows)), arrays(rows))
    assert_allclose(found.matrix, expected, atol=1e-5)
    assert_allclose(found.eigenvalues, np.linalg.eigvalsh(expected)[:-6:-1], atol=1e-5)
    if components or shape[0] > shape[1]:
        assert_allclose(found.relevances, np.diag(expected), atol=1e-5)


def test_on_a_wide_table_features_that_only_vary_on_their_own_are_not_relevant():
    random, labels = np.random.default_rng(0), np.arange(40) % 2
    rows = random.normal(size=(40, 3)) @ random.normal(size=(3, 200))
    rows += 0.3 * random.normal(size=rows.shape)
    rows[:, :10] += 3 * labels[:, None]
    rows[:, -10:] = random.normal(size=(40, 10))
    found = lpq.describe(lpq.GMLVQ(max_iter=20).fit(rows, labels), rows)
    assert np.argsort(-np.diag(found.matrix))[:5].min() >= 190  # the plain diagonal misleads
    assert np.argsort(-found.relevances)[:5].max() < 10
    assert_allclose(found.relevances.sum(), 1)


@pytest.mark.parametrize("metric", ["matrix", "relevances"])
def test_local_metrics_are_averaged_and_select_features(metric):
    model = lpq.LGMLVQ(metric=metric, max_iter=20).fit(FRAME, y)
    assert_allclose(lpq.describe(model, FRAME).relevances, model.relevances_.mean(axis=0))
    selector = SelectFromModel(model, max_features=2, threshold=0).fit(FRAME, y)
    assert list(selector.get_feature_names_out()) == NAMES[2:]


LOG = FunctionTransformer(np.log, np.exp)


@pytest.mark.parametrize(
    ("steps", "kept", "centre"),
    [
        ([], [0, 1, 2, 3], np.mean),
        ([SimpleImputer(), "passthrough", StandardScaler()], [0, 1, 2, 3], np.mean),
        ([StandardScaler(), SelectKBest(f_classif, k=3), SelectKBest(k=2)], [2, 3], np.mean),
        (
            [make_pipeline(LOG, SelectKBest(k=2)), StandardScaler()],
            [2, 3],
            lambda a, axis: np.exp(np.log(a).mean(axis)),
        ),
    ],
)
@pytest.mark.parametrize("names", [NAMES, [950.5, 900.5, 850.5, 800.5]])
def test_prototypes_come_back_in_the_names_and_units_of_the_table(steps, kept, centre, names):
    frame = pd.DataFrame(X, columns=names)
    model = make_pipeline(*steps, lpq.NearestPrototypeClassifier()).fit(frame, y)
    found = lpq.describe(model, frame)
    assert found.feature_names == [names[i] for i in kept]
    assert found.units_after is None
    assert_allclose(found.prototypes, [centre(X[y == c][:, kept], axis=0) for c in range(3)])


@pytest.mark.parametrize(
    ("step", "names"),
    [
        (FunctionTransformer(np.log), NAMES),
        (Normalizer(), NAMES),
        (FunctionTransformer(np.diff), [f"functiontransformer{i}" for i in range(3)]),
        (PCA(2), ["pca0", "pca1"]),
        (
            make_column_transformer(("passthrough", [3, 0]), verbose_feature_names_out=False),
            NAMES[::-3],
        ),
    ],
)
def test_a_step_that_cannot_be_undone_is_named(step, names):
    pipeline = make_pipeline(step, StandardScaler(), lpq.GRLVQ(max_iter=3))
    search = GridSearchCV(pipeline, {"grlvq__p": [1, 2]}, cv=2).fit(FRAME, y)
    found, best = lpq.describe(search), search.best_estimator_
    assert (found.feature_names, found.units_after) == (names, pipeline.steps[0][0])
    assert_allclose(found.prototypes, best[-1].prototypes_ * best[1].scale_ + best[1].mean_)
    assert lpq.explain(search, FRAME[:2]).feature_names == names


@pytest.mark.parametrize("kind", [lpq.GMLVQ, lpq.LGMLVQ])
@pytest.mark.parametrize(
    ("rows", "copies", "components"), [(30, 0, None), (30, 0, 2), (200, 3, None)]
)
def test_the_relevances_of_a_model_are_those_of_describe(kind, rows, copies, components):
    labels = np.arange(rows) % 2
    table = np.random.default_rng(0).normal(size=(rows, 60))
    table[:, 0] += 4 * labels
    table = np.c_[table, np.repeat(table[:, 1:2], copies, axis=1)]
    model = kind(n_components=components, max_iter=20).fit(table, labels)
    assert_allclose(model.feature_importances_, lpq.describe(model, table).relevances, atol=1e-6)
    assert_allclose(model.feature_importances_, lpq.describe(model).relevances, atol=1e-6)
    assert model.feature_importances_[0] > 3 * np.median(model.feature_importances_)
