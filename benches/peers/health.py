"""scikit-learn's baselines for the health bench: reads a JSON list of jobs, and prints one result for each."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest

Floats = NDArray[np.float64]


def two_of_three(flags: NDArray[np.bool_]) -> list[bool]:
    """SKAB's vote: an alarm where two of the last three rows are flagged, and never on the first two."""
    votes = np.convolve(flags.astype(int), np.ones(3, dtype=int), mode="valid")
    return [False, False, *(bool(count >= 2) for count in votes)]


def alarms_by_row(train: Floats, test: Floats) -> list[list[bool]]:
    """Distance to the nearest of two centroids against its 99th percentile; and the forest as SKAB runs it."""
    mean, deviation = train.mean(axis=0), np.where(train.std(axis=0) == 0, 1, train.std(axis=0))
    clusters = KMeans(2, n_init=10, random_state=0).fit((train - mean) / deviation)
    trained, tested = (clusters.transform((rows - mean) / deviation).min(axis=1) for rows in (train, test))
    forest = IsolationForest(contamination=0.0005, random_state=0).fit(train)
    return [two_of_three(tested > np.percentile(trained, 99)), two_of_three(forest.predict(test) < 0)]


def failed_windows(train: Floats, windows: Floats) -> list[bool]:
    """A window fails if the forest's mean score is worse than that of 99% of the training windows."""
    length, width = windows.shape[1:]
    forest = IsolationForest(random_state=0).fit(train)
    trained, tested = (
        forest.score_samples(rows.reshape(-1, width)).reshape(-1, length).mean(axis=1) for rows in (train, windows)
    )
    return [bool(score < np.percentile(trained, 1)) for score in tested]


def main() -> None:
    warnings.filterwarnings("ignore", "Number of distinct clusters")  # One NAB file is constant.
    mode, path = sys.argv[1:]
    method = {"rows": alarms_by_row, "windows": failed_windows}[mode]
    jobs = json.loads(Path(path).read_text())
    json.dump([method(np.array(job["train"]), np.array(job["test"])) for job in jobs], sys.stdout)


if __name__ == "__main__":
    main()
