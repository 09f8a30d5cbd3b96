import numpy as np
import pytest

from evoforest.evolution.members import GAP, MemberSpace, member_counts, members_of, total_costs


def as_lists(population):
    return [[gene for gene in row if gene != GAP] for row in population.tolist()]


def test_first_lists_vary_in_length_and_are_drawn_with_replacement():
    lists = as_lists(MemberSpace(6, 6).sample(500, np.random.default_rng(0)))
    assert {len(members) for members in lists} == {1, 2, 3, 4, 5, 6}
    assert {member for members in lists for member in members} == set(range(6))
    assert any(len(set(members)) < len(members) for members in lists)


def test_crossover_swaps_tails_at_a_cut_in_each_parent():
    space, mother, father = MemberSpace(20, 20), [0, 1, 2], [10, 11, 12, 13]
    children = space.crossover(
        space.encode([mother] * 300), space.encode([father] * 300), np.random.default_rng(0)
    )
    seen = {(tuple(a), tuple(b)) for a, b in zip(*map(as_lists, children), strict=True)}
    assert seen == {
        (tuple(mother[:i] + father[j:]), tuple(father[:j] + mother[i:]))
        for i in (1, 2, 3)
        for j in (1, 2, 3, 4)
    }


def test_mutation_replaces_one_gene_by_a_member_that_the_list_lacks():
    space = MemberSpace(5, 5)
    mutants = space.mutate(space.encode([[4, 1, 1]] * 300), np.random.default_rng(0))
    assert set(map(tuple, as_lists(mutants))) == {
        mutant for new in (0, 2, 3) for mutant in [(new, 1, 1), (4, new, 1), (4, 1, new)]
    }


def test_a_list_of_the_whole_pool_cannot_mutate():
    space = MemberSpace(3, 4)
    mutants = space.mutate(space.encode([[2, 0, 1]] * 20), np.random.default_rng(0))
    assert as_lists(mutants) == [[2, 0, 1]] * 20


@pytest.mark.parametrize("seed", range(20))
def test_no_operator_leaves_a_list_empty_too_long_or_over_budget(seed):
    rng = np.random.default_rng(seed)
    pool_size, longest = rng.integers(1, 12, size=2)
    costs = rng.integers(1, 20, size=pool_size)
    space = MemberSpace(pool_size, longest, costs, budget=costs.max() + rng.integers(40))
    mothers, fathers = space.sample(30, rng), space.from_unit(rng.random((30, space.dimensions)))
    for population in (
        mothers,
        fathers,
        space.mutate(mothers, rng),
        *space.crossover(mothers, fathers, rng),
    ):
        for row, members in zip(population.tolist(), as_lists(population), strict=True):
            assert row[: len(members)] == members
            assert 1 <= len(members) <= longest
            assert costs[members].sum() <= space.budget


def test_a_key_ignores_order_but_not_repeats():
    space = MemberSpace(4, 4)
    keys = space.decode(space.encode([[3, 0, 3], [3, 3, 0], [0, 3]]))
    assert keys[0] == keys[1] != keys[2]
    assert members_of(keys[0]).tolist() == [0, 3, 3]
    assert member_counts(keys[1:], 4).tolist() == [[1, 0, 0, 2], [1, 0, 0, 1]]
    assert total_costs(keys[1:], np.array([1, 0, 0, 10])).tolist() == [21, 11]
