"""Finding SMOTE's rows in coarse tables, where one row on a line proves nothing.

What shows there is that a few rows of a class are enough to have made all the others.
"""

import numpy as np

from evoforest.arrays import Array, Bools, Floats, Ints
from evoforest.tables.design.repeats.copies import row_hashes
from evoforest.tables.design.repeats.segments import REACH, Grid, possible_parents, roundings
from evoforest.tables.design.repeats.space import Space, spread_over

_FEWEST_ROWS, _PROBES, _TEST_ROWS, _MOST_PEERS = 60, 16, 400, 3
_REACH_AMONG_PARENTS = 20
_CROWDED = 100
"""With more possible pairs of parents than this, a row's own cannot be told."""


def in_any_order(space: Space, rows: Ints, peers: Ints, *, topped_up: bool) -> Bools | None:
    """Which of a class's rows the others explain, if that leaves too few for it to be real.

    Two controls must need more parents: one of the classes `peers`, and this one moved a little.
    """
    varied = space.n_distinct > 5
    # In a coarse plane, most real rows lie between two others.
    roomy = varied.sum() > 2 or space.n_distinct.max() > 100 or (topped_up and varied.any())
    if len(rows) < _FEWEST_ROWS or not roomy:
        return None
    sample, n_rows = _sample(space, rows)
    # Plain copies are judged elsewhere.
    if len(sample) < max(_FEWEST_ROWS, 0.4 * n_rows):
        return None
    grids, share = _likely_grids(space, sample, topped_up=topped_up)
    if not grids:
        return None
    usual, peer, n_peers = _control(space, peers, len(rows), cut_off=next(iter(grids)))
    # Where nearly every row lies between two others, a glance cannot tell the classes apart.
    if usual > (0.3 if not topped_up else share if share < 0.85 else 1):
        return None
    fits = {cut_off: _fewest_parents(grid) for cut_off, grid in grids.items()}
    cut_off = min(fits, key=lambda each: fits[each][0])
    n_parents, spans = fits[cut_off]
    if (
        n_parents > 0.62 * len(sample)
        # A patient's visits lie on a line too, but along it their age or height stays the same.
        or ((spans[:, space.measured] == 0).mean(axis=0) > 0.6).any()
        # Children of close parents often round to one of them. The points of a design never do.
        or (1 / spans.max(axis=1).clip(min=1)).mean() * (n_rows - n_parents)
        > 10 * (1 + n_rows - len(sample))
        or n_parents * n_peers
        > 0.7 * n_rows * _fewest_parents(Grid.of(space, peer, cut_off=cut_off))[0]
        or n_parents > 0.77 * _fewest_parents(grids[cut_off].shaken(varied))[0]
    ):
        return None
    return _without_needless(Grid.of(space, rows, cut_off=cut_off))


def _likely_grids(space: Space, sample: Ints, *, topped_up: bool) -> tuple[dict[bool, Grid], float]:
    """The roundings that explain many rows, the best first, and the share that it explains."""
    grids, shares = {}, {}
    for cut_off in roundings(space):
        grid = Grid.of(space, sample, cut_off=cut_off)
        share, n_pairs = _glance(grid, _PROBES)
        if n_pairs > _CROWDED * (1.5 if topped_up else 0.1):
            return {}, 0
        if topped_up and share > 0.1:
            share = _glance(grid, 4 * _PROBES)[0]
        grids[cut_off], shares[cut_off] = grid, share
    best, order = max(shares.values()), sorted(shares, key=lambda each: -shares[each])
    return {each: grids[each] for each in order if shares[each] > max(best - 0.1, 0.35)}, best


def _control(space: Space, peers: Ints, n_rows: int, *, cut_off: bool) -> tuple[float, Ints, int]:
    """The share explained and the sample of the class that looks most real. SMOTE spares one."""
    controls = []
    for label in peers[:_MOST_PEERS]:
        rows = np.flatnonzero(space.labels == label)
        sample, count = _sample(space, rows[spread_over(len(rows), n_rows)])
        share = _glance(Grid.of(space, sample, cut_off=cut_off), 2 * _PROBES)[0]
        controls.append((share, sample, count))
    return min(controls, key=lambda control: control[0])


def _sample(space: Space, rows: Ints) -> tuple[Ints, int]:
    """The distinct rows of one region, and how many it has in all."""
    rows = rows[space.take(rows).region(_TEST_ROWS)]
    return rows[np.sort(np.unique(row_hashes(space.values[rows]), return_index=True)[1])], len(rows)


def _glance(grid: Grid, n_probes: int) -> tuple[float, float]:
    """The share of some rows that lie between two others, and how many such pairs a row has."""
    each = np.arange(len(grid.steps))
    probes = spread_over(len(each), n_probes)
    child = possible_parents(grid, probes, each, REACH)[0]
    return len(np.unique(child)) / len(probes), len(child) / len(probes)


def _fewest_parents(grid: Grid) -> tuple[int, Floats]:
    """How many rows explain the rest, and how far apart two parents are in each column."""
    each = np.arange(len(grid.steps))
    triples = possible_parents(grid, each, each, REACH)
    made = _needless(len(each), triples)
    _, first, second = triples[:, made[triples[0]] & ~made[triples[1:]].any(axis=0)]
    return int((~made).sum()), np.abs(grid.steps[first] - grid.steps[second])


def _without_needless(grid: Grid) -> Bools:
    """Each round sees farther, since the rows found so far are out of the way."""
    each = np.arange(len(grid.steps))
    made = _needless(len(each), possible_parents(grid, each, each, REACH))
    for _ in range(3):
        made = _needless(len(each), possible_parents(grid, each, each[~made], _REACH_AMONG_PARENTS))
    return made


def _needless(n_rows: int, triples: Ints) -> Bools:
    """Drop rows, the least likely parents first, as long as each dropped row keeps two parents."""
    child, first, second = triples
    n_pairs = np.bincount(child, minlength=n_rows)
    # A true parent has many children, so each child votes for the pairs that others vote for.
    votes: Array = np.ones(n_rows)
    for _ in range(12):
        shares = votes[first] * votes[second]
        shares /= np.bincount(child, shares, n_rows)[child]
        votes = np.bincount(first, shares, n_rows) + np.bincount(second, shares, n_rows)
        votes = votes + 3 * (n_pairs == 0) + 0.01
    parents = triples[1:].T.ravel()
    uses = np.argsort(parents, kind="stable") // 2
    bounds = np.r_[0, np.cumsum(np.bincount(parents, minlength=n_rows))]
    standing, dropped = np.ones(len(child), dtype=bool), np.zeros(n_rows, dtype=bool)
    for row in np.argsort(votes, kind="stable"):
        if n_pairs[row]:
            own = uses[bounds[row] : bounds[row + 1]]
            own = own[standing[own]]
            affected = child[own]
            np.subtract.at(n_pairs, affected, 1)
            if (dropped[affected] & (n_pairs[affected] == 0)).any():
                np.add.at(n_pairs, affected, 1)
            else:
                standing[own], dropped[row] = False, True
    return dropped
