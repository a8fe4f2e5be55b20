import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

from lpq import GLVQ, GMLVQ

X, y = load_iris(return_X_y=True)


def test_stopping_while_the_cost_falls_gets_a_warning():
    with pytest.warns(ConvergenceWarning, match="still falling after max_iter=2") as caught:
        GMLVQ(max_iter=2).fit(X, y)
    assert caught[0].filename == __file__


def test_reaching_max_iter_on_a_plateau_gets_none():
    model = GMLVQ(p=1, tol=0).fit(*load_digits(n_class=4, return_X_y=True))
    assert model.n_iter_ == model.max_iter


@pytest.mark.filterwarnings("ignore:The model gives every training row")
def test_a_rate_that_makes_things_worse_gets_a_warning():
    with pytest.warns(ConvergenceWarning, match="raised the cost .* Lower learning_rate"):
        GLVQ(solver="adam", learning_rate=1e3, max_iter=3, random_state=0).fit(X, y)


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="diverged in iteration 1"):
        GLVQ(solver="adam", learning_rate=1e200).fit(X, y)


def test_training_stops_once_five_iterations_gain_less_than_tol():
    history = GMLVQ(tol=1e-3).fit(X, y).cost_history_
    gains = history[:-5] - history[5:]
    assert gains[-1] < 1e-3 <= gains[:-1].min()


@pytest.mark.parametrize(("load", "weight"), [(load_iris, 1), (load_iris, 40), (load_wine, 1)])
@pytest.mark.parametrize("kind", [GLVQ, GMLVQ])
def test_by_default_lbfgs_stops_at_half_an_error_or_a_hundredth_of_the_cost(kind, load, weight):
    rows, labels = load(return_X_y=True)
    history = kind(standardize=True).fit(rows, labels, np.full(len(rows), weight)).cost_history_
    limits = np.minimum(0.5 / weight / len(rows), history[5:] / 100).clip(1e-5)
    assert np.flatnonzero(history[:-5] - history[5:] < limits).tolist() == [len(limits) - 1]


@pytest.mark.parametrize(
    "arguments",
    [
        {"activation": "identity"},
        {"solver": "waypoint"},
        {"sparsity": 0.1},
        {"prototypes_per_class": [1, 2, 1], "random_state": 0},
        {"standardize": False},
        {"dissimilarity": "gaussian"},
    ],
)
def test_otherwise_the_default_tol_is_fixed(arguments):
    default, fixed = (GMLVQ(tol=tol, **arguments).fit(X, y) for tol in ("auto", 1e-5))
    assert_array_equal(default.cost_history_, fixed.cost_history_)
    assert GMLVQ(tol=1e-5).partial_fit(X, y).n_iter_ == 1


def test_the_callback_gets_working_models_and_can_stop_training():
    seen = []
    model = GMLVQ(callback=lambda model: seen.append(model) or model.n_iter_ == 3).fit(X, y)
    assert [snapshot.n_iter_ for snapshot in seen] == [1, 2, 3]
    assert_array_equal([snapshot.cost_history_[-1] for snapshot in seen], model.cost_history_[1:])
    assert_array_equal(seen[-1].predict_proba(X), model.predict_proba(X))
    assert not np.allclose(seen[0].omega_, model.omega_)


def test_only_verbose_shows_a_progress_bar(capsys):
    GLVQ().fit(X, y)
    assert capsys.readouterr() == ("", "")
    model = GLVQ(verbose=True).fit(X, y)
    shown = capsys.readouterr().err
    assert f"{model.n_iter_}/100" in shown
    assert f"cost={model.cost_history_[-1]:.5f}" in shown


def test_only_true_stops_training():
    assert GLVQ(callback=lambda model: model.score(X, y)).fit(X, y).n_iter_ > 5
