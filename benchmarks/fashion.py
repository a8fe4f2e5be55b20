"""p = 1 against p = 2 on Fashion-MNIST, clean and with salt-and-pepper noise."""

import argparse
import gzip
import time
import warnings
from pathlib import Path

import numpy as np
from protocols import Report, peak_memory

import lpq

NOISE = 0.2  # the share of the pixels that are set to black or white


def part(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    def read(kind: str, header: int) -> np.ndarray:
        packed = (folder / f"{name}-{kind}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 784) / np.float32(255), read("labels-idx1", 8)


def noisy(X: np.ndarray, seed: int) -> np.ndarray:
    draws = np.random.default_rng(seed).random(X.shape, np.float32)
    return np.where(draws < NOISE, draws < NOISE / 2, X)


def models(p: int) -> dict[str, object]:
    """Pixels share a unit. As z-scores, noise in the dark corners would drown all else."""
    options = {"p": p, "standardize": False, "prototypes_per_class": 10, "random_state": 0}
    return {
        "`GLVQ`": lpq.GLVQ(**options),
        "`GMLVQ(n_components=64)`": lpq.GMLVQ(n_components=64, **options),
        "`KNeighborsClassifier`": lpq.KNeighborsClassifier(p=p),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the four .gz files of the data set")
    folder, report = parser.parse_args().folder, Report()
    (X, y), (tests, truth) = part(folder, "train"), part(folder, "t10k")
    X_noisy, tests_noisy = noisy(X, 0), noisy(tests, 1)
    warnings.simplefilter("ignore")
    accuracies = "clean", "noisy test images", "all images noisy"
    report.head("model", "p", *accuracies, "fit, s", "predict, s", "extra MB")
    for name in models(1):
        for p in 1, 2:
            model = models(p)[name]
            model.fit(X[:2000], y[:2000]).predict(tests[:2000])  # compiles
            with peak_memory() as extra:
                start = time.perf_counter()
                model.fit(X, y)
                fitted = time.perf_counter()
                scores = [model.score(tests, truth)]
                times = fitted - start, f"{time.perf_counter() - fitted:.2f}"
            scores.append(model.score(tests_noisy, truth))
            scores.append(model.fit(X_noisy, y).score(tests_noisy, truth))
            report.row(name, p, *(100 * score for score in scores), *times, extra[0] // 10**6)
