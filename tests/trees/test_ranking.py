import numpy as np
import pytest
from naive_trees import mixed_table
from scipy.stats import rankdata

from evoforest.errors import InputError
from evoforest.trees.ranking import MAX_ROWS, MISSING, rank_features

LARGEST = np.finfo(float).max


def awkward_columns(n_rows):
    rng = np.random.default_rng(n_rows)
    small = rng.integers(-50, 50, size=(3, n_rows))
    columns = [
        rng.normal(size=n_rows),
        small[0],
        np.sign(small[1]) * (1 + np.finfo(float).eps * small[2]),
        small[0] * 5e-324,
        rng.choice([-LARGEST, -0.0, 0.0, 1.0, LARGEST, np.nan], n_rows),
        np.full(n_rows, np.nan),
    ]
    return np.column_stack(columns)


@pytest.mark.parametrize("n_rows", [1, 2, 64, 1000, 40_000])
def test_a_rank_counts_the_distinct_values_below(n_rows):
    matrix = awkward_columns(n_rows)
    ranked = rank_features(matrix, np.arange(6), n_jobs=2)
    expected = np.nan_to_num(rankdata(matrix.T, "dense", axis=1, nan_policy="omit")) - 1
    assert (ranked.ranks == expected).all()
    assert (ranked.has_missing == np.isnan(matrix).any(axis=0)).all()


def test_spaced_keys_keep_the_order_of_the_ranks():
    ranked = rank_features(awkward_columns(1000), np.arange(6))
    assert ((ranked.spaced_keys.T == MISSING) == (ranked.ranks == MISSING)).all()
    assert (rankdata(ranked.spaced_keys.T, axis=1) == rankdata(ranked.ranks, axis=1)).all()


def test_indicators_become_one_variable_and_other_blocks_do_not():
    matrix, _, column_of = mixed_table(0, 200, 2, missing=0.1)
    assert rank_features(matrix, column_of).feature_starts.tolist() == [0, 1, 2, 3, 4, 7, 18]
    matrix[0, 4:7] = 1
    assert len(rank_features(matrix, column_of).ranks) == 8


def test_too_many_rows_are_refused():
    with pytest.raises(InputError, match="too large"):
        rank_features(np.zeros((MAX_ROWS + 1, 1)), np.arange(1))
