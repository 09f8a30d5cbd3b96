"""Turn a learner's scores into probabilities that match held-out outcomes."""

import numpy as np
from scipy.optimize import minimize

from evoforest.arrays import Floats
from evoforest.models.steps import Chain, Rescale, Softmax, Step
from evoforest.tables.dataset import Dataset

SLOPE_PRECISION = 1.0
SHIFT_PRECISION = 1.0
_SLOPES = (1e-3, 1e2)
"""Scores that run against the outcome are noise, so the slope stays positive."""


def calibrate(scores: Floats, data: Dataset) -> Floats:
    """The slope, then a shift per class, under which the scores' softmax has least log loss.

    A prior holds them near 1 and 0. Class weights don't count in the loss, so shifts undo them.
    """
    n_classes = data.n_classes
    weights = data.weights / data.weights.mean()
    by_class = np.ascontiguousarray(scores.T)
    true_score = weights @ scores[np.arange(data.n_rows), data.labels]
    observed = np.append(true_score, np.bincount(data.labels, weights, n_classes))
    prior = np.append(1.0, np.zeros(n_classes))
    firmness = SHIFT_PRECISION / (100 if np.ptp(data.class_weights) else 1)
    precision = np.append(SLOPE_PRECISION, np.full(n_classes, firmness))

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        logits = point[0] * by_class + point[1:, None]
        top = logits.max(axis=0)
        odds = np.exp(logits - top)
        total = odds.sum(axis=0)
        odds *= weights / total
        expected = np.append(np.vdot(odds, by_class), odds.sum(axis=1))
        pull = precision * (point - prior)
        loss = weights @ (top + np.log(total)) - observed @ point + pull @ (point - prior) / 2
        return loss, expected - observed + pull

    bounds = [_SLOPES] + [(None, None)] * n_classes
    return minimize(loss_and_gradient, prior, jac=True, bounds=bounds, options={"ftol": 1e-5}).x


def calibrated(calibration: Floats) -> Step:
    """The step from scores to probabilities."""
    slope, centre = calibration[0], -calibration[1:] / calibration[0]
    return Chain((Rescale(centre, centre, np.full(len(centre), 1 / slope)), Softmax()))
