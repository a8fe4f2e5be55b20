"""Data stays on its device, a step reads a few numbers, and `convert` moves a model."""

import pickle
from collections import Counter

import array_api_strict as strict
import numpy as np
import pytest
import sklearn
from array_api_compat import array_namespace
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from lpq._arrays import on_device, to_host
from lpq._training.objective import Objective
from tests.clinic import clinic
from tests.estimators.test_combinations import DISSIMILARITIES, VARIANTS, X, y
from tests.learners import make, outputs

pytestmark = [
    pytest.mark.numpy_only,
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]
without_kernels = pytest.mark.backends("numpy", "strict.device1", "torch", "jax", "cupy")

NAMES = np.array(["a", "b", "c"])


def on_second_device(values):
    return strict.asarray(values, device=strict.Device("device1"))


@pytest.fixture
def traffic(monkeypatch):
    """The size of everything for which the host would have to wait on a device, by its way."""
    log = []

    def watch(owner, name):
        def watched(array, *args, original=getattr(owner, name), **kwargs):  # noqa: B008
            log.append((name, array.size))
            return original(array, *args, **kwargs)

        monkeypatch.setattr(owner, name, watched)

    for name in "float", "int", "bool", "index", "dlpack":
        watch(type(strict.asarray(0)), f"__{name}__")
    watch(strict, "nonzero")  # its shape is a number on the device
    return log


def table(rows, columns=7):
    codes = np.arange(rows) % 3
    noise = np.random.default_rng(0).lognormal(0, 0.3, (rows, columns))
    return noise * (1 + np.eye(3, columns))[codes], NAMES[codes]


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(("kind", "arguments"), VARIANTS)
def test_nothing_larger_than_the_class_scores_leaves_the_device(traffic, kind, arguments, gaps):
    rows, labels = table(36, 4)
    rows[::4, 1] = np.nan if gaps else 1
    rows = on_second_device(rows)  # where a NumPy function, or a second device, raises
    model = make(kind, **{"max_iter": 1, "n_clusters": 3} | arguments).fit(rows, labels)
    model.predict(rows)
    assert max(size for _, size in traffic) <= 36 * 3


@pytest.mark.parametrize("name", DISSIMILARITIES)
def test_a_plugin_sees_its_rows_on_the_device(traffic, name):
    rows, labels = table(36, 4)
    rows, d = on_second_device(rows), DISSIMILARITIES[name]
    lpq.GRLVQ(dissimilarity=d, max_iter=1).fit(rows, labels).predict_proba(rows)
    lpq.nearest(rows, rows[:5, :], d), lpq.pairwise(rows, rows[:5, :], d)
    assert max(size for way, size in traffic if way != "nonzero") <= 36 * 3


@pytest.mark.parametrize("cells", [2**18, 64])
@pytest.mark.parametrize(
    ("model", "an_iteration", "an_evaluation"),
    [
        (lpq.GMLVQ(p=1, sparsity=0.1), 2, 2),
        (lpq.LGMLVQ(), 2, 2),
        (lpq.RSLVQ(metric="relevances"), 2, 2),
        (lpq.GLVQ(dissimilarity="gaussian"), 2, 2),
        (lpq.GLVQ(dissimilarity=DISSIMILARITIES["learned width"]), 2, 3),
        (lpq.GMLVQ(solver="waypoint"), 3, 0),
        (lpq.GMLVQ(solver="adam", batch_size=64), 1, 0),
        (lpq.LVQ1(batch_size=64), 1, 0),
        (lpq.KMeans(9, n_init=1), 3, 0),
        (lpq.KMeans(9, n_init=1, p=1), 3, 0),
        (lpq.SelfOrganizingMap(4), 2, 0),
    ],
    ids=str,
)
def test_a_step_reads_a_few_numbers_however_many_blocks_there_are(
    traffic, monkeypatch, model, an_iteration, an_evaluation, cells
):
    monkeypatch.setattr("lpq._rows.blocks.BLOCK_CELLS", cells)
    evaluate, marks = Objective._evaluate, []

    def counted(*args, **kwargs):
        traffic.append(("evaluation", 1))
        return evaluate(*args, **kwargs)

    def descend(steps, *_, **__):
        for _ in range(7):
            next(steps)
            marks.append(len(traffic))
        raise InterruptedError

    monkeypatch.setattr(Objective, "_evaluate", counted)
    monkeypatch.setattr("lpq._training.fit.descend", descend)
    rows, labels = table(200)
    with pytest.raises(InterruptedError):
        model.set_params(random_state=0).fit(on_second_device(rows), labels)
    steps = traffic[marks[1] : marks[-1]]
    ways = Counter(way for way, _ in steps)
    evaluations = ways.pop("evaluation", 0)
    assert {size for _, size in steps} == {1}
    assert 0 < ways.total() <= 5 * an_iteration + evaluations * an_evaluation


