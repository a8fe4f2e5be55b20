"""One fit of each estimator through the kernels. `.ci/platforms` runs it on other processors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs
from sklearn.metrics import homogeneity_score

from tests.learners import ESTIMATORS, make, outputs


@pytest.mark.backends("numba", dtype="float32")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_each_estimator_learns_and_agrees_with_the_array_code(backend, monkeypatch, kind):
    X, y = make_blobs(203, 19, centers=3, random_state=0)  # no size is a multiple of a vector
    model = make(kind, p=1, max_iter=10, n_clusters=3).fit(X := backend(X), y)
    assert homogeneity_score(y, model.predict(X)) == pytest.approx(1)
    by_kernels = outputs(model, X)
    monkeypatch.setattr("lpq._metrics.dispatch.fused_route", lambda *_: None)
    assert_allclose(by_kernels, outputs(model, X), 1e-4, 1e-4 * np.abs(by_kernels).max())
