"""Optimisers and GA settings at equal numbers of evaluations, on both published searches.

    python benchmarks/optimizers.py DATA/datasets

All of them meet the same fitness values on a split. Each finished fit is stored under --out, so a
stopped run resumes.
"""

import argparse
from pathlib import Path

import pandas as pd
from joblib import Memory
from suites import REPORTING_SEEDS, load_table, standard_split

from evoforest import GARFClassifier, RFGAClassifier

# Per search: its estimator, evaluations, population and tables. Validation accuracy stays below 1
# on these tables, so RFGA does not stop early.
SEARCHES = {
    "rfga": (RFGAClassifier, 100, 12, ("glass", "haberman", "liver-disorders-bupa", "ecoli")),
    "garf": (GARFClassifier, 1500, 50, ("glass", "sonar", "pima-diabetes", "vehicle", "credit-g")),
}
BASELINE = "random search"


def variants(population):
    ga = {"optimizer": "ga", "selection": "proportional", "mutation_rate": 0.1}
    return {
        BASELINE: {"optimizer": "random"},
        "GA, proportional": ga,
        "GA, tournament": ga | {"selection": "tournament"},
        "GA, proportional, mutation 0.5": ga | {"mutation_rate": 0.5},
        "GA, proportional, population x 3": ga | {"population_size": 3 * population},
        "differential evolution": {"optimizer": "de"},
        "particle swarm": {"optimizer": "pso"},
    }


def measure(folder, name, seed, estimator, settings):
    X_train, X_test, y_train, y_test = standard_split(*load_table(folder, name), seed)
    model = estimator.as_published(**settings, n_jobs=1, random_state=seed).fit(X_train, y_train)
    return {
        "evaluations": model.history_[-1]["evaluations"],
        "validation": 100 * model.model_.details["validation_accuracy"],
        "test": 100 * model.score(X_test, y_test),
    }


def report(search, folder, seeds, measure):
    estimator, evaluations, population, names = SEARCHES[search]
    budget = {"max_evaluations": evaluations, "population_size": population, "generations": 1000}
    fits = {
        (variant, name, seed): measure(folder, name, seed, estimator, budget | settings)
        for seed in seeds
        for name in names
        for variant, settings in variants(population).items()
    }
    table = pd.DataFrame(fits).T.rename_axis(["variant", "name", "seed"])
    scores = table[["validation", "test"]]
    gains = (scores - scores.loc[BASELINE]).groupby("variant")
    summary = table.groupby("variant", sort=False).mean()
    summary = summary.join([gains.mean().add_suffix(" gain"), gains.sem().add_suffix(" gain SE")])
    print(f"\n{search}, seeds {list(seeds)}\n{summary.round(2).to_string()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--search", action="append", choices=SEARCHES)
    parser.add_argument("--seeds", nargs="+", type=int, default=REPORTING_SEEDS)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/optimizers")
    args = parser.parse_args()
    for search in args.search or SEARCHES:
        report(search, args.folder, args.seeds, Memory(args.out, verbose=0).cache(measure))


if __name__ == "__main__":
    main()
