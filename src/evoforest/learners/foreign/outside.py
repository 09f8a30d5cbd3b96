"""A user's scikit-learn classifier as a candidate of the default model."""

from dataclasses import dataclass
from typing import Any

from evoforest.learners.base import Candidate, HeldOut, Learner, TrainingSet, scores_in_folds
from evoforest.learners.calibration import as_scores
from evoforest.learners.foreign.wrapped import fit_wrapped
from evoforest.models.steps import Chain, Step
from evoforest.runtime.deadline import Deadline
from evoforest.tables.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Outside(Learner):
    """It is fitted as given: none of its settings is a gene."""

    estimator: Any
    genes = {}  # noqa: RUF012

    def held_out(
        self, training: TrainingSet, candidate: Candidate, deadline: Deadline
    ) -> HeldOut | None:
        data, folds = training.data, training.folds

        def fit_without(fold: int) -> Step:
            return self._fit(data.take(folds != fold), training.seed_of(candidate) + fold)

        return scores_in_folds(fit_without, folds, data.matrix, data.n_classes, deadline)

    def fit(
        self,
        training: TrainingSet,
        candidate: Candidate,
        found: HeldOut,
        weight: float,
        deadline: Deadline,
    ) -> Step:
        return self._fit(training.data, training.seed_of(candidate))

    def _fit(self, data: Dataset, seed: int) -> Step:
        return Chain((fit_wrapped(self.estimator, data, seed), *as_scores(data.n_classes)))
