import numpy as np
import pytest
from clinic import clinic
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_val_score

from evoforest import ForestClassifier, InputError
from evoforest.tables.columns.roles import infer_schema
from evoforest.tables.columns.shift import ShiftCheck, check_shift, compare_cells, row_flags

SCHEMA = infer_schema(clinic(200).drop(columns="outcome"))[0]
NEW = clinic(100, seed=1)


@pytest.mark.parametrize("n_rows", [10, 30, 300])
def test_like_cohorts_raise_no_alarm(n_rows):
    assert [check_shift(SCHEMA, clinic(n_rows, seed)) for seed in range(1, 11)] == [[]] * 10


@pytest.mark.parametrize(
    "change",
    [{"glucose": NEW["glucose"] * 18}, {"sex": NEW["sex"].str[0]}],
    ids=["units", "coding"],
)
def test_a_wholly_changed_column_is_refused_unless_allowed(change):
    (name,) = change
    with pytest.raises(InputError, match=f"'{name}'.*--allow-shift"):
        check_shift(SCHEMA, NEW.assign(**change))
    assert name in check_shift(SCHEMA, NEW.assign(**change), allow=True)[0]


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ({"age": NEW["age"] + 25}, "'age' has shifted"),
        ({"crp µg/L": NEW["crp µg/L"] / 10}, "'crp µg/L' has shifted"),
        ({"site": ["Lima"] * 4 + ["Zürich"] * 96}, "does not know in <5 of 100 rows (it knows"),
        ({"site": ["Lima"] * 5 + ["Zürich"] * 95}, "does not know in 5 of 100 rows (it knows"),
        ({"age": [np.nan] * 3 + [50, 60] * 48 + [40]}, "'age' is missing in <5 of 100 rows"),
    ],
    ids=range(5),
)
def test_a_partly_changed_column_is_named(change, finding):
    (sentence,) = check_shift(SCHEMA, NEW.assign(**change))
    assert finding in sentence


def test_one_unusual_patient_is_named_but_not_refused():
    assert "'glucose'" in check_shift(SCHEMA, NEW.head(1).assign(glucose=40))[0]


def test_chunks_add_up_to_the_whole():
    shifted = NEW.assign(age=NEW["age"] + 25)
    check = ShiftCheck(SCHEMA)
    for chunk in shifted[:7], shifted[7:]:
        check.add(chunk, compare_cells(SCHEMA, chunk, SCHEMA.encode(chunk)))
    assert check.conclude() == check_shift(SCHEMA, shifted) != []


@pytest.fixture(scope="module")
def training():
    wards = [f"ward {name}" for name in "abcdefghijklmnop"] + ["ward a", "ward b"] * 42
    table = clinic(100).assign(ward=wards)
    return table.drop(columns=["patient_id", "outcome"]), table["outcome"]


@pytest.mark.parametrize(
    "change",
    [{"glucose": NEW["glucose"] * 18}, {"sex": NEW["sex"].str[0]}, {"ward": "A"}],
    ids=["units", "coding", "pooled"],
)
def test_predict_warns_once_of_a_changed_column(training, change, caplog):
    model, changed = ForestClassifier(5).fit(*training), training[0].assign(**change)
    model.predict(changed.head(9))
    assert caplog.text == ""
    model.predict(changed)
    permutation_importance(model, changed, training[1], n_repeats=1)
    (record,) = caplog.records
    assert record.levelname == "WARNING"
    assert f"Column {next(iter(change))!r}" in record.message


def test_each_model_warns_for_itself(training, caplog):
    changed = training[0].assign(glucose=NEW["glucose"] * 18)
    for model in [ForestClassifier(5, random_state=0).fit(*training) for _ in range(2)]:
        model.predict(changed)
    assert len(caplog.records) == 2


def test_flags_name_what_training_never_saw():
    rows = clinic(200).head(8).astype({"age": float})
    rows.loc[0, "age"], rows.loc[1, "glucose"], rows.loc[2, "site"] = 550, -1, "Lima"
    rows.loc[4, ["age", "sex"]] = None
    assert row_flags(SCHEMA, rows).tolist() == [
        *("age out of range", "glucose out of range", "site unseen level", ""),
        *("age missing; sex missing", "", "", ""),
    ]
    assert not row_flags(SCHEMA, clinic(200)).any()


def test_among_thousands_of_columns_a_flag_still_means_something():
    genes = np.random.default_rng(0).normal(size=(80, 2000))
    schema, new = infer_schema(genes[:60])[0], genes[60:]
    new[0, 7] = 40
    assert row_flags(schema, new).tolist() == ["x7 out of range"] + [""] * 19


def test_predict_is_silent_on_folds_subgroups_and_gaps(training, caplog):
    X, y = training
    cross_val_score(ForestClassifier(5), X.iloc[10:], y.iloc[10:], cv=5)
    model = ForestClassifier(5).fit(X, y)
    model.predict(X[y == "relapse"])
    model.predict(X.assign(sex=None, age=np.nan))
    assert caplog.text == ""
