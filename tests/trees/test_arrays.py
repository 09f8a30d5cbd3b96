from dataclasses import replace

import numpy as np
import pytest
from naive_trees import grow, mixed_table, tree_outputs

from evoforest.errors import InputError
from evoforest.trees.arrays import Split, Trees

TREES = Trees.from_nodes(
    [[Split(1, 0.5, True, 2, 1), {1: 0.25, 0: 0.75}, Split(0, -1.0, False, 3, 4), {0: 1}, {1: 1}]],
    n_outputs=2,
)


def test_nodes_in_any_order_become_the_same_tree():
    TREES.check(2)
    X = np.array([[-2.0, 0.0], [np.nan, np.nan], [0.0, 1.0]])
    assert tree_outputs(TREES, X).tolist() == [[[1, 0], [0, 1], [0.75, 0.25]]]


def test_take_and_join_keep_what_each_tree_says():
    X, y, _ = mixed_table(0, 100, 3, missing=0.1)
    trees = grow(X, y, 5, bootstrap=True, min_samples_leaf=4).trees
    joined = Trees.join([trees.take([4, 4]), trees.take([0, 2])])
    joined.check(X.shape[1])
    assert (tree_outputs(joined, X) == tree_outputs(trees, X)[[4, 4, 0, 2]]).all()


@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        ("feature", 0, 2),
        ("feature", 0, -2),
        ("feature", 2, 0),
        ("threshold", 0, np.nan),
        ("child", 0, 0),
        ("child", 0, 4),
        ("child", 1, 2),
        ("child", 2, 3),
        ("child", 2, -1),
        ("outputs", 0, 1),
        ("outputs", 3, 2),
        ("values", 0, np.inf),
        ("tree_starts", 1, 7),
        ("leaf_starts", 1, 0),
    ],
)
def test_damaged_arrays_are_refused(name, index, value):
    damaged = getattr(TREES, name).copy()
    damaged[index] = value
    with pytest.raises(InputError, match="damaged"):
        replace(TREES, **{name: damaged}).check(2)
