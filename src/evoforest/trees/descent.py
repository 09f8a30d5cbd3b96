"""Send rows down a tree, and read its leaves."""

from typing import NamedTuple

from evoforest.arrays import Array
from evoforest.jit import inlined
from evoforest.trees.arrays import LEAF


class Nodes(NamedTuple):
    """The per-node arrays of `Trees`."""

    feature: Array
    threshold: Array
    missing_left: Array
    child: Array


class Leaves(NamedTuple):
    """The per-leaf and per-entry arrays of `Trees`."""

    starts: Array
    outputs: Array
    values: Array


@inlined
def descend(
    nodes: Nodes, root: int, matrix: Array, width: int, active: Array, size: int, leaf_of: Array
) -> None:
    """Set `leaf_of[row]` for `size` rows, which `active` lists as `row << 32`.

    Each pass moves every unfinished row down one level. Rows do not wait for each other, and no
    branch depends on the data, so the processor overlaps many of them.
    """
    if nodes.feature[root] == LEAF:
        for index in range(size):
            leaf_of[active[index] >> 32] = nodes.child[root]
        return
    while size:
        kept = 0
        for index in range(size):
            row, node = active[index] >> 32, root + (active[index] & 0xFFFFFFFF)
            value = matrix[row * width + nodes.feature[node]]
            missing_right = (value != value) > nodes.missing_left[node]
            child = nodes.child[node] + ((value > nodes.threshold[node]) | missing_right)
            leaf_of[row] = nodes.child[root + child]
            active[kept] = row << 32 | child
            kept += nodes.feature[root + child] != LEAF
        size = kept


@inlined
def add_leaf(leaves: Leaves, leaf: int, sums: Array, at: int) -> None:
    """Add a leaf's values to the outputs that begin at `sums[at]`."""
    for entry in range(leaves.starts[leaf], leaves.starts[leaf + 1]):
        sums[at + leaves.outputs[entry]] += leaves.values[entry]


@inlined
def leaf_vote(leaves: Leaves, leaf: int) -> int:
    """The output with the highest value in a leaf; of equals, the first."""
    best = leaves.starts[leaf]
    for entry in range(best + 1, leaves.starts[leaf + 1]):
        if leaves.values[entry] > leaves.values[best]:
            best = entry
    return leaves.outputs[best]
