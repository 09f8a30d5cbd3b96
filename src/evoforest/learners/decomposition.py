"""Class decomposition: k-means within each class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evoforest.arrays import Floats, Ints
from evoforest.learners.kmeans import kmeans
from evoforest.models.steps import Rescale
from evoforest.tables.dataset import Dataset


class Subclasses(NamedTuple):
    """Each row's subclass, and each subclass's class. A class's subclasses are adjacent."""

    labels: Ints
    class_of: Ints

    @property
    def within_class(self) -> Ints:
        """Each row's subclass counted within its class, from 0 for the largest."""
        return self.labels - np.searchsorted(self.class_of, self.class_of)[self.labels]

    def as_classes(self, data: Dataset) -> Dataset:
        """The same rows, labelled by subclass."""
        return replace(data, labels=self.labels, class_weights=data.class_weights[self.class_of])


class Decomposer:
    """Splits the classes of one data set, clustering once per class and count.

    Threads may share it: two that race compute the same clusters.
    """

    def __init__(self, dataset: Dataset, seed: int) -> None:
        points = unit_scaling(dataset).apply(dataset.matrix)
        self._rows = [np.flatnonzero(dataset.labels == c) for c in range(dataset.n_classes)]
        self._points = [points[rows] for rows in self._rows]
        self._weights = dataset.weights
        self._seed = seed
        self._clusters: dict[tuple[int, int], Ints] = {}

    def __getstate__(self) -> dict[str, object]:
        # A cluster recognises data that it already has by its pickle, so that must not change.
        return vars(self) | {"_clusters": {}}

    def split(self, counts: Sequence[int] | Ints) -> Subclasses:
        """Split class `c` into `counts[c]` subclasses, or as many as it has distinct rows.

        A class without rows keeps one empty subclass.
        """
        labels = np.empty(len(self._weights), dtype=np.int64)
        class_of: list[int] = []
        for label, (rows, count) in enumerate(zip(self._rows, counts, strict=True)):
            clusters = self._cluster(label, int(count))
            labels[rows] = len(class_of) + clusters
            class_of += [label] * (int(clusters.max(initial=0)) + 1)
        return Subclasses(labels, np.array(class_of, dtype=np.int64))

    def most_subclasses(self, limit: int) -> Ints:
        """For each class, `limit` or its number of distinct rows if that is smaller; at least 1."""
        return np.array([max(1, _distinct_rows(points, limit)) for points in self._points])

    def _cluster(self, label: int, count: int) -> Ints:
        rows = self._rows[label]
        if count == 1 or len(rows) < 2:
            return np.zeros(len(rows), dtype=np.int64)
        if (label, count) not in self._clusters:
            rng = np.random.default_rng([self._seed, label, count])
            self._clusters[label, count] = kmeans(
                self._points[label], self._weights[rows], min(count, len(rows)), rng
            )
        return self._clusters[label, count]


def unit_scaling(dataset: Dataset) -> Rescale:
    """Fill gaps with the median or the commonest level, then scale to [0, 1] (RFGA's Eq. 9)."""
    matrix = dataset.matrix
    ordered = np.sort(matrix, axis=0)  # Gaps sort last.
    last = np.maximum((~np.isnan(matrix)).sum(axis=0) - 1, 0)
    places = np.stack([0 * last, last // 2, (last + 1) // 2, last])
    low, below, above, high = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
    fill = below / 2 + above / 2
    for feature in np.flatnonzero(np.bincount(dataset.column_of) > 1):
        levels = np.flatnonzero(dataset.column_of == feature)
        fill[levels] = levels == levels[np.nansum(matrix[:, levels], axis=0).argmax()]
    with np.errstate(over="ignore"):
        return Rescale(fill, low, np.where(high > low, np.nan_to_num(high - low), 1.0))


def _distinct_rows(points: Floats, limit: int) -> int:
    seen: set[bytes] = set()
    for point in points:
        seen.add((point + 0.0).tobytes())  # Adding zero turns -0.0 into 0.0.
        if len(seen) == limit:
            break
    return len(seen)
