"""From cells as written to columns of numbers, categories or text.

A column becomes numbers only if that loses nothing that a model's schema would need. Units, lab
flags and cells in doubt stay as written, and the schema reads them.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evoforest.tables.columns.cells import MISSING_LEVELS, MISSING_NUMBERS
from evoforest.tables.columns.identifiers import names_code
from evoforest.tables.columns.notation import Notation, matches
from evoforest.tables.columns.numbers import (
    holds_codes,
    holds_numbers,
    odd_cell_notes,
    read_numbers,
)
from evoforest.tables.columns.plain import may_be_codes, plain_blocks, proven_mark, text_blocks
from evoforest.tables.columns.quantities import SIGNS, read_quantity
from evoforest.tables.columns.roles import described
from evoforest.tables.columns.schema import Schema
from evoforest.tables.columns.units import FEW_VALUES
from evoforest.tables.design.labels import MISSING_LABELS
from evoforest.tables.formats.missing import MissingMarks
from evoforest.tables.formats.source import ReadOptions, Source

_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
_CODE = r"^0\d+$|^\d{16,}$"
"""As numbers, 01 would equal 1, and long identifiers would lose their last digits."""
_GAPS_OR_LEVELS = MISSING_NUMBERS - MISSING_LEVELS - {"."}


def typed_frame(table: pa.Table, source: Source, nominal: Collection[str] = ()) -> pd.DataFrame:
    """The cells as numbers, categories or text, with the file's `Notation`."""
    names, blocks = table.column_names, text_blocks(table)
    categories = source.nominal | {*nominal, *filter(names_code, names)}
    notation = notation_of(source)
    if notation.decimal is None:
        notation = replace(notation, decimal=proven_mark(blocks, semicolons=notation.semicolons))
    is_category = np.array([name in categories for name in names], dtype=bool)
    floats, integers = _Rows(), _Rows()
    for block, values in plain_blocks(blocks, notation):
        positions, whole = np.array(block.positions), _whole(values)
        kept = ~(is_category[positions] | may_be_codes(block, whole))
        exact = whole.copy()
        exact[whole] = (np.abs(values[whole]) < 2**53).all(axis=1)
        floats.add(positions, values, kept & ~exact)
        integers.add(positions, values, kept & exact)
    stored = {pa.float64(), pa.int64()}
    for at, cells in enumerate(table.columns if stored & set(table.schema.types) else ()):
        if cells.type in stored and not is_category[at]:
            is_float = cells.type == pa.float64() or cells.null_count
            (floats if is_float else integers).add_stored(at, cells)
    done, others, units = {*floats.positions, *integers.positions}, {}, {}
    for at in (at for at in range(len(names)) if at not in done):
        name, cells = names[at], table.column(at)
        if name in categories:
            others[at] = as_written(cells, name).astype("category")
        elif cells.type != pa.large_string():
            others[at] = cells.to_numpy()
        else:
            others[at], units[name] = _mixed(cells, name, notation, source.notes)
    index = pd.RangeIndex(table.num_rows)
    parts = [floats.frame(np.float64), integers.frame(np.int64), pd.DataFrame(others, index)]
    frame = pd.concat([part for part in parts if part.shape[1]] or parts[-1:], axis="columns")
    if not frame.columns.is_monotonic_increasing:
        frame = frame.sort_index(axis="columns")
    frame.columns = pd.Index(names)
    with_na = [name for name in names if name in source.nominal and _has_gap_word(frame[name])]
    units = {name: unit for name, unit in units.items() if unit}
    return replace(notation, units=units, declared=with_na).put_on(frame)


def notation_of(source: Source) -> Notation:
    """What the file says of its cells, before they are looked at."""
    formatted = sorted(source.percent_formatted)
    return Notation(source.decimal, source.separator == ";", percent_formatted=formatted)


