import inspect
import io
import json
import os
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import lpq
from lpq._io.files import archive, layout
from tests.estimators.test_combinations import DISSIMILARITIES, X, y
from tests.learners import CLASSIFIERS, CLUSTERERS, assert_works
from tests.persistence.models import FRAME, LABELS, RECIPES, answers, fitted, table_of
from tests.samples import Cauchy, Wide

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# These stand for what users have saved, and are never rewritten.
SAVED = sorted(Path(__file__).parent.glob("version*/*.lpq"))
every_saved_file = pytest.mark.parametrize("file", SAVED, ids=lambda f: f"{f.parent.name}-{f.stem}")

STATE_PARTS = [layout.SPACE, layout.PROTOTYPES, layout.LABELLED_PROTOTYPES, layout.NEIGHBORS]
STATE_PARTS += [*layout.FRONT_DOOR_MODELS.values(), layout.NOVELTY, layout.TRAINING]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lpq"


def reloaded(model, path):
    lpq.save(model, path)
    return lpq.load(path)


@pytest.mark.parametrize("number", range(len(RECIPES)))
def test_a_loaded_model_is_the_same_to_the_bit_and_goes_on_alike(path, number):
    model = fitted(number)
    twin, table = reloaded(model, path), table_of(model)
    assert (type(twin), vars(twin).keys()) == (type(model), vars(model).keys())
    assert list(twin.feature_names_in_) == list(table)
    assert_array_equal(twin.predict(table), model.predict(table), strict=True)
    lpq.save(twin, again := path.with_name("again.lpq"))
    assert again.read_bytes() == path.read_bytes()
    assert_array_equal(answers(twin), answers(model))
    if hasattr(model, "partial_fit"):
        assert_array_equal(*(answers(m.partial_fit(table[6:], LABELS[6:])) for m in (twin, model)))


@every_saved_file
def test_a_saved_file_gives_the_answers_that_it_gave_when_it_was_written(file):
    with np.load(file.with_name("answers.npz")) as expected:
        assert_allclose(answers(lpq.load(file)), expected[file.stem], 1e-5, 1e-6)


@every_saved_file
def test_a_saved_file_can_be_trained_further_and_saved_again(file, path):
    """What training then finds is free to improve."""
    model = lpq.load(file)
    if hasattr(model, "partial_fit"):
        before, iterations, table = model.prototypes_, model.n_iter_, table_of(model)
        assert model.partial_fit(table[6:], LABELS[6:]).n_iter_ == iterations + 1
        assert not np.array_equal(model.prototypes_, before)
        assert_works(model.set_params(warm_start=True).fit(table, LABELS), table)
    assert_array_equal(answers(reloaded(model, path)), answers(model))


def test_the_saved_files_hold_every_kind_of_thing():
    text = "".join(zipfile.Path(file, "model.json").read_text() for file in SAVED)
    keys = [key for part in STATE_PARTS for key in part.fields]
    assert set(layout.ESTIMATORS.values()) == {
        lpq.Classifier,
        lpq.Regressor,
        lpq.Survival,
        lpq.Clusterer,
        lpq.NoveltyDetector,
        lpq.RelationalLVQ,
        *CLASSIFIERS,
        *CLUSTERERS,
    }
    for name in *layout.ESTIMATORS, *layout.PARTS, *layout.ATTRIBUTES, *keys:
        assert f'"{name}"' in text


@pytest.mark.parametrize(
    "part", [*layout.PARTS.values(), *STATE_PARTS], ids=lambda p: p.kind.__name__
)
def test_each_field_of_a_part_has_a_name_in_the_file(part):
    others = {"space", "gives_posteriors"}  # the latter follows from an argument
    assert {*others, *part.fields.values()} == {*others, *inspect.signature(part.kind).parameters}


