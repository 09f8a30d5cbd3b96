"""Plots of held-out predictions. Each takes an `Assessment` and axes, and returns the axes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evoforest.report.drawing import curves
from evoforest.report.drawing.calibration import calibration_curve, calibration_points
from evoforest.report.drawing.figures import COLOURS, GREY, INK, PALE, axes_or_new, literal
from evoforest.report.naming import class_titles
from evoforest.report.parts import thresholds
from evoforest.report.parts.outcomes import ByOutcome
from evoforest.studies.validation.assessment import Assessment
from evoforest.studies.validation.metrics import class_areas
from evoforest.wording import SMALLEST_GROUP

MOST_CONFUSED_CLASSES = 30
MOST_NAMED_CURVES = 5

_ROLES: dict[str, tuple[str, dict[str, Any]]] = {
    "estimate": ("This model", {"color": COLOURS[0], "linewidth": 2.0, "zorder": 3}),
    "baseline": ("Default forest", {"color": COLOURS[1], "linewidth": 1.1, "linestyle": "--"}),
    "logistic": ("Logistic regression", {"color": COLOURS[2], "linewidth": 1.4, "linestyle": ":"}),
}
_GUIDE: dict[str, Any] = {"color": PALE, "linewidth": 1.2, "zorder": 0}
_SHADES = LinearSegmentedColormap.from_list("shades", ["#f7fafb", COLOURS[0]])


def shows_counts(assessment: Assessment) -> bool:
    """Whether the confusion matrix can be in rows. Its totals would undo the hiding of a cell."""
    groups = curves.confusion(assessment)[1]
    is_exact = all(count.is_exact for count in ByOutcome.of(assessment.study).counts)
    return is_exact and not ((groups > 0) & (groups < SMALLEST_GROUP)).any()


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def plot_confusion(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """Rows by actual and predicted class, shaded by their share of the actual class."""
    ax = axes_or_new(ax)
    counts, in_counts = curves.confusion(assessment)[0], shows_counts(assessment)
    outcomes, titles = assessment.outcomes, class_titles(assessment.study)
    kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CONFUSED_CLASSES])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    size = float(np.clip(60 / len(kept), 7.5, 14))
    for y, actual in enumerate(kept):
        if 0 < curves.count_known(outcomes, outcomes.labels == actual) < SMALLEST_GROUP:
            shares[actual] = np.nan
            ax.text(len(kept) / 2, y + 0.5, "too few to show", ha="center", va="center", c=GREY)
            continue
        for x, called in enumerate(kept):
            if counts[actual, called] or len(kept) <= 4:
                text = (
                    f"{counts[actual, called]:,}" if in_counts else _percent(shares[actual, called])
                )
                colour = "white" if shares[actual, called] > 0.55 else INK
                ax.text(x + 0.5, y + 0.5, text, ha="center", va="center", size=size, c=colour)
    shown = shares[np.ix_(kept, kept)]
    ax.pcolormesh(shown, cmap=_SHADES, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    names = [literal(titles[label], 28 if len(kept) > 6 else 16) for label in kept]
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    crowded = max(map(len, names)) * len(names) > (36 if len(kept) <= 6 else 90)
    ax.set_xticks(np.arange(len(kept)) + 0.5, names, **(slanted if crowded else {}))
    ax.set_yticks(np.arange(len(kept)) + 0.5, names)
    ax.set(xlabel="Predicted", ylabel="Actual", ylim=(len(kept), 0), frame_on=False)
    ax.tick_params(length=0)
    return ax


def plot_roc(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """The ROC curve beside the baselines'; above two classes, each class against the rest."""
    ax = axes_or_new(ax)
    ax.plot([0, 1], [0, 1], **_GUIDE)
    for calls, style in _ranking_curves(assessment, "roc_auc"):
        ax.plot([1, *calls.false_positive_rate, 0], [1, *calls.sensitivity, 0], **style)
    ax.set(xlabel="False positive rate (1 - specificity)", ylabel=_of("Sensitivity", assessment))
    return _finished(ax, "lower right")


