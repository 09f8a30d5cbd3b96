"""Replace values by their ranks, once per search, so that growing a tree compares only integers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoforest.arrays import Array, Floats, Ints
from evoforest.errors import InputError
from evoforest.jit import kernel_input
from evoforest.trees.arrays import starts_of

MISSING = 0
"""The rank of a missing value. Present values count from 1, and equal ones share a rank."""

MAX_ROWS = 2**24
"""A rank must fit in 32 bits beside a sign and a position in a small node."""

_CELLS_PER_BLOCK = 2**16


class Ranked(NamedTuple):
    """A matrix prepared for growing trees.

    A variable is one matrix column, or all the indicators of one nominal column; the rank of a
    nominal variable says which indicator is set.
    """

    matrix: Floats
    ranks: NDArray[np.int32]
    """Variable `v` of row `r` is at `r * row_stride + v * variable_stride`."""
    row_stride: int
    variable_stride: int
    values: Floats
    """Rank `r` of a numeric variable `v` stands for `values[value_starts[v] + r - 1]`."""
    value_starts: Ints
    feature_starts: Ints
    """Variable `v` covers matrix columns `feature_starts[v]:feature_starts[v + 1]`."""
    variable_starts: Ints
    """The user's column `c` has variables `variable_starts[c]:variable_starts[c + 1]`."""
    column_of: Ints
    n_rows: int
    n_features: int
    """The width of the matrix."""
    n_columns: int
    """The number of the user's columns."""


def rank_features(matrix: Floats, column_of: Ints) -> Ranked:
    """Rank each column. `column_of` names the user's column behind each matrix column."""
    matrix = kernel_input(matrix, np.float64)
    column_of = kernel_input(column_of, np.int64)
    n_rows, n_features = matrix.shape
    if n_rows > MAX_ROWS:
        raise InputError(f"{n_rows:,} rows are too many. Fit on at most {MAX_ROWS:,} of them.")
    feature_starts = _find_variables(matrix, column_of)
    firsts = feature_starts[:-1]
    # Deep nodes of a long table touch few rows; each node of a wide table touches few columns.
    by_row = n_rows > max(len(firsts), 4096)
    ranks = np.empty((n_rows, len(firsts)), np.int32, order="C" if by_row else "F")
    values = np.empty(ranks.size)
    n_values = np.empty(len(firsts), np.int64)
    step, filled = max(1, _CELLS_PER_BLOCK // n_rows), 0
    for start in range(0, len(firsts), step):
        block = slice(start, start + step)
        block_ranks, distinct, n_values[block] = _rank_each(matrix.T[firsts[block]])
        ranks[:, block] = block_ranks.T
        values[filled : filled + len(distinct)] = distinct
        filled += len(distinct)
    values.resize(filled, refcheck=False)
    for variable in np.flatnonzero(np.diff(feature_starts) > 1):
        indicators = matrix[:, feature_starts[variable] : feature_starts[variable + 1]]
        ranks[:, variable] = np.where(np.isnan(indicators[:, 0]), MISSING, indicators.argmax(1) + 1)
    variable_starts = starts_of(np.bincount(column_of[firsts]))
    return Ranked(
        matrix=matrix,
        ranks=ranks.ravel(order="K"),
        row_stride=len(firsts) if by_row else 1,
        variable_stride=1 if by_row else n_rows,
        values=values,
        value_starts=starts_of(n_values),
        feature_starts=feature_starts,
        variable_starts=variable_starts,
        column_of=column_of,
        n_rows=n_rows,
        n_features=n_features,
        n_columns=len(variable_starts) - 1,
    )


def _find_variables(matrix: Floats, column_of: Ints) -> Ints:
    """Each variable's first matrix column, and then the matrix's width."""
    column_starts = starts_of(np.bincount(column_of))
    begins_variable = np.ones(len(column_of) + 1, dtype=bool)
    for column in np.flatnonzero(np.diff(column_starts) > 1):
        start, stop = column_starts[column : column + 2]
        block = matrix[:, start:stop]
        one_is_set = ((block == 1).sum(axis=1) == 1) & (np.count_nonzero(block, axis=1) == 1)
        if np.isnan(block[~one_is_set]).all():
            begins_variable[start + 1 : stop] = False
    return np.flatnonzero(begins_variable)


def _rank_each(series: Floats) -> tuple[Array, Floats, Ints]:
    """Per line of `series`: its ranks, its distinct values (end to end) and how many those are."""
    missing = np.isnan(series)
    # NumPy's vectorised sort gives way to a slow one when it meets NaN.
    series[missing] = np.inf
    order = np.argsort(series, axis=1)
    order += np.arange(0, series.size, series.shape[1])[:, None]
    ascending = series.ravel()[order]
    is_new = ascending < np.inf
    is_new[:, 1:] &= ascending[:, 1:] != ascending[:, :-1]
    running = np.cumsum(is_new, axis=1, dtype=np.int32)
    ranks = np.empty(series.shape, np.int32)
    ranks.ravel()[order] = running
    ranks[missing] = MISSING
    return ranks, ascending[is_new], running[:, -1]
