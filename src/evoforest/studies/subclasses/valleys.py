"""Whether rows thin out between neighbouring clusters.

Rows are counted in three windows along the line between two centres: one on each cluster and one
between. A continuum, however it is cut, is no thinner in the middle window.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from evoforest.arrays import Bools, Floats, Ints
from evoforest.studies.subclasses.bends import measure_bend, pooled_bend
from evoforest.studies.subclasses.curves import Curves
from evoforest.studies.subclasses.embedding import MOST_LUMPY_COLUMNS, Embedding
from evoforest.studies.subclasses.mixture import Mixture
from evoforest.studies.subclasses.reference import reference_rows
from evoforest.studies.subclasses.windows import Windows, density, evidence, place_windows

_TUBE = 0.35
"""Rows of other clusters count if they are this near the line, as a share of its length."""
_DEEP = 0.2
"""The density that a curve can leave between its turns. A wide gap is lower."""
_LEAD_PER_FOLD = 5.0
"""For each shortfall of this much in their lead over a curve, valleys must be e times as deep."""
_LEAD_OF_A_GROUP = -10.0
"""Once there are surely kinds, only a curve that fits far better keeps neighbours together."""
_LEAST_RELIANCE = 0.25


class Valleys(NamedTuple):
    """One entry for each two neighbouring clusters."""

    pairs: Ints
    windows: Windows
    rates: Floats
    allowed: Floats
    """The density that a continuum could leave there."""

    @property
    def densities(self) -> Floats:
        """Between the clusters, as a share of the density at their centres."""
        return density(self.rates)

    @property
    def evidence(self) -> Floats:
        """In standard errors, how far each density is below the allowed one."""
        return evidence(self.rates, self.windows.exposures(), self.allowed)


def neighbours(mixture: Mixture) -> Ints:
    """Gabriel's pairs: no third centre lies well within the sphere that has the two as poles."""
    squares = cdist(mixture.centres, mixture.centres, "sqeuclidean")
    detours = (squares[:, np.newaxis] + squares).min(axis=2)
    return np.argwhere(np.triu(detours >= 0.85 * squares, 1))


def connected(links: Ints, n_clusters: int) -> Ints:
    """A number per cluster, shared by those that a chain of links joins."""
    numbers = np.arange(n_clusters)
    for first, second in links:
        numbers[numbers == numbers[second]] = numbers[first]
    return np.unique(numbers, return_inverse=True)[1]


