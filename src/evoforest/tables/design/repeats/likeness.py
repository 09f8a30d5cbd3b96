"""Finding one patient's rows by their likeness alone.

Where rows are independent, the nearest row is little nearer than the sixth. True signal makes its
label agree more often, but that agreement fades ever faster with the logarithm of a neighbour's
rank. Visits break both patterns: theirs fades at once, and then levels off.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evoforest.arrays import Bools, Floats, Ints
from evoforest.tables.design.repeats import metric
from evoforest.tables.design.repeats.clusters import Guide, cluster
from evoforest.tables.design.repeats.copies import row_hashes
from evoforest.tables.design.repeats.evidence import (
    Grouping,
    many_in_each_class,
    strangers_tell_much,
)
from evoforest.tables.design.repeats.neighbours import nearest_in_blocks
from evoforest.tables.design.repeats.space import SAMPLE_ROWS, Space, spread_over

_REACHES = (3, 6, 12, 24)
"""Ranks of neighbours that are taken to lie beyond one patient's rows."""
_FIRST_PAIRS, _PROBES = 15_000, 512
"""Every table gets a glance at about this many pairs, and few the closer look from more rows."""
_FEWEST_ROWS, _FEWEST_COLUMNS, _REGIONS = 30, 2, 16
_FEWEST_LEARNED, _MOST_LEARNED = 3, 40
_MANY_ITEMS = 8
"""Fewer columns of a few levels each leave too few patterns for patients to differ in."""
_LEAST_BEND, _UNEXPLAINED = 0.15, 0.6
_TWIN_GROWTH = 2.5
"""By chance, about one row in a hundred has a neighbour so much nearer than the next ones."""
_HARMONIC = np.cumsum(1 / np.arange(1, 4 * _REACHES[-1]))


class _View(NamedTuple):
    """What some rows see around them, out to a reach and beyond it."""

    reach: int
    near: float
    beyond: float
    """How often rows within half the reach, and rows just past it, differ in label; 1 is chance."""
    bend: float
    """How far `near` lies below the trend of the farther rows."""
    error: float
    growth: float
    """How fast distances grow within the reach, relative to beyond it."""
    twins: float
    """The share of rows for which that growth is extreme."""
    twin_distance: float
    far_distance: float

    def by_labels(self, n_learned: int) -> bool:
        """Each weight that was learned from the labels bends the curve a little by itself."""
        errors = np.sqrt(20 + 0.5 * n_learned if n_learned else 15)
        # The more that strangers tell of a label, the likelier a bend is true signal.
        errors += 8 * max(0.95 - self.beyond, 0)
        return self.beyond > _UNEXPLAINED and self.bend > max(_LEAST_BEND, errors * self.error)

    @property
    def labels_agree(self) -> bool:
        return self.near < self.beyond / 3 and self.beyond - self.near > 4 * self.error

    @property
    def by_distances(self) -> bool:
        return self.reach > _REACHES[0] and (
            self.twins > 0.25 or (self.labels_agree and self.growth > 1.3)
        )


class _Sign(NamedTuple):
    weights: Floats
    view: _View
    by_distances: bool = False


def alike_rows(space: Space) -> Grouping | None:
    """Groups of rows that are far more alike than chance allows, if there are such."""
    for weights, view, by_distances in _signs(space):
        chance, far_cost = space.chance_of_differing, view.far_distance / 2
        is_weak = not (by_distances or view.labels_agree)
        if is_weak and strangers_tell_much(view.beyond * chance, chance):
            continue
        twin_cost = np.sqrt(view.twin_distance / 2 * far_cost) if by_distances else 0
        reach = max(view.reach, _REACHES[1])
        guide = Guide(reach, view.near * chance, view.beyond * chance, twin_cost, far_cost)
        points = np.rint(space.only(weights > 0).points() * weights[weights > 0])
        codes = cluster(points, space.labels, guide)
        if many_in_each_class(codes, space.labels):
            return Grouping(codes, _reason(view, chance))
    return None


