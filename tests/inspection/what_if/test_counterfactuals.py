from contextlib import nullcontext
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from tests.clinic import clinic
from tests.learners import CLUSTERERS, TRAINED, with_metric

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = load_iris(return_X_y=True)
WINE, CULTIVAR = load_wine(return_X_y=True, as_frame=True)


@pytest.fixture(scope="module")
def ward():
    frame, labels = clinic(300)
    frame["visits"] = np.arange(300) % 5 + 3 * (labels == "ill")
    frame["smokes"] = (np.arange(300) % 3 > 0) & (labels == "ill")
    frame["seen"] += pd.to_timedelta(400 * (labels == "ill"), "D")
    frame.index = [f"P{i}" for i in range(300)]
    return frame, labels, lpq.Classifier(p=2).fit(frame, labels)


@pytest.mark.parametrize(
    "model",
    [
        *(with_metric(kind) for kind in TRAINED + CLUSTERERS[:1]),
        lpq.LGMLVQ(p=1, prototypes_per_class=2, max_iter=8, random_state=0),
        lpq.GRLVQ(p=np.inf, max_iter=8),
        lpq.GLVQ(dissimilarity="kl", max_iter=8),
        lpq.GLVQ(dissimilarity="cosine", max_iter=8),
    ],
    ids=repr,
)
def test_each_gets_another_label_within_the_ranges_and_steps(model):
    rows = X[::25]
    found = lpq.counterfactual(model.fit(X, y), rows)
    assert (model.predict(found.rows) != model.predict(rows)).all()
    assert ((X.min(axis=0) <= found.rows) & (found.rows <= X.max(axis=0))).all()
    assert_array_equal(found.rows, found.rows.round(1))
    assert_array_equal(found.n_changed, (found.rows != rows).sum(axis=1))
    assert_allclose(found.distance, (np.abs(found.rows - rows) / X.std(axis=0)).sum(axis=1))


@pytest.mark.parametrize("model", [lpq.GMLVQ(), lpq.GRLVQ(p=1), lpq.LGMLVQ(max_iter=9)], ids=repr)
def test_it_is_about_the_cheapest_of_all_rows_on_the_grid(model):
    random = np.random.default_rng(0)
    labels = np.arange(90) % 3
    rows = (
        random.integers(0, 4, (90, 4))
        + np.array([[0, 0, 1, 3], [3, 1, 0, 0], [1, 3, 3, 1]])[labels]
    )
    grid = np.array(list(product(*(range(own.min(), own.max() + 1) for own in rows.T))))
    of_grid, found = model.fit(rows, labels).predict(grid), lpq.counterfactual(model, rows[:12])
    sizes = np.abs(grid - rows[:12, None]) / rows.std(axis=0)
    costs = np.where(of_grid != found.label[:, None], (sizes + (sizes > 0)).sum(axis=2), np.inf)
    ratios = (found.distance + found.n_changed) / costs.min(axis=1)
    assert ratios.min() > 1 - 1e-9
    assert ratios.mean() < 1.04


@pytest.mark.parametrize("only", ["site", "stage", "seen", "visits", "smokes", "marker", None])
def test_a_frame_comes_back_with_its_index_dtypes_levels_and_gaps(ward, only):
    frame, _, model = ward
    rows = frame.iloc[np.argsort(np.abs(model.decision_function(frame)))[:6]].copy()
    rows.loc[rows.index[0], "age"] = np.nan
    fixed = ["sex"] if only is None else list(frame.columns.drop(only))
    with pytest.warns(match="No counter") if only else nullcontext():
        found = lpq.counterfactual(model, pd.concat([rows, frame[:9]]), fixed=fixed)
    given = pd.concat([rows, frame[:9]])
    assert found.found.any()
    assert_array_equal(model.predict(found.rows) != model.predict(given), found.found)
    pd.testing.assert_frame_equal(found.rows[fixed], given[fixed])
    pd.testing.assert_frame_equal(found.rows[~found.found], given[~found.found])
    assert found.rows.dtypes.equals(given.dtypes)
    assert found.rows.isna().equals(given.isna())
    for name in "site", "stage", "visits":
        assert set(found.rows[name].dropna()) <= set(frame[name])
    assert found.rows["seen"].between(*frame["seen"].agg(["min", "max"])).all()
    assert set(found.changes["row"]) == set(given.index[found.found])
    assert ("none found" in str(found)) == bool(only)


