"""Coarsening what is drawn, so that every mark stands for at least five patients."""

import numpy as np

from evoforest.arrays import Floats, Ints
from evoforest.studies.validation.verdict.formatting import FEW
from evoforest.wording import SMALLEST_GROUP


def shown_count(n_rows: float, n_groups: int) -> str:
    return FEW if 0 < n_groups < SMALLEST_GROUP else f"{n_rows:,.0f}"


def safe_cuts(
    scores: Floats, groups: Ints, candidates: Floats, fewest: int = SMALLEST_GROUP
) -> Floats:
    """Those of the candidate thresholds, ascending, that leave `fewest` groups in every band.

    A score equal to a threshold lies above it.
    """
    candidates = np.unique(candidates)
    band = candidates.searchsorted(scores, side="right")
    order = band.argsort(kind="stable")
    members = np.split(groups[order], band[order].searchsorted(np.arange(len(candidates)) + 1))
    cuts, waiting = [], set()
    for index in range(len(candidates), -1, -1):
        waiting.update(np.unique(members[index])[:fewest].tolist())
        if len(waiting) >= fewest:
            cuts.append(index - 1)
            waiting.clear()
    # The lowest full band takes in whatever lies below it.
    return candidates[cuts[:-1][::-1]]


def averaged_points(points: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Means of neighbouring patients, five or more in each, and how many each stands for."""
    codes = np.unique(groups, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(codes, axis) for axis in points.T])
    patients = sums / np.bincount(codes)[:, np.newaxis]
    fewest = max(SMALLEST_GROUP, len(patients) // 200)
    pending, cells = [patients], []
    while pending:
        cell = pending.pop()
        if len(cell) >= 2 * fewest:
            order = cell[:, cell.std(axis=0).argmax()].argsort(kind="stable")
            pending += np.split(cell[order], [len(cell) // fewest // 2 * fewest])
        elif len(cell) >= SMALLEST_GROUP:
            cells.append(cell)
    means = np.array([cell.mean(axis=0) for cell in cells]).reshape(-1, points.shape[1])
    return means, np.array([len(cell) for cell in cells], dtype=np.float64)
