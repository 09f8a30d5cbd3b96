"""Noticing that new rows are not what the model was trained on: row by row, and as a cohort."""

import logging
from collections import Counter
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from evoforest.arrays import Array, Bools, Floats
from evoforest.errors import InputError
from evoforest.tables.columns.cells import cell_text
from evoforest.tables.columns.feature import UNSEEN, Feature
from evoforest.tables.columns.frames import as_frame, listed
from evoforest.tables.columns.schema import Schema
from evoforest.wording import SMALLEST_GROUP, Note, counted, counting_note, public_text

_ENOUGH = 10
"""Fewer cells may be unusual patients, not a changed column, and are never refused."""
_MOST_NAMED = 12
_FAR = 3
"""A single value is worth naming if it lies this many ranges outside the training range."""
_MOST_SAMPLED = 500
_MOST_FLAGS = 5
_WIDE = 100
"""With more features, nearly every row is just outside some range, so a flag takes more."""
_LARGEST_SCORE = 5
"""One wild value must not pass for a moved mean."""

_warned: WeakValueDictionary[tuple[Any, ...], Schema] = WeakValueDictionary()
"""Permutation importance predicts one table hundreds of times, and should warn once."""


class Comparison(NamedTuple):
    """Rows by features."""

    values: Floats
    """Each feature's first matrix column."""
    missing: Bools
    unfamiliar: Bools
    """A number outside the training range, or a level that the model does not name."""


def compare_cells(schema: Schema, X: Any, matrix: Floats) -> Comparison:
    """Hold rows, given as cells and as the schema's encoding of them, against training."""
    values = matrix if len(schema.features) == matrix.shape[1] else matrix[:, schema.starts]
    low, high = schema.ranges
    missing, unfamiliar, cells = np.isnan(values), (values < low) | (values > high), None
    for at in schema.percentages:
        # A table that writes 60% as 0.6 would stay within a range of 0 to 100.
        unfamiliar[:, at] |= (values[:, at] > 0) & (values[:, at] < 1)
    for at in np.flatnonzero(schema.is_nominal).tolist():
        feature, start = schema.features[at], schema.starts[at]
        if feature.pooled:
            unfamiliar[:, at] = matrix[:, start : start + feature.width].sum(axis=1) == 0
        elif len(rows := np.flatnonzero(missing[:, at])):
            # An unseen level is encoded as a gap, so only the cell can tell them apart.
            cells = schema.select(X) if cells is None else cells
            unseen = rows[feature.level_codes(cells.iloc[rows, at]) == UNSEEN]
            missing[unseen, at], unfamiliar[unseen, at] = False, True
    return Comparison(values, missing, unfamiliar)


def row_flags(schema: Schema, X: Any, compared: Comparison | None = None) -> Array:
    """For each row, what in it training never saw, such as "age out of range"; or else ""."""
    values, missing, unfamiliar = compared or compare_cells(schema, X, schema.encode(X))
    if len(schema.features) > _WIDE:
        unfamiliar = np.where(schema.is_nominal, unfamiliar, _beyond(schema, values, 1))
    marked = unfamiliar | (missing & (schema.figures["missing"] == 0))
    flags = np.full(len(values), "", dtype=object)
    for row in np.flatnonzero(marked.any(axis=1)).tolist():
        columns = np.flatnonzero(marked[row]).tolist()
        texts = [_flag(schema.features[at], missing[row, at]) for at in columns[:_MOST_FLAGS]]
        more = [f"{len(columns) - len(texts):,} more"] if len(columns) > len(texts) else []
        flags[row] = "; ".join(texts + more)
    return flags


def _flag(feature: Feature, is_missing: bool) -> str:
    if is_missing:
        return f"{feature.name} missing"
    if feature.levels:
        return f"{feature.name} {'rare or unseen' if feature.pooled else 'unseen'} level"
    return f"{feature.name} out of range"


