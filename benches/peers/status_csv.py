"""Times a CSV file to eight centroids: status_csv.py pandas|polars FILE RUNS. Imports are not timed."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

METRICS = ["free_heap", "rssi", "fs_used", "max_loop_wdt_cnt"]


def tools(peer: str) -> tuple[Callable[[str], Any], Any]:
    """The reader and the estimator. Each reads only the metrics, which is its fastest way."""
    if peer == "pandas":
        import pandas as pd
        from sklearn.cluster import KMeans

        return lambda path: pd.read_csv(path, usecols=METRICS).to_numpy("float64"), KMeans
    import polars as pl
    from sklearnex.cluster import KMeans as IntelKMeans

    return lambda path: pl.read_csv(path, columns=METRICS).cast(pl.Float64).to_numpy(order="c"), IntelKMeans


def main() -> None:
    read, estimator = tools(sys.argv[1])
    reads, totals, inertia = [], [], 0.0
    for seed in range(int(sys.argv[3])):
        began = time.perf_counter()
        rows = read(sys.argv[2])
        reads.append(time.perf_counter() - began)
        inertia = float(estimator(8, n_init=10, random_state=seed).fit(rows).inertia_)
        totals.append(time.perf_counter() - began)
    print(json.dumps({"read": statistics.median(reads), "total": statistics.median(totals), "inertia": inertia}))


if __name__ == "__main__":
    main()
