import numpy as np
import pandas as pd
import pytest

from evoforest import InputError
from evoforest.tables.columns.roles import infer_schema

N = 72
RANDOM = np.random.default_rng(0)
MEASURED = RANDOM.normal(size=N)
NUMBERS = [f"{value:.2f}" for value in RANDOM.uniform(1, 9, N)]


def infer(name, cells):
    schema, notes = infer_schema(pd.DataFrame({"other": MEASURED, name: cells}))
    (column,) = (c for c in (*schema.features, *schema.ignored) if c.name == name)
    return column, schema, notes


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("gene", RANDOM.permutation(10_000)[:N], "number"),
        ("gene", np.sort(RANDOM.permutation(10_000)[:N]), "number"),
        ("age", 20 + np.arange(N), "number"),
        ("site_id", np.arange(N) % 4, "number"),
        ("lipid", RANDOM.permutation(N) + 500, "number"),
        ("recorded", [1, None] * 36, "number"),
        ("percent", [f"{n}%" for n in NUMBERS], "number"),
        ("with gaps", ["-", "unknown", ".", *NUMBERS[3:]], "number"),
        ("stage", ["1", "2", "2a", "3"] * 18, "nominal"),
        ("grade", pd.Categorical([1, 2, 3] * 24), "nominal"),
        ("titre", ["1:20", "1:40", "1:80"] * 24, "nominal"),
        ("smoker", [True, False] * 36, "nominal"),
        ("n", np.arange(1, N + 1), "identifier"),
        ("PatientID", RANDOM.permutation(N) * 7, "identifier"),
        ("subject", np.arange(N) // 6, "identifier"),
        ("tube", [f"{n:x}z" for n in RANDOM.permutation(9999)[:N]], "identifier"),
        ("who", [f"P{n // 3}" for n in range(N)], "identifier"),
        ("allele", [f"B{n % 12}" for n in range(N)], "nominal"),
        ("bed", [f"{n % 9 + 1}{'AB'[n % 2]}" for n in range(N)][:12] * 6, "nominal"),
        ("line", ["1L", "2L", "3L"] * 24, "nominal"),
        ("birth", ["1st", "2nd", "3rd"] * 24, "nominal"),
        ("arm", ["10 mg", "20 mg", "placebo"] * 24, "nominal"),
        ("ticked", ["1", "2,4", "1,3,4", "4"] * 18, "nominal"),
        ("well", ["1E2", "4E7", "12E3"] * 24, "nominal"),
        ("clinic", ["001", "017", "230"] * 24, "nominal"),
        ("age", [f"{n:03}" for n in RANDOM.integers(1, 90, N)], "number"),
        ("copies", [f"{n}E3" for n in range(1, N + 1)], "number"),
        ("study_id", pd.Categorical(np.arange(N) % 14), "nominal"),
        ("visit date", pd.Categorical(["2020-01-01", "2021-01-01"] * 36), "nominal"),
        ("patient_id", pd.Categorical(np.arange(N) // 6), "identifier"),
        ("pressure", [f"{100 + n}/{60 + n % 30}" for n in range(N)], "free text"),
        ("seen", pd.date_range("2020-01-01", periods=N), "date"),
        ("seen", ["3 Jan 2020", "04/01/2020", "2020-01-05 10:30"] * 24, "date"),
        ("visit date", RANDOM.integers(43_000, 45_000, N), "date"),
        ("visit_date", 20200101 + np.arange(N) % 28, "date"),
        ("note", [f"seen by the nurse on day {n}" for n in range(N)], "free text"),
        ("dose", [f"{n} mg" for n in NUMBERS], "number"),
        ("unit", ["mg"] * N, "constant"),
        ("zero", np.zeros(N), "constant"),
        ("blank", [None, "NA"] * 36, "empty"),
    ],
)
def test_role(name, cells, role):
    column = infer(name, cells)[0]
    assert (column.kind if hasattr(column, "kind") else column.role) == role


def test_detection_limits_and_spreadsheet_errors_are_read_and_counted():
    cells = ["<0.5", "#DIV/0!", ">100", *NUMBERS[3:]]
    _, schema, notes = infer("crp", cells)
    matrix = schema.encode(pd.DataFrame({"other": MEASURED, "crp": cells}))
    np.testing.assert_array_equal(matrix[:3, 1], [0.25, np.nan, 101])
    assert "2 detection limits" in notes[0]
    assert "1 spreadsheet error" in notes[1]


def test_another_word_among_numbers_is_named_with_its_remedies():
    with pytest.raises(InputError, match=r"'crp'.* row 5 has 'high'.*--nominal.*--missing"):
        infer("crp", [*NUMBERS[:4], "high", *NUMBERS[5:]])


def test_numbers_of_which_many_are_oddly_written_are_not_dropped_as_identifiers():
    with pytest.raises(InputError, match="holds numbers"):
        infer("change", [n if row % 3 == 0 else f"({n})" for row, n in enumerate(NUMBERS)])


def test_a_doubtful_comma_is_not_guessed():
    with pytest.raises(InputError, match="--decimal"):
        infer("cells", [f"{1 + n % 9},{100 + n}" for n in range(N)])


def test_infinity_is_refused_by_name():
    with pytest.raises(InputError, match="'ratio' holds infinity in data row 3"):
        infer("ratio", [1, 2, np.inf] * 24)


def test_a_code_far_from_the_other_values_is_named():
    assert "read as missing" in infer("bmi", [-999, *MEASURED[1:]])[2][0]
    assert infer("days", [999, *RANDOM.integers(0, 900, N - 1)])[2] == []


def test_spellings_are_one_level_except_where_case_has_a_meaning():
    spellings = ["Male", "male ", "Male", "MALE", "F\u00e9male", "Fe\u0301male"] * 12
    assert len(infer("sex", spellings)[0].levels) == 2
    assert "Male" in infer("sex", spellings)[0].levels
    assert infer("snp", ["AA", "Aa", "aa"] * 24)[0].levels == ("AA", "Aa", "aa")
    assert infer("pain", ["None", "mild", "NA"] * 24)[0].levels == ("mild", "None")


def test_rare_levels_are_pooled_and_never_stored():
    common = [f"town {chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(150)] * 6
    (feature,) = infer_schema(pd.DataFrame({"town": [*common, "a hamlet"]}))[0].features
    assert feature.pooled
    assert len(feature.levels) == 150
    assert "a hamlet" not in feature.levels


def test_a_stored_range_is_nobodys_value():
    feature = infer("x", MEASURED * 3)[0]
    assert feature.low < MEASURED.min() * 3 < MEASURED.max() * 3 < feature.high


@pytest.mark.parametrize("filled", [[17.382], ["call Mrs Smith", "moved"], [1.5, 2.5, 3.5, 4.5]])
def test_the_few_cells_of_a_nearly_empty_column_are_not_stored(filled):
    column, schema, _ = infer("extra", filled + [None] * (N - len(filled)))
    assert column.reason == "filled for fewer than 5 patients"
    assert str(filled[0]) not in str(schema)


def test_five_filled_cells_make_a_feature():
    assert infer("extra", [1.5] * 5 + [None] * (N - 5))[0].kind == "number"


def test_a_donor_who_gave_half_of_the_rows_is_still_no_feature():
    donors = [1, 1, 1, 2, 3, 4] * (N // 6)
    assert infer("donor_id", donors)[0].role == "identifier"
    assert infer("patient", donors)[0].kind == "number"
