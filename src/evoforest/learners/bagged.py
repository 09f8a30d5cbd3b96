"""Forests as candidates of the default model. They are scored out of bag."""

import math
from dataclasses import dataclass

import numpy as np

from evoforest.deadline import Deadline
from evoforest.learners.bench import Bench, Candidate, HeldOut, Learner
from evoforest.models.steps import Chain, Concat, Elementwise, Linear, Rescale, Step, TreeSum
from evoforest.tables.dataset import Dataset
from evoforest.trees.forest import Forest, TreeSettings, grow_forest
from evoforest.trees.ranking import rank_features

_SMOOTHING = 0.02
"""Spread over the classes before the logarithm, since a unanimous forest can still be wrong."""
_MOST_FEATURES_TRIED = 100
_COLUMNS_PER_PROJECTION = 3
_MOST_PROJECTIONS = 120


@dataclass(frozen=True)
class Bagged(Learner):
    random_thresholds: bool
    projected: bool = False
    """Whether trees may also split on random sums of a few normalised columns."""

    genes = {"features": ("sqrt", 0.2, 0.35, 0.5, 0.7, 1.0), "leaf": (1, 2, 3, 5, 10)}  # noqa: RUF012
    decomposes = True

    def held_out(self, bench: Bench, candidate: Candidate, deadline: Deadline) -> HeldOut:
        data = bench.data
        _, forest = self._grow(bench, candidate, _tree_budget(data), deadline, keep=False)
        counts = forest.oob_counts[:, None]
        prior = np.bincount(data.labels, data.training_weights, data.n_classes)
        shares = np.where(counts, forest.oob_sums / np.maximum(counts, 1), prior / prior.sum())
        return {"scores": np.log(shares + _SMOOTHING / data.n_classes)}

    def fit(
        self, bench: Bench, candidate: Candidate, found: HeldOut, weight: float, deadline: Deadline
    ) -> Step:
        # A light member's noise averages out with the others'. A third of the trees scored a row.
        n_trees = round(_tree_budget(bench.data) * min(max(4 * weight, 1 / 3), 1.5))
        head, forest = self._grow(bench, candidate, n_trees, deadline, keep=True)
        trees = np.full(bench.data.n_classes, float(forest.n_trees))
        floor = trees * _SMOOTHING / len(trees)
        shares = Rescale(floor, -floor, trees)
        return Chain((head, TreeSum(forest.trees), shares, Elementwise("log")))

    def suits(self, data: Dataset) -> bool:
        return not self.projected or 1 < data.matrix.shape[1] <= _MOST_PROJECTIONS

    def _grow(
        self, bench: Bench, candidate: Candidate, n_trees: int, deadline: Deadline, *, keep: bool
    ) -> tuple[Step, Forest]:
        data, seed, settings = bench.data, bench.seed_of(candidate), candidate.settings
        head: Step = Chain(())
        ranked = bench.ranked
        if self.projected:
            step, view = bench.normalised
            projections = _projections(view.matrix.shape[1], seed)
            head, matrix = Chain((step, projections)), projections.apply(view.matrix)
            ranked = rank_features(matrix, np.arange(matrix.shape[1]))
        tried = math.isqrt(ranked.n_columns)
        if settings["features"] != "sqrt":
            tried = round(
                settings["features"] * min(ranked.n_columns, _MOST_FEATURES_TRIED + 4 * tried)
            )
        subclasses = bench.decomposer.split(candidate.counts)
        return head, grow_forest(
            ranked,
            subclasses.labels,
            len(subclasses.class_of),
            data.training_weights,
            data.groups,
            TreeSettings(max(tried, 1), settings["leaf"], random_thresholds=self.random_thresholds),
            seed,
            n_trees,
            output_of=subclasses.class_of,
            keep_trees=keep,
            n_jobs=bench.n_jobs,
            deadline=deadline,
        )


def _tree_budget(data: Dataset) -> int:
    return int(np.clip(10_000 / math.sqrt(data.n_rows), 100, 400))


def _projections(width: int, seed: int) -> Step:
    rng = np.random.default_rng(seed)
    count = min(4 * width + 8, _MOST_PROJECTIONS)
    is_used = rng.random((width, count)).argsort(axis=0) < _COLUMNS_PER_PROJECTION
    return Concat((Chain(()), Linear(rng.normal(size=is_used.shape) * is_used, np.zeros(count))))