class Landscape:
    """One class's points, in which the valleys of any clustering can be measured."""

    def __init__(self, embedding: Embedding, column_of: Ints, random: np.random.Generator) -> None:
        self._embedding, self._column_of, self._random = embedding, column_of, random

    def valleys(self, clusters: Ints, mixture: Mixture, pairs: Ints, positions: Floats) -> Valleys:
        """Against an even continuum. `positions` are pairs by rows; an outlier's cluster is -1."""
        sides = clusters == pairs.T[..., np.newaxis]
        start, end = (positions * sides).sum(axis=2, keepdims=True) / sides.sum(2, keepdims=True)
        # Where unseen rows of the two clusters do not even lie in order, there is no valley.
        in_order = end - start > 1e-6
        positions = (positions - start) / np.where(in_order, end - start, 1.0)
        blurs = mixture.blurs(self._embedding.blur)[*pairs.T]
        windows = place_windows(positions, sides, blurs)
        counted = _near_pairs(self._embedding.points, clusters, mixture, pairs)
        rates = np.where(in_order, windows.rates(positions, counted), 1.0)
        return Valleys(pairs, windows, rates, np.ones(len(pairs)))

    def lead(self, clusterings: Sequence[Ints]) -> float:
        """How much better than any curve the best of these explains the whole class."""
        return Curves(self._blurred).lead(clusterings)

    def against_any_continuum(
        self, valleys: Valleys, clusters: Ints, mixture: Mixture, lead: float
    ) -> Valleys:
        """Bent continuums, and those seen through lumpy columns, leave valleys of their own."""
        allowed = np.minimum(
            self._curve_densities(valleys, clusters, lead), self._line_densities(valleys, clusters)
        )
        relies = self._reliance_on_lumpy_columns(valleys.pairs, mixture) >= _LEAST_RELIANCE
        if relies.any() and len(self._embedding.columns) <= MOST_LUMPY_COLUMNS:
            lumpy = self._reference_densities(valleys, mixture)
            allowed[relies] = np.minimum(allowed, lumpy)[relies]
        return valleys._replace(allowed=allowed)

    def _curve_densities(self, valleys: Valleys, clusters: Ints, lead: float) -> Floats:
        """The better a curve fits, the deeper the valleys that it might have left."""
        pairs, count = valleys.pairs, clusters.max() + 1
        surplus = np.full(len(pairs), lead - _needed_lead(len(clusters), count))
        # Beside a kind that stands apart, the clusters that touch may still be one curve.
        group_of = connected(pairs[valleys.densities > _DEEP], count)
        for group in np.flatnonzero(np.bincount(group_of) > 1) if group_of.any() else ():
            rows = (group_of[clusters] == group) & (clusters >= 0)
            own = Curves(self._blurred[rows]).lead_in_plane([clusters[rows]])
            inside = (group_of[pairs] == group).all(axis=1)
            surplus[inside] = np.minimum(surplus[inside], own - _LEAD_OF_A_GROUP)
        return np.exp(np.minimum(surplus, 0) / _LEAD_PER_FOLD).clip(_DEEP)

    def _line_densities(self, valleys: Valleys, clusters: Ints) -> Floats:
        bends = []
        for first, second in valleys.pairs:
            pair = (clusters == first) | (clusters == second)
            bends.append(measure_bend(self._blurred[pair], clusters[pair] == second))
        # Few rows hide a bend, so all the pairs that touch are also judged together.
        touching = [bends[at] for at in np.flatnonzero(valleys.densities > _DEEP)]
        shared = pooled_bend(touching, len(clusters))
        return np.minimum([bend.allowance for bend in bends], shared.allowance)

    def _reliance_on_lumpy_columns(self, pairs: Ints, mixture: Mixture) -> Floats:
        """For each pair, their share of the distance between its centres."""
        axes, (first, second) = self._embedding.axes, pairs.T
        lines, directions = ((array[second] - array[first]) @ axes.T for array in mixture[:2])
        parts = np.abs(lines * directions) + 1e-300
        return parts @ self._embedding.lumpy / parts.sum(axis=1)

    def _reference_densities(self, valleys: Valleys, mixture: Mixture) -> Floats:
        first, second = valleys.pairs.T
        nearness, squares = mixture.nearness(self._reference), mixture.squared_separations()
        positions = 0.5 + (nearness[second] - nearness[first]) / squares[first, second, np.newaxis]
        counted = _near_pairs(self._reference, nearness.argmax(axis=0), mixture, valleys.pairs)
        return density(valleys.windows.rates(positions, counted))

    @cached_property
    def _blurred(self) -> Floats:
        points, blur = self._embedding.points, self._embedding.blur
        values, vectors = np.linalg.eigh(blur)
        root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
        return points + self._random.standard_normal(points.shape) @ root

    @cached_property
    def _reference(self) -> Floats:
        embedding = self._embedding
        column_of = self._column_of[embedding.columns]
        rows = reference_rows(embedding.cells, column_of, embedding.lumpy, self._random)
        return rows @ embedding.axes


def _needed_lead(n_rows: int, count: int) -> float:
    """Set by simulation. A curve passes for clusters most easily with few rows and one valley."""
    return 540 / max((n_rows - 15) * (count - 1), 42) - 4


def _near_pairs(points: Floats, clusters: Ints, mixture: Mixture, pairs: Ints) -> Bools:
    """Each pair's own rows, and others between them: a sheet's cells narrow where they meet."""
    centres, (first, second) = mixture.centres, pairs.T
    span = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)[2][: len(centres) - 1]
    centres = centres @ span.T
    squares = cdist(centres, points @ span.T, "sqeuclidean")
    lengths = np.square(centres[second] - centres[first]).sum(axis=1, keepdims=True) + 1e-12
    from_middle = (squares[first] - squares[second]) / (2 * lengths)
    off_line = squares[first] / lengths - np.square(0.5 + from_middle)
    in_tube = (off_line < _TUBE**2) & (np.abs(from_middle) < _TUBE)
    return (clusters == pairs.T[..., np.newaxis]).any(axis=0) | in_tube
