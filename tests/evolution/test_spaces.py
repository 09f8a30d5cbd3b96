import numpy as np
import pytest
from scipy.stats import kstest

from evoforest.evolution.spaces import RoundedSpace

SPACE = RoundedSpace([1, 5, 100], [10, 5, 1000])


def assert_uniform(values, low, high):
    assert kstest(values, "uniform", args=(low, high - low)).pvalue > 0.001


def test_the_first_generation_is_uniform_between_the_bounds():
    population = SPACE.sample(2000, np.random.default_rng(0))
    assert_uniform(population[:, 0], 1, 10)
    assert_uniform(population[:, 2], 100, 1000)
    assert (population[:, 1] == 5).all()


def test_crossover_mixes_each_gene_with_a_weight_of_its_own():
    mothers, fathers = np.tile([1.0, 5, 100], (2000, 1)), np.tile([9.0, 5, 900], (2000, 1))
    first, second = SPACE.crossover(mothers, fathers, np.random.default_rng(0))
    assert first + second == pytest.approx(mothers + fathers)
    assert_uniform(first[:, 0], 1, 9)
    assert_uniform(first[:, 2], 100, 900)
    assert abs(np.corrcoef(first[:, 0], first[:, 2])[0, 1]) < 0.1


def test_mutation_redraws_exactly_one_free_gene():
    population = np.tile([2.0, 5, 200], (2000, 1))
    mutants = SPACE.mutate(population, np.random.default_rng(0))
    changed = mutants != [2, 5, 200]
    assert (changed.sum(axis=1) == 1).all()
    assert changed.mean(axis=0) == pytest.approx([0.5, 0, 0.5], abs=0.04)
    assert_uniform(mutants[changed[:, 2], 2], 100, 1000)
    assert (population == [2, 5, 200]).all()


def test_genes_are_rounded_when_decoded():
    assert SPACE.decode(np.array([[1.4, 5, 999.6], [9.7, 5, 100.2]])) == [
        (1, 5, 1000),
        (10, 5, 100),
    ]
