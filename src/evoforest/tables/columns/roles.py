"""Deciding each column's role: number, nominal, date, identifier, free text, constant or empty."""

import re
from collections.abc import Container, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from evoforest.arrays import Floats, Ints
from evoforest.errors import InputError
from evoforest.tables.columns import identifiers, personal
from evoforest.tables.columns.cells import DATE, cell_text, distinct_texts, read_levels
from evoforest.tables.columns.code_pages import refuse_garbled
from evoforest.tables.columns.dates import are_dates
from evoforest.tables.columns.feature import MAX_LEVELS, Feature, from_fields
from evoforest.tables.columns.frames import (
    array_names,
    as_frame,
    check_distinct,
    column_names,
    infinity_error,
    is_frame,
    is_numeric_array,
    listed,
    numeric_block,
)
from evoforest.tables.columns.gap_codes import gap_codes, may_have_gap_codes
from evoforest.tables.columns.narrowing import narrowed
from evoforest.tables.columns.notation import Notation, without_attrs
from evoforest.tables.columns.numbers import (
    Numbers,
    holds_codes,
    holds_numbers,
    odd_cell_notes,
    read_numbers,
    refuse_unread,
)
from evoforest.tables.columns.quantities import SIGNS, read_quantity
from evoforest.tables.columns.schema import Ignored, Schema
from evoforest.tables.columns.summaries import Extremes, find_extremes
from evoforest.tables.columns.unit_columns import refuse_mixed_units
from evoforest.tables.limits import check_shape
from evoforest.wording import SMALLEST_GROUP

Column = Feature | Ignored

_FEW_LEVELS = 12
_MOST_LEVELS_IF_LONG = 100
_MOST_INDICATOR_CELLS = 12_000_000
_SAMPLED_LEVELS = 200
_NUMBER_WITH_TEXT = re.compile(r"-?\d+([.,]\d+ ?| |/\d+ ?)\D{0,12}|\d+(\+|' ?)\d+\"?|\d+d \d+h")
_REASONS = {
    "empty": "empty",
    "constant": "constant",
    "date": "date or time",
    "free text": "free text",
}


def infer_schema(X: Any, target: str | None = None) -> tuple[Schema, list[str]]:
    """The schema of a table in which each row is a patient, and notes on how cells were read."""
    draft, notes = draft_schema(X, target)
    return narrowed(draft, draft.encode(X), np.arange(len(X))), notes


def draft_schema(X: Any, target: str | None = None) -> tuple[Schema, list[str]]:
    """Roles, units and levels, with notes. `narrowed` completes this once patients are known."""
    notes: list[str] = []
    marks: dict[str, tuple[str, ...]] = {}
    decimal = None
    if is_numeric_array(X):
        check_shape(*X.shape)
        matrix, names = np.asarray(X, dtype=np.float64), array_names(X.shape[1])
        columns = _number_columns(matrix, find_extremes(matrix), names, list(range(len(names))))
    else:
        frame = as_frame(X)
        check_shape(*frame.shape)
        columns, decimal, marks = _frame_columns(frame, notes)
        columns = _as_declared(columns, frame.attrs)
    if not columns:
        raise InputError("The table has no column besides the label.")
    features = tuple([column for column in columns if type(column) is Feature])
    ignored = tuple([column for column in columns if type(column) is Ignored])
    return Schema(
        features, ignored, is_frame(X), target, column_marks=marks, decimal=decimal
    ), notes


def described(column: Any, descriptions: Mapping[str, str]) -> Any:
    """A feature with its variable label, if the file gave one."""
    if isinstance(column, Feature) and column.name in descriptions:
        return column._replace(description=str(descriptions[column.name]))
    return column


def _as_declared(columns: list[Column], attrs: Mapping[Any, Any]) -> list[Column]:
    """With what `read_table` found beside the cells."""
    left_out, descriptions = attrs.get("left_out", {}), attrs.get("descriptions", {})
    if not (left_out or descriptions):
        return columns
    return [
        Ignored(c.name, c.position, *left_out[c.name])
        if c.name in left_out
        else described(c, descriptions)
        for c in columns
    ]


