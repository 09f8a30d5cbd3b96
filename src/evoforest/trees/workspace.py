"""What the growing kernel reads, works in and writes. Inside it, each array is a pointer."""

from typing import NamedTuple

import numpy as np

from evoforest.arrays import Array
from evoforest.trees.lanes import LANES

EXACT_SPAN = 4096
"""A node tries every threshold of a variable whose ranks span no more than this."""

# A member of a bag is one integer: its row, then its label, then its weight.
ROW_SHIFT, LABEL_SHIFT = 39, 23
LABEL_MASK, WEIGHT_MASK = (1 << ROW_SHIFT - LABEL_SHIFT) - 1, (1 << LABEL_SHIFT) - 1

_VECTOR = 4 * LANES
"""In bytes."""

FIRST_KEY, LAST_KEY = -(2**31), 2**31 - 1


class Table(NamedTuple):
    """The parts of `Ranked` that the kernel reads."""

    matrix: Array
    keys_by_variable: Array
    keys_by_row: Array
    by_row_up_to: int
    """Nodes of at most this size read `keys_by_row`."""
    feature_starts: Array
    has_missing: Array
    any_missing: bool
    n_rows: int
    n_features: int
    n_variables: int


class Task(NamedTuple):
    """What to learn, and the limits on a tree."""

    members: Array
    """Every row as a member of weight 0, in order of label."""
    weights: Array
    group_of: Array
    """Per row, its unit of sampling; `n_groups`, which is never drawn, for rows of weight 0."""
    output_of: Array
    n_groups: int
    n_draws: int
    bootstrap: bool
    max_features: int
    min_leaf: int
    max_depth: int
    max_leaves: int
    """0 for no limit."""
    random_thresholds: bool
    hard_votes: bool
    seed: int


class Node(NamedTuple):
    """The node being split. Its labels are recoded densely, since deep nodes hold few of them."""

    size: int
    n_codes: int
    weight: int
    min_leaf: int
    keys: Array
    """Position `i` has its key at `keys[variable * variable_stride + offsets[i]]`."""
    offsets: Array
    variable_stride: int


class Cut(NamedTuple):
    """A split in terms of keys."""

    gain: float
    """The drop in weighted Gini impurity; negative for no split."""
    variable: int
    first_right: int
    """This key goes right, and for a numeric variable so do all higher ones."""
    missing_side: int


UNSEEN, LEFT, RIGHT = 0, 1, 2
"""Values of `Cut.missing_side`."""


class Scratch(NamedTuple):
    """One thread's working memory. Nothing in it carries over from one tree to the next."""

    random_state: Array
    members: Array
    """The bag, node by node, with equal labels adjacent. A split moves rows to the other half."""
    pending: Array
    """A stack of (node number, start, size, depth) still to be examined."""
    heap: Array
    waiting: Array
    """Splits that wait their turn under a limit on leaves."""
    shares: Array
    """Per code, its share of the node's weight."""
    key_bits: Array
    key_flags: Array
    histogram: Array
    """Like `key_flags`, all zero between uses."""
    draws: Array
    """Per group, how often it is in the bag."""
    variables: Array
    """Shuffled as they are drawn."""
    # Per position in the node.
    rows: Array
    offsets: Array
    codes: Array
    weights: Array
    keys: Array
    # Per bin.
    bin_ends: Array
    # Per code, a vector: the weight of the rows up to that code. One more vector counts rows.
    left: Array
    missing: Array
    spare: Array


