"""A fitted model on rows that it never saw, and the figures beside a baseline."""

import io
import pickle
import re
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

import lpq
from lpq._inspection.validation import outcomes
from lpq._inspection.validation.intervals import Cases
from lpq._inspection.validation.recalibration import of_class
from tests.clinic import clinic

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

(X, y), (NEW, truth) = clinic(300), clinic(250, seed=1)


@pytest.fixture(scope="module")
def model():
    return lpq.GRLVQ(max_iter=5).fit(X, y)


def validate(*arguments, **options):
    return lpq.validate(*arguments, verbose=False, **options)


def test_new_rows_test_the_given_model_itself(model, monkeypatch):
    monkeypatch.setattr(lpq.GRLVQ, "fit", None)
    lpq.save(model, file := io.BytesIO())
    for each in model, lpq.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model)):
        result, P = validate(each, NEW, truth), model.predict_proba(NEW)[:, 1]
        assert not result.is_refitted
        assert "never saw, without refitting" in str(result)
        assert_allclose(
            [result.accuracy, result.auc],
            [model.score(NEW, truth), metrics.roc_auc_score(truth, P)],
        )
        assert_allclose(result.relevances, model.relevances_)
    assert {"shift", "recalibration", "effects"} < result.to_frames().keys()


def through_a_file(frame):
    return pd.read_csv(io.StringIO(frame.astype({"marker": "float32"}).to_csv(index=False)))


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (X, y),
        (X[::-3], y[::-3]),
        (through_a_file(X), y),
        (pd.concat([X[:50], NEW]), np.r_[y[:50], truth]),
    ],
    ids=["all", "some", "saved", "mixed"],
)
def test_training_rows_are_never_taken_for_new_ones(model, rows, labels):
    result = validate(model, rows, labels)
    assert result.is_refitted
    assert result.shift is None
    assert "cross-validated" in result.protocol


@pytest.mark.parametrize("step", [PCA(2), TargetEncoder(), StandardScaler()], ids=repr)
def test_a_pipeline_knows_its_training_rows(step):
    old, new = (frame[["age", "marker"]].round(2) for frame in (X, NEW))
    model = make_pipeline(step, lpq.GLVQ(max_iter=1)).fit(old, y)
    assert validate(model, old, y).is_refitted
    assert isinstance(step, TargetEncoder) or not validate(model, new, truth).is_refitted


def test_copies_and_long_tables_are_known_again_and_chance_twins_are_not():
    random = np.random.default_rng(0)

    def is_new(old, rows):
        model = lpq.NearestPrototypeClassifier().fit(old, old[:, 0] > old[:, 0].mean())
        return lpq._inspection.validation.cohort.Protocol.of(model, rows, None, 0).origin == "new"

    cases, coarse = random.normal(size=(400, 4)), random.integers(6, size=(2000, 4))
    assert not is_new(cases[:200].repeat(2, axis=0), cases)
    long = random.normal(size=(200_000, 2))
    assert not is_new(long, long[::-1])
    assert is_new(long, random.normal(size=(5000, 2)))
    assert is_new(coarse[:1000], coarse[1000:])
    assert not is_new(coarse[:1000], coarse[:1000])


def test_a_single_row_that_finds_its_mark_proves_nothing(model):
    census = lpq._estimators.base.prototypes_of(model).space.census
    strangers = census.means + census.deviations * np.random.default_rng(0).normal(size=(2000, 6))
    assert 0.08 < census.marks.hits(strangers).mean() < 0.15


def test_what_is_asked_for_is_done_and_said(model):
    assert "was not tested" in validate(model, NEW, truth, cv=2).protocol
    with pytest.warns(UserWarning, match="too good"):
        assert not validate(model, X, y, cv="prefit").is_refitted
    streamed = lpq.GLVQ().partial_fit(X, y, classes=np.unique(y)).partial_fit(NEW, truth)
    assert "cv='prefit'" in str(validate(streamed, NEW, truth, cv=2))
    other = LogisticRegression().fit(X[["marker"]], y)
    for given, cv in (other, "prefit"), (FrozenEstimator(other), None):
        assert validate(given, NEW[["marker"]], truth, cv=cv).accuracy == other.score(
            NEW[["marker"]], truth
        )
    with pytest.raises(ValueError, match="not fitted"):
        validate(lpq.GLVQ(), X, y, cv="prefit")
    with pytest.raises(ValueError, match=r"labels \['dead'\], but the model's classes"):
        validate(model, NEW, np.where(NEW["age"] > 70, "dead", truth))


def test_a_cohort_may_lack_a_class(model, tmp_path):
    rows = NEW[truth == "ill"]
    result = lpq.report(model, rows, ["ill"] * len(rows), tmp_path / "a.html")
    assert_allclose(result.accuracy, np.mean(model.predict(rows) == "ill"))
    assert np.isnan([result.auc, result.calibration_slope]).all()
    assert " nan" not in (tmp_path / "a.html").read_text("utf-8")


