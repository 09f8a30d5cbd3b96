"""Whether two clusters are really stretches of one thin line.

A line may wind or branch too much for a curve to be fitted to it. Its rows still betray themselves
by filling their plane far less evenly than normal clusters would.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import digamma

from evoforest.arrays import Bools, Floats

_NEIGHBOUR = 3
_FLAT = (0.6, 0.8)
"""The share of the variance within clusters that lies in one plane, from a cloud's to a line's."""


class Bend(NamedTuple):
    unevenness: float
    """How far the rows' entropy is below that of two normal clusters, in nats."""
    thinness: float
    """From 0 for a cloud to 1 for a line with little noise around it."""
    n_rows: int

    @property
    def allowance(self) -> float:
        """The density that such a line could leave between the clusters, as simulated curves do."""
        excess = self.thinness * self.unevenness - 0.1 - 0.8 / np.sqrt(self.n_rows)
        return float(np.clip(np.exp(-7 * excess), 0.15, 1))


def pooled_bend(bends: Sequence[Bend], most_rows: int) -> Bend:
    if not bends:
        return Bend(0.0, 0.0, most_rows)
    unevenness, thinness, n_rows = np.array(bends).T
    return Bend(unevenness.mean(), thinness.mean(), min(int(n_rows.sum()), most_rows))


def measure_bend(points: Floats, in_second: Bools) -> Bend:
    """The entropy is Kozachenko and Leonenko's estimate, from the distances to near neighbours."""
    n_rows, sides = len(points), in_second.astype(np.int64)
    sizes = np.bincount(sides)
    within = points - (np.eye(2)[sides].T @ points / sizes[:, np.newaxis])[sides]
    spreads = np.linalg.eigvalsh(within.T @ within) + 1e-12
    thinness = float(np.interp(spreads[-2:].sum() / spreads.sum(), _FLAT, (0, 1)))
    if points.shape[1] < 2:
        return Bend(0.0, thinness, n_rows)
    axes = np.linalg.eigh(np.cov(points.T))[1][:, -2:]
    covariance = axes.T @ within.T @ within @ axes / (n_rows - 2) + 1e-9 * np.eye(2)
    whitening = axes @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    plane, within = points @ whitening, within @ whitening
    variances = np.bincount(sides, np.square(within).mean(axis=1)) / (sizes - 1) + 1e-6
    if_normal = sizes @ np.log(2 * np.pi * np.e * variances * n_rows / sizes) / n_rows
    squares = np.partition(cdist(plane, plane, "sqeuclidean"), _NEIGHBOUR, axis=1)[:, _NEIGHBOUR]
    entropy = digamma(n_rows) - digamma(_NEIGHBOUR) + np.log(np.pi * squares + 1e-6).mean()
    return Bend(float(if_normal - entropy), thinness, n_rows)
