from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_data import dataset

from evoforest.learners.variables import own_variables
from evoforest.methods.default.construction import Constructed, construct_columns, with_constructed
from evoforest.methods.default.effort import EFFORTS
from evoforest.methods.default.residuals import allocate_bins, residuals, score_formula


def constructed(matrix, labels, starts=None, groups=None):
    """Against a model that knows only the base rate."""
    starts = np.arange(matrix.shape[1] + 1) if starts is None else starts
    data = dataset(matrix, labels, groups=groups)
    base = np.tile(np.bincount(data.labels) / data.n_rows, (data.n_rows, 1))
    return construct_columns(data, own_variables(matrix, starts), base, EFFORTS["standard"], 0)


def test_a_sum_of_three_is_bred_from_pairs():
    matrix = np.random.default_rng(0).normal(size=(1500, 8))
    best = constructed(matrix, matrix[:, [1, 4, 6]].sum(axis=1) > 0.5)[0]
    assert (sorted(best.variables), best.operations) == ([1, 4, 6], ("+", "+"))


def test_a_telling_pair_of_levels_is_found():
    rng = np.random.default_rng(0)
    codes = rng.integers(6, size=(1000, 4))
    labels = rng.random(1000) < 0.3 + 0.4 * ((codes[:, 1] + codes[:, 3]) % 2)
    found = constructed(np.eye(6)[codes].reshape(1000, -1), labels, np.arange(0, 25, 6))
    assert found == [Constructed((1, 3), ("&",))]


@pytest.mark.parametrize("visits", [1, 5])
def test_noise_rarely_gives_a_column_even_when_patients_repeat(visits):
    groups, hits = np.arange(600) // visits, 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        matrix, labels = rng.lognormal(size=(600, 10)), rng.random(600) < 0.15
        hits += bool(constructed(matrix[groups], labels[groups], groups=groups))
    assert hits <= 2


def test_the_kernel_finds_the_best_range_of_its_bins():
    rng = np.random.default_rng(0)
    columns = rng.integers(5, size=(2, 300)).astype("f4")
    data = dataset(columns.T.astype(float), rng.integers(3, size=300))
    data = replace(data, weights=rng.uniform(0.5, 2, 300))
    errors, bins = residuals(rng.dirichlet(np.ones(3), 300), data), allocate_bins(300)
    with np.errstate(all="ignore"):
        found = score_formula(columns, (0, 3, 1), errors, bins)
        values = columns[0] / columns[1]
    assert (np.diff(bins.codes[np.argsort(values)]) >= 0).all()
    sums = [
        errors[(bins.codes >= low) & (bins.codes <= high)].sum(axis=0)
        for high in range(33)
        for low in range(high + 1)
    ]
    naive = max((s[0] ** 2 + s[1] ** 2) / (max(s[2:]) + 2) for s in sums)
    assert found == pytest.approx(naive, rel=1e-3)


def test_a_formula_computes_what_its_name_says():
    matrix = np.array([[1.0, 2.0, 4.0], [3.0, np.nan, 1.0], [5.0, 1.0, 0.0]])
    formula = Constructed((0, 1, 2, 0), ("-", "/", "+"))
    assert formula.name(["a", "IL-6", "c", "a"]) == "(a - [IL-6]) / c + a"
    variables = with_constructed(own_variables(matrix, np.arange(4)), [formula], np.arange(3))
    assert_allclose(variables.step.apply(matrix)[:, -1], [0.75, np.nan, np.nan])


def test_only_pairs_of_levels_that_five_patients_have_get_a_code():
    codes = np.array([[0, 0]] * 5 + [[0, 1]] * 6 + [[1, 0]] * 4 + [[2, 2]] * 5)
    groups = np.array([*range(5), *[5, 5, 6, 7, 8, 8], *range(9, 18)])
    variables = own_variables(np.eye(3)[codes].reshape(20, -1), np.array([0, 3, 6]))
    paired = with_constructed(variables, [Constructed((0, 1), ("&",))], groups)
    assert paired.values[:, -1].tolist() == [1] * 5 + [0] * 10 + [2] * 5
    assert paired.step.apply(np.eye(3)[[[1, 2]]].reshape(1, -1))[0, -1] == 0
