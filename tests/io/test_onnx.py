import numpy as np
import pandas as pd
import pytest
from array_api_compat import array_namespace
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from tests.clinic import clinic
from tests.learners import CLASSIFIERS, with_metric

runtime, onnx = map(pytest.importorskip, ["onnxruntime", "onnx"])
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = load_iris(return_X_y=True)
NEW = X * np.random.default_rng(0).uniform(0.6, 1.5, X.shape)
WITH_GAPS = np.where(np.random.default_rng(0).random(X.shape) < [0, 0.3, 0.3, 0.3], np.nan, NEW)


def session_of(model):
    onnx.checker.check_model(graph := lpq.to_onnx(model))
    return runtime.InferenceSession(graph.SerializeToString())


def assert_agrees(model, rows, feeds=None):
    session = session_of(model)
    label, P = session.run(["label", "probabilities"], feeds or {"X": rows})
    assert_array_equal(label, model.predict(rows))
    assert P.dtype == model.predict_proba(rows).dtype
    assert_allclose(P, model.predict_proba(rows), atol=2000 * np.finfo(P.dtype).eps)
    return session


@pytest.mark.parametrize(
    ("model", "dtype"),
    [
        pytest.param(
            lpq.LGMLVQ(p=1, prototypes_per_class=2, max_iter=5, random_state=0),
            np.float32,
            marks=pytest.mark.slow,
        ),
        (lpq.RSLVQ(metric="relevances", p=np.inf, max_iter=5), np.float64),
        (lpq.Classifier(p=1, cost_matrix=[[0, 1, 1], [5, 0, 2], [1, 3, 0]]), np.float32),
        *(
            pytest.param(with_metric(kind), np.float64, marks=pytest.mark.slow)
            for kind in CLASSIFIERS[:-1]
        ),
    ],
    ids=repr,
)
def test_a_matrix_with_gaps_gets_the_same_answers(model, dtype):
    session = assert_agrees(model.fit(X.astype(dtype), y), WITH_GAPS.astype(dtype))
    refused = np.array([[np.nan] * 4, [np.inf, 3, 1, 1]], dtype)
    assert np.isnan(session.run(["probabilities"], {"X": refused})[0]).all()
    assert session.run(None, {"X": X[:1].astype(dtype)})[1].shape == (1, 3)


QUICK = {
    "kl": "kl",
    "own term": lpq.from_term(lambda x, w: abs(x - w) / (x + w), domain="positive"),
}
NAMES = ["lp", "mahalanobis", "sobolev", "functional", "cosine", "gaussian", "renyi", "huber"]


@pytest.mark.parametrize(
    "d", [*QUICK.values(), *(pytest.param(name, marks=pytest.mark.slow) for name in NAMES)], ids=str
)
def test_plugins_are_exported(d):
    assert_agrees(lpq.GLVQ(dissimilarity=d, max_iter=2).fit(X, np.array(["c", "a", "b"])[y]), NEW)


@pytest.mark.filterwarnings("ignore:.*(numerically|finite differences)")
def test_a_function_of_rows_and_an_untraced_term_are_exported():
    for d in (
        lpq.from_function(lambda x, w: array_namespace(x).sum((x - w) ** 4, axis=-1)),
        lpq.from_term(lambda x, w: abs(x - w) + abs(x - w) % 0.5),
    ):
        assert_agrees(lpq.GLVQ(dissimilarity=d, max_iter=0).fit(X, y), NEW)


