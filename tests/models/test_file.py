import json
import struct
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from clinic import run
from every_step import every_step_model, mixed_table
from hypothesis import given, settings
from hypothesis import strategies as st

from evoforest import load, read_table
from evoforest.cli import main
from evoforest.errors import InputError
from evoforest.models import file as model_file
from evoforest.models.file import is_model_file, read_model, write_model
from evoforest.models.foreign import Foreign
from evoforest.models.schema_document import write_schema
from evoforest.models.steps import STEP_TYPES

FIXTURES = Path(__file__).parent / "fixtures"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.fixture(scope="module")
def model():
    return every_step_model()


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.evo"
    write_model(model, path)
    return path


@pytest.fixture(scope="module")
def rows():
    return mixed_table(20, seed=5)[0]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(members.pop("model.json")), members


def rewritten(path, document, members):
    """An edited copy with valid checksums, so that only validation can catch the edit."""
    edited = path.with_name("edited.evo")
    with zipfile.ZipFile(edited, "w") as archive:
        for name, content in {"model.json": json.dumps(document), **members}.items():
            archive.writestr(name, content)
    return edited


def places(value):
    """Every (container, key) in a JSON document."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def predictions(model, rows):
    return model.probabilities(model.schema.encode(rows))


def assert_result_or_clear_error(path, rows):
    with suppress(InputError), np.errstate(all="ignore"):
        model = read_model(path)
        assert model.classes[model.decide(predictions(model, rows))].shape == (len(rows),)


def test_the_test_model_holds_every_step(saved):
    types = {holder[key] for holder, key in places(members_of(saved)[0]) if key == "type"}
    assert types >= {step.__name__ for step in STEP_TYPES}


def test_round_trip_gives_the_same_bits_and_the_same_file(model, saved, rows, tmp_path):
    loaded = read_model(saved)
    assert np.array_equal(predictions(loaded, rows), predictions(model, rows))
    assert write_schema(loaded.schema) == write_schema(model.schema)
    for name in ("positive", "estimator", "settings", "seed", "details", "version"):
        assert getattr(loaded, name) == getattr(model, name)
    write_model(loaded, tmp_path / "again.evo")
    assert (tmp_path / "again.evo").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(
    "name", ["format-1-steps", "format-1-default", "format-2-steps", "format-2-default"]
)
def test_each_format_still_loads_with_the_same_predictions(name):
    """Never regenerate these files: they stand for the models that users have saved."""
    model, expected = load(FIXTURES / f"{name}.evo"), pd.read_csv(FIXTURES / f"{name}.csv")
    assert np.allclose(model.predict_proba(expected), expected.filter(like="p_"), rtol=0, atol=1e-9)
    assert list(model.predict(expected)) == list(expected["prediction"])


@pytest.mark.parametrize(
    ("name", "data"),
    [("command", "cells.csv"), ("python", "cells.csv"), ("workbook", "percent.xlsx")],
)
def test_a_model_of_the_first_format_reads_its_files_as_it_did(name, data, tmp_path):
    """They hold gaps, marks, percentages, decimal commas, and levels that look like numbers."""
    path, data = FIXTURES / f"format-1-{name}.evo", FIXTURES / f"format-1-{data}"
    expected = pd.read_csv(FIXTURES / "format-1-predictions.csv")
    load(path).save(again := tmp_path / "again.evo")
    assert members_of(again)[0]["format"] == 2
    assert load(again).assessment_ == members_of(path)[0]["assessment"]
    for model in path, again:
        by_command = run("predict", model, data).table["probability_relapse"]
        np.testing.assert_allclose(by_command, expected[f"{name} by command"], rtol=0, atol=1e-14)
        in_python = load(model).predict_proba(read_table(data))[:, 0]
        np.testing.assert_allclose(in_python, expected[f"{name} in python"], rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["01", "1", "=é"]),
        np.array(["NA", "None", "x"], dtype=object),
        np.array([-1, 0, 2], dtype=np.int8),
        np.array([0.5, 1.0, 2.0]),
        np.array([1, 2, "x"], dtype=object),
    ],
)
def test_labels_come_back_as_they_were(model, classes, tmp_path):
    write_model(replace(model, classes=classes), tmp_path / "m")
    loaded = read_model(tmp_path / "m").classes
    assert loaded.dtype == classes.dtype and loaded.tolist() == classes.tolist()


def test_the_document_is_strict_json(model, tmp_path):
    assessment = {"auc": np.float32(0.5), "low": np.nan, "counts": np.arange(2)}
    write_model(replace(model, assessment=assessment), tmp_path / "m")
    assert read_model(tmp_path / "m").assessment == {"auc": 0.5, "low": None, "counts": [0, 1]}


def test_a_foreign_estimator_is_refused_before_anything_is_written(model, tmp_path):
    with pytest.raises(InputError, match="pickle or skops"):
        write_model(replace(model, predictor=Foreign(object(), 3)), tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_other_files_are_told_apart_and_refused(saved, tmp_path):
    (table := tmp_path / "table.csv").write_text("a,b\n1,2\n")
    assert is_model_file(saved) and not is_model_file(table) and not is_model_file(tmp_path)
    with pytest.raises(InputError, match="not an evoforest model"):
        read_model(table)
    with pytest.raises(InputError, match="No such file"):
        read_model(tmp_path / "absent.evo")


def test_a_newer_format_asks_for_an_upgrade(saved):
    document, members = members_of(saved)
    with pytest.raises(InputError, match="Upgrade"):
        read_model(rewritten(saved, document | {"format": 3}, members))


@pytest.mark.parametrize(("node", "child"), [(0, 1000), (0, -5), (2, 0), (2, 2), (1, 99)])
def test_children_out_of_range_and_cycles_are_refused(saved, node, child):
    document, members = members_of(saved)
    name = next(holder[key]["array"] for holder, key in places(document) if key == "child")
    members[name] = bytearray(members[name])
    struct.pack_into("<i", members[name], 4 * node, child)
    with pytest.raises(InputError, match="damaged"):
        read_model(rewritten(saved, document, members))


@pytest.mark.parametrize(
    ("key", "value"), [("shape", [10**15]), ("n_outputs", 2 * 10**9), ("dtype", "|O")]
)
def test_absurd_arrays_are_refused(saved, key, value):
    document, members = members_of(saved)
    next(holder for holder, found in places(document["predictor"]) if found == key)[key] = value
    with pytest.raises(InputError, match="damaged"):
        read_model(rewritten(saved, document, members))


def test_endless_nesting_is_refused(saved):
    document, members = members_of(saved)
    for _ in range(100):
        document["predictor"] = {"type": "Chain", "steps": [document["predictor"]]}
    with pytest.raises(InputError, match="nested too deeply"):
        read_model(rewritten(saved, document, members))


def test_the_size_limit_holds_for_reading_and_writing(model, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="The limit is"):
        read_model(saved)
    with pytest.raises(InputError, match="The limit is"):
        write_model(model, tmp_path / "m")


@seeded
@given(st.floats(0, 1, exclude_max=True))
def test_a_truncated_file_is_refused(saved, share):
    content = saved.read_bytes()
    (cut := saved.with_name("cut.evo")).write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="damaged"):
        read_model(cut)


@seeded
@given(st.integers(0, 2**32))
def test_a_flipped_bit_is_refused_or_changes_no_prediction(model, saved, rows, seed):
    rng, content = np.random.default_rng(seed), bytearray(saved.read_bytes())
    content[rng.integers(len(content))] ^= 1 << int(rng.integers(8))
    (flipped := saved.with_name("flipped.evo")).write_bytes(content)
    with suppress(InputError):
        assert np.array_equal(predictions(read_model(flipped), rows), predictions(model, rows))


ODD_VALUES = [None, True, -1, 0, 1, 3, 2**31, 10**30, 0.5, np.nan, "", "Chain", "<i8", [], [0], {}]


def edit(document, rng):
    """Delete one value, or replace it by another of the document's or by an odd one."""
    found = list(places(document))
    (holder, key), (other, other_key) = (found[i] for i in rng.integers(len(found), size=2))
    match rng.integers(4):
        case 0:
            del holder[key]
        case 1:
            holder[key] = json.loads(json.dumps(other[other_key]))
        case _:
            holder[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]


