"""How the forest scales with threads, rows, columns and classes.

    python benchmarks/scaling.py threads --out threads.csv
    python benchmarks/scaling.py sizes --out sizes.csv

`threads` needs an idle machine. `sizes` also fits scikit-learn's forest, and needs Linux.
"""

import argparse
import multiprocessing
import resource
from functools import partial
from pathlib import Path

from forests import Ledger, fastest, make_forest, synthetic

THREADED = {"small": (1_000, 20, 500), "large": (100_000, 50, 40)}
"""Rows, columns and trees."""
PREDICTED_ROWS = 100_000

SIZES = {
    "base": (5_000, 20, 2),
    "rows x 10": (50_000, 20, 2),
    "columns x 10": (5_000, 200, 2),
    "classes x 10": (5_000, 20, 20),
    "classes x 50": (5_000, 20, 100),
}
SIZE_TREES = 100


def time_threads(path):
    ledger = Ledger(path, ["table", "threads"])
    for name, (n_rows, n_columns, n_trees) in THREADED.items():
        (X, y), new = synthetic(n_rows, n_columns), synthetic(PREDICTED_ROWS, n_columns, seed=1)[0]
        for threads in 1, 2:
            if (name, threads) not in ledger:
                forest = make_forest("evoforest", n_trees, threads)
                work = {"fit": partial(forest.fit, X, y), "predict": partial(forest.predict, new)}
                seconds = {step: fastest(call, threads, 2) for step, call in work.items()}
                ledger.add((name, threads), seconds)
    seconds = ledger.read().set_index(["threads", "table"])
    gains = seconds.loc[1] / seconds.loc[2]
    return seconds.loc[1].join(gains.add_suffix(", gain from 2 threads"))


def measure_fit(library, shape):
    """Seconds, and the megabytes that fitting adds to the peak of a fresh process."""
    X, y = synthetic(*shape)
    make_forest(library, 2, 1).fit(X[:100], y[:100] % 2)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds = fastest(partial(make_forest(library, SIZE_TREES, 1).fit, X, y), 1, budget=1e-9)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return {"seconds": seconds, "megabytes": added / 1024}


def time_sizes(path):
    ledger = Ledger(path, ["size", "library"])
    for library in "evoforest", "scikit-learn":
        make_forest(library, 2, 1).fit(*synthetic(100, 10))
        for name, shape in SIZES.items():
            if (name, library) not in ledger:
                with multiprocessing.get_context("fork").Pool(1) as pool:
                    ledger.add((name, library), pool.apply(measure_fit, (library, shape)))
    return ledger.read().pivot(index="size", columns="library").loc[list(SIZES)]


def main():
    parts = {"threads": time_threads, "sizes": time_sizes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--out", type=Path, required=True, help="results; a later run resumes it")
    options = parser.parse_args()
    print(parts[options.part](options.out).to_string(float_format="%.3g"))


if __name__ == "__main__":
    main()
