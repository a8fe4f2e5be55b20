import multiprocessing
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from lpq import GMLVQ
from lpq._rows.blocks import map_blocks, row_slices, stack_blocks

y = np.arange(12_000) % 3
X = np.random.default_rng(0).standard_normal((12_000, 64), np.float32) + np.eye(3, 64, dtype="f")[y]


def trained_distances(_=None):
    return GMLVQ(p=1, max_iter=3, tol=1).fit(X, y).distances(X)


def test_the_number_of_threads_changes_no_bit():
    expected = trained_distances()
    for threads in 1, 3:
        with threadpool_limits(threads):
            assert_array_equal(trained_distances(), expected)


@pytest.mark.parametrize("runner", [map_blocks, stack_blocks])
@pytest.mark.parametrize("threads", [1, 2])
def test_as_many_threads_work_as_blas_may_use(runner, threads):
    together, workers = threading.Barrier(threads, timeout=30), set()

    def work(rows):
        together.wait()
        workers.add(threading.get_ident())
        return (X[rows, :1],)

    with threadpool_limits(threads):
        list(runner(work, row_slices(1024, 1, cells=64), X))
    assert len(workers) == threads


def test_concurrent_fits_agree_and_give_blas_its_threads_back():
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(trained_distances, range(4))
    assert_array_equal(others, [first] * 3)
    assert threadpool_info()[: len(before)] == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_can_fit():
    expected = trained_distances()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(trained_distances).get(timeout=60), expected)


def test_a_large_table_is_never_copied_whole():
    trained_distances()
    large, labels = np.asfortranarray(np.tile(X, (25, 1))), np.tile(y, 25)
    tracemalloc.start()
    with threadpool_limits(2):
        GMLVQ(max_iter=1, tol=1).fit(large, labels, np.arange(len(large)) % 9).predict(large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large.nbytes / 2
