"""Risk by a horizon: beside scikit-survival on real cohorts, and against known risks.

    python benchmarks/follow_up.py cohorts DATA/follow-up --out cohorts.jsonl
    python benchmarks/follow_up.py agreement DATA/follow-up
    python benchmarks/follow_up.py coverage --repeats 200 --out coverage.jsonl
    python benchmarks/follow_up.py units DATA/follow-up

The first two need scikit-survival. The folder's tables have the columns `time` and `event`, and its
manifest.csv gives each one's `horizon`.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from planted_follow_up import competing_risks
from resumable import gathered
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from suites import as_matrices, manifest

from evoforest import EvoForestClassifier, InputError, assess, evaluate, follow_up
from evoforest.estimators.methods import make_method

SCORES = ["roc_auc", "brier", "observed_expected", "calibration_intercept", "calibration_slope"]


class Given(ClassifierMixin, BaseEstimator):
    """Passes on the risks that are its only column."""

    def fit(self, X=None, y=None):
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int)


def scored(risks, y):
    result = evaluate(Given().fit(), risks[:, None], y, False, importance=False, baselines=False)
    return result.estimate


def split(folder, name, seed):
    entry = manifest(folder).loc[name]
    table = pd.read_csv(Path(folder) / entry["file"], keep_default_na=False, na_values=[""])
    table = table.sample(1500, random_state=0) if len(table) > 1500 else table
    text = table.select_dtypes(exclude="number").columns
    X = table.drop(columns=["time", "event"]).astype(dict.fromkeys(text, "category"))
    y = follow_up(table["time"], table["event"], float(entry["horizon"]))
    return train_test_split(X, y, test_size=0.3, stratify=table["event"], random_state=seed)


def ridge_cox(X, y):
    """Its penalty is the one with the best concordance in five folds."""
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    def concordance(alpha):
        folds = KFold(5, shuffle=True, random_state=0).split(X)
        fits = (
            (CoxPHSurvivalAnalysis(alpha).fit(X[a], y[a]), b)
            for a, b in folds
            if y["event"][b].any()
        )
        return np.mean([fit.score(X[b], y[b]) for fit, b in fits])

    return CoxPHSurvivalAnalysis(max([1.0, 10.0, 100.0], key=concordance)).fit(X, y)


def survival_forest(X, y, **settings):
    from sksurv.ensemble import RandomSurvivalForest

    return RandomSurvivalForest(random_state=0, **settings).fit(X, y)


def smooth_forest(X, y):
    """The usual advice for risks, and on these cohorts much better than the defaults."""
    return survival_forest(X, y, n_estimators=200, min_samples_leaf=15)


def peer_risks(fit, X_train, y_train, X_test):
    """From a cause-specific hazard for each kind of event."""
    from sksurv.util import Surv

    scaling = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    train, test = as_matrices(X_train, X_test)
    train, test = scaling.fit_transform(train), scaling.transform(test)
    steps = []
    for kind in np.setdiff1d(y_train["status"], 0):
        model = fit(train, Surv.from_arrays(y_train["status"] == kind, y_train["time"]))
        hazards = model.predict_cumulative_hazard_function(test, return_array=True)
        steps.append(np.diff(hazards, prepend=0)[:, model.unique_times_ <= y_train["horizon"][0]])
    total = sum(steps)
    free = np.exp(total - total.cumsum(axis=1))
    return (free * -np.expm1(-total) * steps[0] / np.maximum(total, 1e-300)).sum(axis=1)


def cohorts(folder, name, seed):
    X_train, X_test, y_train, y_test = split(folder, name, seed)
    model = EvoForestClassifier(random_state=seed, n_jobs=1)
    start = time.process_time()
    risks = model.fit(X_train, y_train).predict_proba(X_test)[:, 1]
    middle = time.process_time()
    happened = (y_train["status"] == 1) & (y_train["time"] <= y_train["horizon"])
    model.fit(X_train, happened).predict_proba(X_test)
    cost = (middle - start) / (time.process_time() - middle)
    return [{"method": "evoforest", "cost": cost, **values(risks, y_test)}]


def peers(folder, name, seed):
    X_train, X_test, y_train, y_test = split(folder, name, seed)
    return [
        {"method": fit.__name__, **values(peer_risks(fit, X_train, y_train, X_test), y_test)}
        for fit in (ridge_cox, survival_forest, smooth_forest)
    ]


def values(risks, y):
    return {name: score["value"] for name, score in scored(risks, y).items()}


def print_cohorts(results):
    brier, ratio = (
        results.pivot_table(s, "name", "method") for s in ("brier", "observed_expected")
    )
    table = pd.DataFrame({"Brier": brier["evoforest"], "O/E": ratio["evoforest"]})
    for peer in "ridge_cox", "survival_forest", "smooth_forest":
        table[f"Brier / {peer}"] = brier["evoforest"] / brier[peer]
        table[f"O/E / {peer}"] = ratio["evoforest"] / ratio[peer]
    table["cost / plain fit"] = results.groupby("name")["cost"].median()
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())


def agreement(folder):
    """scikit-survival breaks ties with a censoring otherwise, so they are also moved apart."""
    from sksurv.metrics import brier_score, cumulative_dynamic_auc
    from sksurv.util import Surv

    for name in manifest(folder).index:
        X_train, X_test, y_train, y = split(folder, name, 0)
        y["status"], horizon = y["status"] == 1, y["horizon"][0]
        risks = (
            make_method("forest", random_state=0).fit(X_train, y_train).predict_proba(X_test)[:, 1]
        )
        ours, gaps = values(risks, y), []
        for times in y["time"], y["time"] + 1e-3 * (y["status"] == 0):
            theirs = Surv.from_arrays(y["status"] == 1, times)
            brier = brier_score(theirs, theirs, 1 - risks, horizon)[1][0]
            auc = cumulative_dynamic_auc(theirs, theirs, risks, horizon)[0][0]
            gaps += [ours["brier"] - brier, ours["roc_auc"] - auc]
        print(f"{name:15} Brier, AUC with ties, then without:", *(f"{gap:+.1e}" for gap in gaps))


def coverage(name, seed):
    """A model's intervals on censored patients, beside its scores where nobody is censored."""
    random = np.random.default_rng([seed, len(name)])
    X, y, _ = competing_risks(random, 500)
    fresh, uncensored, risks = competing_risks(random, 20_000, censored=False)
    model = make_method("logistic", random_state=seed, n_jobs=1).fit(X, y)
    truth = values(predicted := model.predict_proba(fresh)[:, 1], uncensored)
    if name == "assess":
        claimed = assess(model, X, y, importance=False).estimate
    else:
        new = competing_risks(random, 500)
        claimed = evaluate(model, *new[:2], importance=False, baselines=False).estimate
    rows = [{"score": score, **claimed[score], "truth": truth[score]} for score in SCORES]
    return [*rows, {"score": "mean risk", "value": predicted.mean(), "truth": risks.mean()}]


