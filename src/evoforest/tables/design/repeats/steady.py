"""Searching for the columns that stay the same from visit to visit.

Rows that agree in some columns form a cell. Each steady column that is added parts strangers and
no patient, so a row's cellmates tell more and more of its label. Any other column parts both.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evoforest.arrays import Floats, Ints
from evoforest.tables.design.repeats.space import SAMPLE_ROWS, Space, spread_over

_MOST_CANDIDATES, _MOST_STEPS = 24, 16
_ERRORS = 2
"""A score is lowered by so many standard errors, since many small cells score high by luck."""
_PROMISING = 0.08
_FEWEST_CELLS, _ENOUGH_ROWS = 256, 4 * SAMPLE_ROWS
_BLOCK_VALUES, _STRONGEST = 2**16, 4


def steady_columns(codes: Ints, space: Space) -> Iterator[list[int]]:
    """Sets of columns, each a row of `codes`, whose cells tell much of the label."""
    residuals = _residuals(space)
    if chosen := _search(codes, residuals):
        yield chosen
    # One column of many values, which only some visits repeat, leaves no cells to divide.
    if len(chosen) == 1 and (again := _search(np.delete(codes, chosen, axis=0), residuals)):
        yield [at + (at >= chosen[0]) for at in again]


def _search(codes: Ints, residuals: Floats) -> list[int]:
    chosen, best = _add_columns(codes, residuals, [], -1)
    while best > _PROMISING and len(chosen) > 1:
        # An early choice may have been a column that changes, but predicts the label.
        fewer = [[at for at in chosen if at != gone] for gone in chosen]
        scores = _scores(np.array([cells_of(codes, each) for each in fewer]), residuals)
        if scores.max() < best:
            break
        before = chosen
        chosen, best = _add_columns(codes, residuals, fewer[scores.argmax()], scores.max())
        if len(chosen) >= len(before):
            break
    return chosen if best > _PROMISING else []


def value_codes(values: Floats) -> Ints:
    """A code per value, missing included, in order of first appearance."""
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def cells_of(codes: Ints, columns: Sequence[int]) -> Ints:
    n_rows = codes.shape[1]
    cells = np.zeros(n_rows, dtype=np.int64)
    for at in columns:
        cells = pd.factorize(cells * n_rows + codes[at])[0]
    return cells


def _add_columns(
    codes: Ints, residuals: Floats, chosen: list[int], best: float
) -> tuple[list[int], float]:
    cells, n_values = cells_of(codes, chosen), codes.shape[1]
    left, rows = np.setdiff1d(np.arange(len(codes)), chosen), np.arange(len(cells))
    while len(left) and len(chosen) < _MOST_STEPS:
        # In a long table, some of the cells show as much as all.
        n_cells = max(_FEWEST_CELLS, (cells.max() + 1) * _ENOUGH_ROWS // len(cells))
        if n_cells <= cells.max():
            kept = np.isin(cells, spread_over(cells.max() + 1, n_cells))
            cells, rows = cells[kept], rows[kept]
        blocks = np.array_split(left, min(len(left), 1 + len(left) * len(rows) // _BLOCK_VALUES))
        scores = np.concatenate(
            [_scores(cells * n_values + codes[b][:, rows], residuals[rows]) for b in blocks]
        )
        if scores.max() <= best:
            break
        order = np.argsort(-scores, kind="stable")
        chosen, best = [*chosen, int(left[order[0]])], scores.max()
        cells = pd.factorize(cells * n_values + codes[chosen[-1], rows])[0]
        left = left[order[1 : _MOST_CANDIDATES + 1]]
    return chosen, best


def _scores(cells: Ints, residuals: Floats) -> Floats:
    """For each division of the rows, the covariance of a row's residual with its cellmates' mean.

    In units of the variance, that is about 1 / k where a cell holds k patients.
    """
    n_divisions, n_rows = cells.shape
    bits = n_rows.bit_length()
    keys = np.sort(cells << bits | np.arange(n_rows), axis=1)
    ordered = residuals[keys & (1 << bits) - 1].ravel()
    starts = np.flatnonzero(np.diff(keys >> bits, axis=1, prepend=-1) != 0)
    mates = np.diff(starts, append=ordered.size) - 1
    products = np.add.reduceat(ordered, starts) ** 2 - np.add.reduceat(ordered**2, starts)
    shares, division = (mates > 0) / np.maximum(mates, 1), starts // n_rows
    covariance = np.bincount(division, products * shares, n_divisions)
    error = np.sqrt(np.bincount(division, 2 * (mates + 1) * shares, n_divisions)) / n_rows
    return np.asarray((covariance / (residuals @ residuals + 1e-9) - _ERRORS * error).round(9))


def _residuals(space: Space) -> Floats:
    """The label, as two sides, less what a straight line explains: true signal would mislead."""
    side = np.argsort(np.argsort(-np.bincount(space.labels), kind="stable"))[space.labels] % 2
    target, rows = side - side.mean(), spread_over(len(space), _ENOUGH_ROWS)
    sample = space.points(rows)
    sample -= sample.mean(axis=0)
    gram = sample.T @ sample
    ridge = np.diag((0.05 + 5 * len(gram) / len(rows)) * gram.diagonal() + 1)
    slopes = np.linalg.solve(gram + ridge, target[rows] @ sample)
    if len(rows) == len(space):
        return np.asarray(target - sample @ slopes)
    # In a long table, the strongest few columns will do.
    strongest = np.argsort(-(slopes**2) * gram.diagonal())[:_STRONGEST]
    residuals = target - space.only(strongest).points() @ slopes[strongest]
    return np.asarray(residuals - residuals.mean())
