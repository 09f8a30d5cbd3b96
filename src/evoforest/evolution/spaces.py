"""What can be searched. A population is one array with a row per individual."""

from collections.abc import Hashable, Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from evoforest.arrays import Array, Floats

Key_co = TypeVar("Key_co", bound=Hashable, covariant=True)


class Space(Protocol[Key_co]):
    """Chromosomes and their operators. No operator changes its input."""

    @property
    def dimensions(self) -> int:
        """The size of the unit cube in which continuous optimisers move."""

    def from_unit(self, points: Floats) -> Array:
        """The individuals that points of the unit cube stand for."""

    def sample(self, size: int, rng: Generator) -> Array: ...

    def crossover(self, mothers: Array, fathers: Array, rng: Generator) -> tuple[Array, Array]: ...

    def mutate(self, population: Array, rng: Generator) -> Array:
        """Mutate every individual given."""

    def decode(self, population: Array) -> Sequence[Key_co]:
        """A key per individual. Equal keys are scored once; a key's `repr` must identify it."""


class BoxSpace(Generic[Key_co]):
    """Real genes between bounds, with the default operators of R's GA package.

    A subclass says how to `decode`.
    """

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        self.low = np.asarray(low, dtype=np.float64)
        self.high = np.asarray(high, dtype=np.float64)

    @property
    def dimensions(self) -> int:
        return len(self.low)

    def from_unit(self, points: Floats) -> Floats:
        return self.low + points * (self.high - self.low)

    def sample(self, size: int, rng: Generator) -> Floats:
        return self.from_unit(rng.random((size, self.dimensions)))

    def crossover(self, mothers: Floats, fathers: Floats, rng: Generator) -> tuple[Floats, Floats]:
        """Local arithmetic crossover: a fresh mixing weight for each gene."""
        shift = rng.random(mothers.shape) * (fathers - mothers)
        return mothers + shift, fathers - shift

    def mutate(self, population: Floats, rng: Generator) -> Floats:
        """Redraw one gene of each individual uniformly. A fixed value is not a gene."""
        lots = rng.random(population.shape) * (self.high > self.low)
        chosen = lots.argmax(axis=1, keepdims=True) == np.arange(self.dimensions)
        return np.where(chosen, self.sample(len(population), rng), population)

    def decode(self, population: Floats) -> Sequence[Key_co]:
        raise NotImplementedError


class RoundedSpace(BoxSpace[tuple[int, ...]]):
    """Real genes that are rounded to whole numbers when decoded (RFGA's Eq. 6)."""

    def decode(self, population: Floats) -> list[tuple[int, ...]]:
        return list(map(tuple, np.rint(population).astype(np.int64).tolist()))
