import sys

import numpy as np
import pytest

from evoforest.errors import InputError, MissingExtraError
from evoforest.evolution.loop import evolve
from evoforest.evolution.members import MemberSpace, members_of
from evoforest.evolution.optimizers import breed
from evoforest.evolution.settings import OPTIMIZERS, SearchSettings
from evoforest.evolution.spaces import RoundedSpace

SPACE = RoundedSpace([0] * 5, [100] * 5)


def closeness(keys):
    return -np.abs(np.array(keys) - [20, 30, 50, 60, 80]).sum(axis=1)


def bred(size, **rates):
    rng = np.random.default_rng(0)
    population = SPACE.sample(size, rng)
    settings = SearchSettings(
        size, 2, **{"crossover_rate": 0, "mutation_rate": 0, "elitism": 0} | rates
    )
    return population, breed(SPACE, settings, population, population[:, 0], rng)


def test_the_crossover_rate_is_per_pair():
    parents, children = bred(2000, crossover_rate=0.8)
    is_new = ~np.isin(children, parents)
    assert is_new.mean() == pytest.approx(0.8, abs=0.04)
    assert (is_new[::2] == is_new[1::2]).all()


def test_the_mutation_rate_is_per_individual():
    parents, children = bred(2000, mutation_rate=0.1)
    new_genes = (~np.isin(children, parents)).sum(axis=1)
    assert new_genes.max() == 1
    assert new_genes.mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(("size", "elitism", "kept"), [(500, 0.05, 25), (4, 0.05, 1), (4, 0, 0)])
def test_the_elite_survive_unchanged(size, elitism, kept):
    parents, children = bred(size, mutation_rate=1, elitism=elitism)
    survivors = children[np.isin(children, parents).all(axis=1)]
    assert len(children) == size
    assert sorted(survivors[:, 0]) == sorted(parents[:, 0])[size - kept :]


def test_the_elite_replace_the_least_fit_unchanged_children():
    parents, without = bred(200, mutation_rate=0.5)
    _, children = bred(200, mutation_rate=0.5, elitism=0.05)
    is_copy = np.isin(without, parents).all(axis=1)
    replaced = (children != without).any(axis=1)
    assert is_copy[replaced].all()
    assert sorted(without[replaced, 0]) == sorted(without[is_copy, 0])[:10]


@pytest.mark.parametrize("optimizer", ["ga", "de", "pso"])
def test_each_optimiser_beats_random_search_on_a_smooth_problem(optimizer):
    def best(name):
        settings = SearchSettings(20, 1000, optimizer=name, max_evaluations=500)
        result = evolve(SPACE, closeness, settings, seed=0)
        assert (len(result.scores), result.stopped) == (500, "evaluations")
        return result.fitness

    assert best(optimizer) > best("random") / 2


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_only_the_seed_decides_what_is_scored(optimizer):
    settings = SearchSettings(8, 3, optimizer=optimizer)
    shared_state = np.random.get_bit_generator().state
    first, again, other = (evolve(SPACE, closeness, settings, seed=s).scores for s in (0, 0, 1))
    assert list(first) == list(again) != list(other)
    np.testing.assert_equal(np.random.get_bit_generator().state, shared_state)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_given_chromosomes_compete_in_a_space_of_lists(optimizer):
    space = MemberSpace(30, 10)
    wanted = space.encode([[7, 7, 7, 9]])

    def score(keys):
        return [float(key in space.decode(wanted)) for key in keys]

    result = evolve(space, score, SearchSettings(6, 3, optimizer=optimizer), seed=0, initial=wanted)
    assert members_of(result.best).tolist() == [7, 7, 7, 9]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_failed_candidates_and_a_space_of_one_point_are_survived(optimizer):
    settings = SearchSettings(6, 4, optimizer=optimizer)
    result = evolve(SPACE, lambda keys: np.full(len(keys), np.nan), settings, seed=0)
    assert result.fitness == -np.inf
    assert evolve(RoundedSpace([1], [1]), lambda _: [0.5], settings, seed=0).scores == {(1,): 0.5}


def test_pymoo_says_what_it_needs(monkeypatch):
    with pytest.raises(InputError, match="population_size of at least 6"):
        evolve(SPACE, closeness, SearchSettings(4, 2, optimizer="de"), seed=0)
    monkeypatch.setitem(sys.modules, "pymoo.algorithms.soo.nonconvex.pso", None)
    with pytest.raises(MissingExtraError, match="optimizers"):
        evolve(SPACE, closeness, SearchSettings(8, 2, optimizer="pso"), seed=0)
