"""Learners do what a dissimilarity declares, and refuse what it rules out."""

import numpy as np
import pandas as pd
import pytest
from array_api_compat import array_namespace
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

import lpq
from lpq import GLVQ, GMLVQ, GRLVQ, Lp
from tests.samples import Cauchy, PlainKL, Wide

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = load_iris(return_X_y=True)
SOLVERS = ["lbfgs", "waypoint", "adam", "sgd"]


def declaring(base=Cauchy, **members):
    return type("Mine", (base,), members)()


def counts():
    """Histograms in which each class never uses one of the bins."""
    labels = np.arange(60) % 3
    rates = np.array([[0, 4, 9, 2], [5, 0, 2, 6], [7, 3, 0, 1]])[labels]
    return np.random.default_rng(0).poisson(rates).astype(float), labels


@pytest.mark.parametrize(
    ("tolerates", "mean", "scale"),
    [
        (None, 0, 1),
        ({"relevances"}, 0, 1),
        ({"relevances", "shift"}, X.mean(axis=0), 1),
        ({"relevances", "scale"}, 0, X.var(axis=0).mean() ** 0.5),
        ({"relevances", "shift", "scale", "column_scale"}, X.mean(axis=0), X.std(axis=0)),
    ],
)
def test_the_data_is_scaled_as_far_as_is_tolerated(tolerates, mean, scale):
    model = GRLVQ(dissimilarity=declaring(tolerates=tolerates), max_iter=0).fit(X, y)
    assert_allclose(model.mean_, mean)
    assert_allclose(model.scale_, scale)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GMLVQ(dissimilarity=PlainKL()), "GMLVQ does not go with PlainKL.*negative. Use GRLVQ"),
        (GRLVQ(dissimilarity=declaring(tolerates=())), "GRLVQ does not go with Mine.*Use GLVQ"),
        (GLVQ(dissimilarity=PlainKL(), standardize=True), "standardize=True does not go"),
        (GLVQ(dissimilarity=PlainKL(), init=-X[:3]), "non-negative data.* of init"),
        (GLVQ(dissimilarity=declaring(domain="positiv")), "Mine.domain must be one of"),
        (GLVQ(dissimilarity=declaring(tolerates="shift")), "must be a set of words"),
        (GLVQ(dissimilarity=declaring(PlainKL, tolerates={"shift"})), "cannot tolerate a shift"),
        (GLVQ(dissimilarity=Wide(9.0)), "cannot be learned between 0.5 and 8"),
        (GLVQ(dissimilarity=Cauchy), r"Pass an instance: Cauchy\(\)"),
        (GLVQ(dissimilarity=declaring(__call__=lambda s, x, w: np.sum(x))), "axis=-1"),
        (GLVQ(dissimilarity=declaring(gradient=lambda s, x, w: x - w)), "must return a pair"),
        (GRLVQ(dissimilarity=declaring(gradient=lambda s, x, w: x - w)), "must return a pair"),
        (GLVQ(dissimilarity=declaring(gradient=lambda s, x, w: (x, w))), "in the shape"),
        (GLVQ(dissimilarity=declaring(learned={"width": (0.5, 2)})), "lists 'width' in learned"),
        (GLVQ(dissimilarity="manhattan", alpha=2), "dissimilarity__alpha"),
    ],
)
@pytest.mark.numpy_only
def test_a_refusal_gives_its_reason(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, y)


def test_a_fixed_matrix_is_refused_like_a_learned_one():
    with pytest.raises(ValueError, match="omega= does not go with PlainKL"):
        lpq.pairwise(X, X, PlainKL(), omega=np.eye(4))


def test_data_outside_the_domain_is_refused_with_its_column_and_row():
    table = pd.DataFrame(X, columns=list("abcd"))
    model = GLVQ(dissimilarity=PlainKL()).fit(table, y)
    table = table.copy()
    table.loc[17, "c"] = -0.0028
    for attempt in (
        lambda: model.fit(table, y),
        lambda: model.predict(table),
        lambda: lpq.nearest(table, table[:3], PlainKL()),
    ):
        with pytest.raises(ValueError, match=r"column 'c' of X has -0.0028 in row 17\. Clip"):
            attempt()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("learner", [GLVQ, GRLVQ])
