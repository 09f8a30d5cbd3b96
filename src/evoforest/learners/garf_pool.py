"""GARF's pool of trees, and the rows on which subsets of it are judged."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evoforest.arrays import Floats, Ints
from evoforest.evolution.run import Run
from evoforest.learners.decomposition import unit_scaling
from evoforest.learners.ensemble_fitness import error_gram
from evoforest.tables.dataset import Dataset
from evoforest.trees.arrays import Trees
from evoforest.trees.forest import TreeSettings, grow_forest
from evoforest.trees.predict import leaf_sums
from evoforest.trees.ranking import rank_features

TREES_PER_BUDGET = (4, 8, 16, 32, 64)
"""Under a node budget the pool also holds trees so small that this many of them fit."""
PROBE_CELLS = 6_000
"""Probe rows times classes."""
FEWEST_PROBES = 600
PARTNER_DRAWS = 8


class Pool(NamedTuple):
    forest: Trees
    """The unpruned forest."""
    members: Trees
    """The trees to choose from."""


def grow_pool(
    data: Dataset,
    settings: TreeSettings,
    n_trees: int,
    max_nodes: int | None,
    run: Run,
) -> Pool:
    """The forest and, under a node budget, smaller trees besides; all members fit the budget."""
    ranked = rank_features(data.matrix, data.column_of)
    rows = (ranked, data.labels, data.n_classes, data.training_weights, data.groups)

    def grow(leaves: int | None, count: int, first: int) -> Trees:
        limited = replace(settings, max_leaf_nodes=leaves)
        return grow_forest(
            *rows,
            limited,
            run.seed,
            count,
            first_tree=first,
            n_jobs=run.n_jobs,
            deadline=run.deadline,
        ).trees

    forest = grow(None, n_trees, 0)
    if max_nodes is None:
        return Pool(forest, forest)
    # A tree with k leaves has 2k - 1 nodes.
    limits = {max(2, (max_nodes // count + 1) // 2) for count in TREES_PER_BUDGET}
    limits = {leaves for leaves in limits if 2 * leaves - 1 < forest.node_counts.max()}
    count = math.ceil(n_trees / len(TREES_PER_BUDGET))
    smaller = [grow(leaves, count, n_trees + i * count) for i, leaves in enumerate(sorted(limits))]
    mixed = Trees.join([forest, *smaller])
    return Pool(forest, mixed.take(np.flatnonzero(mixed.node_counts <= max_nodes)))


def imitation_gram(pool: Pool, data: Dataset, seed: int, n_jobs: int | None) -> Floats:
    """The Gram matrix of the members' departures from the whole forest, on probe rows."""
    n_probes = max(FEWEST_PROBES, PROBE_CELLS // data.n_classes)
    probes = probe_rows(data, n_probes, np.random.default_rng(seed))
    target = leaf_sums(pool.forest, probes, n_jobs) / pool.forest.n_trees
    predictions = np.empty((pool.members.n_trees, *target.shape), dtype=np.float32)
    for tree in range(pool.members.n_trees):
        predictions[tree] = leaf_sums(pool.members.take([tree]), probes, 1)
    return error_gram(predictions, target.astype(np.float32), np.ones(n_probes))


def probe_rows(data: Dataset, count: int, rng: np.random.Generator) -> Floats:
    """Made-up rows like the real ones, each taking its features from two similar rows.

    Trees agree on the rows that they were grown on, so those show little of how they differ.
    """
    bases = rng.choice(data.n_rows, count, p=data.weights / data.weights.sum())
    partners = _partners(data, bases, rng)
    from_partner = (rng.random((count, data.n_features)) < 0.5)[:, data.column_of]
    return np.where(from_partner, data.matrix[partners], data.matrix[bases])


def _partners(data: Dataset, bases: Ints, rng: np.random.Generator) -> Ints:
    points = unit_scaling(data).apply(data.matrix)
    draws = rng.integers(data.n_rows, size=(PARTNER_DRAWS, len(bases)))
    distances = [np.abs(points[draw] - points[bases]).sum(axis=1) for draw in draws]
    return draws[np.argmin(distances, axis=0), np.arange(len(bases))]
