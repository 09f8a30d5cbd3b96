"""Random points near the training rows, none of which gives a row away."""

import numpy as np

from evoforest.arrays import Floats, Ints
from evoforest.models.background import FEWEST_AVERAGED
from evoforest.tables.dataset import Dataset

MOST_LANDMARKS = 800
PER_ROW = 2
JITTER = 1.0


def draw_landmarks(data: Dataset, rng: np.random.Generator) -> Floats:
    """Means of disjoint sets of five or more similar groups, each copied with Gaussian noise.

    The noise has the sets' pooled covariance, so it says nothing about any one of them.
    """
    points = np.zeros((data.n_groups, data.matrix.shape[1]))
    np.add.at(points, data.groups, data.matrix / np.bincount(data.groups)[data.groups, None])
    sets = _similar_sets(points)
    centres = np.array([points[members].mean(axis=0) for members in sets])
    residuals = data.matrix.copy()
    set_of = np.empty(data.n_groups, np.int64)
    set_of[np.concatenate(sets)] = np.repeat(np.arange(len(sets)), [len(s) for s in sets])
    residuals -= centres[set_of[data.groups]]
    values, vectors = np.linalg.eigh(residuals.T @ residuals / data.n_rows)
    count = max(min(MOST_LANDMARKS, PER_ROW * data.n_rows) - len(centres), 0)
    noise = rng.normal(size=(count, len(values))) * np.sqrt(values.clip(0)) @ vectors.T
    return np.vstack([centres, np.resize(centres, noise.shape) + JITTER * noise])


def _similar_sets(points: Floats) -> list[Ints]:
    """Repeatedly set aside the outermost point with its nearest neighbours (microaggregation)."""
    norms = np.einsum("ij,ij->i", points, points)
    taken = np.zeros(len(points))
    sets: list[Ints] = []
    for outermost in np.argsort(-norms, kind="stable").tolist():
        if len(points) - FEWEST_AVERAGED * len(sets) < 2 * FEWEST_AVERAGED:
            break
        if not taken[outermost]:
            distances = norms - 2 * (points @ points[outermost]) + taken
            sets.append(np.argpartition(distances, FEWEST_AVERAGED)[:FEWEST_AVERAGED])
            taken[sets[-1]] = np.inf
    return [*sets, np.flatnonzero(taken == 0)]
