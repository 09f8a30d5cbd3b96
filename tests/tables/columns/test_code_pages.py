"""A wrong guess at a file's encoding never changes a prediction in silence."""

import pandas as pd
import pytest
from encodings_of_tables import WORDS

from evoforest import InputError, read_table
from evoforest.tables.columns.roles import infer_schema
from evoforest.tables.design.labels import read_labels


def test_a_level_is_read_as_in_training_or_refused(tmp_path):
    def table(word, encoding):
        rows = "".join(f"{20 + n};{(word, 'well')[n % 2]}\n" for n in range(12))
        (path := tmp_path / "table.csv").write_bytes(f"age;state\n{rows}".encode(encoding))
        return read_table(path)

    n_refused = 0
    for encoding, words in WORDS.items():
        for word in words.split():
            both = table(word, encoding), table(word, "utf-8")
            for trained, new in both, both[::-1]:
                schema = infer_schema(trained)[0]
                if trained.equals(new):
                    assert (schema.encode(new) == schema.encode(trained)).all()
                    continue
                with pytest.raises(InputError, match="--encoding"):
                    schema.encode(new)
                n_refused += 1
    assert n_refused > 10


def test_a_table_that_was_pasted_together_from_two_encodings_is_refused():
    column = pd.Series(["décès", "dÃ©cÃ¨s", "vivant"] * 10, name="issue")
    for read in infer_schema, read_labels:
        with pytest.raises(InputError, match="utf-8"):
            read(column.to_frame())


def test_another_word_is_only_an_unseen_level():
    for levels, new in (["м", "ж"], list("абвгдефхцш")), (["sévère", "léger"], ["modéré"]):
        schema = infer_schema(pd.DataFrame({"x": levels * 5}))[0]
        assert pd.isna(schema.encode(pd.DataFrame({"x": new}))).all()
