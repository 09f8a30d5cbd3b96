"""Time forest fitting beside scikit-learn, scikit-learn-intelex, YDF and R's randomForest.

    python benchmarks/forest_speed.py DATA_FOLDER --out fits.csv

Each finished fit is added to the CSV file, and a later run skips what the file already holds.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from forests import SUBCLASSES, decomposed, fit_in_r, make_forest, numeric_split, synthetic, timed
from suites import table_names

LIBRARIES = ("evoforest", "intelex", "scikit-learn", "ydf", "r")
SMALL_TREES = 500
LARGE_TREES = {
    "adult": 100,
    "shuttle": 100,
    "leukemia-golub": 500,
    "100000x50": 20,
    "1000000x20": 8,
}
KEY = ["table", "labels", "trees", "threads", "library"]
REPEAT_SECONDS = 0.3
"""A fit is repeated until this much time has passed, and the fastest counts."""


def measure(library, n_trees, options, X, y, X_test):
    """Test predictions, wall-clock seconds and CPU seconds."""
    if library == "r":
        return fit_in_r(options.rscript, n_trees, X, y, X_test)
    runs = []
    while sum(wall for wall, _ in runs) < REPEAT_SECONDS:
        forest = make_forest(library, n_trees, options.threads)
        runs.append(timed(lambda forest=forest: forest.fit(X, y))[1:])
    return forest.predict(X_test), *np.min(runs, axis=0)


def cases(options):
    """Table, kind of labels and number of trees."""
    small = [
        (name, labels, SMALL_TREES)
        for name in table_names(options.folder)
        for labels in ("plain", "decomposed")
    ]
    large = [(name, "plain", n_trees) for name, n_trees in LARGE_TREES.items()]
    return [case for case in small + large if not options.tables or case[0] in options.tables]


def run(options):
    done = set()
    if options.out.exists():
        done = set(pd.read_csv(options.out)[KEY].itertuples(index=False, name=None))
    for library in set(options.libraries) - {"r"}:
        make_forest(library, 2, options.threads).fit(*synthetic(100, 10))
    for name, labels, n_trees in cases(options):
        keys = [(name, labels, n_trees, options.threads, each) for each in options.libraries]
        if not (keys := [key for key in keys if key not in done]):
            continue
        max_rows = None if name in LARGE_TREES else 3000
        X, X_test, y, y_test = numeric_split(options.folder, name, max_rows)
        per_class = SUBCLASSES if labels == "decomposed" else 1
        y = decomposed(X, y) if labels == "decomposed" else y
        for key in keys:
            predicted, wall, cpu = measure(key[-1], n_trees, options, X, y, X_test)
            accuracy = np.mean(predicted // per_class == y_test)
            row = pd.DataFrame(
                [[*key, wall, cpu, accuracy]], None, [*KEY, "wall", "cpu", "accuracy"]
            )
            row.to_csv(options.out, mode="a", header=not options.out.exists(), index=False)


def report(options):
    fits = pd.read_csv(options.out).query("threads == @options.threads")
    # CPU time tolerates a busy machine, but only says how long one thread takes.
    clock = "cpu" if options.threads == 1 else "wall"
    seconds, accuracy = (
        fits.pivot(index=["labels", "table", "trees"], columns="library", values=column)
        for column in (clock, "accuracy")
    )
    ratios = seconds.drop(columns="evoforest").div(seconds["evoforest"], axis=0)
    ratios["fastest peer"] = ratios.min(axis=1)
    is_large = seconds.index.get_level_values("table").isin(LARGE_TREES)
    print(
        f"Our {clock} seconds on {options.threads} thread(s), and how many times longer peers take"
    )
    print(seconds[["evoforest"]].round(4).join(ratios.round(1)).to_string())
    print("\nGeometric mean over the small tables")
    print(np.exp(np.log(ratios[~is_large]).groupby("labels").mean()).round(1).to_string())
    print("\nLowest ratio among the small tables")
    print(ratios[~is_large].groupby("labels").min().round(1).to_string())
    print("\nTest accuracy in %: the mean of the small tables, then each large one")
    print((100 * accuracy[~is_large]).groupby("labels").mean().round(2).to_string())
    print((100 * accuracy[is_large]).round(2).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the papers' tables, with manifest.csv")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--tables", nargs="+", help="only these; all by default")
    parser.add_argument("--threads", type=int, default=1, help="R always uses one")
    parser.add_argument("--rscript", default="Rscript")
    options = parser.parse_args()
    run(options)
    report(options)


if __name__ == "__main__":
    main()