def _frame_columns(
    frame: pd.DataFrame, notes: list[str]
) -> tuple[list[Column], str | None, dict[str, tuple[str, ...]]]:
    """Each column's role, the table's decimal mark, and each column's codes for missing."""
    names, notation, frame = column_names(frame), Notation.of(frame), without_attrs(frame)
    check_distinct(names)
    columns: list[Column] = []
    numeric, texts = [], {}
    for position, dtype in enumerate(frame.dtypes.tolist()):
        if identifiers.names_code(names[position]):
            columns.append(_declared_column(frame.iloc[:, position], position, notation))
        elif dtype.kind in "iuf":
            numeric.append(position)
        elif dtype.kind == "c":
            raise InputError(f"Complex data not supported: column {names[position]!r}.")
        elif dtype.kind in "Mm":
            columns.append(_left_out(names[position], position, "date"))
        elif dtype.kind == "b" or isinstance(dtype, pd.CategoricalDtype):
            columns.append(_declared_column(frame.iloc[:, position], position, notation))
        else:
            texts[position] = frame.iloc[:, position]
    notation, parsed = notation.with_mark_of(list(texts.values()), numeric=False), {}
    for position, column in texts.items():
        if isinstance(found := _text_column(column, position, notation), Numbers):
            parsed[position] = found
        else:
            columns.append(found)
    refuse_unread([(texts[at], numbers) for at, numbers in parsed.items()], training=True)
    matrix = numeric_block(frame, numeric)
    if parsed:
        matrix = np.column_stack([matrix, *(numbers.values for numbers in parsed.values())])
    positions, extremes = [*numeric, *parsed], find_extremes(matrix)
    number_names = [names[at] for at in positions]
    for column in columns:
        if isinstance(column, Feature):
            refuse_mixed_units(frame.iloc[:, column.position], number_names, matrix)
    alone = not any(isinstance(column, Feature) for column in columns)
    with_unit = {*notation.units, *(names[at] for at, numbers in parsed.items() if numbers.unit)}
    found_numbers = _number_columns(
        matrix, extremes, number_names, positions, with_unit, alone=alone
    )
    ends = zip(extremes.low.tolist(), extremes.high.tolist(), strict=True)
    for index, (number, (low, high)) in enumerate(zip(found_numbers, ends, strict=True)):
        if not isinstance(number, Feature):
            continue
        if number.name not in with_unit and (why := _no_measure(number, matrix, index, low, high)):
            found_numbers[index] = why
        else:
            found_numbers[index] = _as_written(number, parsed.get(number.position), notation, notes)
    marks = _gap_marks(matrix, extremes, found_numbers, notes)
    return sorted(columns + found_numbers, key=lambda c: c.position), notation.decimal, marks


def _as_written(
    feature: Feature, numbers: Numbers | None, notation: Notation, notes: list[str]
) -> Feature:
    """With the unit that its cells had, and the value of those that say ND."""
    if numbers is None:
        unit = notation.units.get(feature.name)
        return feature._replace(unit=unit) if unit else feature
    if numbers.unit not in ("", *SIGNS):
        notes.append(f"Column {feature.name!r} is read as numbers in {numbers.unit!r}.")
    notes += odd_cell_notes(feature.name, numbers.odd)
    return feature._replace(unit=numbers.unit, undetected=numbers.undetected)


def _number_columns(
    matrix: Floats,
    extremes: Extremes,
    names: Sequence[str],
    positions: list[int],
    with_unit: Container[str] = (),
    *,
    alone: bool = True,
) -> list[Column]:
    low, high, missing = extremes
    if np.isinf(low).any() or np.isinf(high).any():
        raise infinity_error(matrix, names)
    empty = missing == len(matrix)
    # One value beside gaps is not constant: whether it was recorded can tell classes apart.
    constant = (low == high) & (missing == 0)
    counters = identifiers.row_numbers(matrix)
    if alone and (counters | constant).all():
        counters[:] = False
    fields = {"name": names, "position": positions, "missing": missing.tolist()}
    columns: list[Column] = [*from_fields({**fields, "kind": repeat("number")})]
    for at in np.flatnonzero(empty | constant).tolist():
        columns[at] = _left_out(names[at], positions[at], "empty" if empty[at] else "constant")
    for at in np.flatnonzero(counters).tolist():
        if names[at] not in with_unit:
            columns[at] = _identifier(names[at], positions[at], "it numbers the rows")
    return columns


def _gap_marks(
    matrix: Floats, extremes: Extremes, columns: list[Column], notes: list[str]
) -> dict[str, tuple[str, ...]]:
    marks: dict[str, tuple[str, ...]] = {}
    for at in np.flatnonzero(may_have_gap_codes(extremes.low, extremes.high)).tolist():
        if isinstance(columns[at], Feature) and (codes := gap_codes(matrix[:, at], len(columns))):
            marks[columns[at].name] = tuple(map(cell_text, codes))
    for texts in dict.fromkeys(marks.values()):
        names = [name for name, own in marks.items() if own == texts]
        notes.append(
            f"In {listed(names, 4)}, {' or '.join(texts)} is far from the other values, and is "
            "read as missing. If the values are categories, use --nominal."
        )
    return marks


def _no_measure(
    feature: Feature, matrix: Floats, index: int, low: float, high: float
) -> Ignored | None:
    """Why numbers are left out, if they are identifiers, dates or personal details."""
    name, position = feature.name, feature.position
    if name == "0" and index == 0 and identifiers.leading_code(matrix):
        return _identifier(name, position, "a long code in the first column")
    if are_dates(name, matrix[:, index], low, high):
        return _left_out(name, position, "date")
    may_identify = identifiers.may_name_identifier(name)
    may_be_personal = personal.may_be_personal_number(name, low)
    if not (may_identify or may_be_personal):
        return None
    values = matrix[~np.isnan(matrix[:, index]), index]
    if (values != np.floor(values)).any():
        return None
    counts = np.unique(values, return_counts=True)[1]
    # A count of the word "patient" in texts, or of patients per day, piles up on one value.
    spread_out = counts.max() <= max(1, 0.35 * len(values))
    no_count = spread_out or identifiers.names_person_id(name)
    if may_identify and no_count and identifiers.named_identifier(name, len(counts), len(values)):
        return _identifier(name, position, "by its name")
    kind = personal.personal_number(name, values) if may_be_personal else None
    return _personal(name, position, kind) if kind else None


