"""Finding rows that repeat some columns exactly, as visits repeat sex and the age at entry.

Of the rows that agree with a row in those columns, what share are the same patient's? The labels
give one answer and the counts another. Only patients make both large, and about equal.
"""

from typing import NamedTuple

import numpy as np

from evoforest.arrays import Bools, Floats, Ints
from evoforest.tables.columns.frames import listed
from evoforest.tables.columns.schema import Schema
from evoforest.tables.design.repeats.evidence import (
    Grouping,
    could_be_patients,
    first_rows,
    strangers_tell_much,
)
from evoforest.tables.design.repeats.neighbours import nearest_in_blocks
from evoforest.tables.design.repeats.space import SAMPLE_ROWS, Space, spread_over
from evoforest.tables.design.repeats.steady import cells_of, steady_columns, value_codes

_PROBES = 1000
_FEW_VISITS, _MANY_VISITS = 7, 25
_FEW_VALUES, _TIES_BY_CHANCE = 12, 10
_MOST_YEARS, _MOST_DIFFERENCES = 30, 3


class _Labels(NamedTuple):
    """How often a row's label differs from other rows'."""

    inside: float
    outside: float
    """In its own cell, and in the two nearest."""
    chance: float
    errors: float
    cell_errors: float
    """The step from inside to outside in standard errors, counting each row, or each cell, once."""

    @property
    def gain(self) -> float:
        return 1 - self.inside / max(self.outside, 1e-9)

    @property
    def unexplained(self) -> float:
        """1 if near cells tell nothing of the label, and 0 if they tell all."""
        return self.outside / self.chance

    def __str__(self) -> str:
        return (
            f"share their label {1 - self.inside:.0%} of the time, against {1 - self.outside:.0%} "
            "for rows that nearly agree, so they are kept together"
        )


def shared_values(space: Space, schema: Schema) -> Grouping | None:
    """Groups that agree in some columns, and in their label more than those values explain."""
    names = [schema.features[at].name for at in space.features]
    repeating = (space.n_distinct > 1) & _has_ties(space)
    if not repeating.any():
        return None
    extended, names = _with_differences(space, names)
    columns = np.r_[space.by_variety(np.flatnonzero(repeating)), len(repeating) : len(names)]
    codes = np.array([value_codes(extended.values[:, at]) for at in columns])
    for chosen in steady_columns(codes, space):
        if found := _judge(chosen, codes, extended.only(columns)):
            cells, kept, labels = found
            shared = listed([names[at] for at in np.sort(columns[kept])], 4)
            return Grouping(cells, f"Rows that agree in {shared} {labels}")
    return None


def _has_ties(space: Space) -> Bools:
    """Per column. A long table's sample would hold about 200 ties if each patient came twice."""
    if len(space) <= SAMPLE_ROWS:
        return space.tie_share > 0
    size = max(SAMPLE_ROWS, int(20 * np.sqrt(len(space))))
    sample = space.values[np.random.default_rng(0).choice(len(space), size, replace=False)]
    return (np.diff(np.sort(sample, axis=0), axis=0) == 0).sum(axis=0) > _TIES_BY_CHANCE


def _judge(chosen: list[int], codes: Ints, space: Space) -> tuple[Ints, list[int], _Labels] | None:
    """The cells, columns and evidence, if these columns or all but one mark patients."""
    most_differing = 1.0
    for _ in range(2):
        cells, key = cells_of(codes, chosen), space.only(np.array(chosen))
        if not could_be_patients(cells):
            return None
        labels = _compare_labels(key, cells)
        if labels.inside > most_differing or not _telling(labels, cells):
            return None
        if len(chosen) == 1:
            return (cells, chosen, labels) if _one_proves(labels, key, codes, cells) else None
        excess = _excess(codes[chosen], cells)
        if _prove(labels, key, excess.min()):
            return cells, chosen, labels
        if len(chosen) == 2:
            return None
        # A column of few values may have been chosen though it changes between visits.
        chosen = [at for at in chosen if at != chosen[excess.argmin()]]
        most_differing = labels.inside + 0.1 * labels.chance
    return None


def _with_differences(space: Space, names: list[str]) -> tuple[Space, list[str]]:
    """Add what stays the same where two columns rise in step, as age and the year of a visit do."""
    counting = np.flatnonzero(space.whole & ~space.nominal & (space.n_distinct > 2))
    counting = space.by_variety(counting)
    if len(counting) < 2:
        return space, names
    sample = space.values[spread_over(len(space), SAMPLE_ROWS)][:, counting]
    sample = np.nan_to_num(sample - space.centre_and_scale[0][counting])
    products = len(sample) * (sample.T @ sample) - np.outer(*[sample.sum(axis=0)] * 2)
    misfit = np.abs(products / (products.diagonal() + 1) - 1)
    distinct = space.n_distinct[counting]
    misfit[(distinct[:, None] <= distinct) | (distinct > _MOST_YEARS)] = 1
    best = np.argsort(misfit, axis=None, kind="stable")[:_MOST_DIFFERENCES]
    ages, years = counting[np.array(np.divmod(best[misfit.flat[best] < 0.5], len(counting)))]
    more = [f"{names[age]} - {names[year]}" for age, year in zip(ages, years, strict=True)]
    return space.beside(space.values[:, ages] - space.values[:, years]), names + more


