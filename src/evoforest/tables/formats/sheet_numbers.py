"""A sheet's true numbers as text, beside numbers that were typed as text with any decimal mark."""

from decimal import Decimal

import pyarrow as pa

from evoforest.tables.columns.notation import MIXED, matches, table_mark
from evoforest.tables.columns.quantities import read_quantity


class TrueFraction(str):
    """A stored number, written with a point. It says nothing of what a typist's marks mean."""

    __slots__ = ()


def settle_marks(rows: list[list[str]], decimal: str | None) -> str:
    """The mark of the text in these rows. Their true numbers are rewritten to keep their values."""
    columns = list(zip(*rows, strict=True))
    typed = [
        pa.array({c.strip() for c in column if type(c) is not TrueFraction}, pa.large_string())
        for column in columns
    ]
    has_fractions = [TrueFraction in map(type, column) for column in columns]
    if decimal is None:
        decimal = table_mark(zip(typed, has_fractions, strict=True), typed, semicolons=False)
    if decimal is None:
        decimal = MIXED if any(matches(texts, r"\d,\d{3}") for texts in typed) else "."
    for at in (at for at, has in enumerate(has_fractions) if has):
        # Beside typed marks, a true number's own would sway their reading, or be read as theirs.
        in_doubt = matches(typed[at], r"\d[.,]\d") and any(
            read_quantity(cell.strip()).is_doubtful for cell in set(columns[at])
        )
        for cells in rows if in_doubt or decimal == "," else ():
            if type(cell := cells[at]) is TrueFraction:
                cells[at] = _without_mark(cell) if in_doubt else cell.replace(".", ",")
    return decimal


def _without_mark(text: str) -> str:
    """1.125 as 1125e-3."""
    sign, digits, exponent = Decimal(number := text.removesuffix("%")).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}{text[len(number) :]}"