@without_kernels
@pytest.mark.parametrize(("kind", "arguments"), VARIANTS)
def test_a_converted_model_predicts_and_goes_on_as_before(backend, kind, arguments):
    model = make(kind, **{"max_iter": 2, "n_clusters": 3} | arguments).fit(X, NAMES[y])
    goes_on = hasattr(model, "partial_fit")
    if goes_on:
        model.partial_fit(X[:6], NAMES[y[:6]])  # so that a solver has a state
    before, rows = pickle.dumps(model), backend(X)
    moved = lpq.convert(model, like=rows)
    home = pickle.loads(pickle.dumps(lpq.convert(moved, like=X)))
    assert pickle.dumps(model) == before
    assert b"_strict" not in pickle.dumps(home)

    def assert_alike():
        expected = outputs(model, X)
        for found in backend.back(outputs(moved, rows)), outputs(home, X):
            assert_allclose(found, expected, 0, 50 * backend.rtol * expected.max())

    assert_alike()
    assert_array_equal(to_host(moved.predict(rows)), model.predict(X))
    if goes_on:
        for each, same_rows in (model, X), (moved, rows), (home, X):
            each.partial_fit(same_rows[6:9, :], NAMES[y[6:9]])
        assert_alike()


@without_kernels
def test_labels_move_with_a_model_if_they_lay_beside_the_data(backend):
    rows = backend(X)
    moved = lpq.convert(lpq.GLVQ().fit(X, y), like=rows)
    assert_array_equal(backend.back(moved.predict(rows), floats=False), y)
    assert isinstance(moved.classes_, np.ndarray)
    assert isinstance(lpq.convert(moved, like=X).predict(X), np.ndarray)
    apart = lpq.convert(lpq.GLVQ().fit(on_second_device(X), y), like=rows)
    assert isinstance(apart.predict(rows), np.ndarray)
    large = lpq.convert(lpq.GLVQ().fit(X, y + 2**40), like=rows)
    assert_array_equal(to_host(large.predict(rows)), y + 2**40)


class Scaled(lpq.Dissimilarity):
    """Keeps an array of the sample's own kind."""

    def __init__(self, scale=None):
        self.scale = scale

    def adapt(self, sample):
        return self.with_params(scale=array_namespace(sample).max(sample, axis=0))

    def __call__(self, x, w):
        return lpq.Lp()(x / self.scale, w / self.scale)

    def gradient(self, x, w):
        return tuple(by / self.scale**2 for by in lpq.Lp().gradient(x, w))


@pytest.mark.parametrize(
    "arguments",
    [
        {"dissimilarity": Scaled()},
        {"dissimilarity": lpq.Combined([(Scaled(), np.arange(2)), ("lp", None)])},
        {"dissimilarity": "mahalanobis"},
        {"dissimilarity": lpq.Mahalanobis(on_second_device(np.eye(4)))},
        {"init": on_second_device(X[:3])},
    ],
    ids=str,
)
def test_arrays_in_arguments_and_dissimilarities_move_too(arguments):
    rows = on_second_device(X)
    model = lpq.GLVQ(max_iter=2, **arguments).fit(rows, y)
    home = lpq.convert(model, like=X)
    assert b"_strict" not in pickle.dumps(home)
    assert_allclose(home.distances(X), to_host(model.distances(rows)))
    back = lpq.convert(lpq.GLVQ(**home.get_params(deep=False)).fit(X, y), like=rows)
    assert_allclose(to_host(back.distances(rows)), home.distances(X))