def test_the_shift_has_the_differences_that_were_planted(model):
    rows = NEW.assign(age=NEW["age"] + 24, sex=np.where(NEW.index % 10, "male", "female"))
    rows["marker"] = rows["marker"].mask(rows.index % 5 == 0)
    shift = pd.DataFrame(validate(model, rows, truth).shift).set_index("feature")
    assert shift.index[:3].tolist() == ["age", "sex", "marker"]
    pooled = np.sqrt((X["age"].var(ddof=0) + rows["age"].var(ddof=0)) / 2)
    assert_allclose(shift["difference"]["age"], (rows["age"].mean() - X["age"].mean()) / pooled)
    assert_allclose(
        [*shift.loc["age", ["training", "here"]]], [X["age"].median(), rows["age"].median()], atol=1
    )
    assert_allclose(shift["outside"]["age"], np.mean(rows["age"] > X["age"].max()))
    assert shift.loc["sex", ["here", "share_here"]].tolist() == ["male", 0.9]
    assert_allclose([*shift.loc["marker", ["missing_in_training", "missing_here"]]], [0, 0.2])


def test_the_calibration_of_a_class_is_that_of_two_logistic_regressions(model):
    result, is_ill = validate(model, NEW, truth), truth == "ill"
    x = special.logit(model.predict_proba(NEW)[:, 1])

    def loss(intercept, slope=1):
        return np.sum(np.logaddexp(0, z := intercept + slope * x) - is_ill * z)

    assert_allclose(
        result.calibration_slope, optimize.minimize(lambda v: loss(*v), [0, 1]).x[1], 1e-4
    )
    assert_allclose(result.calibration_intercept, optimize.minimize_scalar(loss).x, atol=1e-5)


def test_the_intervals_of_slope_and_intercept_cover_the_truth():
    random, cases, covered = np.random.default_rng(0), Cases(np.ones(300), np.arange(300)), []
    for x in random.normal(size=(200, 300)):
        too_sure = of_class(random.logistic(size=300) < x, special.expit(2 * x), cases)
        too_low = of_class(random.logistic(size=300) < x, special.expit(x - 1), cases)
        covered.append([too_sure["slope_low"] < 0.5 < too_sure["slope_high"]])
        covered[-1].append(too_low["intercept_low"] < 1 < too_low["intercept_high"])
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.04)


def test_the_calibration_of_a_quantity_is_a_line():
    line = LinearRegression().fit(X[["age"]], X["age"] / 2)
    target = NEW["age"] + NEW["marker"]
    result, predicted = validate(line, NEW[["age"]], target, cv="prefit"), NEW["age"] / 2
    assert_allclose(result.calibration_slope, stats.linregress(predicted, target).slope)
    interval = stats.ttest_1samp(target - predicted, 0).confidence_interval()
    assert_allclose(
        [result.recalibration[f"intercept_{end}"][0] for end in ("low", "high")], interval
    )


def test_a_useless_model_of_skewed_costs_looks_no_better_than_the_mean(tmp_path):
    costs = np.exp(np.random.default_rng(0).normal(4, 1.6, 300))
    result = lpq.report(
        lpq.Regressor(max_prototypes=1), X, costs, tmp_path / "a.html", cv=5, verbose=False
    )
    _, ours, theirs = result.pooled.rows(1).values()
    assert_allclose(ours, metrics.root_mean_squared_error(costs, result.predictions["predicted"]))
    assert_allclose(theirs, costs.std())
    assert result.rmse < 0.97 * theirs < ours
    page = (tmp_path / "a.html").read_text("utf-8")
    assert re.search(rf"RMSE. was {ours:.3g}. Always answering .* err by {theirs:.3g}\.", page)
    assert "not clearly better" in page
    assert not result.beats_baseline


def test_a_new_outcome_needs_only_its_scores(monkeypatch, tmp_path):
    class Ranks(outcomes.Outcome):
        SCORES: ClassVar = {"rho": outcomes.outcome.Score("rank correlation", "1 is best")}
        RANKINGS, CONSTANT = ("rho",), "one rank"

        @classmethod
        def read(cls, y, rows, model=None):
            return cls(np.asarray(y), np.zeros(1), np.zeros(rows, int))

        def answers(self, model, rows):
            return model.predict(rows), np.empty((len(rows), 0))

        def constant(self, held):
            return type(held)(**vars(held) | {"predicted": 0 * held.predicted})

        def losses(self, held):
            return abs(stats.rankdata(held.truth) - stats.rankdata(held.predicted))

        def scores(self, held):
            return {
                "rho": stats.spearmanr(held.truth, held.predicted)[0]
                if np.ptp(held.predicted)
                else 0
            }

    monkeypatch.setitem(outcomes.OUTCOMES, "regressor", Ranks)
    model = lpq.Regressor(max_prototypes=1)
    result = lpq.report(model, X, X["age"], tmp_path / "a.html", cv=2, verbose=False)
    assert result.rho > 0.99
    assert_array_equal(result.pooled["baseline"], [0])
    assert "the model&#39;s rank correlation was" in (tmp_path / "a.html").read_text("utf-8")


def test_a_model_that_cannot_read_the_rows_says_so(model):
    with pytest.warns(UserWarning, match="cannot read these rows, so it was not tested"):
        result = validate(model, NEW.drop(columns="age")[:60], truth[:60])
    assert "cannot read these rows" in result.protocol
    assert result.is_refitted
