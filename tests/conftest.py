import gc
import os
import sys

from tests.sampling import commit

# scikit-learn skips its array API checks unless this is set before SciPy is imported. lpq itself
# does not need it, which test_package.py shows in a process of its own.
os.environ["SCIPY_ARRAY_API"] = "1"
os.environ["MPLBACKEND"] = "agg"
if "PYTEST_XDIST_WORKER" in os.environ:  # there is a worker for each core already
    os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from hypothesis import HealthCheck, settings

from lpq._registry.names import REGISTRIES
from tests import transplant
from tests.backends import PLACES, activate, why_not
from tests.sampling import sample

QUIET = {"deadline": None, "suppress_health_check": list(HealthCheck), "database": None}
settings.register_profile("quick", max_examples=12, derandomize=True, **QUIET)
settings.register_profile("thorough", max_examples=200, derandomize=False, **QUIET)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        action="append",
        choices=PLACES,
        help="Test on this backend, and on no others than those so named. By default on all.",
    )
    parser.addoption(
        "--everywhere",
        action="store_true",
        help="Move the estimator tests that are written for NumPy to the backends too. Slow.",
    )
    parser.addoption(
        "--sample",
        action="store_true",
        help="Use each value of a test's parameters, not each combination, and no slow test.",
    )
    parser.addoption(
        "--sample-seed",
        default=os.environ.get("LPQ_SAMPLE_SEED") or commit(),
        help="Which combinations --sample takes. By default LPQ_SAMPLE_SEED, or else the commit.",
    )


def chosen(config):
    return [name for name in config.getoption("backend") or PLACES if not why_not(name)]


def pytest_configure(config):
    for name in config.getoption("backend") or ():
        if why_not(name):
            raise pytest.UsageError(f"--backend={name} cannot be used: {why_not(name)}.")


@pytest.hookimpl(trylast=True)  # after -k has chosen
def pytest_collection_modifyitems(config, items):
    if config.getoption("sample"):
        kept = sample(items, config.getoption("sample_seed"))
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = [item for item in items if item in kept]


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would walk through all the tests


def pytest_terminal_summary(terminalreporter, config):
    if config.getoption("sample"):
        terminalreporter.write_line(f"cases: --sample-seed={config.getoption('sample_seed')}")
    terminalreporter.write_line(f"backends: {', '.join(chosen(config))}")
    for name in filter(why_not, PLACES):
        terminalreporter.write_line(f"backend {name} skipped: {why_not(name)}")


def pytest_generate_tests(metafunc):
    """`@pytest.mark.backends(*names, dtype=...)` keeps a test to some of the backends."""
    names, dtypes = chosen(metafunc.config), {"float64", "float32"}
    for mark in metafunc.definition.iter_markers("backends"):
        names = [name for name in names if not mark.args or name in mark.args]
        dtypes = {mark.kwargs["dtype"]} if "dtype" in mark.kwargs else dtypes
    if "arrays" in metafunc.fixturenames:
        names = [name for name in names if not PLACES[name].kernels]
    if "backend" in metafunc.fixturenames:
        cases = [
            (name, dtype) for name in names for dtype in PLACES[name].dtypes if dtype in dtypes
        ]
        metafunc.parametrize("backend", cases, indirect=True, ids=list(map("-".join, cases)))
    elif metafunc.config.getoption("everywhere") and transplant.suits(metafunc.definition):
        others = [name for name in names if name != "numpy" and "float64" in PLACES[name].dtypes]
        metafunc.parametrize("host_of_the_test", ["numpy", *others], indirect=True)


@pytest.fixture
def backend(request, monkeypatch):
    """Each installed library, with its devices and float types, and each route on it."""
    return activate(*request.param, request, monkeypatch)


@pytest.fixture
def arrays(backend):
    """The same for code that takes no route, and so without the repeats for kernels."""
    return backend


@pytest.fixture
def brief_search(request, monkeypatch):
    """With --sample, the front doors try fewer folds and steps. For tests of their interface."""
    if request.config.getoption("sample"):
        monkeypatch.setattr("lpq._training.sample._FOLDS", 2)
        monkeypatch.setattr("lpq._training.additive.stages._STEPS", 240)
        monkeypatch.setattr("lpq._estimators.classifier._ITERATIONS", 4)


@pytest.fixture(autouse=True)
def own_registrations(monkeypatch):
    """What a test or a page of the manual registers is gone afterwards."""
    for registry in REGISTRIES.values():
        monkeypatch.setattr(registry, "registered", {})
        monkeypatch.setattr(registry, "received", {})


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(autouse=True)
def host_of_the_test(request):
    """With --everywhere: the backend that a test for NumPy really runs on."""
    if (name := getattr(request, "param", "numpy")) != "numpy":
        monkeypatch = request.getfixturevalue("monkeypatch")
        transplant.onto(activate(name, "float64", request, monkeypatch), monkeypatch)
