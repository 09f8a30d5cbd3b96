"""The default model's chromosome: a learner, its settings, and a subclass count per class."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from evoforest.arrays import Floats, Ints
from evoforest.evolution.spaces import BoxSpace
from evoforest.learners.base import Candidate, Learner, TrainingSet
from evoforest.learners.cross_fitted import Additive, Cox, Discriminant, Kernel, Logistic
from evoforest.learners.level_pairs import LevelPairs
from evoforest.learners.networks.learner import Networks
from evoforest.learners.trees.bagged import Bagged
from evoforest.learners.trees.boosting import Boosted
from evoforest.learners.trees.timed import TimedTrees

LEARNERS: dict[str, Learner] = {
    "forest": Bagged(random_thresholds=False),
    "extra trees": Bagged(random_thresholds=True),
    "logistic": Logistic(),
    "additive": Additive(),
    "network": Networks(),
    "discriminant": Discriminant(),
    "kernel": Kernel(),
    "boosting": Boosted(),
    "level pairs": LevelPairs(),
    "cox": Cox(),
    "timed trees": TimedTrees(),
}


class Entry(NamedTuple):
    """A candidate of the first generation."""

    learner: str
    values: tuple[Any, ...] = ()
    """In the order of the learner's genes."""
    subclasses: int = 1


_SETTINGS = slice(1, 1 + max(len(learner.genes) for learner in LEARNERS.values()))
_COUNTS = slice(_SETTINGS.stop, None)


class CandidateSpace(BoxSpace[Candidate]):
    """Genes run from 0 to 1, and each picks from an ordered list of values."""

    def __init__(
        self, learners: Mapping[str, Learner], most_subclasses: Ints, training: TrainingSet
    ) -> None:
        width = _COUNTS.start + len(most_subclasses)
        super().__init__(np.zeros(width), np.ones(width))
        self._learners, self._names = learners, list(learners)
        self._contexts = {name: learner.context(training) for name, learner in learners.items()}
        self._counts = [range(1, most + 1) for most in most_subclasses.tolist()]

    def encode(self, entries: Sequence[Entry]) -> Floats:
        """Chromosomes for the entries whose learner is on offer."""
        entries = [entry for entry in entries if entry.learner in self._learners]
        population = np.zeros((len(entries), self.dimensions))
        for genes, (name, values, wanted) in zip(population, entries, strict=True):
            settings = list(map(_gene, self._learners[name].genes.values(), values))
            genes[: 1 + len(settings)] = _gene(self._names, name), *settings
            genes[_COUNTS] = [_gene(counts, min(wanted, counts[-1])) for counts in self._counts]
        return population

    def decode(self, population: Floats) -> list[Candidate]:
        return [self._candidate(genes) for genes in population]

    def crossover(self, mothers: Floats, fathers: Floats, rng: Generator) -> tuple[Floats, Floats]:
        """Each child keeps one parent's learner. Settings mix only within a learner."""
        children = super().crossover(mothers, fathers, rng)
        apart = [self._name(a) != self._name(b) for a, b in zip(mothers, fathers, strict=True)]
        for child, parent in zip(children, (mothers, fathers), strict=True):
            child[apart, : _COUNTS.start] = parent[apart, : _COUNTS.start]
        return children

    def mutate(self, population: Floats, rng: Generator) -> Floats:
        """Move one setting to a nearby value, or redraw the subclass counts."""
        mutants = population.copy()
        splittable = any(len(counts) > 1 for counts in self._counts)
        for genes in mutants:
            learner = self._learners[self._name(genes)]
            if not learner.genes:
                continue
            place = rng.integers(len(learner.genes) + (learner.decomposes and splittable))
            if place == len(learner.genes):
                genes[_COUNTS] = rng.random(len(self._counts))
                continue
            values = list(learner.genes.values())[place]
            now = _value(range(len(values)), genes[1 + place])
            nearby = [value for at, value in enumerate(values) if 0 < abs(at - now) <= 2]
            genes[1 + place] = _gene(values, nearby[rng.integers(len(nearby))])
        return mutants

    def _name(self, genes: Floats) -> str:
        return _value(self._names, genes[0])

    def _candidate(self, genes: Floats) -> Candidate:
        learner = self._learners[name := self._name(genes)]
        settings = map(_value, learner.genes.values(), genes[_SETTINGS])
        counts = map(_value, self._counts, genes[_COUNTS] * learner.decomposes)
        named = tuple(zip(learner.genes, settings, strict=True))
        return Candidate(name, named, tuple(counts), self._contexts[name])


def _value(values: Sequence[Any], gene: float) -> Any:
    return values[min(int(gene * len(values)), len(values) - 1)]


def _gene(values: Sequence[Any], value: Any) -> float:
    return (values.index(value) + 0.5) / len(values)
