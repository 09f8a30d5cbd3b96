"""Which pairs of rows could have been a row's parents, exactly as SMOTE and rounding work."""

from typing import NamedTuple

import numpy as np

from evoforest.arrays import Bools, Floats, Ints
from evoforest.tables.design.repeats.space import Space

MOST_COLUMNS = 16
REACH = 64
"""Parents are sought among so many of a row's nearest, most of which may be made up too."""
_BLOCK_ROWS, _BLOCK_DISTANCES = 64, 2**22


class Grid(NamedTuple):
    """Some rows' numbers, and how far below and above each may have been before rounding."""

    steps: Floats
    """In units of the column's rounding."""
    below: Floats
    above: Floats
    metrics: Floats
    """Factors to the table's own units and to standardised ones: SMOTE may have used either."""

    @classmethod
    def of(cls, space: Space, rows: Ints, *, cut_off: bool) -> "Grid":
        """`cut_off` says that whole numbers lost their fractions, as imbalanced-learn's do."""
        centre, scale = space.centre_and_scale
        least = np.where(space.gaps > 0, space.gaps, np.inf).min(axis=1)
        step, values = np.clip(least, scale * 1e-5, 1e150), space.values[rows]
        steps = np.nan_to_num((values - centre) / step).clip(-1e9, 1e9).round(3)
        cut = cut_off & space.whole
        below, above = np.where(cut, values <= 0, 0.5), np.where(cut, values >= 0, 0.5)
        return cls(steps, below, above, 1024 * np.array([step / scale.max(), step / scale]))

    def shaken(self, columns: Bools) -> "Grid":
        """As dense, but with every line broken. A value that many rows have, such as 0, stays."""
        moves = np.random.default_rng(0).integers(-1, 2, self.steps.shape)
        usual = self.steps == np.sort(self.steps, axis=0)[len(moves) // 2]
        stays = usual & (usual.mean(axis=0) > 0.3)
        return self._replace(steps=self.steps + moves * (columns & ~stays))


def roundings(space: Space) -> tuple[bool, ...]:
    """The values of `cut_off` that make a difference."""
    return (True, False) if space.whole.any() else (False,)


def possible_parents(grid: Grid, rows: Ints, among: Ints, reach: int) -> Ints:
    """Columns of a child from `rows` and two of its nearest in `among`, which it lies between."""
    size = np.clip(_BLOCK_DISTANCES // len(among), 1, _BLOCK_ROWS)
    points = [np.rint(grid.steps[among] * metric) for metric in grid.metrics]
    return np.hstack(
        [
            _between(grid, block, among[_nearest(grid, block, points, reach)])
            for block in np.array_split(rows, 1 + (len(rows) - 1) // size)
        ]
    )


def _nearest(grid: Grid, rows: Ints, points: list[Floats], reach: int) -> Ints:
    n_points = len(points[0])
    if n_points <= reach:
        return np.tile(np.arange(n_points), (len(rows), 1))
    found = np.zeros((len(rows), 0), dtype=np.int64)
    for metric, others, count in zip(
        grid.metrics, points, (reach * 3 // 4, reach // 4), strict=True
    ):
        distances = np.rint(grid.steps[rows] * metric) @ (-2 * others.T)
        distances += np.einsum("ij,ij->i", others, others)
        np.put_along_axis(distances, found, np.inf, axis=1)
        found = np.hstack([found, np.argpartition(distances, count, axis=1)[:, :count]])
    return found


def _between(grid: Grid, rows: Ints, others: Ints) -> Ints:
    arms = grid.steps[others] - grid.steps[rows, None]
    # Two parents are never on the same side of their child, which one AND per pair rules out.
    bits = 1 << np.arange(arms.shape[2])
    sides = ((arms > 0.25) @ bits | (arms < -0.25) @ bits << MOST_COLUMNS).astype(np.uint32)
    at, first, second = np.nonzero(np.triu(sides[:, :, None] & sides[:, None, :] == 0, 1))
    triples = np.array([rows[at], others[at, first], others[at, second]])
    start, span = arms[at, first], arms[at, second] - arms[at, first]
    moving = np.abs(span) > 0.25
    span[~moving] = 1
    # Each column allows a stretch of the segment. One place must suit them all.
    ends = (-grid.below[rows[at]] - start) / span, (grid.above[rows[at]] - start) / span
    earliest = np.minimum(*ends).max(axis=1, initial=0, where=moving)
    latest = np.maximum(*ends).min(axis=1, initial=1, where=moving)
    return triples[:, (earliest < latest) & (triples[1:] != triples[0]).all(axis=0)]