def _signs(space: Space) -> Iterator[_Sign]:
    """What makes these rows look like visits, the surest first."""
    # Among yes/no columns, rows form clumps by chance, so distances there prove nothing.
    measured = space.measured.sum() >= min(4, len(space.features))
    columns = space.measured if measured else np.ones_like(space.measured)
    # Each cut on the way to a smaller region parts some visits.
    long = len(space) > _REGIONS * SAMPLE_ROWS
    sample = space.take(space.region(len(space) // _REGIONS)) if long else space.neighbourhood
    sample = sample.take(_distinct(sample.points()[:, columns]))
    if columns.sum() < _FEWEST_COLUMNS or len(sample) < _FEWEST_ROWS:
        return
    points, labels = sample.points(), sample.labels
    n_probes = 128 if long else int(np.clip(_FIRST_PAIRS / len(points), 40, 64))
    glances, found = _views(points[:, columns], labels, n_probes), []
    if (measured or len(columns) >= _MANY_ITEMS) and any(map(_worth_a_closer_look, glances)):
        weights = columns.astype(float)
        if measured:
            weights[columns] = metric.by_steadiness(points[:, columns])
        views = _views(np.rint(points * weights), labels, _PROBES)
        if measured and (view := next((view for view in views if view.by_distances), None)):
            yield _Sign(weights, view, by_distances=True)
        views = [view for view in views if measured or view.bend > 2 * _LEAST_BEND]
        # In a plane, a chequered boundary between classes shows the labels' sign too.
        views = [view for view in views if columns.sum() > 2 or view.growth > 1.2]
        found += [_Sign(weights, view) for view in views if view.by_labels(0)]
    # Weights can turn a table of levels into the few patterns that decide its label.
    can_learn = space.measured.any() and _FEWEST_LEARNED <= len(columns) <= _MOST_LEARNED
    if can_learn and max(view.beyond for view in glances) > _UNEXPLAINED:
        found = _with_learned_weights(found, sample.neighbourhood)
    # Classes that lie side by side in thin sheets bend the curve too, but a plane parts them.
    if found:
        unexplained = _beyond_a_plane(points, labels)
        if found := [sign for sign in found if sign.view.near < unexplained - 0.1]:
            yield max(found, key=lambda sign: sign.view.bend)


def _with_learned_weights(found: list[_Sign], space: Space) -> list[_Sign]:
    """These find visits that are alike in only some of the columns."""
    points, weights = space.points(), np.zeros(len(space.features))
    order = space.by_variety(np.arange(len(weights)))  # So that sums ignore the columns' places.
    weights[order] = metric.by_labels(points[:, order], space.labels)
    views = _views(np.rint(points * weights), space.labels, _PROBES)
    shares = np.sort(weights**2 * points.var(axis=0))
    # One or two columns may do it all, as a code or a chequered plane can. That is true signal.
    if shares[-2:].sum() > 0.85 * shares.sum():
        return [sign for sign in found if sign.view.near < views[1].near + 0.1]
    return found + [_Sign(weights, view) for view in views if view.by_labels(len(weights))]


def _beyond_a_plane(points: Floats, labels: Ints) -> float:
    """The share of the labels' variance that linear regression leaves, each row held out."""
    targets = np.eye(labels.max() + 1)[labels]
    targets, points = targets - targets.mean(axis=0), points - points.mean(axis=0)
    gram = points.T @ points
    projected = points @ np.linalg.inv(gram + np.diag(0.001 * gram.diagonal() + 1))
    leverage = np.einsum("ij,ij->i", projected, points)[:, None]
    residuals = (targets - projected @ (points.T @ targets)) / (1 - leverage)
    return float((residuals**2).sum() / (targets**2).sum())


def _worth_a_closer_look(view: _View) -> bool:
    agree = view.near < view.beyond / 2 and view.growth > 1.2
    return agree or view.bend > 0.05 or (view.twins > 0.15 and view.reach > _REACHES[0])


def _distinct(points: Floats) -> Ints:
    """Exact repeats are judged elsewhere, and would pass for twins here."""
    return np.sort(np.unique(row_hashes(points + 0.0), return_index=True)[1])


def _views(points: Floats, labels: Ints, n_probes: int) -> list[_View]:
    rows, sizes = spread_over(len(points), n_probes), np.bincount(labels)
    count = min(
        (6 if n_probes == _PROBES else 4) * _REACHES[-1],
        len(points) // 2 if len(points) < 60 else max(len(points) // 3, 30),
    )
    others, squares = nearest_in_blocks(points, rows, count, 1 + len(rows) * len(points) // 2**21)
    logs = np.log(squares + 1) / 2
    differ, size = labels[others] != labels[rows, None], sizes[labels[rows]]
    views = []
    for reach in (reach for reach in _REACHES if 2 * reach <= count):
        end = min(4 * reach, count, 2 * _REACHES[-1])
        outer = (logs[:, end - 1] - logs[:, reach - 1]).mean()
        outer = outer / (_HARMONIC[end - 2] - _HARMONIC[reach - 2]) + 1e-9
        growth = (logs[:, reach - 1] - logs[:, 0]) / _HARMONIC[reach - 2] / outer
        close = np.sort(squares[growth >= min(_TWIN_GROWTH, growth.mean()), 0])
        # Beyond the size of a class, labels differ whoever the rows belong to.
        large = (size >= 4 * reach) & ((sizes >= 4 * reach).sum() > 1)
        views.append(
            _View(
                reach,
                *_label_curve(differ[large], (1 - size[large] / len(labels)).sum(), reach),
                growth.mean(),
                (growth > _TWIN_GROWTH).mean(),
                close[len(close) * 9 // 10],
                np.sort(squares[:, reach - 1])[len(rows) // 2],
            )
        )
    return views


def _label_curve(differ: Bools, chance: float, reach: int) -> tuple[float, float, float, float]:
    """`near`, `beyond`, `bend` and `error`, from three bands of ranks, each 4 times as far out."""
    if chance == 0:
        return 1, 1, 0, 1
    inner, middle = (
        differ[:, : reach // 2].mean(axis=1),
        differ[:, reach - 1 : 2 * reach].mean(axis=1),
    )
    near, beyond = inner.sum() / chance, middle.sum() / chance
    outer = differ[:, 4 * reach - 1 : 8 * reach]
    error = (middle - inner).std() * np.sqrt(1.5 * len(differ)) / chance + 1e-9
    if outer.shape[1] < 2 * reach:
        return near, beyond, 0, error
    far = min(outer.sum() / outer.shape[1] / chance, 1)
    trend = min(beyond, 1) - 1.2 * max(far - beyond, 0)
    return near, beyond, trend - near, error


def _reason(view: _View, chance: float) -> str:
    if view.beyond - view.near > 3 * view.error:
        sign = (
            f"the nearest rows have the same label {1 - view.near * chance:.0%} of the time, "
            f"against {1 - view.beyond * chance:.0%} a few rows farther"
        )
    else:
        sign = f"{view.twins:.0%} of them have a neighbour so near that about 1% would by chance"
    return f"Some rows are far more alike than chance allows ({sign}), and are kept together"
