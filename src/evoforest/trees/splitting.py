"""Choose a node's split among randomly drawn columns."""

import math

from evoforest.arrays import Array
from evoforest.jit import inlined
from evoforest.trees.gini import (
    fill_histogram,
    gain_of,
    scan_histogram,
    scan_sorted,
    score_two_bins,
)
from evoforest.trees.intrinsics import pick
from evoforest.trees.ranking import MAX_ROWS, MISSING, Ranked
from evoforest.trees.sampling import random_below, random_fraction
from evoforest.trees.sorting import POSITION_BITS, POSITION_MASK, SMALL_NODE, Bins, sort_rows
from evoforest.trees.workspace import (
    EXACT_SPAN,
    HISTOGRAM_CELLS_PER_ROW,
    LEFT,
    RIGHT,
    UNSEEN,
    Cut,
    Node,
    Scratch,
    Task,
)

COARSE_BINS = 256
NO_RANK = MAX_ROWS + 1
"""As `Cut.first_right`, it sends every present value left."""


@inlined
def no_cut() -> Cut:
    return Cut(-1.0, 0, 0, 0, 0, UNSEEN, math.nan)


@inlined
def find_cut(ranked: Ranked, task: Task, scratch: Scratch, node: Node) -> Cut:
    """The best cut in `max_features` columns; more are drawn while all have been constant."""
    _recode_rows(ranked, scratch, node)
    unbeatable = math.inf
    if node.n_codes == 2:
        unbeatable = 2.0 * scratch.totals[0] * scratch.totals[1] * (1.0 - 1e-7)
    best, any_varies, columns = no_cut(), False, scratch.columns
    for drawn in range(ranked.n_columns):
        if any_varies and (drawn >= task.max_features or best.gain >= unbeatable):
            break
        chosen = drawn + random_below(scratch.random_state, ranked.n_columns - drawn)
        column = columns[chosen]
        columns[chosen], columns[drawn] = columns[drawn], column
        for variable in range(ranked.variable_starts[column], ranked.variable_starts[column + 1]):
            low, high = _gather_keys(ranked, scratch, node.size, variable)
            if low == high:
                continue
            any_varies = True
            if ranked.feature_starts[variable + 1] - ranked.feature_starts[variable] > 1:
                cut = _cut_nominal(task, scratch, node, variable, low, high)
            else:
                cut = _cut_numeric(ranked, task, scratch, node, variable, low, high)
            if cut.gain > best.gain:
                best = cut
    return best


@inlined
def _recode_rows(ranked: Ranked, scratch: Scratch, node: Node) -> None:
    """Work out once what the scan of each variable needs to know about a row."""
    totals = scratch.totals
    # With two labels, the terms add up to `L[1] * T[0] - L[0] * T[1]`; otherwise to `sum(L * T)`.
    factors = totals
    if node.n_codes == 2:
        factors = scratch.left_totals
        factors[0], factors[1] = -totals[1], totals[0]
    for position in range(node.size):
        member = scratch.members[node.start + position]
        code = scratch.code_of[member & 0xFFFFFFFF]
        scratch.offsets[position] = (member >> 32) * ranked.row_stride
        scratch.codes[position] = code
        scratch.terms[position] = scratch.member_weights[node.start + position] * factors[code]


@inlined
def _gather_keys(ranked: Ranked, scratch: Scratch, size: int, variable: int) -> tuple[int, int]:
    """Fill `scratch.keys`, and return the lowest and the highest rank."""
    first = variable * ranked.variable_stride
    low, high = NO_RANK, MISSING
    for position in range(size):
        rank = ranked.ranks[first + scratch.offsets[position]]
        scratch.keys[position] = rank << POSITION_BITS | position & POSITION_MASK
        low, high = min(low, rank), max(high, rank)
    return low, high


