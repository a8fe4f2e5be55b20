"""An argument may be a NumPy scalar, as grids and tables of settings give them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lpq
from lpq._arrays import to_host
from tests.learners import ESTIMATORS, make, outputs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

y = np.arange(300) % 3  # more rows than the small integer types can count
X = np.random.default_rng(0).normal(size=(300, 3)) + np.eye(3)[y]

ARGUMENTS = {
    "p": 1.5,
    "max_iter": 3,
    "tol": 2.0**-10,
    "n_init": 2,
    "prototypes_per_class": 2,
    "n_clusters": 4,
    "n_neighbors": 3,
    "beta": 3.0,
    "sigma": 0.75,
}
STEPS = {"solver": "sgd", "batch_size": 100, "learning_rate": 0.125}
PATIENCE = {"early_stopping": True, "n_iter_no_change": 2, "validation_fraction": 0.25}
SETTINGS = {"own solver": {}, "steps": STEPS | PATIENCE}


def as_scalars(arguments, whole, real):
    kinds = {int: whole, float: real}
    return {name: kinds.get(type(v), lambda v: v)(v) for name, v in arguments.items()}


@pytest.mark.backends("numpy", "strict.device1", "torch", "cupy")
@pytest.mark.parametrize("types", [(np.int64, np.float64), (np.int8, np.float32)], ids=["64", "8"])
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_the_model_is_that_of_python_numbers(backend, kind, setting, types):
    arguments = ARGUMENTS | SETTINGS[setting]
    if kind in (lpq.GMLVQ, lpq.LGMLVQ):
        arguments["n_components"] = 2
    plain, scalars = make(kind, **arguments), make(kind, **as_scalars(arguments, *types))
    rows, given = backend(X), scalars.get_params()
    found, expected = (to_host(outputs(m.fit(rows, y), rows)) for m in (scalars, plain))
    assert_array_equal(found, expected, strict=True)
    assert all(value is given[name] for name, value in scalars.get_params().items())
