"""The forests and the tables that the speed benchmarks share.

Every library gets the same numeric matrix and the same settings: Gini or its nearest equivalent,
bootstrap, sqrt(p) features per split, and no limit on depth or leaf size.
"""

import argparse
import math
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import minmax_scale
from suites import as_matrices, load_table, standard_split

SYNTHETIC = {"100000x50": (100_000, 50), "1000000x20": (1_000_000, 20)}
SUBCLASSES = 5

R_PROGRAM = """
suppressMessages(library(randomForest))
invisible(randomForest(iris[1:4], iris$Species, ntree = 1))
given <- commandArgs(TRUE)
read <- function(name, width) {
    path <- file.path(given[1], name)
    matrix(readBin(path, "double", file.size(path) / 8), ncol = width, byrow = TRUE)
}
cpu <- function() sum(proc.time()[c("user.self", "sys.self")])
X <- read("X", as.integer(given[2]))
y <- factor(read("y", 1))
for (n_trees in as.integer(given[-(1:2)])) {
    # R's clock counts whole milliseconds, so short fits are repeated.
    start <- cpu()
    fits <- 0
    while (cpu() - start < 0.05) {
        forest <- randomForest(X, y, ntree = n_trees)
        fits <- fits + 1
    }
    cat((cpu() - start) / fits, "")
}
cat(as.character(predict(forest, read("X_test", ncol(X)))))
"""


def parser_for(description, libraries):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", help="the papers' tables, with manifest.csv")
    parser.add_argument("--out", type=Path, required=True, help="results; a later run resumes it")
    parser.add_argument("--libraries", nargs="+", choices=libraries, default=libraries)
    parser.add_argument("--tables", nargs="+", help="only these")
    parser.add_argument("--threads", type=int, default=1)
    return parser


class Ledger:
    """A CSV file with one line per finished measurement."""

    def __init__(self, path, key_names):
        self.path, self.key_names = path, key_names

    def __contains__(self, key):
        return self.path.exists() and key in self.read().set_index(self.key_names).index

    def add(self, key, values):
        line = pd.DataFrame([dict(zip(self.key_names, key, strict=True)) | values])
        line.to_csv(self.path, mode="a", header=not self.path.exists(), index=False)

    def read(self):
        return pd.read_csv(self.path)


def ratio_table(results, index, column):
    """Our figure, and each peer's as a multiple of it."""
    figures = results.pivot(index=index, columns="library", values=column)
    ratios = figures.drop(columns="evoforest").div(figures["evoforest"], axis=0)
    best = ratios.drop(columns="unchecked", errors="ignore").min(axis=1)
    return figures[["evoforest"]].join(ratios).assign(**{"best peer": best})


def fastest(work, threads, budget=0.3):
    """Seconds for the fastest of the calls that fit in the budget; at least one is made.

    One thread is timed by its CPU time, which tolerates a busy machine; more by the wall clock.
    """
    clock, seconds = time.process_time if threads == 1 else time.perf_counter, []
    while sum(seconds) < budget:
        start = clock()
        work()
        seconds.append(clock() - start)
    return min(seconds)


def synthetic(n_rows, n_columns, n_classes=2, seed=0):
    """Normal columns; the class is a quantile of a noisy, non-linear function of ten of them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    score = X[:, :8] @ np.linspace(1.0, 0.3, 8) + X[:, 8] * X[:, 9] + 0.5 * rng.normal(size=n_rows)
    return X, pd.qcut(score, n_classes, labels=False)


def numeric_split(folder, name, max_rows, seed=0):
    """X_train, X_test, y_train, y_test. Gaps are filled, since two of the peers refuse them."""
    if name in SYNTHETIC:
        n_rows, n_columns = SYNTHETIC[name]
        X, y = synthetic(n_rows + 20_000, n_columns)
        return X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:]
    X, y = load_table(folder, name, max_rows)
    X_train, X_test, y_train, y_test = standard_split(X, pd.factorize(y, sort=True)[0], seed)
    X_train, X_test = as_matrices(X_train, X_test)
    filler = SimpleImputer(strategy="median").fit(X_train)
    filled = (np.ascontiguousarray(filler.transform(part)) for part in (X_train, X_test))
    return *filled, y_train, y_test


def decomposed(X, y):
    """Labels `class * SUBCLASSES + subclass`, from k-means within each class."""
    points, labels = minmax_scale(X), y * SUBCLASSES
    for label in np.unique(y):
        own = points[y == label]
        k = min(SUBCLASSES, len(np.unique(own, axis=0)))
        labels[y == label] += KMeans(k, n_init=1, random_state=0).fit_predict(own)
    return labels


class Ydf:
    """YDF behind scikit-learn's two methods."""

    def __init__(self, n_trees, threads):
        self.n_trees, self.threads = n_trees, threads

    def fit(self, X, y):
        import ydf

        learner = ydf.RandomForestLearner(
            label="y",
            num_trees=self.n_trees,
            max_depth=-1,
            min_examples=1,
            num_candidate_attributes=math.isqrt(X.shape[1]),
            winner_take_all=False,
            compute_oob_performances=False,
            num_threads=self.threads,
        )
        self.model = learner.train({"x": X, "y": y}, verbose=0)
        return self

    def predict_proba(self, X):
        return self.model.predict({"x": X}, num_threads=self.threads)

    def predict(self, X):
        return self.model.predict_class({"x": X}, num_threads=self.threads).astype(int)


def make_forest(library, n_trees, threads):
    """An unfitted forest. Libraries are imported here, so that only those in use are needed."""
    if library == "ydf":
        return Ydf(n_trees, threads)
    if library in ("evoforest", "unchecked"):
        from evoforest import ForestClassifier as Forest
    elif library == "intelex":
        from sklearnex.ensemble import RandomForestClassifier as Forest
    else:
        from sklearn.ensemble import RandomForestClassifier as Forest
    return Forest(n_trees, n_jobs=threads, random_state=0)


def fit_in_r(rscript, sizes, X, y, X_test):
    """The last forest's test predictions, and the CPU seconds that R reports for each fit."""
    with tempfile.TemporaryDirectory() as folder:
        for name, array in {"X": X, "y": y, "X_test": X_test}.items():
            array.astype(float).tofile(Path(folder, name))
        program = Path(folder, "fit.R")
        program.write_text(R_PROGRAM)
        command = [rscript, program, folder, str(X.shape[1]), *map(str, sizes)]
        words = subprocess.check_output(command, text=True).split()
    return np.array(words[len(sizes) :], int), np.array(words[: len(sizes)], float)
