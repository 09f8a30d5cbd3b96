"""What was scored, and the scores as rows of text."""

from typing import Any

from evoforest.studies.validation.verdict.formatting import (
    METRIC_NAMES,
    RATE_NAMES,
    Summary,
    format_count,
    format_interval,
    format_range,
    format_value,
    has_rates,
    is_rare,
)
from evoforest.studies.validation.verdict.sentences import verdict
from evoforest.wording import SMALLEST_GROUP, counted

PARTS = {"sites": "Site", "periods": "Period", "subgroups": "Subgroup"}


def design(summary: Summary) -> str:
    """One line on what was scored, and how."""
    counts = summary["counts"]
    rows = f"{counts['rows']:,} rows"
    if counts["groups"] < counts["rows"]:
        rows += f" in {counts['groups']:,} groups"
    if summary.get("held_out") != "sites" and len(summary.get("sites", ())) > 1:
        rows += f" from {len(summary['sites'])} sites"
    return f"{_validation(summary)} on {rows}, {_outcome(summary)}."


def _validation(summary: Summary) -> str:
    folds, repeats = summary["folds"], summary.get("repeats", 1)
    if not folds:
        return "A fitted model"
    repeated = f", repeated {repeats} times," if repeats > 1 else ""
    match summary.get("held_out"):
        case "sites":
            n_sites = len(summary["sites"])
            how = f"in {folds} folds" if n_sites > folds else "in turn"
            return f"{n_sites} sites held out {how} from the whole fit{repeated or ','}"
        case "periods":
            periods = counted(len(summary["periods"]), "period")
            return f"{periods} predicted from earlier rows only,"
        case "given":
            return f"{counted(folds, 'given split')} of the whole fit"
        case "update":
            return f"{folds}-fold cross-validation of the update"
    return f"{folds}-fold cross-validation of the whole fit{repeated}"


def _outcome(summary: Summary) -> str:
    if summary["positive"] is None:
        return f"{len(summary['classes'])} classes"
    counts, follow_up = summary["counts"], summary.get("follow_up")
    event = "the event " + (
        f"by the horizon {follow_up['horizon']:g}" if follow_up else f"'{summary['positive']}'"
    )
    if is_rare(summary["per_class"][summary["positive"]]):
        unit = "groups" if counts["groups"] < counts["rows"] else "rows"
        text = f"fewer than {SMALLEST_GROUP} {unit} with {event}"
    else:
        text = f"{format_count(counts['events'])} with {event}"
        if counts["event_groups"] != counts["events"]:
            text += f" (in {format_count(counts['event_groups'])} groups)"
    for key, what in ("competing", "with a competing event"), ("censored", "censored before it"):
        if follow_up and follow_up[key] != 0:
            text += f", {format_count(follow_up[key])} {what}"
    return text


def score_names(summary: Summary) -> dict[str, str]:
    """The scores that the summary holds. Above two classes, accuracy comes first."""
    names = {metric: name for metric, name in METRIC_NAMES.items() if metric in summary["estimate"]}
    if summary.get("across_sites"):
        names["roc_auc"] += " within sites"
    if summary["positive"] is not None:
        return names
    return {metric: names[metric] for metric in ("accuracy", "balanced_accuracy", *names)}


def score_rows(summary: Summary) -> list[list[str]]:
    """A header, then a row per score: the model with its interval, and each baseline."""
    rivals = {"baseline": "Default forest", "logistic": "Logistic"}
    rivals = {key: name for key, name in rivals.items() if summary[key]}
    rows = [["", "Model (95% interval)", *rivals.values()]]
    for metric, name in score_names(summary).items():
        own = format_interval(metric, summary["estimate"][metric])
        rows.append(
            [name, own, *(format_value(metric, summary[r][metric]["value"]) for r in rivals)]
        )
    event = summary["positive"]
    for label, rates in summary["per_class"].items():
        if event is None:
            names = {"sensitivity": f"Sensitivity for '{label}'"}
        else:
            names = RATE_NAMES if label == event else {}
        for rate, name in names.items():
            own = format_interval(rate, rates[rate]) if has_rates(summary, label) else "too few"
            rows.append([name, own, *[""] * len(rivals)])
    return rows


def part_metrics(summary: Summary) -> list[str]:
    """The scores that are shown per site, period and subgroup."""
    if summary["positive"] is None:
        return ["roc_auc", "accuracy", "brier"]
    return ["roc_auc", "observed_expected", "calibration_slope"]


def described_parts(summary: Summary, role: str) -> list[dict[str, Any]]:
    """The sites, periods or subgroups of five patients or more. A smaller one is not even named."""
    parts = summary.get(role, [])
    if role == "sites" and len(parts) < 2:
        return []
    return [part for part in parts if part["rows"] is not None]


def part_tables(summary: Summary) -> list[list[list[str]]]:
    """A table each for the sites, periods and subgroups that there are: a header, then rows."""
    metrics, tables = part_metrics(summary), []
    for role, title in PARTS.items():
        if not (parts := described_parts(summary, role)):
            continue
        rows = [[title, "Rows", *(METRIC_NAMES[metric] for metric in metrics)]]
        for part in parts:
            scores = (format_interval(metric, part["estimate"][metric]) for metric in metrics)
            rows.append([part["name"], format_count(part["rows"]), *scores])
        if n_small := len(summary[role]) - len(parts):
            rows.append([f"{n_small} more", "too few", *[""] * len(metrics)])
        if role == "sites" and (across := summary["across_sites"]):
            pooled = (format_interval(metric, summary["estimate"][metric]) for metric in metrics)
            new = (format_range(metric, across["new_site"][metric]) or "n/a" for metric in metrics)
            rows += [
                ["Pooled", f"{summary['counts']['rows']:,}", *pooled],
                ["A new site", "", *new],
            ]
        tables.append(rows)
    return tables


def summary_text(summary: Summary) -> str:
    """The design, the tables and the verdict, as plain text for a terminal."""
    lines = [design(summary), ""]
    for rows in score_rows(summary), *part_tables(summary):
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), ""]
    lines += verdict(summary)
    # Labels are the user's text, and must not reach a terminal as control sequences.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