@seeded
@given(st.integers(0, 2**32))
def test_an_edited_document_gives_a_result_or_a_clear_error(saved, rows, seed):
    document, members = members_of(saved)
    edit(document, np.random.default_rng(seed))
    assert_result_or_clear_error(rewritten(saved, document, members), rows)


@pytest.mark.parametrize("part", ["schema", "settings", "details", "assessment"])
def test_commands_end_cleanly_on_an_edited_description(part, tmp_path, rows, capsys):
    rows.to_csv(data := tmp_path / "rows.csv", index=False)
    codes = set()
    for seed in range(6):
        document, members = members_of(FIXTURES / "format-1-default.evo")
        if seed:  # The first round shows that the commands can succeed.
            edit(document[part], np.random.default_rng(seed))
        path = rewritten(tmp_path / "model.evo", document, members)
        for command in ["inspect", path], ["inspect", path, "--json"], ["predict", path, data]:
            with pytest.raises(SystemExit) as ended:
                main(list(map(str, command)))
            codes.add(ended.value.code)
        with suppress(InputError):
            assert repr(load(path))
    assert 0 in codes <= {0, 2}


@seeded
@given(st.integers(0, 2**32))
def test_an_edited_array_gives_a_result_or_a_clear_error(saved, rows, seed):
    rng, (document, members) = np.random.default_rng(seed), members_of(saved)
    name = rng.choice(list(members))
    members[name] = content = bytearray(members[name])
    content[rng.integers(len(content))] = rng.choice([0, 1, 2, 127, 128, 255])
    assert_result_or_clear_error(rewritten(saved, document, members), rows)
