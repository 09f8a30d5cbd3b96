"""What the text in a cell means: a number, a level, a date or nothing."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from evoforest.arrays import Ints

SPREADSHEET_ERRORS = frozenset(
    {"#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!"}
)
SPREADSHEET_ERROR = r"#{2,}|#[^\s\d]\S*[!?]|#N/?[ABDV]|Err:\d{3}"
"""Also in other languages; and the hashes that fill a column which is too narrow."""
MISSING_LEVELS = SPREADSHEET_ERRORS | {"", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n"}
# "None" and "-" are findings in a nominal column, but can only be gaps among numbers.
MISSING_NUMBERS = MISSING_LEVELS | {
    "none",
    "missing",
    "unknown",
    ".",
    "-",
    "--",
    "\u2013",
    "\u2014",
}

_PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
_GAPS = " '\u2019\u00a0\u202f"
_WRITTEN_WITH = {
    # India groups 250,000 as 2,50,000.
    ".": re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([,{_GAPS}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})(\.\d*)?", re.ASCII
    ),
    ",": re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([.{_GAPS}]\d{{3}})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?", re.ASCII
    ),
}
_TO_PLAIN = {".": str.maketrans("", "", "," + _GAPS), ",": str.maketrans(",", ".", "." + _GAPS)}
_DECORATION = "%$\u20ac\u00a3 \u00a0\u202f"
_INVISIBLE = re.compile(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_ERROR = re.compile(SPREADSHEET_ERROR, re.IGNORECASE)
_CASE_COUNTS = re.compile(r"(([a-z])[/|]?\2)+|[^fmny]", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([ap]m|z|utc|[+-]\d\d:?\d\d)?"
DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{{4}}|\d\d)"
    rf"|\d\d?[- ]?{_MONTH}[- ,]*\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ t:]{_TIME})?"
    rf"|{_MONTH}[- ](\d{{4}}|\d\d)|(19|20)\d\d-(0[1-9]|1[0-2])"
    rf"|(?!1:\d+$){_TIME}",  # 1:40 is a titre.
    re.IGNORECASE,
)


def cell_text(value: Any) -> str:
    """A cell as text, with 1.0 written as 1."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    if isinstance(value, dict | list | set | np.ndarray):
        raise TypeError(f"Each argument must be a string or a number, not {type(value).__name__}.")
    return str(value).strip()


def distinct_texts(column: pd.Series) -> tuple[Ints, list[str]]:
    """Each row's code and each code's text. Absent cells have the last code, -1, and no text."""
    if len(column) == 1:  # Predicting one row would otherwise be mostly pandas' set-up.
        cell = column.array[0]
        return (
            (np.array([-1]), [""])
            if pd.isna(cell) is True
            else (np.array([0]), [cell_text(cell), ""])
        )
    if column.dtype == object:
        column = column.map(cell_text, na_action="ignore")
    codes, distinct = pd.factorize(column)
    return codes.astype(np.int64), [*map(cell_text, distinct.tolist()), ""]


def read_levels(column: pd.Series, *, declared: bool = False) -> tuple[Ints, list[str]]:
    """Each row's position in the sorted levels, or -1 where it is missing.

    Spellings that share a `level_key` are one level, named by the commonest. Where the file
    `declared` the levels, NA is one like any other.
    """
    codes, texts = distinct_texts(column)
    names = [_level(text, declared) for text in texts]
    keys = [level_key(name) for name in names]
    counts = np.bincount(codes % len(texts), minlength=len(texts)).tolist()
    name_of = {key: name for _, name, key in sorted(zip(counts, names, keys, strict=True)) if key}
    position = {key: index for index, key in enumerate(sorted(name_of))}
    return np.array([position.get(key, -1) for key in keys])[codes], [name_of[k] for k in position]


def level_key(level: str) -> str:
    """Male, male and MALE alike. Case counts in genotypes such as Aa, and in one-letter codes."""
    return level if _CASE_COUNTS.fullmatch(level) else folded(level)


def folded(text: str) -> str:
    """A text without the case, spacing and Unicode forms that programs and typists vary."""
    return normal_form(text).casefold()


def normal_form(text: str) -> str:
    """One form for texts that look the same, such as é as one character and as two."""
    return " ".join(unicodedata.normalize("NFKC", visible(text)).split())


def visible(text: str) -> str:
    """A text without the marks of width and direction that come along with pasted cells."""
    return text if text.isascii() else _INVISIBLE.sub("", text)


def _level(text: str, declared: bool) -> str:
    if is_gap(text) and not (declared and text):
        return ""
    return text.title() if text.lower() in ("true", "false") else text


def is_gap(text: str) -> bool:
    """Whether a cell is missing in any kind of column."""
    return text.lower() in MISSING_LEVELS or is_error(text)


def is_error(text: str) -> bool:
    """Whether a spreadsheet wrote this in place of a value."""
    return _ERROR.fullmatch(text) is not None


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The number that a text spells with this decimal mark, or None."""
    text = text.strip(_DECORATION).replace("\u2212", "-")
    if _WRITTEN_WITH[decimal].fullmatch(text):
        return float(text.translate(_TO_PLAIN[decimal]))
    return float(text) if _PLAIN.fullmatch(text) else None


def looks_numeric(text: str) -> bool:
    """Whether a text is a number under either decimal mark."""
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None
