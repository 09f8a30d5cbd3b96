"""Slow and plain versions of what the tree kernels do, and tables that exercise every path."""

import numpy as np

from evoforest.trees.arrays import LEAF
from evoforest.trees.forest import TreeSettings, grow_forest
from evoforest.trees.ranking import rank_features


def grow(X, y, n_trees=1, *, weights=None, groups=None, column_of=None, seed=0, **given):
    """A forest whose trees see every row and column, unless `given` says otherwise."""
    settings = {"max_features": X.shape[1], "bootstrap": False}
    settings |= {name: given.pop(name) for name in given.keys() & TreeSettings.__annotations__}
    return grow_forest(
        rank_features(X, np.arange(X.shape[1]) if column_of is None else column_of),
        y,
        y.max() + 1,
        np.ones(len(y)) if weights is None else weights,
        np.arange(len(y)) if groups is None else groups,
        TreeSettings(**settings),
        seed,
        n_trees,
        **given,
    )


def mixed_table(seed, n_rows, n_labels, missing=0.0):
    """A matrix, labels and `column_of`: numbers with few and many values, and two nominals."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_labels)
    noisy = y[:, None] / n_labels + rng.normal(scale=0.6, size=(n_rows, 6))
    blocks = [noisy[:, :1], noisy[:, 1:2].round(1), noisy[:, 2:3].round(), noisy[:, 3:4] > 0.5]
    blocks.append(np.eye(3)[noisy[:, 4].round().astype(int) % 3])
    # Pooled levels set no indicator.
    blocks.append(np.eye(13)[(5 * noisy[:, 5]).astype(int) % 13][:, :11])
    blocks = [np.where(rng.random((n_rows, 1)) < missing, np.nan, block) for block in blocks]
    return np.hstack(blocks), y, np.repeat(np.arange(6), [block.shape[1] for block in blocks])


def walk(trees, tree, X, rows=None):
    """Yield each node of a tree with its depth, its rows, and which of those go left."""
    root = trees.tree_starts[tree]
    queue = [(root, 0, np.arange(len(X)) if rows is None else rows)]
    for node, depth, rows in queue:
        goes_left = None
        if trees.feature[node] != LEAF:
            values = X[rows, trees.feature[node]]
            goes_left = (values <= trees.threshold[node]) | (
                np.isnan(values) & trees.missing_left[node]
            )
            child = root + trees.child[node]
            queue += [(child, depth + 1, rows[goes_left]), (child + 1, depth + 1, rows[~goes_left])]
        yield node, depth, rows, goes_left


def leaf_values(trees, tree, node):
    leaf = trees.first_leaves[tree] + trees.child[node]
    entries = slice(*trees.leaf_starts[leaf : leaf + 2])
    return np.bincount(trees.outputs[entries], trees.values[entries], trees.n_outputs)


def tree_outputs(trees, X):
    """Trees by rows by outputs."""
    outputs = np.zeros((trees.n_trees, len(X), trees.n_outputs))
    for tree in range(trees.n_trees):
        for node, _, rows, goes_left in walk(trees, tree, X):
            if goes_left is None:
                outputs[tree, rows] = leaf_values(trees, tree, node)
    return outputs


def gains(goes_left, y, weights):
    """The drop in weighted Gini impurity for each line of `goes_left`."""
    by_label = np.eye(y.max() + 1)[y] * weights[:, None]

    def impurity(totals):
        return totals.sum(axis=-1) - (totals**2).sum(axis=-1) / totals.sum(axis=-1)

    sides = goes_left @ by_label, ~goes_left @ by_label
    return impurity(by_label.sum(axis=0)) - impurity(sides[0]) - impurity(sides[1])


def best_gain(X, y, weights, min_leaf):
    """Try every threshold of every column, with missing values on either side."""
    cuts = []
    for column in X.T:
        below = column <= np.unique(column[~np.isnan(column)])[:, None]
        cuts += [below, below | np.isnan(column)]
    cuts = np.vstack(cuts)
    cuts = cuts[np.minimum(cuts.sum(axis=1), (~cuts).sum(axis=1)) >= min_leaf]
    return gains(cuts, y, weights).max() if len(cuts) else None
