import ctypes
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import lpq
from lpq._rows import chunks as chunk_rows
from lpq._training.additive.polish import polished
from tests.clinic import clinic
from tests.learners import make
from tests.processes import run

pytestmark = [
    pytest.mark.numpy_only,  # the chunks decide the library
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


def table(rows, seed=0):
    """Sorted by class, so that most chunks lack one."""
    random, y = np.random.default_rng(seed), np.sort(np.arange(rows) % 3)
    return random.normal(size=(rows, 4)) * [1, 2, 5, 1] + 2 * np.eye(3, 4)[y] + 9, y


X, y = table(90)
CHUNKS = ((7, 0, 1, 9, 9, 9, 9, 9, 9, 9, 19), (3, 1))
LAZY = da.from_array(X, CHUNKS)


def assert_same(found, expected, rtol=1e-8):
    for name in "mean_", "scale_", "cost_history_", "prototypes_":
        assert_allclose(getattr(found, name), getattr(expected, name), rtol, err_msg=name)


@pytest.mark.parametrize(
    "model",
    [
        lpq.GLVQ(p=1, prototypes_per_class=2, n_init=2),
        lpq.GLVQ(dissimilarity="gaussian", solver="waypoint"),
        lpq.GRLVQ(class_weight="balanced", cost_matrix=1 - np.eye(3)),
        lpq.GMLVQ(n_components=2, class_weight={"c": 0}),
        lpq.LGMLVQ(),
        lpq.RSLVQ(metric="matrix"),
        lpq.SupervisedNeuralGas(),
        lpq.KMeans(3),
        lpq.NeuralGas(3),
        lpq.SelfOrganizingMap(4),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_fit_on_chunks_is_the_fit_in_memory(model):
    model = clone(model).set_params(max_iter=3, random_state=0)
    labels, weights = np.array(["a", "b", "c"])[y], np.arange(90) % 4 * (np.arange(90) > 7)
    expected = clone(model).fit(X, labels, weights)
    model.fit(LAZY, da.from_array(labels, 25), da.from_array(weights, 40))
    assert_same(model, expected)
    for method in "predict", "predict_proba", "decision_function", "transform", "distances":
        if hasattr(model, method):
            found, wanted = getattr(model, method)(LAZY), getattr(expected, method)(X)
            assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
            is_close = assert_array_equal if method == "predict" else assert_allclose
            is_close(found.compute(), wanted, **({} if method == "predict" else {"atol": 1e-5}))
    assert_allclose(model.score(LAZY, labels), expected.score(X, labels))
    if hasattr(model, "labels_"):
        assert_array_equal(model.labels_.compute(), expected.labels_)
        assert_allclose(model.inertia_, expected.inertia_)


def test_gaps_float32_unknown_lengths_and_a_warm_start_work(tmp_path):
    rows = X.astype("f")
    rows[50:60, 1] = np.nan
    lazy, is_kept = da.from_array(rows, 20), da.from_array(X[:, 0] > 8, 20)
    found, expected = (lpq.GMLVQ(max_iter=2, warm_start=True) for _ in "ab")
    for dtype in "fd":
        found.fit(lazy[is_kept].astype(dtype), da.from_array(y, 20)[is_kept])
        expected.fit(rows[X[:, 0] > 8].astype(dtype), y[X[:, 0] > 8])
    assert found.prototypes_.dtype == np.float32
    assert_same(found, expected, 1e-4)
    lpq.save(found, tmp_path / "model.lpq")
    predicted = lpq.load(tmp_path / "model.lpq").predict(lazy[is_kept])
    assert_array_equal(predicted.compute(), expected.predict(rows[X[:, 0] > 8]))


def test_medians_give_way_to_a_gradient():
    rows = np.r_[X, X + 100]
    centres = lpq.KMeans(2, p=1, n_init=1).fit(da.from_array(rows, 90)).cluster_centers_
    assert_allclose(np.sort(centres, axis=0), np.median(X, axis=0) + np.c_[[0, 100]], atol=0.3)


def test_a_large_table_is_never_gathered_and_starts_as_in_memory(monkeypatch):
    rows, labels = table(60_000)
    arrived, gather = [], chunk_rows.DaskRows._gathered

    def noted(self, wanted):
        arrived.extend(blocks := gather(self, wanted))
        return blocks

    monkeypatch.setattr(chunk_rows.DaskRows, "_gathered", noted)
    monkeypatch.setattr(chunk_rows, "_GATHERED", 2 * 4096 * 4)
    monkeypatch.setattr(da.Array, "compute", None)
    model = lpq.GMLVQ(p=1, n_components=2, max_iter=2)
    found = clone(model).fit(da.from_array(rows, 7000), da.from_array(labels, 7000))
    assert [len(block.X) for block in arrived] == [4096] * 4
    assert_same(found, model.fit(rows, labels))


@pytest.mark.parametrize("kind", [lpq.GLVQ, lpq.KNeighborsClassifier, lpq.LVQ1])
def test_predictions_are_lazy_and_keep_the_model_that_was_asked(kind):
    model = make(kind, max_iter=1).fit(X, y)
    expected = model.predict(X)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        lazy = model.predict(LAZY)
    model.fit(X, (y + 1) % 3)
    assert_array_equal(lazy.compute(), expected)


def test_pairwise_stays_lazy():
    assert_allclose(lpq.pairwise(da.from_array(X, 50)).compute(), lpq.pairwise(X), atol=1e-12)


def spoilt(values, place, value):
    values = values.astype(float)
    values[place] = value
    return da.from_array(values, 20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lpq.GLVQ().fit(spoilt(X, (55, 2), np.inf), y), "infinity in column 2, row 55"),
        (lambda: lpq.GLVQ().fit(LAZY, spoilt(y, 70, np.nan)), "y has nan in row 70"),
        (lambda: lpq.GLVQ().fit(LAZY, y, spoilt(y, 70, -1)), "negative in row 70"),
        (lambda: lpq.GLVQ().fit(LAZY, y, 0 * y), "zero in every row"),
        (lambda: lpq.GLVQ().fit(LAZY, y[1:]), r"90 rows and y has the shape \(89,\)"),
        (lambda: lpq.GLVQ().fit(LAZY, LAZY[:, 0]), "continuous"),
        (lambda: lpq.GLVQ().fit(LAZY, None), "requires y"),
        (lambda: lpq.GLVQ().fit(LAZY[:, 0], y), "must have rows and a known number of columns"),
        (lambda: lpq.LVQ1().fit(LAZY, y), "'sgd' does not go with a Dask array"),
        (lambda: lpq.GLVQ(early_stopping=True).fit(LAZY, y), "early_stopping does not go"),
        (lambda: lpq.GLVQ(prototypes_per_class="auto").fit(LAZY, y), "'auto' does not go"),
        (lambda: lpq.KMeans(p=1, solver="lloyd").fit(LAZY), "medians does not go"),
        (lambda: lpq.GLVQ().partial_fit(LAZY, y), "partial_fit does not take a Dask array"),
        (lambda: lpq.KNeighborsClassifier().fit(LAZY, y), "fit does not take a Dask array"),
        (lambda: lpq.nearest(LAZY, X), "nearest does not take a Dask array"),
        (lambda: lpq.validate(lpq.GLVQ(), LAZY, y), "does not take a Dask array"),
        (lambda: lpq.explain(lpq.GLVQ(max_iter=0).fit(X, y), LAZY), "does not take a Dask"),
        (lambda: lpq.GLVQ(max_iter=0).fit(X, y).predict(LAZY[:, 1:]), "X has 3 features"),
    ],
)
def test_what_does_not_work_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_dask_is_not_imported_without_need():
    assert run("lpq.GLVQ().fit([[0], [1]], [0, 1]); print('dask' in sys.modules)") == ["False"]


@pytest.mark.skipif(
    sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version"),
    reason="Dask's scheduler waits for Windows' coarse clock, which Wine lacks",
)
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_a_fit_on_worker_processes_outlives_one_of_them():
    options = {"dashboard_address": None, "host": "127.0.0.1", "silence_logs": 100}
    with LocalCluster(2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:

        def kill(model):
            if model.n_iter_ == 2:
                psutil.Process(cluster.workers[0].pid).kill()

        lazy = client.persist(LAZY + 0)
        found = lpq.GMLVQ(p=1, max_iter=4, callback=kill).fit(lazy, y)
        expected = lpq.GMLVQ(p=1, max_iter=4).fit(X, y)
        assert_same(found, expected)
        assert_array_equal(found.predict(lazy).compute(), expected.predict(X))


@pytest.fixture
def parquet(tmp_path):
    """Text, dates and gaps, in five files of which one is empty."""
    frame, labels = clinic(1200)
    frame = frame.assign(day=pd.Timestamp("2020") + pd.to_timedelta(frame.index % 97, "D"))
    frame = frame.assign(age=frame["age"].mask(frame.index % 11 == 0), label=labels)
    frame["amount"] = frame["age"].fillna(9) * (1 + (frame["site"] == "west"))
    for i, rows in enumerate([(0, 500), (500, 500), (500, 510), (510, 900), (900, 1200)]):
        frame[slice(*rows)].to_parquet(tmp_path / f"{i}.parquet", index=False)
    return frame, dd.read_parquet(tmp_path)


@pytest.mark.parametrize(("kind", "target"), [(lpq.Classifier, "label"), (lpq.Regressor, "amount")])
def test_a_front_door_takes_a_dask_frame_as_it_takes_one_in_memory(parquet, kind, target):
    (frame, lazy), columns = parquet, list(parquet[0].columns[:-2])
    found = kind(max_prototypes=4).fit(lazy[columns], lazy[target])
    expected = kind(max_prototypes=4).fit(frame[columns], frame[target])
    assert found.feature_names_in_.tolist() == columns
    assert_allclose(found.relevances_, expected.relevances_, atol=0.02)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        predicted = found.predict(lazy[lazy.columns[::-1].tolist()])
    assert_array_equal(predicted.compute(), found.predict(frame))
    score = found.score(lazy[columns], lazy[target])
    assert score == pytest.approx(expected.score(frame[columns], frame[target]), abs=0.01)
    with pytest.raises(ValueError, match="lacks columns"):
        found.predict(lazy[columns[1:]])


def test_a_long_dask_frame_is_finished_on_all_rows_and_never_gathered(parquet, monkeypatch):
    (frame, lazy), columns, sizes = parquet, list(parquet[0].columns[:-2]), []
    for name in "sample._MOST_ROWS", "sample._LEAST_ROWS":
        monkeypatch.setattr(f"lpq._training.{name}", 100)
    monkeypatch.setattr("lpq._search.functions._CELLS_IN_MEMORY", 100 * len(columns))
    monkeypatch.setattr(
        "lpq._training.additive.stages.polished",
        lambda *given: sizes.append(len(given[3])) or polished(*given),
    )
    monkeypatch.setattr(dd.DataFrame, "compute", None)
    amounts = frame["amount"].mask(frame.index == 505, 1e9)
    with pytest.warns(UserWarning, match="in row 505. Those rows are left out"):
        model = lpq.Regressor().fit(lazy[columns], amounts, 1.0 * (frame.index >= 100))
    assert sizes == [1099]
    assert model.score(frame, frame["amount"]) > 0.95


def test_a_detector_samples_a_dask_frame(parquet):
    frame, lazy = (each[["age", "site", "marker"]] for each in parquet)
    found = lpq.NoveltyDetector().fit(lazy).score_samples(lazy).compute()
    assert_allclose(found, lpq.NoveltyDetector().fit(frame).score_samples(frame))


def test_a_dask_frame_is_explained_but_not_validated(parquet):
    frame, lazy = (each[each["age"] > 40] for each in parquet)
    model = lpq.Regressor(max_prototypes=1).fit(frame[["age", "site"]], frame["amount"])
    assert_allclose(lpq.explain(model, lazy).prediction, model.predict(frame))
    with pytest.raises(TypeError, match="does not take a Dask data frame"):
        lpq.validate(model, lazy, lazy["amount"])
