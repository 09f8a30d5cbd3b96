"""Cells as hospital systems, laboratories and registries export them."""

import numpy as np
import pandas as pd
import pytest

from evoforest import InputError, read_table
from evoforest.tables.columns.roles import infer_schema
from evoforest.tables.design.study import prepare

N = 120
RANDOM = np.random.default_rng(0)
AGES = RANDOM.integers(20, 89, N)
DAYS = pd.Timestamp("1950-01-01") + pd.to_timedelta(RANDOM.integers(0, 9000, N), "D")
WIDE_DIGITS = str.maketrans("0123456789", "".join(map(chr, range(0xFF10, 0xFF1A))))


def column(name, cells):
    schema = infer_schema(pd.DataFrame({"other": RANDOM.normal(size=N), name: cells}))[0]
    return next(c for c in (*schema.features, *schema.ignored) if c.name == name)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("'41.5", 41.5),
        ('="41.5"', 41.5),
        ("\u200e41.5\u200b", 41.5),
        ("41".translate(WIDE_DIGITS), 41),
        ("\u20134.5", -4.5),
        ("2,50,000", 250_000),
        ("90+", 90.9),
        ("90 or older", 90.9),
        ("less than 3", 1.5),
    ],
)
def test_a_number_stays_a_number(cell, value):
    X = pd.DataFrame({"x": [*map(str, AGES[:60]), *[cell] * 60]})
    assert infer_schema(X)[0].encode(X)[-1] == pytest.approx([value])


def test_grades_stay_levels_and_invisible_characters_make_none():
    assert column("protein", ["0", "1+", "2+"] * 40).levels == ("0", "1+", "2+")
    assert len(column("sex", ["male", "male\u200b", "\ufefffemale", "female"] * 30).levels) == 2


@pytest.mark.parametrize("form", ["%Y%m%d", "%d%m%Y", "%m%d%Y", "%Y%m%d0930"])
def test_a_date_in_digits_is_no_feature_under_any_name(form):
    assert column("GEBDAT", DAYS.strftime(form).astype(np.int64)).role == "date"


@pytest.mark.parametrize("form", ["%d%b%Y:00:00:00", "%b-%y", "%Y-%m"])
def test_sas_times_and_months_are_dates(form):
    assert column("seen", DAYS.strftime(form)).role == "date"


def test_a_spreadsheets_day_numbers_are_dates_under_a_name_that_says_when():
    days = RANDOM.integers(44_000, 45_000, N)
    assert column("admitted", days).role == column("Geburtsdatum", days - 20_000).role == "date"
    assert column("income", days).kind == "number"
    assert column("age_diagnosed", 20 * (days - 43_500)).kind == "number"


def test_large_counts_are_no_dates():
    assert column("reads", RANDOM.integers(19_000_000, 21_000_000, N)).kind == "number"


def test_a_measure_in_two_parts_is_named_and_not_kept_as_its_commonest_values():
    weeks = [f"{30 + n % 10}+{n % 7}" for n in range(N - 10)] + ["40+0"] * 10
    assert "numbers mixed with text" in column("gestation", weeks).reason


def test_codes_of_a_classification_are_levels_as_written(tmp_path):
    codes = ["250.1", "250.10", "428.0", "486"] * 30
    pd.DataFrame({"ICD9_CODE": codes, "drg_weight": codes}).to_csv(tmp_path / "t.csv", index=False)
    icd, weight = infer_schema(read_table(tmp_path / "t.csv"))[0].features
    assert (icd.levels, weight.kind) == (tuple(codes[:4]), "number")
    assert column("MS-DRG", [470, 871, 291] * 40).kind == "nominal"


def test_a_few_peoples_names_and_foreign_postal_codes_are_personal():
    assert "names" in column("attending", ["Dr. Okafor", "Dr Achebe", "Prof. Sato"] * 40).reason
    assert "names" in column("seen_by", ["Anna Smith", "John Okoro", "T. Berg"] * 40).reason
    assert "addresses" in column("code_postal", [75011, 69003, 13001] * 40).reason
    assert column("clinic", ["St Mary", "St Thomas", "King George Hospital"] * 40).levels
    assert column("title", ["Mr", "Mrs", "Miss"] * 40).levels


def test_a_result_in_two_units_that_a_column_beside_it_names_is_refused():
    in_si, values = np.arange(N) % 3 == 0, RANDOM.uniform(0.6, 1.5, N)
    units = np.where(in_si, "umol/L", "mg/dL")
    X = pd.DataFrame({"creat_value": values * np.where(in_si, 88.4, 1), "creat_unit": units})
    with pytest.raises(InputError, match="'creat_value' is in several units"):
        infer_schema(X)
    infer_schema(pd.DataFrame({"k": values, "k_unit": np.where(in_si, "mEq/L", "mmol/L")}))


def test_a_level_that_records_a_death_is_a_likely_leak():
    died, X = np.arange(N) < 40, pd.DataFrame({"age": AGES})
    X["discharged_to"] = np.where(np.arange(N) < 20, "Expired", RANDOM.choice(["Home", "SNF"], N))
    X["father"] = RANDOM.choice(["alive", "deceased"], N)
    (leak,) = prepare(X, died, groups=False).leaks
    assert "'discharged_to' is 'Expired' only" in leak
