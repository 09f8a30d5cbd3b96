"""Grow a forest, with its out-of-bag predictions and importances."""

import math
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoforest.arrays import Array, Floats, Ints
from evoforest.deadline import Deadline
from evoforest.errors import InputError
from evoforest.jit import kernel, kernel_input
from evoforest.parallel import ordered_map, worker_count
from evoforest.trees.arrays import LEAF, Trees
from evoforest.trees.descent import (
    WALKS,
    Routes,
    add_leaf,
    allocate_walks,
    descend,
    leaf_of,
    leaf_vote,
    make_routes,
)
from evoforest.trees.growing import grow_trees
from evoforest.trees.intrinsics import moved, raw
from evoforest.trees.ranking import Ranked
from evoforest.trees.workspace import (
    LABEL_MASK,
    LABEL_SHIFT,
    ROW_SHIFT,
    Grown,
    Table,
    Task,
    allocate_grown,
    allocate_scratch,
)

_FEWEST_TREES = 3
"""A deadline never leaves a forest with fewer."""

_NEGLIGIBLE = 1e-6
"""Rows this light are absent if together they are too; a pure leaf would ignore their weight."""

_LONG_TABLE = 10_000
_SPARSE_NODE = 32
_MOST_ROWS_PER_BATCH = 100_000
_MOST_CELLS_PER_BATCH = 1_000_000
_FEWEST_CELLS_PER_BATCH = 20_000


@dataclass(frozen=True)
class TreeSettings:
    """How each tree grows."""

    max_features: int
    """The user's columns drawn per node. More are drawn while all have been constant."""
    min_samples_leaf: int = 1
    """Counts distinct rows, whatever their weight and however often they were drawn."""
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    """With a limit, the splits that lower impurity most are made first."""
    random_thresholds: bool = False
    """Try one uniform threshold per column, as extra trees do, instead of all."""
    bootstrap: bool = True
    """Draw groups with replacement."""
    sample_fraction: float = 1.0
    """Draws per tree, as a share of the groups."""
    hard_votes: bool = False
    """A leaf gives everything to its heaviest output."""


@dataclass(frozen=True, eq=False)
class Forest:
    """Grown trees, and what they say about the rows that they did not see."""

    trees: Trees
    """With `keep_trees=False` this holds no tree."""
    oob_sums: Floats
    """Rows by outputs: leaf values added over the trees whose bag lacked the row."""
    oob_counts: Ints
    """Per row, the number of those trees."""
    importances: Floats
    """Per user's column, its mean share of a tree's drop in impurity. Zeros if nothing split."""
    n_trees: int
    votes: NDArray[np.int32]
    """With `keep_votes`, trees by rows: the winning output, or -1 where the row was in the bag."""


class _Tally(NamedTuple):
    oob_sums: Floats
    oob_counts: Ints
    importances: Floats
    votes: Array


def grow_forest(
    ranked: Ranked,
    labels: Ints,
    n_labels: int,
    weights: Floats,
    groups: Ints,
    settings: TreeSettings,
    seed: int,
    n_trees: int,
    *,
    first_tree: int = 0,
    output_of: Ints | None = None,
    keep_trees: bool = True,
    keep_votes: bool = False,
    out_of_bag: bool = True,
    n_jobs: int | None = 1,
    deadline: Deadline | None = None,
) -> Forest:
    """Grow the trees numbered from `first_tree` on; each depends only on `seed` and its number.

    Bags hold whole groups, and never a row of weight 0. `output_of` maps labels to the outputs
    that leaves report. Without `out_of_bag`, which is faster, no row counts as out of any bag.
    Once `deadline` has passed, the trees so far are returned.
    """
    output_of = np.arange(n_labels) if output_of is None else output_of
    task = _make_task(ranked, labels, weights, groups, output_of, settings, seed)
    table = _make_table(ranked, task.random_thresholds)
    n_outputs = int(task.output_of.max()) + 1
    tally = _Tally(
        np.zeros((ranked.n_rows, n_outputs)),
        np.zeros(ranked.n_rows, np.int64),
        np.zeros(ranked.n_columns),
        np.full((n_trees if keep_votes else 0, ranked.n_rows), -1, np.int32),
    )
    numbers = range(first_tree, first_tree + n_trees)
    step = _trees_per_batch(ranked, task, n_trees, worker_count(n_jobs))
    batches = [numbers[start : start + step] for start in range(0, n_trees, step)]
    collector, n_grown = _Collector(n_trees, n_outputs), 0
    with closing(
        ordered_map(_grow_batch, (table, task, out_of_bag), batches, n_jobs=n_jobs)
    ) as results:
        for grown in results:
            _add_to_tally(tally, grown, kernel_input(ranked.column_of, np.int64), n_grown)
            n_grown += len(grown.tree_starts) - 1
            if keep_trees:
                collector.add(grown)
            if deadline is not None and n_grown >= _FEWEST_TREES and deadline.passed():
                break
    return Forest(
        trees=collector.finish(),
        oob_sums=tally.oob_sums,
        oob_counts=tally.oob_counts,
        importances=tally.importances / (tally.importances.sum() or 1.0),
        n_trees=n_grown,
        votes=tally.votes[:n_grown],
    )


