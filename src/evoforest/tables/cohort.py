"""New rows, read by a saved model's schema."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evoforest.arrays import Floats
from evoforest.errors import InputError
from evoforest.runtime.files import FilePath
from evoforest.tables.columns.frames import check_distinct, find_column, locate
from evoforest.tables.columns.numbers import odd_cell_notes, read_numbers, refuse_unread
from evoforest.tables.columns.plain import plain_blocks, proven_mark, text_blocks
from evoforest.tables.columns.schema import Schema
from evoforest.tables.columns.shift import Comparison, ShiftCheck, compare_cells
from evoforest.tables.columns.typed import as_written, notation_of, typed_frame
from evoforest.tables.formats.missing import MissingMarks
from evoforest.tables.formats.source import ReadOptions, Source
from evoforest.tables.reading import no_rows_error, open_table, read_whole

_log = logging.getLogger("evoforest")
_MOST_ENCODED = 2**23
"""Cells of the matrix at a time, which a column of many levels would otherwise multiply."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows of a cohort."""

    cells: pa.Table
    """Every column as written, under the names that the model knows."""
    identifiers: pd.DataFrame
    X: pd.DataFrame
    matrix: Floats
    compared: Comparison
    """Which cells are unlike those of training."""


@contextmanager
def open_cohort(
    path: FilePath,
    options: ReadOptions,
    schema: Schema,
    rename: Sequence[str] = (),
    label: str | None = None,
) -> Iterator["Cohort"]:
    """Open a table and find the schema's columns in it. `rename` holds THEIRS=OURS pairs.

    `label` names the column that marks for missing spare, if it is not called as in training.
    """
    label = label or schema.target
    kinds = {feature.name: feature.kind for feature in schema.features}
    with open_table(path, replace(options, kinds=kinds), label=label) as source:
        yield Cohort(source, schema, rename, label)


