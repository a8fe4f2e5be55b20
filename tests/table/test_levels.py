"""Frames with text, categorical and date columns."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import lpq
from tests.clinic import clinic
from tests.learners import ESTIMATORS, outputs, quick

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.numpy_only,
]

X, y = clinic(150)
TEXT = ["site", "sex"]
PLAIN = X[["age", *TEXT]]


def as_lists(frame):
    return {name: [None if pd.isna(v) else v for v in frame[name]] for name in frame}


def backwards(column):
    return pd.Categorical(column, [*sorted(column.dropna().unique(), reverse=True), "unused"])


FORMS = {
    "object": lambda X: X.astype(dict.fromkeys(TEXT, object)),
    "string": lambda X: X.astype(dict.fromkeys(TEXT, "string")),
    "category": lambda X: X.assign(**{name: backwards(X[name]) for name in TEXT}),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow dtypes": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda X: pl.DataFrame(as_lists(X)),
    "polars categorical": lambda X: pl.DataFrame(as_lists(X)).cast({"site": pl.Categorical}),
    "arrow": lambda X: pa.table(as_lists(X)),
    "arrow dictionary": lambda X: pa.Table.from_pandas(X.astype({"site": "category"})),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_form_of_a_frame_gives_the_same_model(kind, form):
    model, other = quick(kind).fit(PLAIN, y), FORMS[form](PLAIN)
    expected = outputs(model, PLAIN)
    assert_allclose(outputs(quick(kind).fit(other, y), other), expected, 1e-9)
    assert_allclose(outputs(model, other), expected, 1e-9)


def test_an_array_of_objects_is_read_like_its_frame():
    cells = PLAIN.to_numpy()
    expected = lpq.GRLVQ().fit(PLAIN, y).predict_proba(PLAIN)
    assert_allclose(lpq.GRLVQ().fit(cells, y).predict_proba(cells), expected)


def test_unordered_levels_are_equally_far_apart_and_ordered_ones_lie_on_a_line():
    def distances(column):
        frame = pd.DataFrame({"level": column})
        model = lpq.NearestPrototypeClassifier(p=1).fit(frame, [0, 1, 2] * 2)
        assert model.prototypes_.ravel().tolist() == ["low", "mid", "high"]
        D = model.distances(frame[:1])[0]
        return D / D[1]

    levels = ["low", "mid", "high"]
    assert_allclose(distances(levels * 2), [0, 1, 1], atol=1e-15)
    assert_allclose(distances(pd.Categorical(levels * 2, levels, ordered=True)), [0, 1, 2])
    assert_allclose(distances(pd.Categorical(levels * 2, levels)), [0, 1, 1], atol=1e-15)


def test_ordered_levels_of_polars_and_arrow_keep_their_order():
    levels = ["low", "mid", "high"]
    frame = pd.DataFrame({"a": pd.Categorical(levels * 2, levels, ordered=True)})
    enum = pl.DataFrame({"a": levels * 2}, {"a": pl.Enum(levels)})
    for table in pa.Table.from_pandas(frame), enum:
        model = lpq.KMeans(1).fit(table)
        assert model.prototypes_.tolist() == [["mid"]]


@pytest.mark.parametrize("convert", [pd.Categorical, lambda codes: codes.astype(str)])
def test_integer_codes_are_levels_if_they_are_categorical_or_text(convert):
    codes = np.resize([1, 2, 3], 30)
    frame, is_two = pd.DataFrame({"code": convert(codes)}), codes == 2
    model = lpq.GLVQ().fit(frame, is_two)
    assert model.score(frame, is_two) == model.score(pd.DataFrame({"code": codes}), is_two) == 1


@pytest.mark.parametrize("kind", [lpq.GRLVQ, lpq.GMLVQ, lpq.LGMLVQ, lpq.Classifier])
def test_results_speak_of_the_users_columns_levels_and_dates(kind):
    model = quick(kind).fit(X, y)
    found, explained = lpq.describe(model, X), lpq.explain(model, X)
    assert found.feature_names == explained.feature_names == list(X)
    assert model.n_features_in_ == len(model.feature_importances_) == len(found.relevances) == 6
    assert_allclose(model.relevances_.sum(axis=-1), 1)
    assert_allclose(explained.shares.sum(axis=1), explained.margin, atol=1e-9)
    assert_array_equal(found.prototypes, model.prototypes_)
    ill = dict(zip(X, model.prototypes_[-1], strict=True))
    assert ill["site"] == "west"
    assert ill["stage"] in X["stage"].cat.categories
    assert type(ill["seen"]) is datetime.date
    assert "west" in repr(found)


def test_a_column_of_many_idle_levels_is_not_relevant_for_their_number():
    frame = X[["age", "marker"]].assign(noise=np.resize(list("abcdefghijklmnopqrstuvwxy"), 150))
    assert_allclose(lpq.GRLVQ(max_iter=0).fit(frame, y).relevances_, 1 / 3)
    assert lpq.GRLVQ().fit(frame, y).relevances_.argmax() == 1


@pytest.mark.parametrize("kind", [lpq.GMLVQ, lpq.Classifier])
def test_validation_and_pictures_name_levels_and_no_pieces(kind):
    model = quick(kind)
    result = lpq.validate(model, X, y, cv=2, verbose=False)
    findings = pd.DataFrame(result.findings()).set_index("feature")
    assert findings.loc["site", "level"] == "west"
    assert findings.loc["site", "direction ill"] > 0.3
    assert "west" in result.prototypes[result.prototype_labels == "ill", 2]
    model.fit(X, y)
    for source in result, model:
        ax = lpq.plot.prototypes(source)
        assert sorted(label.get_text() for label in ax.get_yticklabels()) == sorted(X)
        assert "west" in [text.get_text() for text in ax.texts]
        assert {t.get_text() for t in lpq.plot.relevances(source).get_yticklabels()} == set(X)
    assert len(lpq.plot.shares(lpq.explain(model, X)).patches) == 6
    assert lpq.plot.decision_regions(model, X, y).images
    with pytest.raises(ValueError, match="share no axis"):
        lpq.plot.prototypes(model, z_scores=False)
    pyplot.close("all")


def test_the_matrix_has_a_row_for_each_column_and_transform_names_the_levels():
    assert lpq.describe(quick(lpq.GMLVQ).fit(X, y), X).matrix.shape == (6, 6)
    names = list(lpq.GRLVQ().set_output(transform="pandas").fit_transform(PLAIN, y))
    assert names == ["age", "site=north", "site=south", "site=west", "sex=male"]


def test_arguments_are_given_by_the_users_columns():
    relevances = lpq.GRLVQ(relevances_init=[1, 0, 1]).fit(PLAIN, y).relevances_
    assert relevances[1] == 0 < relevances[2]
    omega = lpq.GMLVQ(omega_mask=np.eye(3)).fit(PLAIN, y).omega_
    assert omega[1, 2] != 0 == omega[0, 1]
    start = [[40.0, "north", "male"], [60.0, "west", "female"]]
    for model in lpq.GLVQ(init=start, max_iter=0), lpq.NearestPrototypeClassifier(prototypes=start):
        W = model.fit(PLAIN, y).prototypes_
        assert W[:, 1:].tolist() == [row[1:] for row in start]
        assert_allclose(W[:, 0].astype(float), [40, 60])
    both = lpq.Combined([(lpq.Lp(1), ["site"]), ("lp", None)])
    parts = lpq.GLVQ(dissimilarity=both).fit(PLAIN, y).dissimilarity_.parts
    assert [columns for _, columns in parts] == [[1, 2, 3], [0, 4]]


def test_assigning_prototypes_changes_only_the_cells_that_were_changed():
    model = lpq.GLVQ().fit(PLAIN, y)
    before, W = model.distances(PLAIN), model.prototypes_
    model.prototypes_ = W
    assert_allclose(model.distances(PLAIN), before)
    W[1, 1] = "south"
    model.prototypes_ = W
    assert model.prototypes_[1, 1] == "south"
    assert_allclose(model.distances(PLAIN)[:, 0], before[:, 0])


@pytest.mark.parametrize("odd", ["1,5", "<0.01", "n/a", "12 kg"])
def test_numbers_that_were_read_as_text_are_refused(odd):
    text = pd.Series([odd, *X["age"][1:].astype(str)])
    with pytest.raises(ValueError, match=f"Column 'age' .* '{odd}'"):
        lpq.GLVQ().fit(PLAIN.assign(age=text), y)


def test_text_that_holds_only_numbers_or_dates_gives_the_model_of_those():
    expected = lpq.GRLVQ().fit(X, y).predict_proba(X)
    for seen in X["seen"].dt.strftime("%Y-%m-%d"), X["seen"].dt.date:
        frame = X.assign(age=X["age"].astype(str), seen=seen)
        assert_allclose(lpq.GRLVQ().fit(frame, y).predict_proba(frame), expected, 1e-6)
    with pytest.warns(UserWarning, match="'age' holds whole numbers as text"):
        model = lpq.GLVQ().fit(PLAIN.assign(age=X["age"].astype(int).astype(str)), y)
    assert type(model.prototypes_[0, 0]) is float


def test_a_few_counts_with_an_open_end_are_levels():
    frame = PLAIN.assign(children=np.resize(["0", "1", "2", "3+"], 150))
    assert "children=3+" in lpq.GLVQ().fit(frame, y).get_feature_names_out()


def test_a_level_that_was_seen_once_or_never_is_a_missing_cell():
    rare, gap = (PLAIN.assign(site=[first, *X["site"][1:]]) for first in ("moon", None))
    with pytest.warns(UserWarning, match="'site' has levels that are too rare .*'moon'"):
        model = lpq.GRLVQ().fit(rare, y)
    with pytest.warns(UserWarning, match="'site' .* once or never: 'moon'"):
        found = model.predict_proba(rare)
    assert_allclose(found, lpq.GRLVQ().fit(gap, y).predict_proba(gap))


@pytest.mark.parametrize("pattern", ["P{}", "{:05}", "{}"])
def test_an_id_is_left_out(pattern):
    frame = PLAIN.assign(id=[pattern.format(i) for i in range(150)])
    with pytest.warns(UserWarning, match="'id' differs in most rows"):
        model = lpq.GRLVQ().fit(frame, y)
    assert model.relevances_[-1] == 0
    assert model.prototypes_[0, -1] is None
    assert_allclose(model.relevances_[:-1], lpq.GRLVQ().fit(PLAIN, y).relevances_, 1e-3)
    assert_array_equal(model.predict(frame.assign(id="new")), model.predict(frame))
    with pytest.raises(ValueError, match="Every column"), pytest.warns(UserWarning, match="'id'"):
        model.fit(frame[["id"]], y)


def test_one_row_whose_text_or_date_is_missing_has_lost_its_dtype_and_still_works():
    model, row = lpq.GRLVQ().fit(X, y), X[:1].assign(site=np.nan, seen=np.nan, stage=None)
    typed = X[:1].mask(row.isna())
    assert_allclose(model.predict_proba(row), model.predict_proba(typed))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": "old"}, "Column 'age' of X does not hold numbers"),
        ({"seen": 5}, "Column 'seen' does not hold dates"),
        ({"seen": "yesterday"}, "Column 'seen' does not hold dates"),
        ({"marker": np.inf}, "infinity in column 'marker'"),
    ],
)
def test_a_column_of_another_kind_is_named_at_predict(change, message):
    with pytest.raises(ValueError, match=message):
        lpq.GRLVQ().fit(X, y).predict(X.assign(**change))


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%Y-%m-%dT00:00:00Z", "%Y-%m-%d 02:00+02:00"])
def test_iso_dates_with_a_blank_are_dates(pattern):
    dates = X.assign(seen=X["seen"].mask(X.index == 3))
    text = X.assign(seen=dates["seen"].dt.strftime(pattern).fillna(""))
    expected = lpq.GRLVQ().fit(dates, y).predict_proba(dates)
    assert_allclose(lpq.GRLVQ().fit(text, y).predict_proba(text), expected)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (X["seen"].dt.strftime("01/%m/%Y"), "dates as text whose day and month could be swapped"),
        (np.resize(["13.1.20", "1.13.20"], 150), "dates as text in both orders"),
        (["n/a", *X["seen"][1:].dt.strftime("%Y-%m-%d")], "dates as text.*'n/a'"),
        ([f"{age:.0f} years" for age in X["age"]], "numbers as text"),
    ],
)
def test_dates_and_quantities_that_could_be_misread_never_become_levels(column, message):
    with pytest.raises(ValueError, match=f"Column 'odd' of X holds {message}"):
        lpq.GLVQ().fit(PLAIN.assign(odd=column), y)


def test_large_whole_numbers_as_text_are_no_id():
    whole = (1e6 * X["marker"]).astype(int)
    with pytest.warns(UserWarning, match="whole numbers as text"):
        model = lpq.GRLVQ().fit(PLAIN.assign(marker=whole.astype(str)), y)
    assert_allclose(model.relevances_, lpq.GRLVQ().fit(PLAIN.assign(marker=whole), y).relevances_)


def test_an_id_is_no_observed_cell_and_the_classifier_does_without_it():
    frame = PLAIN.assign(id=[f"P{i}" for i in range(150)])
    with pytest.warns(UserWarning, match="'id'"):
        model = lpq.Classifier(max_prototypes=2).fit(frame, y)
    assert_array_equal(model.predict_proba(PLAIN), model.predict_proba(frame))
    with pytest.raises(ValueError, match="Row 0 of X is NaN in every column"):
        model.predict(frame[["id"]].reindex(columns=frame.columns))
