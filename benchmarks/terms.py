"""Dissimilarities from a term, beside exact l_1 and `jax.jit`. It needs JAX and the plugins."""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from protocols import Report, in_turns
from speed import FEATURES, PROTOTYPES, ROWS

import lpq


def jensen_shannon(x: jax.Array, w: jax.Array) -> jax.Array:
    return (x * jnp.log(2 * x / (x + w)) + w * jnp.log(2 * w / (x + w))) / 2


def huber(x: jax.Array, w: jax.Array) -> jax.Array:
    return jnp.where(abs(x - w) <= 1, (x - w) ** 2 / 2, abs(x - w) - 0.5)


CASES = {
    "Canberra": ("canberra", lambda x, w: abs(x - w) / (x + w), 3),
    "Huber": ("huber", huber, 3),
    "Cauchy": (
        lpq.from_term(lambda x, w: np.log1p((x - w) ** 2)),
        lambda x, w: jnp.log1p((x - w) ** 2),
        6,
    ),
    "Jensen–Shannon": ("jensen_shannon", jensen_shannon, 15),
}


def jitted(term: Callable, X: np.ndarray, Y: np.ndarray) -> Callable[[], jax.Array]:
    total, x, y = jax.jit(lambda x, y: term(x[:, None], y).sum(axis=-1)), *map(jnp.asarray, (X, Y))
    return lambda: total(x, y).block_until_ready()


def distances(report: Report, X: np.ndarray, Y: np.ndarray) -> None:
    titles = "ms", "times exact l_1", "target", "times as fast as JAX", "target", "first call, s"
    report.head("`pairwise`", *titles)
    exact = partial(lpq.pairwise, X, Y, "manhattan")
    exact()
    for name, (d, term, target) in CASES.items():
        ours, theirs = partial(lpq.pairwise, X, Y, d), jitted(term, X, Y)
        start = time.perf_counter()
        found, first = ours(), time.perf_counter() - start
        own, l1 = in_turns(ours, exact, rounds=31)
        (peer,) = in_turns(theirs)  # apart, since it frees its memory while the next one runs
        np.testing.assert_allclose(found, theirs(), 1e-3)
        time.sleep(1)
        against_l1 = own / l1, report.at_most(target, own / l1)
        report.row(name, 1e3 * own, *against_l1, peer / own, report.at_least(1, peer / own), first)


def fits(report: Report, X: np.ndarray) -> None:
    y = np.arange(len(X)) % 10
    X = X + (np.arange(X.shape[1]) % 10 == y[:, None]).astype(X.dtype) / 4
    options = {"prototypes_per_class": 2, "max_iter": 30, "tol": 0, "random_state": 0}
    models = lpq.GRLVQ(dissimilarity="huber", **options), lpq.GRLVQ(p=1, **options)
    own, l1 = in_turns(*(partial(model.fit, X, y) for model in models), rounds=3)
    report.head("`GRLVQ`, 20 prototypes, 30 iterations", "seconds", "times p = 1", "target")
    report.row("Huber", own, own / l1, report.at_most(2, own / l1))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    random, report = np.random.default_rng(0), Report()
    X, Y = (random.uniform(0.1, 3, (n, FEATURES)).astype(np.float32) for n in (ROWS, PROTOTYPES))
    distances(report, X, Y)
    fits(report, X)
    sys.exit(report.missed)
