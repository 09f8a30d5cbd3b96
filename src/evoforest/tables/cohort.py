"""New rows, read by a saved model's schema."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from evoforest.arrays import Floats
from evoforest.errors import InputError
from evoforest.tables.cells import (
    odd_cell_notes,
    plain_numbers,
    read_numbers,
    unreadable_error,
)
from evoforest.tables.frames import check_distinct, find_column, locate
from evoforest.tables.identifiers import named_identifier
from evoforest.tables.reading import as_written, no_rows_error
from evoforest.tables.schema import Schema
from evoforest.tables.shift import ShiftCheck
from evoforest.tables.source import Source

_log = logging.getLogger("evoforest")


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows of a cohort."""

    cells: pa.Table
    """Every column as written, under the names that the model knows."""
    identifiers: pd.DataFrame
    X: pd.DataFrame
    matrix: Floats


class Cohort:
    """An open table, matched to a schema. Iterating gives chunks and, last, checks for shift."""

    def __init__(
        self, source: Source, schema: Schema, rename: Sequence[str] = (), allow_shift: bool = False
    ) -> None:
        self._source, self._schema, self._allow_shift = source, schema, allow_shift
        self.names = _renamed(_own_names(source, schema), rename)
        self.shifts: list[str] = []
        """What had changed since training, once every chunk has been read."""
        try:
            self._positions = schema.positions(self.names, by_name=schema.named)
        except InputError as error:
            if source.has_header:
                raise
            raise InputError(f"The table seems to have no header (see --header). {error}") from None
        known = locate(schema.identifier_names, self.names)
        used = set(self._positions)
        self._identifiers = [
            name
            for at, name in enumerate(self.names)
            if at in known or (at not in used and named_identifier(name, 100, 100))
        ]
        self._limits: Counter[str] = Counter()
        self._errors: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Chunk]:
        check, n_rows = ShiftCheck(self._schema), 0
        for table in self._source.chunks:
            cells = table.rename_columns(self.names)
            index = pd.RangeIndex(n_rows, n_rows + cells.num_rows)
            X = self._features(cells, index)
            matrix = self._schema.encode(X)
            check.add(X, matrix)
            identifiers = {name: as_written(cells[name], name).array for name in self._identifiers}
            yield Chunk(cells, pd.DataFrame(identifiers, index=index), X, matrix)
            n_rows = index.stop
        if n_rows == 0:
            raise no_rows_error()
        self.shifts = check.conclude(allow=self._allow_shift)
        for name in self._limits:
            for note in odd_cell_notes(name, self._limits[name], self._errors[name]):
                _log.info("%s", note)

    def _features(self, cells: pa.Table, index: pd.RangeIndex) -> pd.DataFrame:
        """The columns that the model was trained on; those it does not use are left empty."""
        columns = dict.fromkeys(self._schema.input_names, np.full(len(index), np.nan))
        for feature, at in zip(self._schema.features, self._positions, strict=True):
            if feature.kind == "nominal":
                columns[feature.name] = as_written(cells.column(at), feature.name).array
            else:
                columns[feature.name] = self._numbers(cells.column(at), feature.name, index)
        return pd.DataFrame(columns, index=index)

    def _numbers(self, cells: pa.ChunkedArray, name: str, index: pd.RangeIndex) -> Floats:
        if not pa.types.is_large_string(cells.type):
            return cells.to_numpy()
        if self._source.decimal != "," and (values := plain_numbers(cells)) is not None:
            return values
        column = as_written(cells, name).set_axis(index)
        numbers = read_numbers(column, self._source.decimal)
        if numbers.unreadable.any():
            raise unreadable_error(column, numbers.unreadable, training=False)
        self._limits[name] += numbers.n_limits
        self._errors[name] += numbers.n_errors
        return numbers.values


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
