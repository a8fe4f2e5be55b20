"""A damaged file is refused with a ValueError, or gives a model that works."""

import io
import json
import shutil
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import lpq
from lpq._io.files.layout import VERSION
from tests.estimators.test_combinations import X, y
from tests.learners import assert_is_lpqs_own, outputs
from tests.persistence.models import FRAME

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FILES = sorted(Path(__file__).parent.glob("version*/*.lpq"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lpq"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in members.items():
            new.writestr(name, content)


def test_a_cut_or_damaged_file_is_refused_or_unharmed(path):
    model = lpq.GMLVQ(max_iter=1).fit(X, y)
    lpq.save(model, path)
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for length in 0, 3, 100, len(whole) // 2, len(whole) - 1:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"not a whole file from lpq\.save"):
            lpq.load(path)
    for place in random.integers(len(whole), size=300):
        path.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        )
        try:
            twin = lpq.load(path)
        except ValueError:
            continue
        assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


def npy(array, **header):
    buffer = io.BytesIO()
    if header:
        np.lib.format.write_array_header_1_0(buffer, header)
    else:
        np.save(buffer, array)
    return lambda _: buffer.getvalue()


def replaced(old, new):
    return lambda text: text.replace(old.encode(), new.encode())


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        (
            "model.json",
            replaced(f'"version": {VERSION}', '"version": 99'),
            "version 99.*Upgrade lpq",
        ),
        ("model.json", replaced('"format": "lpq"', '"format": "other"'), "holds no lpq model"),
        ("model.json", replaced('"GLVQ"', '"os.system"'), "not a whole file"),
        ("model.json", replaced('"inertia"', '"predict"'), "not a whole file"),
        (
            "model.json",
            replaced('"name": "kl"', '"name": "this"'),
            "'this'.*Install lpq-divergences",
        ),
        ("model.json", lambda _: b"[" * 10**6, "not a whole file"),
        ("arrays/0.npy", npy(np.array([print])), "not a whole file"),
        ("arrays/0.npy", npy(None, descr="<f8", fortran_order=False, shape=(10**12,)), "header"),
        ("arrays/0.npy", lambda _: bytes(10**7), r"more than max_bytes=5,000,000"),
    ],
)
def test_a_foreign_file_is_named_as_such(path, member, change, message):
    lpq.save(lpq.GLVQ(dissimilarity="kl", max_iter=0).fit(X, y), path)
    rewrite(path, member, change)
    with pytest.raises(ValueError, match=message):
        lpq.load(path, max_bytes=5_000_000)


def places(node):
    """Each container in a JSON document, with each of its keys."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def damaged_document(text, draw):
    document = json.loads(text)
    everywhere = list(places(document))
    node, key = everywhere[draw(st.integers(0, len(everywhere) - 1))]
    other, its_key = everywhere[draw(st.integers(0, len(everywhere) - 1))]
    moved = json.loads(json.dumps(other[its_key]))
    node[key] = draw(st.sampled_from([..., moved, None, -1, 0, 10**9, 0.5, "", [], {}]))
    if node[key] is ...:
        del node[key]
    return json.dumps(document)


def damaged_array(content, draw):
    a = np.load(io.BytesIO(content))
    others = [a[:-1], a[..., :1], a[None], np.concatenate([a, a]), a.astype(str), np.zeros_like(a)]
    if a.dtype.kind in "fi":
        others += [a * np.nan, -1 - a, a + 1000, a.astype(complex), a.astype(bool)]
    return npy(draw(st.sampled_from(others)))(content)


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
@given(data=st.data())
def test_a_file_with_one_wrong_value_is_refused_or_predicts(path, file, data):
    """The archive's checksums are right here, as after an edit by hand or by another program."""
    shutil.copy(file, path)
    with zipfile.ZipFile(file) as members:
        member = data.draw(st.just("model.json") | st.sampled_from(members.namelist()))
    damaged = damaged_document if member == "model.json" else damaged_array
    rewrite(path, member, lambda content: damaged(content, data.draw))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            model, X = lpq.load(path), FRAME.to_numpy()
            assert len(model.predict(X)) == len(X)
            assert not np.isnan(outputs(model, X)).any()
            assert not hasattr(model, "classes_") or np.isfinite(model.predict_proba(X)).all()
        except NotFittedError:
            assert json.loads(zipfile.Path(path, "model.json").read_text())["model"]["state"] == {}
        except (ValueError, TypeError) as error:  # such as a bad n_neighbors, which shows late
            assert_is_lpqs_own(error)