def _declared_column(column: pd.Series, position: int, notation: Notation) -> Column:
    """What the user calls nominal is nominal, unless each level can only be one person."""
    name = str(column.name)
    codes, levels = read_levels(column, declared=name in notation.declared)
    if identifiers.names_person_id(name):
        return _identifier(name, position, "by its name")
    if personal.personal_by_form(_sample(levels)) == personal.EMAIL:
        return _personal(name, position, personal.EMAIL)
    return _nominal(name, position, codes, levels)


def _text_column(column: pd.Series, position: int, notation: Notation) -> Column | Numbers:
    name, numbers = str(column.name), _numbers_in(column, notation)
    if numbers and not numbers.unreadable.any():
        return numbers
    codes, levels = read_levels(column)
    n_present, sample = int((codes >= 0).sum()), _sample(levels)
    if len(levels) <= 1:
        return _nominal(name, position, codes, levels)
    if identifiers.named_identifier(name, len(levels), n_present):
        return _identifier(name, position, "by its name")
    if np.mean([bool(DATE.fullmatch(level)) for level in sample]) > 0.8:
        return _left_out(name, position, "date")
    if kind := personal.personal_text(name, sample):
        return _personal(name, position, kind)
    if numbers:
        return numbers
    if len(levels) >= max(6, 0.8 * n_present):
        return _without_common_level(name, position, levels, n_present)
    # Of a measure such as 120/80, only the commonest values would count.
    counts = np.bincount(codes[codes >= 0])
    if 2 * counts[counts < SMALLEST_GROUP].sum() > n_present and _are_measures(levels):
        return _without_common_level(name, position, levels, n_present)
    return _nominal(name, position, codes, levels)


def _are_measures(levels: list[str]) -> bool:
    are_like = [bool(_NUMBER_WITH_TEXT.fullmatch(level)) for level in _sample(levels)]
    return len(levels) >= 6 and bool(np.mean(are_like) > 0.8)


def _numbers_in(column: pd.Series, notation: Notation) -> Numbers | None:
    """The reading of a text column that holds numbers, perhaps with stray cells."""
    texts = distinct_texts(column)[1]
    is_wordy = len(texts) > 5 * _SAMPLED_LEVELS and not any(
        read_quantity(text).kind == "number" for text in _sample(texts)
    )
    if is_wordy or holds_codes(texts, len(column), notation):
        return None
    numbers = read_numbers(column, notation)
    return numbers if holds_numbers(numbers) else None


def _nominal(name: str, position: int, codes: Ints, levels: list[str]) -> Column:
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    n_present = int(counts.sum())
    if not levels:
        return _left_out(name, position, "empty")
    if len(levels) == 1 and n_present == len(codes):
        return _left_out(name, position, "constant")
    if n_present < min(SMALLEST_GROUP, len(codes) - SMALLEST_GROUP):
        return Ignored(name, position, "empty", f"filled for fewer than {SMALLEST_GROUP} patients")
    most = min(MAX_LEVELS, max(_MOST_LEVELS_IF_LONG, _MOST_INDICATOR_CELLS // len(codes)))
    common = [
        code
        for code in np.argsort(-counts, kind="stable")[:most].tolist()
        if counts[code] >= SMALLEST_GROUP and not personal.has_contact(levels[code])
    ]
    if not common:
        return _without_common_level(name, position, levels, n_present)
    named = tuple(levels[code] for code in sorted(common))
    refuse_garbled(name, named, named)
    pooled = len(named) < len(levels)
    return Feature(name, position, "nominal", len(codes) - n_present, named, pooled)


def _without_common_level(name: str, position: int, levels: list[str], n_present: int) -> Ignored:
    sample = _sample(levels)
    if len(levels) >= 6:
        if _are_measures(levels):
            reason = "numbers mixed with text; keep only the number to use it"
            return Ignored(name, position, "free text", reason)
        if np.mean([level.count(" ") for level in sample]) >= 2:
            return _left_out(name, position, "free text")
        if len(levels) >= 0.8 * n_present:
            return _identifier(name, position, "a different text in nearly every row")
    reason = f"no value is shared by {SMALLEST_GROUP} patients"
    return Ignored(
        name, position, "identifier" if len(levels) > _FEW_LEVELS else "free text", reason
    )


def _sample(levels: list[str]) -> list[str]:
    return levels[:: 1 + len(levels) // _SAMPLED_LEVELS]


def _left_out(name: str, position: int, role: Any) -> Ignored:
    return Ignored(name, position, role, _REASONS[role])


def _identifier(name: str, position: int, sign: str) -> Ignored:
    return Ignored(name, position, "identifier", f"identifier ({sign})")


def _personal(name: str, position: int, kind: str) -> Ignored:
    return Ignored(name, position, "identifier", f"personal details ({kind})")
