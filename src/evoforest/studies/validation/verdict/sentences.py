"""The verdict: each sentence claims only what an interval shows."""

from evoforest.studies.validation.verdict.calibration import calibration
from evoforest.studies.validation.verdict.formatting import (
    Interval,
    Summary,
    fewest,
    format_count,
    format_interval,
    format_range,
    format_risk,
    format_value,
    has_rates,
    joined,
    side,
)
from evoforest.studies.validation.verdict.parts import across_parts
from evoforest.studies.validation.verdict.rivals import against_rivals
from evoforest.wording import SMALLEST_GROUP, counted

_FEW_GROUPS = 20
_FEW_SITES = 4
_MANY_BLANKS = 0.05


def verdict(summary: Summary) -> list[str]:
    """A few plain sentences: how good the model is, and whether anything simpler is as good."""
    across = summary.get("across_sites")
    auc = across["roc_auc_at_these"] if across else summary["estimate"]["roc_auc"]
    if across and auc["value"] is None and across["site_alone"]["value"] is not None:
        confounded = (
            "No site holds more than one class, so the site and the label cannot be told apart. "
            "No score here shows that the model sees more than the site."
        )
        return [*summary["warnings"], confounded, *_cautions(summary)]
    at_chance = auc["value"] is not None and side(auc, 0.5) <= 0
    return [
        *summary["warnings"],
        *["There is no evidence that this model predicts better than chance."][:at_chance],
        *_discrimination(summary, auc),
        *calibration(summary, at_chance=at_chance),
        *_decisions(summary),
        *across_parts(summary),
        *against_rivals(summary, at_chance=at_chance),
        *_sample_size(summary),
        *_stability(summary),
        *_cautions(summary),
    ]


def _discrimination(summary: Summary, auc_here: Interval) -> list[str]:
    estimate, across = summary["estimate"], summary.get("across_sites")
    auc = estimate["roc_auc"]
    # A model holds no training row, so nothing shows whether a new cohort is really new.
    rows = "unseen rows" if summary["folds"] else "these rows"
    within = " within sites" if across else ""
    if summary["positive"] is None or auc["value"] is None:
        accuracy = estimate["accuracy"]
        text = (
            f"Accuracy on {rows} is {format_value('accuracy', accuracy['value'])} "
            f"(95% interval {format_range('accuracy', accuracy)})"
        )
        if (majority := summary["majority_rate"]) is not None:
            text += f", against {majority:.1%} for always naming the commonest class"
        text += "."
        if auc["value"] is not None:
            text += f" ROC AUC{within} is {format_interval('roc_auc', auc)}."
    else:
        scope = f" for {across['pooled_for']}" if across else ""
        if across and (mixed := across.get("with_two_classes", _FEW_SITES)) < min(
            _FEW_SITES, len(summary["sites"])
        ):
            scope = f" for the {counted(mixed, 'site')} with both classes"
        text = (
            f"ROC AUC on {rows} is {format_value('roc_auc', auc['value'])}{within} "
            f"(95% interval {format_range('roc_auc', auc)}{scope})."
        )
    if side(auc_here, 0.5) > 0 >= side(auc, 0.5):
        text += (
            f" That is better than chance at these sites ({format_range('roc_auc', auc_here)}), "
            "but they differ too much to promise it elsewhere."
        )
    return [text]


def _decisions(summary: Summary) -> list[str]:
    classes, event = summary["per_class"], summary["positive"]
    missed = [
        name
        for name, rates in classes.items()
        if has_rates(summary, name) and side(rates["sensitivity"], 0.5) < 0
    ]
    if event is None:
        return [f"It misses most rows of {_listed(missed)}."] if missed else []
    found, cleared = (classes[event][rate]["value"] for rate in ("sensitivity", "specificity"))
    if not has_rates(summary, event) or found is None or cleared is None:
        return []
    threshold, moved = summary.get("threshold"), summary["decision_moved"]
    if threshold is None:
        rule = "At the threshold that it set" if moved else "At a risk threshold of 50%"
    else:
        rule = f"At a risk threshold of {format_risk(threshold)}"
        if moved and summary["folds"]:
            rule += " (each fold set its own)"
    cases = "the events" if summary.get("follow_up") else f"the rows with '{event}'"
    remedy = "; a lower threshold would find more" if event in missed else ""
    return [
        f"{rule} it finds {found:.1%} of {cases} (sensitivity) and clears {cleared:.1%} of the "
        f"others (specificity){remedy}."
    ]


def _sample_size(summary: Summary) -> list[str]:
    if not (size := summary.get("sample_size")):
        return []
    needed = max(size["needed"].values())
    finding = "large enough" if fewest(size["patients"]) >= needed else "too small"
    known = " with a known outcome" if summary.get("follow_up") else ""
    patients = f"{format_count(size['patients'])} patients{known}"
    if summary["folds"]:
        return [
            f"By Riley's criteria the sample is {finding}: {patients}, where a regression on "
            f"{counted(size['parameters'], 'parameter')} needs {needed:,}."
        ]
    return [
        f"By Riley's criteria the cohort is {finding} for a precise validation: {patients}, where "
        f"ROC AUC needs {size['needed']['roc_auc']:,} and calibration "
        f"{max(n for score, n in size['needed'].items() if score != 'roc_auc'):,}."
    ]


def _stability(summary: Summary) -> list[str]:
    if not (moves := summary.get("stability")):
        return []
    usual, high = (f"{100 * moves[key]:.{int(moves[key] < 0.02)}f}" for key in ("median", "high"))
    return [
        f"Between {moves['refits']} refits, a typical patient's risk moves by {usual} percentage "
        f"points, and one in ten by more than {high}."
    ]


def _cautions(summary: Summary) -> list[str]:
    cautions, classes, counts = [], summary["per_class"], summary["counts"]
    absent = [name for name, rates in classes.items() if rates["groups"] == 0]
    if rare := [
        n for n, r in classes.items() if r["groups"] != 0 and fewest(r["groups"]) < _FEW_GROUPS
    ]:
        unit = "groups" if counts["groups"] < counts["rows"] else "rows"
        cautions.append(
            f"Figures for {_listed(rare)} are rough, since they come from fewer than "
            f"{_FEW_GROUPS} {unit}{' each' if len(rare) > 1 else ''}."
        )
    if absent:
        cautions.append(f"No scored row belongs to {_listed(absent)}.")
    if has_many_blanks(summary):
        cautions.append(
            f"{summary['unlabelled']:,} rows had no label and were left out, so every figure "
            "describes the labelled rows only."
        )
        if summary["positive"] is not None and not summary["follow_up"]:
            cautions[-1] += (
                " If they were lost to follow-up, the risks are biased: give each row's time and "
                "status instead (--follow-up; in Python, follow_up)."
            )
    return cautions + summary["notes"]


def has_many_blanks(summary: Summary) -> bool:
    blanks = summary.get("unlabelled") or 0
    return bool(blanks >= max(SMALLEST_GROUP, _MANY_BLANKS * (blanks + summary["counts"]["rows"])))


def _listed(classes: list[str]) -> str:
    return f"{len(classes)} classes" if len(classes) > 3 else joined([f"'{c}'" for c in classes])
