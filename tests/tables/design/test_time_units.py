"""A new cohort whose follow-up is in other units, and honest ones that merely differ."""

import numpy as np
import pandas as pd
import pytest
from clinic import QUICK, refusal, run

from evoforest import InputError, LogisticClassifier, evaluate, follow_up, recalibrate


def cohort(seed, hazard=1.0, years=8.0, shift=0.0):
    random = np.random.default_rng(seed)
    marker = random.normal(shift, 1, 400)
    event = random.exponential(100 / hazard / np.exp(0.8 * marker))
    end = random.uniform(0.4, 1, 400) * 12 * years
    return pd.DataFrame({"marker": marker, "months": np.minimum(event, end), "died": event < end})


def labelled(table, factor=1.0):
    return table[["marker"]], follow_up(table["months"] * factor, table["died"], 36)


@pytest.fixture(scope="module")
def model():
    return LogisticClassifier().fit(*labelled(cohort(0)))


UNLIKE = [{}, {"years": 4}, {"years": 30}, {"hazard": 0.4}, {"hazard": 3}, {"shift": -1.5}]


@pytest.mark.parametrize("unlike", UNLIKE)
def test_weeks_and_days_are_refused_and_months_are_not(model, unlike):
    table = cohort(1, **unlike)
    assert not any(
        "units" in w for w in evaluate(model, *labelled(table), baselines=False).warnings
    )
    for factor in 30.4, *[4.35] * (unlike.get("hazard", 1) <= 1):
        for use in evaluate, recalibrate:
            with pytest.raises(InputError, match="other units"):
                use(model, *labelled(table, factor))


def test_units_in_the_names_of_the_columns_must_agree(tmp_path):
    cohort(0).to_csv(first := tmp_path / "first.csv", index=False)
    out = tmp_path / "m.evo"
    run("fit", first, "--target=died", "--follow-up=months", "--horizon=36", f"--out={out}", *QUICK)
    cohort(1).rename(columns={"months": "OS_Weeks"}).to_csv(new := tmp_path / "new.csv")
    assert "is in weeks, but" in refusal("evaluate", out, new, "--follow-up=OS_Weeks")
