"""Limits of memory, a broken cache, a fork, another BLAS, another processor and a second card."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import local

import array_api_strict as strict
import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose

import lpq
from lpq._rows import blocks as _blocks
from lpq._rows import memory as _memory
from tests.estimators.test_combinations import X, y
from tests.learners import ESTIMATORS, outputs, with_metric
from tests.processes import run

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

LARGE_JOB = """
from scipy.spatial.distance import cdist
X = np.random.default_rng(0).standard_normal((301, 70), np.float32)
def is_right():
    return np.allclose(lpq.pairwise(X, X, "manhattan"), cdist(X, X, "cityblock"), rtol=1e-5)
"""


def test_a_large_job_works_without_the_compiler():
    code = LARGE_JOB + "print(is_right(), lpq.LVQ1(max_iter=15).fit(X, np.arange(301) % 2).n_iter_)"
    assert run(code, NUMBA_DISABLE_JIT="1") == ["True", "15"]


@on_linux
@pytest.mark.slow
def test_trouble_with_the_cache_ends_no_job_and_heals(tmp_path):
    code = LARGE_JOB + "print(is_right(), len(lpq._kernels.tiles.exact.stats.cache_hits))"
    no_writes = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run(no_writes + code, **cache) == ["True", "0"]
    assert run(code, **cache) == ["True", "0"]
    for index in tmp_path.rglob("*.nbi"):
        assert "_32_" in index.name or "_64_" in index.name
        index.write_bytes(b"")
    assert [run(code, **cache) for _ in range(2)] == [["True", "0"], ["True", "1"]]


@on_linux
def test_a_zipped_package_works_without_a_home(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(lpq.__file__).parent, tmp_path / "source/lpq", ignore=ignored)
    archive = shutil.make_archive(tmp_path / "site", "zip", tmp_path / "source")
    nowhere = {"HOME": "/dev/null", "XDG_CACHE_HOME": "/dev/null", "NUMBA_CACHE_DIR": ""}
    code = LARGE_JOB + "print(is_right(), '.zip' in lpq.__file__)"
    assert run(code, PYTHONPATH=archive, PYTHONSAFEPATH="1", **nowhere) == ["True", "True"]


@on_linux
@pytest.mark.parametrize("module", ["numba", "lpq._kernels.cpu"], ids=["importing", "compiling"])
def test_a_child_works_that_is_forked_while_another_thread_prepares_a_kernel(tmp_path, module):
    code = f"""{LARGE_JOB}
import os, signal, threading, time, warnings
warnings.simplefilter("ignore", DeprecationWarning)
threading.Thread(target=is_right).start()
while {module!r} not in sys.modules:
    time.sleep(0.001)
time.sleep({0 if module == "numba" else 0.7})
if not os.fork():
    signal.alarm(120)
    os._exit(0 if is_right() else 1)
print(os.wait()[1])
"""
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path)) == ["0"]


def test_kernels_without_masked_loads_give_the_same(tmp_path):
    """As on NEON. Any x86 processor runs code that is compiled for its oldest kind."""
    code = """
X, y = np.random.default_rng(0).standard_normal((600, 37)), np.arange(600) % 3
large = lpq.GRLVQ(p=1, max_iter=100, tol=1).fit(X, y).cost_history_
lpq._metrics.dispatch.FUSED_FROM = np.inf
print(np.allclose(large, lpq.GRLVQ(p=1, max_iter=100, tol=1).fit(X, y).cost_history_, 1e-8))
print(lpq._kernels.simd._HAS_MASKS)
"""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert run(code, **generic) == ["True", "False"]


@on_linux
def test_a_limit_on_the_process_counts():
    code = """
import psutil, resource
X = np.random.default_rng(0).standard_normal((200, 30_000))
limit = psutil.Process().memory_info().vms + 700_000_000
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
try:
    lpq.GMLVQ().fit(X, np.arange(200) % 2)
except ValueError as error:
    print("n_components" in str(error))
