"""A column as numbers: its decimal mark, its unit, and what "not detected" is worth in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from evoforest.arrays import Bools, Floats, Ints
from evoforest.errors import InputError
from evoforest.tables.columns.cells import distinct_texts, looks_numeric
from evoforest.tables.columns.feature import Feature
from evoforest.tables.columns.notation import MIXED, Notation, arrow_texts, lists_choices, proves
from evoforest.tables.columns.plain import plain_numbers
from evoforest.tables.columns.quantities import (
    SIGNS,
    Quantity,
    read_quantity,
)
from evoforest.tables.columns.stray import doubtful_error, row_number, stray_cells_error
from evoforest.tables.columns.summaries import round_above
from evoforest.tables.columns.units import (
    FEW_VALUES,
    UNSTATED,
    as_trained_percentages,
    with_one_unit,
)
from evoforest.wording import counting_note

_FEW_CODES = 24
_PADDED = re.compile(r"0\d+")
_LIKE_A_NUMBER = re.compile(r"\d\d?[eE]\d\d?|\d{16,}")
_CYCLES = re.compile(r"(?<![a-z])c[tq](?![a-z])", re.IGNORECASE)
_NO_CYCLE = re.compile(r"\s*(undet(ermined|\.)?|no (c[tq]|amp\w*))\s*", re.IGNORECASE)
_USUAL_CYCLES, _MOST_CYCLES = 40.0, 60.0
_NOTES = {
    "limit": ("detection limit", "; <x is read as x/2, and >x as 1% above x"),
    "undetected": ("cell", " such as ND or <LOD, read as lower than any measured value"),
    "unamplified": ("cell", " such as Undetermined, read as the last cycle"),
    "nd": ("cell", " with ND, read as not done, and so as missing"),
    "flag": ("lab flag", " such as H or L; the number is read without it"),
    "unit": ("cell", " with a unit, which training cells had not; check that it is the same"),
    "error": ("spreadsheet error", ", read as missing"),
}


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers."""

    values: Floats
    """NaN where a cell is missing or unreadable."""
    unreadable: Bools
    odd: Mapping[str, int] = field(default_factory=dict)
    """How many cells are limits, flagged and so on, under the keys of `_NOTES`."""
    unit: str = ""
    other_units: tuple[str, ...] = ()
    """Units of cells that are unreadable because the column has another."""
    undetected: float | None = None
    """The value that was given to cells such as ND, if there are any."""
    doubtful: str | None = None
    """A cell such as 1,125 that nothing settles. Its value is a guess."""
    n_words: int = 0
    """The number of different unreadable texts."""


def read_numbers(
    column: pd.Series,
    notation: Notation = Notation(),  # noqa: B008
    trained: Feature | None = None,
    trained_mark: str | None = None,
) -> Numbers:
    """Read a column by itself, or else as the `trained` feature, whose table had that mark."""
    none_unreadable = np.zeros(len(column), dtype=bool)
    if column.dtype.kind in "iufb":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
        unit = notation.units.get(str(column.name), "")
        if trained is None or not unit:
            return Numbers(values, none_unreadable, unit=unit)
        if trained.unit not in ("", unit):
            return Numbers(values, ~np.isnan(values), unit=trained.unit, other_units=(unit,))
        if unit == "%":
            values = as_trained_percentages(values, ~np.isnan(values), column, notation, trained)
        return Numbers(values, none_unreadable, unit=unit)
    if isinstance(column.dtype, pd.StringDtype) and len(column) and trained_mark != ",":
        plain = plain_numbers(arrow_texts(column), notation)
        if plain is not None:
            return Numbers(plain, none_unreadable)
    codes, texts = distinct_texts(column)
    counts = np.bincount(codes % len(texts), minlength=len(texts))
    quantities = list(map(read_quantity, texts))
    name = trained.name if trained else str(column.name)
    unit, quantities, other_units = with_one_unit(quantities, counts, name, trained)
    values, doubtful = _values(quantities, texts, notation, trained, trained_mark)
    if trained is not None:
        is_percent = np.array([quantity.unit == "%" for quantity in quantities])
        values = as_trained_percentages(values, is_percent, column, notation, trained)
    kinds = np.array([quantity.kind for quantity in quantities], dtype=object)
    if trained is None and unit == "%":
        is_bare = (kinds == "number") & [not quantity.unit for quantity in quantities]
        if 0 < np.abs(values[is_bare]).max(initial=0) < 1 < np.nanmedian(values[~is_bare]):
            kinds[is_bare], other_units = "word", ("fractions",)
    if _are_cycles(name, values, trained):
        undetected = _fill_unamplified(values, kinds, texts, trained)
    else:
        undetected = _fill_undetected(values, kinds, counts, trained)
    odd = {kind: int(counts[kinds == kind].sum()) for kind in _NOTES}
    odd["flag"] = int(counts[[bool(quantity.flag) for quantity in quantities]].sum())
    if trained is not None and unit not in (trained.unit, *SIGNS):
        odd["unit"] = int(counts[[bool(quantity.unit) for quantity in quantities]].sum())
    is_word = kinds == "word"
    return Numbers(
        values[codes], is_word[codes], odd, unit, other_units, undetected, doubtful, is_word.sum()
    )


