"""The table of patient characteristics, by outcome."""

from typing import Any, NamedTuple

import numpy as np

from evoforest.arrays import Bools, Floats
from evoforest.report.naming import number, with_unit
from evoforest.report.parts.columns import OTHER, Column, main_features, read_column
from evoforest.report.parts.outcomes import ByOutcome
from evoforest.report.privacy import shown_count
from evoforest.studies.validation.assessment import Assessment
from evoforest.studies.validation.counts import Count, added
from evoforest.tables.design.labels import choose_event
from evoforest.tables.design.study import Study
from evoforest.wording import SMALLEST_GROUP

_MOST_FEATURES = 50
_FEATURES_OF_A_WIDE_TABLE = 20
_FEWEST_FOR_QUARTILES = 4 * SMALLEST_GROUP


class Line(NamedTuple):
    title: str
    cells: list[tuple[str, str]]
    """Per outcome, a figure and a smaller one beside it."""
    is_level: bool = False
    missing: str = ""
    description: str = ""
    means: str = ""
    """For a new cohort, the column's mean here and in training."""


def characteristics(study: Study, assessment: Assessment | None) -> dict[str, Any]:
    features, table = study.schema.features, _Table(study)
    chosen = list(range(len(features)))
    if len(chosen) > _MOST_FEATURES:
        chosen = main_features(study, assessment)[:_FEATURES_OF_A_WIDE_TABLE]
    else:
        chosen.sort(key=lambda at: features[at].position)
    lines = []
    for at in chosen:
        feature, column = features[at], read_column(study, at)
        first, *rest = table.lines(with_unit(feature), column)
        means = ""
        values = study.dataset.matrix[:, study.schema.starts[at]]
        is_cohort = assessment is not None and not assessment.n_folds
        has_mean = not feature.levels and feature.spread and table.is_many(~np.isnan(values))
        if is_cohort and has_mean and not table.by_outcome.hides(column):
            means = f"{number(float(np.nanmean(values)))} / {number(feature.mean)}"
        lines += [first._replace(description=feature.description, means=means), *rest]
    if (follow_up := study.dataset.follow_up) is not None:
        lines += table.lines("Time followed", Column(follow_up["time"], []))
    return {
        "outcomes": {title: table.count(rows) for title, rows in table.outcomes.items()},
        "lines": lines,
        "n_shown": len(chosen),
        "by_importance": assessment is not None and assessment.importance is not None,
        "fewest_for_quartiles": _FEWEST_FOR_QUARTILES,
    }


def _telling_level(column: Column) -> int:
    """Of two levels, the one that a paper would count: yes and not no, or else the rarer."""
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(np.int64), minlength=2)
    return choose_event(np.array(column.levels, dtype=object), counts) or 0


class _Table:
    def __init__(self, study: Study) -> None:
        self._groups = study.dataset.groups
        self.by_outcome = by = ByOutcome.of(study).as_columns()
        self.outcomes = {"All rows": np.ones(study.dataset.n_rows, dtype=bool)}
        self.outcomes |= {title: by.codes == at for at, title in enumerate(by.titles)}
        self._outcomes = list(self.outcomes.values())

    def lines(self, title: str, column: Column) -> list[Line]:
        values, levels = column
        present = ~np.isnan(values)
        counts = self.by_outcome.against(column) if levels else []

        def shares(level: int) -> list[tuple[str, str]]:
            cells = []
            for at, rows in enumerate(self._outcomes):
                *of_levels, gaps = (row[at] for row in counts)
                own, total = of_levels.pop(level), int(rows.sum())
                rest = added(of_levels)
                others = Count(
                    max(rest.low, total - gaps.high - own.high),
                    min(rest.high, total - gaps.low - own.low),
                )
                is_shown = self.is_many(present & rows)
                cells.append((str(own), own.share(others)) if is_shown else ("", ""))
            return cells

        rest: list[Line] = []
        if not levels:
            first = Line(title, [self._middle(values, present & rows) for rows in self._outcomes])
        elif len(levels) == 2 and levels[1] != OTHER:
            at = _telling_level(column)
            first = Line(f"{title} = {levels[at]}", shares(at))
        else:
            first = Line(title, [("", "")] * len(self._outcomes))
            rest = [Line(level, shares(at), is_level=True) for at, level in enumerate(levels)]
        return [first._replace(missing="" if present.all() else self.count(~present)), *rest]

    def count(self, rows: Bools) -> str:
        return shown_count(rows.sum(), self._patients(rows))

    def is_many(self, rows: Bools) -> bool:
        return self._patients(rows) >= SMALLEST_GROUP

    def _patients(self, rows: Bools) -> int:
        return int(np.count_nonzero(np.bincount(self._groups[rows])))

    def _middle(self, values: Floats, rows: Bools) -> tuple[str, str]:
        """Among a few patients, a quartile would be one patient's own value."""
        if self._patients(rows) >= _FEWEST_FOR_QUARTILES:
            low, median, high = map(number, np.quantile(values[rows], [0.25, 0.5, 0.75]))
            return median, f"{low} to {high}"
        if self.is_many(rows):
            return number((values[rows] / rows.sum()).sum()), "mean"
        return "", ""