def test_a_mixed_table_has_an_input_for_each_column():
    def table(rows, seed):
        frame, labels = clinic(rows, seed)
        frame["ward"] = pd.Categorical(np.where(labels == "ill", 7, np.arange(rows) % 3))
        frame["id"] = [f"P{i}" for i in range(rows)]
        return frame, labels

    with pytest.warns(match="left out"):
        model = lpq.Classifier(p=2).fit(*table(200, 0))
    frame = table(50, 1)[0]
    frame.loc[::7, ["marker", "seen", "ward"]] = None
    frame.loc[1, "site"] = "abroad"
    feeds = {name: frame[name].to_numpy(float, na_value=np.nan) for name in ["age", "marker"]}
    feeds |= {
        n: frame[n].astype(object).fillna("").to_numpy(object) for n in ["site", "sex", "stage"]
    }
    feeds["ward"] = frame["ward"].astype(float).to_numpy()
    feeds["seen"] = (frame["seen"] - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    with pytest.warns(match="'abroad'"):
        session = assert_agrees(model, frame, feeds)
    assert [each.name for each in session.get_inputs()] == list(frame.columns[:-1])


@pytest.mark.parametrize(
    "kind", [lpq.Regressor, pytest.param(lpq.NoveltyDetector, marks=pytest.mark.slow)]
)
def test_a_regressor_and_a_detector_fill_gaps_as_in_lpq(kind):
    model = kind(max_prototypes=4).fit(X, 1.0 * ((X[:, 0] > 5.2) & (X[:, 1] > 3)))
    first, second = session_of(model).run(None, {"X": WITH_GAPS})
    more = model.predict_interval if kind is lpq.Regressor else model.decision_function
    assert len(model.prototypes_) > 1
    assert_allclose(first, model.predict(WITH_GAPS), atol=1e-8)
    assert_allclose(second, more(WITH_GAPS), 1e-8, 1e-8)


def test_a_clusterer_gives_labels_and_distances():
    model = lpq.KMeans(3, p=1, random_state=0).fit(X)
    label, D = session_of(model).run(["label", "distances"], {"X": WITH_GAPS})
    assert_array_equal(label, model.predict(WITH_GAPS))
    assert_allclose(D, model.distances(WITH_GAPS))


@pytest.mark.filterwarnings("ignore:.*(numerically|finite differences)")
def test_what_would_not_agree_is_refused_with_the_reason():
    def two_faced(x, w):
        return array_namespace(x).sum((x - w) ** (2 if isinstance(x, np.ndarray) else 4), axis=-1)

    for d, reason in [
        (lpq.from_function(two_faced), "gives other values"),
        (lpq.from_function(lambda x, w: np.abs(x - w).sum(), vectorized=False), "array API"),
        (lpq.from_term(lambda x, w: array_namespace(x).atan((x - w) ** 2)), "lossy cast"),
    ]:
        with pytest.raises(ValueError, match=f"(?s)cannot be exported.*{reason}"):
            lpq.to_onnx(lpq.GLVQ(dissimilarity=d, max_iter=0).fit(X, y))
    with pytest.raises(TypeError, match="cannot export the step 'standardscaler'"):
        lpq.to_onnx(make_pipeline(StandardScaler(), lpq.GLVQ()).fit(X, y))


def test_a_row_that_lpq_would_refuse_is_odd():
    session = session_of(lpq.NoveltyDetector(max_prototypes=1).fit(X))
    label, score = session.run(None, {"X": np.array([[np.nan] * 4, X.mean(axis=0)])})
    assert (label.tolist(), np.isnan(score).tolist()) == ([-1, 1], [True, False])


def test_a_column_may_be_named_as_an_output_is():
    frame = pd.DataFrame({"label": np.array(["a", "b", "c"])[y], "width": X[:, 1]})
    session = session_of(model := lpq.GLVQ(max_iter=0).fit(frame, y))
    feeds = {name: frame[name].to_numpy() for name in frame}
    assert_array_equal(session.run(["output_label"], feeds)[0], model.predict(frame))


def test_a_fault_of_the_export_is_not_laid_on_the_dissimilarity(monkeypatch):
    monkeypatch.setattr("ndonnx.build", None)
    with pytest.raises(ValueError, match=r"not callable\)\. Use lpq\.save\.$"):
        lpq.to_onnx(lpq.GLVQ(max_iter=0).fit(X, y))


@pytest.mark.parametrize(
    "model",
    [lpq.GMLVQ(max_iter=2), lpq.GLVQ(p=np.inf, max_iter=2), lpq.NoveltyDetector(max_prototypes=2)],
    ids=repr,
)
def test_a_graph_in_float32_has_no_doubles_and_the_opset_of_the_manual(model):
    onnx = pytest.importorskip("onnx")
    graph = onnx.shape_inference.infer_shapes(lpq.to_onnx(model.fit(X.astype("float32"), y)))
    types = {value.type.tensor_type.elem_type for value in graph.graph.value_info}
    assert onnx.TensorProto.DOUBLE not in types
    assert [each.version for each in graph.opset_import] == [21]