class Grown(NamedTuple):
    """A batch of trees in the layout of `Trees`, and where their out-of-bag rows ended up."""

    tree_starts: Array
    feature: Array
    threshold: Array
    missing_left: Array
    child: Array
    leaf_starts: Array
    outputs: Array
    values: Array
    gains: Array
    """Per node, the drop in weighted Gini impurity."""
    oob_starts: Array
    oob_rows: Array
    oob_leaves: Array

    def trimmed(self) -> "Grown":
        """The filled part of each array."""
        n_nodes, n_oob = self.tree_starts[-1], self.oob_starts[-1]
        n_leaves = (n_nodes + len(self.tree_starts) - 1) // 2
        sizes = dict.fromkeys(("feature", "threshold", "missing_left", "child", "gains"), n_nodes)
        sizes |= dict.fromkeys(("outputs", "values"), self.leaf_starts[n_leaves])
        sizes |= {"leaf_starts": n_leaves + 1, "oob_rows": n_oob, "oob_leaves": n_oob}
        return self._replace(**{name: getattr(self, name)[:size] for name, size in sizes.items()})


WAITING_FIELDS = 8
"""A waiting split's node (number, start, size, depth) and its `Cut`."""


def allocate_scratch(table: Table, task: Task) -> Scratch:
    n_rows, n_codes = table.n_rows, min(len(task.output_of), table.n_rows) + 1
    n_bins = 0 if task.random_thresholds else min(n_rows, EXACT_SPAN) + 2 * LANES
    arrays = carve(
        random_state=(np.uint64, 1),
        members=(np.int64, 2 * n_rows + 1),
        pending=(np.int64, 4 * (min(n_rows, task.max_depth) + 2)),
        heap=(np.int64, task.max_leaves + 1),
        waiting=(np.float64, WAITING_FIELDS * 2 * task.max_leaves),
        shares=(np.float32, n_codes),
        key_bits=(np.int64, EXACT_SPAN // 32),
        key_flags=(np.int8, EXACT_SPAN),
        histogram=(np.int32, n_codes * n_bins),
        draws=(np.int32, task.n_groups + 1),
        variables=(np.int32, table.n_variables),
        rows=(np.int32, n_rows),
        offsets=(np.int32, n_rows),
        codes=(np.int32, n_rows),
        weights=(np.int32, n_rows),
        keys=(np.int32, n_rows * (LANES if task.random_thresholds else 1)),
        bin_ends=(np.int32, n_bins),
        left=(np.int32, n_codes * LANES),
        missing=(np.int32, n_codes * LANES),
        spare=(np.int32, n_codes * LANES),
    )
    for name in "key_flags", "histogram", "draws":
        arrays[name].fill(0)
    return Scratch(**arrays)


def allocate_grown(n_rows: int, n_trees: int) -> Grown:
    """Room for the largest possible trees. Pages that stay untouched cost nothing."""
    n_leaves = n_rows * n_trees
    arrays = carve(
        tree_starts=(np.int64, n_trees + 1),
        feature=(np.int32, 2 * n_leaves),
        threshold=(np.float64, 2 * n_leaves),
        missing_left=(np.uint8, 2 * n_leaves),
        child=(np.int32, 2 * n_leaves),
        leaf_starts=(np.int64, n_leaves + 1),
        outputs=(np.int32, n_leaves),
        values=(np.float64, n_leaves),
        gains=(np.float32, 2 * n_leaves),
        oob_starts=(np.int64, n_trees + 1),
        oob_rows=(np.int32, n_leaves + 1),
        oob_leaves=(np.int32, n_leaves),
    )
    return Grown(**arrays)


def carve(**layout: tuple[type[np.generic], int]) -> dict[str, Array]:
    """Arrays that start where a vector may, each followed by room for one more vector.

    They share one allocation, which the allocator then reuses without new page faults.
    """
    starts = [0]
    for dtype, size in layout.values():
        starts.append(starts[-1] + (size * np.dtype(dtype).itemsize // _VECTOR + 2) * _VECTOR)
    memory = np.empty(starts[-1] + _VECTOR, np.uint8)
    first = -memory.ctypes.data % _VECTOR
    return {
        name: np.ndarray(size, dtype, memory, first + start)
        for (name, (dtype, size)), start in zip(layout.items(), starts, strict=False)
    }
