"""The kernel that grows a batch of trees."""

import math

from evoforest.jit import inlined, kernel
from evoforest.trees.arrays import ALL_PRESENT, LEAF
from evoforest.trees.descent import Nodes, descend
from evoforest.trees.intrinsics import pick, raw
from evoforest.trees.ranking import MISSING, Ranked
from evoforest.trees.sampling import draw_bag
from evoforest.trees.sorting import LOW_HALF
from evoforest.trees.splitting import NO_RANK, find_cut, no_cut
from evoforest.trees.waiting import Place, pop_waiting, push_waiting
from evoforest.trees.workspace import LEFT, RIGHT, UNSEEN, Cut, Grown, Node, Scratch, Task


@kernel(_nrt=False)
def grow_trees(
    ranked_arrays: Ranked, task_arrays: Task, scratch_arrays: Scratch, batch: Grown, first_tree: int
) -> None:
    """Fill `batch` with the trees numbered from `first_tree` on."""
    ranked, task = raw(ranked_arrays), raw(task_arrays)
    scratch, grown = raw(scratch_arrays), raw(batch)
    nodes = Nodes(grown.feature, grown.threshold, grown.missing_left, grown.child)
    grown.leaf_starts[0] = 0
    for tree in range(len(batch.tree_starts) - 1):
        root, oob_start = grown.tree_starts[tree], grown.oob_starts[tree]
        first_leaf = (root + tree) >> 1
        size = draw_bag(task, scratch, ranked.n_rows, first_tree + tree, grown.oob_rows, oob_start)
        for column in range(ranked.n_columns):
            scratch.columns[column] = column

        _push_pending(scratch, 0, (0, 0, size, 0))
        n_pending, n_waiting, n_nodes, n_leaves = 1, 0, 1, 0
        while n_pending or n_waiting:
            may_split = task.max_leaves == 0 or n_nodes < 2 * task.max_leaves - 1
            is_new = n_pending > 0
            if is_new:
                n_pending -= 1
                place, cut = _pending(scratch, n_pending), no_cut()
            else:
                place, cut = pop_waiting(scratch, n_waiting)
                n_waiting -= 1
            number, start, node_size, depth = place
            node = _weigh_labels(scratch, start, node_size)
            may_split &= (node.n_codes > 1) & (node_size >= 2 * task.min_leaf)
            if is_new and may_split and depth < task.max_depth:
                cut = _per_unit_weight(find_cut(ranked, task, scratch, node), node)
            if cut.gain < 0.0 or not may_split:
                grown.feature[root + number], grown.child[root + number] = LEAF, n_leaves
                grown.threshold[root + number], grown.missing_left[root + number] = 0.0, False
                grown.gains[root + number] = 0.0
                _write_leaf(task, scratch, grown, node, first_leaf + n_leaves)
                n_leaves += 1
            elif is_new and task.max_leaves:
                push_waiting(scratch, n_waiting, place, cut)
                n_waiting += 1
            else:
                moved, n_left = _partition(ranked, scratch, node, cut)
                n_right = node_size - n_left
                _write_split(ranked, grown, root + number, cut, n_left >= n_right)
                grown.child[root + number] = n_nodes
                _push_pending(scratch, n_pending, (n_nodes + 1, moved + n_left, n_right, depth + 1))
                _push_pending(scratch, n_pending + 1, (n_nodes, moved, n_left, depth + 1))
                n_pending += 2
                n_nodes += 2

        n_oob = ranked.n_rows - size
        for index in range(n_oob):
            scratch.order[index] = grown.oob_rows[oob_start + index] << 32
        descend(nodes, root, ranked.matrix, ranked.n_features, scratch.order, n_oob, scratch.places)
        for index in range(oob_start, oob_start + n_oob):
            grown.oob_leaves[index] = first_leaf + scratch.places[grown.oob_rows[index]]
        grown.tree_starts[tree + 1] = root + n_nodes
        grown.oob_starts[tree + 1] = oob_start + n_oob


@inlined
def _push_pending(scratch: Scratch, index: int, place: Place) -> None:
    stack, at = scratch.pending, 4 * index
    stack[at], stack[at + 1], stack[at + 2], stack[at + 3] = place


