"""What each part of the default model adds, on splits that the reported accuracy does not use.

    python benchmarks/ablation.py DATA/datasets DATA/clinical [--effort thorough]

The variants of one split share their candidates, so each candidate is fitted once. Each finished
split is appended to a file, so a stopped run resumes.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from suites import load_table, standard_split, table_names
from threadpoolctl import threadpool_limits

from evoforest.evolution.run import Run
from evoforest.learners.scoring import brier_losses
from evoforest.methods.default.effort import EFFORTS
from evoforest.methods.default.pool import fit_blend
from evoforest.methods.default.search import default_plan, prepare_training, race
from evoforest.models.steps import Chain, Elementwise, Normalise
from evoforest.runtime.deadline import Deadline
from evoforest.tables.design.study import prepare

TYPICAL_WEIGHT = 0.15


class Remembering:
    """A learner that scores and refits each candidate once."""

    def __init__(self, learner):
        self.learner, self.found, self.steps = learner, {}, {}

    def __getattr__(self, name):
        return getattr(self.learner, name)

    def held_out(self, training, candidate, deadline):
        if candidate not in self.found:
            self.found[candidate] = self.learner.held_out(training, candidate, deadline)
        return self.found[candidate]

    def fit(self, training, candidate, found, weight, deadline):
        if candidate not in self.steps:
            self.steps[candidate] = self.learner.fit(
                training, candidate, found, TYPICAL_WEIGHT, deadline
            )
        return self.steps[candidate]


def variants(data, effort, seed):
    """Each variant's name and predictor."""
    plan, run = default_plan(data, effort), Run(seed, Deadline())
    plan = plan._replace(learners={name: Remembering(each) for name, each in plan.learners.items()})
    training, _ = prepare_training(data, plan, run)

    def blend(pool, max_members=plan.max_members):
        return fit_blend(pool, pool.weights(max_members), Deadline()).predictor

    def searched(training, **changes):
        changed = plan._replace(settings=replace(plan.settings, **changes))
        return blend(race(training, changed, run)[1])

    def with_effort(**changes):
        return prepare_training(data, plan._replace(effort=plan.effort._replace(**changes)), run)[0]

    search, pool, _ = race(training, plan, run)
    yield "default", (default := blend(pool))
    yield "the portfolio alone", searched(training, generations=1)
    as_many = {"generations": 1000, "max_evaluations": len(search.scores)}
    drawn = replace(plan.effort.formula_search, optimizer="random")
    undirected = with_effort(formula_search=drawn)
    yield "random search for the GA", searched(undirected, optimizer="random", **as_many)
    if effort == "thorough":
        return
    yield "no constructed columns", searched(with_effort(construction_rounds=0))
    for name in plan.learners:
        others = {each: found for each, found in pool.found.items() if each.learner != name}
        yield f"no {name}", blend(pool._replace(found=others))
    yield "the best single candidate", blend(pool, max_members=1)
    yield "blend not calibrated", Chain((default.steps[0], Elementwise("square"), Normalise()))


def open_rows(folder, name):
    """The table, without the test rows of a split that it comes with."""
    X, y = load_table(folder, name)
    is_open = X.pop("split") == "train" if "split" in X else slice(None)
    return X[is_open], y[is_open]


def measure(folder, name, seed, effort):
    X_train, X_test, y_train, y_test = standard_split(*open_rows(folder, name), seed)
    study = prepare(X_train, y_train)
    test, truth = study.schema.encode(X_test), pd.Index(study.classes).get_indexer(y_test)
    scores = {}
    for variant, predictor in variants(study.dataset, effort, seed):
        probabilities = predictor.apply(test)
        scores[variant] = {
            "accuracy": 100 * np.mean(probabilities.argmax(axis=1) == truth),
            "brier": brier_losses(probabilities, truth).mean(),
        }
    return scores


def summary(rows):
    """Each variant against the default: the mean over tables, and its standard error."""
    cells = [
        {"name": row["name"], "variant": variant, **scores}
        for row in rows
        for variant, scores in row["variants"].items()
    ]
    means = pd.DataFrame(cells).groupby(["variant", "name"], sort=False).mean()
    default = means.loc["default"]
    changes = {
        "accuracy, points": means.accuracy.sub(default.accuracy, level="name"),
        # The floor keeps a table that every variant solves from swamping the mean.
        "Brier, %": 100 * (means.brier + 0.01).div(default.brier + 0.01, level="name") - 100,
    }
    return pd.DataFrame(changes).groupby("variant", sort=False).agg(["mean", "sem"]).round(2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--effort", default="standard", choices=EFFORTS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[112])
    parser.add_argument("--max-rows", type=int, default=10**9, help="skip longer tables")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    path = args.out / f"ablation-{args.effort}.jsonl"
    path.touch()
    done = {(r["name"], r["seed"]): r for r in map(json.loads, path.read_text().splitlines())}
    tables = [(folder, name) for folder in args.folders for name in table_names(folder)]
    tables = [each for each in tables if len(open_rows(*each)[1]) <= args.max_rows]
    for seed in args.seeds:
        for folder, name in (each for each in tables if (each[1], seed) not in done):
            with threadpool_limits(1):
                found = measure(folder, name, seed, args.effort)
            done[name, seed] = {"name": name, "seed": seed, "variants": found}
            with path.open("a") as file:
                print(json.dumps(done[name, seed]), file=file)
    print(f"{len(tables)} tables, seeds {args.seeds}")
    print(summary([done[name, seed] for _, name in tables for seed in args.seeds]).to_string())


if __name__ == "__main__":
    main()