def _beyond(schema: Schema, values: Floats, n_ranges: int) -> Bools:
    low, high = schema.ranges
    with np.errstate(all="ignore"):
        reach = n_ranges * (high - low)
        return (values < low - reach) | (values > high + reach)


class ShiftCheck:
    """Compares a cohort with the training data, chunk by chunk, in constant memory."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._n_rows = schema, 0
        self._present, self._unfamiliar, self._far = np.zeros((3, len(schema.features)), np.int64)
        self._sums = np.zeros((3, len(schema.features)))
        self._examples: dict[int, Counter[str]] = {}

    def count(self, compared: Comparison) -> None:
        """Count these rows' cells, which is all that `mostly_unfamiliar` needs."""
        self._n_rows += len(compared.values)
        self._present += len(compared.values) - compared.missing.sum(axis=0)
        self._unfamiliar += compared.unfamiliar.sum(axis=0)

    def add(self, X: Any, compared: Comparison) -> None:
        """Take in these rows, for `conclude`."""
        self.count(compared)
        schema, values = self._schema, compared.values
        # -9 or -99 for a gap may lie near the range, but a column of amounts cannot hold it.
        negative = (values <= -1) & (schema.ranges[0] >= 0) & compared.unfamiliar
        self._far += (_beyond(schema, values, _FAR) | negative).sum(axis=0)
        with np.errstate(all="ignore"):
            scores = np.nan_to_num((values - schema.figures["mean"]) / schema.figures["spread"])
            tame = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
            self._sums += [part.sum(axis=0) for part in (tame, tame**2, scores.clip(-1e6, 1e6))]
        unseen = np.flatnonzero(schema.is_nominal & compared.unfamiliar.any(axis=0)).tolist()
        cells = schema.select(X) if unseen else None
        for at in unseen:
            examples = self._examples.setdefault(at, Counter())
            if cells is not None and len(examples) < _MOST_NAMED:
                rows = np.flatnonzero(compared.unfamiliar[:, at])[:100]
                examples.update(map(cell_text, cells.iloc[rows, at]))

    def mostly_unfamiliar(self) -> list[int]:
        """Features of which no fold or subgroup of the training table would have so few known."""
        n, is_nominal = self._present, self._schema.is_nominal
        mostly = np.where(is_nominal, self._unfamiliar == n, self._unfamiliar > n / 2 + n**0.5)
        return np.flatnonzero(mostly & (n >= _ENOUGH)).tolist()

    def finding(self, at: int) -> Note | None:
        """A sentence on a feature, if it has changed."""
        feature = self._schema.features[at]
        found = self._unseen(at) if feature.levels else self._moved(at)
        return _about(feature, found) if found else None

    def conclude(self, *, allow: bool = False) -> list[str]:
        """A sentence per finding. A column with no familiar value is refused, unless allowed."""
        shifted: list[str] = []
        refused: list[str] = []
        gaps: list[str] = []
        for at, feature in enumerate(self._schema.features):
            n_present = int(self._present[at])
            if finding := self.finding(at):
                wholly = self._unfamiliar[at] == n_present >= _ENOUGH
                (refused if wholly else shifted).append(finding)
            n_missing = self._n_rows - n_present
            if n_missing and (feature.missing == 0 or (n_present == 0 and n_missing >= _ENOUGH)):
                after = f" of {self._n_rows:,} rows"
                if feature.missing == 0:
                    after += "; in training it never was"
                gaps.append(_about(feature, _with_count("is missing in ", n_missing, after)))
        if refused and not allow:
            raise InputError(
                f"{' '.join(_first(refused, 3))} Check units and coding against the training "
                "table, or use --allow-shift (in Python, allow_shift) to go on regardless."
            )
        return _first(refused + shifted, _MOST_NAMED) + _first(gaps, _MOST_NAMED)

    def _unseen(self, at: int) -> str | None:
        feature, n_unseen = self._schema.features[at], int(self._unfamiliar[at])
        if n_unseen == 0:
            return None
        examples = [level for level, _ in self._examples.get(at, Counter()).most_common(3)]
        quoted = f"{listed(examples)}; " if examples else ""
        counts = _with_count(
            "has values that the model does not know in ", n_unseen, f" of {self._n_rows:,} rows"
        )
        known = f"it knows {listed(feature.levels, 4)}); they count as "
        known += "rare levels" if feature.pooled else "missing"
        # An unknown value may be one patient's, however many rows hold it.
        return Note(f"{counts} ({quoted}{known}", f"{counts.public} ({known}")

    def _moved(self, at: int) -> str | None:
        feature = self._schema.features[at]
        n, n_outside, n_far = (int(c[at]) for c in (self._present, self._unfamiliar, self._far))
        span = f"the training range, {feature.low:z.6g} to {feature.high:z.6g}"
        if n >= _ENOUGH and n_outside > n / 4 + n**0.5:
            told = f"has shifted: {n_outside:,} of {n:,} values lie outside {span}"
            # With the number of rows, these counts would give away how many are missing.
            public = f"has shifted: many of its values lie outside {span}"
            return Note(told, public if 0 < self._n_rows - n < SMALLEST_GROUP else told)
        if n_far:
            return counting_note("has ", n_far, "value", f" far outside {span}")
        if n < _ENOUGH or feature.spread == 0:
            return None
        mean, squares, true_mean = (self._sums[:, at] / n).tolist()
        spread = max(0.0, squares - mean**2) ** 0.5
        # Smaller units can leave skewed values inside the range, but squeezed into one end.
        squeezed = n >= 30 and 1e-6 < spread < 0.25 and abs(mean) > 0.4
        if squeezed or abs(mean) > 1 + 3 / n**0.5:
            now = feature.mean + true_mean * feature.spread
            return f"has shifted: its mean is {now:.3g}, against {feature.mean:.3g} in training"
        return None


