"""Features that give the label away."""

import math
import re

import numpy as np

from evoforest.arrays import Array, Bools, Floats, Ints
from evoforest.tables.columns.schema import Schema
from evoforest.tables.dataset import Dataset
from evoforest.tables.design.repeats.space import feature_values
from evoforest.tables.design.times import follow_up_times, second_times

_MOST_ROWS = 5_000
_TOLERANCE = 0.05
"""Of the disagreement expected by chance, this share may remain: a recoding has typos too."""
_CHANCE = 1e-4
_DEATH = re.compile(
    r"\b(expired|died|dead|death|deceased|morgue|verstorben|d[eé]c[eè]s|d[eé]c[eé]d[eé]|exitus)\b",
    re.IGNORECASE,
)
_USE_AS_FOLLOW_UP = (
    "looks like the time of follow-up, which is known only with the outcome. Use it with "
    "--follow-up and --horizon (in Python, y=follow_up(time, event, horizon)), or leave it out."
)
_LEAVE_OUT = (
    "looks like the time to a second endpoint, which is known only after follow-up. Leave it and "
    "its status column out (--ignore in a command)."
)


@np.errstate(over="ignore", invalid="ignore")
def find_leaks(schema: Schema, data: Dataset, classes: Array) -> list[str]:
    """A sentence for each feature that recodes the label, times it, or is kept for one class."""
    if not schema.features:
        return []
    # One row per group, shuffled, so that neither repeats nor the file's order look like a sign.
    order = np.random.default_rng(0).permutation(data.n_rows)
    rows = order[np.sort(np.unique(data.groups[order], return_index=True)[1])][:_MOST_ROWS]
    matrix, labels = data.matrix[rows], data.labels[rows]
    values = feature_values(schema, matrix)
    shares = np.bincount(labels) / len(labels)
    threshold = math.log(_CHANCE / len(schema.features))

    if data.follow_up is None:
        times, advice = follow_up_times(schema, values, labels, classes), _USE_AS_FOLLOW_UP
    else:
        times, advice = second_times(schema, values, data.follow_up["time"][rows]), _LEAVE_OUT
    found = [f"Likely leak: {schema.features[index].name!r} {advice}" for index in times]
    present = ~np.isnan(values)
    recodes = _recodes(values, labels, shares, threshold)
    deaths = _deaths_of_one_class(schema, matrix, labels, shares)
    suspects = [*np.flatnonzero(recodes | ~present.all(axis=0)), *deaths]
    for index in np.setdiff1d(np.array(suspects, dtype=np.int64), times):
        filled = labels[present[:, index]]
        one_class = len(filled) > 0 and (filled == filled[0]).all()
        if one_class and len(filled) * math.log(shares[filled[0]]) < threshold:
            sign = f"is filled in only for class {str(classes[filled[0]])!r}"
        elif recodes[index]:
            sign = "gives the label away almost exactly"
        elif index in deaths:
            sign = f"is {deaths[index]!r} only within one class"
        else:
            continue
        found.append(
            f"Likely leak: {schema.features[index].name!r} {sign}. If it is not known before the "
            "outcome is, the estimate is too good: leave it out (--ignore in a command)."
        )
    return found


def _deaths_of_one_class(
    schema: Schema, matrix: Floats, labels: Ints, shares: Floats
) -> dict[int, str]:
    """Levels such as Expired among destinations, which give away some of the labels."""
    found = {}
    for index in np.flatnonzero(schema.is_nominal).tolist():
        feature, start = schema.features[index], schema.starts[index]
        for level in filter(_DEATH.search, feature.levels):
            is_base = level not in feature.indicators
            at = start + (0 if is_base else feature.indicators.index(level))
            own = labels[matrix[:, at] == (not is_base)]
            if len(own) and (own == own[0]).all() and shares[own[0]] ** len(own) < 0.01:
                found[index] = level
    return found


def _recodes(values: Floats, labels: Ints, shares: Floats, threshold: float) -> Bools:
    """Sorted by such a column, neighbours share their label: always, or whenever they tie."""
    n_rows, n_classes = len(labels), np.count_nonzero(shares)
    by_column = np.where(np.isnan(values), np.inf, values).T
    order = np.argsort(by_column, axis=1, kind="stable")
    ordered = np.take_along_axis(by_column, order, axis=1)
    ties, changes = ordered[:, 1:] == ordered[:, :-1], np.diff(labels[order], axis=1) != 0
    if np.log(shares[labels]).sum() > threshold - math.log(n_rows * n_classes):
        return np.zeros(len(by_column), dtype=bool)  # So few rows that chance could do it.
    allowed = _TOLERANCE * n_rows * (1 - (shares**2).sum())
    by_cut = changes.sum(axis=1) <= n_classes - 1 + allowed
    # Ties prove little if the rare class sits in rows that tie with none.
    few_values = (~ties).sum(axis=1) <= max(n_classes - 1, 2 * allowed)
    if (measured := by_cut & ~few_values).any():
        by_cut[measured] = ~_natural(ordered, labels[order], measured)
    return by_cut | (few_values & ((changes & ties).sum(axis=1) <= allowed))


def _natural(ordered: Floats, labels: Ints, separating: Bools) -> Bools:
    """Which separating measurements are merely the best of several markers, or of thousands.

    Each row of `ordered` is a sorted feature, and the same row of `labels` is in its order.
    """
    n_features, n_rows = ordered.shape
    ranks = np.arange(n_rows) - (n_rows - 1) / 2
    explained = sum(
        ((labels == label) @ ranks) ** 2 / size
        for label, size in enumerate(np.bincount(labels[0]))
        if size
    )
    strength = np.asarray(explained)
    runners_up = (~separating & (strength > 0.6 * strength[separating].min())).sum()
    screened = n_rows < 50 and n_features > 10 * n_rows
    # A noisy copy of the label leaves most of its range empty between classes. No marker does.
    finite = np.where(np.isinf(ordered[separating]), np.nan, ordered[separating])
    steps = np.nan_to_num(np.diff(finite, axis=1))
    between = (steps * (np.diff(labels[separating], axis=1) != 0)).sum(axis=1)
    return (between < steps.sum(axis=1) / 2) & (runners_up >= 2 or screened)
