"""Ridge logistic regression with a weight for each level, and for each pair of levels.

Trees and networks have too few rows per level when several columns have hundreds, such as a
diagnosis and a ward.
"""

from itertools import combinations

import numpy as np

from evoforest.arrays import Ints
from evoforest.learners.base import Candidate, HeldOut, Learner, TrainingSet, scores_in_folds
from evoforest.learners.features import normalised
from evoforest.learners.smooth.logistic import fit_with_indicators
from evoforest.learners.variables import joint_levels
from evoforest.models.steps import Chain, Concat, Curves, Linear, Select, Step
from evoforest.runtime.deadline import Deadline
from evoforest.tables.dataset import Dataset
from evoforest.trees.arrays import starts_of

_MANY_LEVELS = 30
_MOST_PAIRED = 10
_MOST_CLASSES = 10
_MOST_COLUMNS = 300
_MOST_ROWS = 100_000


class LevelPairs(Learner):
    """`penalty` is per column or pair of columns, so that their number does not loosen it."""

    genes = {"penalty": (0.05, 0.1, 0.2, 0.5, 1.0, 3.0)}  # noqa: RUF012
    paced = True

    def held_out(
        self, training: TrainingSet, candidate: Candidate, deadline: Deadline
    ) -> HeldOut | None:
        terms, folds = _Terms(training), training.paced_folds

        def fit_without(fold: int) -> Step:
            return terms.fit(np.flatnonzero(folds != fold), candidate.settings["penalty"])

        return scores_in_folds(fit_without, folds, terms.values, training.data.n_classes, deadline)

    def fit(
        self,
        training: TrainingSet,
        candidate: Candidate,
        found: HeldOut,
        weight: float,
        deadline: Deadline,
    ) -> Step:
        terms, rows = _Terms(training), np.arange(training.data.n_rows)
        return Chain((terms.step, terms.fit(rows, candidate.settings["penalty"])))

    def suits(self, data: Dataset) -> bool:
        return (
            int((np.bincount(data.column_of) >= _MANY_LEVELS).sum()) >= 2
            and data.n_classes <= _MOST_CLASSES
            and data.n_features <= _MOST_COLUMNS
        )


class _Terms:
    """A code per nominal column and pair of them, then the normalised numbers. No label is read."""

    def __init__(self, training: TrainingSet) -> None:
        data, variables = training.data, training.variables
        n_codes = variables.n_codes[: variables.n_own]
        nominal = np.argsort(-n_codes, kind="stable")[: np.count_nonzero(n_codes)].tolist()
        crossed = [*combinations(nominal, 1), *combinations(nominal[:_MOST_PAIRED], 2)]
        coded = [joint_levels(variables, each, data.groups) for each in crossed]
        branches = [step for step, _ in coded]
        if len(numbers := np.flatnonzero(variables.n_codes == 0)):
            view = normalised(data.with_matrix(variables.values[:, numbers]))
            branches.append(Chain((Select(numbers), view.step)))
        self.step = Chain((variables.step, Concat(tuple(branches))))
        self.values = Concat(tuple(branches)).apply(variables.values)
        self._data, self._seed = data.with_matrix(self.values[:, len(coded) :]), training.seed
        self._starts = starts_of(np.array([size for _, size in coded]))

    def fit(self, rows: Ints, penalty: float) -> Step:
        """A step from `values` to scores."""
        starts, n_coded, n_classes = self._starts, len(self._starts) - 1, self._data.n_classes
        rows = np.sort(np.random.default_rng(self._seed).permutation(rows)[:_MOST_ROWS])
        indicators = self.values[rows, :n_coded].astype(np.int64) + starts[:-1]
        numbers, effects = fit_with_indicators(
            self._data.take(rows), indicators, starts[-1], penalty * n_coded
        )
        codes = np.arange(float(starts[-1])) - np.repeat(starts[:-1], np.diff(starts))
        looked_up = Curves(starts, codes, effects, np.zeros((n_coded, n_classes)))
        branches: list[Step] = [Chain((Select(np.arange(n_coded)), looked_up))]
        if len(numbers.weights):
            branches.append(Select(np.arange(n_coded, self.values.shape[1])))
        summed = np.vstack([np.tile(np.eye(n_classes), (n_coded, 1)), numbers.weights])
        return Chain((Concat(tuple(branches)), Linear(summed, numbers.bias)))
