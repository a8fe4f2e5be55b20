import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lpq
from lpq._kernels import first_use
from lpq._metrics.self_check import CheckedRoute
from tests.estimators.test_combinations import X, y
from tests.kernels.host import HostRoute

pytestmark = pytest.mark.backends("cuda_on_host", dtype="float32")


def use(monkeypatch, route):
    monkeypatch.setattr(first_use, "_has_passed", {})
    monkeypatch.setattr(
        "lpq._metrics.dispatch.fused_route", lambda form, *_: route and CheckedRoute(route(form))
    )


def work(rows):
    model = lpq.GLVQ(p=1, beta=2, max_iter=2, tol=1).fit(rows, y)
    return model.distances(rows), lpq.nearest(rows, rows[::2], lpq.Lp(1), k=3)[0]


@pytest.mark.parametrize("kernel", ["pairwise", "nearest", "winners", "gradients"])
@pytest.mark.parametrize("fault", ["gave wrong results", "failed"])
def test_a_faulty_kernel_warns_once_and_gives_way(backend, monkeypatch, kernel, fault):
    class Faulty(HostRoute):
        def _run(self, program, name, blocks, *arguments):
            if name == kernel and fault == "failed":
                raise OSError("no compiler")
            super()._run(program, name, blocks, *arguments)
            if name == kernel:  # one cell, beyond the first tile
                arguments[{"pairwise": -1, "gradients": -3}.get(name, -2)][-3, 0] += 1

    use(monkeypatch, None)
    expected = work(backend(X))
    use(monkeypatch, Faulty)
    with pytest.warns(RuntimeWarning, match=f"{fault}.* array API code instead"):
        first = work(backend(X))
    for found in first, work(backend(X)):  # a second warning would be an error
        for ours, theirs in zip(found, expected, strict=True):
            assert_allclose(ours, theirs, 1e-3, 1e-6)


def test_a_sound_kernel_is_checked_once_and_then_used(backend, monkeypatch):
    launches = []

    class Counted(HostRoute):
        def _run(self, program, name, blocks, X, *others):
            launches.append((name, len(X)))
            super()._run(program, name, blocks, X, *others)

    use(monkeypatch, Counted)
    for alpha in 5, 20, 80:
        lpq.pairwise(backend(X), None, lpq.Lp(1, alpha=alpha))
    assert launches == [("pairwise", 67), *[("pairwise", len(X))] * 3]
    work(backend(X))
    assert {name for name, rows in launches if rows == len(X)} == {
        "pairwise",
        "nearest",
        "winners",
        "gradients",
    }


@pytest.mark.parametrize("d", [lpq.Lp(1000), lpq.Lp(0.01, root=True), lpq.Lp(math.inf, alpha=1e9)])
def test_extreme_settings_raise_no_false_alarm(backend, monkeypatch, d):
    use(monkeypatch, HostRoute)
    assert np.isfinite(lpq.pairwise(backend([[0.5]]), backend([[0]]), d)).all()
    assert list(first_use._has_passed.values()) == [True]


@pytest.mark.parametrize("fault", ["later tiles", "one span", "index"])
def test_a_fault_in_a_branch_of_large_searches_is_caught(backend, monkeypatch, fault):
    class Faulty(HostRoute):
        def _run(self, program, name, blocks, *arguments):
            super()._run(program, name, blocks, *arguments)
            if name != "nearest":
                return
            _, W, *_, span, best, index = arguments
            if fault == "index":
                index += len(W)
            elif span > 64 and (fault == "one span") == (span >= len(W)):
                best *= 2

    use(monkeypatch, Faulty)
    with pytest.warns(RuntimeWarning, match="gave wrong results"):
        lpq.nearest(backend(X), backend(X), "manhattan")


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("CUDA_ERROR_OUT_OF_MEMORY")], ids=repr
)
def test_a_card_that_is_full_for_now_does_not_disable_a_kernel(backend, monkeypatch, error):
    errors = [error]

    class Full(HostRoute):
        def _run(self, *arguments):
            if errors:
                raise errors.pop()
            super()._run(*arguments)

    use(monkeypatch, Full)
    with pytest.raises(type(error)):
        lpq.pairwise(backend(X))
    lpq.pairwise(backend(X))
    assert list(first_use._has_passed.values()) == [True]
