import pickle

import numpy as np
from numpy import nan
from small_data import dataset, noisy

from evoforest.learners.decomposition import Decomposer, unit_scaling


def scaled(matrix, **options):
    data = dataset(matrix, [0] * len(matrix), **options)
    return unit_scaling(data).apply(data.matrix).tolist()


def test_eq_9_maps_the_training_range_to_the_unit_interval():
    scaling = unit_scaling(dataset([[10, 7], [20, 7], [50, 7]], [0, 0, 1]))
    rows = np.array([[10.0, 7], [20, 7], [50, 7], [90, 8]])
    assert scaling.apply(rows).tolist() == [[0, 0], [0.25, 0], [1, 0], [2, 1]]


def test_a_gap_gets_the_median_or_the_commonest_level():
    assert scaled([[0], [1], [3], [8], [nan]])[-1] == [2 / 8]
    levels = np.eye(3)[[0, 0, 1, 1, 1, 2, 2]].tolist()
    assert scaled([*levels, [nan] * 3], column_of=[0, 0, 0])[-1] == [0, 1, 0]
    assert scaled([[nan], [nan]]) == [[0], [0]]


def test_a_range_beyond_the_largest_float_stays_finite():
    assert np.isfinite(scaled([[-1.7e308], [0], [1.7e308]])).all()


def test_each_class_is_clustered_on_its_own():
    data = dataset([[0], [0.1], [9], [0], [9], [9.1]], [0, 0, 0, 1, 1, 1])
    subclasses = Decomposer(data, 0).split([2, 2])
    assert subclasses.labels.tolist() == [0, 0, 1, 3, 2, 2]
    assert subclasses.class_of.tolist() == [0, 0, 1, 1]
    assert subclasses.within_class.tolist() == [0, 0, 1, 1, 0, 0]
    assert Decomposer(data, 0).split([1, 2]).labels.tolist() == [0, 0, 0, 2, 1, 1]


def test_units_do_not_matter():
    data = noisy()
    stretched = dataset(data.matrix * [1, 1024, 1, 1], data.labels)
    first, second = (Decomposer(each, 0).split([3, 4]).labels for each in (data, stretched))
    assert (first == second).all()


def test_a_count_never_exceeds_the_distinct_rows_and_an_absent_class_keeps_its_place():
    decomposer = Decomposer(dataset([[1], [1], [1], [2], [3], [3]], [0, 0, 0, 2, 2, 2]), 0)
    assert decomposer.most_subclasses(10).tolist() == [1, 1, 2]
    assert decomposer.split([5, 5, 5]).class_of.tolist() == [0, 1, 2, 2]


def test_earlier_calls_change_neither_the_clusters_nor_the_pickle():
    used, fresh = Decomposer(noisy(), 0), Decomposer(noisy(), 0)
    before = pickle.dumps(used)
    used.split([4, 2])
    assert pickle.dumps(used) == before
    assert (used.split([3, 2]).labels == fresh.split([3, 2]).labels).all()
