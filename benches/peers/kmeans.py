"""Runs the Python K-Means peers: reads one JSON request a line, and answers each with its time and centroids."""

import json
import sys
import time
from typing import Any

import faiss
import numpy as np
from sklearn.cluster import KMeans as ScikitKMeans
from sklearnex.cluster import KMeans as IntelKMeans

Matrix = np.ndarray[Any, Any]


def fit_faiss(rows: Matrix, k: int, start: Matrix | None, seed: int) -> Matrix:
    # faiss trains on a sample unless its cap on points is lifted.
    runs, iterations = (10, 25) if start is None else (1, 20)
    model = faiss.Kmeans(
        rows.shape[1],
        k,
        niter=iterations,
        nredo=runs,
        seed=seed,
        max_points_per_centroid=len(rows),
        min_points_per_centroid=1,
    )
    model.train(rows, init_centroids=start)
    return np.asarray(model.centroids)


def fit(peer: str, rows: Matrix, k: int, start: Matrix | None, seed: int) -> Matrix:
    if peer == "faiss":
        return fit_faiss(rows, k, start, seed)
    estimator = {"scikit-learn": ScikitKMeans, "intelex": IntelKMeans}[peer]
    if start is None:
        model = estimator(k, n_init=10, random_state=seed)
    else:
        model = estimator(k, init=start, n_init=1, max_iter=20, tol=0)
    return np.asarray(model.fit(rows).cluster_centers_)


def main() -> None:
    loaded: tuple[str, Matrix] | None = None
    for line in sys.stdin:
        request = json.loads(line)
        if loaded is None or loaded[0] != request["file"]:
            loaded = request["file"], np.fromfile(request["file"], request["dtype"]).reshape(-1, request["columns"])
        rows = loaded[1]
        start = None if request["start"] is None else rows[request["start"]]
        began = time.perf_counter()
        centroids = fit(request["peer"], rows, request["k"], start, request["seed"])
        seconds = time.perf_counter() - began
        print(json.dumps({"seconds": seconds, "centroids": centroids.ravel().tolist()}), flush=True)


if __name__ == "__main__":
    main()
