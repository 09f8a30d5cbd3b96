"""Finding rows that were copied, as by oversampling, among rows that merely coincide.

Rows that agree by chance come with rows that agree in all columns but one. From those near
matches follows the number of exact matches to expect; far more than that are copies.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from evoforest.arrays import Array, Floats, Ints

_EXCESS = 4
_MOSTLY_COPIES = 0.4
_COLUMNS_TRIED = 64


def copy_codes(matrix: Floats, labels: Ints, column_of: Ints) -> Ints | None:
    """A code per row that copies share, or None if there are no copies."""
    if _all_distinct(matrix[:, 0]):
        return None
    hashes = row_hashes(matrix)
    if _all_distinct(hashes):
        return None
    halves = np.ascontiguousarray(matrix).view(np.uint32)
    factors = _factors(halves.shape[1])
    starts = np.flatnonzero(np.diff(column_of, prepend=-1, append=-1))
    bounds = 2 * starts[: _COLUMNS_TRIED + 1]
    codes = np.arange(len(matrix))
    # Class by class, because oversampling copies the rare classes only.
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        _, first, inverse, counts = np.unique(
            hashes[rows], return_index=True, return_inverse=True, return_counts=True
        )
        # One or two repeated rows are a default entry, or a class that never varies.
        widespread = (counts > 1).sum() >= min(3, len(counts)) > 1
        patterns = rows[first]
        columns = (halves[patterns, a:b] @ factors[a:b] for a, b in pairwise(bounds))
        if widespread and _beyond_chance(hashes[patterns], columns, counts):
            codes[rows] = patterns[inverse]
    repeated = (codes != np.arange(len(matrix))).any()
    return codes if repeated and _has_room(matrix, starts) else None


def _has_room(matrix: Floats, starts: Ints) -> bool:
    """Whether the columns allow far more patterns than there are rows. A few codes do not."""
    patterns = 1
    for start, end in pairwise(starts):
        patterns *= len(np.unique(row_hashes(matrix[:, start:end])))
        if patterns > _EXCESS * len(matrix):
            return True
    return False


def row_hashes(matrix: Floats) -> Array:
    """A random linear form of the 32-bit halves of a row's values, which identifies the row."""
    halves = np.ascontiguousarray(matrix).view(np.uint32)
    return np.einsum("ij,j->i", halves, _factors(halves.shape[1]))


@lru_cache(maxsize=8)
def _factors(count: int) -> Array:
    return np.frombuffer(np.random.default_rng(0).bytes(8 * count), np.uint64)


def _all_distinct(values: Array) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] > ordered[:-1]).all())


def _beyond_chance(whole: Array, columns: Iterator[Array], counts: Ints) -> bool:
    """`whole` hashes each distinct row, and `columns` gives each column's share of that."""
    exact = float((counts * (counts - 1)).sum() / 2)
    all_pairs = counts.sum() * (counts.sum() - 1) / 2
    # Correlated columns coincide more often than estimated, so a modest share of repeats
    # must also stand out against the near matches themselves.
    modest = len(counts) > (1 - _MOSTLY_COPIES) * counts.sum()
    independent, all_near = all_pairs, 0.0
    for column in columns:
        agreeing = _matching_pairs(column, counts)
        independent *= agreeing / all_pairs
        if agreeing < all_pairs:
            near = _matching_pairs(whole - column, counts) - exact
            all_near += near
            expected = near * (agreeing - exact) / (all_pairs - agreeing)
            if exact <= _EXCESS * max(expected, all_near * modest):
                return False
    return exact > _EXCESS * independent


def _matching_pairs(hashes: Array, counts: Ints) -> float:
    sizes = np.bincount(np.unique(hashes, return_inverse=True)[1], counts)
    return float((sizes * (sizes - 1)).sum() / 2)
