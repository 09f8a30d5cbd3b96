"""The numbers behind a paper's tables and figures, against direct computation and known risks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from evoforest import assess, evaluate, follow_up
from evoforest.report.drawing import curves, effects
from evoforest.report.drawing.calibration import calibration_curve, calibration_points
from evoforest.report.parts import thresholds
from evoforest.report.parts.characteristics import characteristics
from evoforest.studies.validation.held_out import Predicted
from evoforest.tables.design.study import prepare


def scored(risks, y):
    """An assessment of these very risks."""
    X = risks[:, None]
    model = DummyClassifier().fit(X[:2], [0, 1])
    result = evaluate(model, X, y, importance=False, baselines=False)
    predicted = Predicted(np.column_stack([1 - risks, risks]), 1 * (risks > 0.5))
    return replace(result, predicted={"estimate": predicted})


def censored(random, risks):
    """Follow-up to a horizon of 1, which patients at high risk leave sooner."""
    event = random.exponential(-1 / np.log(1 - risks))
    lost = random.exponential(0.6 / risks)
    return follow_up(np.minimum(event, lost).round(2), event < lost, 1)


def kaplan_meier(y):
    well = 1.0
    for time in np.unique(y["time"][y["time"] <= 1]):
        well *= 1 - ((y["time"] == time) & (y["status"] == 1)).sum() / (y["time"] >= time).sum()
    return 1 - well


def test_net_benefit_uses_kaplan_meier_among_the_flagged():
    random = np.random.default_rng(0)
    risks = random.uniform(0.05, 0.7, 600)
    y = censored(random, risks)
    assessment = scored(risks, y)
    table = thresholds.threshold_table(assessment)
    curve = thresholds.decision_curve(assessment, table.index.to_numpy())
    assert len(table) >= 6
    for threshold, row in table.iterrows():
        above = risks >= threshold
        risk = kaplan_meier(y[above])
        benefit = above.mean() * (risk - (1 - risk) * threshold / (1 - threshold))
        assert [row.net_benefit, curve[threshold]] == pytest.approx([benefit, benefit])
        assert [row.ppv, row.npv] == pytest.approx([risk, 1 - kaplan_meier(y[~above])])


@pytest.mark.parametrize("is_censored", [False, True])
def test_the_calibration_band_holds_the_true_curve(is_censored):
    random, inside = np.random.default_rng(0), []
    for _ in range(12):
        risks = random.beta(2, 6, 700)
        true = risks**0.7
        y = censored(random, true) if is_censored else 1 * (random.random(700) < true)
        assessment = scored(risks, y)
        at, _, low, high = calibration_curve(
            assessment.outcomes, assessment.probabilities, with_band=True
        ).T
        assert (risks < at[0]).sum() >= 5 <= (risks > at[-1]).sum()
        assert np.median(high - low) < 0.22
        inside += ((low <= at**0.7) & (at**0.7 <= high)).tolist()
    assert np.mean(inside) > 0.88
    mean, observed = calibration_points(assessment.outcomes, assessment.probabilities).T
    assert np.mean(observed - mean**0.7) == pytest.approx(0, abs=0.05)


def test_repeats_count_each_row_once():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2
    assessment = assess(LogisticRegression(), X, y, folds=2, repeats=2, importance=False)
    assert curves.confusion(assessment)[0].sum() == 60


def test_an_effect_is_the_models_own_and_not_that_of_a_correlated_column():
    random = np.random.default_rng(0)
    cause = random.normal(size=2000)
    X = pd.DataFrame({"cause": cause, "echo": cause + random.normal(size=2000)})
    y = 1 * (random.random(2000) < expit(2 * cause))
    model, study = LogisticRegression().fit(X, y), prepare(X, y, pos_label=1)
    scorer = effects.scorer_for(model, study)
    background = effects.typical_rows(scorer, study)
    own, echo = (effects.measure_effect(scorer, study, background, at) for at in (0, 1))
    direct = [model.predict_proba(X.assign(cause=at))[:, 1].mean() for at in own.places]
    assert own.probabilities[:, 1] == pytest.approx(direct, abs=0.03)
    assert np.ptp(echo.probabilities[:, 1]) < 0.1 < 0.6 < np.ptp(echo.observed)
    assert effects.scorer_for(LogisticRegression(), study) is None


def test_characteristics_are_counted_by_outcome_and_describe_no_fewer_than_five():
    y = np.repeat(["well", "sick"], [60, 10])
    X = pd.DataFrame(
        {
            "age": np.append(np.linspace(20, 60, 60), np.linspace(70, 80, 10)),
            "smokes": np.where(np.arange(70) % 4 == 0, "yes", "no"),
            "stage": np.append([1, 2] * 34, [4, np.nan]),
        }
    )
    table = characteristics(prepare(X, y), None)
    assert table["outcomes"] == {"All rows": "70", "sick": "10", "well": "60"}
    lines = {line.title: line.cells for line in table["lines"]}
    assert lines["age"][1:] == [("75", "mean"), ("40", "30 to 50")]
    assert lines["smokes = yes"] == [("18", "26%"), ("<5", ""), ("14 to 17", "23 to 28%")]
    assert list(lines)[2:] == ["stage", "1", "2", "other"]
    assert lines["other"][0] == ("<5", "")
    assert table["lines"][2].missing == "<5"
