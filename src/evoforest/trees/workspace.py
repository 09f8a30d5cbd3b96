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

LAST_KEY = 2**31 - 1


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


WAITING_FIELDS = 8
"""A waiting split's node (number, start, size, depth) and its `Cut`."""


def allocate_scratch(table: Table, task: Task) -> Scratch:
    n_rows, n_codes = table.n_rows, min(len(task.output_of), table.n_rows) + 1
    n_bins = 0 if task.random_thresholds else min(n_rows, EXACT_SPAN) + 2 * LANES
    vector_sizes = {
        "histogram": n_codes * n_bins,
        "draws": task.n_groups + 1,
        "variables": table.n_variables,
        "offsets": n_rows,
        "codes": n_rows,
        "weights": n_rows,
        "keys": n_rows * (LANES if task.random_thresholds else 1),
        "bin_ends": n_bins,
        "left": n_codes * LANES,
        "missing": n_codes * LANES,
        "spare": n_codes * LANES,
    }
    return Scratch(
        random_state=np.empty(1, np.uint64),
        members=np.empty(2 * n_rows + 1, np.int64),
        pending=np.empty(4 * (min(n_rows, task.max_depth) + 2), np.int64),
        heap=np.empty(task.max_leaves + 1, np.int64),
        waiting=np.empty(WAITING_FIELDS * 2 * task.max_leaves),
        shares=np.empty(n_codes, np.float32),
        key_bits=np.empty(EXACT_SPAN // 32, np.int64),
        key_flags=np.zeros(EXACT_SPAN, np.int8),
        **_aligned_zeros(vector_sizes),
    )


def _aligned_zeros(sizes: dict[str, int]) -> dict[str, Array]:
    """Arrays of int32 that start where a vector may, with a spare vector at the end."""
    padded = {name: (size // LANES + 2) * LANES for name, size in sizes.items()}
    memory = np.zeros(sum(padded.values()) + LANES, np.int32)
    start, arrays = -memory.ctypes.data // memory.itemsize % LANES, {}
    for name, size in padded.items():
        arrays[name] = memory[start : start + size]
        start += size
    return arrays


def allocate_grown(n_rows: int, n_trees: int) -> Grown:
    """Room for the largest possible trees. Pages that stay untouched cost nothing."""
    n_leaves = n_rows * n_trees
    return Grown(
        tree_starts=np.zeros(n_trees + 1, np.int64),
        feature=np.empty(2 * n_leaves, np.int32),
        threshold=np.empty(2 * n_leaves),
        missing_left=np.empty(2 * n_leaves, np.uint8),
        child=np.empty(2 * n_leaves, np.int32),
        leaf_starts=np.empty(n_leaves + 1, np.int64),
        outputs=np.empty(n_leaves, np.int32),
        values=np.empty(n_leaves),
        gains=np.empty(2 * n_leaves),
        oob_starts=np.zeros(n_trees + 1, np.int64),
        oob_rows=np.empty(n_leaves + 1, np.int32),
        oob_leaves=np.empty(n_leaves, np.int32),
    )