def _values(
    cells: list[Quantity],
    texts: list[str],
    notation: Notation,
    trained: Feature | None,
    trained_mark: str | None,
) -> tuple[Floats, str | None]:
    """Each cell's number, and a cell whose decimal mark nothing settles."""
    values = np.array(
        [c.with_comma if c.with_point is None else c.with_point for c in cells], float
    )
    in_doubt = [at for at, cell in enumerate(cells) if cell.is_doubtful]
    if not in_doubt:
        return values, None
    numbers = pa.array(
        [t for t, c in zip(texts, cells, strict=True) if c.kind != "word"], pa.large_string()
    )
    own = [mark for mark in ".," if proves(numbers, mark)]
    proven, doubtful = own[0] if len(own) == 1 else None, None
    largest = np.fmax.reduce(
        np.abs(np.delete(values, in_doubt)), initial=trained.high if trained else 0
    )
    for at in in_doubt:
        cell = cells[at]
        mark = proven or _likely_mark(cell, notation, trained, trained_mark)
        # Where typists mix marks, 1.5 does not make thousands of the 2,125 beside it.
        if proven and abs((cell.with_comma if proven == "," else cell.with_point) or 0) > max(
            999, 10 * largest
        ):
            mark = None if notation.decimal == MIXED else notation.decimal or mark
        if mark == ",":
            values[at] = cell.with_comma
        elif mark is None:
            doubtful = doubtful or texts[at]
    return values, doubtful


def _likely_mark(
    cell: Quantity, notation: Notation, trained: Feature | None, trained_mark: str | None
) -> str | None:
    """For 1,125 or 1.125 in a column that proves no mark. The readings differ a thousandfold."""
    of_table = None if notation.decimal == MIXED else notation.decimal
    if of_table and trained_mark != MIXED:
        return of_table
    assert cell.with_point is not None and cell.with_comma is not None
    has_point = abs(cell.with_point) < abs(cell.with_comma)
    if has_point and not notation.points_may_group and trained_mark != ",":
        return "."
    if trained is None:
        return None
    as_point, as_comma = trained.could_be(cell.with_point), trained.could_be(cell.with_comma)
    if as_point != as_comma:
        return "." if as_point else ","
    if trained_mark == MIXED:
        return of_table
    if has_point:
        return "," if notation.semicolons and trained_mark == "," else "."
    return trained_mark or ("," if notation.semicolons else None)


def _are_cycles(name: str, values: Floats, trained: Feature | None) -> bool:
    """Whether these are PCR cycles, of which more mean less of the target."""
    if not _CYCLES.search(name):
        return False
    if trained is not None and trained.undetected is not None:
        return trained.undetected >= _USUAL_CYCLES
    ends = [trained.low, trained.high] if trained else values[np.isfinite(values)]
    return len(ends) > 0 and min(ends) >= 0 and 20 < max(ends) <= _MOST_CYCLES


def _fill_unamplified(
    values: Floats, kinds: np.ndarray, texts: list[str], trained: Feature | None
) -> float | None:
    """What was never detected counts as the end of the run."""
    never = np.isin(kinds, ["undetected", "nd"]) | [bool(_NO_CYCLE.fullmatch(t)) for t in texts]
    if not never.any():
        return None
    highest = trained.high if trained else np.nanmax(values)
    value = (trained and trained.undetected) or max(_USUAL_CYCLES, 5 * float(np.ceil(highest / 5)))
    values[never], kinds[never] = value, "unamplified"
    return value


