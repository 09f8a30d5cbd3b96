"""How good a model is: by cross-validating its whole fit, or on a new cohort."""

import logging
import numbers
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from evoforest.errors import InputError
from evoforest.estimators.base import BaseClassifier, checked_seed
from evoforest.learners.foreign.fitting import takes_weights
from evoforest.learners.foreign.wrapped import check_classifier
from evoforest.runtime.deadline import Deadline
from evoforest.runtime.parallel import single_threaded_blas
from evoforest.studies.validation.assessment import Assessment
from evoforest.studies.validation.harness import our_estimator
from evoforest.studies.validation.importance import importance_table, shuffle_features
from evoforest.studies.validation.outer_folds import Plan, pooled, run_folds
from evoforest.studies.validation.scorer import Scorer
from evoforest.studies.validation.stability import risk_movement
from evoforest.tables.columns.roles import infer_schema
from evoforest.tables.columns.shift import check_shift
from evoforest.tables.design.follow_up import check_horizon, is_follow_up
from evoforest.tables.design.labels import choose_event
from evoforest.tables.design.splits import Splits, make_splits
from evoforest.tables.design.study import Study, in_memory, prepare, prepare_cohort
from evoforest.tables.design.time_units import check_follow_up_shift

_COHORT_FOLDS = 5
_FEWEST_TO_REFIT = 10
"""Groups, in each of two classes, that a cohort needs for baselines and importance."""


