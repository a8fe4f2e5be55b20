"""Masks, times, unusual labels and other libraries' frames are read as they are meant."""

import datetime
import enum

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lpq
from tests.learners import outputs, quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

y = np.arange(18) % 3
X = np.random.default_rng(0).integers(0, 50, (18, 3)) + 100.0 * y[:, None]
GAPPY = np.where(np.arange(54).reshape(18, 3) == 13, np.nan, X)
MASKED = np.ma.masked_equal(np.nan_to_num(GAPPY, nan=-9999), -9999)


def result(kind, table):
    return outputs(quick(kind, standardize=True, max_iter=2).fit(table, y), table)


def test_a_masked_cell_does_not_count_in_a_class_mean():
    table = np.ma.masked_equal([[1.0, 2], [3, -9999], [7, 8], [9, 10]], -9999)
    model = lpq.NearestPrototypeClassifier().fit(table, [0, 0, 1, 1])
    assert_array_equal(model.prototypes_, [[2, 2], [8, 9]])


def test_a_masked_cell_is_a_missing_cell(estimator_class):
    for table in MASKED, MASKED.astype(int), list(MASKED):
        assert_array_equal(result(estimator_class, table), result(estimator_class, GAPPY))


@pytest.mark.numpy_only
def test_so_it_is_in_chunks_in_validate_and_in_the_plain_functions():
    assert_allclose(
        result(lpq.GLVQ, da.from_array(MASKED, 9, asarray=False)), result(lpq.GLVQ, GAPPY)
    )
    found, expected = (lpq.validate(lpq.GLVQ(), t, y, cv=2, verbose=False) for t in (MASKED, GAPPY))
    assert_array_equal(found.prototypes, expected.prototypes)
    assert np.isnan([lpq.Lp()(MASKED[4], X[4]), lpq.smooth.soft_abs(MASKED[4], 20)[1]]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lpq.GLVQ().fit(X, np.ma.masked_equal(y, 2)), "y has nan in row 2"),
        (lambda: lpq.GLVQ().fit(X, np.ma.masked_equal(y.astype(str), "1")), "y has nan in row 1"),
        (lambda: lpq.GLVQ().fit(X, y, MASKED[:, 1]), "sample_weight contains NaN"),
        (lambda: lpq.GLVQ(init=MASKED[3:6]).fit(X, y), "init.* contains NaN"),
        (lambda: lpq.pairwise(MASKED), "NaN in column 1, row 4"),
        (lambda: lpq.nearest(X, MASKED), "NaN in column 1, row 4"),
        (lambda: lpq.GLVQ().fit(X[:2], pd.to_datetime(["2024", None])), "y has NaT in row 1"),
        (lambda: lpq.GLVQ().fit(X[:2], pd.cut([1, 9], [0, 2, 4])), "y has nan in row 1"),
        (lambda: lpq.GLVQ().fit(X[:2], list(enum.Enum("Plain", "a b"))), "cannot be sorted"),
        (lambda: lpq.GLVQ().fit(pl.DataFrame(X).lazy(), y), r"frame\.collect\(\)"),
        (lambda: lpq.validate(lpq.GLVQ(), pl.DataFrame(X).lazy(), y), r"frame\.collect\(\)"),
        (lambda: lpq.GLVQ().fit(pd.DataFrame(X, columns=["a", np.nan, "c"]), y), "Column 1 .* nan"),
        (lambda: lpq.GLVQ().fit(pa.table({"a": y, "b": [[1]] * 18}), y), "Column 'b'"),
        (lambda: lpq.pairwise(pa.table({"a": y, "b": ["x"] * 18})), "Column 'b'"),
        (
            lambda: lpq.GLVQ().fit(pd.DataFrame({0: y, 1: "x"}).set_axis([7, 7], axis=1), y),
            "column 7 more than once",
        ),
    ],
)
def test_what_cannot_be_read_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("kind", ["timedelta", "datetime", "zoned"])
@pytest.mark.parametrize("alone", [True, False])
def test_times_are_numbers_in_any_unit_and_library_and_nat_is_a_gap(kind, alone):
    def times(column, unit):
        found = pd.Series(pd.to_timedelta(column, "D"))
        found = found if kind == "timedelta" else found + pd.Timestamp("2020", tz=None)
        return (found.dt.tz_localize("UTC") if kind == "zoned" else found).dt.as_unit(unit)

    def frame(unit):
        columns = {name: times(GAPPY[:, j], unit) for j, name in enumerate("abc")}
        return pd.DataFrame(columns if alone else columns | {"a": X[:, 0]})

    model, expected = quick(lpq.GRLVQ).fit(frame("ns"), y), quick(lpq.GRLVQ).fit(GAPPY, y)
    arrow = pa.Table.from_pandas(frame("ms"))
    for table in frame("s"), arrow, pl.from_arrow(arrow):
        assert_allclose(model.distances(table), expected.distances(GAPPY), 1e-6)


