"""A fit on a local Dask cluster whose workers cannot hold the data, and one of which is killed."""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import cloudpickle
import dask
import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster
from protocols import Report, peak_memory

import lpq
from lpq._rows.chunks import DaskRows

CHUNKS, ROWS, FEATURES, CLASSES = 50, 100_000, 64, 10  # ROWS in each chunk
WORKERS, LIMIT, ITERATIONS = 2, 550e6, 6


def written(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    shape, random = (CHUNKS * ROWS, FEATURES), np.random.default_rng(0)
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float32, shape)
    y = random.integers(CLASSES, size=len(X), dtype=np.int8)
    centres = random.normal(0, 0.3, (CLASSES, FEATURES))
    for rows in np.split(np.arange(len(X)), CHUNKS):
        X[rows] = random.standard_normal((ROWS, FEATURES), np.float32) + centres[y[rows]]
    np.save(folder / "y.npy", y)
    return X, y


def chunked(path: Path) -> da.Array:
    """Each task reads its own part of the file."""
    whole = np.load(path, mmap_mode="r")
    read = dask.delayed(lambda first: np.array(np.load(path, mmap_mode="r")[first : first + ROWS]))
    shape = ROWS, *whole.shape[1:]
    parts = [da.from_delayed(read(i), shape, whole.dtype) for i in range(0, len(whole), ROWS)]
    return da.concatenate(parts)


def bytes_of_a_step(model: lpq.GMLVQ, X: da.Array, y: da.Array) -> tuple[int, int]:
    """The pickled function that goes out to each worker, and the sums that each chunk gives."""
    sizes, total = [], DaskRows.total

    def weighed(table: DaskRows, function: object, *others: object, **more: object) -> tuple:
        sums = total(table, function, *others, **more)
        sizes.append(
            (len(cloudpickle.dumps((function, table.scale))), len(cloudpickle.dumps(sums)))
        )
        return sums

    DaskRows.total = weighed
    model.set_params(max_iter=1, callback=None).fit(X[:ROWS], y[:ROWS])
    DaskRows.total = total
    return sizes[-1]


def main(folder: Path) -> bool:
    report, (X, y) = Report(), written(folder)
    print(f"{len(X)} × {FEATURES} float32, {X.nbytes / 1e9:.2f} GB. ", end="")
    print(f"{WORKERS} workers may use {WORKERS * LIMIT / 1e9:.2f} GB together.")
    titles = "seconds", "cost", "largest relative difference", "target", "client's growth, MB"
    report.head("fit", *titles)
    lazy = chunked(folder / "X.npy"), chunked(folder / "y.npy")
    options = {"threads_per_worker": 1, "memory_limit": LIMIT, "dashboard_address": None}
    with LocalCluster(n_workers=WORKERS, host="127.0.0.1", **options) as cluster, Client(cluster):

        def kill(model: lpq.GMLVQ) -> None:
            if model.n_iter_ == ITERATIONS // 2:
                psutil.Process(cluster.workers[0].pid).kill()

        def fit(name: str, model: object, tables: tuple, expected: np.ndarray | None) -> np.ndarray:
            start = time.perf_counter()
            with peak_memory() as extra:
                costs = model.fit(*tables).cost_history_
            cells = [
                name,
                time.perf_counter() - start,
                f"{costs[-1]:.7f}",
                "",
                "",
                extra[0] // 10**6,
            ]
            if expected is not None:
                gap = np.abs(costs / expected - 1).max() if len(costs) == len(expected) else np.inf
                cells[3:5] = f"{gap:.0e}", report.at_most(1e-4, gap)
            report.row(*cells)
            return costs

        model = lpq.GMLVQ(p=1, max_iter=ITERATIONS, tol=0)
        expected = fit("`GMLVQ(p=1)`, in one process", model, (X, y), None)
        fit("on the cluster", model, lazy, expected)
        fit("with a worker killed halfway", model.set_params(callback=kill), lazy, expected)
        means = lpq.KMeans(CLASSES, n_init=1, max_iter=ITERATIONS, tol=0, random_state=0)
        fit("on the cluster", means, lazy[:1], fit("`KMeans`, in one process", means, (X,), None))
        out, back = bytes_of_a_step(model, *lazy)
    print(f"\nA step of the GMLVQ sends {out} bytes to each worker, and a chunk gives {back}.")
    return report.missed


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
