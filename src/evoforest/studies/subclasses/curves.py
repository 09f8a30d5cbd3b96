"""Whether one smooth curve explains the rows as well as clusters do.

Rows along a bent line crowd at its turns, and so leave real valleys. But they follow the line and
bridge each valley, which clusters do not. So both are fitted by maximum likelihood and compared.
"""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from evoforest.arrays import Array, Floats, Ints

_MOST_ROWS = 300
_PLACES = (np.arange(28) + 0.5) / 28
"""A curve is a mixture of equal parts, centred on a polynomial's values at these places."""
_DEGREES = np.array([2, 3, 4, 5, 7])
"""With more freedom, a curve just tours the parts of each real kind."""
_BASIS = np.linalg.qr(legvander(2 * _PLACES - 1, _DEGREES[-1]))[0]
_FREEDOM = 10
"""The noise follows Student's t, or a curve would win by reaching out to stray rows."""
_TRIAL_DEGREE = 5
_TRIAL_STEPS, _CURVE_STEPS, _CLUSTER_STEPS = 8, 12, 4
_OVERSHOOT = 1.6
"""EM slides a curve along itself slowly, so each step is lengthened."""
_MOST_GROWTH = 6.0
"""Of the log variance from end to end. Equal rows at one end would drive it to infinity."""
_MOST_LEAD = 20.0
"""In one view. Noise that changes shape along a curve favours clusters too, without limit."""
_NEIGHBOURS = 4
_LEAP = 10
"""A step to a row that is no neighbour costs this many times its length."""


class Curves:
    """The best curves through some points, to measure clusterings against.

    The rows must be in random order.
    """

    def __init__(self, points: Floats) -> None:
        points = points[:_MOST_ROWS] - points[:_MOST_ROWS].mean(axis=0)
        self._points = points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]
        leading = self._points[:, :3]
        starts = _starts(leading)
        degrees = np.full(len(starts), _TRIAL_DEGREE)
        fits, pulls = _fit_curves(leading, starts, degrees, _TRIAL_STEPS)
        self._start = pulls[[fits.argmax()]]

    def lead_in_plane(self, clusterings: Sequence[Ints]) -> float:
        """In the first two principal components, which leave little to fit by chance."""
        return self._lead(self._points[:, :2], clusterings)

    def lead(self, clusterings: Sequence[Ints]) -> float:
        """Also in all components, which show what the plane hides."""
        return (2 * self.lead_in_plane(clusterings) + self._lead(self._points, clusterings)) / 3

    def _lead(self, view: Floats, clusterings: Sequence[Ints]) -> float:
        """By how much the best clustering's penalised log likelihood exceeds the best curve's."""
        fits, _ = _fit_curves(view, self._start, _DEGREES, _CURVE_STEPS)
        best = max(_score_clusters(view, clusters[:_MOST_ROWS]) for clusters in clusterings)
        penalties = _penalty(view, _DEGREES + 1) + 1  # The last is for the growth of the noise.
        return float(min(best - (fits - penalties).max(), _MOST_LEAD))


def _score_clusters(points: Floats, clusters: Ints) -> float:
    """The better of two mixtures: with one covariance, or with one each, drawn towards that."""
    n_rows, width = points.shape
    members = np.tile(clusters == np.unique(clusters[clusters >= 0])[:, None], (2, 1, 1)) + 1e-3
    members /= members.sum(axis=1, keepdims=True)
    count, pulls, least = members.shape[1], members, _least_noise(points)
    borrowed_rows = np.array([1e9, width + 2]).reshape(2, 1, 1, 1)
    for _ in range(_CLUSTER_STEPS):
        sizes = members.sum(axis=2)[..., np.newaxis, np.newaxis]
        centres = pulls @ points / pulls.sum(axis=2, keepdims=True)
        offsets = points - centres[:, :, np.newaxis]
        scatters = (offsets * pulls[..., np.newaxis]).mT @ offsets
        shared = scatters.sum(axis=1, keepdims=True) / n_rows + least
        noise = (scatters + borrowed_rows * shared) / (sizes + borrowed_rows)
        peaks = np.log(sizes[..., 0] / n_rows) - np.linalg.slogdet(noise)[1][..., np.newaxis] / 2
        squares = (offsets @ np.linalg.inv(noise) * offsets).sum(axis=3)
        fits, members, pulls = _expect(squares, peaks, width)
    own_covariances = (sizes / (sizes + borrowed_rows)).mean(axis=(1, 2, 3)) * (count - 1)
    n_further = count - 1 + own_covariances * width * (width + 1) / 2
    return float((fits - n_further).max() - _penalty(points, count))


