import numpy as np
import pandas as pd
import pytest

from evoforest.tables.columns.roles import infer_schema


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([21.5, 30.1, 44.0], [999]),
        ([21.5, 30.1, 44.0], [888, 999]),
        ([21.5, 30.1, 44.0], [-9, 99.9, 99.9, 99.9]),
        ([0, 12000, 54000], [-99, -88]),
        ([-2.5, 0.3, 1.2], [-999]),
        ([0, 1], [9, 9, 9]),
        ([1, 2, 3, 4], [9, 9, 9]),
        ([1, 2, 3], [7, 8, 9]),
        (list(range(100, 120)), [-1, -1, -1]),
        (list(range(-1, 20)), []),
        ([0, 1, 3, 9], []),
        ([1, 2, 3, 4, 5, 6, 7, 8, 9], []),
        ([88, 97, 98, 99], []),
        ([310, 620, 999], []),
        ([-9, -6, 0, 5], []),
    ],
)
def test_only_a_code_that_stands_apart_is_missing(values, codes):
    X = pd.DataFrame({"x": [*values * 10, *codes]}, dtype=float)
    schema, _ = infer_schema(X)
    assert np.isnan(schema.encode(X)[:, 0]).tolist() == [False] * 10 * len(values) + [True] * len(
        codes
    )


def test_the_code_is_missing_however_it_is_written():
    X = pd.DataFrame({"weight": [f"{60 + n},5 kg" for n in range(30)] + ["999,0", "999 kg"]})
    assert np.isnan(infer_schema(X)[0].encode(X)[:, 0]).sum() == 2


def test_no_gene_among_thousands_ends_on_a_code_by_chance():
    genes = np.random.default_rng(0).normal(60, 25, size=(70, 3000)).round()
    assert (genes.min(axis=0) == -9).any()
    assert not infer_schema(pd.DataFrame(genes))[0].column_marks
