import numpy as np
import pytest
from clinic import clinic

from evoforest import InputError
from evoforest.tables.roles import infer_schema
from evoforest.tables.shift import ShiftCheck, check_shift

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
        ({"site": ["Lima"] * 4 + ["Zürich"] * 96}, "does not know in 4 of 100 cells (it knows"),
        ({"site": ["Lima"] * 5 + ["Zürich"] * 95}, "does not know in 5 of 100 cells ('Lima'"),
        ({"age": [np.nan] * 3 + [50, 60] * 48 + [40]}, "'age' is missing in 3 of 100 rows"),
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
        check.add(chunk, SCHEMA.encode(chunk))
    assert check.conclude() == check_shift(SCHEMA, shifted) != []