"""
    assert run(code) == ["True"]


@on_linux
def test_so_does_that_of_a_container(tmp_path, monkeypatch):
    (unlimited := tmp_path / "a").write_text("max\n")
    (limited := tmp_path / "b").write_text("12345\n")
    monkeypatch.setattr(_memory, "_CGROUP_LIMITS", [unlimited, limited, tmp_path / "none"])
    assert _memory.usable_memory() == 12345


@pytest.mark.parametrize(
    ("call", "mend"),
    [
        (lambda T: lpq.pairwise(T), "fewer rows"),
        (lambda T: lpq.nearest(T, T, k=len(T)), "Lower k"),
        (lambda T: lpq.KNeighborsClassifier().fit(T, T[:, 0] > 0).kneighbors(T, 9999), "Lower n_n"),
        (
            lambda T: lpq.SelfOrganizingMap(10_000, max_iter=0).fit(T[:50]).transform(T),
            "fewer rows",
        ),
    ],
)
def test_a_result_that_would_not_fit_is_refused_at_once(call, mend, monkeypatch):
    monkeypatch.setattr(_memory, "usable_memory", lambda: 10**9)
    with pytest.raises(ValueError, match=f"this process may use 1.0 GB.*{mend}"):
        call(np.random.default_rng(0).normal(size=(10**5, 2)))


@on_linux
def test_a_large_map_takes_no_table_of_all_pairs_of_centres():
    code = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)  # of an old matplotlib beside a new pyparsing
X = np.random.default_rng(0).standard_normal((100, 3))
lpq.plot.distance_map(lpq.SelfOrganizingMap((200, 200), max_iter=2).fit(X))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    (peak_in_kib,) = run(code, MPLBACKEND="agg")
    assert int(peak_in_kib) < 2**20


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"])
def test_a_limit_on_threads_holds_where_blas_is_unknown(monkeypatch, variable):
    unknown = _blocks._blas().select(user_api=[])
    monkeypatch.setattr(_blocks, "_blas", lambda: unknown)
    monkeypatch.setattr(_blocks, "cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with _blocks.borrowed_threads() as threads:
        assert threads == 8
    monkeypatch.setenv(variable, "3")
    with _blocks.borrowed_threads() as threads:
        assert threads == 3


@pytest.fixture
def card(monkeypatch):
    """Strict's second device, made to act as CuPy's second card: each thread must enter it."""
    thread, where, array = local(), strict.Device("device1"), type(strict.asarray(0))
    new = array._new.__func__

    @contextmanager
    def entered():
        before, thread.is_inside = getattr(thread, "is_inside", False), True
        try:
            yield
        finally:
            thread.is_inside = before

    def checked(cls, values, device):
        assert device != where or getattr(thread, "is_inside", False), "on the wrong card"
        return new(cls, values, device=device)

    def context_of(values):
        return entered() if getattr(values, "device", None) == where else None

    monkeypatch.setattr(array, "_new", classmethod(checked))
    monkeypatch.setattr("lpq._arrays._device_context", context_of)
    with entered():
        return strict.asarray(X, device=where), strict.asarray(X * [np.nan, 1, 1, 1], device=where)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_estimator_enters_the_card_of_its_arrays(card, kind, tmp_path):
    rows, gappy = card
    model = with_metric(kind, max_iter=1).fit(rows, y)
    for name in dir(model):
        getattr(model, name, None)
    for method in "predict", "predict_proba", "decision_function", "transform", "kneighbors":
        getattr(model, method, model.predict)(gappy)
    model.score(rows, y)
    lpq.save(model, tmp_path / "model.lpq")
    back = lpq.convert(lpq.load(tmp_path / "model.lpq"), like=rows)
    assert outputs(back, rows).device == rows.device


def test_so_do_the_functions_on_any_thread(card):
    rows, _ = card
    model = lpq.GMLVQ(max_iter=1).fit(rows, y)
    assert all(str(f(model, rows)) for f in (lpq.describe, lpq.explain, lpq.reject))
    lpq.pairwise(rows), lpq.nearest(rows, rows), lpq.rejection_curve(model, rows, y)
    lpq.explain(model, rows).row(0)
    lpq.plot.projection(model, rows), lpq.plot.shares(lpq.explain(model, rows))
    with parallel_config("threading"):
        assert lpq.validate(model, rows, y, cv=2, n_jobs=2, verbose=False).accuracy == 1


@pytest.mark.parametrize("kind", [lpq.GMLVQ, lpq.KMeans])
def test_a_frame_can_be_the_output_of_a_model_on_a_device(arrays, kind):
    model = with_metric(kind, max_iter=1).fit(arrays(X), y)
    expected = arrays.back(model.transform(arrays(X)))
    assert_allclose(model.set_output(transform="pandas").transform(arrays(X)), expected)