@pytest.mark.parametrize("kind", ["polars", "arrow", "objects", "reordered", "text"])
def test_any_kind_of_table_gives_the_same(ward, kind):
    frame, _, model = ward
    options = {"fixed": ["marker", "smokes"]}
    expected = lpq.counterfactual(model, frame[:6], **options)
    rows = {
        "polars": lambda: pl.from_pandas(frame[:6]),
        "arrow": lambda: pa.Table.from_pandas(frame[:6], preserve_index=False),
        "objects": lambda: frame[:6].astype(object),
        "reordered": lambda: frame.iloc[:6, ::-1].assign(note="none"),
        "text": lambda: frame[:6].astype({"seen": str, "stage": str, "site": "category"}),
    }[kind]()
    found = lpq.counterfactual(model, rows, **options)
    assert type(found.rows) is type(rows)
    assert found.rows.shape == rows.shape
    assert_allclose(model.predict_proba(found.rows), model.predict_proba(expected.rows))


def test_a_chosen_label_is_reached_and_a_row_that_has_it_stays():
    model = lpq.GMLVQ().fit(X, y)
    found = lpq.counterfactual(model, X[::50], 2)
    assert found.new_label.tolist() == model.predict(found.rows).tolist() == [2, 2, 2]
    assert (found.n_changed > 0).tolist() == [True, True, False]
    assert lpq.counterfactual(model, X[::50], [1, 0, 0]).new_label.tolist() == [1, 0, 0]


def test_prices_move_the_boundary_that_is_sought():
    model = lpq.Classifier(p=2, cost_matrix=[[0, 1], [9, 0]]).fit(X[50:], y[50:])
    rows = np.random.default_rng(0).normal(X[50::10], 0.01)
    found = lpq.counterfactual(model, rows)
    assert found.found.all()
    assert abs(np.median(model.predict_proba(found.rows)[:, 1]) - 0.1) < 0.08


def test_it_goes_back_through_scalers_imputers_and_selectors():
    rows = WINE[::30].assign(proline=np.nan)
    steps = SimpleImputer(), StandardScaler(), SelectKBest(k=6), lpq.GMLVQ()
    model = make_pipeline(*steps).fit(WINE, CULTIVAR)
    found = lpq.counterfactual(model, rows, fixed="alcohol")
    assert (model.predict(found.rows) != model.predict(rows)).all()
    still = ["alcohol", "proline", *WINE.columns[~model[2].get_support()]]
    pd.testing.assert_frame_equal(found.rows[still], rows[still])


def test_rows_stay_on_their_backend(arrays):
    model = lpq.GRLVQ(max_iter=3).fit(arrays(X), y)
    found = lpq.counterfactual(model, arrays(X[::50]), fixed=[0])
    assert found.found.all()
    assert_allclose(arrays.back(found.rows)[:, 0], X[::50, 0], 1e-6)


def test_slips_are_named():
    model = lpq.GLVQ().fit(WINE, CULTIVAR)
    with pytest.raises(ValueError, match=r"fixed has 'alcool'.*by name"):
        lpq.counterfactual(model, WINE, fixed=["alcool"])
    with pytest.raises(ValueError, match="label='1' is none of the model's labels"):
        lpq.counterfactual(model, WINE, "1")
    with pytest.raises(ValueError, match="cannot go back through the step 'pca'"):
        lpq.counterfactual(make_pipeline(PCA(2), lpq.GLVQ()).fit(X, y), X)


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize(
    "model",
    [lpq.Classifier(max_prototypes=2), lpq.GMLVQ(), make_pipeline(StandardScaler(), lpq.GLVQ())],
    ids=["curves", "matrix", "scaled"],
)
def test_dummies_change_as_the_levels_of_one_column(model, drop_first):
    frame, labels = clinic(300)
    frame = pd.get_dummies(frame[["age", "site", "stage"]].dropna(), drop_first=drop_first)
    found = lpq.counterfactual(model.fit(frame, labels[frame.index]), frame[:40], fixed="age")
    assert found.found.all()
    assert found.rows.dtypes.equals(frame.dtypes)
    for column in "site", "stage":
        assert set(found.rows.filter(like=column).sum(axis=1)) <= {1, 1 - drop_first}
    assert_array_equal(found.n_changed, (found.rows != frame[:40]).sum(axis=1))
    assert set(found.distance) <= {1, 2}
    held = lpq.counterfactual(model, frame[:5], fixed=["stage_grave"]).rows
    assert held.filter(like="stage").equals(frame[:5].filter(like="stage"))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, 2, "3+"]),
        pd.Series(pd.to_timedelta([1, 5, 9], "D"), dtype=pd.ArrowDtype(pa.duration("s"))),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array(list("abc")).dictionary_encode())),
    ],
    ids=["mixed", "durations", "dictionary"],
)
def test_a_column_of_an_odd_type_gets_cells_of_that_type(column):
    codes = np.arange(90) % 3
    frame = pd.DataFrame({"noise": np.sin(np.arange(90)), "odd": column.take(codes).array})
    found = lpq.counterfactual(lpq.GRLVQ().fit(frame, codes == 2), frame[:6], fixed="noise")
    assert found.found.all()
    assert found.rows.dtypes.equals(frame.dtypes)
