import numpy as np
import pytest
from sklearn.cluster import KMeans

from evoforest.learners.kmeans import MAX_FITTED_ROWS, kmeans


def centres_of(points, weights, clusters):
    members = [clusters == cluster for cluster in range(clusters.max() + 1)]
    return np.array([np.average(points[rows], axis=0, weights=weights[rows]) for rows in members])


@pytest.mark.parametrize("seed", range(10))
def test_every_point_is_nearest_to_its_own_weighted_centre(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.random((80, 3)), rng.uniform(0.1, 10, 80)
    clusters = kmeans(points, weights, 1 + seed, rng)
    gaps = points[:, None] - centres_of(points, weights, clusters)
    assert ((gaps**2).sum(axis=2).argmin(axis=1) == clusters).all()
    assert (np.diff(np.bincount(clusters)) <= 0).all()


def test_clusters_are_as_tight_as_scikit_learns():
    points, weights = np.random.default_rng(0).normal(size=(300, 4)), np.ones(300)
    ours, theirs = 0, 0
    for seed in range(5):
        clusters = kmeans(points, weights, 6, np.random.default_rng(seed))
        ours += ((points - centres_of(points, weights, clusters)[clusters]) ** 2).sum()
        theirs += KMeans(6, n_init=1, random_state=seed).fit(points).inertia_
    assert ours < 1.03 * theirs


def test_there_are_no_more_clusters_than_distinct_points():
    points = np.array([[0.0], [1], [1], [0], [1]])
    assert kmeans(points, np.ones(5), 4, np.random.default_rng(0)).tolist() == [1, 0, 0, 1, 0]


def test_points_beyond_the_fitted_sample_are_assigned_too():
    rng = np.random.default_rng(0)
    is_rarer = rng.random(2 * MAX_FITTED_ROWS) < 0.3
    points = rng.normal(100 * is_rarer)[:, None]
    assert (kmeans(points, np.ones(len(points)), 2, rng) == is_rarer).all()