def assess(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    sites: Any = None,
    periods: Any = None,
    by: Any = None,
    folds: Any = 5,
    repeats: int = 1,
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
    sites : one name per row
        Each site is held out in turn, and scored. A few large `groups` are taken as sites.
    periods : one date or year per row
        Each period is predicted from the earlier ones, and scored.
    by : a column or a table of columns
        Subgroups to score. A measurement is cut into thirds.
    folds : int, splitter or list of (train, test)
        The number of stratified outer folds, or your own splits. The baselines get the same ones.
    repeats : int
        How many times the folds are dealt anew.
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
    ours = our_estimator(model)
    pos_label = getattr(ours or model, "pos_label", None) if pos_label is None else pos_label
    roles = {"groups": groups, "sites": sites, "periods": periods, "by": by}
    study = prepare(X, y, pos_label=pos_label, sample_weight=sample_weight, **roles)
    study.log()
    deadline = time_limit if isinstance(time_limit, Deadline) else Deadline(time_limit)
    seed = _seed(ours or model, random_state)
    splits = outer_splits(study, folds, repeats, seed)
    n_jobs = n_jobs or getattr(ours or model, "n_jobs", None)
    return assess_study(
        Plan(study, splits.splits, seed, n_jobs, model, importance, deadline), splits, progress
    )


def outer_splits(study: Study, folds: Any, repeats: int, seed: int) -> Splits:
    """The splits of an assessment, which is refused now if their test rows cannot be scored."""
    splits = make_splits(study, folds, repeats, seed)
    tested = study.dataset.take(np.unique(np.concatenate([split.test for split in splits.splits])))
    if tested.follow_up is not None:
        check_horizon(tested.follow_up, tested.weights, tested.groups, "tested patients")
    return splits


def assess_study(
    plan: Plan, splits: Splits, progress: Callable[[int, int], None] | None = None
) -> Assessment:
    """`assess` for a table that is already prepared and split."""
    study, model = plan.study, plan.model
    results = run_folds(plan, progress)
    notes = [
        *splits.notes,
        *_foreign_notes(model, weighted=bool((study.dataset.weights != 1).any())),
    ]
    if len(results) < len(plan.splits):
        notes.append(
            f"It stopped early: only {len(results)} of {len(plan.splits)} folds are scored."
        )
    if any(result.cut_short for result in results):
        notes.append("A time limit cut searches short, so a longer one may do slightly better.")
    scored, fold_of, predicted = pooled(results)
    probed = [result.probed for result in results[: len(plan.splits) // splits.repeats]]
    return Assessment(
        method=type(model).__name__,
        study=study,
        scored=scored,
        fold_of=fold_of,
        predicted=predicted,
        importance=importance_table([r.shuffled for r in results if r.shuffled], study),
        n_folds=len(plan.splits) // splits.repeats,
        evolved=hasattr(our_estimator(model) or model, "generations"),
        seed=plan.seed,
        notes=notes,
        warnings=study.leaks,
        held_out=splits.kind,
        repeats=splits.repeats,
        findings=[(r.rows, r.findings) for r in results if r.findings is not None],
        stability=risk_movement([risks for risks in probed if risks is not None]),
    )


def evaluate(
    fitted: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    sites: Any = None,
    by: Any = None,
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
    study = cohort_of(fitted, X, y, groups=groups, sample_weight=sample_weight, sites=sites, by=by)
    for note in study.notes:
        logging.getLogger("evoforest").info("%s", note)
    return evaluate_study(
        fitted, study, allow_shift=allow_shift, importance=importance, baselines=baselines,
        n_jobs=n_jobs,
    )  # fmt: skip


def cohort_of(fitted: Any, X: Any, y: Any, **roles: Any) -> Study:
    """New labelled rows, prepared as a fitted classifier sees them."""
    check_classifier(fitted)
    check_is_fitted(fitted)
    classes, X = np.asarray(fitted.classes_), in_memory(X)
    if (ours := our_estimator(getattr(fitted, "best_estimator_", fitted))) is not None:
        _check_horizon_of(ours, y)
    if isinstance(fitted, BaseClassifier):
        return prepare_cohort(fitted.model_.schema, classes, fitted.model_.positive, X, y, **roles)
    study = prepare_cohort(infer_schema(X)[0], classes, None, X, y, **roles)
    counts = np.bincount(study.dataset.labels, minlength=len(classes))
    return replace(study, positive=ours.model_.positive if ours else choose_event(classes, counts))


def _check_horizon_of(fitted: BaseClassifier, y: Any) -> None:
    horizon = fitted.horizon_
    if horizon is not None and not (is_follow_up(y) and (y["horizon"] == horizon).all()):
        raise InputError(
            f"The model predicts the risk by {horizon:g}, so its labels must be "
            f"follow_up(time, event, horizon={horizon:g})."
        )


def evaluate_study(
    fitted: Any,
    study: Study,
    *,
    allow_shift: bool = False,
    importance: bool = True,
    baselines: bool = True,
    n_jobs: int | None = None,
) -> Assessment:
    """`evaluate` for a cohort that is already prepared."""
    data, seed = study.dataset, _seed(fitted, None)
    n_jobs, every_row = n_jobs or getattr(fitted, "n_jobs", None), np.arange(data.n_rows)
    warnings, trained = [], None
    if isinstance(fitted, BaseClassifier):
        warnings = check_shift(study.schema, study.table, allow=allow_shift)
        trained = fitted.model_.details.get("follow_up")
    sizes = sorted(len(np.unique(data.groups[data.labels == c])) for c in range(data.n_classes))
    large_enough = sizes[-2] >= _FEWEST_TO_REFIT and bool(study.schema.features)
    by_patient, shuffled = replace(study, sites=None), []
    with single_threaded_blas():
        scorer = Scorer.of(fitted, study, n_jobs)
        predicted = {"estimate": scorer.predicted(every_row)}
        if trained and data.follow_up is not None:
            risk = float(predicted["estimate"].probabilities[:, 1].mean())
            warnings += check_follow_up_shift(trained, data.follow_up, risk, allow=allow_shift)
        if large_enough and importance:
            # Each half is measured with the features that the other half finds promising.
            halves = make_splits(by_patient, 2, 1, seed).splits
            shuffled = [shuffle_features(scorer, data, half, seed) for half in halves]
    if large_enough and baselines:
        splits = make_splits(by_patient, _COHORT_FOLDS, 1, seed).splits
        scored, _, refitted = pooled(run_folds(Plan(study, splits, seed, n_jobs)))
        if len(scored) == data.n_rows:
            predicted |= refitted
    return Assessment(
        method=type(fitted).__name__,
        study=study,
        scored=every_row,
        fold_of=None,
        predicted=predicted,
        importance=importance_table(shuffled, study),
        n_folds=0,
        evolved=hasattr(fitted, "generations"),
        seed=seed,
        notes=_foreign_notes(fitted, weighted=False),
        warnings=warnings,
        threshold=fitted.model_.threshold if isinstance(fitted, BaseClassifier) else None,
    )


def _seed(model: Any, random_state: int | None) -> int:
    seed = getattr(model, "random_state", None) if random_state is None else random_state
    return checked_seed(int(seed)) if isinstance(seed, numbers.Integral) else 0


def _foreign_notes(model: Any, *, weighted: bool) -> list[str]:
    notes = []
    if not hasattr(model, "predict_proba"):
        notes.append("The model gives no probabilities, so its predictions count as certainties.")
    if weighted and not takes_weights(model):
        notes.append("The model's fit takes no sample_weight, so weights count only in its scores.")
    return notes
