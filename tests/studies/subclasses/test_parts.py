"""The statistics beneath the study, against naive references."""

import numpy as np
import pytest
from continuums import wave
from planted import correlated_normal, three_subclasses

from evoforest.studies.subclasses.consensus import Resamples
from evoforest.studies.subclasses.curves import Curves
from evoforest.studies.subclasses.embedding import embed
from evoforest.studies.subclasses.reference import reference_rows
from evoforest.studies.subclasses.sites import share_explained
from evoforest.studies.subclasses.windows import Windows


def test_a_reference_keeps_correlations_and_fills_valleys():
    random = np.random.default_rng(0)
    table = correlated_normal(random, 600, 5)
    table[:, 2:4] = table[:, 2:4] > [0.0, 0.5]
    table[:, 4] = random.normal(size=600) + 8 * (np.arange(600) % 2)
    drawn = reference_rows(table, np.arange(5), np.isin(np.arange(5), [2, 3]), random)
    assert np.corrcoef(drawn.T) == pytest.approx(np.corrcoef(table.T), abs=0.05)
    assert set(drawn[:, 3]) == {0, 1}
    in_valley = [(np.abs(values[:, 4] - 4) < 1).mean() for values in (table, drawn)]
    assert in_valley[0] < 0.01 < 0.08 < in_valley[1]


def test_a_soft_windows_rate_is_as_precise_as_its_exposure_says():
    random = np.random.default_rng(0)
    windows = Windows(np.array([[0, 0.5, 1]]), np.array([[0.6, 0.2, 0.2]]), np.array([[0.1]]))
    draws = (random.uniform(-1, 2, (1, random.poisson(300))) for _ in range(2000))
    rates = np.array([windows.rates(positions, positions < 2) for positions in draws])
    assert rates.mean(axis=0) == pytest.approx(100, rel=0.02)
    assert 100 / rates.var(axis=0) == pytest.approx(windows.exposures(), rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_clusters_lead_a_curve_only_if_the_rows_came_from_them(seed):
    random = np.random.default_rng(seed)
    along, noise = wave(random, 300), 0.2 * random.normal(size=(300, 2))
    halves = (along[:, 0] > 1.5).astype(int)
    centres = np.array([along[halves == half].mean(axis=0) for half in (0, 1)])
    assert Curves(along + noise).lead([halves]) < -10
    assert Curves(centres[halves] + noise).lead([halves]) > 10


def test_a_curves_lead_ignores_units_and_rotation():
    random = np.random.default_rng(0)
    points = np.column_stack([wave(random, 80), np.zeros(80)]) + 0.3 * random.normal(size=(80, 3))
    halves, turn = [(points[:, 0] > 1.5).astype(int)], np.linalg.qr(random.normal(size=(3, 3)))[0]
    moved = Curves(50 * points @ turn + 7).lead(halves)
    assert moved == pytest.approx(Curves(points).lead(halves), abs=0.05)


def test_rows_that_a_clustering_has_not_seen_do_not_avoid_its_cut():
    near_cut = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        consensus = Resamples(random.normal(size=(40, 8)), np.zeros((8, 8)), random).consensus(2)
        near_cut.append(np.histogram(consensus.positions(0, 1), [0, 0.25, 0.75, 1])[0])
    low, middle, high = np.sum(near_cut, axis=0)
    assert middle > 0.85 * (low + high)


@pytest.mark.parametrize("seed", range(5))
def test_the_stored_scaling_gives_the_cells_that_were_clustered(seed):
    random = np.random.default_rng(seed)
    table = three_subclasses(random, 80, 6, 6)
    table[:, 0], table[:, 1] = np.exp(table[:, 0]), table[:, 1] > 0
    table[:, 2], table[0, 3] = 1e9 + table[:, 2].round(), 1e5
    table[:, 4] *= 10.0 ** random.integers(-200, 200)
    embedding = embed(table, np.arange(6))
    assert embedding.scaling.apply(table) == pytest.approx(embedding.cells, abs=1e-9)


def test_many_small_sites_explain_nothing_by_chance():
    random = np.random.default_rng(0)
    values, sites = random.normal(size=(600, 1)), np.arange(600) // 3
    assert share_explained(values, sites) < 0.1
    values += random.normal(size=(200, 1))[sites]
    assert share_explained(values, sites) == pytest.approx(0.5, abs=0.1)
