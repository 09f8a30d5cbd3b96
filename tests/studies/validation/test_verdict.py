"""The verdict says what the intervals say, and no more."""

import re
from pathlib import Path

import numpy as np
import pytest

from evoforest import load
from evoforest.studies.validation.verdict import (
    METRIC_NAMES,
    design,
    format_interval,
    part_tables,
    summary_text,
    verdict,
)

UNKNOWN = dict.fromkeys(["value", "low", "high"])
IDEAL = {"observed_expected": 1, "calibration_intercept": 0, "calibration_slope": 1}
MAIN = {
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "log_loss": "log loss",
    "accuracy": "accuracy",
}


def interval(value, margin=0.01):
    return {"value": value, "low": value - margin, "high": value + margin}


def scores(**given):
    usual = {metric: interval(IDEAL.get(metric, 0.8)) for metric in METRIC_NAMES}
    return usual | given


def gains(**given):
    return {metric: interval(given.get(metric, 0.005)) for metric in METRIC_NAMES}


def summary(**given):
    rates = {"rows": 50, "groups": 50} | dict.fromkeys(
        ["sensitivity", "specificity", "ppv", "npv"], interval(0.7)
    )
    return {
        "estimate": scores(),
        "baseline": scores(),
        "logistic": scores(),
        "differences": {"baseline": gains(), "logistic": gains()},
        "per_class": {"sick": rates, "well": rates},
        "counts": {"rows": 100, "groups": 100, "events": 50, "event_groups": 50},
        "classes": ["sick", "well"],
        "positive": "sick",
        "majority_rate": 0.5,
        "folds": 5,
        "evolved": True,
        "decision_moved": False,
        "follow_up": None,
        "notes": [],
        "warnings": [],
    } | given


def text(**given):
    return " ".join(verdict(summary(**given)))


def sites(here, alone, ratios=(1.0, 1.0)):
    parts = [
        {"name": name, "rows": 50, "estimate": scores(roc_auc=here, observed_expected=interval(r))}
        for name, r in zip(["Oslo", "Lima"], ratios, strict=True)
    ]
    across = {"pooled_for": "these sites", "roc_auc_at_these": here, "site_alone": alone}
    return {"sites": parts, "held_out": "sites", "across_sites": across | {"new_site": scores()}}


def test_two_classes_lead_with_auc_and_calibration_and_more_with_accuracy():
    first, second, *_ = verdict(summary())
    assert first == "ROC AUC on unseen rows is 0.800 (95% interval 0.790 to 0.810)."
    assert second.startswith("Its risks are well calibrated")
    assert text(positive=None).startswith("Accuracy on unseen rows is 80.0%")


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        ({"observed_expected": interval(1.4)}, "miscalibrated, too low:"),
        ({"observed_expected": interval(0.97)}, "miscalibrated, slightly too high:"),
        ({"calibration_intercept": interval(-0.5)}, "too high: calibration intercept -0.50"),
        ({"calibration_slope": interval(0.6)}, "miscalibrated, too extreme:"),
        ({"calibration_slope": interval(1.5)}, "miscalibrated, too moderate:"),
        ({"calibration_slope": interval(0.7, 0.5)}, "cannot be ruled out"),
    ],
)
def test_miscalibration_is_named(changes, finding):
    assert finding in verdict(summary(estimate=scores(**changes)))[1]


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        ({"roc_auc": 0.03, "brier": -0.03}, "It beats a default forest on ROC AUC and Brier score"),
        ({}, "Evolution gained nothing measurable over a default forest"),
        ({"accuracy": -0.03}, "Evolution gained nothing. A default forest is measurably better"),
        ({"accuracy": 0.03, "log_loss": 0.03}, "better on log loss, though worse on accuracy"),
    ],
)
def test_a_gain_is_claimed_only_when_its_interval_excludes_0(changes, finding):
    differences = {"baseline": gains(**changes), "logistic": gains()}
    assert finding in verdict(summary(differences=differences))[-1]
    assert "Evolution" not in text(differences=differences, evolved=False)


def test_a_moved_threshold_neither_wins_nor_loses_against_one_of_a_half():
    differences = {"baseline": gains(accuracy=0.1), "logistic": gains(balanced_accuracy=-0.1)}
    said = text(differences=differences, decision_moved=True)
    assert not re.search("beats|is measurably better", said)
    assert said.count("has 10.0 points more balanced accuracy") == 1


