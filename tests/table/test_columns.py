"""What a column is taken for, in every estimator."""

import datetime
import unicodedata

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

import lpq
from tests.clinic import clinic
from tests.learners import CLASSIFIERS, ESTIMATORS, make, outputs, quick
from tests.trips import through_csv

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.numpy_only,
]

FRONT_DOORS = [lpq.Classifier, lpq.Regressor, lpq.NoveltyDetector]
EVERY = ESTIMATORS + FRONT_DOORS
ROWS = 120
RANDOM = np.random.default_rng(0)
y = np.arange(ROWS) // (ROWS // 2)
X = pd.DataFrame({"a": RANDOM.normal(2 * y), "b": RANDOM.normal(size=ROWS)})
STEPS = np.where(y == 1, 15, 0) + RANDOM.integers(0, 15, ROWS)  # from 0 to 29, by the label


def fitted(kind, table, **more):
    return quick(kind).fit(table, y, **more)


def read_as(column):
    """The cell of the prototype of each class."""
    return lpq.NearestPrototypeClassifier(p=1).fit(X.assign(c=column), y).prototypes_[:, 2].tolist()


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize(
    "counter",
    [
        {"Unnamed: 0": np.r_[0:90, 0:30]},
        {"id": 1000 + np.arange(ROWS)},
        {"id": np.r_[1, 1:ROWS], "number": np.arange(ROWS)},
        {"id": np.sort(RANDOM.permutation(400)[:ROWS]).astype(float)},
    ],
    ids=["two saved indexes", "serial", "two with a slip", "some of many"],
)
def test_a_column_that_counts_the_rows_is_left_out(kind, counter):
    with pytest.warns(UserWarning, match="counts the rows"):
        model = fitted(kind, X.assign(**counter))
    other = X.assign(**dict.fromkeys(counter, 7))
    assert_array_equal(outputs(model, other), outputs(model, X.assign(**counter)))


def test_years_ranks_and_a_lone_column_stay():
    assert read_as(1900 + np.arange(ROWS)) == [1929.5, 1989.5]
    assert lpq.GLVQ().fit(X.rank(), y).score(X.rank(), y) > 0.7
    assert lpq.GLVQ().fit(days := pd.DataFrame({"day": range(ROWS)}), y).score(days, y) > 0.95