def _fill_undetected(
    values: Floats, kinds: np.ndarray, counts: Ints, trained: Feature | None
) -> float | None:
    """Give "not detected" a value, and settle whether ND means that or "not done"."""
    is_low, is_nd = kinds == "undetected", kinds == "nd"
    if not (is_low.any() or is_nd.any()):
        return None
    if trained is not None:
        lowest, nd_is_low = trained.low, trained.undetected is not None
    elif (measured := np.isfinite(values)).any():
        lowest = values[measured].min()
        # What can go undetected has values near nothing. Sodium and blood pressure do not.
        typical = np.median(np.repeat(values[measured], counts[measured]))
        nd_is_low = bool(is_low.any() or lowest <= typical / 2)
    else:
        return None
    if nd_is_low:
        kinds[is_nd] = "undetected"
    value = 0.0 if lowest >= 0 else -float(round_above(np.array(-1.5 * lowest)))
    if trained is not None and trained.undetected is not None:
        value = trained.undetected
    values[kinds == "undetected"] = value
    return value if nd_is_low else None


def holds_numbers(numbers: Numbers) -> bool:
    """Whether a text column is a numeric one, perhaps with some cells that are not numbers."""
    readable = numbers.values[~np.isnan(numbers.values)]
    n_unreadable = int(numbers.unreadable.sum())
    n_stand_ins = sum(numbers.odd.get(kind, 0) for kind in ("limit", "undetected", "unamplified"))
    n_plain = len(readable) - n_stand_ins
    if n_unreadable == 0 or numbers.other_units:
        return n_plain > 0
    share, n_distinct = n_plain / (n_plain + n_unreadable), len(np.unique(readable))
    least = 0.5 if (readable == np.floor(readable)).all() else 0.2
    # However many cells say "pending", dozens of different numbers beside them are no levels.
    is_varied = n_distinct > FEW_VALUES and (share >= least or n_distinct > 5 * numbers.n_words)
    return share >= 0.9 or is_varied


def holds_codes(texts: Sequence[str], n_rows: int, notation: Notation) -> bool:
    """Whether these distinct texts only look like numbers: options 1,3, well 2E3 or ward 007."""
    if lists_choices(texts):
        return notation.decimal != "," or any(
            not looks_numeric(t) for t in texts if t[:1].isdecimal()
        )
    texts = [text for text in texts if text[:1].isdecimal()]
    if texts and all(map(_LIKE_A_NUMBER.fullmatch, texts)):
        return len(texts) <= _FEW_CODES
    if not (all(map(str.isdecimal, texts)) and any(map(_PADDED.fullmatch, texts))):
        return False
    # Measurements padded to one width, such as ages, are many and lie close together or differ.
    values = list(map(float, texts))
    is_scattered = max(values) - min(values) > 3 * len(values) and n_rows >= 5 * len(values)
    return len(texts) <= _FEW_CODES or is_scattered


def odd_cell_notes(name: str, odd: Mapping[str, int]) -> list[str]:
    """What the user should know of a column's cells that were not plain numbers."""
    return [
        counting_note(f"Column {name!r} has ", odd[kind], noun, f"{reading}.")
        for kind, (noun, reading) in _NOTES.items()
        if odd.get(kind)
    ]


def refuse_unread(read: Sequence[tuple[pd.Series, Numbers]], *, training: bool = False) -> None:
    """Refuse, in one message, all the cells of these columns that cannot be read as numbers."""
    for column, numbers in read:
        if numbers.other_units:
            first = int(numbers.unreadable.argmax())
            units = ", ".join(map(repr, numbers.other_units[:3]))
            own = numbers.unit if numbers.unit == UNSTATED else repr(numbers.unit)
            raise InputError(
                f"Column {str(column.name)!r} is in {own}, but has cells in {units}, "
                f"from data row {row_number(column, first)}. Convert them to one unit"
                + (", or read the column as categories with --nominal." if training else ".")
            )
    if stray := [(column, n.unreadable) for column, n in read if n.unreadable.any()]:
        raise stray_cells_error(stray, training)
    for column, numbers in read:
        if numbers.doubtful is not None:
            raise doubtful_error(column, numbers.doubtful)


def certain_numbers(column: pd.Series) -> Floats:
    """A column that must hold numbers, such as times or weights. A cell in doubt is refused."""
    numbers = read_numbers(column, Notation.of(column))
    refuse_unread([(column, numbers)])
    return numbers.values
