"""One column that a model uses, and the matching of cells to its levels."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations, repeat
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from evoforest.arrays import Floats, Ints
from evoforest.errors import InputError
from evoforest.tables.columns.cells import MISSING_LEVELS, distinct_texts, folded, is_gap, level_key
from evoforest.tables.columns.code_pages import refuse_garbled
from evoforest.tables.columns.frames import listed
from evoforest.tables.columns.quantities import SIGNS, read_quantity

MISSING, UNSEEN = -1, -2
MAX_LEVELS = 1000
"""Indicators per nominal column. Further levels are pooled, not refused."""

_FRACTION = re.compile(r"-?\d+(\.\d+|,\d\d?)")


class Feature(NamedTuple):
    """A column that the model uses."""

    name: str
    position: int
    """Among the training table's columns, which is how an array is matched."""
    kind: Literal["number", "nominal"]
    missing: int = 0
    levels: tuple[str, ...] = ()
    pooled: bool = False
    """Whether rare levels were left unnamed. They, and unseen levels, are 0 in every indicator."""
    low: float = 0.0
    high: float = 0.0
    """The training range. Each end is a round number, or a value that five patients share."""
    mean: float = 0.0
    spread: float = 0.0
    whole: bool = False
    """Whether every training value was a whole number."""
    unit: str = ""
    undetected: float | None = None
    """The value of cells such as ND, if training had any."""
    description: str = ""
    """The variable's label in the training file."""
    format: int = 2
    """The model format whose reading of cells applies. See docs/model-format.md."""

    @property
    def indicators(self) -> tuple[str, ...]:
        """The levels that have a matrix column."""
        return self.levels[1:] if len(self.levels) == 2 and not self.pooled else self.levels

    @property
    def width(self) -> int:
        return len(self.indicators) or 1

    def could_be(self, value: float) -> bool:
        """Whether a value is like those of training, to within a factor of ten."""
        smallest, largest = max(self.low, -self.high, 0.0), max(-self.low, self.high)
        is_in_reach = smallest / 10 <= abs(value) <= largest * 10
        return is_in_reach and (value.is_integer() or not self.whole)

    def level_codes(self, column: pd.Series) -> Ints:
        """Each row's position in `levels`, or MISSING, or UNSEEN."""
        codes, texts = distinct_texts(column)
        if self.format > 1 and column.dtype.kind in "iuf":
            return np.array([self._code_of_number(text) for text in texts])[codes]
        return np.array([self.level_code(text) for text in texts])[codes]

    def level_code(self, text: str) -> int:
        lookup = level_lookup(self.levels)
        if (code := lookup.by_key.get(lookup.key(text))) is not None:
            return code
        if is_gap(text) if self.format > 1 else text.lower() in MISSING_LEVELS:
            return MISSING
        if self.format > 1:
            refuse_garbled(self.name, [text], self.levels)
        return lookup.by_shortest.get(shortest_spelling(text), UNSEEN)

    def _code_of_number(self, text: str) -> int:
        """A number has lost its spelling: 2000 may have been written 2E3, and 60 as 60%."""
        codes = _codes_by_value(self.levels).get(float(text), []) if text else []
        if len(codes) > 1:
            raise InputError(
                f"Column {self.name!r} has the number {text}, which could be any of the levels "
                f"{listed([self.levels[code] for code in codes])}. Read the column as text, "
                "as read_table's nominal does."
            )
        return codes[0] if codes else self.level_code(text)

    def indicate(self, codes: Ints) -> Floats:
        """The matrix columns for `level_codes`. An unseen level is missing, unless `pooled`."""
        block = (codes[:, None] == np.arange(len(self.levels))[-self.width :]).astype(np.float64)
        block[codes == MISSING if self.pooled else codes < 0] = np.nan
        return block


def from_fields(fields: Mapping[str, Iterable[Any]]) -> list[Feature]:
    """Features from each field's values. For thousands of genes, far quicker than one by one."""
    defaults = Feature._field_defaults
    values = (
        fields[name] if name in fields else repeat(defaults[name]) for name in Feature._fields
    )
    return list(map(tuple.__new__, repeat(Feature), zip(*values, strict=False)))


def with_fields(features: Sequence[Feature], fields: Mapping[str, Iterable[Any]]) -> list[Feature]:
    """The same features, with new values of some fields."""
    own = {name: map(itemgetter(at), features) for at, name in enumerate(Feature._fields)}
    return from_fields({**own, **fields})


@dataclass(frozen=True)
class LevelLookup:
    key: Callable[[str], str]
    by_key: dict[str, int]
    by_shortest: dict[str, int]
    """For a level such as 1,50, which another program saves as 1.5."""


@lru_cache(maxsize=4096)
def level_lookup(levels: tuple[str, ...]) -> LevelLookup:
    """Case is ignored, unless it tells this column's levels apart. True and false equal 1 and 0."""
    case_counts = len({folded(level) for level in levels}) < len(levels)
    key = level_key if case_counts else folded
    by_key = {key(level): code for code, level in enumerate(levels)}
    for spellings, others in permutations((("false", "true"), ("0", "1"))):
        if by_key.keys() <= set(spellings) and (len(levels) == 2 or "0" in others):
            pairs = zip(spellings, others, strict=True)
            by_key |= {other: by_key[own] for own, other in pairs if own in by_key}
    shortest = list(map(shortest_spelling, levels))
    by_shortest = {text: code for code, text in enumerate(shortest) if shortest.count(text) == 1}
    return LevelLookup(key, by_key, by_shortest)


def shortest_spelling(text: str) -> str:
    """1,50 as 1.5, and 2.0 as 2."""
    return text.replace(",", ".").rstrip("0").rstrip(".") if _FRACTION.fullmatch(text) else text


@lru_cache(maxsize=4096)
def _codes_by_value(levels: tuple[str, ...]) -> dict[float, list[int]]:
    """The levels that a reader would turn into each number. 01 and 1,000 yield to 1."""
    sure: dict[float, list[int]] = {}
    possible: dict[float, list[int]] = {}
    for code, level in enumerate(levels):
        cell = read_quantity(level)
        if cell.unit in ("", *SIGNS) and not cell.flag:
            is_padded = level[0] == "0" and level[1:2].isdecimal()
            for value in {cell.with_point, cell.with_comma}:
                if value is not None:
                    found = possible if cell.is_doubtful or is_padded else sure
                    found.setdefault(value, []).append(code)
    return possible | sure