def test_what_cannot_be_converted_is_named():
    model = lpq.GLVQ().fit(X, y)
    with pytest.raises(ValueError, match=r"in array_api_strict .* in numpy.*lpq\.convert"):
        model.predict(on_second_device(X))
    with pytest.raises(NotFittedError):
        lpq.convert(lpq.GLVQ(), like=X)
    with pytest.raises(TypeError, match="Of a Pipeline convert the lpq step"):
        lpq.convert(make_pipeline(model), like=X)
    with pytest.raises(TypeError, match="like must be an array"):
        lpq.convert(model, like="cupy")
    with pytest.raises(ValueError, match="too large for float32"):
        lpq.convert(lpq.GLVQ().fit(X * 1e60, y), like=X.astype(np.float32))


@pytest.mark.backends("strict.device1", "torch", "cupy")
@pytest.mark.skipif(sklearn.__version__.startswith("1.7."), reason="its scaler takes NumPy only")
@pytest.mark.parametrize("text", [False, True])
def test_scikit_learns_tools_pass_device_arrays_along(backend, text):
    rows, labels = backend(X), NAMES[y] if text else backend.exactly(y)
    pipeline = make_pipeline(StandardScaler(), lpq.GMLVQ(max_iter=3))
    # StandardScaler divides 0 by 0, and hushes that for NumPy alone.
    with sklearn.config_context(array_api_dispatch=True), np.errstate(invalid="ignore"):
        assert cross_val_score(pipeline, rows, labels, cv=2, error_score="raise").min() == 1
        search = GridSearchCV(pipeline, {"gmlvq__p": [1, 2]}, cv=2, error_score="raise")
        assert search.fit(rows, labels).best_score_ == 1
        assert backend.back(search.predict_proba(rows)).shape == (18, 3)
    assert backend.holds(search.best_estimator_[-1].prototypes_)


@without_kernels
def test_a_pipeline_of_lpq_steps_needs_no_setting(backend):
    pipeline = make_pipeline(lpq.GMLVQ(n_components=2), lpq.KNeighborsClassifier(1))
    assert pipeline.fit(backend(X), NAMES[y]).score(backend(X), NAMES[y]) == 1
    assert backend.holds(pipeline[0].omega_)


@pytest.mark.backends("torch", dtype="float32")
def test_a_tensor_that_requires_a_gradient_leaves_no_history_in_a_model(backend):
    rows, start, omega = (backend(A).requires_grad_() for A in (X, X[:3], np.eye(4)))
    model = lpq.GMLVQ(init=start, omega_init=omega, max_iter=2).fit(rows, y, rows[:, 0])
    assert not any(
        A.requires_grad for A in (model.prototypes_, model.omega_, model.transform(rows))
    )


def test_many_single_steps_away_from_numpy_get_a_warning():
    with pytest.raises(UserWarning, match=r"compiled for NumPy only. Here 180000"):
        lpq.LVQ1(max_iter=10_000).fit(on_second_device(X), y)


@pytest.mark.backends("cuda", dtype="float32")
def test_the_card_of_the_array_is_the_one_that_computes(backend):
    import cupy

    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    with cupy.cuda.Device(1):
        rows = cupy.asarray(X)
    assert lpq.GMLVQ(p=1).fit(rows, y).distances(rows).device.id == 1


@pytest.mark.parametrize("kind", [lpq.Classifier, lpq.Regressor])
@pytest.mark.parametrize("is_small", [False, True])
def test_a_frame_with_text_goes_to_a_device(backend, kind, is_small, monkeypatch):
    monkeypatch.setattr(
        "lpq._estimators.front_door.is_on_accelerator", lambda X: is_small and on_device(X)
    )
    frame, labels = clinic(120)
    truth = labels if kind is lpq.Classifier else frame["age"] + 9 * (frame["site"] == "west")
    model = kind(max_prototypes=2).fit(lpq.convert(frame, like=backend([1.0])), truth)
    backend.back(model.relevances_)
    assert type(model.distances(frame)) is type(model.relevances_)
    on_host = kind(max_prototypes=2).fit(frame, truth)
    assert model.score(frame, truth) == pytest.approx(on_host.score(frame, truth), abs=0.03)