class Cohort:
    """An open table, matched to a schema."""

    def __init__(
        self, source: Source, schema: Schema, rename: Sequence[str], label: str | None
    ) -> None:
        self._label = label
        self._marks = MissingMarks(schema.missing_marks, schema.column_marks)
        self._source, self._schema = source, replace(schema, missing_marks=())
        self.names = _renamed(_own_names(source, schema), rename)
        # A model that was fitted on an array calls its columns x0, x1 and so on.
        by_name = schema.named or set(schema.input_names) <= set(self.names)
        try:
            self._positions = schema.positions(self.names, by_name=by_name)
        except InputError as error:
            if source.has_header:
                raise
            raise InputError(f"The table seems to have no header (see --header). {error}") from None
        self._identifiers = [self.names[at] for at in schema.identifier_positions(self.names)]
        located = zip(self._positions, schema.features, strict=True)
        self._numeric = {at: feature for at, feature in located if not feature.levels}
        own = zip(source.names, self.names, strict=True)
        formatted = [ours for theirs, ours in own if theirs in source.percent_formatted]
        self._notation = replace(notation_of(source), percent_formatted=formatted)
        self._odd: dict[str, Counter[str]] = {}

    def checked_chunks(self, *, allow_shift: bool = False) -> Iterator[Chunk]:
        """Every row in order. After the last, shifted columns are logged or refused."""
        check, n_rows = ShiftCheck(self._schema), 0
        most = max(1, _MOST_ENCODED // len(self._schema.column_of))
        pieces = (t.slice(at, most) for t in self._source.chunks for at in range(0, len(t), most))
        for table in pieces:
            chunk = self._chunk(table, n_rows)
            check.add(chunk.X, chunk.compared)
            yield chunk
            n_rows += table.num_rows
        if n_rows == 0:
            raise no_rows_error()
        for note in self.notes:
            _log.info("%s", note)
        for finding in check.conclude(allow=allow_shift):
            _log.warning("%s", finding)

    def whole(self) -> Chunk:
        """Every row at once, not checked for shift."""
        return self._chunk(read_whole(self._source), 0)

    def _chunk(self, table: pa.Table, first_row: int) -> Chunk:
        cells = self._marks.blanked(table.rename_columns(self.names), self._label)
        index = pd.RangeIndex(first_row, first_row + cells.num_rows)
        identifiers = {name: as_written(cells[name], name).array for name in self._identifiers}
        X = self._features(cells, index, identifiers)
        matrix = self._schema.encode(X)
        compared = compare_cells(self._schema, X, matrix)
        return Chunk(cells, pd.DataFrame(identifiers, index=index), X, matrix, compared)

    @property
    def notes(self) -> list[str]:
        """How the rows so far were read."""
        odd = (odd_cell_notes(name, counts) for name, counts in self._odd.items())
        return [*self._source.notes, *chain.from_iterable(odd)]

    def typed(self, chunk: Chunk, names: Sequence[str]) -> pd.DataFrame:
        """Any of the table's columns, as numbers or text."""
        return typed_frame(chunk.cells.select(list(dict.fromkeys(names))), self._source)

    def label_column(self, wanted: str | None) -> str:
        """The column that the user names, or else the one that held the label in training."""
        if wanted is not None:
            name = find_column(wanted, self.names, "--target")
        elif (at := locate([self._schema.target or ""], self.names)[0]) is not None:
            name = self.names[at]
        else:
            trained = self._schema.target
            lacks = f"has no column {trained!r}" if trained else "needs a column of labels"
            raise InputError(f"The table {lacks}. Name the label with --target.")
        if self.names.index(name) in self._positions:
            raise InputError(f"--target: {name!r} is one of the model's features, not a label.")
        return name

    def _features(
        self, cells: pa.Table, index: pd.RangeIndex, identifiers: dict[str, Any]
    ) -> pd.DataFrame:
        """The features, with what else the schema needs to find them and to group the rows."""
        columns = dict(identifiers)
        if not self._schema.named:
            columns = dict.fromkeys(self._schema.input_names, np.full(len(index), np.nan))
        numbers = self._numbers(cells, index)
        for feature, at in zip(self._schema.features, self._positions, strict=True):
            if feature.levels:
                columns[feature.name] = as_written(cells.column(at), feature.name).array
            else:
                columns[feature.name] = numbers[at]
        return pd.DataFrame(columns, index=index)

    def _numbers(self, cells: pa.Table, index: pd.RangeIndex) -> dict[int, Any]:
        """The values of the numeric features, by position."""
        positions, notation, trained_mark = (
            list(self._numeric),
            self._notation,
            self._schema.decimal,
        )
        if notation.decimal is None:
            blocks, semicolons = text_blocks(cells), notation.semicolons
            mark = proven_mark(blocks, semicolons=semicolons, numeric=self._numeric)
            self._notation = notation = replace(notation, decimal=mark)
        # After training on decimal commas, 1.125 needs a closer look whatever the separator.
        wary = replace(notation, semicolons=notation.semicolons or trained_mark == ",")
        values: dict[int, Any] = {}
        read = []
        for block, rows in plain_blocks(text_blocks(cells.select(positions)), wary):
            values |= {positions[at]: row for at, row in zip(block.positions, rows, strict=True)}
        for at in (at for at in positions if at not in values):
            if (column := cells.column(at)).type != pa.large_string():
                values[at] = column.to_numpy()
                continue
            texts = as_written(column, self.names[at]).set_axis(index)
            numbers = read_numbers(texts, notation, self._numeric[at], trained_mark)
            read.append((texts, numbers))
            values[at] = numbers.values
            self._odd.setdefault(self.names[at], Counter()).update(numbers.odd)
        refuse_unread(read)
        return values


def _own_names(source: Source, schema: Schema) -> list[str]:
    """Without a header or the label, columns are numbered as they were around the label."""
    numbered = all(name.isdecimal() for name in schema.input_names)
    if source.has_header or not numbered:
        return source.names
    if len(source.names) == schema.n_inputs:
        return list(schema.input_names)
    if len(source.names) != schema.n_inputs + 1:
        raise InputError(
            f"The table has no header and {len(source.names)} columns. The model needs the "
            f"{schema.n_inputs} columns of its training table, with or without the label."
        )
    return source.names


def _renamed(names: list[str], rename: Sequence[str]) -> list[str]:
    new = {}
    for pair in rename:
        theirs, equals, ours = pair.partition("=")
        if not (equals and ours):
            raise InputError(f"--rename takes THEIRS=OURS, such as Sex=gender, not {pair!r}.")
        new[find_column(theirs, names, "--rename")] = ours
    renamed = [new.get(name, name) for name in names]
    check_distinct(renamed)
    return renamed
