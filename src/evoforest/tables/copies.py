"""Finding rows that were copied, as by oversampling, among rows that merely coincide.

Rows that agree by chance come with rows that agree in all columns but one. From those near
matches follows the number of exact matches to expect; far more than that are copies.
"""

import numpy as np

from evoforest.arrays import Array, Floats, Ints

_EXCESS = 4
_MOSTLY_COPIES = 0.4
_BLOCK_CELLS = 2**20
_COLUMNS_TRIED = 64


def copy_codes(matrix: Floats, labels: Ints, column_of: Ints) -> Ints | None:
    """A code per row that copies share, or None if there are no copies."""
    step = max(1, _BLOCK_CELLS // matrix.shape[1])
    blocks = (matrix[start : start + step] for start in range(0, len(matrix), step))
    hashes = np.concatenate([_cell_hashes(block).sum(axis=1) for block in blocks])
    if np.diff(np.sort(hashes)).all():
        return None
    codes = np.arange(len(matrix))
    # Class by class, because oversampling copies the rare classes only.
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        _, first, inverse, counts = np.unique(
            hashes[rows], return_index=True, return_inverse=True, return_counts=True
        )
        # One or two repeated rows are a default entry, or a class that never varies.
        widespread = (counts > 1).sum() >= min(3, len(counts)) > 1
        if widespread and _beyond_chance(matrix[rows[first]], counts, column_of):
            codes[rows] = rows[first][inverse]
    return codes if (codes != np.arange(len(matrix))).any() else None


def _beyond_chance(patterns: Floats, counts: Ints, column_of: Ints) -> bool:
    starts = np.flatnonzero(np.diff(column_of, prepend=-1))
    cells = np.add.reduceat(_cell_hashes(patterns), starts, axis=1)
    whole = cells.sum(axis=1)
    exact = float((counts * (counts - 1)).sum() / 2)
    all_pairs = counts.sum() * (counts.sum() - 1) / 2
    by_neighbours, independent, all_near = [0.0], all_pairs, 0.0
    for column in cells.T[:_COLUMNS_TRIED]:
        agreeing = _matching_pairs(column, counts)
        independent *= agreeing / all_pairs
        if agreeing < all_pairs:
            near = _matching_pairs(whole - column, counts) - exact
            all_near += near
            by_neighbours.append(near * (agreeing - exact) / (all_pairs - agreeing))
            if exact <= _EXCESS * by_neighbours[-1]:
                return False
    # Correlated columns coincide more often than estimated, so a modest share of repeats
    # must also stand out against the near matches themselves.
    if len(counts) > (1 - _MOSTLY_COPIES) * counts.sum():
        by_neighbours.append(all_near)
    return exact > _EXCESS * max(*by_neighbours, independent)


def _matching_pairs(hashes: Array, counts: Ints) -> float:
    sizes = np.bincount(np.unique(hashes, return_inverse=True)[1], counts)
    return float((sizes * (sizes - 1)).sum() / 2)


def _cell_hashes(matrix: Floats) -> Array:
    """Well-mixed bits for each value and column (SplitMix64), so that sums identify rows."""
    bits = np.where(np.isnan(matrix), np.inf, matrix + 0.0).view(np.uint64)
    bits += np.arange(1, matrix.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
