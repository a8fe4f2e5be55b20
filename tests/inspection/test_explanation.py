import math
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad_vec
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from lpq._estimators.base import prototypes_of
from tests.clinic import clinic
from tests.estimators.test_combinations import DISSIMILARITIES, NO_MATRIX, X, y
from tests.learners import TRAINED, make

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_a_hand_worked_decision():
    given = {"prototypes": [[9, 9], [0, 0], [4, 1], [1, 1]], "prototype_labels": list("baba")}
    model = lpq.NearestPrototypeClassifier(p=1, **given).fit([[0, 0], [4, 1]], ["a", "b"])
    found = lpq.explain(model, [[0, -1]])  # the second nearest, (1, 1), is no rival
    assert (found.winner, found.rival, found.label, found.rival_label) == (1, 2, "a", "b")
    assert (found.winner_distance, found.rival_distance) == (1, 6)
    assert_allclose([found.margin[0], found.shares.sum()], 5 / 7)
    assert found.near.tolist() == [[False, True, False, False]]
    assert found.row(0)["feature"].tolist() == ["x0", "x1"]


@pytest.mark.parametrize("p", [0.5, 1, 2, 3])
def test_a_clusterers_contribution_is_the_difference_of_two_terms(p):
    d = lpq.Lp(p, smoothing="exact")
    model = lpq.KMeans(3, dissimilarity=d, solver="adam", max_iter=2, random_state=0).fit(X)
    found = lpq.explain(model, X)
    own, rival = (
        (X - model.cluster_centers_[k]) / model.scale_ for k in (found.winner, found.rival)
    )
    assert_allclose(found.contributions, abs(rival) ** p - abs(own) ** p, atol=1e-9)
    both = found.winner_distance + found.rival_distance
    assert_allclose(found.shares, found.contributions / both[:, None], atol=1e-12)


@pytest.mark.parametrize("d", [lpq.Lp(2), lpq.Lp(math.inf, alpha=3), "cosine"], ids=str)
def test_a_distance_that_is_no_sum_is_split_by_integrated_gradients(d):
    model = lpq.GMLVQ(dissimilarity=d, regularization=0, max_iter=3).fit(X, y)
    fitted, omega = prototypes_of(model), model.omega_
    x, w = (np.r_[X[:1], model.prototypes_[1:2]] - model.mean_) / model.scale_

    def slope(t):
        return model.dissimilarity_.gradient(omega @ (w + t * (x - w)), omega @ w)[0] @ omega

    found = fitted.space.parts(x[None, :], fitted.scaled, np.array([1]))[0]
    assert_allclose(found, (x - w) * quad_vec(slope, 0, 1)[0], atol=1e-3 * abs(found).sum())


@pytest.mark.parametrize("name", DISSIMILARITIES)
def test_shares_add_up_to_the_margin_of_the_prediction(name):
    metric = "relevances" if name in NO_MATRIX else "matrix"
    for kind in lpq.GLVQ, lpq.LGMLVQ:
        arguments = {"metric": metric, "prototypes_per_class": 2, "max_iter": 2}
        model = make(kind, dissimilarity=DISSIMILARITIES[name], **arguments).fit(X, y)
        found = lpq.explain(model, X)
        assert_array_equal(found.label, model.predict(X))
        own, rival = np.sort(model.distances(X).reshape(len(X), -1, 2).min(axis=2))[:, :2].T
        assert_allclose(found.margin, (rival - own) / (rival + own), atol=1e-7)
        assert_allclose(found.shares.sum(axis=1), found.margin, atol=1e-7)


@pytest.mark.parametrize("kind", [*TRAINED, lpq.KMeans])
def test_a_missing_cell_has_no_share_on_any_backend(arrays, kind):
    rows = arrays.rounded(X)
    rows[::2, 1] = np.nan
    model = make(kind, max_iter=1, n_clusters=3).fit(X, y)
    found = lpq.explain(lpq.convert(model, like=arrays(rows)), arrays(rows))
    shares = arrays.back(found.shares)
    assert_array_equal(shares[:, 1] == 0, np.isnan(rows[:, 1]))
    assert_allclose(shares.sum(axis=1), arrays.back(found.margin), atol=10 * arrays.rtol)


def test_what_has_no_prototypes_is_refused():
    frame = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(TypeError, match=r"explain needs an lpq model.*KNeighborsClassifier"):
        lpq.explain(lpq.KNeighborsClassifier().fit(X, y), X)
    with pytest.raises(ValueError, match="not fitted"):
        lpq.explain(lpq.GLVQ(), X)
    with pytest.raises(ValueError, match="column 'b' where"):
        lpq.explain(lpq.GLVQ().fit(frame, y), frame[list("bacd")])


def test_a_case_has_the_rows_id_probability_cells_and_gaps():
    frame, labels = clinic(120)
    frame.index = [f"P{i}" for i in range(120)]
    model = lpq.GRLVQ(max_iter=3).fit(frame, labels)
    i = int(frame["site"].isna().argmax())
    found = lpq.explain(model, frame)
    case = pd.DataFrame(found.row(f"P{i}")).set_index("feature").loc[frame.columns]
    assert case["missing"].tolist() == frame.iloc[i].isna().tolist()
    assert case["value"][["age", "sex"]].tolist() == frame.iloc[i][["age", "sex"]].tolist()
    assert case["value"]["seen"] == frame["seen"].iloc[i].date()
    for side in "winner", "rival":
        assert case[side].tolist() == model.prototypes_[getattr(found, side)[i]].tolist()
    assert_allclose(found.probability, model.predict_proba(frame).max(axis=1))
    assert str(found.row(i)).startswith(f"row P{i}: {found.label[i]} (P = ")
    assert re.search(r"site +\S+ +missing", str(found.row(i)))
    assert "P3 " in str(found)
    assert "P3 " in str(lpq.reject(model, frame))
    with pytest.raises(IndexError, match="integer is never an ID"):
        found.row(1001)


def test_through_a_pipeline_a_case_has_the_users_own_cells():
    frame = pd.DataFrame(X, columns=list("abcd")).mask(np.arange(X.size).reshape(X.shape) % 5 == 2)
    model = make_pipeline(SimpleImputer(), StandardScaler(), SelectKBest(k=2), lpq.GLVQ(max_iter=0))
    found = lpq.explain(model.fit(frame, y), frame)
    assert_array_equal(found.values, frame[found.feature_names])
    assert_array_equal(found.missing, frame[found.feature_names].isna())
    assert found.missing.any()