def print_coverage(results):
    results["covered"] = 100 * results["truth"].between(results["low"], results["high"])
    results["error"] = results["value"] - results["truth"]
    table = results.groupby(["name", "score"]).agg(
        truth=("truth", "mean"),
        bias=("error", "mean"),
        se=("error", "sem"),
        covered=("covered", "mean"),
    )
    print(table.round(4).to_string())


def unlike_cohorts(X, y, risks, random):
    """A test set as it is, and as other honest studies might have seen such patients."""
    yield "as it is", X, y
    yield "60 patients", X[:60], y[:60]
    low = risks < np.median(risks)
    yield "low-risk half", X[low], y[low]
    yield "high-risk half", X[~low], y[~low]
    ends = y["horizon"] * random.uniform(0.5, 1.5, len(y))
    cut = y.copy()
    cut["time"], cut["status"] = np.minimum(y["time"], ends), y["status"] * (y["time"] <= ends)
    yield "follow-up ends near the horizon", X, cut
    kept = (y["status"] != 1) | (random.random(len(y)) < 0.5)
    yield "half of the events", X[kept], y[kept]


def units(folder):
    """How often a cohort is refused, with its times multiplied by each factor."""
    rows = []

    def attempt(model, kind, X, y):
        for factor in 1, 4.35, 7, 12, 30.4, 1 / 4.35, 1 / 12:
            scaled = y.copy()
            scaled["time"] *= factor
            try:
                evaluate(model, X, scaled, False, importance=False, baselines=False)
                refused = False
            except InputError as error:
                refused = "units" in str(error)
                if factor == 1 and "other units" not in str(error):
                    return  # Too few reach the horizon, in any units.
            rows.append({"kind": kind, "factor": round(factor, 2), "refused": refused})

    for name in manifest(folder).index:
        for seed in range(2):
            X, X_test, y, y_test = split(folder, name, seed)
            model = make_method("logistic").fit(X, y, groups=False)
            risks, random = model.predict_proba(X_test)[:, 1], np.random.default_rng(seed)
            for cohort in unlike_cohorts(X_test, y_test, risks, random):
                attempt(model, *cohort)
    for first, second in ("rotterdam", "gbsg"), ("gbsg", "rotterdam"):
        X, _, y, _ = split(folder, first, 0)
        model = make_method("logistic").fit(X, y, groups=False)
        attempt(model, f"{first} to {second}", *split(folder, second, 0)[::2])
    table = pd.DataFrame(rows).groupby(["kind", "factor"])["refused"]
    print(table.agg(lambda refused: f"{refused.sum()}/{len(refused)}").unstack().to_string())
    print(table.sum().groupby("factor").sum(), len(rows) // 7)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["cohorts", "agreement", "coverage", "units"])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--repeats", type=int, default=6)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="The peers' results go beside it.")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.repeats)
    if options.check == "agreement":
        agreement(options.folder)
    elif options.check == "units":
        units(options.folder)
    elif options.check == "coverage":
        print_coverage(gathered(coverage, ["evaluate", "assess"], seeds, options.out))
    else:
        names = manifest(options.folder).index
        theirs = gathered(
            partial(peers, options.folder), names, seeds, options.out.with_name("peers.jsonl")
        )
        ours = gathered(partial(cohorts, options.folder), names, seeds, options.out)
        print_cohorts(pd.concat([ours, theirs[theirs["seed"].isin(seeds)]]))


if __name__ == "__main__":
    main()
