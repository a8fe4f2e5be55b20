"""An estimator is a docstring, fields and a plan. Its model is a value apart from it."""

import inspect
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

import lpq
from lpq._estimators.base import fitted_of
from tests.learners import CLUSTERERS, TRAINED, quick, with_metric

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FRAME, y = load_iris(return_X_y=True, as_frame=True)
X = FRAME.to_numpy()


def entries(kind, title):
    """From each name in that section of the docstring to its type and its explanation."""
    section = re.search(rf"(?s){title}\n-+\n(.*?)\n\n", kind.__doc__)[1]
    found = re.findall(r"(?m)^(\w+) : (.*)((?:\n    .*)+)", section)
    return {name: (kind, text) for name, kind, text in found}


def test_help_explains_each_argument_with_its_default(estimator_class):
    parameters, found = (
        inspect.signature(estimator_class).parameters,
        entries(estimator_class, "Parameters"),
    )
    assert list(found) == list(parameters)
    for name, (kind, text) in found.items():
        default = parameters[name].default
        assert kind.endswith("optional" if default is None else repr(default).replace("'", '"'))
        assert not re.match(r"\s*As in", text)


def test_help_explains_each_attribute(estimator_class):
    model = with_metric(estimator_class, early_stopping=True).fit(FRAME, y)
    present = {
        name for name in dir(model) if re.fullmatch("[a-z].*_", name) and hasattr(model, name)
    }
    assert set(entries(estimator_class, "Attributes")) == present


def test_lpq_works_without_docstrings():
    code = "import lpq; assert lpq.GLVQ(p=1).fit([[0], [1]], [0, 1]).predict([[2]]) == 1"
    assert subprocess.run([sys.executable, "-OO", "-c", code]).returncode == 0


def test_an_unknown_argument_names_the_public_class(estimator_class):
    with pytest.raises(TypeError, match=rf"^{estimator_class.__name__}\..*'epochs'"):
        estimator_class(epochs=3)


def test_assigned_prototypes_are_the_ones_that_predict_and_are_saved(tmp_path):
    model, mine = lpq.GLVQ(standardize=True).fit(X, y), X[[100, 0, 50]]
    twin = pickle.loads(pickle.dumps(model))
    model.prototypes_ = mine
    lpq.save(model, tmp_path / "model.lpq")
    expected = cdist(X / X.std(axis=0), mine / X.std(axis=0)).argmin(axis=1)
    for each in model, lpq.load(tmp_path / "model.lpq"):
        assert_array_equal(each.predict(X), expected)
    twin.prototypes_[:] = mine
    assert_array_equal(twin.predict(X), expected)
    assert_array_equal(model.set_params(warm_start=True, max_iter=0).fit(X, y).predict(X), expected)
    with pytest.raises(NotFittedError):
        lpq.GLVQ().prototypes_ = mine


def test_prototypes_that_only_sum_up_a_model_cannot_be_assigned():
    model = lpq.Classifier(monotonic_cst={0: 1}).fit(X, y > 1)
    with pytest.raises(AttributeError, match="use GLVQ"):
        model.prototypes_ = model.prototypes_ + 1


def test_a_clusterer_takes_assigned_centres():
    model = lpq.KMeans(3, random_state=0).fit(X)
    model.prototypes_ = X[::50]
    assert_array_equal(model.predict(X), cdist(X, X[::50]).argmin(axis=1))


@pytest.mark.numpy_only
@pytest.mark.parametrize("kind", TRAINED + CLUSTERERS)
def test_further_training_leaves_the_earlier_model_and_state_as_they_were(kind):
    model = quick(kind, warm_start=True).fit(X, y).partial_fit(X, y)
    earlier = fitted_of(model)
    before = pickle.dumps(earlier)
    model.partial_fit(X, y).fit(X, y)
    assert pickle.dumps(earlier) == before
    assert not np.array_equal(model.prototypes_, earlier.model.prototypes)


def test_a_subclass_may_have_a_constructor_of_its_own():
    class Manhattan(lpq.GRLVQ):
        def __init__(self, rounds=5):
            super().__init__(p=1, max_iter=rounds)
            self.rounds = rounds

    expected = lpq.GRLVQ(p=1, max_iter=5).fit(X, y)
    assert_array_equal(Manhattan().fit(X, y).prototypes_, expected.prototypes_)
