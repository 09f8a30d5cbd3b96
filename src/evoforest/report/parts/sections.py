"""What each section of the report's template is filled with."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from evoforest.models.fitted import FittedModel
from evoforest.report.drawing import curves, effects, insight_plots, part_plots, performance_plots
from evoforest.report.drawing.figures import inline_figure
from evoforest.report.naming import class_titles
from evoforest.report.parts.columns import main_features
from evoforest.report.parts.outcomes import ByOutcome
from evoforest.report.parts.thresholds import threshold_table
from evoforest.report.privacy import shown_count
from evoforest.studies.updating import wording as update_wording
from evoforest.studies.validation import verdict
from evoforest.studies.validation.assessment import Assessment
from evoforest.studies.validation.counts import Count, count_patients
from evoforest.studies.validation.verdict.formatting import has_rates
from evoforest.studies.validation.verdict.sentences import has_many_blanks
from evoforest.studies.validation.verdict.tables import (
    PARTS,
    described_parts,
    part_metrics,
    score_names,
)
from evoforest.tables.design.study import Study

_MOST_EFFECTS = 6


def data_section(prepared: Study, fitted: FittedModel | None) -> dict[str, Any]:
    data, features = prepared.dataset, prepared.schema.features
    gaps = np.isnan(data.matrix[:, data.column_of.searchsorted(np.arange(len(features)))])
    n_missing = gaps.sum(axis=0)
    gappiest = [at for at in np.argsort(-n_missing, kind="stable")[:4] if n_missing[at]]
    by = ByOutcome.of(prepared)
    patients = count_patients(by.codes, by.groups, len(by.titles))
    outcomes = zip(by.titles, by.counts, patients, strict=True)
    return {
        "n_rows": data.n_rows,
        "n_groups": data.n_groups,
        "weighted": bool((data.weights != 1).any()),
        "classes": [
            {"name": name, "rows": rows, "groups": groups, "share": _share(rows, data.n_rows)}
            for at, (name, rows, groups) in enumerate(outcomes)
            if rows.high or at < data.n_classes
        ],
        "event": None if prepared.positive is None else class_titles(prepared)[prepared.positive],
        "horizon": prepared.horizon and prepared.horizon["horizon"],
        "site": prepared.sites and prepared.sites.title,
        "period": prepared.periods and prepared.periods.title,
        "by": [partition.title for partition in prepared.subgroups],
        "numbers": [feature.name for feature in features if feature.kind == "number"],
        "nominals": [feature.name for feature in features if feature.kind == "nominal"],
        "missing": {
            features[at].name: shown_count(n_missing[at], len(np.unique(data.groups[gaps[:, at]])))
            for at in gappiest
        },
        "n_gappy": np.count_nonzero(n_missing),
        "ignored": [c for c in (fitted or prepared).schema.ignored if c.role != "not chosen"],
    }


def _share(count: Count, total: int) -> str:
    if count.is_exact:
        return f"{count.low / total:.1%}"
    return count.share(Count(total - count.high, total - count.low))


def performance_section(assessment: Assessment) -> dict[str, Any]:
    def figure(plot: Callable[[Assessment, Axes], Axes], *size: tuple[float, float]) -> Markup:
        return inline_figure(partial(plot, assessment), *size)

    summary = assessment.to_dict()
    n_classes = min(len(assessment.classes), performance_plots.MOST_CONFUSED_CLASSES)
    confusion_size = (9.4, 2.2 + 0.3 * n_classes) if n_classes > 6 else (4.4, 3.6)
    n_curves = len(curves.drawable_classes(assessment.outcomes))
    section = {
        "summary": summary,
        "score_names": score_names(summary),
        "rates": {
            title: summary["per_class"][name] if has_rates(summary, name) else None
            for name, title in zip(summary["classes"], class_titles(assessment.study), strict=True)
            if summary["per_class"][name]["groups"] != 0 and summary["positive"] in (None, name)
        },
        "many_blanks": has_many_blanks(summary),
        "design": verdict.design(summary),
        "verdict": verdict.verdict(summary),
        "confusion": figure(performance_plots.plot_confusion, confusion_size),
        "confusion_counts": performance_plots.shows_counts(assessment),
        "wide_confusion": n_classes > 6,
        "classes_left_off": len(assessment.classes) - n_classes,
        "calibration": figure(performance_plots.plot_calibration),
        "risks": figure(performance_plots.plot_risk_distribution),
        "roc": n_curves and figure(performance_plots.plot_roc),
        "precision_recall": n_curves and figure(performance_plots.plot_precision_recall),
        "only_weakest_named": n_curves > performance_plots.MOST_NAMED_CURVES,
        "decision": None,
    }
    if n_curves and assessment.outcomes.positive is not None:
        section["decision"] = figure(performance_plots.plot_decision_curve)
        section["thresholds"] = threshold_table(assessment).to_dict("index")
    return section


def part_sections(assessment: Assessment) -> list[dict[str, Any]]:
    """A table and two forest plots for each of the sites, periods and subgroups."""
    summary, sections = assessment.to_dict(), []
    roles: list[Any] = [role for role in PARTS if described_parts(summary, role)]
    for role, table in zip(roles, verdict.part_tables(summary), strict=True):
        size = (4.4, 1.1 + 0.22 * len(part_plots.drawn_parts(summary, role)))
        plots = [
            inline_figure(partial(part_plots.plot_parts, assessment, role, metric), size)
            for metric in part_metrics(summary)[:2]
        ]
        is_cut = len(described_parts(summary, role)) > part_plots.MOST_PARTS
        most = part_plots.MOST_PARTS if is_cut else None
        sections.append({"role": role, "table": table, "plots": plots, "most_drawn": most})
    return sections


def effect_figures(model: Any, study: Study, assessment: Assessment | None) -> list[Markup]:
    """Risk against each of the model's main columns, on one scale."""
    if (scorer := effects.scorer_for(model, study)) is None:
        return []
    main = [at for at in main_features(study, assessment) if at in scorer.columns][:_MOST_EFFECTS]
    measure = partial(effects.measure_effect, scorer, study, effects.typical_rows(scorer, study))
    found = list(filter(None, map(measure, main)))
    if not found:
        return []
    label = slice(None) if study.positive is None else study.positive
    risks = np.concatenate([np.append(e.probabilities[:, label], e.observed) for e in found])
    top = 1.08 * max(np.nanmax(risks), 0.005)
    return [inline_figure(partial(effects.draw_effect, e, study, top), (2.9, 2.2)) for e in found]


