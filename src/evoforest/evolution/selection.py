"""Who breeds, and who survives unchanged."""

import numpy as np
from numpy.random import Generator

from evoforest.arrays import Array, Floats, Ints

TOURNAMENT_SIZE = 3
SCALING_FACTOR = 2.0


def tournament(fitness: Floats, size: int, rng: Generator) -> Ints:
    """Each parent is the fittest of three drawn at random."""
    entrants = rng.integers(len(fitness), size=(size, TOURNAMENT_SIZE))
    return entrants[np.arange(size), fitness[entrants].argmax(axis=1)]


def proportional(fitness: Floats, size: int, rng: Generator) -> Ints:
    """Roulette-wheel selection after linear scaling, as in R's GA package."""
    return rng.choice(len(fitness), size=size, p=scaled_chances(fitness))


def scaled_chances(fitness: Floats) -> Floats:
    """Chances linear in fitness: the best gets twice the mean's, unless the worst falls below 0."""
    usable = np.isfinite(fitness)
    if not usable.any() or np.ptp(fitness[usable]) == 0:
        return np.full(len(fitness), 1 / len(fitness))
    lead = np.where(usable, fitness - fitness[usable].min(), 0.0)
    lead -= lead.mean()
    chances = 1 + lead / max(lead.max() / (SCALING_FACTOR - 1), -lead.min())
    return chances / chances.sum()


def elite(population: Array, fitness: Floats, size: int) -> Ints:
    """The positions of up to `size` of the fittest distinct individuals."""
    chosen: dict[bytes, int] = {}
    for position in np.argsort(-fitness, kind="stable").tolist():
        if len(chosen) == size:
            break
        chosen.setdefault(population[position].tobytes(), position)
    return np.array(list(chosen.values()), dtype=np.int64)
