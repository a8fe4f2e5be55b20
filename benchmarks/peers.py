"""lpq beside its fastest peers: the same data and threads, each in an environment of its own.

The environments are made in build/peers on the first run.
"""

import json
import math
import os
import statistics
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from protocols import Report, data_folder

HERE = Path(__file__).parent
PACKAGES = {
    "search": ["faiss-cpu", "torch==2.13.0", "scikit-learn", "pandas"],
    "sklvq": [
        "sklvq==0.1.2",
        "scikit-learn==1.5.2",
        "numpy==1.23.5",
        "scipy==1.15.3",
        "pandas<2.2",
    ],
    "prosemble": ["prosemble[jax]==2.4.0", "scikit-learn", "pandas"],
}
SHAPES = [(10000, 10000, 16), (2000, 4000, 256), (500, 2000, 2000)]
PROTOTYPES = 20000, 64, 256
LEARNERS = {"sklvq": 20, "sklvq, fastest": 2, "prosemble": 20}


class Timing(NamedTuple):
    first: float
    warm: list[float]
    outcome: object

    @property
    def median(self) -> float:
        return statistics.median(self.warm)

    def text(self, unit: float = 1) -> str:
        times = self.median, min(self.warm), max(self.warm), self.first
        return "{:g} ({:g}–{:g}; {:g})".format(*(float(f"{unit * t:.3g}") for t in times))


@cache
def python_of(name: str) -> Path:
    folder = HERE.parent / "build/peers" / name
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [folder / "bin/python", "-m", "pip", "install", "-q", *PACKAGES[name]]
    subprocess.run(install, check=True)
    return folder / "bin/python"


def run(kind: str, who: str, **job: object) -> Timing:
    home = "search" if kind == "search" else who.partition(",")[0]
    python = sys.executable if who == "lpq" else python_of(home)
    command = [python, HERE / "contenders.py", json.dumps({"kind": kind, "who": who, **job})]
    threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(os.cpu_count()))}
    printed = subprocess.run(command, env=os.environ | threads, check=True, stdout=subprocess.PIPE)
    return Timing(**json.loads(printed.stdout.splitlines()[-1]))


def searches(report: Report, title: str, peers: list[str], cases: list[dict]) -> None:
    """A case is a job, with lpq's "target" against the best of the peers that count."""
    report.head(title, "k", "lpq", *peers, "times as fast", "target")
    for case in cases:
        target, counted = case.pop("target", None), case.pop("counted", peers)
        own = run("search", "lpq", **case)
        others = {peer: run("search", peer, **case) for peer in peers}
        for peer, timing in others.items():
            if not case.get("smooth") and np.mean(np.equal(own.outcome, timing.outcome)) < 0.98:
                raise SystemExit(f"lpq and {peer} find different neighbours in {case}.")
        ratio = min(others[peer].median for peer in counted) / own.median
        shape = " × ".join(map(str, case["shape"])) + (", float64" if "dtype" in case else "")
        times = (timing.text(1e3) for timing in (own, *others.values()))
        report.row(shape, case["k"] or "all", *times, ratio, report.at_least(target, ratio))


def all_searches(report: Report) -> None:
    cases = [
        {"shape": s, "p": 1, "k": k, "target": 2} for s in [*SHAPES, PROTOTYPES] for k in (1, 10)
    ]
    cases.append({"shape": (1, 100_000, 256), "p": 1, "k": 10})
    searches(report, "exact l_1", ["faiss", "scikit-learn", "torch"], cases)
    l2 = {"p": 2, "k": 10, "target": 1, "counted": ["scikit-learn"]}
    searches(report, "l_2", ["scikit-learn", "faiss"], [{"shape": s, **l2} for s in SHAPES])
    double = [{"shape": shape, "dtype": "float64", **l2} for shape in SHAPES]
    searches(report, "l_2", ["scikit-learn"], double)
    for title, p, target in ("exact l_1.5", 1.5, 20), ("exact l_∞", math.inf, 5):
        shapes = [(rows // 10, *rest) for rows, *rest in SHAPES]
        searches(
            report,
            title,
            ["SciPy"],
            [{"shape": s, "p": p, "k": 10, "target": target} for s in shapes],
        )
    smooth = {"shape": PROTOTYPES, "p": 1, "smooth": True}
    searches(report, "smooth l_1, against exact", ["SciPy"], [smooth | {"k": None, "target": 5}])
    cases = [smooth | {"k": k, "target": 1} for k in (1, 10)]
    searches(report, "smooth l_1, against exact", ["faiss"], cases)


def ten_sets(report: Report, folder: str) -> None:
    report.head("ten sets", "seconds", "accuracy", "`GMLVQ()` is faster by", "target")
    own = run("ten_sets", "lpq", folder=folder)
    report.row("`GMLVQ()`", own.text(), own.outcome, "", "")
    short = run("ten_sets", "lpq", folder=folder, iterations=30)
    report.row("`GMLVQ(max_iter=30)`", short.text(), short.outcome, "", "")
    for peer, target in LEARNERS.items():
        other = run("ten_sets", peer, folder=folder)
        ratio = other.median / own.median
        verdict = report.verdict(target, ratio >= target and own.outcome > other.outcome)
        report.row(peer, other.text(), other.outcome, ratio, verdict)


def letter(report: Report, folder: str) -> None:
    own = cache(lambda iterations: run("letter", "lpq", folder=folder, iterations=iterations))
    titles = "lpq's iterations to match", "seconds", "accuracy", "times as fast", "target"
    report.head("letter", "seconds", "accuracy", *titles)
    for peer in LEARNERS:
        other = run("letter", peer, folder=folder)
        count = next((n for n in (1, 2, 3, 5, 10, 30) if own(n).outcome >= other.outcome), 100)
        ratio, found = other.median / own(count).median, own(count)
        verdict = report.verdict(10, ratio >= 10 and found.outcome >= other.outcome)
        cells = other.text(), other.outcome, count, found.text(), found.outcome, ratio, verdict
        report.row(peer, *cells)
    report.row("lpq, to its end", own(100).text(), own(100).outcome, *[""] * 5)


if __name__ == "__main__":
    folder, report = str(data_folder(__doc__)), Report()
    print("Each time is the warm median (range; first call). Searches are in milliseconds.")
    all_searches(report)
    ten_sets(report, folder)
    letter(report, folder)
    sys.exit(report.missed)
