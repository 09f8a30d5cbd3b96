"""How good a model is: by cross-validating its whole fit, or on a new cohort."""

import numbers
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from evoforest.arrays import Ints
from evoforest.deadline import Deadline
from evoforest.errors import InputError
from evoforest.estimators.base import BaseClassifier
from evoforest.learners.wrapped import check_classifier
from evoforest.parallel import ordered_map, single_threaded_blas, worker_count
from evoforest.studies.assessment import Assessment
from evoforest.studies.held_out import Outcomes, Predicted
from evoforest.studies.importance import Shuffled, importance_table, shuffle_features
from evoforest.studies.outer_folds import (
    Entrant,
    FoldResult,
    Plan,
    baseline_entrants,
    class_probabilities,
    predict_rows,
    run_fold,
    take_rows,
)
from evoforest.tables.dataset import Dataset
from evoforest.tables.folds import assign_folds
from evoforest.tables.frames import as_frame, is_frame
from evoforest.tables.labels import choose_event
from evoforest.tables.leaks import find_leaks
from evoforest.tables.roles import infer_schema
from evoforest.tables.schema import Schema
from evoforest.tables.shift import check_shift
from evoforest.tables.training import prepare, prepare_cohort

_COHORT_FOLDS = 5
_FEWEST_TO_REFIT = 10
"""Groups, in each of two classes, that a cohort needs for baselines and importance."""


class NoEstimateError(RuntimeError):
    """The user stopped an assessment before any fold had finished."""


