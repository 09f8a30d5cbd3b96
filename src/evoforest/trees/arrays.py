"""Fitted trees as plain arrays: the layout that kernels, the model file and ONNX export share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoforest.arrays import Array, Bools, Floats, Ints
from evoforest.errors import InputError

LEAF = -1
"""The feature of a node that does not split."""

ALL_PRESENT = float(np.finfo(np.float64).max)
"""The threshold of a split that only separates present values from missing ones."""

_NODE_DTYPES = {
    "feature": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "child": np.int32,
}
_ENTRY_DTYPES = {"outputs": np.int32, "values": np.float64}
_DTYPES = {"tree_starts": np.int64, "leaf_starts": np.int64, **_NODE_DTYPES, **_ENTRY_DTYPES}


class Split(NamedTuple):
    """An inner node for `Trees.from_nodes`; `left` and `right` are positions in its tree's list."""

    feature: int
    threshold: float
    missing_left: bool
    left: int
    right: int


Leaf = Mapping[int, float]
"""A leaf for `Trees.from_nodes`: what it adds to each output that it touches."""


@dataclass(frozen=True, eq=False)
class Trees:
    """Binary trees, end to end. A row goes left where `x <= threshold`; NaN follows a flag.

    A leaf lists (output, value) entries, so size ignores the outputs that it does not touch.
    """

    n_outputs: int
    tree_starts: Ints
    """Tree `t` owns nodes `tree_starts[t]:tree_starts[t + 1]`, root first."""
    feature: NDArray[np.int32]
    """Per node, the matrix column that it tests, or `LEAF`."""
    threshold: Floats
    """Per node; finite."""
    missing_left: Bools
    """Per node, whether NaN goes left."""
    child: NDArray[np.int32]
    """Per split, its left child, counted from the tree's root; the right child is the next node.
    Per leaf, its number, counted from the tree's entry in `first_leaves`."""
    leaf_starts: Ints
    """Leaf `k` owns entries `leaf_starts[k]:leaf_starts[k + 1]`, at least one."""
    outputs: NDArray[np.int32]
    """Per entry, the output that it adds to; ascending within a leaf."""
    values: Floats
    """Per entry, what it adds."""

    @property
    def n_trees(self) -> int:
        return len(self.tree_starts) - 1

    @property
    def node_counts(self) -> Ints:
        return np.diff(self.tree_starts)

    @property
    def first_leaves(self) -> Ints:
        """Tree `t` owns leaves `first_leaves[t]:first_leaves[t + 1]`."""
        # A binary tree of n nodes has (n + 1) / 2 leaves.
        return (self.tree_starts + np.arange(self.n_trees + 1)) // 2

    def take(self, indices: ArrayLike) -> "Trees":
        """The trees at `indices`, in that order; repeats are allowed."""
        chosen = np.arange(self.n_trees)[np.asarray(indices, dtype=np.int64)]
        nodes, tree_starts = _gather(self.tree_starts, chosen)
        leaves, _ = _gather(self.first_leaves, chosen)
        entries, leaf_starts = _gather(self.leaf_starts, leaves)
        return Trees(
            n_outputs=self.n_outputs,
            tree_starts=tree_starts,
            leaf_starts=leaf_starts,
            **{name: getattr(self, name)[nodes] for name in _NODE_DTYPES},
            **{name: getattr(self, name)[entries] for name in _ENTRY_DTYPES},
        )

    @staticmethod
    def join(parts: Sequence["Trees"]) -> "Trees":
        """All trees of `parts`, in order."""
        return Trees(
            n_outputs=max(part.n_outputs for part in parts),
            tree_starts=starts_of(np.concatenate([part.node_counts for part in parts])),
            leaf_starts=starts_of(np.concatenate([np.diff(part.leaf_starts) for part in parts])),
            **{
                name: np.concatenate([getattr(part, name) for part in parts])
                for name in _NODE_DTYPES | _ENTRY_DTYPES
            },
        )

    @staticmethod
    def from_nodes(trees: Sequence[Sequence[Split | Leaf]], n_outputs: int) -> "Trees":
        """Build from one list of nodes per tree, root first and otherwise in any order."""
        columns: dict[str, list[float]] = {name: [] for name in _DTYPES}
        columns["tree_starts"].append(0)
        columns["leaf_starts"].append(0)
        for nodes in trees:
            queue, n_leaves = [nodes[0]], 0
            for node in queue:
                if isinstance(node, Split):
                    threshold = min(max(node.threshold, -ALL_PRESENT), ALL_PRESENT)
                    fields = (node.feature, threshold, node.missing_left, len(queue))
                    queue += [nodes[node.left], nodes[node.right]]
                else:
                    fields = (LEAF, 0.0, False, n_leaves)
                    n_leaves += 1
                    columns["outputs"] += sorted(node)
                    columns["values"] += [node[output] for output in sorted(node)]
                    columns["leaf_starts"].append(len(columns["values"]))
                for name, field in zip(_NODE_DTYPES, fields, strict=True):
                    columns[name].append(field)
            columns["tree_starts"].append(len(columns["feature"]))
        arrays: dict[str, Array] = {
            name: np.array(columns[name], dtype) for name, dtype in _DTYPES.items()
        }
        return Trees(n_outputs, **arrays)

    def check(self, n_inputs: int) -> None:
        """Refuse arrays that are not well-formed trees, since kernels check no bounds."""
        self._check_sizes()
        _require(self.feature.min() >= LEAF and self.feature.max() < n_inputs, "unknown feature")
        _require(self.outputs.min() >= 0 and self.outputs.max() < self.n_outputs, "unknown output")
        _require(np.isfinite(self.threshold).all(), "a threshold is not finite")
        _require(np.isfinite(self.values).all(), "a leaf value is not finite")
        ascending = np.diff(self.outputs) > 0
        ascending[self.leaf_starts[1:-1] - 1] = True
        _require(ascending.all(), "a leaf's outputs are out of order")
        self._check_links()

    def _check_sizes(self) -> None:
        for name, dtype in _DTYPES.items():
            array = getattr(self, name)
            is_vector = isinstance(array, np.ndarray) and array.ndim == 1 and len(array) > 0
            _require(is_vector and array.dtype == dtype, f"'{name}' has the wrong type or shape")
        _require(type(self.n_outputs) is int and 0 < self.n_outputs < 2**31, "bad output count")
        for starts, names in (self.tree_starts, _NODE_DTYPES), (self.leaf_starts, _ENTRY_DTYPES):
            _require(starts[0] == 0 and (starts[1:] > starts[:-1]).all(), "offsets out of order")
            _require(all(len(getattr(self, name)) == starts[-1] for name in names), "sizes differ")
        _require((self.node_counts % 2 == 1).all(), "a tree is incomplete")
        _require(self.first_leaves[-1] == len(self.leaf_starts) - 1, "wrong number of leaves")
        _require(self.missing_left.view(np.uint8).max() <= 1, "a flag is neither true nor false")

    def _check_links(self) -> None:
        counts = self.node_counts
        tree = np.repeat(np.arange(self.n_trees), counts)
        splits = np.flatnonzero(self.feature != LEAF)
        left = self.tree_starts[tree[splits]] + self.child[splits]
        inside = (left > splits) & (left + 1 < self.tree_starts[tree[splits] + 1])
        _require(inside.all(), "a child is out of range or leads back to its parent")
        reached = np.concatenate([self.tree_starts[:-1], left, left + 1])
        _require((np.bincount(reached, minlength=len(tree)) == 1).all(), "a node has no one parent")
        leaves = self.feature == LEAF
        numbers = self.child[leaves]
        _require(((numbers >= 0) & (numbers <= counts[tree[leaves]] // 2)).all(), "unknown leaf")


def starts_of(counts: Array) -> Ints:
    """Offsets of consecutive ranges with these lengths, ending with the total."""
    starts = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def _gather(starts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The positions inside the chosen ranges, and the ranges' offsets once put end to end."""
    counts = starts[chosen + 1] - starts[chosen]
    packed = starts_of(counts)
    return np.arange(packed[-1]) + np.repeat(starts[chosen] - packed[:-1], counts), packed


def _require(condition: bool | np.bool_, damage: str) -> None:
    if not condition:
        raise InputError(f"The model's trees are damaged ({damage}). Fit and save the model again.")
