"""Rows as points, so that they can be called near or far whatever their columns' units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evoforest.arrays import Array, Bools, Floats, Ints
from evoforest.tables.columns.schema import Schema

SAMPLE_ROWS = 2048
_MOST_COLUMNS = 96
_KEY_CELLS = 100_000
_GRID = 1024
"""Coordinates are whole numbers, whose sums no order of columns or number of threads can change."""


@dataclass(frozen=True, eq=False)
class Space:
    """One value per row and feature, and what a sample of the rows shows of each feature."""

    values: Floats
    """A level is a number here. Missing is NaN."""
    labels: Ints
    features: Ints
    """Each column's index in the schema."""
    nominal: Bools
    ordered: Floats
    """A row per column: the sampled values, ascending, with NaN last."""

    @classmethod
    def of(cls, schema: Schema, matrix: Floats, labels: Ints) -> "Space":
        values = feature_values(schema, matrix)
        features = np.arange(values.shape[1])
        if len(features) > _MOST_COLUMNS:
            features = np.sort(
                np.argpartition(
                    _content_keys(
                        values[spread_over(len(values), 24 + _KEY_CELLS // len(features))]
                    ),
                    _MOST_COLUMNS,
                )[:_MOST_COLUMNS]
            )
            values = values[:, features]
        nominal = np.array([bool(schema.features[at].levels) for at in features], dtype=bool)
        return cls(values, labels, features, nominal, _ordered(values))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints | Bools) -> "Space":
        return replace(self, values=self.values[rows], labels=self.labels[rows])

    def on_its_own(self, rows: Ints) -> "Space":
        """Some rows, with their own sample."""
        values = self.values[rows]
        return Space(values, self.labels[rows], self.features, self.nominal, _ordered(values))

    def only(self, columns: Ints | Bools) -> "Space":
        if np.array_equal(self.features[columns], self.features):
            return self
        return Space(
            self.values[:, columns],
            self.labels,
            self.features[columns],
            self.nominal[columns],
            self.ordered[columns],
        )

    def beside(self, numbers: Floats) -> "Space":
        """With further columns, which are no features."""
        if numbers.shape[1] == 0:
            return self
        return Space(
            np.hstack([self.values, numbers]),
            self.labels,
            np.r_[self.features, -1 - np.arange(numbers.shape[1])],
            np.r_[self.nominal, np.zeros(numbers.shape[1], dtype=bool)],
            np.vstack([self.ordered, _ordered(numbers)]),
        )

    @cached_property
    def gaps(self) -> Floats:
        return np.diff(self.ordered, axis=1)

    @cached_property
    def n_distinct(self) -> Ints:
        return (self.gaps > 0).sum(axis=1) + 1

    @cached_property
    def tie_share(self) -> Floats:
        """How often two of the sampled rows have the same value."""
        n_rows = self.ordered.shape[1]
        places = np.arange(1, n_rows)
        run_starts = np.maximum.accumulate(np.where(self.gaps == 0, 0, places), axis=1)
        return (places - run_starts).sum(axis=1) / max(n_rows * (n_rows - 1) / 2, 1)

    @cached_property
    def whole(self) -> Bools:
        return np.asarray(~(self.ordered > np.floor(self.ordered)).any(axis=1))

    @cached_property
    def measured(self) -> Bools:
        """The columns whose values are many, and seldom the same."""
        return ~self.nominal & (self.n_distinct > 12) & (self.tie_share < 0.1)

    def by_variety(self, columns: Ints) -> Ints:
        """These columns, with the fewest ties first."""
        return columns[np.lexsort((self.arbitrary_keys[columns], self.tie_share[columns]))]

    @cached_property
    def arbitrary_keys(self) -> Array:
        return _content_keys(self.values[:64])

    @cached_property
    def centre_and_scale(self) -> tuple[Floats, Floats]:
        """The median, and the mean distance from it, which even a rare indicator has."""
        n_known = np.maximum((self.ordered == self.ordered).sum(axis=1), 1)
        centre = self.ordered[np.arange(len(n_known)), n_known // 2]
        scale = np.fmax(np.abs(self.ordered - centre[:, None]), 0).sum(axis=1) / n_known
        return centre, np.where(scale > 0, scale.clip(1e-150, 1e150), 1)

    @cached_property
    def chance_of_differing(self) -> float:
        """How often two rows have different labels."""
        return float(1 - ((np.bincount(self.labels) / len(self)) ** 2).sum())

    def points(self, rows: Ints | slice = slice(None)) -> Floats:
        """Long tails are drawn in, and a missing value lies at the centre."""
        centre, scale = self.centre_and_scale
        points = np.rint(np.arcsinh((self.values[rows] - centre) / scale) * _GRID)
        points[~np.isfinite(points)] = 0
        return points

    @cached_property
    def neighbourhood(self) -> "Space":
        """Few enough rows to search."""
        return self if len(self) <= SAMPLE_ROWS else self.take(self.region(SAMPLE_ROWS))

    def region(self, count: int) -> Ints:
        """At most `count` rows, cut from one region so that they keep their neighbours."""
        rows = np.arange(len(self))
        if len(rows) <= count:
            return rows
        order = self.by_variety(np.arange(len(self.features)))
        for turn, column in enumerate(np.resize(order[:16], 64)):
            cells = self.values[rows, column]
            low = cells <= np.sort(cells[:: 1 + len(cells) // 256])[min(len(cells), 256) // 3]
            part = rows[low if low.sum() > count // 4 and turn % 2 else ~low]
            rows = part if len(part) > count // 4 else rows
            if len(rows) <= count:
                break
        return rows[:count]


def feature_values(schema: Schema, matrix: Floats) -> Floats:
    """One column per feature, in which each level has a number."""
    if matrix.shape[1] == len(schema.features):
        return matrix
    values = matrix[:, schema.starts]
    for index, start in enumerate(schema.starts):
        if (width := schema.features[index].width) > 1:
            values[:, index] = matrix[:, start : start + width] @ np.arange(1.0, width + 1)
    return values


def spread_over(n_rows: int, count: int) -> Ints:
    """At most `count` rows, ascending, in steps that no block of visits keeps time with."""
    if n_rows <= count:
        return np.arange(n_rows)
    places = np.arange(count)
    starts = places * n_rows // count
    return starts + (places * 0.618034 % 1 * (n_rows // count)).astype(np.int64)


def probes(labels: Ints, count: int) -> Ints:
    """Rows to look at, as many from a rare class as from a common one."""
    sizes = np.bincount(labels)
    order = np.argsort(labels.astype(np.int16), kind="stable")
    reach = np.cumsum(1 / np.maximum(sizes, count / 2)[labels[order]])
    places = np.arange(count)
    return order[
        np.unique(reach.searchsorted((places + places * 0.618034 % 1) / count * reach[-1]))
    ]


def _ordered(values: Floats) -> Floats:
    ordered = np.array(values[spread_over(len(values), SAMPLE_ROWS)].T, order="C")
    ordered.sort(axis=1)
    return ordered


def _content_keys(values: Floats) -> Array:
    """An arbitrary number per column, for choices that must not depend on the columns' places."""
    bits = np.ascontiguousarray(values).view(np.uint64)
    factors = (2 * np.arange(len(bits), dtype=np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    # Less one, so that a column of zeros comes last.
    return factors @ (bits ^ (bits >> np.uint64(32))) - np.uint64(1)