def assess(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    folds: int = 5,
    pos_label: Any = None,
    importance: bool = True,
    time_limit: float | Deadline | None = None,
    random_state: int | None = None,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Assessment:
    """Estimate how well `model` will predict new rows, by repeating its whole fit in outer folds.

    Parameters
    ----------
    model : classifier
        One of ours or any scikit-learn classifier. It is cloned, and stays as it is.
    X, y, groups, sample_weight
        As for `fit`. Groups, repeated identifiers and copied rows stay within one fold.
    folds : int
        Stratified outer folds. A default forest and a logistic regression get the same ones.
    pos_label : label
        The event among two classes; by default the model's own `pos_label`, or the usual rule.
    importance : bool
        Whether to measure permutation importance on each fold's held-out rows.
    time_limit : seconds or Deadline
        For the whole assessment. Folds share it, and one that would start too late is left out.
    random_state : int
        Seeds the folds, baselines and intervals; by default the model's own seed, or 0.
    n_jobs : int
        By default the model's own setting. It never changes a result.
    progress : callable
        Called with the number of finished folds and the number in all.
    """
    check_classifier(model)
    if not isinstance(folds, numbers.Integral) or folds < 2:
        raise InputError(f"An assessment needs a whole number of folds, 2 or more; got {folds!r}.")
    deadline = time_limit if isinstance(time_limit, Deadline) else Deadline(time_limit)
    pos_label = getattr(model, "pos_label", None) if pos_label is None else pos_label
    prepared = prepare(X, y, groups=groups, sample_weight=sample_weight, pos_label=pos_label)
    data, schema = prepared.dataset, prepared.schema
    seed = _seed(model, random_state)
    n_jobs = n_jobs or getattr(model, "n_jobs", None)

    settled = prepared.settled(X)
    table, places = settled, [[at] for at in range(len(schema.features))]
    notes = _foreign_notes(model, weighted=bool((data.weights != 1).any()))
    if not isinstance(model, BaseClassifier):
        table = _without_identifiers(take_rows(_as_table(X), prepared.rows), schema)
        places = [[feature.position] for feature in schema.features]
    fold_of = assign_folds(data.labels, data.groups, folds, seed)
    n_folds = int(fold_of.max()) + 1
    plan = Plan(
        entrants={"estimate": Entrant(model, table), **baseline_entrants(settled, seed)},
        data=data,
        classes=prepared.classes,
        positive=prepared.positive,
        fold_of=fold_of,
        seed=seed,
        places=places if importance else None,
        deadline=deadline,
        n_workers=worker_count(n_jobs),
        n_jobs=n_jobs,
    )
    results = _run_folds(plan, progress)
    if len(results) < n_folds:
        notes.append(f"It stopped early: only {len(results)} of {n_folds} folds are scored.")
    if any(result.hurried for result in results):
        notes.append("A time limit cut searches short, so a longer one may do slightly better.")
    scored, predicted = _pooled(results)
    return Assessment(
        method=type(model).__name__,
        classes=prepared.classes,
        outcomes=_outcomes(data, scored, prepared.positive),
        rows=prepared.rows[scored],
        fold_of=fold_of[scored],
        predicted=predicted,
        importance=_importance([r.shuffled for r in results if r.shuffled], data, schema),
        n_folds=n_folds,
        evolved=hasattr(model, "generations"),
        seed=seed,
        notes=notes,
        warnings=find_leaks(prepared),
    )


def evaluate(
    fitted: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    allow_shift: bool = False,
    importance: bool = True,
    baselines: bool = True,
    n_jobs: int | None = None,
) -> Assessment:
    """Score a fitted classifier on a new cohort, which may lack some of its classes.

    A model holds no training rows, so the baselines are cross-validated within the cohort: they
    say whether refitting there would do better. Columns that have shifted since training are
    named, and one that is wholly out of range is refused unless `allow_shift` is set.
    """
    check_classifier(fitted)
    check_is_fitted(fitted)
    classes, seed = np.asarray(fitted.classes_), _seed(fitted, None)
    ours = isinstance(fitted, BaseClassifier)
    schema = fitted.model_.schema if ours else infer_schema(X)[0]
    warnings = check_shift(schema, X, allow=allow_shift) if ours else []
    data, rows = prepare_cohort(schema, classes, X, y, groups=groups, sample_weight=sample_weight)
    if ours:
        positive, table = fitted.model_.positive, data.matrix
        predict = partial(fitted.model_.probabilities, n_jobs=n_jobs)
        places = [np.flatnonzero(data.column_of == at) for at in range(len(schema.features))]
        with single_threaded_blas():
            probabilities = predict(table)
        predicted = {"estimate": Predicted(probabilities, fitted.model_.decide(probabilities))}
    else:
        positive = choose_event(classes, np.bincount(data.labels, minlength=len(classes)))
        table = take_rows(_as_table(X), rows)
        predict = partial(class_probabilities, fitted, classes=classes)
        places = [np.array([feature.position]) for feature in schema.features]
        predicted = {"estimate": predict_rows(fitted, table, classes)}

    everyone = np.arange(data.n_rows)
    outcomes = _outcomes(data, everyone, positive)
    sizes = sorted(outcomes.count_groups(data.labels == label) for label in range(len(classes)))
    shuffled = []
    if sizes[-2] >= _FEWEST_TO_REFIT:
        if importance and places:
            half_of = assign_folds(data.labels, data.groups, 2, seed)
            with single_threaded_blas():
                shuffled = [
                    shuffle_features(predict, table, places, data, everyone[half_of == half], seed)
                    for half in range(2)
                ]
        if baselines:
            fold_of = assign_folds(data.labels, data.groups, _COHORT_FOLDS, seed)
            entrants = baseline_entrants(data.matrix, seed)
            plan = Plan(entrants, data, classes, positive, fold_of, seed, None, Deadline(), 1, n_jobs)
            scored, refitted = _pooled(_run_folds(plan, None))
            if len(scored) == data.n_rows:
                predicted |= refitted
    return Assessment(
        method=type(fitted).__name__,
        classes=classes,
        outcomes=outcomes,
        rows=rows,
        fold_of=None,
        predicted=predicted,
        importance=_importance(shuffled, data, schema),
        n_folds=0,
        evolved=hasattr(fitted, "generations"),
        seed=seed,
        notes=_foreign_notes(fitted, weighted=False),
        warnings=warnings,
    )


def _seed(model: Any, random_state: int | None) -> int:
    seed = getattr(model, "random_state", None) if random_state is None else random_state
    if not isinstance(seed, numbers.Integral):
        return 0
    if not 0 <= int(seed) < 2**32:
        raise InputError(f"The seed must be from 0 to 2**32 - 1; got {seed}.")
    return int(seed)


def _as_table(X: Any) -> Any:
    return as_frame(X) if is_frame(X) else np.asarray(X)


def _without_identifiers(table: Any, schema: Schema) -> Any:
    """Blank the identifiers of a copied table. They stay in place, as a pipeline may name them."""
    for column in schema.ignored:
        if column.role == "identifier":
            cells = table.iloc if is_frame(table) else table
            cells[:, column.position] = cells[0, column.position]
    return table


def _foreign_notes(model: Any, *, weighted: bool) -> list[str]:
    notes = []
    if not hasattr(model, "predict_proba"):
        notes.append("The model gives no probabilities, so its predictions count as certainties.")
    if weighted and not has_fit_parameter(model, "sample_weight"):
        notes.append("The model's fit takes no sample_weight, so weights count only in its scores.")
    return notes


def _run_folds(plan: Plan, progress: Callable[[int, int], None] | None) -> list[FoldResult]:
    planned = range(int(plan.fold_of.max()) + 1)
    results = []
    with closing(ordered_map(run_fold, plan, planned, n_jobs=plan.n_jobs)) as outcomes:
        for done, result in enumerate(outcomes, start=1):
            if result is not None:
                results.append(result)
            if progress is not None:
                progress(done, len(planned))
    if not results:
        raise NoEstimateError("Stopped before any fold had finished, so there is no estimate.")
    return results


def _pooled(results: list[FoldResult]) -> tuple[Ints, dict[str, Predicted]]:
    """The rows that the folds scored, in order, and each entrant's predictions for them."""
    rows = np.concatenate([result.rows for result in results])
    order = rows.argsort()
    predicted = {}
    for role in results[0].predicted:
        parts = zip(*(result.predicted[role] for result in results), strict=True)
        predicted[role] = Predicted(*(np.concatenate(part)[order] for part in parts))
    return rows[order], predicted


def _outcomes(data: Dataset, rows: Ints, positive: int | None) -> Outcomes:
    return Outcomes(
        data.labels[rows], data.weights[rows], data.groups[rows], data.n_classes, positive
    )


def _importance(folds: list[Shuffled], data: Dataset, schema: Schema) -> pd.DataFrame | None:
    return importance_table(folds, data, [f.name for f in schema.features]) if folds else None
