"""How much each column should count in the distance between two rows."""

import numpy as np

from evoforest.arrays import Floats, Ints
from evoforest.tables.design.repeats.neighbours import nearest_in_blocks, nearest_to
from evoforest.tables.design.repeats.space import spread_over

_PROBES, _NEIGHBOURS = 256, 32
_SEARCHES, _STEPS = 3, 3


def by_steadiness(points: Floats) -> Floats:
    """A weight per column, high for those that change little from a row to its nearest."""
    rows, weights = spread_over(len(points), _PROBES), np.ones(points.shape[1])
    n_blocks = 1 + len(rows) * len(points) // 2**21
    for _ in range(3):
        partners = nearest_in_blocks(np.rint(points * weights), rows, 1, n_blocks)[0][:, 0]
        change = ((points[rows] - points[partners]) ** 2).mean(axis=0) / (
            2 * points.var(axis=0) + 1
        )
        weights = np.sqrt(np.clip(1 - change, 0.05, 1) / (change + 0.03))
    return weights


def by_labels(points: Floats, labels: Ints) -> Floats:
    """Weights under which near rows share their label (neighbourhood components analysis).

    Each weight moves by its gradient over that gradient's standard error, so noise moves little.
    """
    rows = spread_over(len(points), _PROBES)
    scale = 1024 / (points.std(axis=0) + 1)
    units, squared = (points * scale / 1024).astype(np.float32), np.ones(len(scale), np.float32)
    for _ in range(_SEARCHES):
        weighted = np.rint(points * (scale * np.sqrt(squared)))
        others = nearest_to(weighted, rows, min(_NEIGHBOURS, len(points) // 2))[0]
        squares, same = (
            (units[others] - units[rows, None]) ** 2,
            labels[others] == labels[rows, None],
        )
        for _ in range(_STEPS):
            distances = squares @ squared
            distances -= distances.min(axis=1, keepdims=True)
            shares = np.exp(-2 * distances / (np.sort(distances, axis=1)[:, 5:6] + 1e-3))
            shares /= shares.sum(axis=1, keepdims=True)
            pull = shares * (same - (shares * same).sum(axis=1, keepdims=True))
            slopes = (pull[:, None, :] @ squares)[:, 0]
            errors = slopes.sum(axis=0) / np.sqrt((slopes**2).sum(axis=0) + 1e-9)
            squared *= np.exp(-0.2 * errors.clip(-3.5, 3.5))
            squared /= squared.mean()
    return np.asarray(scale * np.sqrt(squared))