def _make_table(ranked: Ranked, random_thresholds: bool) -> Table:
    by_row, by_row_up_to = ranked.ranks, 0
    if random_thresholds:
        by_row, by_row_up_to = ranked.spaced_keys, ranked.n_rows
    elif ranked.n_rows > _LONG_TABLE:
        by_row, by_row_up_to = ranked.ranks_by_row, ranked.n_rows // _SPARSE_NODE
    return Table(
        matrix=kernel_input(ranked.matrix, np.float64),
        keys_by_variable=kernel_input(ranked.ranks, np.int32),
        keys_by_row=kernel_input(by_row, np.int32),
        by_row_up_to=by_row_up_to,
        feature_starts=ranked.feature_starts.astype(np.int32),
        has_missing=ranked.has_missing.astype(np.int32),
        any_missing=bool(ranked.has_missing.any()),
        n_rows=ranked.n_rows,
        n_features=ranked.matrix.shape[1],
        n_variables=len(ranked.ranks),
    )


def _make_task(
    ranked: Ranked,
    labels: Ints,
    weights: Floats,
    groups: Ints,
    output_of: Ints,
    settings: TreeSettings,
    seed: int,
) -> Task:
    # The kernel checks no bounds.
    if not len(labels) == len(weights) == len(groups) == ranked.n_rows:
        raise ValueError("Each row needs one label, one weight and one group.")
    if labels.min() < 0 or labels.max() >= len(output_of) or np.min(output_of) < 0:
        raise ValueError("A label or an output is out of range.")
    if len(output_of) > LABEL_MASK:
        raise InputError(f"A forest can tell at most {LABEL_MASK:,} classes or subclasses apart.")
    counted = weights > 0
    if not counted.any() or not math.isfinite(heaviest := weights.max()):
        raise InputError("Weights must be finite, and at least one must be above zero.")
    # A power of two rounds nothing, and with the floor keeps sums and scales in range.
    scaled = np.maximum(np.ldexp(weights, -math.frexp(heaviest)[1], dtype=np.float64), 1e-200)
    is_light = scaled < _NEGLIGIBLE
    if scaled[is_light].sum() < _NEGLIGIBLE * scaled.sum():
        counted &= ~is_light
    is_drawn = np.bincount(groups, weights=counted) > 0
    n_groups = int(np.count_nonzero(is_drawn))
    n_draws = max(1, round(settings.sample_fraction * n_groups))
    rows = np.argsort(labels.astype(np.uint16), kind="stable")
    # A column that is neither one number nor indicators has several variables.
    max_features = round(settings.max_features * len(ranked.ranks) / ranked.n_columns)
    return Task(
        members=rows << ROW_SHIFT | labels[rows].astype(np.int64) << LABEL_SHIFT,
        weights=scaled,
        group_of=np.where(counted, np.cumsum(is_drawn)[groups] - 1, n_groups).astype(np.int32),
        output_of=np.array(output_of, np.int32),
        n_groups=n_groups,
        n_draws=n_draws,
        bootstrap=bool(settings.bootstrap),
        max_features=int(min(max(max_features, 1), len(ranked.ranks))),
        min_leaf=int(min(max(settings.min_samples_leaf, 1), ranked.n_rows)),
        max_depth=int(min(max(settings.max_depth or ranked.n_rows, 0), ranked.n_rows)),
        max_leaves=int(min(settings.max_leaf_nodes or 0, ranked.n_rows)),
        random_thresholds=bool(settings.random_thresholds),
        hard_votes=bool(settings.hard_votes),
        seed=int(seed) % (2**63 - 1),
    )


