"""Ward's clustering along the links between neighbours, many merges at a time.

SciPy's needs the distance of every pair, and scikit-learn's merges one pair at a time in Python.
"""

import numpy as np

from evoforest.arrays import Floats, Ints


def ward_merges(
    points: Floats, others: Ints, largest: int, dearest: float
) -> tuple[Ints, Ints, Floats]:
    """Which row's cluster joins which, and at what cost, up to a largest size and cost."""
    n_rows = len(points)
    first, second = np.repeat(np.arange(n_rows), others.shape[1]), others.ravel()
    centres, sizes = points.copy(), np.ones(n_rows)
    merges = [(first[:0], first[:0], sizes[:0])]
    while len(first):
        links = np.sort(np.minimum(first, second) * n_rows + np.maximum(first, second))
        first, second = np.divmod(links[np.diff(links, prepend=-1) > 0], n_rows)
        costs = _squared_distances(centres, first, second) / (1 / sizes[first] + 1 / sizes[second])
        allowed = (sizes[first] + sizes[second] <= largest) & (costs < dearest)
        first, second, costs = first[allowed], second[allowed], costs[allowed]
        chosen = cheapest_at_both_ends(first, second, costs, n_rows)
        kept, gone = first[chosen], second[chosen]
        merges.append((gone, kept, costs[chosen]))
        share = (sizes[gone] / (sizes[kept] + sizes[gone]))[:, None]
        centres[kept] += np.rint(share * (centres[gone] - centres[kept]))
        sizes[kept] += sizes[gone]
        owner = np.arange(n_rows)
        owner[gone] = kept
        first, second = owner[first], owner[second]
        first, second = first[first != second], second[first != second]
    gone, kept, costs = map(np.concatenate, zip(*merges, strict=True))
    return gone, kept, costs


def _squared_distances(points: Floats, first: Ints, second: Ints) -> Floats:
    squares = np.empty(len(first))
    for start in range(0, len(first), 4096):
        block = slice(start, start + 4096)
        steps = points[first[block]] - points[second[block]]
        squares[block] = np.einsum("ij,ij->i", steps, steps)
    return squares


def cheapest_at_both_ends(first: Ints, second: Ints, costs: Floats, n_rows: int) -> Ints:
    """The links that both their rows prefer. Scrambling ties keeps them from forming chains."""
    keys = costs + np.arange(len(costs)) * 0.618034 % 1 / 2
    best = np.full(n_rows, np.inf)
    for end in first, second:
        np.minimum.at(best, end, keys)
    chosen = np.flatnonzero((best[first] == keys) & (best[second] == keys))
    owner = np.full(n_rows, len(costs))
    for end in first, second:
        np.minimum.at(owner, end[chosen], chosen)
    return chosen[(owner[first[chosen]] == chosen) & (owner[second[chosen]] == chosen)]
