"""The jobs of peers.py, for lpq and for each peer. One process runs one job, in its environment.

`python contenders.py JOB` takes a JSON object. For each line of seconds that it then reads, it runs
the job for that long, and prints the times and the outcome.
"""

import json
import math
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from protocols import FOLDS, TEN_SETS, load
from sklearn.preprocessing import StandardScaler


def searcher(who: str, p: float, k: int | None, smooth: bool) -> Callable:
    """From X and Y to the indices of the k nearest, or without a k to all the distances."""
    metric = {1: "cityblock", 2: "euclidean", math.inf: "chebyshev"}.get(p, "minkowski")
    if who == "lpq":
        import lpq

        d = lpq.Lp(p, "quasi" if smooth else "exact", root=True)
        return lambda X, Y: lpq.nearest(X, Y, d, k=k)[1] if k else lpq.pairwise(X, Y, d)
    if who == "faiss":
        import faiss

        kind = {1: faiss.METRIC_L1, 2: faiss.METRIC_L2}[p]
        return lambda X, Y: faiss.knn(X, Y, k, metric=kind)[1]
    if who == "scikit-learn":
        from sklearn.neighbors import NearestNeighbors

        search = NearestNeighbors(n_neighbors=k, algorithm="brute", metric=metric, n_jobs=-1)
        return lambda X, Y: search.fit(Y).kneighbors(X)[1]
    if who == "torch":
        import torch

        def by_torch(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
            D = torch.cdist(torch.from_numpy(X), torch.from_numpy(Y), p=p)
            return D.topk(k, largest=False).indices.numpy()

        return by_torch
    from scipy.spatial.distance import cdist

    def by_scipy(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        D = cdist(X, Y, metric, **({"p": p} if metric == "minkowski" else {}))
        return D.argpartition(k - 1)[:, :k] if k else D

    return by_scipy


def search(
    who: str,
    shape: list[int],
    p: float,
    k: int | None,
    smooth: bool = False,
    dtype: str = "float32",
) -> Callable:
    random, function = np.random.default_rng(0), searcher(who, p, k, smooth)
    X, Y = (random.standard_normal((rows, shape[2]), dtype) for rows in shape[:2])
    return lambda: np.sort(function(X, Y)[:50]) if k else function(X, Y)[0]


def learner(who: str, prototypes: int, iterations: int | None) -> Callable:
    """What makes a new GMLVQ."""
    if who == "lpq":
        import lpq

        options = {} if iterations is None else {"max_iter": iterations}
        return lambda: lpq.GMLVQ(prototypes_per_class=prototypes, random_state=0, **options)
    if who == "prosemble":
        from prosemble.models import GMLVQ

        return lambda: GMLVQ(n_prototypes_per_class=prototypes)
    import sklvq

    options = {"prototype_n_per_class": prototypes, "random_state": 0}
    if who == "sklvq, fastest":
        steps = {"max_runs": 10, "k": 3, "step_size": np.array([0.1, 0.05])}
        options |= {"activation_type": "swish", "activation_params": {"beta": 2}}
        options |= {"solver_type": "waypoint-gradient-descent", "solver_params": steps}
    return lambda: sklvq.GMLVQ(**options)


def accuracy(model: object, X: np.ndarray, y: np.ndarray, train: slice, test: slice) -> float:
    scaler = StandardScaler().fit(X[train])
    model.fit(scaler.transform(X[train]), y[train])
    return 100 * float(np.mean(np.asarray(model.predict(scaler.transform(X[test]))) == y[test]))


def coded(folder: str, name: str) -> tuple[np.ndarray, np.ndarray]:
    """prosemble takes no other labels than 0, 1, 2 and so on."""
    X, y = load(Path(folder), name)
    return X, np.unique(y, return_inverse=True)[1]


def ten_sets(who: str, folder: str, iterations: int | None = None) -> Callable:
    make, tables = learner(who, 1, iterations), [coded(folder, name) for name in TEN_SETS]
    folds = [(X, y, *fold) for X, y in tables for fold in FOLDS.split(X, y)]
    return lambda: np.mean([accuracy(make(), *fold) for fold in folds])


def letter(who: str, folder: str, iterations: int | None = None) -> Callable:
    make, table = learner(who, 5, iterations), coded(folder, "letter")
    return lambda: accuracy(make(), *table, slice(16000), slice(16000, None))


def timed(call: Callable, seconds: float) -> dict[str, object]:
    """At least one call, and more until those seconds are up."""
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        outcome = call()
        times.append(time.perf_counter() - start)
    return {"times": times, "outcome": np.asarray(outcome).tolist()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job = json.loads(sys.argv[1])
    call = {"search": search, "ten_sets": ten_sets, "letter": letter}[job.pop("kind")](**job)
    for line in sys.stdin:
        print(json.dumps(timed(call, float(line))), flush=True)
