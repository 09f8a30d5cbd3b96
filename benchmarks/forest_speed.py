"""Time forest fitting beside scikit-learn, scikit-learn-intelex, YDF and R's randomForest.

    python benchmarks/forest_speed.py DATA_FOLDER --out fits.csv

Small tables get 500 trees on their standard split, with plain labels and with five k-means
subclasses per class. R always runs on one thread, and is left out on the synthetic tables.
The entry "unchecked" is our forest with `groups=False`, which like the peers looks for no patients.

Unless `--full` is given, the three slow peers grow one tree and a tenth of the trees, their time
is the straight line through those two, and their accuracy is left out.
"""

from functools import partial

import numpy as np
from forests import (
    SUBCLASSES,
    SYNTHETIC,
    Ledger,
    decomposed,
    fastest,
    fit_in_r,
    make_forest,
    numeric_split,
    parser_for,
    ratio_table,
    synthetic,
)
from suites import table_names

LIBRARIES = ("evoforest", "unchecked", "intelex", "scikit-learn", "ydf", "r")
SLOW = ("scikit-learn", "ydf", "r")
SMALL_TREES = 500
LARGE_TREES = {"adult": 50, "shuttle": 100, "leukemia-golub": 500, "100000x50": 20, "1000000x20": 8}
CASE = ["labels", "table", "trees"]


def time_fits(library, sizes, options, X, y, X_test):
    """The last forest's test predictions, and seconds for a forest of each size."""
    if library == "r":
        return fit_in_r(options.rscript, sizes, X, y, X_test)
    forests = [make_forest(library, n_trees, options.threads) for n_trees in sizes]
    budget = 0.03 if library in SLOW else 0.2
    given = {"groups": False} if library == "unchecked" else {}
    fits = [partial(forest.fit, X, y, **given) for forest in forests]
    seconds = [fastest(fit, options.threads, budget) for fit in fits]
    return forests[-1].predict(X_test), seconds


def measure(library, n_trees, options, *data):
    """Test predictions, or None for an extrapolated fit; and seconds."""
    if options.full or library not in SLOW:
        predicted, (seconds,) = time_fits(library, [n_trees], options, *data)
        return predicted, seconds
    few = max(2, n_trees // 10)
    _, (first, second) = time_fits(library, [1, few], options, *data)
    # A hiccup in the fit of one tree must not make the line fall.
    return None, first + max(second - first, 0) * (n_trees - 1) / (few - 1)


def cases(options):
    small = [
        (labels, name, SMALL_TREES)
        for name in table_names(options.folder)
        for labels in ("plain", "decomposed")
    ]
    large = [("plain", name, n_trees) for name, n_trees in LARGE_TREES.items()]
    return [case for case in small + large if not options.tables or case[1] in options.tables]


def run(options, ledger):
    for library in set(options.libraries) - {"r"}:
        make_forest(library, 2, options.threads).fit(*synthetic(100, 10))
    for labels, name, n_trees in cases(options):
        libraries = [each for each in options.libraries if each != "r" or name not in SYNTHETIC]
        keys = [(labels, name, n_trees, options.threads, library) for library in libraries]
        if not (keys := [key for key in keys if key not in ledger]):
            continue
        max_rows = None if name in LARGE_TREES else 3000
        X, X_test, y, y_test = numeric_split(options.folder, name, max_rows)
        y, per_class = (decomposed(X, y), SUBCLASSES) if labels == "decomposed" else (y, 1)
        for key in keys:
            predicted, seconds = measure(key[-1], n_trees, options, X, y, X_test)
            accuracy = (
                None if predicted is None else 100 * np.mean(predicted // per_class == y_test)
            )
            ledger.add(key, {"seconds": seconds, "accuracy": accuracy})


def report(fits):
    ratios = ratio_table(fits, CASE, "seconds")
    accuracy = fits.pivot(index=CASE, columns="library", values="accuracy").dropna(
        axis=1, how="all"
    )
    is_large = ratios.index.get_level_values("table").isin(LARGE_TREES)
    for title, table in {
        "Our seconds, and how many times longer the peers take": ratios,
        "Geometric mean of the small": np.exp(np.log(ratios[~is_large]).groupby("labels").mean()),
        "Lowest of the small": ratios[~is_large].groupby("labels").min(),
        "Mean test accuracy of the small, in %": accuracy[~is_large].groupby("labels").mean(),
        "Test accuracy of the large, in %": accuracy[is_large],
    }.items():
        print(f"\n{title}\n{table.to_string(float_format='%.4g')}")


def main():
    parser = parser_for(__doc__, LIBRARIES)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--full", action="store_true", help="extrapolate nothing")
    options = parser.parse_args()
    ledger = Ledger(options.out, [*CASE, "threads", "library"])
    run(options, ledger)
    report(ledger.read().query("threads == @options.threads"))


if __name__ == "__main__":
    main()
