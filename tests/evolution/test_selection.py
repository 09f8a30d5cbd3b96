import numpy as np
import pytest

from evoforest.evolution.selection import elite, proportional, scaled_chances, tournament


def goldberg_chances(fitness, factor=2):
    """Linear scaling as Goldberg states it: a * f + b, keeping the mean."""
    low, mean, high = fitness.min(), fitness.mean(), fitness.max()
    if low > (factor * mean - high) / (factor - 1):
        a, b = (factor - 1) * mean / (high - mean), mean * (high - factor * mean) / (high - mean)
    else:
        a, b = mean / (mean - low), -low * mean / (mean - low)
    return (a * fitness + b) / (a * fitness + b).sum()


@pytest.mark.parametrize("seed", range(10))
def test_scaling_is_goldbergs_with_factor_two(seed):
    fitness = np.random.default_rng(seed).random(9)
    assert scaled_chances(fitness) == pytest.approx(goldberg_chances(fitness))
    assert scaled_chances(fitness - 5) == pytest.approx(goldberg_chances(fitness))


def test_the_best_gets_twice_the_mean_chance_unless_the_worst_would_go_negative():
    assert scaled_chances(np.array([0.7, 0.7, 0.7, 0.8]))[3] == pytest.approx(2 / 4)
    assert scaled_chances(np.array([0.1, 0.8, 0.8, 0.8])) == pytest.approx([0, *[1 / 3] * 3])


@pytest.mark.parametrize("value", [0.7, -np.inf])
def test_equal_fitness_gives_equal_chances(value):
    assert scaled_chances(np.full(4, value)).tolist() == [0.25] * 4


def test_a_failed_candidate_counts_as_the_worst():
    chances = scaled_chances(np.array([-np.inf, 0.5, 0.6, 0.9]))
    assert chances[0] == chances[1] < chances[2] < chances[3]


def test_the_roulette_wheel_follows_the_scaled_chances():
    fitness = np.array([0.70, 0.72, 0.75, 0.9])
    parents = proportional(fitness, 20_000, np.random.default_rng(0))
    assert np.bincount(parents) / 20_000 == pytest.approx(scaled_chances(fitness), abs=0.01)


def test_a_tournament_is_won_by_the_best_of_three():
    parents = tournament(np.arange(4.0), 20_000, np.random.default_rng(0))
    assert np.bincount(parents) / 20_000 == pytest.approx(np.diff(np.arange(5) ** 3) / 64, abs=0.01)


def test_the_elite_are_the_fittest_distinct_individuals():
    population, fitness = np.array([[1], [9], [9], [5]]), np.array([1.0, 9.0, 9.0, 5.0])
    assert elite(population, fitness, 2).tolist() == [1, 3]
    assert elite(population, fitness, 4).tolist() == [1, 3, 0]
    assert elite(population, fitness, 0).tolist() == []
