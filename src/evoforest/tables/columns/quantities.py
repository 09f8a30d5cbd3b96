"""One cell as a quantity: a number with its unit, lab flag or detection limit."""

import re
from typing import Literal, NamedTuple

from evoforest.tables.columns.cells import MISSING_NUMBERS, folded, is_error, parse_number, visible

Kind = Literal["number", "limit", "undetected", "nd", "missing", "error", "word"]

SIGNS = ("%", "$", "\u20ac", "\u00a3")
"""Units that a spreadsheet shows around a plain number."""

_QUANTITY = re.compile(
    r"(?P<limit>[<>\u2264\u2265]=?)?\s*(?P<before>[$\u20ac\u00a3])?\s*"
    r"(?P<number>[-+\u2212]?[.,]?\d(?:[\d.,'\u2019]|\s(?=\d{3}))*(?:[eE][-+]?\d+)?|[-+]?inf\w*)"
    r"(?P<space>\s*)(?P<after>.*)",
    re.IGNORECASE | re.DOTALL,
)
_PLAIN_FORMS = {0x2013: "-", **{wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}}
"""The dash for a minus, and East Asian full-width characters."""
_OTHERWISE = re.compile(
    # The first two keep a spreadsheet from changing a cell. 3+ is a grade, but 90+ an age.
    r"'(?P<quoted>[^']+)|=\"(?P<formula>[^\"]*)\""
    r"|(?:less than|below|under) (?P<below>\d.*)"
    r"|(?:(?:greater|more) than|above|over) (?P<above>\d.*)"
    r"|(?P<over>\d\d+) ?(?:\+|(?:or|and) (?:older|over|more|above))",
    re.IGNORECASE,
)
_FLAG = re.compile(
    r"((^|\s+)(HH?|LL?|(?i:high|low|hi|lo))|\s*[(\[](?i:HH?|LL?|A|high|low)[)\]]"
    r"|\s*[*!\u2191\u2193\u25b2\u25bc])+$"
)
_LIMIT_NAME = r"(l?lo[dq]|m?dl|ql|(the )?(detection |quantification )?limit[a-z ]*|detection)"
_UNDETECTED = re.compile(
    rf"(<=?|\u2264|below) ?{_LIMIT_NAME}|b(dl|lq|ql|l?o[dq]|lo[dq])|tnd|neg\.?|negative"
    r"|((target )?not|none|non|un)[- ]?detect(ed|able)?"
)
_ND = re.compile(r"n[./]? ?d\.?")
_UNIT = re.compile(
    r"(?:/?[^\W\d_]|[%\u00b0\u2030$\u20ac\u00a3]|[x\u00d7*] ?10|10[\^*])[^\s,;]{0,20}"
    r"(?: (?:hg|h2o|old|per \S+|m2|[cf]))?"
)


class Quantity(NamedTuple):
    """What a cell holds, before its column has a say."""

    kind: Kind
    with_point: float | None = None
    with_comma: float | None = None
    """The value under each decimal mark. None where that mark cannot have written the cell."""
    unit: str = ""
    flag: str = ""
    joined: bool = False
    """Whether letters follow the digits with no space, as in 70kg, but also in stage 3a."""

    @property
    def is_doubtful(self) -> bool:
        """Whether the cell is like 1,125 or 1.125, which the two marks read differently."""
        return None not in (self.with_point, self.with_comma) and self.with_point != self.with_comma


def read_quantity(text: str) -> Quantity:
    match = _QUANTITY.fullmatch(text := _plainly(text))
    if match is None:
        return Quantity(_kind_of_word(text))
    point, comma = (parse_number(match["number"], mark) for mark in ".,")
    unit, flag = match["after"], ""
    if unit and (found := _FLAG.search(unit)):
        unit, flag = unit[: found.start()], found[0].strip()
    if (point is None and comma is None) or (unit and not _UNIT.fullmatch(folded(unit))):
        return Quantity("word")
    joined = match["after"][:1].isalpha() and not match["space"]
    if limit := match["limit"]:
        point, comma = (_beyond(bound, limit[0] in "<\u2264") for bound in (point, comma))
    kind: Kind = "limit" if limit else "number"
    return Quantity(kind, point, comma, unit or match["before"] or "", flag, joined)


def _plainly(text: str) -> str:
    """The same cell in the spelling that `_QUANTITY` knows."""
    if not text.isascii():
        text = visible(text).translate(_PLAIN_FORMS).strip()
    if match := _OTHERWISE.fullmatch(text):
        name = match.lastgroup or ""
        return {"below": "<", "above": ">", "over": ">"}.get(name, "") + match[name]
    return text


def _kind_of_word(text: str) -> Kind:
    if is_error(text):
        return "error"
    lower = folded(text)
    if lower in MISSING_NUMBERS:
        return "missing"
    if _UNDETECTED.fullmatch(lower):
        return "undetected"
    return "nd" if _ND.fullmatch(lower) else "word"


def _beyond(bound: float | None, below: bool) -> float | None:
    if bound is None:
        return None
    return bound - abs(bound) / 2 if below else bound + abs(bound) / 100