def _telling(labels: _Labels, cells: Ints) -> bool:
    """Whether cellmates share their label as visits would."""
    sizes = np.bincount(cells)
    small = sizes[sizes <= _MANY_VISITS].sum() > 0.5 * len(cells)
    # A few large cells among single rows are an instrument's limits, or default entries.
    widespread = labels.cell_errors > 3.5 or (small and (sizes == 1).sum() < 0.1 * len(cells))
    # Where near cells have opposite labels, the label is a jagged function of these columns.
    contrary = labels.unexplained > 1.15 + 2 / np.sqrt((sizes > 1).sum())
    least_gain = 0.2 if labels.cell_errors > 5 and labels.unexplained > 0.88 else 0.33
    return labels.errors > 4.5 and labels.gain > least_gain and widespread and not contrary


def _prove(labels: _Labels, key: Space, excess: float) -> bool:
    """Whether several columns repeat together about as much as the labels say."""
    both = min(excess, labels.gain)
    if both > 0.85:
        return labels.unexplained > 0.2
    if strangers_tell_much(labels.outside, labels.chance):
        return False
    # Patterns of a few levels each repeat in clumps, as kinds of patient do.
    if both < 0.7 and not (~key.nominal & (key.n_distinct > _FEW_VALUES)).any():
        return False
    return labels.unexplained > 0.55 and 0.6 * labels.gain < excess < 2.2 * labels.gain


def _one_proves(labels: _Labels, key: Space, codes: Ints, cells: Ints) -> bool:
    """The counts cannot speak for a single column, which may be a diagnosis or a dose."""
    # A fraction that recurs in every row is a baseline value, even if the label changes.
    recurs = not key.whole[0] and (np.bincount(cells) == 1).sum() < 0.1 * len(cells)
    least_gain = 0.4 if recurs and labels.unexplained > 0.75 else 0.85
    # Among many columns, one has near values with opposite labels by luck.
    gain = min(labels.gain, 1 - labels.inside / labels.chance)
    if key.nominal[0] or gain < least_gain or labels.unexplained < 0.5:
        return False
    if len(cells) <= (_FEW_VISITS if key.whole[0] else _MANY_VISITS) * (cells.max() + 1):
        return True
    steady = (codes[:, first_rows(cells)[cells]] == codes).mean(axis=1) > 0.9
    return bool((steady & (codes.max(axis=1) >= _FEW_VALUES)).sum() >= 4)


def _compare_labels(key: Space, cells: Ints) -> _Labels:
    sizes, n_classes = np.bincount(cells), key.labels.max() + 1
    counts = np.bincount(cells * n_classes + key.labels, minlength=len(sizes) * n_classes)
    counts = counts.reshape(-1, n_classes)
    rows = np.flatnonzero(sizes[cells] > 1)
    rows = rows[spread_over(len(rows), _PROBES)]
    own, label = cells[rows], key.labels[rows]
    probed, place = np.unique(own, return_inverse=True)
    points = _with_levels_apart(key.take(first_rows(cells)))
    near = nearest_in_blocks(points, probed, 2, 1 + len(probed) * len(points) // 2**22)[0][place]
    inside = 1 - (counts[own, label] - 1) / (sizes[own] - 1)
    outside = 1 - (counts[near, label[:, None]] / sizes[near]).mean(axis=1)
    steps = outside - inside
    # Each pair is seen from both its rows.
    errors = steps.sum() / np.sqrt((steps**2 * sizes[own] / (sizes[own] - 1)).sum() + 1e-9)
    cell_errors = steps.sum() / np.sqrt((np.bincount(place, steps) ** 2).sum() + 1e-9)
    chance = 1 - counts.sum(axis=0)[label].mean() / len(cells)
    return _Labels(inside.mean(), outside.mean(), chance, errors, cell_errors)


def _with_levels_apart(key: Space) -> Floats:
    """Levels have no order, so each gets a random corner of a cube."""
    points = key.points()
    levels = [value_codes(column) for column in key.values.T[key.nominal]]
    corners = np.random.default_rng(0).integers(0, 2, (len(points), 8))
    corners[:2] = [[0] * 8, [0, 1] * 4]  # The first two differ as much as the usual pair.
    return np.hstack([points[:, ~key.nominal], *(700 * corners[each] for each in levels)])


def _excess(codes: Ints, cells: Ints) -> Floats:
    """The share of a row's cellmates that are beyond chance, as each column shows it.

    Rows that agree in all columns but one would agree in that too as often as any rows do.
    """
    size, shares = np.bincount(cells)[cells], []
    for at, column in enumerate(codes):
        wider = cells_of(codes, [other for other in range(len(codes)) if other != at])
        same = np.bincount(column)[column]
        expected = (np.bincount(wider)[wider] - size) * (same - size) / (len(cells) - same + 1e-9)
        weights = 1 / (size + expected)
        shares.append(1 - (expected * weights).sum() / ((size - 1) * weights).sum())
    return np.array(shares)
