"""Train one model per fold in step, until their joint held-out loss stops falling.

One stopping point for all folds is steadier than one each, and barely flatters the held-out scores.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from evoforest.arrays import Floats, Ints
from evoforest.runtime.deadline import Deadline
from evoforest.tables.dataset import Dataset

_LEAST_GAIN = 0.02
"""A relative gain counts as progress if it exceeds this over the root of the rows."""
_MOST_ROWS_COUNTED = 50_000
"""Beyond this, ever smaller gains would make the time grow faster than the rows."""
_NEGLIGIBLE_LOSS = 1e-3


class FoldModel(Protocol):
    held_out: Ints
    """The rows that it does not learn from."""

    def advance(self) -> Floats:
        """Train a little more, and give the held-out rows' scores."""

    def keep(self) -> None:
        """Make the present state the one that is exported."""


def train_in_step(
    models: Sequence[FoldModel], data: Dataset, most_checks: int, patience: int, deadline: Deadline
) -> Floats | None:
    """Every row's held-out scores at the best check. None if time ran out before the first."""
    best, least, to_beat, last_progress = None, np.inf, np.inf, 0
    rows, weights = np.arange(data.n_rows), data.training_weights
    least_gain = _LEAST_GAIN / np.sqrt(min(data.n_rows, _MOST_ROWS_COUNTED))
    for check in range(most_checks):
        # NumPy is many times faster along the long axis.
        scores = np.empty((data.n_classes, data.n_rows))
        for model in models:
            if deadline.passed():
                return best
            scores[:, model.held_out] = model.advance().T
        shifted = scores - scores.max(axis=0)
        losses = np.log(np.exp(shifted).sum(axis=0)) - shifted[data.labels, rows]
        loss = weights @ losses / weights.sum() + _NEGLIGIBLE_LOSS
        if loss < least:
            best, least = np.ascontiguousarray(scores.T), loss
            for model in models:
                model.keep()
        if loss < to_beat:
            to_beat, last_progress = loss * (1 - least_gain), check
        elif check - last_progress >= patience + check // 8:
            break
    return best
