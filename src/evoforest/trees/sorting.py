"""Put a node's rows in order of one variable, without a branch that depends on the data.

A key is `rank << POSITION_BITS | position % SMALL_NODE`, so keys in a small node all differ.
The result, in `Scratch.order`, is `bin << 32 | position` for each row.
"""

from typing import NamedTuple

from evoforest.arrays import Array
from evoforest.jit import inlined
from evoforest.trees.intrinsics import LANES, count_smaller
from evoforest.trees.workspace import Scratch

POSITION_BITS = 6
SMALL_NODE = 1 << POSITION_BITS
POSITION_MASK = SMALL_NODE - 1
LOW_HALF = 0xFFFFFFFF

DIGIT_BITS = 6
DIGIT_MASK = (1 << DIGIT_BITS) - 1
BINS_PER_ROW_IN_ONE_PASS = 4


class Bins(NamedTuple):
    """Bin `b` holds the `2**shift` ranks from `base + (b << shift)` on."""

    base: int
    shift: int
    n_bins: int


@inlined
def bin_of(key: int, bins: Bins) -> int:
    return (key - (bins.base << POSITION_BITS)) >> (bins.shift + POSITION_BITS)


@inlined
def sort_rows(scratch: Scratch, keys: Array, size: int, bins: Bins) -> None:
    order, counts = scratch.order, scratch.bin_counts
    if size <= SMALL_NODE:
        # A key's place is the number of smaller keys: quadratic, but in vector registers.
        first = 0
        while first < size:
            count_smaller(keys, size, first, scratch.places)
            first += LANES
        for position in range(size):
            order[scratch.places[position]] = bin_of(keys[position], bins) << 32 | position
    elif bins.n_bins <= BINS_PER_ROW_IN_ONE_PASS * size:
        for position in range(size):
            counts[bin_of(keys[position], bins)] += 1
        _counts_to_starts(counts, 0, bins.n_bins)
        for position in range(size):
            bin_ = bin_of(keys[position], bins)
            order[counts[bin_]] = bin_ << 32 | position
            counts[bin_] += 1
        for bin_ in range(bins.n_bins):
            counts[bin_] = 0
    else:
        _sort_by_two_digits(scratch, keys, size, bins)


@inlined
def _sort_by_two_digits(scratch: Scratch, keys: Array, size: int, bins: Bins) -> None:
    counts, by_low_digit = scratch.bin_counts, scratch.spare_order
    high = DIGIT_MASK + 1
    end = high + (bins.n_bins >> DIGIT_BITS) + 1
    for position in range(size):
        bin_ = bin_of(keys[position], bins)
        counts[bin_ & DIGIT_MASK] += 1
        counts[high + (bin_ >> DIGIT_BITS)] += 1
    _counts_to_starts(counts, 0, high)
    _counts_to_starts(counts, high, end)
    for position in range(size):
        bin_ = bin_of(keys[position], bins)
        place = counts[bin_ & DIGIT_MASK]
        counts[bin_ & DIGIT_MASK] = place + 1
        by_low_digit[place] = bin_ << 32 | position
    for index in range(size):
        entry = by_low_digit[index]
        digit = high + (entry >> (32 + DIGIT_BITS))
        place = counts[digit]
        counts[digit] = place + 1
        scratch.order[place] = entry
    for digit in range(end):
        counts[digit] = 0


@inlined
def _counts_to_starts(counts: Array, first: int, end: int) -> None:
    total = 0
    for index in range(first, end):
        count = counts[index]
        counts[index] = total
        total += count
