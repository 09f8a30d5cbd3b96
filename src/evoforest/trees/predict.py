"""Apply fitted trees to a matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoforest.arrays import Array, Floats
from evoforest.jit import kernel, kernel_input
from evoforest.parallel import ordered_map
from evoforest.trees.arrays import Trees
from evoforest.trees.descent import Leaves, Nodes, add_leaf, descend, leaf_vote
from evoforest.trees.intrinsics import raw

_ROWS_PER_BLOCK = 2048


class _Job(NamedTuple):
    tree_starts: Array
    nodes: Nodes
    leaves: Leaves
    matrix: Floats
    sums: Floats
    votes: Array
    """One of `sums` and `votes` is to be filled; the other is empty."""


def leaf_sums(trees: Trees, matrix: Floats, n_jobs: int | None = 1) -> Floats:
    """Rows by outputs: the values of the leaves that each row reaches, added in tree order."""
    sums = np.zeros((len(matrix), trees.n_outputs))
    _apply(trees, matrix, sums, np.empty((0, 0), np.int32), n_jobs)
    return sums


def tree_votes(trees: Trees, matrix: Floats, n_jobs: int | None = 1) -> NDArray[np.int32]:
    """Trees by rows: the output with the highest value in the leaf that the row reaches."""
    votes = np.empty((trees.n_trees, len(matrix)), np.int32)
    _apply(trees, matrix, np.empty((0, 0)), votes, n_jobs)
    return votes


def _apply(trees: Trees, matrix: Floats, sums: Floats, votes: Array, n_jobs: int | None) -> None:
    job = _Job(
        kernel_input(trees.tree_starts, np.int64),
        Nodes(
            kernel_input(trees.feature, np.int32),
            kernel_input(trees.threshold, np.float64),
            kernel_input(trees.missing_left.view(np.uint8), np.uint8),
            kernel_input(trees.child, np.int32),
        ),
        Leaves(
            kernel_input(trees.leaf_starts, np.int64),
            kernel_input(trees.outputs, np.int32),
            kernel_input(trees.values, np.float64),
        ),
        kernel_input(matrix, np.float64),
        sums,
        votes,
    )
    starts = range(0, len(matrix), _ROWS_PER_BLOCK)
    for _ in ordered_map(_apply_block, job, starts, n_jobs=n_jobs, local=True):
        pass


@kernel()
def _apply_block(job: _Job, start: int) -> None:
    n_rows, width = job.matrix.shape
    size, n_outputs = min(_ROWS_PER_BLOCK, n_rows - start), job.sums.shape[1]
    nodes, leaves, sums, votes = raw(job.nodes), raw(job.leaves), raw(job.sums), raw(job.votes)
    work = np.empty((2, size), np.int64)
    block, active, leaf_of = raw(job.matrix[start]), raw(work[0]), raw(work[1])
    for tree in range(len(job.tree_starts) - 1):
        root = job.tree_starts[tree]
        first_leaf = (root + tree) >> 1
        for row in range(size):
            active[row] = row << 32
        descend(nodes, root, block, width, active, size, leaf_of)
        if n_outputs:
            for row in range(size):
                add_leaf(leaves, first_leaf + leaf_of[row], sums, (start + row) * n_outputs)
        else:
            for row in range(size):
                votes[tree * n_rows + start + row] = leaf_vote(leaves, first_leaf + leaf_of[row])
        work[0, 0] = 0
