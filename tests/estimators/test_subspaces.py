"""`blind_to` and `irma`."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import lpq

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

UNITS = np.array([1, 100, 0.01, 5, 1, 1])
SHIFT = np.array([2, -1, 1, 0, 0, 1]) * UNITS
EFFECT = np.array([2, 0, 0, 1.5, 0, 0]) * UNITS


def patients(offsets, seed=0, rows=600):
    """The later the site, the more of its patients are ill."""
    random = np.random.default_rng(seed)
    site = random.integers(len(offsets), size=rows)
    y = random.random(rows) < (site + 1) / (len(offsets) + 1)
    noise = random.normal(size=(rows, 6)) * UNITS
    return noise + np.outer(y, EFFECT) + np.outer(np.take(offsets, site), SHIFT), y, site


X, y, SITE = patients([0, 1])
FRAME = pd.DataFrame(X, columns=list("abcdef")).assign(site=np.array(["north", "south"])[SITE])


@pytest.mark.parametrize("solver", ["lbfgs", "waypoint", "adam", "sgd"])
@pytest.mark.parametrize("kind", [lpq.GMLVQ, lpq.LGMLVQ])
@pytest.mark.parametrize("more", [{}, {"p": 1, "n_components": 2}, {"standardize": False}])
def test_moving_rows_along_the_directions_changes_nothing(kind, solver, more, arrays):
    rows, directions = (
        X[:40] / UNITS * [1, 3, 0.5, 2, 1, 1],
        [[2, -1, 1, 0, 0, 1], [0, 1, 0, 3, 0, 0]],
    )
    model = kind(blind_to=directions, solver=solver, max_iter=2, **more).fit(arrays(rows), y[:40])
    here, there, elsewhere = (
        arrays.back(model.distances(arrays(rows + move)))
        for move in (0, np.array([2, -1]) @ directions, np.eye(6)[0])
    )
    assert_allclose(there, here, 1e-3, 1e-4)
    assert np.abs(elsewhere - here).max() > 0.01


@pytest.mark.parametrize("table", [FRAME, np.c_[X, SITE]], ids=["name", "position"])
def test_the_site_cannot_be_told_within_a_class_and_a_new_site_is_no_worse(table):
    column = "site" if table is FRAME else 6
    blind = lpq.GMLVQ(blind_to=column).fit(table, y)
    plain = lpq.GMLVQ().fit(X, y)
    told = [
        cross_val_score(LogisticRegression(), Z[y], SITE[y], scoring="roc_auc").mean()
        for Z in (plain.transform(X), blind.transform(table))
    ]
    assert told[1] < 0.6 < 0.9 < told[0]
    assert blind.relevances_[-1] == 0
    new, truth, _ = patients([4], seed=1)
    rows = np.c_[new, np.full(len(new), np.nan)]
    rows = pd.DataFrame(rows, columns=FRAME.columns) if table is FRAME else rows
    assert plain.score(new, truth) < 0.7 < 0.8 < blind.score(rows, truth)


def test_levels_coded_as_numbers_and_a_continuous_confounder_with_gaps_are_found():
    random = np.random.default_rng(5)
    site, age = random.integers(3, size=len(X)), random.normal(size=len(X))
    moves = np.array(
        [[0, 0, 0, 0, 0, 0], [0, 5, 0, 0, 0, 0], [0, 0, 0, 0, 5, 0], [0, 0, 4, 0, 0, 2]]
    )
    rows = np.c_[X / UNITS + moves[site] + np.outer(age, moves[3]), site, age]
    rows[random.random(rows.shape) < 0.1] = np.nan
    model = lpq.GMLVQ(blind_to=[6, 7], max_iter=3).fit(rows, y)
    seen = model.omega_[:, :6] @ (moves[1:] / model.scale_[:6]).T
    assert np.linalg.norm(seen, axis=0).max() < 0.25
    assert np.linalg.matrix_rank(model.omega_, 1e-8) == 3


def test_it_stays_blind_through_a_file_and_further_batches():
    lpq.save(lpq.GMLVQ(blind_to=[SHIFT], max_iter=3).fit(X, y), file := io.BytesIO())
    model = lpq.load(io.BytesIO(file.getvalue())).partial_fit(X[:50], y[:50])
    assert_allclose(model.omega_ @ (SHIFT / model.scale_), 0, atol=1e-10)
    with pytest.raises(ValueError, match="was fitted with blind_to"):
        model.set_params(blind_to=None).partial_fit(X, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"blind_to": "hospital"}, "must name columns of X"),
        ({"blind_to": SITE}, "Make a confounder a column of X"),
        ({"blind_to": np.ones(7)}, "as the rows of a matrix"),
        ({"blind_to": np.ones((1, 3))}, r"must have shape \(any, 7\)"),
        ({"blind_to": np.eye(7)}, "nothing is left"),
        ({"blind_to": "site", "omega_mask": np.eye(7)}, "does not go with omega_mask"),
    ],
)
def test_a_slip_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        lpq.GMLVQ(**arguments).fit(FRAME, y)


def test_a_confounder_that_is_the_class_is_refused():
    with pytest.raises(ValueError, match="does not vary within the classes"):
        lpq.GMLVQ(blind_to="site").fit(FRAME, SITE)


@pytest.mark.parametrize("seed", range(4))
def test_irma_finds_the_span_of_the_class_means_and_stops(seed):
    random = np.random.default_rng(seed)
    labels, means = np.arange(600) % 3, np.array([[0] * 6, [4, 4, 0, 0, 0, 0], [0, 0, 4, 0, 0, 0]])
    found = lpq.irma(lpq.GMLVQ(), (random.normal(size=(600, 6)) + means[labels]) * UNITS, labels)
    assert len(found.directions) == len(found.scores) - 1 == 2
    assert found.scores[-1] < 0.4 < 0.95 < found.scores[0]
    assert subspace_angles((found.directions / UNITS).T, means[1:].T).max() < 0.2
    assert "directions separate the classes" in repr(found)


def test_irma_finds_nothing_in_noise_however_wide():
    rows = np.random.default_rng(0).normal(size=(40, 100))
    assert lpq.irma(lpq.GMLVQ(), rows, np.arange(40) % 2).directions.shape == (0, 100)


def test_irma_keeps_a_confounder_hidden_and_warns_if_it_is_cut_short():
    with pytest.warns(UserWarning, match="do not hold all"):
        found = lpq.irma(lpq.GMLVQ(blind_to="site"), FRAME, y + 2 * (X[:, 4] > 0), max_directions=1)
    assert (found.relevances["feature"][-1], found.relevances["relevance"][-1]) == ("site", 0)


def test_irma_ends_when_no_direction_is_left():
    assert len(lpq.irma(lpq.GMLVQ(), X[:, :1], y).directions) == 1


def test_panels_refuses_to_shift_the_columns_under_blind_to():
    with pytest.raises(ValueError, match="panels drops some"):
        lpq.panels(lpq.GMLVQ(blind_to=1), X, y)


@pytest.mark.filterwarnings("error:The model gives every")
def test_irma_does_not_warn_of_the_models_that_can_only_guess():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    assert not len(lpq.irma(lpq.GMLVQ(), rows, np.arange(400) % 8 == 0).directions)


@pytest.mark.parametrize("kind", [lpq.GMLVQ, lpq.LGMLVQ])
def test_a_blind_shift_changes_nothing_in_a_row_with_gaps(kind):
    directions = np.array([SHIFT, [0, 1, 0, 0, 1, 0] * UNITS])
    rows = np.where(np.random.default_rng(1).random(X.shape) < 0.15, np.nan, X)
    model, shifted = kind(blind_to=directions).fit(rows, y), rows + [2, -3] @ directions
    assert_allclose(model.distances(shifted), model.distances(rows), atol=1e-8)
    assert_allclose(model.predict_proba(shifted), model.predict_proba(rows), atol=1e-8)