def _fit_curves(points: Floats, pulls: Array, degrees: Ints, steps: int) -> tuple[Floats, Array]:
    """EM for one curve per degree, as in the generative topographic mapping.

    The noise may grow or shrink along a curve, as it often does with severity.
    `pulls` is curves by places by rows. Returns the log likelihoods and the new pulls.
    """
    (n_rows, width), n_terms = points.shape, _BASIS.shape[1]
    is_unused = np.arange(n_terms) > degrees[:, np.newaxis]
    ridge = np.where(is_unused, 1e9, 1e-6)[..., np.newaxis] * np.eye(n_terms)
    least, centres = _least_noise(points), np.zeros(1)
    growth, from_middle = np.zeros((len(degrees), 1, 1)), _PLACES[:, np.newaxis] - 0.5
    for step in range(steps):
        sums, sizes = pulls @ points, pulls.sum(axis=2, keepdims=True)
        fitted = _BASIS @ np.linalg.solve(_BASIS.T @ (sizes * _BASIS) + ridge, _BASIS.T @ sums)
        scatter = (points.T * pulls.sum(axis=1, keepdims=True)) @ points
        noise = (scatter - fitted.mT @ sums) / n_rows + least
        centres = centres + _OVERSHOOT * (fitted - centres) if 0 < step < steps - 1 else fitted
        precision = np.linalg.inv(noise)
        directions = centres @ precision
        squares = -2 * directions @ points.T
        squares += (directions * centres).sum(axis=2, keepdims=True)
        squares += (precision @ points.T * points.T).sum(axis=1, keepdims=True)
        log_scales = (growth * from_middle).astype(np.float32)
        squares = squares.astype(np.float32) / np.exp(log_scales)
        fits, members, pulls = _expect(squares, -width / 2 * log_scales, width)
        # One step of Fisher scoring. Even places have a variance of 1 / 12.
        excess = (pulls * squares / width - members).mean(axis=2, keepdims=True)
        growth = growth + 12 * (excess * from_middle).sum(axis=1, keepdims=True)
        growth = growth.clip(-_MOST_GROWTH, _MOST_GROWTH)
        pulls /= np.exp(log_scales)
    return fits - n_rows * (np.linalg.slogdet(noise)[1] / 2 + np.log(len(_PLACES))), pulls


def _expect(squares: Array, peaks: Floats | float, width: int) -> tuple[Floats, Array, Array]:
    """The E step, from squared Mahalanobis distances: mixtures by parts by rows.

    Returns each mixture's log likelihood, each row's share in each part, and its pull on it.
    """
    nearness = (_FREEDOM + width) / (_FREEDOM + squares)
    members = peaks + (_FREEDOM + width) / 2 * np.log(nearness)
    highest = members.max(axis=1, keepdims=True)
    members = np.exp((members - highest).clip(-30))
    totals = members.sum(axis=1, keepdims=True)
    members /= totals
    return (highest + np.log(totals)).sum(axis=(1, 2), dtype=float), members, members * nearness


def _penalty(points: Floats, n_terms: Ints | int) -> Floats:
    """Half the small-sample AIC's term, for a regression of several columns."""
    n_rows, width = points.shape
    return (
        n_rows * width * (n_terms + (width + 1) / 2) / np.maximum(n_rows - n_terms - width - 1, 1)
    )


def _least_noise(points: Floats) -> Floats:
    """Keeps a covariance invertible where rows tie."""
    return 1e-4 * points.var(axis=0).sum() * np.eye(points.shape[1])


def _starts(points: Floats) -> Floats:
    """Orders by places by rows: the rows dealt along a curve, in each order that it may follow."""
    orders = [points[:, 0], _along_neighbours(points)]
    if points.shape[1] > 1:
        x, y = points.T[:2]
        orders += [x + y, x - y, _around_centre(x, y)]
    ranks = (np.argsort(orders).argsort() + 0.5) / len(points)
    distances = (ranks[:, np.newaxis] - _PLACES[:, np.newaxis]) * len(_PLACES)
    members = np.exp(-np.square(distances.clip(-8, 8)) / 2)
    return members / members.sum(axis=1, keepdims=True)


def _along_neighbours(points: Floats) -> Floats:
    """Each row's place between the two that are farthest apart by steps between near rows."""
    n_rows, costs = len(points), cdist(points, points)
    costs[costs > np.partition(costs, _NEIGHBOURS)[:, [_NEIGHBOURS]]] *= _LEAP
    ends = np.tile(np.arange(n_rows), n_rows), n_rows * np.arange(n_rows + 1)
    graph = csr_array((np.minimum(costs, costs.T).ravel(), *ends))
    from_first = dijkstra(graph, indices=dijkstra(graph, indices=0).argmax())
    return from_first - dijkstra(graph, indices=from_first.argmax())


def _around_centre(x: Floats, y: Floats) -> Floats:
    """Each row's angle, counted from the widest opening."""
    angles = np.arctan2(y, x)
    ordered = np.sort(angles)
    first = ordered[np.diff(ordered, prepend=ordered[-1] - 2 * np.pi).argmax()]
    return (angles - first) % (2 * np.pi)
