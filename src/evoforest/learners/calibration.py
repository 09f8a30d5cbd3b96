"""Turn a learner's scores into probabilities that match held-out outcomes."""

import numpy as np
from scipy.optimize import minimize

from evoforest.arrays import Floats
from evoforest.models.steps import Chain, Elementwise, Rescale, Softmax, Step
from evoforest.tables.dataset import Dataset

_PRIOR_PRECISION = 5.0
_SLOPES = (1e-3, 1e2)
"""Scores that run against the outcome are noise, so the slope stays positive."""
_LEAST_PROBABILITY = 1e-3
"""A density, a tree or a vote can be certain and wrong, which no slope would repair."""


def calibrate(scores: Floats, data: Dataset) -> Floats:
    """The slope, then a shift per class, under which the scores' softmax has least log loss.

    A prior keeps the scores as they are until the rows say otherwise. Class weights don't count
    in the loss, so the shifts undo them.
    """
    n_classes = data.n_classes
    weights = data.weights / data.weights.mean()
    counts = np.bincount(data.labels, weights, n_classes)
    # The slope turns about the base rates, so that it does not drag the shifts along.
    base = np.log((counts + 0.5) / data.n_rows)
    by_class = np.ascontiguousarray((scores - base).T)
    observed = np.append(weights @ by_class[data.labels, np.arange(data.n_rows)], counts)
    prior = np.append(1.0, base)
    precision = np.full(1 + n_classes, _PRIOR_PRECISION)
    if np.ptp(data.class_weights):
        precision[1:] /= 100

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
    found = minimize(loss_and_gradient, prior, jac=True, bounds=bounds, options={"ftol": 1e-5}).x
    return np.append(found[0], found[1:] - found[0] * base)


def calibrated(calibration: Floats) -> Step:
    """The step from scores to probabilities."""
    slope, centre = calibration[0], -calibration[1:] / calibration[0]
    return Chain((Rescale(centre, centre, np.full(len(centre), 1 / slope)), Softmax()))


def as_scores(n_classes: int) -> tuple[Step, Step]:
    """The steps from a model's own probabilities to scores that can be calibrated."""
    floor = np.full(n_classes, _LEAST_PROBABILITY)
    return Rescale(floor, -floor, np.ones(n_classes)), Elementwise("log")
