"""Fitting a model and its baselines afresh in each outer fold."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from evoforest.arrays import Array, Floats, Ints
from evoforest.deadline import Deadline, stop_requested
from evoforest.estimators.base import BaseClassifier, Fit
from evoforest.estimators.forest import ForestClassifier
from evoforest.learners.logistic import penalised_logistic
from evoforest.parallel import single_threaded_blas
from evoforest.studies.held_out import Predicted
from evoforest.studies.importance import Shuffled, shuffle_features
from evoforest.tables.dataset import Dataset
from evoforest.tables.labels import match_labels

_quiet = ContextVar("quiet", default=False)
logging.getLogger("evoforest").addFilter(lambda _: not _quiet.get())

_TIME_SHARES = {"logistic": 0.1, "baseline": 0.3, "estimate": 0.8}
"""In the order of fitting, the share of a fold's remaining time that each fit may take."""


class _Logistic(BaseClassifier):
    def __init__(self, random_state: int = 0, n_jobs: int | None = 1) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, data: Dataset, seed: int) -> Fit:
        return Fit(penalised_logistic(data, seed))


class Entrant(NamedTuple):
    """An unfitted model, and the table that it learns from."""

    model: Any
    table: Any


def baseline_entrants(table: Any, seed: int) -> dict[str, Entrant]:
    return {
        "baseline": Entrant(ForestClassifier(random_state=seed), table),
        "logistic": Entrant(_Logistic(random_state=seed), table),
    }


@dataclass(frozen=True, eq=False)
class Plan:
    """What every fold needs."""

    entrants: dict[str, Entrant]
    data: Dataset
    classes: Array
    positive: int | None
    fold_of: Ints
    seed: int
    places: Sequence[Sequence[int]] | None
    """Each feature's columns in the model's table; None if importance is not wanted."""
    deadline: Deadline
    n_workers: int
    n_jobs: int | None


class FoldResult(NamedTuple):
    rows: Ints
    predicted: dict[str, Predicted]
    shuffled: Shuffled | None
    hurried: bool
    """Whether a time limit cut the model's search short."""


def run_fold(plan: Plan, fold: int) -> FoldResult | None:
    """None if the user stopped it, or if it is not the first and the time is up."""
    if stop_requested() or (fold > 0 and plan.deadline.passed()):
        return None
    rounds_left = int(plan.fold_of.max()) // plan.n_workers - fold // plan.n_workers + 1
    deadline = plan.deadline.share(1 / rounds_left)
    train, test = np.flatnonzero(plan.fold_of != fold), np.flatnonzero(plan.fold_of == fold)
    predicted, shuffled, hurried = {}, None, False
    with quietly(), single_threaded_blas():
        for role, share in _TIME_SHARES.items():
            if role not in plan.entrants:
                continue
            model, table = plan.entrants[role]
            fitted = _fit(model, take_rows(table, train), train, plan, deadline.remaining() * share)
            if stop_requested():
                return None
            predicted[role] = predict_rows(fitted, take_rows(table, test), plan.classes)
            if role == "estimate":
                hurried = getattr(fitted, "stopped_", None) == "time_limit"
                if plan.places:
                    predict = partial(class_probabilities, fitted, classes=plan.classes)
                    seed = (plan.seed, fold)
                    shuffled = shuffle_features(predict, table, plan.places, plan.data, test, seed)
    return FoldResult(test, predicted, shuffled, hurried)


def predict_rows(fitted: Any, table: Any, classes: Array) -> Predicted:
    probabilities = class_probabilities(fitted, table, classes)
    return Predicted(probabilities, match_labels(classes, fitted.predict(table)))


def class_probabilities(fitted: Any, table: Any, classes: Array) -> Floats:
    """A column for each of `classes`, of zeros for any that the model never saw."""
    if not hasattr(fitted, "predict_proba"):
        return np.eye(len(classes))[match_labels(classes, fitted.predict(table))]
    known = fitted.predict_proba(table)
    probabilities = np.zeros((len(known), len(classes)))
    probabilities[:, match_labels(classes, fitted.classes_)] = known
    return probabilities


def take_rows(table: Any, rows: Ints) -> Any:
    return table.take(rows) if isinstance(table, pd.DataFrame) else table[rows]


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back this thread's notes on reading a table, which the user has had once already."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def _fit(model: Any, table: Any, rows: Ints, plan: Plan, seconds: float) -> Any:
    data = plan.data
    labels: Any = plan.classes[data.labels[rows]]
    n_classes = len(np.unique(data.labels[rows]))
    if n_classes == 1:
        return DummyClassifier().fit(np.zeros((len(rows), 1)), labels)
    model = clone(model)
    arguments = {}
    if isinstance(model, BaseClassifier):
        _set_for_fold(model, plan, seconds)
        if labels.dtype.kind in "OU":
            # Categories are taken as they are, so a fold cannot read a class "NA" as missing.
            labels = pd.Series(labels, dtype="category")
    if _takes_groups(model):
        arguments["groups"] = data.groups[rows]
    if (data.weights != 1).any() and has_fit_parameter(model, "sample_weight"):
        arguments["sample_weight"] = data.weights[rows]
    return model.fit(table, labels, **arguments)


def _set_for_fold(model: BaseClassifier, plan: Plan, seconds: float) -> None:
    own = model.get_params(deep=False)
    settings: dict[str, Any] = dict.fromkeys(["checkpoint", "callbacks"])
    settings |= {"verbose": 0, "n_jobs": plan.n_jobs}
    if plan.positive is not None:
        # The rarer class, which is the event by default, may be the other one in a fold.
        settings["pos_label"] = plan.classes[plan.positive]
    if seconds < (own.get("time_limit") or np.inf):
        settings["time_limit"] = max(seconds, 1e-3)
    model.set_params(**{name: value for name, value in settings.items() if name in own})


def _takes_groups(model: Any) -> bool:
    """Directly, or for the splitter of a search such as `GridSearchCV(cv=GroupKFold())`."""
    splitter: Any = getattr(model, "cv", None)
    if hasattr(splitter, "get_metadata_routing"):
        return bool(splitter.get_metadata_routing().consumes("split", ["groups"]))
    return has_fit_parameter(model, "groups")
