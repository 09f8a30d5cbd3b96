"""How often `find_subclasses` finds planted subclasses, and how often it invents some.

python benchmarks/subclasses.py [--seeds 10] [--first-seed 0] [--only TEXT]
"""

import argparse
from collections import Counter

import numpy as np
from planted import correlated_normal, three_subclasses, with_visits

from evoforest import find_subclasses


def planted(n_rows, n_columns, informative, distance=6.0):
    """Three subclasses in the second class and none in the first."""

    def make(random):
        split = three_subclasses(random, n_rows, n_columns, informative, distance)
        return np.vstack([random.normal(size=split.shape), split])

    return make


def with_gaps(random, table):
    return np.where(random.random(table.shape) < 0.1, np.nan, table)


def mixed(random):
    table = correlated_normal(random, 400, 12)
    return np.hstack([table[:, :4], np.exp(table[:, 4:8]), table[:, 8:] > 0.3])


PLANTED = {
    "150 per class, 10 features": planted(150, 10, 10),
    "150 per class, in 2 of 10 features": planted(150, 10, 2),
    "150 per class, in 5 of 30 features": planted(150, 30, 5),
    "60 per class, 10 features": planted(60, 10, 10),
    "2,000 per class, 10 features": planted(2000, 10, 10),
    "centres 5 SD apart": planted(150, 10, 10, 5.0),
    "centres 4 SD apart": planted(150, 10, 10, 4.0),
    "centres 20 SD apart": planted(150, 10, 10, 20.0),
    "lognormal": lambda r: np.exp(planted(150, 10, 10)(r) / 2),
    "10% of cells missing": lambda r: with_gaps(r, planted(150, 10, 10)(r)),
    "100 patients per class, 5 visits": lambda r: with_visits(r, planted(100, 10, 10)(r)),
    "60 per class, in 100 of 2,000 features, 20 SD apart": planted(60, 2000, 100, 20.0),
}
UNSTRUCTURED = {
    "correlated Gaussian": lambda r: correlated_normal(r, 400, 12),
    "correlated Gaussian, 30 per class": lambda r: correlated_normal(r, 60, 12),
    "correlated Gaussian, 2,000 per class": lambda r: correlated_normal(r, 4000, 12),
    "correlated Gaussian, 2,000 features": lambda r: correlated_normal(r, 100, 2000),
    "correlated lognormal": lambda r: np.exp(correlated_normal(r, 400, 12)),
    "3 independent yes/no columns": lambda r: r.random((400, 3)) < 0.5,
    "12 independent yes/no columns": lambda r: r.random((400, 12)) < r.uniform(0.1, 0.6, 12),
    "40 patients per class, 5 visits": lambda r: with_visits(r, correlated_normal(r, 80, 12)),
    "uniform": lambda r: r.random((400, 2)),
    "heavy tails": lambda r: correlated_normal(r, 400, 12) / r.gamma(2, 0.5, (400, 1)) ** 0.5,
    "counts": lambda r: r.poisson(np.exp(correlated_normal(r, 400, 12))),
    "mixed kinds": mixed,
    "10% of cells missing": lambda r: with_gaps(r, correlated_normal(r, 400, 12)),
}


def found(make, seed):
    """The number of subclasses in each of the two classes."""
    table = make(np.random.default_rng(seed))
    X, groups = table if isinstance(table, tuple) else (table, None)
    y = np.arange(len(X)) >= len(X) // 2
    return tuple(find_subclasses(X, y, groups, random_state=seed, n_jobs=1).counts.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="Run the tables whose name holds this text.")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for truth, tables in [((1, 3), PLANTED), ((1, 1), UNSTRUCTURED)]:
        print(f"\n| Truth: {truth} subclasses | Exactly right | Otherwise |\n|---|---|---|")
        for name in (name for name in tables if options.only in name):
            counts = Counter(found(tables[name], seed) for seed in seeds)
            right = counts.pop(truth, 0)
            print(f"| {name} | {right} of {len(seeds)} | {dict(counts) or ''} |", flush=True)


if __name__ == "__main__":
    main()