@pytest.mark.parametrize("seed", range(3))
def test_no_sentence_contradicts_another_or_the_table(seed):
    random = np.random.default_rng(seed)

    def near(centre, spread):
        return interval(random.normal(centre, spread), random.uniform(0.2, 1.5) * spread)

    for _ in range(300):
        estimate = scores(roc_auc=near(0.6, 0.1), **{m: near(IDEAL[m], 0.12) for m in IDEAL})
        differences = {r: {m: near(0, 0.02) for m in MAIN} for r in ("baseline", "logistic")}
        here, design_of = estimate["roc_auc"], {}
        if random.random() < 0.4:
            here = interval(here["value"], (here["high"] - here["value"]) * random.random())
            design_of = sites(here, near(0.55, 0.05), random.choice([0.6, 1.0, 1.5], 2))
        sentences = verdict(summary(estimate=estimate, differences=differences, **design_of))
        said = " ".join(sentences)

        at_chance = here["low"] <= 0.5
        assert ("no evidence" in said) == at_chance
        if at_chance:
            assert not re.search("beats|well calibrated|is better than chance", said)
        off = any(not estimate[m]["low"] <= IDEAL[m] <= estimate[m]["high"] for m in IDEAL)
        assert ("are miscalibrated" in said) == off
        if off or "Its risks are too" in said:
            assert not re.search("well calibrated:|No miscalibration shows,", said)
        for role, name in ("logistic", "logistic regression"), ("baseline", "default forest"):
            (sentence,) = (s for s in sentences if name in s.lower())
            sign = {m: -1 if m in ("brier", "log_loss") else 1 for m in MAIN}
            leads = {
                m: [sign[m] * d[e] for e in ("low", "high")] for m, d in differences[role].items()
            }
            claim = re.search(r"is measurably better on (.*?)(, though|\.)", sentence)
            assert {m for m in MAIN if claim and MAIN[m] in claim[1]} == {
                m for m in MAIN if max(leads[m]) < 0
            }
            wins = any(min(lead) > 0 for lead in leads.values())
            assert bool(re.search("beats|worse on", sentence)) == wins
            assert not (wins and "gained nothing" in sentence)
            assert not (claim and "beats" in sentence)


def test_sites_are_judged_at_themselves_and_promise_no_more():
    wide = scores(roc_auc=interval(0.7, 0.25))
    said = text(estimate=wide, **sites(interval(0.7), interval(0.8), (1.0, 1.6)))
    assert "no evidence" not in said
    assert "differ too much to promise it elsewhere" in said
    assert "The site alone predicts the label" in said
    assert "too low for 'Lima'" in said


def test_a_label_that_is_the_site_earns_no_praise():
    said = text(estimate=scores(roc_auc=UNKNOWN), **sites(UNKNOWN, interval(0.99)))
    assert said.startswith("No site holds more than one class")
    assert "Accuracy" not in said


def test_a_part_of_fewer_than_five_patients_is_not_named():
    parts = [{"name": name, "rows": n, "estimate": scores()} for name, n in [("a", 9), ("b", None)]]
    ((_, shown, rest),) = part_tables(summary(subgroups=parts))
    assert (shown[:2], rest[:2]) == (["a", "9"], ["1 more", "too few"])


@pytest.mark.parametrize("count", [3, None])
def test_a_class_of_fewer_than_five_gets_no_count_and_no_rate(count):
    small = summary(counts={"rows": 53, "groups": 53, "events": count, "event_groups": count})
    small["per_class"]["sick"] = small["per_class"]["sick"] | {"rows": count, "groups": count}
    assert "fewer than 5 rows with the event" in design(small)
    assert "70" not in summary_text(small)


def test_threshold_blanks_and_design_are_stated():
    assert "threshold of 12.3% (each fold" in text(threshold=0.1234, decision_moved=True)
    assert "40 rows had no label" in text(unlabelled=40)
    assert "no label" not in text(unlabelled=4)
    follow_up = {"horizon": 5.0, "censored": 20, "competing": 2}
    assert design(summary(repeats=3, follow_up=follow_up)) == (
        "5-fold cross-validation of the whole fit, repeated 3 times, on 100 rows, 50 with the "
        "event by the horizon 5, <5 with a competing event, 20 censored before it."
    )


def test_the_estimate_in_a_file_of_format_1_is_still_worded():
    stored = load(Path(__file__).with_name("fixtures") / "format-1-assessed.evo").assessment_
    assert "observed_expected" not in stored["estimate"]
    assert f"ROC AUC on unseen rows is {stored['estimate']['roc_auc']['value']:.3f}" in (
        summary_text(stored)
    )


def test_figures_read_as_people_quote_them():
    assert format_interval("accuracy", interval(0.8)) == "80.0% (79.0 to 81.0)"
    assert format_interval("brier", interval(-1e-9), difference=True) == "+0.000 (-0.010 to +0.010)"
    assert "(-0.000 to +0.020)" in format_interval("brier", interval(0.0099), difference=True)
    assert format_interval("roc_auc", UNKNOWN) == "n/a"