class _Rows:
    """Columns gathered as the rows of one array, which is how pandas holds them."""

    def __init__(self) -> None:
        self.positions: list[int] = []
        self._parts: list[np.ndarray] = []

    def add(self, positions: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> None:
        if wanted.any():
            self.positions += positions[wanted].tolist()
            self._parts.append(values if wanted.all() else values[wanted])

    def add_stored(self, position: int, cells: pa.ChunkedArray) -> None:
        self.positions.append(position)
        self._parts += [chunk.to_numpy(zero_copy_only=False) for chunk in cells.chunks]

    def frame(self, dtype: Any) -> pd.DataFrame:
        if not self._parts:
            return pd.DataFrame()
        values = np.concatenate(self._parts, axis=None, dtype=dtype, casting="unsafe")
        values = values.reshape(len(self.positions), -1)
        return pd.DataFrame(values.T, columns=self.positions, copy=False)


def _whole(values: np.ndarray) -> np.ndarray:
    whole = ~(values[:, :4] > np.floor(values[:, :4])).any(axis=1)
    whole[whole.copy()] = ~(values[whole] > np.floor(values[whole])).any(axis=1)
    return whole


def _has_gap_word(column: pd.Series) -> bool:
    return any(level.lower() in MISSING_LEVELS for level in column.cat.categories)


def as_read(schema: Schema, table: pa.Table, source: Source, options: ReadOptions) -> Schema:
    """A schema learnt from a file's frame, with what it takes to read later files alike."""
    marks = MissingMarks.parse(options.missing, source.names)
    if source.descriptions:
        features = tuple(described(feature, source.descriptions) for feature in schema.features)
        schema = replace(schema, features=features)
    by_column = dict(schema.column_marks)
    for name, named in marks.by_column.items():
        by_column[name] = (*named, *by_column.get(name, ()))
    return replace(schema, missing_marks=marks.everywhere, column_marks=by_column)


def as_written(cells: pa.ChunkedArray, name: str) -> pd.Series:
    """A column as text."""
    return pd.Series(pd.array(cells.cast(pa.large_string()), dtype=_TEXT), name=name)


def as_labels(cells: pa.ChunkedArray, name: str) -> pd.Series:
    """A label column: integers if they would be written back the same, and otherwise text."""
    column = as_written(cells, name)
    labels = [text for text in column.dropna().unique() if text.lower() not in MISSING_LABELS]
    if len(labels) > 1 and pd.Series(labels).str.fullmatch(r"0|-?[1-9][0-9]{0,14}").all():
        return column.where(column.isin(labels)).astype("Int64")
    return column


def _mixed(
    cells: pa.ChunkedArray, name: str, notation: Notation, notes: list[str]
) -> tuple[Any, str]:
    """Numbers among gaps, detection limits or separators, and their sign; or else text."""
    column = as_written(cells, name)
    first = [text for text in cells[:100].to_pylist() if text]
    if not _are_bare(first) or matches(cells, _CODE):
        return column, ""
    texts = pc.unique(cells).drop_null().to_pylist()
    if not _are_bare(texts) or holds_codes(texts, len(column), notation):
        return column, ""
    numbers = read_numbers(column, notation)
    if numbers.doubtful is not None:
        notes.append(f"Column {name!r} stays text, since {numbers.doubtful!r} has two readings.")
        return column, ""
    # To a model that has "unknown" as a level beside 1, 2 and 2a, it is no gap.
    may_be_levels = len(texts) <= FEW_VALUES and any(t.lower() in _GAPS_OR_LEVELS for t in texts)
    if may_be_levels or numbers.unreadable.any() or not holds_numbers(numbers):
        return column, ""
    notes += odd_cell_notes(name, numbers.odd)
    return numbers.values, numbers.unit


def _are_bare(texts: Sequence[str]) -> bool:
    """Whether the cells are gaps or numbers, with no more than one sign that they all have."""
    units = set()
    for cell in map(read_quantity, texts):
        if cell.flag or cell.kind in ("word", "undetected", "nd"):
            return False
        if cell.kind in ("number", "limit"):
            units.add(cell.unit)
    return len(units) <= 1 and units <= {"", *SIGNS}