def _trees_per_batch(ranked: Ranked, task: Task, n_trees: int, n_workers: int) -> int:
    """Enough to hide the cost of a call; few enough to share evenly and to heed a deadline."""
    cells = ranked.n_rows * (task.max_features + 2)
    most = min(_MOST_ROWS_PER_BATCH // ranked.n_rows, _MOST_CELLS_PER_BATCH // cells)
    n_batches = n_workers * math.ceil(n_trees / max(1, most) / n_workers)
    if n_workers > 1:
        n_batches = max(n_batches, 4 * n_workers)
    return max(1, math.ceil(n_trees / max(1, n_batches)), _FEWEST_CELLS_PER_BATCH // cells)


def _grow_batch(shared: tuple[Table, Task, bool], numbers: range) -> Grown:
    table, task, out_of_bag = shared
    grown = allocate_grown(table.n_rows, len(numbers))
    grow_trees(table, task, allocate_scratch(table, task), grown, numbers.start)
    if not out_of_bag:
        grown.oob_starts.fill(0)
    grown = grown.trimmed()
    if len(grown.oob_rows):
        _find_oob_leaves(make_routes(grown), table.matrix, grown, allocate_walks())
    return grown


@kernel(_nrt=False)
def _find_oob_leaves(route_arrays: Routes, matrix: Floats, batch: Grown, work: Array) -> None:
    routes, grown = raw(route_arrays), raw(batch)
    walks, places = raw(work), moved(raw(work), work.shape[1])
    for tree in range(len(batch.tree_starts) - 1):
        for start in range(grown.oob_starts[tree], grown.oob_starts[tree + 1], WALKS):
            size = min(WALKS, grown.oob_starts[tree + 1] - start)
            for index in range(size):
                walks[index] = grown.oob_rows[start + index] * matrix.shape[1] << 32 | index
                places[index] = routes.tree_starts[tree]
            descend(routes, raw(matrix), walks, size, places)
            for index in range(size):
                grown.oob_leaves[start + index] = leaf_of(routes, tree, places[index])


class _Collector:
    """Appends batches to arrays that grow in place, so that a forest is never held twice."""

    def __init__(self, n_trees: int, n_outputs: int) -> None:
        self.n_trees = n_trees
        self.trees = Trees.from_nodes([], n_outputs)
        self.arrays = {
            name: getattr(self.trees, name) for name in Grown._fields & vars(self.trees).keys()
        }
        self.used = {name: len(array) for name, array in self.arrays.items()}

    def add(self, grown: Grown) -> None:
        share_done = (self.used["tree_starts"] + len(grown.tree_starts) - 2) / self.n_trees
        for name, array in self.arrays.items():
            part, start = getattr(grown, name), self.used[name]
            if name.endswith("_starts"):
                part = part[1:] + array[start - 1]
            end = self.used[name] = start + len(part)
            if end > len(array):
                # Up to the expected total, but a deadline may come long before that.
                array.resize(int(end * min(1.03 / share_done, 8)), refcheck=False)
            array[start:end] = part

    def finish(self) -> Trees:
        for name, array in self.arrays.items():
            array.resize(self.used[name], refcheck=False)
        return self.trees


@kernel(_nrt=False)
def _add_to_tally(tally_arrays: _Tally, batch: Grown, columns: Ints, n_earlier: int) -> None:
    """Add one tree after another, so that sums do not depend on how trees were batched."""
    tally, grown, column_of = raw(tally_arrays), raw(batch), raw(columns)
    n_rows, n_outputs = tally_arrays.oob_sums.shape
    for tree in range(len(batch.tree_starts) - 1):
        for index in range(grown.oob_starts[tree], grown.oob_starts[tree + 1]):
            row, leaf = grown.oob_rows[index], grown.oob_leaves[index]
            add_leaf(grown, leaf, moved(tally.oob_sums, row * n_outputs))
            tally.oob_counts[row] += 1
            if len(tally_arrays.votes):
                tally.votes[(n_earlier + tree) * n_rows + row] = leaf_vote(grown, leaf)
        root, end = grown.tree_starts[tree], grown.tree_starts[tree + 1]
        total = 0.0
        for node in range(root, end):
            total += grown.gains[node]
        if total > 0.0:
            for node in range(root, end):
                # A leaf adds its gain of 0 to the first column, which spares a branch.
                column = column_of[max(grown.feature[node], LEAF + 1)]
                tally.importances[column] += grown.gains[node] / total
