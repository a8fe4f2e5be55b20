"""`Classifier` on Parquet files that the workers cannot hold, while one of those is killed."""

import logging
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import dask
import dask.dataframe as dd
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from front_doors import mixed_table
from protocols import Report, peak_memory
from sklearn.metrics import log_loss

import lpq

FILES, ROWS = 90, 50_000  # in each
WORKERS, LIMIT, KILLED_AFTER = 2, 700e6, 60  # bytes, and seconds


def table(rows: int, seed: int) -> pd.DataFrame:
    X, y = mixed_table(rows, seed=seed)
    return X.assign(day=pd.Timestamp("2020") + pd.to_timedelta(X.index % 997, "D"), label=y)


def main(folder: Path) -> bool:
    report, size, test = Report(), 0, table(500_000, FILES)
    for seed in range(FILES):
        (part := table(ROWS, seed)).to_parquet(folder / f"{seed}.parquet", index=False)
        size += part.memory_usage(deep=True).sum()
    print(
        f"{FILES * ROWS:,} × 31 take {size / 1e9:.2f} GB. Workers have {WORKERS * LIMIT / 1e9} GB."
    )
    report.head("fit", "seconds", "client's growth, MB", "log loss")

    def loss(name: str, frame: pd.DataFrame) -> float:
        start = time.perf_counter()
        with peak_memory() as extra:
            model = lpq.Classifier().fit(frame.drop(columns="label"), frame["label"])
        seconds, found = (
            time.perf_counter() - start,
            log_loss(test["label"], model.predict_proba(test)),
        )
        report.row(name, seconds, extra[0] // 10**6, f"{found:.4f}")
        return found

    options = {"threads_per_worker": 1, "memory_limit": LIMIT, "dashboard_address": None}
    options["silence_logs"] = logging.ERROR
    # A worker's libraries alone come near the share at which Dask would pause it for good.
    dask.config.set({"distributed.worker.memory.pause": False})
    with LocalCluster(n_workers=WORKERS, host="127.0.0.1", **options) as cluster, Client(cluster):
        killer = threading.Timer(KILLED_AFTER, psutil.Process(cluster.workers[0].pid).kill)
        killer.start()
        ratio = loss("on the cluster", dd.read_parquet(folder))
        was_killed = not killer.is_alive()
        killer.cancel()
    ratio /= loss("in memory", pd.read_parquet(folder))
    print(f"\nA worker was killed: {report.verdict('yes', was_killed)}.", end=" ")
    print(f"The losses' ratio is {ratio:.4f}, with the target {report.at_most(1.01, ratio)}.")
    return report.missed


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
