"""Random numbers and bags. Each tree has its own stream, so threads cannot change a result."""

import numpy as np

from evoforest.arrays import Array
from evoforest.jit import inlined
from evoforest.trees.workspace import Scratch, Task


@inlined
def _random_bits(state: Array) -> np.uint64:
    """The next output of SplitMix64."""
    bits = state[0] + np.uint64(0x9E3779B97F4A7C15)
    state[0] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def random_below(state: Array, bound: int) -> int:
    """A uniform integer in `[0, bound)`, for bounds up to 2**24."""
    return np.int64(_random_bits(state) >> np.uint64(25)) * bound >> 39  # type: ignore[return-value]


@inlined
def random_fraction(state: Array) -> float:
    """A uniform float in `[0, 1)`."""
    return float(np.int64(_random_bits(state) >> np.uint64(11))) * 2.0**-53


@inlined
def draw_bag(task: Task, scratch: Scratch, n_rows: int, tree: int, oob_rows: Array, at: int) -> int:
    """Start a tree's stream and draw its bag, whose size is returned.

    The other rows are listed from `oob_rows[at]` on.
    """
    state, draws = scratch.random_state, scratch.draws
    state[0] = task.seed
    state[0] = _random_bits(state) + np.uint64(tree)
    state[0] = _random_bits(state)
    for group in range(task.n_groups + 1):
        draws[group] = 0
    if task.bootstrap:
        for _ in range(task.n_draws):
            draws[random_below(state, task.n_groups)] += 1
    else:
        needed = task.n_draws
        for group in range(task.n_groups):
            draws[group] = random_below(state, task.n_groups - group) < needed
            needed -= draws[group]
    size = 0
    for row in range(n_rows):
        # Write the row to both lists and advance only one, which needs no branch.
        count = draws[task.group_of[row]]
        scratch.members[size] = row << 32 | task.labels[row]
        scratch.member_weights[size] = count * task.weights[row]
        oob_rows[at + row - size] = row
        size += count > 0
    return size
