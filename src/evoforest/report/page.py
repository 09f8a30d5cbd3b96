"""The HTML report on one model."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import pandas as pd

from evoforest.errors import InputError
from evoforest.estimators.base import BaseClassifier
from evoforest.report.html import write_page
from evoforest.report.parts import sections
from evoforest.report.parts.characteristics import characteristics
from evoforest.report.parts.panel import panel_section
from evoforest.report.parts.references import References
from evoforest.report.subclass_page import subclass_section
from evoforest.runtime.files import FilePath, check_writable
from evoforest.studies.subclasses.study import SubclassStudy, study_subclasses
from evoforest.studies.validation import verdict
from evoforest.studies.validation.assessment import Assessment
from evoforest.studies.validation.importance import MOST_FEATURES
from evoforest.studies.validation.intervals import FULL_INFLATION, USUAL_INFLATION
from evoforest.studies.validation.verdict.formatting import format_count, format_risk
from evoforest.tables.design.follow_up import is_follow_up, labels_by_horizon
from evoforest.tables.design.labels import match_labels
from evoforest.tables.design.study import Study, prepare
from evoforest.wording import SMALLEST_GROUP, public_text

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn")


def write_report(
    path: FilePath,
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    assessment: Assessment | None = None,
    subclasses: SubclassStudy | None = None,
    sample_weight: Any = None,
    title: str | None = None,
    notes: Sequence[str] = (),
    n_jobs: int | None = None,
) -> SubclassStudy:
    """Write one self-contained page that shows no individual, and return its subclass study.

    Parameters
    ----------
    model : classifier
        If it is one of ours and fitted, the page also shows its search and its members.
    X, y, groups, sample_weight
        The table that was assessed: the training rows, or the new cohort.
    assessment : Assessment
        From `assess` or `evaluate` on that table. Without one the page says nothing of performance.
    subclasses : SubclassStudy
        From `find_subclasses`, if it has been run already.
    title, notes
        A heading, such as the file's name, and sentences on how the file was read.
    """
    check_writable(path)
    study = (
        assessment.study
        if assessment
        else prepare(X, y, groups=groups, sample_weight=sample_weight)
    )
    if assessment and not _is_of(study, y):
        raise InputError("The assessment is of other rows. Pass the X and y that it was given.")
    study = replace(study, notes=(*notes, *study.notes))
    return report_study(path, model, study, assessment, subclasses, title, n_jobs)


def report_study(
    path: FilePath,
    model: Any,
    prepared: Study,
    assessment: Assessment | None,
    subclasses: SubclassStudy | None,
    title: str | None,
    n_jobs: int | None,
) -> SubclassStudy:
    """`write_report` for a table that is already prepared."""
    fitted = getattr(model, "model_", None) if isinstance(model, BaseClassifier) else None
    is_cohort = assessment is not None and not assessment.n_folds
    if subclasses is None:
        n_jobs = n_jobs or getattr(model, "n_jobs", None)
        seed = assessment.seed if assessment else fitted.seed if fitted else 0
        index = getattr(prepared.table, "index", pd.RangeIndex(len(prepared.table)))
        subclasses = study_subclasses(prepared, index, seed, n_jobs)
    target = prepared.schema.target
    warnings = list(map(public_text, assessment.warnings if assessment else prepared.leaks))
    if (
        assessment
        and fitted
        and assessment.threshold is None
        and fitted.threshold not in (None, 0.5)
    ):
        assessment = replace(assessment, threshold=fitted.threshold)
    write_page(
        path,
        "report.html",
        title=title or (f"Predicting {target}" if target else "Classification report"),
        method=type(model).__name__,
        is_cohort=is_cohort,
        warnings=warnings,
        data=sections.data_section(prepared, fitted),
        characteristics=characteristics(prepared, assessment),
        notes=list(dict.fromkeys(map(public_text, prepared.notes))),
        performance=assessment and sections.performance_section(assessment),
        parts=sections.part_sections(assessment) if assessment else [],
        importance=assessment and sections.importance_section(assessment),
        effects=sections.effect_figures(model, prepared, assessment),
        panel=panel_section(fitted, assessment),
        updates=sections.update_sections(fitted),
        subclasses=subclass_section(subclasses, assessment),
        search=sections.search_section(model, fitted),
        references=References(),
        libraries={"Python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        **_TEMPLATE_HELPERS,
    )
    return subclasses


def _is_of(study: Study, y: Any) -> bool:
    """Whether the study was prepared from these labels."""
    if len(y) != len(study.table):
        return False
    codes = labels_by_horizon(y).codes if is_follow_up(y) else match_labels(study.classes, y)
    return bool((codes[study.rows] == study.dataset.labels).all())


_TEMPLATE_HELPERS = {
    "format_count": format_count,
    "format_range": verdict.format_range,
    "format_risk": format_risk,
    "format_value": verdict.format_value,
    "inflations": (USUAL_INFLATION, FULL_INFLATION),
    "metric_names": verdict.METRIC_NAMES,
    "most_features": MOST_FEATURES,
    "rate_names": verdict.RATE_NAMES,
    "smallest_group": SMALLEST_GROUP,
}
