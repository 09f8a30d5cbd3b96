"""Forest plots of the sites, periods and subgroups."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from evoforest.errors import InputError
from evoforest.report.drawing.figures import COLOURS, GREY, INK, PALE, axes_or_new, literal
from evoforest.studies.validation.assessment import Assessment
from evoforest.studies.validation.verdict import METRIC_NAMES, Interval, Summary
from evoforest.studies.validation.verdict.formatting import fewest
from evoforest.studies.validation.verdict.tables import PARTS, described_parts

MOST_PARTS = 40

_GUIDES = {
    "roc_auc": 0.5,
    "observed_expected": 1,
    "calibration_slope": 1,
    "calibration_intercept": 0,
}
_RATIOS = (0.1, 0.2, 0.5, 1, 2, 5, 10)
_CLOSE_RATIOS = (0.6, 0.8, 1, 1.25, 1.6)


def drawn_parts(summary: Summary, role: str) -> list[dict[str, Any]]:
    """The largest parts, in their own order."""
    parts = described_parts(summary, role)
    largest = np.argsort([-fewest(part["rows"]) for part in parts], kind="stable")[:MOST_PARTS]
    return [parts[at] for at in np.sort(largest)]


def plot_parts(
    assessment: Assessment,
    role: Literal["sites", "periods", "subgroups"] = "sites",
    score: str = "roc_auc",
    ax: Axes | None = None,
) -> Axes:
    """A forest plot: each part's score with its 95% interval, above that of all rows."""
    summary = assessment.to_dict()
    if role not in PARTS or not (parts := drawn_parts(summary, role)):
        raise InputError(f"This assessment has no {role}. Run it with sites=, periods= or by=.")
    if score not in METRIC_NAMES:
        raise InputError(f"There is no score {score!r}. They are {', '.join(METRIC_NAMES)}.")
    ax, across = axes_or_new(ax), summary["across_sites"] if role == "sites" else None
    names = [literal(part["name"], 26) for part in parts] + ["Pooled" if across else "All"]
    values, lows, highs = _limits([p["estimate"][score] for p in (*parts, summary)])
    places = np.append(np.arange(len(parts)), len(parts) + 0.4)
    sizes = np.array([fewest(part["rows"]) for part in parts])
    ax.hlines(places, lows, highs, color=[COLOURS[0]] * len(parts) + [INK], linewidth=1.2)
    ax.scatter(values[:-1], places[:-1], 10 + 35 * sizes / sizes.max(), COLOURS[0], marker="s")
    ax.plot(values[-1], places[-1], "D", color=INK, markersize=6)
    ax.axvline(values[-1], color=GREY, linewidth=0.7, linestyle=":", zorder=0)
    if score in _GUIDES:
        ax.axvline(_GUIDES[score], color=PALE, linewidth=1.6, zorder=0)
    if across and score in across["new_site"]:
        names, places = [*names, "A new site"], np.append(places, places[-1] + 1)
        _, low, high = _limits([across["new_site"][score]])
        ax.hlines(places[-1], low, high, COLOURS[1], linewidth=4)
        lows, highs = np.append(lows, low), np.append(highs, high)
    if score == "observed_expected":
        _ratio_axis(ax, np.nanmax(np.abs(np.log(np.append([lows, highs], 1.25).clip(0.01)))))
    ax.set_yticks(places, names)
    ax.set(xlabel=METRIC_NAMES[score], ylim=(places[-1] + 0.7, -0.7))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def _limits(intervals: list[Interval]) -> Any:
    return np.array([[i[k] for k in ("value", "low", "high")] for i in intervals], dtype=float).T


def _ratio_axis(ax: Axes, log_reach: float) -> None:
    """Logarithmic and even about 1. A very wide interval runs off the ends."""
    reach = min(1.1 * np.exp(log_reach), 12)
    ticks = [t for t in (_RATIOS if reach > 2 else _CLOSE_RATIOS) if 1 / reach <= t <= reach]
    ax.set_xlim(1 / reach, reach)
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.minorticks_off()
