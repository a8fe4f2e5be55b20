"""The data sets and the folds that the benchmarks share. See docs/benchmarks.md."""

import argparse
import ctypes
import re
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
TEN_SETS = ["iris", "wine", "breast_cancer", "digits", "sonar"]
TEN_SETS += ["ionosphere", "vehicle", "glass", "vowel", "pima"]


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds NAME.csv or NAME.csv.gz for each set")
    return parser.parse_args().folder


def is_installed(peer: str) -> bool:
    """A peer that is missing is left out, with a word."""
    if not (found := find_spec(peer) is not None):
        print(f"{peer} is not installed, and is left out.")
    return found


def load(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    paths = sorted(folder.glob(f"{name}.csv*"))
    if not paths:
        raise SystemExit(f"{folder} has no {name}.csv. docs/benchmarks.md lists the data sets.")
    table = pd.read_csv(paths[0])
    return table.drop(columns="label").to_numpy(float), table["label"].to_numpy()


def raw_table(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """As `pandas.read_csv` gives it, and its labels."""
    X = pd.read_csv(path)
    return X, X.pop("label").to_numpy()


def raw_folds(y: np.ndarray, is_quantity: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    kind = KFold if is_quantity else StratifiedKFold
    return list(kind(3, shuffle=True, random_state=0).split(y, y))


def prepared(X: pd.DataFrame, model: Any) -> Any:
    """A peer behind one-hot columns, medians for gaps, and z-scores."""
    numbers = [column for column in X if X[column].dtype.kind in "fiub"]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    steps = (one_hot, list(X.columns.difference(numbers))), (scaled, numbers)
    return make_pipeline(make_column_transformer(*steps), model)


def with_spikes(X: np.ndarray) -> np.ndarray:
    """z-scores, with ±10 added to one cell in twenty."""
    random = np.random.default_rng(0)
    hit = random.random(X.shape) < 0.05
    return scale(X) + hit * random.choice([-10.0, 10.0], X.shape)


def accuracy(model: object, X: np.ndarray, y: np.ndarray, folds: object = FOLDS) -> float:
    """The mean over the folds, in per cent."""
    return 100 * cross_val_score(model, X, y, cv=folds, error_score="raise").mean()


class Report:
    """Prints a Markdown table row by row, and remembers whether a target was missed."""

    def __init__(self) -> None:
        self.missed = False

    def head(self, *titles: str) -> None:
        print()
        self.row(*titles)
        print("|---" * len(titles) + "|")

    def row(self, *cells: object) -> None:
        texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("|", " | ".join(texts), "|", flush=True)

    def at_most(self, target: float | None, value: float) -> str:
        return "" if target is None else self.verdict(target, value <= target)

    def verdict(self, target: object, met: bool) -> str:
        self.missed |= not met
        return f"{target}{'' if met else ', MISSED'}"

    def at_least(self, target: float | None, value: float) -> str:
        return "" if target is None else self.verdict(target, value >= target)


def in_turns(*calls: Callable[[], object], rounds: int = 11) -> list[float]:
    """The median seconds of each after a first call. A busy spell slows them alike."""
    times = [[timeit.timeit(call, number=1) for call in calls] for _ in range(rounds + 1)]
    return np.median(times[1:], axis=0).tolist()


@contextmanager
def peak_memory() -> Iterator[list[int]]:
    """A list that afterwards holds the most bytes by which the process grew. Linux only."""

    def status(field: str) -> int:
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)  # or memory that was freed earlier would hide the growth
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, found = status("VmRSS"), []
    yield found
    found.append(status("VmHWM") - before)
