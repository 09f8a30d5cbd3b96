"""Tables and assessments in a few lines."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoforest.cli import terminal

if TYPE_CHECKING:
    from evoforest.tables.schema import Schema
    from evoforest.tables.training import Prepared


def counted(count: int, noun: str) -> str:
    """`1 row` or `1,000 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(items: list[str], at_most: int) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - at_most:,} more" if len(items) > at_most else ""
    return ", ".join(items[:at_most]) + more


def features_phrase(schema: "Schema") -> str:
    """`9 features (7 numeric, 2 nominal)`."""
    kinds = Counter("nominal" if feature.levels else "numeric" for feature in schema.features)
    parts = [f"{n:,} {kind}" if len(kinds) > 1 else kind for kind, n in kinds.most_common()]
    return counted(len(schema.features), "feature") + f" ({', '.join(parts)})" * bool(parts)


def classes_line(prepared: "Prepared") -> str:
    """Each class with its rows, and which is the event."""
    classes = [
        f"{label!r} ({counted(count, 'row')}{', the event' * (code == prepared.positive)})"
        for code, (label, count) in enumerate(prepared.class_counts.items())
    ]
    return f"Classes of {prepared.schema.target!r}: {some(classes, 20)}."


def left_out_lines(schema: "Schema") -> list[str]:
    """The columns that are not features, by reason."""
    names: dict[str, list[str]] = {}
    for column in schema.ignored:
        names.setdefault(column.reason, []).append(repr(column.name))
    return [f"Left out {some(columns, 6)}: {reason}." for reason, columns in names.items()]


def print_assessment(summary: dict[str, Any]) -> None:
    """What was scored, the table of scores, and the verdict."""
    from evoforest.studies import verdict

    header, *rows = verdict.score_rows(summary)
    terminal.out(verdict.design(summary))
    terminal.out()
    terminal.print_table(header, rows)
    terminal.out()
    for sentence in verdict.verdict(summary):
        terminal.out(sentence)


def print_written(paths: Mapping[str, Path | None]) -> None:
    """Where the outputs are."""
    rows = [[f"{name.title()}:", str(path)] for name, path in paths.items() if path]
    if rows:
        terminal.out()
        terminal.print_table(rows[0], rows[1:])
