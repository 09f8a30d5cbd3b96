import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from clinic import QUICK, clinic, refusal, run

from evoforest import ForestClassifier, load
from evoforest.cli import outputs
from evoforest.tables.formats import lines

pytestmark = pytest.mark.usefixtures("workplace")

NEW = clinic(40, seed=1)


def predict(table, *options, **saving):
    table.to_csv("other.csv", index=False, **saving)
    return run("predict", "model.evo", "other.csv", *options)


def test_identifiers_prediction_and_probabilities_as_the_library_gives_them():
    rows, model = predict(NEW).table, load("model.evo")
    assert list(rows) == [
        "patient_id",
        "prediction",
        "probability_relapse",
        "probability_remission",
        "flags",
    ]
    assert rows["patient_id"].tolist() == NEW["patient_id"].tolist()
    assert rows["prediction"].tolist() == model.predict(NEW).tolist()
    np.testing.assert_allclose(rows.iloc[:, 2:4], model.predict_proba(NEW), rtol=1e-12)


def test_columns_match_by_name_and_a_row_does_not_depend_on_its_batch():
    whole = predict(NEW).out
    assert predict(NEW.iloc[:, ::-1].assign(extra="x").drop(columns="outcome")).out == whole
    assert predict(NEW, sep=";", decimal=",").out == whole
    assert predict(NEW.rename(columns={"sex": "gender"}), "--rename", "gender=sex").out == whole
    assert predict(NEW.iloc[[3]]).out.splitlines()[1] == whole.splitlines()[4]
    assert predict(NEW, "--out", "out.csv").out == ""
    assert Path("out.csv").read_text(encoding="utf-8") == whole


def test_identifiers_come_back_as_written():
    assert predict(NEW.head(1).assign(patient_id="007")).out.splitlines()[1].startswith("007,")


def test_odd_cells_are_predicted_and_counted():
    odd = NEW.astype({"glucose": object, "age": object})
    odd.loc[:1, ["site", "glucose", "age"]] = ["Lima", "#DIV/0!", ">80"]
    result = predict(odd)
    assert len(result.table) == 40
    assert result.table["flags"][0] == "age out of range; glucose missing; site unseen level"
    for note in "2 of 40 rows ('Lima'", "2 spreadsheet errors", "2 detection limits":
        assert note in result.err


def test_what_meant_missing_in_training_still_does():
    run("fit", "train.csv", *QUICK, "--out", "model.evo", "--missing", "-999")
    coded = NEW.assign(glucose=NEW["glucose"].mask(NEW.index < 5, -999))
    assert predict(coded).out == predict(coded.replace(-999, np.nan)).out


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (NEW.drop(columns="age"), "needs: 'age'"),
        (NEW.assign(glucose=NEW["glucose"] * 18), "'glucose' has shifted"),
        (NEW.assign(sex=NEW["sex"].str[0]), "'sex' has values that the model does not know"),
        (clinic(700).assign(age=[50] * 650 + ["old"] * 50), "data row 651 has 'old'"),
        (clinic(700).assign(age=[50] * 699 + [np.inf]), "infinity in data row 700"),
        (NEW.head(0), "no data rows"),
    ],
    ids=range(6),
)
def test_a_refused_table_gives_no_prediction_at_all(table, message):
    table.to_csv("other.csv", index=False)
    Path("out.csv").write_text("earlier")
    assert message in refusal("predict", "model.evo", "other.csv")
    assert message in refusal("predict", "model.evo", "other.csv", "--out", "out.csv")
    assert Path("out.csv").read_text() == "earlier"


def test_a_shift_can_be_allowed():
    result = predict(NEW.assign(glucose=NEW["glucose"] * 18), "--allow-shift")
    assert len(result.table) == 40
    assert "'glucose' has shifted" in result.err


def test_a_headerless_table_with_or_without_its_label():
    table = clinic()[["outcome", "age", "glucose"]]
    table.to_csv("uci.data", index=False, header=False)
    run("fit", "uci.data", *QUICK, "--target", "0", "--out", "model.evo")
    assert predict(table, header=False).out == predict(table.iloc[:, 1:], header=False).out
    table[["age"]].to_csv("other.csv", index=False, header=False)
    assert "needs the 2 columns" in refusal("predict", "model.evo", "other.csv")


def test_a_model_that_was_fitted_on_an_array():
    X = NEW[["age", "glucose"]]
    model = ForestClassifier(5, random_state=0).fit(X.to_numpy(), NEW["outcome"])
    model.save("model.evo")
    assert predict(X).table["prediction"].tolist() == model.predict(X.to_numpy()).tolist()


def test_memory_stays_flat(monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_CHARACTERS", 2**16)
    ForestClassifier(3, random_state=0).fit(NEW.iloc[:, :-1], NEW["outcome"]).save("model.evo")
    clinic(25_000).to_csv("long.csv", index=False)
    held, write_csv = [], outputs.write_csv

    def measure(*arguments, **options):
        held.append(tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes())
        write_csv(*arguments, **options)

    monkeypatch.setattr(outputs, "write_csv", measure)
    tracemalloc.start()
    run("predict", "model.evo", "long.csv", "--out", "out.csv")
    tracemalloc.stop()
    assert len(pd.read_csv("out.csv")) == 25_000
    assert len(held) > 15
    assert held[-2] - held[3] < 200_000


def test_explanations_add_up_to_the_prediction():
    NEW.head(3).to_csv("few.csv", index=False)
    rows = run("explain", "model.evo", "few.csv", "--class", "remission").table
    assert list(rows)[3:-1] == ["age", "sex", "crp µg/L", "glucose", "site"]
    expected = predict(NEW.head(3)).table["probability_remission"]
    np.testing.assert_allclose(rows.loc[:, "base_probability":"site"].sum(axis=1), expected)
