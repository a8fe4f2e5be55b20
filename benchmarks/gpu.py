"""Run the tests on CuPy, then time the CUDA kernels. Needs a GPU, CuPy and PyTorch for CUDA."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import cupy
import numpy as np
import torch
from front_doors import mixed_table
from protocols import Report, is_installed
from sklearn.metrics import log_loss

import lpq
from lpq._arrays import to_host
from lpq._estimators.objective import objective_of
from lpq._training.solvers.lbfgs import lbfgs

PAIRWISE = 100_000, 1024, 256
TRAINING = 1_000_000, 100, 128
CLASSES, ITERATIONS = 10, 20


def milliseconds(function: Callable[[], object], rounds: int) -> list[float]:
    """By the clock, until the card is idle. A first call compiles and checks the kernels."""
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        function()
        cupy.cuda.Device().synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return times[1:]


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):.1f} ({min(times):.1f}–{max(times):.1f})"


def time_pairwise(report: Report) -> None:
    (rows, others, n), random = PAIRWISE, np.random.default_rng(0)
    X, Y = (cupy.asarray(random.standard_normal((k, n), np.float32)) for k in (rows, others))
    tensors = torch.from_dlpack(X), torch.from_dlpack(Y)

    def array_code() -> object:
        with mock.patch("lpq._metrics.dispatch.fused_route", return_value=None):
            return lpq.pairwise(X, Y, lpq.Lp(1))

    print(f"\n`pairwise`, {rows} × {others} × {n}, float32")
    report.head("l_1", "median ms (range)", "against", "median ms (range)", "ratio", "target")
    for name, d, rival_name, rival, target in [
        ("exact", "manhattan", "`torch.cdist`", lambda: torch.cdist(*tensors, p=1), 3),
        ("smooth", lpq.Lp(1), "lpq's array API code", array_code, 10),
    ]:
        cupy.testing.assert_allclose(lpq.pairwise(X, Y, d), cupy.from_dlpack(rival()), rtol=1e-4)
        ours, theirs = milliseconds(lambda d=d: lpq.pairwise(X, Y, d), 11), milliseconds(rival, 3)
        ratio = statistics.median(theirs) / statistics.median(ours)
        verdict = report.at_least(target, ratio)
        report.row(name, spread(ours), rival_name, spread(theirs), ratio, verdict)


def time_training(report: Report, card: str) -> None:
    (rows, prototypes, n), random = TRAINING, np.random.default_rng(0)
    cluster = np.arange(rows) % prototypes
    centres = 0.3 * random.standard_normal((prototypes, n), np.float32)  # so that they overlap
    X = cupy.asarray(centres[cluster] + random.standard_normal((rows, n), np.float32))
    model = lpq.GMLVQ(p=1, prototypes_per_class=prototypes // CLASSES, random_state=0)
    steps = lbfgs(*objective_of(model, X, cluster % CLASSES, None))
    next(steps)
    times = milliseconds(lambda: next(steps), ITERATIONS)
    mean = statistics.mean(times)
    print(f"\n`GMLVQ(p=1)`, {rows} × {n}, {prototypes} prototypes, float32")
    report.head("", "mean ms", "median ms (range)", "target")
    target = report.verdict("under 30", mean < 30) if "H100" in card else "for an H100 only"
    report.row("an L-BFGS iteration, with its line search", mean, spread(times), target)


def time_front_door(report: Report) -> None:
    """From a frame on the host, as users have it, to a model on the card."""
    (X, y), (new, truth) = mixed_table(10**6), mixed_table(10**5, seed=1)
    on_card = lpq.convert(X, like=cupy.ones(1, np.float32))
    fits = {
        "`Classifier` on the card": lambda: lpq.Classifier().fit(on_card, y),
        "`Classifier` on the host": lambda: lpq.Classifier().fit(X, y),
    }
    levels = dict.fromkeys(X.filter(like="text"), "category")
    if is_installed("xgboost"):
        from xgboost import XGBClassifier

        peer, coded = XGBClassifier(device="cuda", enable_categorical=True), X.astype(levels)
        fits["XGBoost on the card"] = lambda: peer.fit(coded, y)
    report.head("1,000,000 × 30 mixed columns", "median ms (range)", "log loss")
    for name, fit in fits.items():
        P = to_host(fit().predict_proba(new.astype(levels)))
        report.row(name, spread(milliseconds(fit, 3)), f"{log_loss(truth, P):.4f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-tests", action="store_true", help="only time the kernels")
    failed = 0
    if not parser.parse_args().no_tests:
        options = ["-q", "-n", "4", "--backend", "cupy", "--backend", "cuda", "--everywhere"]
        root = Path(__file__).parents[1]
        failed = subprocess.call([sys.executable, "-m", "pytest", *options], cwd=root)
    card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    print(f"\n{card}, CuPy {cupy.__version__}, PyTorch {torch.__version__}")
    report = Report()
    time_pairwise(report)
    time_training(report, card)
    time_front_door(report)
    return failed or report.missed


if __name__ == "__main__":
    sys.exit(main())
