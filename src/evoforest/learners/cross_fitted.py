"""Learners on normalised features, as candidates of the default model. Folds score them."""

from abc import abstractmethod
from typing import Any

import numpy as np

from evoforest.arrays import Ints
from evoforest.learners.base import Candidate, HeldOut, Learner, TrainingSet, scores_in_folds
from evoforest.learners.decomposition import Decomposer
from evoforest.learners.features import screened, with_curves
from evoforest.learners.smooth.cox import fit_cox
from evoforest.learners.smooth.discriminant import fit_discriminant
from evoforest.learners.smooth.kernel_ridge import fit_kernel
from evoforest.learners.smooth.logistic import fit_logistic
from evoforest.models.steps import Chain, Elementwise, MergeSubclasses, Softmax, Step
from evoforest.runtime.deadline import Deadline
from evoforest.tables.dataset import Dataset

_MOST_COLUMNS = 200
_MOST_CELLS = 1_000_000
"""A larger table is sampled, so that no single fit delays a time limit or Ctrl-C for long."""
_MOST_KERNEL_ROWS = 5000
"""The exact solution costs the cube of the rows."""
_LANDMARKS_OF_A_LONG_TABLE = 700


class CrossFitted(Learner):
    """Screening and clustering read labels, so they are redone inside each fold."""

    normalised = True
    most_columns = _MOST_COLUMNS

    @abstractmethod
    def _fit(self, data: Dataset, seed: int, settings: dict[str, Any], weight: float) -> Step:
        """Map normalised rows to scores. At `weight` 0 the step only scores a fold."""

    def held_out(
        self, training: TrainingSet, candidate: Candidate, deadline: Deadline
    ) -> HeldOut | None:
        data, folds = training.normalised.data, training.folds

        def fit_without(fold: int) -> Step:
            seed = training.seed_of(candidate) + fold
            return self._fit_rows(training, np.flatnonzero(folds != fold), candidate, seed, 0.0)

        return scores_in_folds(fit_without, folds, data.matrix, data.n_classes, deadline)

    def fit(
        self,
        training: TrainingSet,
        candidate: Candidate,
        found: HeldOut,
        weight: float,
        deadline: Deadline,
    ) -> Step:
        rows = np.arange(training.data.n_rows)
        return self._fit_rows(training, rows, candidate, training.seed_of(candidate), weight)

    def _fit_rows(
        self, training: TrainingSet, rows: Ints, candidate: Candidate, seed: int, weight: float
    ) -> Step:
        data = training.normalised.data
        most_rows = np.clip(_MOST_CELLS // data.matrix.shape[1], _MOST_KERNEL_ROWS, 20_000)
        if len(rows) > most_rows:
            rows = rows[np.random.default_rng(seed).permutation(len(rows))[:most_rows]]
        screen, data = screened(data.take(rows), self.most_columns)
        if max(candidate.counts) == 1:
            return Chain((screen, self._fit(data, seed, candidate.settings, weight)))
        split = Decomposer(data, seed, training.clusterer).split(candidate.counts)
        scores = self._fit(split.as_classes(data), seed, candidate.settings, weight)
        merged = (Softmax(), MergeSubclasses(split.class_of, data.n_classes), Elementwise("log"))
        return Chain((screen, scores, *merged))


_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)


class Logistic(CrossFitted):
    genes = {"penalty": _PENALTIES, "focus": (0, 1, 2)}  # noqa: RUF012
    decomposes = True
    most_columns = 10 * _MOST_COLUMNS

    def _fit(self, data: Dataset, seed: int, settings: dict[str, Any], weight: float) -> Step:
        return fit_logistic(data, **settings)


class Additive(CrossFitted):
    """Logistic regression on a curve per measurement."""

    genes = Logistic.genes

    def _fit(self, data: Dataset, seed: int, settings: dict[str, Any], weight: float) -> Step:
        curves, data = with_curves(data)
        return Chain((curves, fit_logistic(data, **settings)))


class Cox(CrossFitted):
    """For a risk by a horizon: the one learner that sees when each event came."""

    genes = {"penalty": (1.0, 3.0, 10.0, 30.0, 100.0, 300.0), "curves": (False, True)}  # noqa: RUF012

    def _fit(self, data: Dataset, seed: int, settings: dict[str, Any], weight: float) -> Step:
        curves, data = with_curves(data) if settings["curves"] else (Chain(()), data)
        return Chain((curves, fit_cox(data, settings["penalty"])))

    def suits(self, data: Dataset) -> bool:
        return data.follow_up is not None


class Discriminant(CrossFitted):
    genes = {"pooling": (0.05, 0.2, 1.0, 8.0), "independence": (1, 4, 15, 100)}  # noqa: RUF012
    decomposes = True
    most_columns = 60

    def _fit(self, data: Dataset, seed: int, settings: dict[str, Any], weight: float) -> Step:
        return fit_discriminant(data, **settings)

    def suits(self, data: Dataset) -> bool:
        # Each class stores a square matrix.
        return data.n_classes <= 100


class Kernel(CrossFitted):
    genes = {  # noqa: RUF012
        "penalty": (0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
        "width": (0.5, 1.0, 2.0),
        "focus": (0, 1, 2, 3),
        "rotate": (0.0, 0.7),
    }

    def _fit(self, data: Dataset, seed: int, settings: dict[str, Any], weight: float) -> Step:
        n_landmarks = round(np.clip(4000 * weight, 200, 1200)) if weight else None
        if data.n_rows > _MOST_KERNEL_ROWS:
            n_landmarks = max(n_landmarks or 0, _LANDMARKS_OF_A_LONG_TABLE)
        return fit_kernel(data, seed, n_landmarks=n_landmarks, **settings)

    def suits(self, data: Dataset) -> bool:
        return data.n_groups >= 10
