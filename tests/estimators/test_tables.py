"""Tables as users hold them give the result of a clean one, or the same error in each estimator."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import lpq
from tests.learners import outputs, quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

y = np.arange(18) % 3
X = np.c_[y == 1, np.random.default_rng(0).integers(0, 50, (18, 2)) + 100 * y[:, None]] * 1.0
FRAME = pd.DataFrame(X, columns=["flag", "count", "mass"])


def result(kind, table):
    return outputs(quick(kind, p=1, max_iter=3).fit(table, y), table)


def test_any_frame_or_type_of_number_gives_the_result_of_floats(estimator_class):
    expected = result(estimator_class, X)
    for table in (
        FRAME.astype({"flag": bool, "count": "Int64", "mass": np.float16}),
        FRAME.astype({"flag": "boolean", "count": "UInt8", "mass": object}),
        pl.DataFrame(FRAME.to_dict("list")).cast({"flag": pl.Boolean, "count": pl.UInt8}),
        FRAME.set_axis([950.5, 900, 850], axis=1),
        X.astype(np.uint8),
        X.tolist(),
    ):
        assert_allclose(result(estimator_class, table), expected, 1e-9, 1e-9)


def test_pandas_na_and_polars_null_are_nan(estimator_class):
    gappy = X.copy()
    gappy[4, 1] = np.nan
    expected, frame = result(estimator_class, gappy), pd.DataFrame(gappy).astype("Int64")
    for table in frame, frame.astype(object), pl.DataFrame(gappy).fill_nan(None):
        assert_allclose(result(estimator_class, table), expected, 1e-9, 1e-9)


@pytest.mark.numpy_only
def test_layout_and_flags_change_nothing_and_the_input_stays(estimator_class, tmp_path):
    np.save(tmp_path / "X.npy", X)
    frozen, expected = X.copy(), result(estimator_class, X.copy())
    frozen.setflags(write=False)
    strided = np.repeat(X[::-1], 2, axis=1)[::-1, ::2]
    for table in np.asfortranarray(X), strided, frozen, np.load(tmp_path / "X.npy", mmap_mode="r"):
        assert_allclose(result(estimator_class, table), expected, 1e-9, 1e-9)
        assert_array_equal(table, X)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X[:0], "0 sample"),
        (X[0], "Reshape your data"),
        (X - [0, 0, math.inf], "infinity in column 2, row 0"),
        (FRAME.assign(mass=math.inf), "infinity in column 'mass', row 0"),
        (np.where(X[:, :1] == 1, np.nan, X), "Row 1 of X is NaN in every column"),
        (FRAME.assign(mass="1,5"), "'mass' .*'1,5'"),
        (pl.DataFrame(FRAME.assign(mass="<0.1").to_dict("list")), "'mass' .*'<0.1'"),
        (sparse.csr_array(X), "toarray"),
    ],
)
def test_a_bad_table_is_named_in_fit_and_in_predict(estimator_class, table, message):
    model = quick(estimator_class, max_iter=0).fit(FRAME if hasattr(table, "columns") else X, y)
    for call in model.predict, lambda table: model.fit(table, y):
        with pytest.raises((ValueError, TypeError), match=message):
            call(table)


def test_an_empty_row_of_a_frame_is_named_unless_a_clusterer_leaves_it_out(estimator_class):
    model, table = quick(estimator_class, max_iter=0).fit(FRAME, y), FRAME.mask(FRAME["flag"] == 1)
    refusal = pytest.raises(ValueError, match="Row 1 of X is NaN in every column")
    with refusal:
        model.predict(table)
    if hasattr(model, "labels_"):
        assert_array_equal(model.fit(table, y).labels_ == -1, y == 1)
    else:
        with refusal:
            model.fit(table, y)


def test_a_column_name_that_occurs_twice_works_or_is_named(estimator_class):
    table, refusal = FRAME.set_axis(["flag", "mass", "mass"], axis=1), "'mass'"
    try:
        assert_allclose(result(estimator_class, table), result(estimator_class, X), 1e-9, 1e-9)
    except ValueError as error:
        refusal = str(error)
    assert "'mass'" in refusal


@pytest.mark.parametrize("names", [["flag", "count", "mass"], [950, 900, 850]], ids=str)
def test_other_columns_at_predict_are_named(estimator_class, names):
    frame = FRAME.set_axis(names, axis=1)
    model = quick(estimator_class, max_iter=0).fit(frame, y)
    for kept, misplaced in ([2, 1, 0], 0), ([0, 1], 2), ([0], 1), ([1, 2], 0):
        with pytest.raises(ValueError, match=f"the training data has {names[misplaced]!r}"):
            model.predict(frame.iloc[:, kept])


def test_wholly_other_wavelengths_get_a_warning_unless_they_are_positions(estimator_class):
    model = quick(estimator_class, max_iter=0).fit(FRAME.set_axis([950, 900, 850], axis=1), y)
    assert_array_equal(model.predict(pd.DataFrame(X)), model.predict(X))
    with pytest.warns(UserWarning, match="column 7 where the training data has 950"):
        model.predict(FRAME.set_axis([7, 8, 9], axis=1))


def test_a_cell_that_is_missing_only_at_predict_is_skipped(estimator_class):
    model = quick(estimator_class, max_iter=0, init="random").fit(X, y)
    assert_array_equal(model.predict(X * [np.nan, 1, 1]), model.predict(X))


def test_indexes_in_different_orders_get_a_warning(classifier):
    with pytest.warns(UserWarning, match="paired by position") as caught:
        quick(classifier, max_iter=0).fit(FRAME, pd.Series(y)[::-1])
    assert caught[0].filename == __file__


def test_so_do_weights_in_another_order():
    for model in lpq.GLVQ(), lpq.NearestPrototypeClassifier(), lpq.KMeans(3):
        with pytest.warns(UserWarning, match=r"Pass sample_weight\.loc"):
            model.fit(FRAME, y, pd.Series(y + 1.0)[::-1])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, math.nan, 1], "nan in row 1"),
        (["a", "b", math.nan], "nan in row 2"),
        (pd.array(["a", "b", None], dtype="string"), "<NA> in row 2"),
        (pd.Categorical(["a", None, "b"]), "nan in row 1"),
        (pl.Series(["a", None, "b"]), "None in row 1"),
        (np.array(["a", 1, 1], object), "mixes text and numbers"),
        (["a", 1, 1], "mixes text and numbers"),
    ],
)
def test_a_missing_label_is_named(classifier, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        classifier().fit(X[:3], labels)


def test_a_class_smaller_than_the_folds_is_named(classifier):
    with pytest.raises(ValueError, match="Class 'rare' has too few rows for 5 folds"):
        lpq.validate(classifier(), X, ["common"] * 16 + ["rare"] * 2, cv=5)


class Nameless(lpq.Lp):
    pass


def test_a_dissimilarity_without_a_name_is_refused_at_save(estimator_class, tmp_path):
    model = quick(estimator_class, dissimilarity=Nameless(), max_iter=0).fit(X, y)
    with pytest.raises(ValueError, match="Nameless has no name"):
        lpq.save(model, tmp_path / "model.lpq")


@pytest.mark.backends("strict.device1", "cupy")
def test_a_model_from_a_device_loads_for_numpy(estimator_class, arrays, tmp_path):
    model = quick(estimator_class, max_iter=1).fit(arrays(X), y)
    lpq.save(model, tmp_path / "model.lpq")
    expected = arrays.back(outputs(model, arrays(X)))
    assert_allclose(outputs(lpq.load(tmp_path / "model.lpq"), X), expected, 1e-3, 1e-3)
