"""Times one job on a file of readings: status_table.py JOB FILE. Prints the seconds; imports are not timed."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import polars as pl
import polars.selectors as cs


def train(rows: Any) -> Any:
    """Scales, and chooses k from 2 to 8 by silhouette on a sample. It learns no bands."""
    from sklearn.metrics import silhouette_score
    from sklearnex.cluster import KMeans

    def job() -> Any:
        scaled = (rows - rows.mean(axis=0)) / rows.std(axis=0)
        models = [KMeans(k, n_init=10, random_state=0).fit(scaled) for k in range(2, 9)]
        return max(models, key=lambda model: silhouette_score(scaled, model.labels_, sample_size=2000))

    return job


def classify(rows: Any) -> Any:
    from sklearnex.cluster import KMeans

    mean, deviation = rows.mean(axis=0), rows.std(axis=0)
    model = KMeans(4, n_init=1, random_state=0).fit((rows - mean) / deviation)
    return lambda: model.predict((rows - mean) / deviation)


def write(table: Any, path: str) -> None:
    table.write_csv(path)
    os.remove(path)


def prepare(name: str, path: str) -> Callable[[], Any]:
    if name == "read_json":
        return lambda: pl.read_ndjson(path)
    table = pl.read_csv(path, try_parse_dates=True)
    metrics = table.drop("device", "firmware", "time")
    numbers = cs.numeric() - cs.by_name("device")
    spreads = [numbers.min().name.suffix("_min"), numbers.mean().name.suffix("_mean"), numbers.max()]
    if name in ("train", "classify"):
        job: Callable[[], Any] = (train if name == "train" else classify)(metrics.drop("uptime").to_numpy(order="c"))
        return job
    jobs: dict[str, Callable[[], Any]] = {
        "read": lambda: pl.read_csv(path, try_parse_dates=True),
        "write": lambda: write(table, f"{path}.peer"),
        "summary": lambda: table.group_by("device").agg(pl.len(), *spreads),
        "correlation": metrics.corr,
        "by_device": lambda: table.partition_by("device"),
    }
    return jobs[name]


def main() -> None:
    job = prepare(sys.argv[1], sys.argv[2])
    times: list[float] = []
    while sum(times) < 0.15:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    print(json.dumps(statistics.median_low(times)))


if __name__ == "__main__":
    main()
