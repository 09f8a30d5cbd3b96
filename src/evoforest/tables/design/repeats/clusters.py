"""Sorting alike rows into groups that part no patient.

The labels set only the number of merges. Choosing each merge by them would bias the estimate.
"""

from typing import NamedTuple

import numpy as np

from evoforest.arrays import Floats, Ints
from evoforest.tables.design.repeats.evidence import components
from evoforest.tables.design.repeats.neighbours import nearest
from evoforest.tables.design.repeats.ward import cheapest_at_both_ends, ward_merges

_CLEAR_JUMP = 0.3
_FEWEST_GROUPS, _GROUPS_PER_CLASS = 20, 6


class Guide(NamedTuple):
    """What is known of the patients before their rows are sorted."""

    reach: int
    """About the most rows that one has."""
    near: float
    beyond: float
    """How often near rows, and strangers, differ in label."""
    twin_cost: float
    """Between the costs of merging visits and strangers, or 0 if distances do not show it."""
    far_cost: float

    def part_way(self, share: float) -> float:
        return self.near + share * (self.beyond - self.near)


def cluster(points: Floats, labels: Ints, guide: Guide) -> Ints:
    """Tight clumps if there are such. Otherwise large groups: to part a patient is worse."""
    others = nearest(points, guide.reach)[0]
    if guide.twin_cost or guide.near < guide.beyond / 2:
        codes, clear = _clumps(points, labels, others, guide)
        if not _parts_patients(codes, labels, others, guide.part_way(0.5 if clear else 0.9)):
            return codes
    codes, n_classes = np.arange(len(points)), len(np.unique(labels))
    fewest = max(_FEWEST_GROUPS, _GROUPS_PER_CLASS * n_classes, len(codes) // (4 * guide.reach))
    while codes.max() >= fewest and _parts_patients(codes, labels, others, guide.part_way(0.9)):
        codes = _merge_linked(codes, others, codes.max() + 1 - fewest)
    return codes


def _clumps(points: Floats, labels: Ints, others: Ints, guide: Guide) -> tuple[Ints, bool]:
    """Ward's clusters, and whether the next merge would cost clearly more."""
    merged, into, costs = ward_merges(points, others, 3 * guide.reach, 4 * guide.far_cost)
    order = np.argsort(costs, kind="stable")
    merged, into, costs = merged[order], into[order], costs[order]
    counts = [int(costs.searchsorted(guide.twin_cost))]
    if guide.near < 0.7 * guide.beyond and len(costs):
        differ = labels[merged] != labels[into]
        counts += [int(np.cumsum(differ - guide.part_way(s)).argmin()) + 1 for s in (0.2, 0.5)]
    first = min(filter(None, counts), default=0) * 9 // 10
    jumps = np.diff(np.log(costs[first : max(counts) + 2] + 1))
    clear = bool(len(jumps) and jumps.max() > _CLEAR_JUMP)
    count = first + int(jumps.argmax()) + 1 if clear else max(counts)
    parent = np.arange(len(points))
    parent[merged[:count]] = into[:count]
    return components(len(points), parent, parent), clear


def _merge_linked(codes: Ints, others: Ints, most: int) -> Ints:
    """Join the groups whose rows are most often neighbours, which follows a drifting patient."""
    sizes = np.bincount(codes)
    apart, ranks = np.nonzero(codes[others] != codes[:, None])
    ends = np.sort([codes[apart], codes[others[apart, ranks]]], axis=0)
    links, place = np.unique(ends[0] * len(sizes) + ends[1], return_inverse=True)
    first, second = np.divmod(links, len(sizes))
    costs = np.rint(1000 * sizes[first] * sizes[second] / np.bincount(place, 1 / (ranks + 1)))
    chosen = cheapest_at_both_ends(first, second, costs, len(sizes))
    chosen = chosen[np.argsort(costs[chosen], kind="stable")[: min(most, len(sizes) // 5)]]
    parent = np.arange(len(sizes))
    parent[second[chosen]] = first[chosen]
    return np.unique(parent, return_inverse=True)[1][codes]


def _parts_patients(codes: Ints, labels: Ints, others: Ints, enough: float) -> bool:
    """Whether a row's nearest row in another group differs in label less often than `enough`."""
    outside = codes[others] != codes[:, None]
    rows = np.flatnonzero(outside.any(axis=1))
    differ = labels[others[rows, outside[rows].argmax(axis=1)]] != labels[rows]
    return bool(enough * len(rows) - differ.sum() > np.sqrt(enough * len(codes)) / 2)
