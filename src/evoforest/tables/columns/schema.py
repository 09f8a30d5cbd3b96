"""The role of each column, and the encoding of a table as a numeric matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from evoforest.arrays import Bools, Floats, Ints
from evoforest.errors import InputError
from evoforest.tables.columns.cells import parse_number
from evoforest.tables.columns.feature import Feature as Feature
from evoforest.tables.columns.feature import with_fields
from evoforest.tables.columns.frames import (
    as_frame,
    column_names,
    infinity_error,
    is_frame,
    is_numeric_array,
    listed,
    locate,
    numeric_block,
)
from evoforest.tables.columns.identifiers import may_name_identifier
from evoforest.tables.columns.notation import Notation, without_attrs
from evoforest.tables.columns.numbers import read_numbers, refuse_unread
from evoforest.wording import counted


class Ignored(NamedTuple):
    """A column that the model leaves out."""

    name: str
    position: int
    role: Literal[
        "identifier", "date", "free text", "constant", "empty", "excluded", "not chosen",
        "groups", "site", "period", "weights", "follow-up",
    ]  # fmt: skip
    reason: str


@dataclass(frozen=True)
class Schema:
    """How a table becomes a matrix. It is learnt from training rows and saved with the model."""

    features: tuple[Feature, ...]
    ignored: tuple[Ignored, ...] = ()
    named: bool = True
    """Whether training columns had names. If not, frames too are matched by position."""
    target: str | None = None
    missing_marks: tuple[str, ...] = ()
    """What `--missing` named in training, such as -999. It means missing in new rows too."""
    column_marks: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """What `--missing` named for single columns, and codes such as 999 that were found there."""
    decimal: str | None = None
    """The training table's decimal mark, if it had cells that left room for doubt."""

    @property
    def n_inputs(self) -> int:
        """The number of columns in the training table, used or not."""
        return len(self.features) + len(self.ignored)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        """The training table's columns, in its order."""
        columns: list[Feature | Ignored] = [*self.features, *self.ignored]
        return tuple(column.name for column in sorted(columns, key=lambda c: c.position))

    @property
    def identifier_names(self) -> tuple[str, ...]:
        """The columns that say whose each row is, and so go beside its results."""
        return tuple(c.name for c in self.ignored if c.role in ("identifier", "groups"))

    @cached_property
    def column_of(self) -> Ints:
        """For each matrix column, the index in `features` of the column that it encodes."""
        widths = np.ones(max(1, len(self.features)), dtype=np.int64)
        for at in np.flatnonzero(self.is_nominal).tolist():
            widths[at] = self.features[at].width
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def starts(self) -> Ints:
        """Each feature's first matrix column."""
        return np.searchsorted(self.column_of, np.arange(len(self.features)))

    @cached_property
    def ranges(self) -> Floats:
        """The lowest, then the highest value that training gave each feature's first column."""
        ends = [(0, 1) if f.levels else (f.low, f.high) for f in self.features]
        return np.reshape(ends, (-1, 2)).T

    @cached_property
    def is_nominal(self) -> Bools:
        return np.fromiter(map(bool, map(attrgetter("levels"), self.features)), dtype=bool)

    @cached_property
    def percentages(self) -> list[int]:
        """The features in percent that had no reason to lie below 1%."""
        return [
            at
            for at, f in enumerate(self.features)
            if f.unit == "%" and (f.whole or f.mean - f.spread > 10)
        ]

    @cached_property
    def figures(self) -> dict[str, Floats]:
        """Each feature's `missing`, `mean` and `spread`, as arrays."""
        names = ("missing", "mean", "spread")
        return {name: np.array(list(map(attrgetter(name), self.features))) for name in names}

    @cached_property
    def encoding(self) -> list[str | tuple[str, tuple[str, ...], bool]]:
        """Equal for two schemas that give a table the same matrix."""
        return [(f.name, f.levels, f.pooled) if f.levels else f.name for f in self.features]

    @cached_property
    def encoded_names(self) -> tuple[str, ...]:
        """A name for each matrix column, such as `age` or `sex=male`."""
        return tuple(
            name
            for feature in self.features
            for name in [f"{feature.name}={level}" for level in feature.indicators]
            or [feature.name]
        ) or ("(no usable column)",)

    @cached_property
    def _array_columns(self) -> Ints | slice | None:
        """What to take from a numeric array, when taking is all the encoding there is."""
        has_marks = self.missing_marks or self.column_marks
        if not self.features or has_marks or self.is_nominal.any():
            return None
        positions = [feature.position for feature in self.features]
        return slice(None) if positions == list(range(self.n_inputs)) else np.array(positions)

    def marks_of(self, feature: Feature) -> tuple[str, ...]:
        """What means missing in a feature's cells, beside the usual words."""
        return (*self.missing_marks, *self.column_marks.get(feature.name, ()))

    def encode(self, X: Any) -> Floats:
        """The matrix for an array, or for a pandas or polars frame, whose columns match by name."""
        first_row = 0
        if is_numeric_array(X) and self._array_columns is not None:
            self._check_width(X.shape[1])
            matrix = np.ascontiguousarray(X[:, self._array_columns], dtype=np.float64)
        else:
            frame, positions, notation = self._located(X)
            matrix = self._encode_frame(frame, positions, notation)
            first_row = frame.index.start if isinstance(frame.index, pd.RangeIndex) else 0
        if np.isinf(matrix).any():
            raise infinity_error(matrix, self.encoded_names, first_row)
        return matrix

    def select(self, X: Any) -> pd.DataFrame:
        """The cells of the features, in their order and under their names."""
        frame, positions, _ = self._located(X)
        return frame.take(positions, axis=1).set_axis([f.name for f in self.features], axis=1)

    def _located(self, X: Any) -> tuple[pd.DataFrame, list[int], Notation]:
        """The cells without those marked as missing, where the features are, and the notation."""
        frame = as_frame(X)
        notation, frame = Notation.of(frame), without_attrs(frame)
        positions = self.positions(column_names(frame), by_name=self.named and is_frame(X))
        if self.missing_marks:
            frame = _unmarked(frame, self.missing_marks)
        if self.column_marks:
            frame = frame.copy(deep=False)
            for feature, at in zip(self.features, positions, strict=True):
                if marks := self.column_marks.get(feature.name):
                    frame.isetitem(at, _unmarked(frame.iloc[:, at], marks))
        return frame, positions, notation

    def positions(self, names: Sequence[str], *, by_name: bool) -> list[int]:
        """Where each feature is in a table that has these columns."""
        if not by_name:
            self._check_width(len(names))
            return [feature.position for feature in self.features]
        wanted = [feature.name for feature in self.features]
        positions = locate(wanted, names)
        if absent := [name for name, at in zip(wanted, positions, strict=True) if at is None]:
            known = {*positions, *locate([*self.input_names, self.target or ""], names)}
            unknown = [name for at, name in enumerate(names) if at not in known]
            hint = f" It has {listed(unknown, 5)}; --rename THEIRS=OURS maps a name."
            raise InputError(
                f"The table lacks {counted(len(absent), 'column')} that the model needs: "
                f"{listed(absent)}." + hint * bool(unknown)
            )
        return [at for at in positions if at is not None]

    def identifier_positions(self, names: Sequence[str]) -> list[int]:
        """Where a table with these columns has the identifiers of training, or new ones."""
        known = set(locate(self.identifier_names, names))
        empty = [column.name for column in self.ignored if column.role == "empty"]
        used = set(locate([feature.name for feature in self.features] + empty, names))
        return [
            at
            for at, name in enumerate(names)
            if at not in used and (at in known or may_name_identifier(name))
        ]

    def _encode_frame(
        self, frame: pd.DataFrame, positions: list[int], notation: Notation
    ) -> Floats:
        matrix = np.zeros((len(frame), len(self.column_of)))
        dtypes = frame.dtypes.tolist()
        signed = set(locate(list(notation.units), column_names(frame))) if notation.units else ()
        numeric, numeric_starts, written = [], [], []
        for feature, at, start in zip(self.features, positions, self.starts, strict=True):
            if feature.levels:
                codes = feature.level_codes(frame.iloc[:, at])
                matrix[:, start : start + feature.width] = feature.indicate(codes)
            elif dtypes[at].kind in "iufb" and at not in signed:
                numeric.append(at)
                numeric_starts.append(start)
            else:
                written.append((feature, start, frame.iloc[:, at]))
        matrix[:, numeric_starts] = numeric_block(frame, numeric)
        texts = [column for *_, column in written if column.dtype.kind not in "iufb"]
        notation, read = notation.with_mark_of(texts, numeric=True), []
        for feature, start, column in written:
            read.append((column, numbers := read_numbers(column, notation, feature, self.decimal)))
            matrix[:, start] = numbers.values
            if marks := self.column_marks.get(feature.name):  # As in 999,0 or 999 kg.
                matrix[:, start] = _unmarked(pd.Series(numbers.values), marks)
        refuse_unread(read)
        return matrix

    def _check_width(self, n_columns: int) -> None:
        if n_columns != self.n_inputs:
            raise InputError(
                f"X has {n_columns} features, but the model is expecting {self.n_inputs} features "
                "as input. Columns without names are matched by position."
            )

    def arranged(self, names: Sequence[str], also_ignored: Sequence[Ignored] = ()) -> "Schema":
        """The same encoding, for a table that has these columns in this order."""
        position = {name: index for index, name in enumerate(names)}
        ignored = [c._replace(position=position[c.name]) for c in (*self.ignored, *also_ignored)]
        moved = [position[feature.name] for feature in self.features]
        return replace(
            self,
            features=tuple(with_fields(self.features, {"position": moved})),
            ignored=tuple(sorted(ignored, key=lambda column: column.position)),
        )

    def without(self, columns: Sequence[Ignored]) -> "Schema":
        """The same table, with these features left out. They keep their own positions."""
        position = {feature.name: feature.position for feature in self.features}
        dropped = {c.name: c._replace(position=position[c.name]) for c in columns}
        ignored = sorted([*self.ignored, *dropped.values()], key=lambda column: column.position)
        features = tuple(feature for feature in self.features if feature.name not in dropped)
        return replace(self, features=features, ignored=tuple(ignored))


def _unmarked(cells: Any, marks: Sequence[str]) -> Any:
    numbers = [number for number in map(parse_number, marks) if number is not None]
    return cells.mask(cells.isin([*marks, *numbers]))
