import numpy as np
from numpy.testing import assert_allclose

from lpq._metrics.metrics import Matrix, Relevances
from lpq._training.penalties import PullToStart, Sparsity


def test_the_pull_weighs_the_diagonal_and_each_column_of_the_rest_apart():
    pull = PullToStart(Matrix(np.eye(2)), rescaling=0.1, mixing=np.array([10.0, 1000.0]))
    value, _ = pull(Matrix(np.array([[3.0, 5.0], [7.0, 0.0]])))
    assert_allclose(value, 0.1 * (2**2 + 1**2) + 10 * 7**2 + 1000 * 5**2)


def test_the_pull_on_relevances_is_on_their_roots():
    value, _ = PullToStart(Relevances(np.ones(2)), 0.5, np.zeros(2))(
        Relevances(np.array([4.0, 1.0]))
    )
    assert_allclose(value, 0.5 * 3**2)


def test_sparsity_is_the_mean_column_norm_less_its_rounding():
    for omega, mean_norm in [(np.eye(4), 1), (np.outer(np.ones(4), [1, 0, 0, 0]), 2 / 4)]:
        assert_allclose(Sparsity(3, features=4)(Matrix(omega))[0], 3 * mean_norm, rtol=0.011)
