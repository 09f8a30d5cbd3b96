"""A study's rows by outcome, and a column's levels against them, as a page may count them."""

from typing import NamedTuple

import numpy as np

from evoforest.arrays import Ints
from evoforest.report.naming import class_titles
from evoforest.report.parts.columns import Column
from evoforest.studies.validation.counts import Count, count_rows, cross_counts, outcome_codes
from evoforest.tables.design.study import Study

_MOST_COLUMNS = 5


class ByOutcome(NamedTuple):
    titles: list[str]
    codes: Ints
    """Each row's position in `titles`."""
    groups: Ints

    @classmethod
    def of(cls, study: Study) -> "ByOutcome":
        """The classes. With follow-up, rows that left early stand apart."""
        data, titles = study.dataset, class_titles(study)
        if data.follow_up is not None:
            titles = [*titles, "competing event", "censored earlier"]
        return cls(titles, outcome_codes(data.labels, data.follow_up), data.groups)

    @property
    def counts(self) -> list[Count]:
        return count_rows(self.codes, self.groups, len(self.titles))

    def as_columns(self) -> "ByOutcome":
        """Outcomes without an exact count share a column, since its cells would add up to one."""
        counts = self.counts
        members = [[at] for at, count in enumerate(counts) if count.is_exact and count.high]
        if hidden := [at for at, count in enumerate(counts) if not count.is_exact]:
            members = sorted([*members, sorted(hidden, key=lambda at: counts[at].is_few)])
        if not 1 < len(members) <= _MOST_COLUMNS:
            return self._replace(titles=[], codes=np.zeros_like(self.codes))
        column_of, titles = np.zeros(len(counts), dtype=np.int64), []
        for column, own in enumerate(members):
            first, *rest = (self.titles[at] for at in own)
            column_of[own] = column
            titles.append(" or ".join([first, *rest] if len(rest) < 2 else [first, "a rare one"]))
        return self._replace(titles=titles, codes=column_of[self.codes])

    def against(self, column: Column) -> list[list[Count]]:
        """For each level and then the gaps, its rows in all and with each outcome."""
        n_levels = len(column.levels)
        codes = np.nan_to_num(column.values, nan=n_levels).astype(np.int64)
        shape = n_levels + 1, max(len(self.titles), 1)
        table = cross_counts(codes, self.codes, self.groups, shape, n_hosts=n_levels)
        return [row[: len(self.titles) + 1] for row in table]

    def hides(self, column: Column) -> bool:
        """Whether shares among this column's levels would give a hidden count away."""
        table = self.against(column) if column.levels else []
        return not all(count.is_exact for row in table for count in row)