def check_shift(schema: Schema, X: Any, *, allow: bool = False) -> list[str]:
    """`ShiftCheck` for a table in memory, in the wording that a report may hold."""
    check = ShiftCheck(schema)
    check.add(X, compare_cells(schema, X, schema.encode(X)))
    return [public_text(finding) for finding in check.conclude(allow=allow)]


def warn_of_shift(schema: Schema, X: Any, matrix: Floats) -> None:
    """Log a warning on columns that are mostly out of range, or have no known level.

    Every `predict` of a frame pays for this, in cross-validation too, so it looks at a sample.
    """
    if len(matrix) < _ENOUGH or not schema.features:
        return
    sample, check = slice(None, None, 1 + len(matrix) // _MOST_SAMPLED), ShiftCheck(schema)
    cells = as_frame(X).iloc[sample] if sample.step > 1 else X
    check.count(compare_cells(schema, cells, matrix[sample]))
    changed = check.mostly_unfamiliar()
    if changed and (key := (id(schema), len(matrix), *changed)) not in _warned:
        _warned[key] = schema
        logging.getLogger("evoforest").warning(
            "%s Predictions may be wrong: check units and coding against the training table.",
            " ".join(_first([str(check.finding(at)) for at in changed], 3)),
        )


def _about(feature: Feature, finding: str) -> Note:
    name = f"Column {feature.name!r}"
    return Note(f"{name} {finding}.", f"{name} {public_text(finding)}.")


def _with_count(before: str, count: int, after: str) -> Note:
    shown = f"<{SMALLEST_GROUP}" if count < SMALLEST_GROUP else f"{count:,}"
    return Note(f"{before}{count:,}{after}", f"{before}{shown}{after}")


def _first(sentences: list[str], count: int) -> list[str]:
    more = [f"The same goes for {counted(len(sentences) - count, 'more column')}."]
    return sentences if len(sentences) <= count else sentences[:count] + more
