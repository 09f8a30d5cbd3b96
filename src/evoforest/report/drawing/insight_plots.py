"""Plots of what a model uses and of the search. Each returns its axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evoforest.errors import InputError
from evoforest.report.drawing.figures import COLOURS, GREY, INK, axes_or_new, literal
from evoforest.studies.validation.assessment import Assessment
from evoforest.studies.validation.intervals import Z_95

TOP_FEATURES = 20


def plot_importance(
    assessment: Assessment, ax: Axes | None = None, top: int = TOP_FEATURES
) -> Axes:
    """How much worse held-out predictions get when a feature is shuffled, with 95% intervals."""
    if assessment.importance is None:
        raise InputError("This assessment has no importance. Run it with importance=True.")
    ax = axes_or_new(ax)
    table = assessment.importance.head(top)
    places, total = np.arange(len(table)), table["importance"].to_numpy()
    alone = np.clip(table["alone"].to_numpy(), np.minimum(total, 0), np.maximum(total, 0))
    ax.barh(places, alone, 0.68, color=COLOURS[0], label="Shuffled alone")
    if (alone != total).any():
        label = "Its share of the further loss when\ncorrelated features are shuffled with it"
        ax.barh(places, total - alone, 0.68, alone, color="#9cc7d9", label=label)
        ax.legend(loc="lower right")
    margin = Z_95 * table["standard_error"].to_numpy()
    ax.hlines(places, total - margin, total + margin, color=INK, linewidth=0.8)
    ax.axvline(0, color=GREY, linewidth=0.7)
    ax.set_yticks(places, [literal(name, 36) for name in table.index])
    ax.set(xlabel="Rise in the held-out Brier score", ylim=(len(table) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def plot_evolution(model: Any, ax: Axes | None = None) -> Axes:
    """The best and mean fitness of each generation. This is the search's score, not an estimate."""
    history = getattr(model, "history_", None)
    if not history:
        raise InputError("This model has no search history. Pass a fitted searching estimator.")
    ax = axes_or_new(ax)
    generation, best, mean = (
        np.array([record[name] for record in history], dtype=np.float64)
        for name in ("generation", "best", "mean")
    )
    marker = "o" if len(history) <= 30 else None
    ax.plot(generation, best, color=COLOURS[0], linewidth=2, marker=marker, ms=4, label="Best")
    ax.plot(generation, mean, color=GREY, linewidth=1.2, marker=marker, ms=3, label="Mean")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Generation", ylabel="Search fitness (higher is better)")
    ax.legend(loc="best")
    return ax
