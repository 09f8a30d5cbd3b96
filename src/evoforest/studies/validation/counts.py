"""Counts that may be shown or stored.

A count of one to four patients is hidden. Totals would give it away, so the counts that must make
up for it are given as ranges, which hold whichever of the four it is.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evoforest.arrays import Array, Ints
from evoforest.tables.design.follow_up import COMPETING, censored_early
from evoforest.wording import SMALLEST_GROUP

StoredCount = int | list[int] | None
"""A count, the ends of its range, or None for fewer than five patients."""

_MOST_HIDDEN = SMALLEST_GROUP - 1


class Count(NamedTuple):
    low: int
    high: int
    is_few: bool = False

    @property
    def is_exact(self) -> bool:
        return self.low == self.high and not self.is_few

    @property
    def stored(self) -> StoredCount:
        return None if self.is_few else self.low if self.is_exact else [self.low, self.high]

    def __str__(self) -> str:
        if self.is_few:
            return f"<{SMALLEST_GROUP}"
        return f"{self.low:,}" if self.is_exact else f"{self.low:,} to {self.high:,}"

    def share(self, others: "Count") -> str:
        """Its percentage of itself and the others, which says no more than their ranges do."""
        if self.is_few or not self.high + others.high:
            return ""
        low, high = (
            f"{100 * own / max(own + rest, 1):.0f}"
            for own, rest in ((self.low, others.high), (self.high, others.low))
        )
        return f"{low}%" if low == high else f"{low} to {high}%"


def added(counts: Iterable[Count]) -> Count:
    some = [count for count in counts if count.high]
    if len(some) == 1:
        return some[0]
    return Count(sum(count.low for count in some), sum(count.high for count in some))


def count_rows(parts: Ints, groups: Ints, n_parts: int) -> list[Count]:
    """The rows in each part of a known total."""
    return [row[0] for row in cross_counts(parts, np.zeros_like(parts), groups, (n_parts, 1))]


def count_patients(parts: Ints, groups: Ints, n_parts: int) -> list[Count]:
    pairs = np.unique(groups * n_parts + parts)
    return count_rows(pairs % n_parts, np.arange(len(pairs)), n_parts)


def cross_counts(
    parts: Ints, columns: Ints, groups: Ints, shape: tuple[int, int], n_hosts: int | None = None
) -> list[list[Count]]:
    """For each part, its rows in all and in each column. The columns' totals are known.

    The largest of the first `n_hosts` parts makes up for the parts that are hidden whole.
    """
    n_parts, n_columns = shape
    totals, is_rare = _tally(parts, groups, n_parts)
    host = int(totals[:n_hosts].argmax())
    is_rare[host] = False
    merged = np.where(is_rare[parts], host, parts) * n_columns + columns
    cells, is_small = (each.reshape(shape) for each in _tally(merged, groups, n_parts * n_columns))
    # With several rows per patient, four patients may have more than four rows.
    usual = -(-len(groups) // max(int(np.count_nonzero(np.bincount(groups))), 1))
    most = int(max([_MOST_HIDDEN * usual, *totals[is_rare], *cells[is_small]]))
    low, high = _around_small_cells(cells, is_small, most)
    is_few = is_small & (low == 1) & (high == most)
    low, high = (np.column_stack([cells.sum(axis=1), ends]) for ends in (low, high))
    is_few = np.column_stack([is_rare, is_few])
    if n_rare := int(is_rare.sum()):
        low[host] -= n_rare * most
        high[host, 0] -= n_rare
        is_few[host] = False
        low[is_rare, 0], high[is_rare], is_few[is_rare] = 1, most, True
    rows = zip(low.clip(0).tolist(), high.tolist(), is_few.tolist(), strict=True)
    return [list(map(Count, *row)) for row in rows]


def _tally(codes: Ints, groups: Ints, n_codes: int) -> tuple[Ints, Array]:
    """Each code's rows, and whether they are of one to four patients."""
    rows = np.bincount(codes, minlength=n_codes)
    # Only a code with no more rows than four patients can have is worth a closer look.
    near = (rows <= _MOST_HIDDEN * np.bincount(groups).max(initial=0))[codes]
    pairs = np.unique(groups[near] * n_codes + codes[near])
    patients = np.bincount(pairs % n_codes, minlength=n_codes)
    return rows, (patients > 0) & (patients < SMALLEST_GROUP)


def _around_small_cells(cells: Ints, is_small: Array, most: int) -> tuple[Ints, Ints]:
    """Ranges within which every small cell can change while all totals stay as they are.

    Adding to two opposite corners of a rectangle what is taken from the other two keeps them.
    """
    low, high = cells.copy(), cells.copy()
    for row, column in np.argwhere(is_small)[cells[is_small].argsort(kind="stable")].tolist():
        room = np.minimum.outer(cells[:, column], cells[row])
        room[row], room[:, column] = 0, 0
        if low[row, column] < high[row, column] or not room.any():
            continue
        other, beside = np.unravel_index(room.argmax(), room.shape)
        down, up = cells[row, column] - 1, most - cells[row, column]
        if up == 0 and cells[other, beside] == 0:
            down, up = 0, most
        for corner in (row, column), (other, beside):
            low[corner], high[corner] = low[corner] - down, high[corner] + up
        for corner in (row, beside), (other, column):
            low[corner], high[corner] = low[corner] - up, high[corner] + down
    return low, high


def outcome_codes(labels: Ints, follow_up: Array | None) -> Ints:
    """The labels; with follow-up, also 2 for a competing event and 3 for leaving early."""
    if follow_up is None:
        return labels
    competed = (follow_up["status"] == COMPETING) & (follow_up["time"] <= follow_up["horizon"])
    return np.select([competed, censored_early(follow_up)], [2, 3], labels)
