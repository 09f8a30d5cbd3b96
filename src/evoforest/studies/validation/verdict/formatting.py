"""Scores and counts as people quote them."""

from collections.abc import Sequence
from typing import Any

from evoforest.wording import SMALLEST_GROUP

Summary = dict[str, Any]
Interval = dict[str, float | None]

METRIC_NAMES = {
    "roc_auc": "ROC AUC",
    "observed_expected": "Observed / expected",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
}
RATE_NAMES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}
FEW = f"<{SMALLEST_GROUP}"

_PERCENTAGES = {"accuracy", "balanced_accuracy", *RATE_NAMES}
_TWO_DECIMALS = {"observed_expected", "calibration_intercept", "calibration_slope"}


def format_value(metric: str, value: float | None, *, difference: bool = False) -> str:
    """Differences between percentages are in points."""
    if value is None:
        return "n/a"
    # A difference keeps its sign even at -0.000, which shows whether its interval holds 0.
    sign, value = ("+", round(value, 8) + 0.0) if difference else ("z", value)
    if metric in _PERCENTAGES:
        return f"{100 * value:{sign}.1f}" + ("" if difference else "%")
    if abs(value) >= 1000:
        return f"{value:{sign}.0e}"
    return f"{value:{sign}.{2 if metric in _TWO_DECIMALS else 3}f}"


def format_range(metric: str, interval: Interval, *, difference: bool = False) -> str:
    if interval["value"] is None:
        return ""
    low, high = (format_value(metric, interval[k], difference=difference) for k in ("low", "high"))
    return f"{low.rstrip('%')} to {high.rstrip('%')}"


def format_interval(metric: str, interval: Interval, *, difference: bool = False) -> str:
    value = format_value(metric, interval["value"], difference=difference)
    limits = format_range(metric, interval, difference=difference)
    return f"{value} ({limits})" if limits else value


def format_risk(risk: float) -> str:
    return f"{100 * risk:.3g}%"


def fewest(count: int | list[int] | None) -> int:
    """The least that a stored count can be."""
    return 1 if count is None else count[0] if isinstance(count, list) else count


def format_count(count: int | list[int] | None) -> str:
    if isinstance(count, list):
        return f"{count[0]:,} to {count[1]:,}"
    return FEW if count is None or 0 < count < SMALLEST_GROUP else f"{count:,}"


def in_prose(metric: str) -> str:
    """A score's name in the middle of a sentence."""
    name = METRIC_NAMES[metric]
    return name if metric in ("roc_auc", "brier") else name.lower()


def joined(items: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def side(interval: Interval | None, of: float) -> int:
    """1 if the whole interval lies above the figure, -1 if below, and else 0."""
    if interval is None or interval["low"] is None or interval["high"] is None:
        return 0
    return (interval["low"] > of) - (interval["high"] < of)


def is_rare(rates: dict[str, Any]) -> bool:
    """Whether a class has some patients, but too few to describe."""
    return format_count(rates["groups"]) == FEW


def has_rates(summary: Summary, label: str) -> bool:
    """Whether a class's rates may be shown. With two classes, each gives the other's away."""
    classes = summary["per_class"]
    concerned = [classes[label]] if summary["positive"] is None else classes.values()
    return not any(map(is_rare, concerned))
