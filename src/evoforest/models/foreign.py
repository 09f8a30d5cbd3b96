"""A step around someone else's classifier. It can be pickled, but not saved or exported."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evoforest.arrays import Floats
from evoforest.models.steps import Step


@dataclass(frozen=True, eq=False)
class Foreign(Step):
    """The probabilities of a scikit-learn classifier fitted on codes below `n_outputs`.

    A classifier without `predict_proba` casts one hard vote.
    """

    estimator: Any
    n_outputs: int

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        probabilities = np.zeros((len(matrix), self.n_outputs))
        if hasattr(self.estimator, "predict_proba"):
            probabilities[:, self.estimator.classes_] = self.estimator.predict_proba(matrix)
        else:
            probabilities[np.arange(len(matrix)), self.estimator.predict(matrix)] = 1.0
        return probabilities

    def output_width(self, input_width: int) -> int:
        return self.n_outputs