def test_dates_in_polars_and_times_in_numpy_are_read_too():
    days = [
        None if np.isnan(d) else datetime.date(2020, 1, 1) + datetime.timedelta(d)
        for d in GAPPY[:, 1]
    ]
    expected = result(lpq.GLVQ, GAPPY)
    frame = pl.DataFrame({"a": X[:, 0], "b": days, "c": X[:, 2]})
    for table in frame, GAPPY.astype("timedelta64[D]"):
        assert_allclose(result(lpq.GLVQ, table), expected, 1e-6)


Grade = enum.IntEnum("Grade", "a b c")


class Text(str, enum.Enum):  # noqa: UP042
    low, middle, high = "a", "b", "c"


@pytest.mark.parametrize(
    "labels",
    [
        [list(Text)[code] for code in y],
        [list(Grade)[code] for code in y],
        pd.cut(y, [-1, 0, 1, 2]),
        [datetime.date(2020, 1, 1 + code) for code in y],
        pd.Series(pd.to_datetime(y, unit="D", utc=True)),
        np.array(["a", "bb", "ccc"], np.dtypes.StringDType())[y],
    ],
    ids=["text enum", "integer enum", "intervals", "dates", "zoned times", "StringDType"],
)
def test_labels_come_back_as_given(classifier, labels):
    model = quick(classifier).fit(X, labels)
    assert [(type(v), v) for v in model.predict(X)] == [(type(v), v) for v in labels]
    assert model.score(X, labels) == 1
    assert lpq.validate(model, X, labels, cv=2, verbose=False).accuracy == 1


def test_an_arrow_table_gives_the_result_of_a_frame(estimator_class):
    frame = pd.DataFrame(GAPPY, columns=list("abc"))
    table = pa.Table.from_pandas(frame)
    assert_allclose(result(estimator_class, table), result(estimator_class, frame))
    with pytest.raises(ValueError, match="the training data has 'a'"):
        quick(estimator_class).fit(table, y).predict(table.select(["b", "a", "c"]))


def test_an_arrow_table_can_be_validated_and_a_numeric_name_may_be_nan():
    table = pa.Table.from_pandas(pd.DataFrame(X, columns=list("abc")))
    assert lpq.validate(lpq.GRLVQ(), table, y, cv=2, verbose=False).feature_names == list("abc")
    frame = pd.DataFrame(X, columns=[1.5, np.nan, 3])
    assert lpq.GLVQ().fit(frame, y).score(frame, y) == 1


def test_labels_of_another_type_or_order_do_not_pass_for_mistakes():
    frame = pd.DataFrame(X)
    model, shuffled = lpq.GLVQ().fit(frame, y), pd.Series(y).sample(frac=1, random_state=0)
    for call in model.score, lambda *table: lpq.rejection_curve(model, *table):
        with pytest.raises(ValueError, match="such as '0', and the model's classes are such as 0"):
            call(frame, y.astype(str))
        with pytest.warns(UserWarning, match="paired by position"):
            call(frame, shuffled)
    with pytest.warns(UserWarning, match="paired by position"):
        lpq.KMeans(3).fit(frame).score(frame, sample_weight=shuffled)


def test_arguments_are_compared_by_value_before_training_goes_on():
    rows, mask = np.random.default_rng(0).normal(size=(18, 40)), np.ones((40, 40))
    model = lpq.GMLVQ(omega_mask=mask, warm_start=True, max_iter=1).fit(rows, y)
    model.set_params(omega_mask=mask.astype(bool).tolist()).fit(rows, y)
    mask[20, 21] = 0
    with pytest.raises(ValueError, match=r"(?s)fitted with omega_mask=.* cannot go on"):
        model.set_params(omega_mask=mask).fit(rows, y)
    matrix = np.eye(40)
    model = lpq.GLVQ(dissimilarity=lpq.Mahalanobis(matrix), warm_start=True).fit(rows, y)
    matrix[20, 20] = 5
    with pytest.raises(ValueError, match=r"(?s)fitted with dissimilarity=.* cannot go on"):
        model.fit(rows, y)