@pytest.mark.parametrize("name", sorted(set(DISSIMILARITIES) - {"plain object", "learned width"}))
def test_every_installed_dissimilarity_is_saved(path, name):
    model = lpq.GRLVQ(dissimilarity=DISSIMILARITIES[name], max_iter=1).fit(X, y)
    assert_array_equal(reloaded(model, path).distances(X), model.distances(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([2**62 + 1, -1]),
        np.array([3, 200], np.uint8),
        np.array([1.0, 2.0], np.float32),
        np.array(["01", "1"], object),
        np.array(["é\ud800", "$_\n"]),
        np.array(["2024-01-01", "2025-01-01"], "datetime64[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
@pytest.mark.parametrize(
    "columns",
    [
        [950.5, 900, 3, -1],
        pd.date_range("2020", periods=4),
        pd.MultiIndex.from_product([[1, 2], [3, 4]]),
    ],
    ids=["numbers", "dates", "tuples"],
)
def test_labels_and_names_keep_their_types(path, labels, columns):
    frame = pd.DataFrame(X, columns=columns)
    model = lpq.GLVQ(max_iter=0).fit(frame, labels[y % 2])
    twin = reloaded(model, path)
    assert_array_equal(twin.predict(frame), model.predict(frame), strict=True)
    assert lpq.describe(twin).feature_names == list(columns)
    with pytest.raises(ValueError, match="same order"):
        twin.predict(frame.iloc[:, ::-1])


def test_a_model_from_any_device_predicts_on_numpy(arrays, path):
    model = lpq.GMLVQ(max_iter=2).fit(arrays(X), arrays.exactly(y.astype(np.int32)))
    twin, rows = reloaded(model, path), X.astype(arrays.dtype)
    assert twin.prototypes_.dtype == arrays.dtype
    assert_array_equal(twin.predict(rows), y)
    assert_allclose(twin.predict_proba(rows), arrays.back(model.predict_proba(arrays(X))), 1e-4)


def test_settings_survive(path):
    assert reloaded(lpq.GMLVQ(p=1, tol=0), path).get_params() == lpq.GMLVQ(p=1, tol=0).get_params()
    model = lpq.GMLVQ(max_iter=1).set_output(transform="pandas").fit(FRAME, y)
    assert list(reloaded(model, path).transform(FRAME)) == list(model.get_feature_names_out())
    with pytest.raises(ValueError, match="fitted with n_components=None"):
        reloaded(model.set_params(n_components=2), path).partial_fit(FRAME, y)


@pytest.mark.parametrize("kind", [Cauchy, Wide])
def test_a_dissimilarity_of_ones_own_goes_by_its_registered_name(path, kind):
    model = lpq.GLVQ(dissimilarity=kind(3.0), max_iter=2).fit(X, y)
    with pytest.raises(ValueError, match=rf"{kind.__name__} has no name.*lpq\.register"):
        lpq.save(model, path)
    lpq.register("mine", kind)
    assert_array_equal(reloaded(model, path).distances(X), model.distances(X))
    lpq.register("mine", lpq.Lp)
    with pytest.raises(ValueError, match=r"'mine', a \w+, which is a Lp here\. Call lpq\.register"):
        lpq.load(path)


@pytest.mark.filterwarnings("ignore:.*numerically")
def test_a_function_is_saved_only_as_part_of_a_registered_dissimilarity(path):
    def make(power):
        return lpq.from_function(lambda x, w: np.sum((x - w) ** power, axis=-1))

    lpq.register("other", make(2))
    model = lpq.GLVQ(dissimilarity=make(4), max_iter=0).fit(X, y)
    with pytest.raises(ValueError, match="has no name"):
        lpq.save(model, path)
    lpq.register("mine", model.dissimilarity)
    assert_array_equal(reloaded(model, path).distances(X), model.distances(X))


def test_what_a_file_would_lose_is_refused_and_the_old_file_stays(path):
    class Secretive(Wide):
        factor = 1

        def __call__(self, x, w):
            return self.factor * super().__call__(x, w)

    class Mine(lpq.GLVQ):
        pass

    lpq.register("secretive", Secretive)
    hiding, noted = lpq.GLVQ(dissimilarity="secretive", max_iter=0).fit(X, y), lpq.GLVQ()
    hiding.dissimilarity_.factor, noted.note = 2, "batch 7"
    path.write_text("old")
    for model, message in [
        (hiding, "gives other values when it is rebuilt"),
        (noted, "no place for the attribute 'note'"),
        (lpq.GLVQ(callback=print), r"set_params\(callback="),
        (Mine(), "lpq's own estimators, got Mine"),
        (make_pipeline(lpq.GLVQ()), "got Pipeline. joblib"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            lpq.save(model, path)
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [(path.name, "old")]


def test_an_interrupted_save_leaves_the_old_file(path, monkeypatch):
    def interrupted(file, *_):
        file.write(b"half")
        raise KeyboardInterrupt

    path.write_text("old")
    monkeypatch.setattr(archive, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lpq.save(lpq.GLVQ(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_numpy_and_json_can_read_a_file(path):
    lpq.save(model := lpq.GLVQ().fit(X, y), path)
    with np.load(path) as members:
        state = json.loads(members["model.json"])["model"]["state"]
        assert_array_equal(members[state["prototypes"]["member"]], model.prototypes_)


def test_joblib_keeps_a_whole_pipeline_and_is_no_lpq_file(path):
    pipeline = make_pipeline(FunctionTransformer(np.log), lpq.GMLVQ(max_iter=2)).fit(FRAME, LABELS)
    joblib.dump(pipeline, path)
    assert_array_equal(joblib.load(path).predict_proba(FRAME), pipeline.predict_proba(FRAME))
    with pytest.raises(ValueError, match=r"A pickle takes joblib\.load"):
        lpq.load(path)


def test_an_open_file_takes_the_place_of_a_path():
    model, file = lpq.GLVQ().fit(X, y), io.BytesIO()
    lpq.save(model, file)
    assert_array_equal(lpq.load(file).prototypes_, model.prototypes_)
    with pytest.raises(TypeError, match="open in binary mode"):
        lpq.save(model, io.StringIO())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_read_from_and_stays_a_pipe(path):
    model = lpq.GLVQ().fit(X, y)
    os.mkfifo(path)
    with ThreadPoolExecutor(1) as pool:
        loaded = pool.submit(lpq.load, path)
        lpq.save(model, path)
    assert_array_equal(loaded.result().prototypes_, model.prototypes_)
    assert path.is_fifo()


def test_a_read_only_file_leaves_no_draft_where_it_cannot_be_replaced(path, monkeypatch):
    def as_on_windows(original):
        def method(file, *target):
            if not all(each.stat().st_mode & stat.S_IWRITE for each in (file, *target)):
                raise PermissionError
            return original(file, *target)

        return method

    path.write_text("old")
    path.chmod(stat.S_IREAD)
    for name in "replace", "unlink":
        monkeypatch.setattr(Path, name, as_on_windows(getattr(Path, name)))
    with pytest.raises(PermissionError):
        lpq.save(lpq.GLVQ(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