@pytest.mark.parametrize("kind", FRONT_DOORS)
@pytest.mark.parametrize("groups", [np.arange(ROWS) // 4 * 3, [f"P{i // 4}" for i in range(ROWS)]])
def test_a_column_that_names_the_groups_is_left_out(kind, groups):
    with pytest.warns(UserWarning, match="'patient' names the groups"):
        model = fitted(kind, X.assign(patient=groups), groups=groups)
    assert_array_equal(outputs(model, X), outputs(model, X.assign(patient=groups)))


@pytest.mark.parametrize("kind", [*CLASSIFIERS, lpq.Classifier])
@pytest.mark.parametrize("tick", ["x", 1, True])
def test_a_tick_box_is_read(kind, tick):
    is_ticked = (y == 1) != (np.arange(ROWS) % 10 == 0)
    table = through_csv(pd.DataFrame({"b": X["b"] / 3, "c": np.where(is_ticked, tick, None)}))
    model = make(kind).fit(table, y)
    assert model.score(table, y) >= 0.88
    assert_array_equal(model.predict(through_csv(table[1:5])), 0)


@pytest.mark.parametrize("pattern", ["{}.1", "10{:02} AB", "{}", "1/2/{:02}"])
def test_a_categorical_is_always_levels(pattern):
    column = pd.Categorical([pattern.format(step) for step in np.arange(ROWS) % 30])
    assert len(lpq.GLVQ(max_iter=0).fit(X.assign(c=column), y).get_feature_names_out()) == 32


@pytest.mark.parametrize("blank", [" ", "", "nan"])
@pytest.mark.parametrize("numbers", [X["a"].round(2), pd.Series(STEPS // 3)])
def test_a_blank_among_numbers_as_text_is_a_missing_cell(blank, numbers):
    assert read_as([blank, *numbers[1:].astype(str)]) == read_as([np.nan, *numbers[1:]])


def test_counts_with_open_ends_are_levels():
    column = np.resize(["<1", *map(str, range(1, 21)), ">20"], ROWS)
    assert "c=>20" in lpq.GLVQ(max_iter=0).fit(X.assign(c=column), y).get_feature_names_out()


MONTHS = pd.Series(pd.period_range("2021-01", periods=30, freq="M")[STEPS])
DAYS = pd.Series(pd.Timestamp("2024-01-03") + pd.to_timedelta(STEPS, "D"))
HOURS = pd.Series(pd.to_timedelta(40 * STEPS, "min"))
CLOCK = pd.Timestamp("2024") + HOURS


@pytest.mark.parametrize(
    ("column", "same"),
    [
        (MONTHS, MONTHS.dt.start_time),
        *(
            (MONTHS.dt.strftime(f), MONTHS.dt.start_time)
            for f in ["%Y-%m", "%b %Y", "%b-%y", "%m/%Y"]
        ),
        (MONTHS.dt.asfreq("Q").astype(str), MONTHS.dt.asfreq("Q").dt.start_time),
        (DAYS.dt.to_period("W").astype(str), DAYS - pd.to_timedelta(DAYS.dt.day_of_week, "D")),
        *((DAYS.dt.strftime(f), DAYS) for f in ["%d-%b-%Y", "%Y/%m/%d", "%m/%d/%Y", "%d.%m.%y"]),
        *((DAYS.dt.strftime(f), DAYS) for f in ["%B %d, %Y", "%d%b%Y", "%a, %d %b %Y"]),
        ((DAYS + HOURS).dt.strftime("%d/%m/%Y %H:%M"), DAYS + HOURS),
        (HOURS.astype(str), HOURS),
        ([f"{step}:00" for step in STEPS], pd.to_timedelta(STEPS, "h")),
        *((CLOCK.dt.strftime(f), CLOCK.dt.time) for f in ["%H:%M", "%I:%M %p"]),
    ],
)
def test_a_time_is_a_quantity_however_it_is_written(column, same):
    assert read_as(column) == read_as(same)
    early, late = read_as(same)
    assert isinstance(early, datetime.date | datetime.time | datetime.timedelta)
    assert early < late


def test_later_dates_are_read_in_the_order_of_training():
    model = lpq.GRLVQ().fit(X.assign(c=DAYS.dt.strftime("%d/%m/%Y")), y)
    row = X[:1].assign(c="01/02/2024")
    assert_array_equal(model.distances(row), model.distances(row.assign(c="2024-02-01")))
    with pytest.raises(ValueError, match="could be swapped"):
        lpq.GRLVQ().fit(X.assign(c=DAYS), y).predict(row)


def test_seasons_titres_and_padded_codes_are_levels():
    for levels in (
        ["2010-11", "2011-12", "2012-13"],
        ["1:20", "1:40", "1:80"],
        ["038.9", "250.0", "401.9"],
    ):
        model = lpq.GLVQ(max_iter=0).fit(X.assign(c=np.resize(levels, ROWS)), y)
        assert f"c={levels[-1]}" in model.get_feature_names_out()


@pytest.mark.parametrize("kind", EVERY)
def test_times_with_and_without_a_zone_are_not_mixed(kind):
    naive, zoned = X.assign(c=DAYS), X.assign(c=DAYS.dt.tz_localize("Asia/Tokyo"))
    for first, later in (naive, zoned), (zoned, naive):
        with pytest.raises(ValueError, match=r"Column 'c' .* time zone"):
            fitted(kind, first).predict(later)
    model = fitted(kind, zoned)
    elsewhere = zoned.assign(c=zoned["c"].dt.tz_convert("America/Lima"))
    assert_array_equal(outputs(model, elsewhere), outputs(model, zoned))


@pytest.mark.parametrize(
    ("levels", "later"),
    [
        (["01", "02", "A3"], [1, 2]),
        (["True", "False", "maybe"], [1, 0]),
        (["TRUE", "FALSE", "maybe"], [True, False]),
        (pd.Categorical(np.float32([0.1, 0.2, 0.7])), [0.1, 0.2]),
        (pd.Categorical([0.1, 0.2, 0.7]), np.float32([0.1, 0.2])),
        (pd.Categorical([1, 2, 3]), ["1.0", " 2"]),
    ],
)
def test_a_level_is_found_in_another_type(levels, later):
    table = X.assign(c=pd.Series(levels).iloc[np.arange(ROWS) % 3].array)
    model = lpq.GRLVQ().fit(table, y)
    assert_array_equal(model.distances(X[:2].assign(c=later)), model.distances(table[:2]))


def test_a_number_that_could_be_two_levels_is_refused():
    model = lpq.GLVQ().fit(X.assign(c=np.resize(["1", "01", "A"], ROWS)), y)
    with pytest.raises(ValueError, match="could be any of the levels '01', '1'"):
        model.predict(X.assign(c=1))


def test_a_level_that_a_file_loses_is_found_again():
    table = X.assign(c=np.resize(["None", "mild", "severe"], ROWS))
    model = lpq.GRLVQ().fit(table, y)
    with pytest.warns(UserWarning, match="count as that level"):
        assert_allclose(model.distances(through_csv(table)), model.distances(table))


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize("variant", ["café ", "CAFÉ.", unicodedata.normalize("NFD", "café")])
def test_spellings_of_a_level_are_one(kind, variant):
    clean = X.assign(c=np.resize(["café", "tea", "milk"], ROWS))
    typed = clean.assign(c=clean["c"].mask(clean.index % 9 == 0, variant))
    with pytest.warns(UserWarning, match="'c' has levels that differ only in case or spaces"):
        model = fitted(kind, typed)
    assert_allclose(outputs(model, typed), outputs(fitted(kind, clean), clean))


@pytest.mark.parametrize("codes", [["AA", "Aa", "aa"], ["AaBb", "aabb", "AABB"]])
def test_short_codes_stay_apart(codes):
    model = lpq.GLVQ().fit(X.assign(c=np.resize(codes, ROWS)), np.resize(codes, ROWS))
    assert len(model.classes_) == len(model.get_feature_names_out()) - 2 == 3


@pytest.mark.parametrize("kind", [*CLASSIFIERS, lpq.Classifier])
def test_spellings_of_a_label_are_one_class(kind):
    clean = np.array(["no", "yes"])[y]
    typed = np.where(np.arange(ROWS) % 7 == 0, np.array(["No", "Yes "])[y], clean)
    with pytest.warns(UserWarning, match="y has labels that differ only in case or spaces"):
        model = quick(kind).fit(X, typed)
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.score(X, typed) == quick(kind).fit(X, clean).score(X, clean)


@pytest.mark.parametrize("kind", [lpq.GMLVQ, lpq.Classifier])
@pytest.mark.parametrize("library", ["pandas", "arrow dtype", "arrow", "polars"])
def test_the_declared_order_holds_for_a_grade_that_training_lacks(kind, library):
    grades = ["low", "mid", "high", "top"]

    def table(codes):
        frame = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, grades, ordered=True)})
        if library == "polars":
            return pl.DataFrame({"grade": frame["grade"].tolist()}, {"grade": pl.Enum(grades)})
        arrow = pa.Table.from_pandas(frame)
        forms = {"arrow": arrow, "arrow dtype": arrow.to_pandas(types_mapper=pd.ArrowDtype)}
        return forms.get(library, frame)

    model = kind().fit(table(STEPS // 10), y)
    low, _, high, top = model.predict_proba(table([0, 1, 2, 3]))[:, 1]
    assert low < 0.2 < 0.8 < high <= top


@pytest.mark.parametrize("name", ["y", "groups"])
def test_a_null_in_an_arrow_dictionary_is_named(name):
    values = [*map(str, y[:-1]), None]
    column = pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (values[:9], values[9:])]
    )
    with pytest.raises(ValueError, match=f"{name} has nan in row {ROWS - 1}"):
        lpq.Classifier().fit(X, **{"y": y} | {name: column})


def test_a_blank_label_is_named():
    with pytest.raises(ValueError, match="y has a blank in row 1"):
        lpq.GLVQ().fit(X[:3], ["a", " ", "b"])


@pytest.mark.parametrize("kind", [*ESTIMATORS, lpq.Classifier, lpq.Regressor])
def test_text_in_a_column_that_was_empty_is_ignored(kind):
    model = fitted(kind, X.assign(note=np.nan))
    assert_allclose(
        outputs(model, X.assign(note="call back")), outputs(model, X.assign(note=np.nan))
    )


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize(
    ("column", "code", "named"),
    [
        (50 + 5 * X["a"], -999, "-999"),
        (5e4 + 1e4 * X["a"], -999, "-999"),
        (STEPS % 5, 99, "99"),
        (DAYS.astype(str), "9999-12-31", "9999-12-31"),
    ],
    ids=["number", "income", "grade", "date"],
)
def test_a_repeated_far_value_is_a_missing_cell(kind, column, code, named):
    is_coded = np.arange(ROWS) % 5 == 0
    coded, gaps = (X.assign(c=pd.Series(column).mask(is_coded, cell)) for cell in (code, None))
    with pytest.warns(UserWarning, match=f"{named} in column 'c'. They are taken for codes"):
        model = fitted(kind, coded)
    assert_allclose(outputs(model, coded), outputs(fitted(kind, gaps), gaps))


@pytest.mark.backends("numpy", "strict.device1", "torch", "cupy")
def test_a_code_is_found_on_any_device_and_in_chunks(backend):
    coded, gaps = (
        np.where(np.arange(ROWS * 2).reshape(-1, 2) % 7 == 0, c, X) for c in (-99.9, np.nan)
    )
    expected = lpq.GRLVQ(max_iter=2).fit(gaps, y).distances(gaps)
    with pytest.warns(UserWarning, match="-99.9 in column 0"):
        model = lpq.GRLVQ(max_iter=2).fit(backend(coded), y)
    assert_allclose(backend.back(model.distances(backend(coded))), expected, 1e-2, 1e-3)
    with pytest.warns(UserWarning, match="-99.9 in column 0"):
        model = lpq.GRLVQ(max_iter=2).fit(chunks := da.from_array(coded, 50), y)
    assert_allclose(model.distances(chunks).compute(), expected, 1e-6)


def test_doses_and_the_value_that_marks_a_class_are_no_codes():
    assert read_as(np.where(y == 1, 1000, np.resize([0, 1, 10, 100], ROWS)))[1] == pytest.approx(
        1000
    )
    assert read_as(np.where(y == 1, -999, STEPS))[1] == pytest.approx(-999)


@pytest.mark.parametrize("kind", [*CLASSIFIERS, lpq.Classifier, lpq.Regressor])
@pytest.mark.parametrize(("unit", "cell"), [(10, -999), (300, -999), (1, 1e5)])
def test_one_wild_cell_at_predict_counts_as_missing_and_is_named(kind, unit, cell):
    table = unit * (X + 5)
    model = fitted(kind, table)
    answer = model.predict_proba if is_classifier(model) else model.predict_interval
    wild, gap = (table.assign(a=table["a"].mask(table.index == 7, each)) for each in (cell, np.nan))
    with pytest.warns(UserWarning, match=f"column 'a' has {cell:g} in row 7, .* count as missing"):
        assert_array_equal(answer(wild), answer(gap))


def test_a_certificate_ends_before_a_cell_would_become_wild():
    model = lpq.GRLVQ(relevances_init=[1, 0]).fit(X, y)
    radius = lpq.certify(model, X[:1], fixed=["a"]).radius[0]
    assert 9 * np.ptp(X["b"]) < radius < 11 * np.ptp(X["b"])


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_the_spelling_of_one_column_changes_nothing(kind):
    table, labels = clinic(ROWS)
    text = table[["age", "marker", "sex"]]
    numbers = text.assign(sex=1 * (text["sex"] == "male"))
    assert_allclose(*(outputs(quick(kind).fit(each, labels), each) for each in (text, numbers)))


def test_a_date_or_a_flag_neither_drowns_the_measurements_nor_is_drowned():
    table = 100 * X.assign(a=X["b"][::-1].to_numpy())
    assert lpq.GLVQ().fit(flags := table.assign(c=y), y).score(flags, y) == 1
    model = lpq.KMeans(2).fit(table.assign(c=DAYS))
    assert_array_equal(model.scale_[:2], 1)
    assert 50 < DAYS.std().total_seconds() * 1e9 / model.scale_[2] < 200


@pytest.mark.parametrize("kind", EVERY)
def test_empty_rows_of_a_file_are_left_out(kind):
    padded = pd.concat([X.assign(y=y), X[:3] * np.nan], ignore_index=True)
    model = quick(kind).fit(padded[["a", "b"]], padded["y"])
    assert_allclose(outputs(model, X), outputs(fitted(kind, X), X))
    assert not hasattr(model, "labels_") or model.labels_[-4:].tolist()[1:] == [-1] * 3


def test_so_they_are_in_a_score_and_a_validation():
    padded = pd.concat([X.assign(y=y), X[:3] * np.nan], ignore_index=True)
    model = lpq.GLVQ().fit(X, y)
    assert model.score(padded[["a", "b"]], padded["y"]) == model.score(X, y)
    found, expected = (
        lpq.validate(model, t[["a", "b"]], t["y"], cv=2, verbose=False)
        for t in (padded, X.assign(y=y))
    )
    assert found.accuracy == expected.accuracy


def test_messages_and_printouts_have_the_users_units_and_digits():
    table = X.assign(a=100050 + X["a"] / 10, c=DAYS)
    model = lpq.GRLVQ().fit(table, y)
    with pytest.warns(UserWarning, match="'c' has 2090-01-01 in row 0, and had 2024-01-03 to"):
        model.predict(table.assign(c=pd.Timestamp("2090")))
    row = table[:1].assign(a=100050.16)
    changed = lpq.counterfactual(model, row)
    assert "100050.16" in str(lpq.explain(model, row).row(0))
    assert f"{model.prototypes_[0, 0]:.3f}" in str(lpq.describe(model))
    for cell in changed.changes["to"]:
        assert str(cell) in str(changed)


def test_a_constant_with_gaps_is_no_tick_box():
    assert_allclose(read_as(np.where(np.arange(ROWS) % 3 == 0, np.nan, 500)), 500)


@pytest.mark.parametrize("kind", [pl.from_pandas, pa.Table.from_pandas, pa.RecordBatch.from_pandas])
def test_float32_columns_of_any_library_train_in_float32(kind):
    assert lpq.GLVQ().fit(kind(X.astype("float32")), y).mean_.dtype == np.float32


def test_a_record_batch_with_text_is_read_as_its_table():
    batch = pa.RecordBatch.from_pandas(frame := X.assign(site=np.resize(list("pqr"), ROWS)))
    assert_allclose(
        lpq.GLVQ().fit(batch, y).distances(batch), lpq.GLVQ().fit(frame, y).distances(frame)
    )
