"""Regularised discriminant analysis, with a Student t density per class."""

import numpy as np
from scipy.linalg import solve_triangular

from evoforest.arrays import Floats
from evoforest.learners.calibration import as_scores
from evoforest.models.steps import Chain, Concat, Elementwise, Linear, Softmax, Step
from evoforest.tables.dataset import SMALLEST_GROUP, Dataset

_RIDGE = 0.01


def fit_discriminant(data: Dataset, *, pooling: float, independence: float) -> Step:
    """Map rows to one score per class.

    `pooling` draws each class's covariance towards the common one, and `independence` draws that
    towards its diagonal. Both fade as rows outnumber columns.
    """
    n_rows, width = data.matrix.shape
    weights = data.training_weights / data.training_weights.mean()
    means, scatters, sizes = zip(
        *(_moments(data, weights * (data.labels == label)) for label in range(data.n_classes)),
        strict=True,
    )
    common = np.sum(scatters, axis=0) / max(sum(sizes), 1.0)
    share = independence * width / (independence * width + n_rows)
    common = (1 - share) * common + share * np.diag(common.diagonal())
    borrowed, freedom = pooling * (20 + width), 10 + width
    offsets = np.log(np.bincount(data.labels, weights, data.n_classes) + 0.1)
    densities = []
    for mean, scatter, size, offset in zip(means, scatters, sizes, offsets, strict=True):
        covariance = (scatter + borrowed * common) / (size + borrowed) + _RIDGE * np.eye(width)
        whitening = solve_triangular(np.linalg.cholesky(covariance), np.eye(width), lower=True).T
        offset += np.log(whitening.diagonal()).sum()
        log_density = (
            Linear(whitening, -mean @ whitening),
            Elementwise("square"),
            Linear(np.full((width, 1), 1 / freedom), np.ones(1)),
            Elementwise("log"),
            Linear(np.full((1, 1), -(freedom + width) / 2), np.array([offset])),
        )
        densities.append(Chain(log_density))
    return Chain((Concat(tuple(densities)), Softmax(), *as_scores(data.n_classes)))


def _moments(data: Dataset, weights: Floats) -> tuple[Floats, Floats, float]:
    """A class's mean, scatter and weight; nothing for one so small that they would reveal rows."""
    rows = np.flatnonzero(weights)
    if len(np.unique(data.groups[rows])) < SMALLEST_GROUP:
        rows = rows[:0]
    points, weights = data.matrix[rows], weights[rows]
    mean = weights @ points / (weights.sum() + 0.5)
    return mean, (weights * (points - mean).T) @ (points - mean), float(weights.sum())