def test_prototypes_stay_inside_the_domain(learner, solver):
    X, y = counts()
    lowest = []
    model = learner(dissimilarity=PlainKL(), solver=solver, max_iter=8, random_state=0)
    model.set_params(callback=lambda m: lowest.append(m.prototypes_.min())).fit(X, y)
    assert min(lowest) > 0
    assert model.score(X, y) > 0.95
    assert np.isfinite(model.distances([[1, 1, 1, 1], [0, 0, 0, 0]])).all()


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_learned_parameter_moves_within_its_bounds(learner, solver):
    given = Wide()
    model = learner(dissimilarity=given, solver=solver, max_iter=8, random_state=0).fit(X, y)
    assert 0.5 <= model.dissimilarity_.width <= 8
    assert model.dissimilarity_.width != pytest.approx(2, abs=1e-3)
    assert given.width == 2
    assert model.cost_history_[-1] < model.cost_history_[0]


@pytest.mark.parametrize(
    ("learner", "dissimilarity"),
    [(GMLVQ, Cauchy()), (GRLVQ, PlainKL()), (GMLVQ, Wide()), (GRLVQ, "mahalanobis")],
)
def test_every_backend_trains_the_same_model(backend, learner, dissimilarity):
    model = learner(dissimilarity=dissimilarity, max_iter=3)
    expected = model.fit(X, y).prototypes_
    found = backend.back(model.fit(backend(X), y).prototypes_)
    assert_allclose(found, expected, atol=100 * backend.rtol)


def test_defaults_that_follow_the_data_count_a_weight_as_repeats():
    weights = np.random.default_rng(0).integers(3, size=150)
    model = GLVQ(dissimilarity="mahalanobis", max_iter=0)
    weighted = model.fit(X, y, weights).distances(X)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).distances(X)
    assert_allclose(weighted, repeated)


class Saturating(lpq.Dissimilarity):
    def __call__(self, x, w):
        return self.link(Lp()(x, w))

    def gradient(self, x, w):
        by_x = 2 * (x - w) * (1 - self(x, w) ** 2)[..., None]
        return by_x, -by_x

    def link(self, squares):
        return array_namespace(squares).tanh(squares)

    def surrogate(self):
        return Lp(), self.link


def test_far_rows_are_ranked_by_the_surrogate(backend):
    rows, far = backend([[0], [0.1], [1], [1.1]]), backend([[50], [-50]])
    model = GLVQ(dissimilarity=Saturating()).fit(rows, list("aabb"))
    assert (backend.back(model.distances(far)) == 1).all()
    assert model.predict(far).tolist() == ["b", "a"]
    assert backend.back(model.predict_proba(far)).argmax(axis=1).tolist() == [1, 0]
    distances, indices = lpq.nearest(far, rows, Saturating())
    assert (backend.back(distances) == 1).all()
    assert backend.back(indices, floats=False).tolist() == [[3], [0]]


def test_a_model_whose_rows_all_tie_says_so():
    model = GLVQ(dissimilarity=declaring(Saturating, surrogate=lambda s: None))
    with pytest.warns(UserWarning, match="equally far.*standardize=True"):
        model.fit(1000 * X, y)
    assert model.set_params(standardize=True).fit(1000 * X, y).score(1000 * X, y) > 0.8


@pytest.mark.numpy_only
def test_a_model_that_could_not_predict_its_training_rows_is_refused():
    overflowing = declaring(__call__=lambda s, x, w: np.sum(np.log(np.cosh(x - w)), axis=-1))
    rows = np.array([[0], [1], [500], [501], [1000], [1001]])
    with pytest.raises(ValueError, match=r"not finite for some training rows.*standardize=True"):
        GLVQ(dissimilarity=overflowing, max_iter=0).fit(rows, list("aabbcc"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("search", [lpq.pairwise, lpq.nearest])
def test_a_distance_that_is_no_number_is_refused(search):
    naive = declaring(__call__=lambda s, x, w: np.sum((x - w) ** 2 / (x + w), axis=-1))
    with pytest.raises(ValueError, match="Mine gives NaN against row 1 of Y"):
        search([[0, 1]], [[1, 1], [0, 2]], naive)
