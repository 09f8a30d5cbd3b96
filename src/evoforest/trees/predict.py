"""Apply fitted trees to a matrix."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from evoforest.arrays import Array, Floats
from evoforest.jit import kernel, kernel_input
from evoforest.parallel import ordered_map
from evoforest.trees.arrays import Trees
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
from evoforest.trees.intrinsics import moved, raw

ROWS_PER_TASK = 2048

_routes_of: WeakKeyDictionary[Trees, Routes] = WeakKeyDictionary()
"""Making routes costs far more than predicting one row, so they last as long as their trees."""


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
    """Fill `sums` or `votes`, whichever is not empty."""
    if (routes := _routes_of.get(trees)) is None:
        routes = _routes_of[trees] = make_routes(trees)
    job = routes, kernel_input(matrix, np.float64), sums, votes
    starts = range(0, len(matrix), ROWS_PER_TASK)
    for _ in ordered_map(_run_task, job, starts, n_jobs=n_jobs, local=True):
        pass


def _run_task(job: tuple[Routes, Floats, Floats, Array], first_row: int) -> None:
    _apply_to_rows(*job, first_row, allocate_walks())


@kernel(_nrt=False)
def _apply_to_rows(
    route_arrays: Routes, matrix: Floats, sums: Floats, votes: Array, first_row: int, work: Array
) -> None:
    """Many rows descend one tree together, and few rows descend several."""
    routes, walks, places = raw(route_arrays), raw(work), moved(raw(work), work.shape[1])
    (n_rows, width), n_outputs = matrix.shape, sums.shape[1]
    n_trees = len(route_arrays.tree_starts) - 1
    for start in range(first_row, min(first_row + ROWS_PER_TASK, n_rows), WALKS):
        size = min(WALKS, n_rows - start)
        for first_tree in range(0, n_trees, WALKS // size):
            end_tree, at = min(first_tree + WALKS // size, n_trees), 0
            for tree in range(first_tree, end_tree):
                root = routes.tree_starts[tree]
                for row in range(size):
                    walks[at + row], places[at + row] = row * width << 32 | at + row, root
                at += size
            descend(routes, moved(raw(matrix), start * width), walks, at, places)
            for tree in range(first_tree, end_tree):
                ends = moved(places, (tree - first_tree) * size)
                for row in range(size):
                    ends[row] = leaf_of(routes, tree, ends[row])
                if n_outputs:
                    for row in range(size):
                        add_leaf(routes, ends[row], moved(raw(sums), (start + row) * n_outputs))
                else:
                    for row in range(size):
                        raw(votes)[tree * n_rows + start + row] = leaf_vote(routes, ends[row])
