"""Terminal output. Results go to standard output; notes and errors to standard error."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_log = logging.getLogger("evoforest")


def plain(text: object) -> str:
    """Text that a terminal shows and does not obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def out(text: str = "") -> None:
    """Print a line of results."""
    print(plain(text))


def note(text: str) -> None:
    """Print a line that is not a result."""
    print(plain(text), file=sys.stderr, flush=True)


def print_json(data: Any) -> None:
    """Print results for a program to read."""
    print(json.dumps(data, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is cut short when the output is a file or a pipe."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(Text(plain(title)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


class _Notes(logging.Handler):
    """Prints each of the library's notes once, though a table may be read more than once."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.shown:
            self.shown.append(message)
            note(message)


@contextmanager
def showing_notes() -> Iterator[None]:
    """Print what the library logs."""
    handler, level = _Notes(), _log.level
    _log.addHandler(handler)
    _log.setLevel(logging.INFO)
    try:
        yield
    finally:
        _log.removeHandler(handler)
        _log.setLevel(level)


def notes_so_far() -> list[str]:
    """The notes that this command has printed."""
    return [text for h in _log.handlers if isinstance(h, _Notes) for text in h.shown]
