"""Effects, cards and the model as numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from tests.clinic import clinic

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"age": RANDOM.uniform(20, 90, 900).round(), "dose": RANDOM.normal(500, 90, 900)})
X["site"] = RANDOM.choice(["$a^$", "b", "c"], 900, p=[0.5, 0.3, 0.2])
RISK = ((X["age"] - 55) / 20) ** 2 - 1 + (X["dose"] - 500) / 90 + 1.5 * (X["site"] == "c")
y = RANDOM.logistic(size=900) < RISK


@pytest.fixture(scope="module")
def model():
    return lpq.Classifier(max_prototypes=3).fit(X, y)


def effects_of(source, *rows):
    return dict(list(lpq.describe(source, *rows).to_frames()["effects"].groupby("feature")))


def log_odds(model, rows):
    return np.diff(np.log(model.predict_proba(rows)))[:, 0]


@pytest.mark.parametrize("learner", [None, lpq.LGMLVQ(), lpq.GRLVQ(p=1)], ids=repr)
def test_an_effect_is_the_mean_output_if_all_rows_had_that_cell(model, learner):
    model = model if learner is None else learner.fit(X, y)
    for name, found in effects_of(model, X).items():
        truth = np.array([log_odds(model, X.assign(**{name: v})).mean() for v in found["value"]])
        assert_allclose(found["effect"], truth - found["share"] @ truth, atol=0.2)
        assert_allclose(found["share"].sum(), 1)
    site = effects_of(model)["site"]
    assert_allclose(site["share"], X["site"].value_counts(normalize=True)[site["value"]])


def test_a_u_shaped_risk_is_drawn_as_one_within_the_band_of_the_folds(model):
    result = lpq.validate(model, X, y, cv=3, verbose=False)
    for first in lpq.plot.effects(model, validation=result), lpq.plot.effects(result):
        panels = {ax.get_title(): ax for ax in first.figure.axes}
        first.figure.draw_without_rendering()
        assert panels.keys() == set(X)
        ages, effect = panels["age"].lines[0].get_data()
        assert (ages[0], ages[-1]) == pytest.approx((20, 90), abs=1)
        assert 45 < ages[effect.argmin()] < 65
        assert min(effect[0], effect[-1]) > effect.min() + 1.5
        band = panels["age"].collections[0].get_paths()[0]
        assert band.contains_points(np.c_[ages, effect][1:-1]).all()
        assert [text.get_text() for text in panels["site"].get_xticklabels()][-1] == "c"
    spread = result.to_frames()["effects"].query("feature == 'age'")["spread"]
    assert 0 < spread.mean() < 0.3


def test_through_a_scaler_effects_are_in_the_users_units():
    numbers = X[["age", "dose"]]
    inside = effects_of(make_pipeline(StandardScaler(), lpq.GLVQ()).fit(numbers, y), numbers)
    alone = effects_of(lpq.GLVQ(standardize=True).fit(numbers, y), numbers)
    for name in numbers:
        columns = ["value", "share", "effect"]
        assert_allclose(*(each[name][columns].astype(float) for each in (inside, alone)), atol=1e-5)


def test_dates_ordered_levels_gaps_and_many_classes_are_drawn():
    frame, labels = clinic(300)
    frame["age"] = frame["age"].mask((labels == "ill") & (np.arange(300) % 2 == 0))
    labels = np.where(frame["seen"] > "2022", "late", labels)
    first = lpq.plot.effects(
        lpq.Classifier(max_prototypes=3).fit(frame, labels), features=list(frame)
    )
    ticks = {
        ax.get_title(): [t.get_text() for t in ax.get_xticklabels()] for ax in first.figure.axes
    }
    assert ticks["stage"] == ["mild", "moderate", "grave"]
    assert ticks["age"][-1] == "missing"
    assert ticks["seen"][0].startswith("2020-")
    assert [text.get_text() for text in first.get_legend().texts] == ["healthy", "ill", "late"]


def test_what_has_no_effects_is_named(model):
    with pytest.raises(TypeError, match="needs a classifier or a regressor"):
        lpq.plot.effects(lpq.KMeans(2).fit(X))
    with pytest.raises(ValueError, match="features has 'weight'"):
        lpq.plot.effects(model, features="weight")


def test_the_card_of_a_whole_prototype_is_told_by_its_rows():
    model = lpq.GRLVQ().fit(rows := X[["dose", "age"]].set_axis(X.index + 1000), y)
    cards, distances = lpq.describe(model, rows).cards, model.distances(rows)
    for k, (_, label, effect, share, ranges, nearest) in enumerate(
        zip(*cards.values(), strict=True)
    ):
        is_own = model.predict(rows) == label
        assert (share, effect > 0) == (is_own.mean(), label)
        assert (
            nearest == rows.index[np.where(is_own, distances[:, k], np.inf).argsort()[:3]].tolist()
        )
        low, high = ranges.split("; ")[0].removeprefix("dose ").split(" to ")
        assert_allclose([float(low), float(high)], rows["dose"][is_own].quantile([0.1, 0.9]), 0.01)


def test_the_rows_on_the_card_of_a_rule_are_the_nearest_of_those_that_meet_it():
    noisy = np.random.default_rng(1).logistic(size=900) < 2 * np.sign(RISK) * (X["age"] > 50) + RISK
    model = lpq.Classifier(p=1).fit(X, noisy ^ (X["site"] == "b"))
    cards, near = lpq.describe(model, X).cards, lpq.explain(model, X).near
    distances = np.where(near, model.distances(X), np.inf)
    assert len(cards["prototype"]) > 1
    for k, nearest in zip(cards["prototype"], cards["nearest"], strict=True):
        assert_allclose(distances[nearest, k], np.sort(distances[:, k])[:3])


def test_a_description_stays_as_it_is_when_its_model_is_fitted_again():
    model = make_pipeline(StandardScaler(), lpq.GLVQ()).fit(X[["dose"]], y)
    found = lpq.describe(model)
    model.fit(X[["dose"]] / 1000, y)
    assert found.to_frames()["effects"]["value"].min() > 200


def sums_from(lookup, rows):
    total = 0
    for name, lines in lookup.groupby("feature"):
        values = lines.filter(regex="^(curve|part)")
        if lines["level"].notna().any():
            own = values[:-1].set_axis(lines["level"][:-1]).reindex(rows[name])
        else:
            knots = lines["number"][:-1]
            own = pd.DataFrame({k: np.interp(rows[name], knots, v[:-1]) for k, v in values.items()})
        total += own.reset_index(drop=True).fillna(values.iloc[-1])
    return total


def test_the_frames_give_the_probabilities_of_three_classes_with_gaps():
    rows = X.assign(dose=X["dose"].mask(X.index % 4 == 0))
    labels = np.where((X["age"] > 55) != (X["site"] == "b"), 2, y)
    model = lpq.Classifier(max_prototypes=5).fit(rows, labels)
    rows = rows.assign(site=rows["site"].mask(X.index % 3 == 0))
    frames = lpq.describe(model).to_frames()
    sums, gates = sums_from(frames["lookup"], rows), frames["gates"]
    h = gates["reach"].to_numpy() - sums[[f"part {k}" for k in gates["prototype"]]].to_numpy()
    raw = frames["outputs"]["bias"].to_numpy() + sums.filter(like="curve").to_numpy()
    raw += (0.5 + 0.5 * h / np.hypot(1, h)) @ gates.filter(like="effect").to_numpy()
    known = 1 - rows.isna().to_numpy() @ frames["gaps"]["weight"].to_numpy()
    trust = np.interp(known, frames["trust"]["known"], frames["trust"]["trust"])[:, None]
    logits = trust * raw + (1 - trust) * np.log(frames["classes"]["share"].to_numpy())
    assert len(gates)
    assert_allclose(softmax(logits, axis=1), model.predict_proba(rows), atol=1e-9)


def test_the_frames_give_the_probabilities_of_a_classifier_of_distances():
    rows = X[["age", "dose"]]
    model = lpq.Classifier(dissimilarity="cosine").fit(rows, y)
    frames = lpq.describe(model).to_frames()
    z = (rows - frames["scaling"]["mean"].to_numpy()) / frames["scaling"]["scale"].to_numpy()
    for name, warp in frames["warp"].groupby("feature"):
        z[name] = np.interp(z[name], warp["knot"], warp["value"])
    distances = []
    for k, metric in frames["metrics"].to_numpy():
        pair = z.to_numpy(), frames["centres"][f"prototype {k}"].to_numpy()
        if "omega" in frames:
            omega = frames["omega"].query(f"metric == {metric}").filter(like="row").to_numpy()
            distances.append(model.dissimilarity_(*(each @ omega for each in pair)))
        else:
            weights = frames["weights"][f"metric {metric}"].to_numpy()
            distances.append(model.dissimilarity_.weighted(*pair, weights))
    least = pd.DataFrame(distances).groupby(model.prototype_labels_).min().to_numpy().T
    logits = (
        frames["calibration"].eval("offset").to_numpy()
        - frames["calibration"]["sharpness"][0] * least
    )
    assert_allclose(expit(np.diff(logits)[:, 0]), model.predict_proba(rows)[:, 1], atol=1e-9)
