"""GARF's chromosome: a list, of any length, of members of a pool. Repeats count."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from evoforest.arrays import Array, Floats, Ints

Lists = NDArray[np.int32]
"""One list of pool indices per row, padded at its end with `GAP`."""
GAP = -1


class MemberSpace:
    """Lists of 1 to `max_length` members, whose `costs` sum to at most `budget`.

    Every member must be affordable alone. A list that grows past a limit loses its tail.
    """

    def __init__(
        self,
        pool_size: int,
        max_length: int,
        costs: Ints | None = None,
        budget: int | None = None,
    ) -> None:
        self.pool_size = pool_size
        self.max_length = max_length
        self.costs = costs
        self.budget = budget
        self._places = np.arange(max_length)

    @property
    def dimensions(self) -> int:
        return self.pool_size + 1

    def from_unit(self, points: Floats) -> Lists:
        """Random keys: one coordinate sets the length, and the others rank the members."""
        lengths = np.rint(1 + points[:, :1] * (self.max_length - 1))
        ranked = np.argsort(-points[:, 1:], axis=1, kind="stable")
        return self._cut(ranked[:, self._places % self.pool_size], lengths)

    def sample(self, size: int, rng: Generator) -> Lists:
        lengths = rng.integers(1, self.max_length, size=(size, 1), endpoint=True)
        return self._cut(rng.integers(self.pool_size, size=(size, self.max_length)), lengths)

    def crossover(self, mothers: Lists, fathers: Lists, rng: Generator) -> tuple[Lists, Lists]:
        """Swap tails, cutting each parent at a point of its own so that lengths vary."""
        mother_cuts = rng.integers(1, _lengths(mothers), endpoint=True)
        father_cuts = rng.integers(1, _lengths(fathers), endpoint=True)
        return (
            self._splice(mothers, mother_cuts, fathers, father_cuts),
            self._splice(fathers, father_cuts, mothers, mother_cuts),
        )

    def mutate(self, population: Lists, rng: Generator) -> Lists:
        """Replace one gene by a member that the list lacks, if it lacks any."""
        rows = np.arange(len(population))
        lengths = _lengths(population)
        places = rng.integers(lengths[:, 0])
        # The spare last column takes the writes of the gaps.
        lots = rng.random((len(population), self.pool_size + 1))
        lots[rows[:, None], population] = -1.0
        newcomers = lots[:, :-1].argmax(axis=1)
        possible = lots[rows, newcomers] >= 0
        mutants = population.copy()
        mutants[rows[possible], places[possible]] = newcomers[possible]
        return self._cut(mutants, lengths)

    def decode(self, population: Lists) -> list[bytes]:
        """Order does not matter to a vote, so a key is the sorted list."""
        ordered = np.sort(population, axis=1)
        starts = (ordered == GAP).sum(axis=1).tolist()
        return [row[start:].tobytes() for row, start in zip(ordered, starts, strict=True)]

    def encode(self, lists: Sequence[Ints]) -> Lists:
        """Chromosomes for given lists of members, cut to the limits."""
        population = np.full((len(lists), self.max_length), GAP)
        for row, members in zip(population, lists, strict=True):
            row[: len(members)] = members[: self.max_length]
        return self._cut(population, _lengths(population))

    def _splice(self, heads: Lists, head_cuts: Ints, tails: Lists, tail_cuts: Ints) -> Lists:
        # Places that run into another row's genes are overwritten by the head, or cut off.
        row_starts = self.max_length * np.arange(len(tails))[:, None]
        shifted = tails.take(self._places + (row_starts + tail_cuts - head_cuts), mode="clip")
        children = np.where(self._places < head_cuts, heads, shifted)
        return self._cut(children, head_cuts + _lengths(tails) - tail_cuts)

    def _cut(self, population: Array, lengths: Array) -> Lists:
        kept = self._places < lengths
        if self.costs is not None and self.budget is not None:
            kept &= self.costs[population].cumsum(axis=1) <= self.budget
        return np.where(kept, population, GAP).astype(np.int32, copy=False)


def members_of(key: bytes) -> NDArray[np.int32]:
    """The pool indices that a key stands for, ascending."""
    return np.frombuffer(key, dtype=np.int32)


def member_counts(keys: Sequence[bytes], pool_size: int) -> Ints:
    """How often each list (rows) holds each member (columns)."""
    offsets = np.repeat(np.arange(len(keys)) * pool_size, total_costs(keys))
    cells = members_of(b"".join(keys)) + offsets
    return np.bincount(cells, minlength=len(keys) * pool_size).reshape(len(keys), pool_size)


def total_costs(keys: Sequence[bytes], costs: Ints | None = None) -> Ints:
    """The sum of its members' costs, for each list. Without costs, its length."""
    lengths = np.fromiter(map(len, keys), np.int64) // 4
    if costs is None:
        return lengths
    return np.add.reduceat(costs[members_of(b"".join(keys))], lengths.cumsum() - lengths)


def _lengths(population: Array) -> Ints:
    return (population != GAP).sum(axis=1, keepdims=True)
