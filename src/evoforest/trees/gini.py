"""The best place to cut one variable, by Gini impurity.

With label weights `T` in the node and `L` on the left, which sum to `t` and `l`, a cut's gain is
`sum((L * t - T * l)**2) / (l * (t - l))`: the drop in weighted impurity, times `t`.

A score is a gain's leading bits followed by its place, so that one integer maximum finds the
first of the best cuts without a branch. A score of 0 means that no cut is allowed.
"""

from evoforest.arrays import Array
from evoforest.jit import inlined
from evoforest.trees.intrinsics import bits_of, float_of, pick
from evoforest.trees.sorting import LOW_HALF, Bins, bin_of
from evoforest.trees.workspace import Node, Scratch

PLACE_MASK = (1 << 25) - 1


@inlined
def score_of(spread: float, left: float, node: Node, place: int) -> int:
    # The last term keeps rounding from dividing by zero when weights differ enormously.
    balance = left * (node.weight - left) + 1e-13 * node.weight * node.weight
    return (bits_of(abs(spread / balance)) | PLACE_MASK) - place


@inlined
def gain_of(score: int) -> float:
    return float_of(score & ~PLACE_MASK) if score else -1.0


@inlined
def _place_of(score: int) -> int:
    return PLACE_MASK - (score & PLACE_MASK)


@inlined
def _spread(node: Node, left: float, left_squares: float, products: float) -> float:
    """The gain's numerator, from `sum(L * L)` and `sum(L * T)`."""
    total = node.weight
    return total * total * left_squares - left * (2.0 * total * products - left * node.squares)


@inlined
def scan_sorted(scratch: Scratch, node: Node, min_leaf: int) -> tuple[int, int, int]:
    """The best score between rows of `scratch.order`, and the bins on either side of it."""
    order, terms, weights = scratch.order, scratch.terms, scratch.member_weights
    best, left, term_sum, left_squares = 0, 0.0, 0.0, 0.0
    entry = order[0]
    if node.n_codes == 2:
        for place in range(node.size - min_leaf):
            position, following = entry & LOW_HALF, order[place + 1]
            left += weights[node.start + position]
            term_sum += terms[position]
            score = score_of(2.0 * term_sum * term_sum, left, node, place)
            allowed = ((entry ^ following) > LOW_HALF) & (place >= min_leaf - 1)
            best = max(best, pick(allowed, score, 0))
            entry = following
    else:
        for code in range(node.n_codes):
            scratch.left_totals[code] = 0.0
        for place in range(node.size - min_leaf):
            position, following = entry & LOW_HALF, order[place + 1]
            code, weight = scratch.codes[position], weights[node.start + position]
            before = scratch.left_totals[code]
            after = before + weight
            scratch.left_totals[code] = after
            left_squares += weight * (before + after)
            left += weight
            term_sum += terms[position]
            score = score_of(_spread(node, left, left_squares, term_sum), left, node, place)
            allowed = ((entry ^ following) > LOW_HALF) & (place >= min_leaf - 1)
            best = max(best, pick(allowed, score, 0))
            entry = following
    place = _place_of(best) if best else 0
    return best, order[place] >> 32, order[place + 1] >> 32


@inlined
def fill_histogram(scratch: Scratch, node: Node, keys: Array, bins: Bins) -> None:
    for position in range(node.size):
        cell = bin_of(keys[position], bins) * node.n_codes + scratch.codes[position]
        scratch.histogram[cell] += scratch.member_weights[node.start + position]


@inlined
def scan_histogram(
    scratch: Scratch, node: Node, keys: Array, bins: Bins, min_leaf: int
) -> tuple[int, int, int]:
    """As `scan_sorted`, from label weights per bin. The first and last bin must hold rows."""
    histogram, totals, n_codes = scratch.histogram, scratch.totals, node.n_codes
    fill_histogram(scratch, node, keys, bins)
    first, end = 0, bins.n_bins - 1
    if min_leaf > 1:
        first, end = _allowed_bins(scratch.bin_counts, keys, node.size, bins, min_leaf)
    # An empty bin repeats the score of the one before it, and so never comes first.
    best = 0
    if n_codes == 2:
        left_0, left_1, total_0, total_1 = 0.0, 0.0, totals[0], totals[1]
        for bin_ in range(end):
            left_0 += histogram[2 * bin_]
            left_1 += histogram[2 * bin_ + 1]
            excess = left_1 * total_0 - left_0 * total_1
            score = score_of(2.0 * excess * excess, left_0 + left_1, node, bin_)
            best = max(best, pick(bin_ >= first, score, 0))
    else:
        for code in range(n_codes):
            scratch.left_totals[code] = 0.0
        for bin_ in range(end):
            left, left_squares, products = 0.0, 0.0, 0.0
            for code in range(n_codes):
                weight = scratch.left_totals[code] + histogram[bin_ * n_codes + code]
                scratch.left_totals[code] = weight
                left += weight
                left_squares += weight * weight
                products += weight * totals[code]
            score = score_of(_spread(node, left, left_squares, products), left, node, bin_)
            best = max(best, pick(bin_ >= first, score, 0))
    below = _place_of(best) if best else 0
    cell = (below + 1) * n_codes
    while histogram[cell] == 0.0:
        cell += 1
    for index in range(bins.n_bins * n_codes):
        histogram[index] = 0.0
    return best, below, cell // n_codes


@inlined
def _allowed_bins(
    counts: Array, keys: Array, size: int, bins: Bins, min_leaf: int
) -> tuple[int, int]:
    """The range of bins after which a cut leaves `min_leaf` rows on both sides."""
    for position in range(size):
        counts[bin_of(keys[position], bins)] += 1
    first, end, n_left = 0, 0, 0
    for bin_ in range(bins.n_bins):
        n_left += counts[bin_]
        counts[bin_] = 0
        first += n_left < min_leaf
        end += n_left <= size - min_leaf
    return first, end


@inlined
def score_two_bins(scratch: Scratch, node: Node, one: int, other: int) -> int:
    """The score for parting two bins of the filled histogram from all the rest."""
    side, side_squares, products = 0.0, 0.0, 0.0
    for code in range(node.n_codes):
        weight = scratch.histogram[one * node.n_codes + code]
        weight += scratch.histogram[other * node.n_codes + code]
        side += weight
        side_squares += weight * weight
        products += weight * scratch.totals[code]
    return score_of(_spread(node, side, side_squares, products), side, node, 0)