@inlined
def _pending(scratch: Scratch, index: int) -> Place:
    stack, at = scratch.pending, 4 * index
    return stack[at], stack[at + 1], stack[at + 2], stack[at + 3]


@inlined
def _per_unit_weight(cut: Cut, node: Node) -> Cut:
    return Cut(cut.gain / node.weight, *cut[1:])


@inlined
def _weigh_labels(scratch: Scratch, start: int, size: int) -> Node:
    """Give each label in the node a code, and total its weight."""
    n_codes = 0
    for index in range(start, start + size):
        label = scratch.members[index] & LOW_HALF
        before = scratch.label_weights[label]
        scratch.label_weights[label] = before + scratch.member_weights[index]
        scratch.label_of[n_codes] = label
        n_codes += before == 0.0
    weight, squares = 0.0, 0.0
    for code in range(n_codes):
        label = scratch.label_of[code]
        total = scratch.label_weights[label]
        scratch.label_weights[label] = 0.0
        scratch.code_of[label] = code
        scratch.totals[code] = total
        weight += total
        squares += total * total
    return Node(start, size, n_codes, weight, squares)


@inlined
def _partition(ranked: Ranked, scratch: Scratch, node: Node, cut: Cut) -> tuple[int, int]:
    """Move the rows to the other half of `members`; return their start and how many went left."""
    moved = node.start + (ranked.n_rows if node.start < ranked.n_rows else -ranked.n_rows)
    left, right = moved, moved + node.size - 1
    first = cut.variable * ranked.variable_stride
    stand_in = cut.first_right if cut.missing_side == RIGHT else MISSING
    for index in range(node.start, node.start + node.size):
        member = scratch.members[index]
        rank = ranked.ranks[first + (member >> 32) * ranked.row_stride]
        rank = pick(rank == MISSING, stand_in, rank)
        goes_right = (rank - cut.first_right) & LOW_HALF <= cut.last_right - cut.first_right
        target = pick(goes_right, right, left)
        scratch.members[target] = member
        scratch.member_weights[target] = scratch.member_weights[index]
        right -= goes_right
        left += 1 - goes_right
    return moved, left - moved


@inlined
def _write_split(ranked: Ranked, grown: Grown, at: int, cut: Cut, left_is_larger: bool) -> None:
    feature, threshold = ranked.feature_starts[cut.variable], cut.threshold
    if cut.first_right == NO_RANK:
        threshold = ALL_PRESENT
    elif cut.first_right == cut.last_right:
        feature += cut.first_right - 1
    elif math.isnan(threshold):
        first = ranked.value_starts[cut.variable] - 1
        below, above = ranked.values[first + cut.last_left], ranked.values[first + cut.first_right]
        # Halves cannot overflow. Between neighbouring floats, the middle may round up.
        threshold = below / 2 + above / 2
        if not below <= threshold < above:
            threshold = below
    grown.feature[at], grown.threshold[at], grown.gains[at] = feature, threshold, cut.gain
    side = cut.missing_side
    grown.missing_left[at] = (side == LEFT) | ((side == UNSEEN) & left_is_larger)


@inlined
def _write_leaf(task: Task, scratch: Scratch, grown: Grown, node: Node, leaf: int) -> None:
    """List each output's share of the weight, in order of output."""
    outputs, values, first = grown.outputs, grown.values, grown.leaf_starts[leaf]
    outputs[first], values[first] = task.output_of[scratch.label_of[0]], scratch.totals[0]
    end = first + 1
    for code in range(1, node.n_codes):
        output, at = task.output_of[scratch.label_of[code]], first
        while at < end and outputs[at] < output:
            at += 1
        if at == end or outputs[at] != output:
            for later in range(end, at, -1):
                outputs[later], values[later] = outputs[later - 1], values[later - 1]
            outputs[at], values[at] = output, 0.0
            end += 1
        values[at] += scratch.totals[code]
    if task.hard_votes or end == first + 1:
        for entry in range(first + 1, end):
            if values[entry] > values[first]:
                outputs[first], values[first] = outputs[entry], values[entry]
        values[first], end = 1.0, first + 1
    else:
        for entry in range(first, end):
            values[entry] /= node.weight
    grown.leaf_starts[leaf + 1] = end
