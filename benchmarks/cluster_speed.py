"""Time one long search on one Dask worker and on two, each a one-thread process on loopback.

python benchmarks/cluster_speed.py
"""

import time

import numpy as np
from distributed import Client, LocalCluster
from sklearn.datasets import make_classification

import evoforest

POPULATION, GENERATIONS = 40, 3
X, y = make_classification(2000, 20, n_informative=8, flip_y=0.05, random_state=0)


def search(population_size, generations):
    model = evoforest.RFGAClassifier.as_published(
        population_size=population_size, generations=generations, random_state=0
    )
    return model.fit(X, y).predict_proba(X)


def timed(n_workers):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=n_workers, **options) as workers,
        Client(workers) as client,
        evoforest.cluster(client),
    ):
        search(8, 1)  # Workers import the library and load its kernels.
        start = time.perf_counter()
        probabilities = search(POPULATION, GENERATIONS)
        return time.perf_counter() - start, probabilities


if __name__ == "__main__":
    (one, first), (two, second) = timed(1), timed(2)
    print(f"one worker {one:.1f} s, two workers {two:.1f} s: {one / two:.2f} times as fast")
    print("identical predictions:", np.array_equal(first, second))
