"""lpq beside its fastest peers: the same data and threads, each in an environment of its own.

The environments are made in build/peers on the first run.
"""

import json
import math
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack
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
STEPS = 1, 2, 5, 100
PROTOTYPES = 20000, 64, 256
LEARNERS = {"sklvq": 20, "sklvq, fastest": 2, "prosemble": 20}
ROUNDS, PATIENCE = 5, {"search": 2, "ten_sets": 30, "letter": 20}  # turns end after these seconds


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


def race(kind: str, jobs: list[dict]) -> list[Timing]:
    """The jobs take turns, so that a busy spell of the machine slows them all."""
    threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(os.cpu_count()))}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def turn(process: subprocess.Popen, seconds: float) -> dict:
        print(seconds, file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    with ExitStack() as stack:
        running = []
        for job in jobs:
            home = "search" if kind == "search" else job["who"].partition(",")[0]
            python = sys.executable if job["who"] == "lpq" else python_of(home)
            command = [python, HERE / "contenders.py", json.dumps({"kind": kind, **job})]
            process = stack.enter_context(
                subprocess.Popen(command, env=os.environ | threads, **pipes)
            )
            first = turn(process, 0)
            running.append((process, Timing(first["times"][0], [], first["outcome"])))
        for _ in range(ROUNDS):
            for process, timing in running:
                if sum(timing.warm) < PATIENCE[kind]:
                    timing.warm.extend(turn(process, 0.15)["times"])
    return [timing for _, timing in running]


def searches(report: Report, title: str, peers: list[str], cases: list[dict]) -> None:
    """A case is a job, with lpq's "target" against the best of the peers that count."""
    report.head(title, "k", "lpq", *peers, "times as fast", "target")
    for case in cases:
        target, counted = case.pop("target", None), case.pop("counted", peers)
        own, *timings = race("search", [{"who": who, **case} for who in ["lpq", *peers]])
        others = dict(zip(peers, timings, strict=True))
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
    cases.append({"shape": (1, 100_000, 256), "p": 1, "k": 10, "target": 1})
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
    jobs = [{"who": "lpq"}, {"who": "lpq", "iterations": 30}, *({"who": who} for who in LEARNERS)]
    own, short, *others = race("ten_sets", [{"folder": folder, **job} for job in jobs])
    titles = "`GMLVQ()` is faster by", "target", "with `max_iter=30`"
    report.head("ten sets", "seconds", "accuracy", *titles)
    report.row("`GMLVQ()`", own.text(), own.outcome, "", "", "")
    report.row("`GMLVQ(max_iter=30)`", short.text(), short.outcome, "", "", "")
    for (peer, target), other in zip(LEARNERS.items(), others, strict=True):
        ratio = other.median / own.median
        verdict = report.verdict(target, ratio >= target and own.outcome > other.outcome)
        report.row(peer, other.text(), other.outcome, ratio, verdict, other.median / short.median)


def letter(report: Report, folder: str) -> None:
    """Each peer's final accuracy is held against lpq's first fit that matches it."""
    jobs = [{"who": "lpq", "iterations": n} for n in STEPS] + [{"who": who} for who in LEARNERS]
    timings = race("letter", [{"folder": folder, **job} for job in jobs])
    own, others = timings[: len(STEPS)], timings[len(STEPS) :]
    report.head("letter", "seconds", "accuracy", "lpq matches it faster by", "target")
    for count, timing in zip(STEPS, own, strict=True):
        report.row(f"`max_iter={count}`", timing.text(), timing.outcome, "", "")
    for peer, other in zip(LEARNERS, others, strict=True):
        times = (timing.median for timing in own if timing.outcome >= other.outcome)
        ratio = other.median / next(times, math.inf)
        report.row(peer, other.text(), other.outcome, ratio, report.at_least(10, ratio))


if __name__ == "__main__":
    folder, report = str(data_folder(__doc__)), Report()
    print("Each time is the warm median (range; first call). Searches are in milliseconds.")
    all_searches(report)
    ten_sets(report, folder)
    letter(report, folder)
    sys.exit(report.missed)
