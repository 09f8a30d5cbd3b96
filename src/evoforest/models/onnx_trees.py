"""Our trees as the attributes of ONNX's `TreeEnsemble`, whose leaves add to one output each.

Layer k of the result holds every leaf's k-th entry. Branches that have no such leaf are cut, so
the size follows the number of entries, not trees times outputs.
"""

import numpy as np

from evoforest.arrays import Array, Ints
from evoforest.trees.arrays import LEAF, Trees

_BRANCH_LEQ = 0


def tree_ensemble_attributes(trees: Trees) -> dict[str, Array]:
    tree_of = np.repeat(np.arange(trees.n_trees), trees.node_counts)
    is_leaf = trees.feature == LEAF
    own = np.arange(len(is_leaf))
    # ONNX has no tree without a split. A lone leaf gets one that leads to it on both sides.
    left = np.where(is_leaf, own, trees.tree_starts[tree_of] + trees.child)
    right = np.where(is_leaf, own, left + 1)
    leaf = np.where(is_leaf, trees.first_leaves[tree_of] + trees.child, 0)
    most = _most_entries_below(np.diff(trees.leaf_starts)[leaf] * is_leaf, left, right)
    is_root = own == trees.tree_starts[tree_of]

    layers: list[dict[str, Array]] = []
    n_nodes = n_leaves = 0
    for k in range(most.max()):
        nodes = np.flatnonzero((most > k) & (is_root | ~is_leaf))
        layer = {
            "tree_roots": n_nodes + np.flatnonzero(is_root[nodes]),
            "nodes_featureids": np.maximum(trees.feature[nodes], 0),
            "nodes_splits": trees.threshold[nodes],
            "nodes_missing_value_tracks_true": trees.missing_left[nodes].astype(np.int64),
            "nodes_modes": np.full(len(nodes), _BRANCH_LEQ, np.uint8),
        }
        children = np.stack([left[nodes], right[nodes]])
        has_entry = most[children] > k
        ends = is_leaf[children] | ~has_entry
        ids = n_nodes + np.searchsorted(nodes, children)
        ids[ends] = n_leaves + np.arange(ends.sum())
        layer["nodes_truenodeids"], layer["nodes_falsenodeids"] = ids
        layer["nodes_trueleafs"], layer["nodes_falseleafs"] = ends.astype(np.int64)
        entry = (trees.leaf_starts[leaf[children[ends]]] + k) * has_entry[ends]
        layer["leaf_targetids"] = trees.outputs[entry]
        layer["leaf_weights"] = trees.values[entry] * has_entry[ends]
        layers.append(layer)
        n_nodes, n_leaves = n_nodes + len(nodes), n_leaves + len(entry)
    return {name: np.concatenate([layer[name] for layer in layers]) for name in layers[0]}


def _most_entries_below(entries: Ints, left: Ints, right: Ints) -> Ints:
    """Per node, the largest number of entries in any leaf under it; one level per pass."""
    while not np.array_equal(raised := np.maximum(entries[left], entries[right]), entries):
        entries = raised
    return entries
