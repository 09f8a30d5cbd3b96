"""Finding SMOTE's rows by their place: most programs append them to the real ones."""

import numpy as np

from evoforest.arrays import Bools, Ints
from evoforest.tables.design.repeats.copies import row_hashes
from evoforest.tables.design.repeats.evidence import rarer
from evoforest.tables.design.repeats.segments import REACH, Grid, possible_parents, roundings
from evoforest.tables.design.repeats.space import Space, spread_over

_FEWEST_PARENTS, _FEWEST_CHILDREN = 6, 15
_PROBES, _TEST_ROWS = 64, 400
_SLACK = 8
"""So many real rows of a class may well precede its made-up ones in the same run."""


def listed_last(space: Space, rows: Ints, *, topped_up: bool) -> Bools | None:
    """Which of a class's rows form a run at its end, each between two earlier ones."""
    each = np.arange(len(rows))
    run = int(np.searchsorted(rows - each, rows[-1] - each[-1]))
    last = rows[run:][-8 * _TEST_ROWS :]
    if len(np.unique(row_hashes(space.values[last]))) < _FEWEST_CHILDREN:
        return None
    for cut_off in roundings(space):
        grid = Grid.of(space, rows, cut_off=cut_off)
        count = _number_of_parents(grid, max(run, _FEWEST_PARENTS))
        # A run that follows mixed rows and evens out the classes is a strong sign by itself.
        evens_out = topped_up and run > _FEWEST_PARENTS and count <= run + _SLACK
        if count and _were_made(space, grid, count, evens_out=evens_out):
            return each >= count
    return None


def _number_of_parents(grid: Grid, count: int) -> int:
    """How many of the first rows, `count` at least, explain the rest. 0 if no number does."""
    each, least = np.arange(len(grid.steps)), count
    last = len(each) - _FEWEST_CHILDREN
    ends = (count + _SLACK, last) if _FEWEST_PARENTS < count < last - _SLACK else (last,)
    if not any(_explained(grid, each[-_SLACK:], each[:end]).mean() > 0.7 for end in ends):
        return 0
    while count <= last:
        tails = (count + spread_over(len(each) - count, n) for n in (_SLACK, _PROBES))
        if all((~_explained(grid, t, each[:count])).sum() <= 1 + len(t) // 32 for t in tails):
            break
        least, count = count, count + 1 + count // 4
    else:
        return 0
    if count == least:
        count += _SLACK
    # Real rows lie between others too, but the last one is still needed as a parent.
    tail = count + spread_over(len(each) - count, _TEST_ROWS)
    child, first, second = possible_parents(grid, tail, each[:count], REACH)
    needed = np.full(len(each), len(each))
    np.minimum.at(needed, child, np.maximum(first, second) + 1)
    return int(needed[needed <= count].max(initial=least))


def _were_made(space: Space, grid: Grid, count: int, *, evens_out: bool) -> bool:
    """Whether the rows from `count` on lie between earlier ones far more often than those do."""
    parents, n_later = np.arange(count), len(grid.steps) - count
    head, tail = spread_over(count, _TEST_ROWS), count + spread_over(n_later, _TEST_ROWS)
    early, late = grid.steps[head], grid.steps[tail]
    # The end of a sorted file is unlike its start, and plain copies are judged elsewhere.
    alike = np.abs(late.mean(axis=0) - early.mean(axis=0)) <= 0.5 * early.std(axis=0) + 0.5
    new = tail[~np.isin(row_hashes(late + 0.0), row_hashes(grid.steps[:count] + 0.0))]
    if not alike.all() or len(new) < _FEWEST_CHILDREN:
        return False
    missed = ~_explained(grid, tail if evens_out else new, parents)
    usually = ~_explained(grid, head, parents)
    if missed.mean() > usually.mean() / 15:
        return False
    if evens_out:
        return rarer(missed, usually, 0.02)
    shaken = grid.shaken(space.n_distinct > 5)
    return rarer(missed, usually) and _explained(shaken, new, parents).mean() < 0.9


def _explained(grid: Grid, rows: Ints, among: Ints) -> Bools:
    found = np.zeros(len(rows), dtype=bool)
    # Few columns leave countless possible pairs, so the nearest are tried first.
    for reach in (REACH // 4, REACH) if grid.steps.shape[1] < 7 else (REACH,):
        if not found.all():
            found |= np.isin(rows, possible_parents(grid, rows[~found], among, reach)[0])
    return found
