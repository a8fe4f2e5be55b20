"""A table gets the same answers after a trip through a file or a library, and so do its rows."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import lpq
from tests.clinic import clinic
from tests.trips import TRIPS

pytestmark = pytest.mark.numpy_only

ROWS = 48
START = pd.Timestamp("2021-03-01")

# From whole numbers that rise with the label to a column.
COLUMNS = {
    "measure": lambda k: k * 1.37 + 0.01,
    "float32": lambda k: (k * 0.1).astype("float32"),
    "count": lambda k: k.astype("Int64"),
    "coded": lambda k: (k + 40.0).mask(k.index % 6 == 0, -999),
    "flag": lambda k: (k > 8).astype("boolean"),
    "tick": lambda k: k.map(lambda each: "x" if each > 8 else None),
    "tick of ones": lambda k: k.map(lambda each: 1.0 if each > 8 else np.nan),
    "words": lambda k: (k % 3).map({0: "north", 1: "São Paulo", 2: "a, b"}),
    "truths": lambda k: (k % 3).map({0: "True", 1: "False", 2: "unsure"}),
    "padded codes": lambda k: (k // 7).map({0: "01", 1: "02", 2: "A3"}),
    "open counts": lambda k: (k // 7).map({0: "1", 1: "2", 2: "3+"}),
    "diagnoses": lambda k: (k // 7).map({0: "250.1", 1: "250.2", 2: "428"}).astype("category"),
    "fractions": lambda k: (k // 7 * 0.1).astype("float32").astype("category"),
    "grades": lambda k: pd.cut(k, [-1, 5, 11, 30, 40], labels=["low", "mid", "high", "top"]),
    "dates": lambda k: START + pd.to_timedelta(k, "D"),
    "american dates": lambda k: (START + pd.to_timedelta(k, "D")).dt.strftime("%m/%d/%Y"),
    "times": lambda k: START + pd.to_timedelta(12 * k, "h"),
    "zoned": lambda k: (START + pd.to_timedelta(3 * k, "D")).dt.tz_localize("Europe/Berlin"),
    "clock": lambda k: (START + pd.to_timedelta(k, "h")).dt.time,
    "durations": lambda k: pd.to_timedelta(5 * k, "h"),
    "empty": lambda k: k * np.nan,
}


@st.composite
def tables(draw):
    random = np.random.default_rng(draw(st.integers(0, 999)))
    labels = np.arange(ROWS) % 2
    table = pd.DataFrame({"always known": random.normal(labels)})
    for name in draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=3, max_size=6, unique=True)):
        column = COLUMNS[name](pd.Series(random.integers(0, 15, ROWS) + 4 * labels))
        table[name] = column.mask(random.random(ROWS) < draw(st.sampled_from([0, 0.2])))
    return table, labels


@pytest.mark.parametrize("trip", TRIPS)
@given(tables(), st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=4))
def test_a_table_and_any_of_its_rows_keep_their_answers_after_a_trip(trip, drawn, rows):
    table, labels = drawn
    with warnings.catch_warnings(action="ignore"):
        model = lpq.GRLVQ(max_iter=0).fit(table, labels)
    expected = model.distances(table)
    assert_allclose(model.distances(TRIPS[trip](table)), expected, 1e-5)
    assert_allclose(model.distances(TRIPS[trip](table.iloc[rows])), expected[rows], 1e-5)


CLEAN, LABELS = clinic(60)
CLEAN = CLEAN.assign(
    stage=CLEAN["stage"].astype(str), cost=(1000 * CLEAN["marker"]).round(2), label=LABELS
)
TEXT = CLEAN.to_csv(index=False)


def with_column(name, change):
    return CLEAN.assign(**{name: CLEAN[name].map(change)}).to_csv(index=False)


def answers(text):
    table = pd.read_csv(io.StringIO(text))
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    with warnings.catch_warnings(action="ignore"):
        return lpq.GRLVQ(max_iter=3).fit(X, y).decision_function(X.dropna(how="all"))


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r\n"),
        "\N{BYTE ORDER MARK}" + TEXT,
        TEXT.replace(",", ", "),
        TEXT + ",,,,,,,\n" * 3,
        CLEAN.to_csv(),
        CLEAN.to_csv(index=False, quoting=1),
        CLEAN.to_csv(index=False, na_rep="NA"),
        *(CLEAN.to_csv(index=False, date_format=f) for f in ["%d/%m/%Y", "%m/%d/%y", "%d-%b-%y"]),
        TEXT.replace("female", "Female ", 5),
        TEXT.replace("healthy", "Healthy", 5),
        with_column("age", lambda age: f"{age}\N{NO-BREAK SPACE}"),
    ],
    ids=range(13),
)
def test_a_file_gives_the_result_of_a_clean_one(text):
    assert_allclose(answers(text), answers(TEXT), atol=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.to_csv(index=False, sep=";"), "semicolons or tabs"),
        (CLEAN.to_csv(index=False, sep=";", decimal=","), "semicolons or tabs"),
        (CLEAN.to_csv(index=False, sep="\t"), "semicolons or tabs"),
        ("Visits in 2020,,,,,,,\n" + TEXT, "a title above its header"),
        (TEXT + TEXT, "'age' .* cannot be read at 'age'"),
        (TEXT + "3300,80,,,,,,\n", "y has nan in row 60"),
        (CLEAN.to_csv(index=False, decimal=","), "'age' .* decimal"),
        (with_column("cost", "{:,.2f}".format), "'cost' .* thousands"),
        (with_column("cost", "${}".format), "'cost' of X holds numbers as text"),
        (with_column("age", lambda age: f"{age // 10:.0f}0%"), "'age' of X holds numbers as text"),
        (with_column("age", lambda age: "?" if age > 70 else age), r"'age' .* at '\?'"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        answers(text)