@inlined
def _cut_numeric(
    ranked: Ranked, task: Task, scratch: Scratch, node: Node, variable: int, low: int, high: int
) -> Cut:
    """Missing values are tried once above all the others and once below."""
    has_missing = low == MISSING
    if has_missing:
        low = high
        for position in range(node.size):
            rank = scratch.keys[position] >> POSITION_BITS
            low = min(low, pick(rank == MISSING, high, rank))
    shift, threshold, drawn_rank = 0, math.nan, high
    if task.random_thresholds:
        if low < high:
            threshold, drawn_rank = _draw_threshold(ranked, scratch, variable, low, high)
    elif high - low >= EXACT_SPAN and node.size > SMALL_NODE:
        while (high - low) >> shift >= min(COARSE_BINS, node.size // 2):
            shift += 1
    n_bins = ((high - low) >> shift) + 1 + has_missing

    best = no_cut()
    for attempt in range(1 + has_missing):
        side = RIGHT - attempt if has_missing else UNSEEN
        keys, bins = scratch.keys, Bins(low - (attempt << shift), shift, n_bins)
        if has_missing:
            keys = scratch.filled_keys
            stand_in = bins.base + (0 if side == LEFT else (n_bins - 1) << shift)
            _fill_missing(scratch.keys, keys, node.size, stand_in)
        if task.random_thresholds:
            score = _score_drawn_rank(scratch, node, keys, drawn_rank, task.min_leaf)
            last_left, first_right = drawn_rank, drawn_rank + 1
        else:
            if bins.n_bins * (node.n_codes + 3) <= HISTOGRAM_CELLS_PER_ROW * node.size:
                score, below, above = scan_histogram(scratch, node, keys, bins, task.min_leaf)
            else:
                sort_rows(scratch, keys, node.size, bins)
                score, below, above = scan_sorted(scratch, node, task.min_leaf)
            last_left = bins.base + ((below + 1) << shift) - 1
            first_right = bins.base + (above << shift)
        if last_left < low or first_right > high:
            first_right, side = NO_RANK, RIGHT
        if gain_of(score) > best.gain:
            best = Cut(gain_of(score), variable, last_left, first_right, NO_RANK, side, threshold)
    return best


@inlined
def _fill_missing(keys: Array, filled_keys: Array, size: int, rank: int) -> None:
    for position in range(size):
        key = keys[position]
        filled_keys[position] = key + pick(key <= POSITION_MASK, rank << POSITION_BITS, 0)


@inlined
def _draw_threshold(
    ranked: Ranked, scratch: Scratch, variable: int, low: int, high: int
) -> tuple[float, int]:
    """A uniform value between two ranks' values, and the highest rank that does not exceed it."""
    values, first = ranked.values, ranked.value_starts[variable] - 1
    fraction = random_fraction(scratch.random_state)
    threshold = values[first + low] * (1.0 - fraction) + values[first + high] * fraction
    if not values[first + low] <= threshold < values[first + high]:
        threshold = values[first + low]
    span = high - low
    while span > 1:
        half = span >> 1
        low += pick(values[first + low + half] <= threshold, half, 0)
        span -= half
    return threshold, low


@inlined
def _score_drawn_rank(scratch: Scratch, node: Node, keys: Array, rank: int, min_leaf: int) -> int:
    n_right = 0
    for position in range(node.size):
        goes_right = keys[position] >> POSITION_BITS > rank
        cell = pick(goes_right, node.n_codes, 0) + scratch.codes[position]
        scratch.histogram[cell] += scratch.member_weights[node.start + position]
        n_right += goes_right
    score = score_two_bins(scratch, node, 0, 2)
    for cell in range(2 * node.n_codes):
        scratch.histogram[cell] = 0.0
    return score if min_leaf <= n_right <= node.size - min_leaf else 0


@inlined
def _cut_nominal(task: Task, scratch: Scratch, node: Node, variable: int, low: int, high: int) -> Cut:
    """Part one level from the others: the best one, or with random thresholds any one."""
    counts, empty_bin = scratch.bin_counts, high + 1
    fill_histogram(scratch, node, scratch.keys, Bins(0, 0, empty_bin))
    for position in range(node.size):
        counts[scratch.keys[position] >> POSITION_BITS] += 1
    first, last = low, high
    if task.random_thresholds:
        n_seen = 0
        for level in range(low, high + 1):
            n_seen += counts[level] > 0
            if counts[level] > 0 and random_below(scratch.random_state, n_seen) == 0:
                first, last = level, level
    best, n_missing = no_cut(), counts[MISSING]
    for level in range(first, last + 1):
        if counts[level] == 0:
            continue
        for with_missing in range(1 + (n_missing > 0 and level != MISSING)):
            n_right = counts[level] + with_missing * n_missing
            if not task.min_leaf <= n_right <= node.size - task.min_leaf:
                continue
            partner = MISSING if with_missing else empty_bin
            gain = gain_of(score_two_bins(scratch, node, level, partner))
            if gain > best.gain:
                rank, side = level, with_missing if n_missing else UNSEEN
                if level == MISSING:
                    rank, side = NO_RANK, RIGHT
                best = Cut(gain, variable, 0, rank, rank, side, 0.5)
    for level in range(low, high + 1):
        counts[level] = 0
    for cell in range(low * node.n_codes, empty_bin * node.n_codes):
        scratch.histogram[cell] = 0.0
    return best
