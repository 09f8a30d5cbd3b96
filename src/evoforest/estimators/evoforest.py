"""The default classifier: both papers' searches, joined and made general."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from evoforest.arrays import Floats
from evoforest.errors import InputError
from evoforest.estimators.base import Fit
from evoforest.estimators.search import SearchClassifier
from evoforest.evolution.loop import Callback
from evoforest.evolution.settings import SearchSettings, check_choice, check_count
from evoforest.evolution.summary import search_details
from evoforest.learners.base import Learner
from evoforest.learners.decomposition import counts_by_class
from evoforest.learners.foreign.outside import Outside
from evoforest.learners.foreign.wrapped import check_classifier
from evoforest.learners.importance import imitated_importances
from evoforest.learners.scoring import Scoring, check_scoring
from evoforest.methods.default.candidates import LEARNERS
from evoforest.methods.default.decision import (
    check_sensitivity,
    decision_weights,
    metric_under_rule,
    sensitivity_weights,
)
from evoforest.methods.default.effort import EFFORTS
from evoforest.methods.default.search import Evolved, Plan, evolve_model
from evoforest.tables.columns.schema import Schema
from evoforest.tables.dataset import Dataset
from evoforest.tables.design.study import Study
from evoforest.wording import counted


class EvoForestClassifier(SearchClassifier):
    """Evolve candidates of several learners, then evolve their calibrated blend.

    Parameters
    ----------
    effort : "standard" or "thorough"
        A thorough fit takes about ten times as long.
    scoring : "brier", "log_loss", "accuracy", "balanced_accuracy", "roc_auc", "f1" or a scorer
        What both stages select for. The last three names also move the decision rule, and
        probabilities stay calibrated. A scorer is scikit-learn's name for one, or a callable.
    sensitivity : float or None
        Among two classes, decide so that this share of the events is caught.
    max_members : int or None
        The most candidates in the blend. None is 12, or 24 at thorough effort.
    max_subclasses : int, or dict by class
        Above 1, forests, logistic regression and discriminants may split a class into so many
        subclasses. On average that gains nothing, so it is off.
    clusterer : scikit-learn clusterer, callable or None
        What finds those subclasses. None is k-means.
    learners : sequence or None
        Any of "forest", "extra trees", "boosting", "network", "logistic", "additive",
        "discriminant", "kernel" and "level pairs"; with follow-up, "cox" and "timed trees"; and any
        scikit-learn classifiers. None takes all of ours that suit the table.
    population_size, generations : int or None
        Stage one's budget. Its first generation is a fixed portfolio. None leaves it to `effort`.
    optimizer, time_limit, checkpoint, callbacks, verbose
        As for every search: see `SearchClassifier`.
    class_weight : "balanced", dict or None
        Guides fitting and, unless `scoring` or `sensitivity` sets the rule, decisions.
        Calibration takes it out of the probabilities.
    pos_label : label or None
        The event, among two classes.
    n_jobs : int or None
        Threads; None uses all cores. It never changes a result.
    random_state : int, RandomState or None

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> EvoForestClassifier(random_state=0).fit(X, y).predict(X[:2])
    array([0, 0])
    """

    def __init__(
        self,
        *,
        effort: str = "standard",
        scoring: Any = "brier",
        sensitivity: float | None = None,
        max_members: int | None = None,
        max_subclasses: int | Mapping[Any, int] = 1,
        clusterer: Any = None,
        learners: Sequence[Any] | None = None,
        population_size: int | None = None,
        generations: int | None = None,
        optimizer: str = "ga",
        time_limit: float | None = None,
        checkpoint: str | PathLike[str] | None = None,
        callbacks: Sequence[Callback] | None = None,
        class_weight: Any = None,
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.effort = effort
        self.scoring = scoring
        self.sensitivity = sensitivity
        self.max_members = max_members
        self.max_subclasses = max_subclasses
        self.clusterer = clusterer
        self.learners = learners
        self.population_size = population_size
        self.generations = generations
        self.optimizer = optimizer
        self.time_limit = time_limit
        self.checkpoint = checkpoint
        self.callbacks = callbacks
        self.class_weight = class_weight
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """Every candidate with its weight in the blend, members first.

        Its Brier scores were selected for, so they overstate performance; `assess` estimates that.
        """
        return pd.DataFrame(self._model.details["leaderboard"])

    @property
    def constructed_columns_(self) -> list[str]:
        """The columns that the search made from others, such as `weight / height`."""
        return self._model.details.get("constructed", [])

    @property
    def feature_importances_(self) -> Floats:
        """Per input column, its share of the variation in the predictions; 0 if it was left out."""
        return self._stored_importances()

    def _fit(self, study: Study, seed: int) -> Fit:
        plan, event = self._plan(study), study.positive
        with self._search(study.dataset, seed) as run:
            evolved = evolve_model(study.dataset, plan, run)
        held_out, data = evolved.held_out, evolved.data
        if self.sensitivity is not None and event is not None:
            rule = sensitivity_weights(self.sensitivity, held_out, data, event)
        else:
            rule = decision_weights(self.scoring, held_out, data, event)
        details = search_details(evolved.search) | {
            "leaderboard": _leaderboard(evolved),
            "constructed": _constructed_names(evolved, study.schema),
            "importances": study.per_input_column(imitated_importances(held_out, data, run.seed)),
            "summary": self._summary(evolved),
        }
        return Fit(evolved.predictor, details, rule, run.seed)

    def _plan(self, study: Study) -> Plan:
        check_choice("effort", self.effort, EFFORTS)
        check_scoring(self.scoring)
        check_sensitivity(self.sensitivity, study.positive)
        check_count("max_members", max_members := self._or_by_effort("max_members"))
        scoring = Scoring(self.scoring, study.classes, study.positive)
        return Plan(
            EFFORTS[self.effort],
            self._learners_for(study.dataset),
            self._search_settings(),
            max_members,
            counts_by_class("max_subclasses", self.max_subclasses, study.classes),
            self.clusterer,
            None if self.scoring == "brier" else partial(metric_under_rule, scoring),
        )

    def _or_by_effort(self, parameter: str) -> Any:
        value = getattr(self, parameter)
        return getattr(EFFORTS[self.effort], parameter) if value is None else value

    def _search_settings(self, **fixed: Any) -> SearchSettings:
        budget = {name: self._or_by_effort(name) for name in ("population_size", "generations")}
        # The budget is small, and a child that equals its parent would waste its place.
        return super()._search_settings(mutation_rate=1.0, **budget, **fixed)

    def _learners_for(self, data: Dataset) -> dict[str, Learner]:
        asked = list(LEARNERS) if self.learners is None else self.learners
        if not isinstance(asked, list | tuple | set | np.ndarray):
            raise InputError(f"learners must be a list, such as ['forest']; got {asked!r}.")
        names = [each for each in asked if isinstance(each, str)]
        for name in names:
            check_choice("Each learner", name, LEARNERS)
        suited = {
            n: learner for n, learner in LEARNERS.items() if n in names and learner.suits(data)
        }
        for number, estimator in enumerate((e for e in asked if not isinstance(e, str)), 1):
            check_classifier(estimator)
            name = type(estimator).__name__
            suited[f"{name} {number}" if name in suited else name] = Outside(estimator)
        if not suited:
            raise InputError("None of the given learners suits this table. Add 'forest'.")
        return suited

    def _summary(self, evolved: Evolved) -> str:
        text = self._describe_search(evolved.search)
        if evolved.dropped:
            text += f", in heats from which {len(evolved.briers)} went on to a full fit"
        text += f". The model is a calibrated blend of {len(evolved.weights)} of them"
        if evolved.constructed:
            text += f", and uses {counted(len(evolved.constructed), 'constructed column')}"
        return f"{text}."


def _leaderboard(evolved: Evolved) -> list[dict[str, Any]]:
    briers, weights = evolved.briers | evolved.dropped, evolved.weights
    order = sorted(briers, key=lambda c: (-weights.get(c, 0.0), c in evolved.dropped, briers[c]))
    return [
        {
            "candidate": str(candidate),
            "learner": candidate.learner,
            "subclasses": list(candidate.counts),
            "brier": briers[candidate],
            "weight": weights.get(candidate, 0.0),
            "dropped": candidate in evolved.dropped,
        }
        for candidate in order
    ]


def _constructed_names(evolved: Evolved, schema: Schema) -> list[str]:
    return [
        column.name([schema.features[schema.column_of[start]].name for start in starts])
        for column, starts in evolved.constructed.items()
    ]
