"""A heap of splits by gain. Under a limit on leaves, the best waiting split is made first."""

from evoforest.jit import inlined
from evoforest.trees.workspace import WAITING_FIELDS, Cut, Scratch

Place = tuple[int, int, int, int]
"""A node's number in its tree, the start and size of its rows, and its depth."""


@inlined
def push_waiting(scratch: Scratch, n_waiting: int, place: Place, cut: Cut) -> None:
    """Add a split, whose gain must be comparable between nodes."""
    heap, records, at = scratch.heap, scratch.waiting, place[0] * WAITING_FIELDS
    records[at], records[at + 1], records[at + 2] = cut.gain, cut.variable, cut.last_left
    records[at + 3], records[at + 4] = cut.first_right, cut.last_right
    records[at + 5], records[at + 6] = cut.missing_side, cut.threshold
    records[at + 7], records[at + 8], records[at + 9], records[at + 10] = place
    hole = n_waiting
    while hole > 0 and records[heap[(hole - 1) >> 1]] < cut.gain:
        heap[hole] = heap[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole] = at


@inlined
def pop_waiting(scratch: Scratch, n_waiting: int) -> tuple[Place, Cut]:
    """Remove the split with the highest gain."""
    heap, records = scratch.heap, scratch.waiting
    at, last = heap[0], n_waiting - 1
    hole = 0
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        child += child + 1 < last and records[heap[child + 1]] > records[heap[child]]
        if records[heap[child]] <= records[heap[last]]:
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = heap[last]
    place = int(records[at + 7]), int(records[at + 8]), int(records[at + 9]), int(records[at + 10])
    return place, Cut(
        records[at],
        int(records[at + 1]),
        int(records[at + 2]),
        int(records[at + 3]),
        int(records[at + 4]),
        int(records[at + 5]),
        records[at + 6],
    )
