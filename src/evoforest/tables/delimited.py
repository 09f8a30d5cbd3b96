"""Text tables: CSV in its dialects, and columns aligned with spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from evoforest.errors import InputError
from evoforest.tables.cells import looks_numeric
from evoforest.tables.layout import find_table
from evoforest.tables.source import ReadOptions, Row, Source

_SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
"""In order of preference: a file with semicolons may also have a comma in every number."""
_SINGLE_QUOTED = re.compile(r"(?:^|[,;\t|] ?)'[^'\n]*'(?=[,;\t|]|\s*$)")


def read_delimited(lines: Iterator[str], options: ReadOptions) -> Source:
    """Read lines of text as a table."""
    lines = islice(lines, options.skip_rows, None)
    head = list(islice(lines, 60))
    sample = [line for line in head if line.strip()]
    single = any(map(_SINGLE_QUOTED.search, sample)) and not any('"' in line for line in sample)
    quote = "'" if single else '"'
    if options.sep is None:
        separator = max(_SEPARATORS.values(), key=lambda sep: _plausibility(sample, sep, quote))
    else:
        separator = _SEPARATORS.get(options.sep, options.sep.replace("\\t", "\t"))
        if len(separator) != 1 or separator in "\"'\r\n":
            raise InputError(f"--sep takes one character, or one of {', '.join(_SEPARATORS)}.")
    rows = split_rows(chain(head, lines), separator, quote, options.skip_rows)
    return find_table(rows, options, tabbed=separator == "\t")


def split_rows(lines: Iterable[str], separator: str, quote: str, skipped: int = 0) -> Iterator[Row]:
    """The rows that are not empty. A space as separator means any run of spaces and tabs."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    previous = 0
    try:
        for cells in reader:
            if reader.line_num > previous + 1 and _swallows_rows(cells, separator):
                raise csv.Error("a quotation mark is never closed")
            previous = reader.line_num
            if cells and (cells[0].strip(" \t\x1a") or "".join(cells[1:]).strip()):
                yield previous + skipped, cells
    except csv.Error as error:
        raise InputError(f"Line {previous + skipped + 1} cannot be read: {error}.") from error


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines is really the rows after an unclosed quotation mark."""
    least = max(1, len(cells) - 1)
    return any(
        len(lines := cell.splitlines()[1:]) > 0
        and all(line.count(separator) >= least for line in lines if line.strip())
        and separator in cell
        for cell in cells
    )


def _plausibility(lines: list[str], separator: str, quote: str) -> float:
    """The share of rows that have the usual length, plus a bonus for cells that are numbers.

    csv.Sniffer is misled by title lines and decimal commas, and knows no aligned columns.
    """
    rows = []
    try:
        for _, cells in split_rows(lines, separator, quote):
            rows.append(cells)
    except InputError:
        pass  # The rows so far decide; reading the file then names the line.
    if not rows:
        return 0.0
    width, count = Counter(map(len, reversed(rows))).most_common(1)[0]
    cells = [cell.strip() for row in rows[-10:] for cell in row[:40]]
    numbers = sum(not cell or (looks_numeric(cell) and cell[-1] != ",") for cell in cells)
    if width == 1:
        # A table of one column, unless another separator fits nearly every line.
        return 0.8 if separator == "\t" else 0.0
    return count / len(rows) + 0.5 * numbers / len(cells) + 0.3 * (separator != " ")