def update_sections(fitted: FittedModel | None) -> list[dict[str, Any]]:
    return [
        {
            "sentence": update_wording.update_sentence(record),
            "table": update_wording.before_and_after(record),
            "verdict": update_wording.update_verdict(record),
        }
        for record in (fitted.details.get("updates", []) if fitted else [])
    ]


def importance_section(assessment: Assessment) -> dict[str, Any] | None:
    table = assessment.importance
    if table is None:
        return None
    shown = min(len(table), insight_plots.TOP_FEATURES)
    draw = partial(insight_plots.plot_importance, assessment)
    descriptions = {f.name: f.description for f in assessment.study.schema.features}
    return {
        "plot": inline_figure(draw, (9.4, 1.0 + 0.21 * shown)),
        "shown": shown,
        "descriptions": {name: descriptions[name] for name in table.index[:shown]},
    }


def search_section(model: Any, fitted: FittedModel | None) -> dict[str, Any]:
    details = fitted.details if fitted else {}
    history, board = details.get("history"), details.get("leaderboard", [])
    members = sorted((row for row in board if row["weight"] > 0), key=lambda row: -row["weight"])
    settings = fitted.settings if fitted else model.get_params(deep=False)
    return {
        "plot": history and inline_figure(partial(insight_plots.plot_evolution, model), (4.4, 2.8)),
        "history": history,
        "stopped": details.get("stopped"),
        "constructed": details.get("constructed", []),
        "genes": details.get("genes", {}),
        "members": [row | {"decomposed": _is_decomposed(row)} for row in members],
        "learners": _by_learner(board),
        "n_candidates": len(board),
        "n_decomposed": sum(map(_is_decomposed, board)),
        "summary": details.get("summary"),
        # Other values, such as a pool of estimators or fixed splits, could hold rows.
        "settings": {
            name: value
            for name, value in settings.items()
            if isinstance(value, str | int | float | np.number | None)
        },
        "class_weighted": settings.get("class_weight") is not None,
        "seed": fitted.seed if fitted else None,
        "version": fitted.version if fitted else None,
    }


def _by_learner(board: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """How many candidates each kind of learner had, and their weight; heaviest first."""
    table = pd.DataFrame(board, columns=["learner", "weight"]).groupby("learner")["weight"]
    return table.agg(["size", "sum"]).sort_values("sum", ascending=False).to_dict("index")


def _is_decomposed(candidate: dict[str, Any]) -> bool:
    return max(candidate.get("subclasses") or [1]) > 1
