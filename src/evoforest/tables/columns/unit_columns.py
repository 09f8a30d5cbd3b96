"""A result whose unit stands in a column beside it, as laboratory systems export them."""

import re
from collections.abc import Sequence

import pandas as pd

from evoforest.arrays import Floats
from evoforest.errors import InputError
from evoforest.tables.columns.frames import listed
from evoforest.tables.columns.identifiers import name_words
from evoforest.tables.columns.units import is_known_unit, unit_key

_OF_UNITS = re.compile(r"(.*?) ?\b(units?|uom|einheit|unit[eé]|unidad)")
_OF_VALUES = ("", "value", "val", "result", "wert", "valeur", "valor")
_OTHER_SCALE = 1.5
"""mEq/L and mmol/L, or ng/mL and ug/L, are two spellings for the same numbers."""


def refuse_mixed_units(units: pd.Series, names: Sequence[str], matrix: Floats) -> None:
    """Refuse the one of these numeric columns that `units` shows to be on several scales."""
    if not (match := _OF_UNITS.fullmatch(name_words(str(units.name)))):
        return
    wanted = {f"{match[1]} {word}".strip() for word in _OF_VALUES}
    written = units.astype("string").to_numpy(na_value="")
    for at in (at for at, name in enumerate(names) if name_words(name) in wanted):
        sizes = pd.Series(matrix[:, at]).abs().groupby(written).median().dropna()
        sizes = sizes[[bool(unit) and is_known_unit(unit) for unit in sizes.index]]
        if len(set(map(unit_key, sizes.index))) > 1 and sizes.max() > _OTHER_SCALE * sizes.min():
            raise InputError(
                f"Column {names[at]!r} is in several units, as {units.name!r} says: "
                f"{listed(list(sizes.index), 3)}. Convert it to one, or --ignore it."
            )