def plot_precision_recall(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """Precision against recall, for the same curves as `plot_roc`."""
    ax = axes_or_new(ax)
    for calls, style in _ranking_curves(assessment, "average_precision"):
        precision = [calls.prevalence, *calls.precision]
        ax.plot([1, *calls.sensitivity, 0], [*precision, precision[-1]], **style)
        if assessment.outcomes.positive is not None:
            ax.axhline(calls.prevalence, **_GUIDE)
    ax.set(xlabel=_of("Recall", assessment), ylabel="Precision")
    return _finished(ax, "best")


def plot_calibration(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """Observed against predicted probability: a smooth curve with a 95% band, and tenths."""
    ax, outcomes = axes_or_new(ax), assessment.outcomes
    points = calibration_points(outcomes, assessment.probabilities)
    reached = [points.ravel()]
    for role, (name, style) in _roles(assessment, *_ROLES):
        risk, observed, low, high = calibration_curve(
            outcomes, assessment.predicted[role].probabilities,
            with_band=role == "estimate", cross_validated=assessment.n_folds > 0,
        ).T  # fmt: skip
        if len(risk):
            ax.plot(risk, observed, label=name, **style)
        if role == "estimate":
            ax.fill_between(risk, low, high, color=style["color"], alpha=0.15, linewidth=0)
            reached += [risk, observed]
    if len(points):
        ax.plot(*points.T, "o", color=COLOURS[0], markersize=3.5, label="This model, grouped")
    ax.plot([0, 1], [0, 1], **_GUIDE)
    if outcomes.positive is None:
        ax.set(xlabel="Probability of the most probable class", ylabel="Share that is right")
    else:
        ax.set(xlabel=_of("Predicted risk", assessment), ylabel="Observed share")
    shown = np.concatenate(reached) if len(points) else np.array([0.0, 1.0])
    start, end = np.floor(5 * shown.min()) / 5, curves.axis_end(shown.max())
    limits = _padded(min(start, 0.8 * end), end)
    ax.set(xlim=limits, ylim=limits)
    return _with_legend(ax, "upper left")


def plot_risk_distribution(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """The spread of predicted risk by outcome; above two classes, of confidence by correctness."""
    ax = axes_or_new(ax)
    outcomes, event = assessment.outcomes, assessment.outcomes.positive
    risks, happened = outcomes.forecast(assessment.probabilities)
    end = curves.usual_risks_end(risks)
    sides = [("Right", happened), ("Wrong", ~happened)]
    if event is not None:
        names = [f"Actually {literal(name, 24)}" for name in class_titles(assessment.study)]
        sides = [(names[1 - event], ~happened), (names[event], happened)]
    for (name, rows), colour in zip(sides, COLOURS, strict=False):
        if curves.count_known(outcomes, rows) >= SMALLEST_GROUP:
            heights, edges = curves.risk_histogram(outcomes, risks, rows, end)
            ax.stairs(heights, edges, fill=True, color=colour, alpha=0.25, linewidth=0)
            ax.stairs(heights, edges, color=colour, linewidth=1.4, label=name)
    xlabel = "Probability of the most probable class" if event is None else "Predicted risk"
    ax.set(xlabel=_of(xlabel, assessment), ylabel="Share of its rows", xlim=_padded(0, end))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.margins(y=0.2)
    return _with_legend(ax, "upper center")


def plot_decision_curve(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """The net benefit of acting at each risk threshold. Two classes only."""
    end = curves.usual_risks_end(thresholds.event_risks(assessment))
    grid, share = end * np.arange(1, 49) / 50, thresholds.prevalence(assessment)
    ax = axes_or_new(ax)
    for role, (name, style) in _roles(assessment, *_ROLES):
        benefit = thresholds.decision_curve(assessment, grid, role)
        # Below the lowest risk a model acts on everyone.
        lowest = thresholds.event_risks(assessment, role).min()
        below = np.append(0, grid[grid < min(lowest, benefit.index.to_numpy().min(initial=1))])
        at, everyone = [*below, *benefit.index], thresholds.net_benefit(share, 1.0, below)
        ax.plot(at, [*everyone, *benefit], label=name, **style)
    everyone = thresholds.net_benefit(share, 1.0, grid)
    ax.plot([0, *grid], [share, *everyone], color=GREY, linewidth=1, label="Act on all")
    ax.axhline(0, color=INK, linewidth=0.8, label="Act on none")
    ax.set(xlabel=_of("Threshold on the risk", assessment), ylabel="Net benefit")
    ax.set(xlim=_padded(0, end), ylim=(-0.12 * share, 1.08 * share))
    return _with_legend(ax, "upper right" if share < 0.35 * end else "best")


def _ranking_curves(
    assessment: Assessment, metric: str
) -> Iterator[tuple[curves.Calls, dict[str, Any]]]:
    outcomes = assessment.outcomes
    labels = curves.drawable_classes(outcomes)
    if outcomes.positive is not None:
        for role, (name, style) in _roles(assessment, *_ROLES) if labels else ():
            probabilities = assessment.predicted[role].probabilities
            area = class_areas(outcomes, probabilities, *labels)[metric]
            calls = curves.ranking_curve(outcomes, probabilities, *labels)
            yield calls, style | {"label": f"{name} ({area:.3f})"}
        return
    areas = {k: class_areas(outcomes, assessment.probabilities, k) for k in labels}
    if len(labels) > MOST_NAMED_CURVES:
        labels.sort(key=lambda k: areas[k]["roc_auc"])
    for place, label in enumerate(labels):
        style = {"color": "#c3cbd1", "linewidth": 0.8, "zorder": 1}
        if place < MOST_NAMED_CURVES:
            # A legend skips labels that start with an underscore.
            name = f" {literal(assessment.class_names[label], 24)} ({areas[label][metric]:.3f})"
            style = {"color": COLOURS[place], "linewidth": 1.5, "label": name}
        yield curves.ranking_curve(outcomes, assessment.probabilities, label), style


def _roles(assessment: Assessment, *roles: str) -> list[tuple[str, tuple[str, dict[str, Any]]]]:
    return [(role, _ROLES[role]) for role in roles if role in assessment.predicted]


def _of(label: str, assessment: Assessment) -> str:
    event = assessment.outcomes.positive
    if event is None:
        return label
    if follow_up := assessment.study.horizon:
        return (
            f"{label}{'' if label.endswith('risk') else ' for events'} by {follow_up['horizon']:g}"
        )
    link = "of" if label.endswith("risk") else "for"
    return f"{label} {link} '{literal(assessment.class_names[event], 22)}'"


def _padded(start: float, end: float) -> tuple[float, float]:
    return start - 0.02 * (end - start), end + 0.02 * (end - start)


def _finished(ax: Axes, corner: str) -> Axes:
    ax.set(xlim=_padded(0, 1), ylim=_padded(0, 1))
    return _with_legend(ax, corner)


def _with_legend(ax: Axes, corner: Any) -> Axes:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc=corner)
    else:
        ax.text(0.5, 0.5, "Too few patients to show", ha="center", c=GREY, transform=ax.transAxes)
    return ax
