"""What the growing kernel reads, works in and writes. Inside it, each array is a pointer."""

from typing import NamedTuple

import numpy as np

from evoforest.arrays import Array
from evoforest.trees.intrinsics import LANES
from evoforest.trees.ranking import Ranked

EXACT_SPAN = 4096
"""A node tries every threshold of a variable whose ranks span no more than this."""

HISTOGRAM_CELLS_PER_ROW = 4
"""A histogram beats sorting while it has at most about this many cells per row of the node."""


class Task(NamedTuple):
    """What to learn, and the limits on a tree."""

    labels: Array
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

    start: int
    """Where its rows begin in `Scratch.members`."""
    size: int
    n_codes: int
    weight: float
    squares: float
    """The sum of its labels' squared weights."""


class Cut(NamedTuple):
    """A split in terms of ranks: `first_right` to `last_right` go right, the others left."""

    gain: float
    """The drop in weighted Gini impurity, times the node's weight; negative for no split."""
    variable: int
    last_left: int
    """The rank below the threshold of a numeric variable."""
    first_right: int
    last_right: int
    missing_side: int
    threshold: float
    """A threshold that was drawn at random, or NaN."""


LEFT, RIGHT, UNSEEN = 0, 1, 2
"""Values of `Cut.missing_side`."""


class Scratch(NamedTuple):
    """One thread's working memory. Nothing in it carries over from one tree to the next."""

    random_state: Array
    draws: Array
    """Per group, how often it is in the bag."""
    members: Array
    """`row << 32 | label` of the bag, node by node. A split moves its rows to the other half."""
    member_weights: Array
    columns: Array
    """The user's columns, shuffled as they are drawn."""
    pending: Array
    """A stack of (node number, start, size, depth) still to be examined."""
    # Per label, or per code of the current node.
    label_weights: Array
    code_of: Array
    label_of: Array
    totals: Array
    left_totals: Array
    # Per row of the current node.
    offsets: Array
    codes: Array
    terms: Array
    keys: Array
    filled_keys: Array
    places: Array
    order: Array
    spare_order: Array
    # Per bin; all zero between uses.
    histogram: Array
    bin_counts: Array
    # Splits that wait their turn under a limit on leaves.
    heap: Array
    waiting: Array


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


WAITING_FIELDS = 11
"""A waiting split's node (number, start, size, depth) and its `Cut`."""


def allocate_scratch(ranked: Ranked, task: Task) -> Scratch:
    n_rows, n_labels = ranked.n_rows, len(task.output_of)
    n_levels = int(np.diff(ranked.feature_starts).max())
    n_cells = max(HISTOGRAM_CELLS_PER_ROW * n_rows, (n_levels + 2) * n_labels)
    padded = n_rows + LANES
    return Scratch(
        random_state=np.empty(1, np.uint64),
        draws=np.empty(task.n_groups + 1, np.int32),
        members=np.empty(2 * n_rows + 1, np.int64),
        member_weights=np.empty(2 * n_rows + 1),
        columns=np.empty(ranked.n_columns, np.int32),
        pending=np.empty(4 * (min(n_rows, task.max_depth) + 2), np.int64),
        label_weights=np.zeros(n_labels),
        code_of=np.empty(n_labels, np.int32),
        label_of=np.empty(n_labels + 1, np.int32),
        totals=np.empty(n_labels + 1),
        left_totals=np.empty(n_labels),
        offsets=np.empty(n_rows, np.int64),
        codes=np.empty(n_rows, np.int32),
        terms=np.empty(n_rows),
        keys=np.empty(padded, np.int32),
        filled_keys=np.empty(padded, np.int32),
        places=np.empty(padded, np.int32),
        order=np.empty(n_rows, np.int64),
        spare_order=np.empty(n_rows, np.int64),
        histogram=np.zeros(n_cells),
        bin_counts=np.zeros(max(EXACT_SPAN, n_levels) + 3, np.int32),
        heap=np.empty(task.max_leaves + 1, np.int64),
        waiting=np.empty(WAITING_FIELDS * 2 * task.max_leaves),
    )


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
