from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import skew
from small_data import dataset, noisy

from evoforest.learners.features import normalised, screened, with_curves


def test_a_skewed_measurement_is_bent_and_a_normal_one_is_not():
    normal = np.random.default_rng(0).normal(size=(500, 2))
    matrix = np.column_stack([np.exp(normal[:, 0]), 100 + 7 * normal[:, 1]])
    result = normalised(dataset(matrix, np.arange(500) % 2)).data.matrix
    assert skew(matrix[:, 0]) > 2 > 0.6 > abs(skew(result[:, 0]))
    assert np.corrcoef(result[:, 1], matrix[:, 1])[0, 1] > 0.9999
    assert_allclose(result.mean(axis=0), 0, atol=1e-9)
    assert_allclose(result.std(axis=0), 1)


def test_a_rare_level_is_not_blown_up():
    rare = (np.arange(200) < 3).astype(float)
    result = normalised(dataset(rare[:, None], np.arange(200) % 2)).data.matrix
    assert_allclose(np.ptp(result), 1)


def test_columns_with_the_same_gaps_share_one_flag():
    data = noisy()
    data.matrix[:10, :2] = np.nan
    step, result = normalised(data)
    assert_array_equal(result.matrix[:, 4:].T, [np.arange(120) < 10])
    assert_array_equal(step.apply(data.matrix), result.matrix)
    assert np.isfinite(result.matrix).all()


def test_normalising_reads_no_label():
    data = noisy()
    shuffled = replace(data, labels=np.random.default_rng(0).permutation(data.labels))
    assert_array_equal(normalised(data).data.matrix, normalised(shuffled).data.matrix)


def test_curves_belong_to_their_column_and_skip_indicators():
    data = noisy()
    data.matrix[:, 1] = data.labels
    step, curved = with_curves(data)
    assert np.bincount(curved.column_of).tolist() == [6, 1, 6, 6]
    assert_array_equal(step.apply(data.matrix), curved.matrix)


def test_screening_keeps_the_columns_that_tell():
    data = noisy()
    step, kept = screened(data, 2)
    assert_array_equal(kept.matrix, data.matrix[:, :2])
    assert_array_equal(step.apply(data.matrix), kept.matrix)
