from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from small_data import dataset

from evoforest.learners.calibration import calibrate, calibrated
from evoforest.models.steps import Softmax


def known_truth(n_rows=6000):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(n_rows, 3)) + np.array([1.0, 0.0, -1.0])
    return logits, dataset(logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1))


def test_it_recovers_the_true_probabilities():
    logits, data = known_truth()
    distorted = 3 * logits + np.array([0.0, 2.0, -1.0])
    found = calibrated(calibrate(distorted, data)).apply(distorted)
    assert abs(found - Softmax().apply(logits)).mean() < 0.01


def test_it_undoes_class_weights_but_keeps_row_weights():
    logits, data = known_truth(600)
    factors = np.array([1.0, 3.0, 10.0])
    tilted = logits + np.log(factors)

    def mean_probabilities(data):
        found = calibrated(calibrate(tilted, data)).apply(tilted)
        return np.average(found, axis=0, weights=data.weights)

    shares = np.bincount(data.labels) / 600
    assert_allclose(mean_probabilities(replace(data, class_weights=factors)), shares, atol=0.005)
    weighted = mean_probabilities(replace(data, weights=factors[data.labels]))
    assert_allclose(weighted, shares * factors / (shares @ factors), atol=0.01)


def test_scores_that_run_against_the_outcome_give_the_base_rates():
    logits, data = known_truth()
    found = calibrated(calibrate(-logits, data)).apply(-logits)
    assert abs(found - np.bincount(data.labels) / 6000).max() < 0.01
