"""What all candidates of the default model's search share, and what a learner must offer."""

import copy
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evoforest.arrays import Array, Floats, Ints
from evoforest.learners.decomposition import Decomposer
from evoforest.learners.features import View, normalised
from evoforest.learners.networks.embedding import Embedded, embed_table
from evoforest.learners.trees.binning import Binned, bin_table
from evoforest.learners.variables import Variables, own_variables
from evoforest.models.steps import Step
from evoforest.runtime.deadline import Deadline
from evoforest.tables.dataset import Dataset
from evoforest.tables.design.folds import assign_folds
from evoforest.trees.ranking import Ranked, rank_features

HeldOut = Mapping[str, Array]
"""Under "scores", each row's class scores from a fit without it; then anything for the refit."""

_ROWS_PER_BLOCK = 4096


class Candidate(NamedTuple):
    """A decoded chromosome."""

    learner: str
    genes: tuple[tuple[str, Any], ...]
    counts: tuple[int, ...]
    """Subclasses per class."""
    context: str = ""
    """Whatever else its scores depend on: see `Learner.context`."""

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.genes)

    def __str__(self) -> str:
        settings = ", ".join(f"{name} {value}" for name, value in self.genes)
        return f"{self.learner} ({settings})" if settings else self.learner

    def __repr__(self) -> str:
        """The key in a checkpoint. Without a context it must stay as stored files have it."""
        chromosome = f"learner={self.learner!r}, genes={self.genes!r}, counts={self.counts!r}"
        return f"Candidate({chromosome}){self.context}"


class Pace(NamedTuple):
    """How much care the learners take that train step by step."""

    folds: int = 5
    rate: float = 1.0
    """A factor on boosting's learning rate."""
    length: float = 1.0
    """A factor on the most steps allowed."""


class TrainingSet:
    """One training table. Each view of it is made once, when a learner first asks.

    Threads may share it: two that race make the same view.
    """

    def __init__(
        self, data: Dataset, seed: int, n_jobs: int | None, pace: Pace, clusterer: Any = None
    ) -> None:
        self.data = data
        self.n_jobs = n_jobs
        self.seed = seed
        self.pace = pace
        self.is_sample = False
        self.clusterer = clusterer
        self.variables = own_variables(data.matrix, self.ranked.feature_starts)

    def __getstate__(self) -> dict[str, Any]:
        """Without the views. A cluster recognises data by its pickle, so that must not change."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def trial(self, most_rows: int, pace: Pace) -> "TrainingSet":
        """A cheaper stand-in: a sample of the rows, with every class, at another pace."""
        data, trial = self.data, copy.copy(self)
        trial.pace = pace
        if data.n_rows > most_rows:
            drawn = np.random.default_rng(self.seed).permutation(data.n_rows)[:most_rows]
            firsts = np.unique(data.labels, return_index=True)[1]
            rows = np.union1d(drawn, [*firsts, data.groups.argmin(), data.groups.argmax()])
            trial.data, trial.is_sample = data.take(rows), True
            trial.variables = self.variables._replace(values=self.variables.values[rows])
        return trial

    def with_variables(self, variables: Variables) -> "TrainingSet":
        other = copy.copy(self)
        other.variables = variables
        if "ranked" in vars(self):
            other.ranked = self.ranked
        return other

    @cached_property
    def ranked(self) -> Ranked:
        return rank_features(self.data.matrix, self.data.column_of)

    @cached_property
    def normalised(self) -> View:
        return normalised(self.data)

    @cached_property
    def decomposer(self) -> Decomposer:
        return Decomposer(self.data, self.seed, self.clusterer)

    @cached_property
    def folds(self) -> Ints:
        data = self.data
        return assign_folds(data.labels, data.groups, 5 if data.n_rows <= 1500 else 3, self.seed)

    @cached_property
    def paced_folds(self) -> Ints:
        return assign_folds(self.data.labels, self.data.groups, self.pace.folds, self.seed)

    @cached_property
    def binned(self) -> Binned:
        return bin_table(self.data, self.variables, self.paced_folds)

    @cached_property
    def embedded(self) -> Embedded:
        return embed_table(self.data, self.variables)

    def seed_of(self, candidate: Candidate) -> int:
        """It depends on the genes, not on when the search came to them."""
        return zlib.crc32(repr(candidate).encode(), self.seed)


class Learner(ABC):
    """A kind of model. Its scores are log-odds, up to a slope and a shift per class."""

    genes: Mapping[str, tuple[Any, ...]]
    """Each setting's values, in an order in which neighbours are alike."""
    decomposes = False
    """Whether it can learn subclasses."""
    normalised = False
    """Whether its steps take the training's normalised features instead of the encoded rows."""
    paced = False
    """Whether it heeds the training's pace, and reads its variables, constructed ones included."""

    @abstractmethod
    def held_out(
        self, training: TrainingSet, candidate: Candidate, deadline: Deadline
    ) -> HeldOut | None:
        """Score every row without having seen it or its group. None if time ran out."""

    @abstractmethod
    def fit(
        self,
        training: TrainingSet,
        candidate: Candidate,
        found: HeldOut,
        weight: float,
        deadline: Deadline,
    ) -> Step:
        """Fit on all rows, as a member of this weight: a step from rows to scores."""

    def suits(self, data: Dataset) -> bool:
        """Whether it is affordable on this table."""
        return True

    def context(self, training: TrainingSet) -> str:
        """What its scores depend on, beside the user's table and the chromosome."""
        sample = f" on {training.data.n_rows} rows" if training.is_sample else ""
        return (
            f"{sample} at {training.pace} with {training.variables.recipe}"
            if self.paced
            else sample
        )


def scores_in_folds(
    fit_without: Callable[[int], Step],
    folds: Ints,
    matrix: Floats,
    n_classes: int,
    deadline: Deadline,
) -> HeldOut | None:
    """Each fold's rows, scored by the step that is fitted without it. None if time ran out."""
    scores = np.empty((len(matrix), n_classes))
    for fold in range(folds.max() + 1):
        if deadline.passed():
            return None
        step, rows = fit_without(fold), np.flatnonzero(folds == fold)
        for block in np.array_split(rows, 1 + len(rows) // _ROWS_PER_BLOCK):
            scores[block] = step.apply(matrix[block])
    return {"scores": scores}
