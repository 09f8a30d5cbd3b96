"""Whether rows that were put together are more alike than rows that only just were not.

Rows of one age resemble rows of the next age as much as each other. Rows of one patient do not
resemble those of the next patient. That contrast tells an identifier from a measurement.
"""

import math
from typing import NamedTuple

import numpy as np

from evoforest.arrays import Bools, Ints
from evoforest.tables.design.repeats.space import Space, spread_over

_MOST_PAIRS = 1000
_GROUPS_PER_CLASS = 5
_CHANCE = 1e-4
FEWEST_PATIENTS = 10
"""Data cannot tell fewer groups than this from kinds of patient."""


class Grouping(NamedTuple):
    """Rows that belong together, and the sentence that says why."""

    codes: Ints
    note: str


class Evidence(NamedTuple):
    """Each gain is 0 unless it is beyond chance."""

    likeness: float = 0.0
    """The share of the features' variation that vanishes within a group."""
    label_gain: float = 0.0
    """The share of the disagreement between labels that vanishes within a group."""
    same_label: float = 0.0
    same_label_outside: float = 0.0

    def __str__(self) -> str:
        signs = []
        if self.likeness:
            signs.append(f"differ {self.likeness:.0%} less in their features than others")
        if self.label_gain:
            signs.append(
                f"share their label {self.same_label:.0%} of the time, against "
                f"{self.same_label_outside:.0%}"
            )
        return " and ".join(signs)


def weigh(space: Space, codes: Ints) -> Evidence:
    """Compare pairs within a group with pairs from groups whose codes follow each other."""
    # Shuffled within each group, since a sorted file makes any two close rows alike.
    shuffled = np.random.default_rng(0).permutation(len(codes))
    order = shuffled[np.argsort(codes[shuffled], kind="stable")]
    pairs = np.column_stack([order[:-1], order[1:]])
    same = np.diff(codes[order]) == 0
    return contrast(space, pairs[same], pairs[~same])


def contrast(space: Space, inside: Ints, outside: Ints) -> Evidence:
    """The evidence of two sets of pairs of rows."""
    if min(len(inside), len(outside)) < FEWEST_PATIENTS - 1:
        return Evidence()
    inside, outside = (pairs[spread_over(len(pairs), _MOST_PAIRS)] for pairs in (inside, outside))
    within, between = (space.labels[p[:, 0]] != space.labels[p[:, 1]] for p in (inside, outside))
    gain = 1 - within.mean() / between.mean() if rarer(within, between) else 0
    alike = likeness(space, inside, outside)
    return Evidence(alike, float(gain), float(1 - within.mean()), float(1 - between.mean()))


def rarer(first: Bools, second: Bools, chance: float = _CHANCE) -> bool:
    """Whether the first holds fewer true values than chance allows, by Fisher's exact test."""
    found, total, n_all = (
        int(first.sum()),
        int(first.sum() + second.sum()),
        first.size + second.size,
    )
    if first.mean() >= second.mean():
        return False

    def log_choose(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    tail = sum(
        math.exp(
            log_choose(first.size, k)
            + log_choose(second.size, total - k)
            - log_choose(n_all, total)
        )
        for k in range(max(0, total - second.size, found - 40), found + 1)
    )
    return tail < chance


def likeness(space: Space, inside: Ints, outside: Ints, errors: float = 4) -> float:
    """How much less the first pairs differ, or 0 if by fewer than so many standard errors."""
    if min(len(space.features), len(inside), len(outside)) == 0:
        return 0.0
    inside, outside = (pairs[spread_over(len(pairs), _MOST_PAIRS)] for pairs in (inside, outside))
    ends = [space.points(pairs[:, end]) for pairs in (inside, outside) for end in (0, 1)]
    weights = 1 / (2 * np.vstack(ends).var(axis=0) + 1) / len(space.features)
    within, between = (ends[0] - ends[1]) ** 2 @ weights, (ends[2] - ends[3]) ** 2 @ weights
    gain = between.mean() - within.mean()
    error = math.sqrt(within.var() / len(within) + between.var() / len(between))
    return float(gain / max(between.mean(), 1)) if gain > errors * error else 0.0


def could_be_patients(codes: Ints) -> bool:
    """Whether some rows share a code, in groups that are many and small."""
    sizes = np.bincount(codes)
    many = FEWEST_PATIENTS <= np.count_nonzero(sizes) < len(codes)
    return bool(many and sizes.max() <= len(codes) / 4)


def strangers_tell_much(differing: float, chance: float) -> bool:
    """Whether rows that are no visits share a label several times as often as any two rows do.

    Among many classes that is true signal, though they still differ more often than not.
    """
    return 1 - differing > 3 * (1 - chance)


def many_in_each_class(codes: Ints, labels: Ints) -> bool:
    """The same, more strictly: a few groups in each class are its subclasses."""
    n_classes = np.count_nonzero(np.bincount(labels))
    return could_be_patients(codes) and bool(codes.max() >= _GROUPS_PER_CLASS * n_classes)


def join(first: Ints, second: Ints) -> Ints:
    """The finest groups that keep together what either grouping does."""
    if first.max() + 1 == len(first):
        return in_order(second)
    return components(len(first), first_rows(first)[first], first_rows(second)[second])


def components(n_rows: int, first: Ints, second: Ints) -> Ints:
    """Groups in which each row is linked to its entries in `first` and `second`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.tile(np.arange(n_rows), 2), np.concatenate([first, second])
    links = coo_array((np.ones(2 * n_rows), ends), shape=(n_rows, n_rows))
    return in_order(connected_components(links, directed=False)[1])


def first_rows(codes: Ints) -> Ints:
    """For each code, the first row that has it."""
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def in_order(codes: Ints) -> Ints:
    """Dense codes in order of first appearance."""
    first = first_rows(codes)[codes]
    return (np.cumsum(first == np.arange(len(codes))) - 1)[first]
