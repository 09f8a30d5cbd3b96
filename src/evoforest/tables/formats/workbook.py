"""Excel and OpenDocument workbooks. Each cell becomes the text that a CSV file would hold."""

import zipfile
from datetime import timedelta
from itertools import chain
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from evoforest.errors import InputError
from evoforest.tables.columns.cells import cell_text
from evoforest.tables.columns.frames import listed
from evoforest.tables.formats.cell_formats import (
    Place,
    Span,
    ods_formats,
    xls_percentages,
    xlsx_percentages,
)
from evoforest.tables.formats.layout import find_layout
from evoforest.tables.formats.sheet_numbers import TrueFraction, settle_marks
from evoforest.tables.formats.source import ReadOptions, Source, text_chunks
from evoforest.tables.formats.stored_types import duration_text
from evoforest.tables.limits import MAX_WORKBOOK_BYTES, check_limit, check_shape

_SAMPLE_ROWS = 200


def read_workbook(file: IO[bytes], options: ReadOptions) -> Source:
    """Read the sheet that the options name, or the only one that holds a table."""
    notes: list[str] = []
    try:
        sheet, percentages, merged = _open_sheet(file, options.sheet, notes)
    except InputError:
        raise
    except Exception as error:  # Three libraries read it, and a damaged file raises anything.
        reason = error if isinstance(error, CalamineError | zipfile.BadZipFile) else repr(error)
        raise InputError(
            f"The file is not a readable workbook ({reason}). Copy the table alone to a new one, "
            "without a password, or save it as CSV. If it is a zip archive, unpack it."
        ) from error
    check_shape(sheet.height, sheet.width)
    grid = sheet.to_python(preserve_errors=True)
    texts = [list(map(_text, row)) for row in grid]
    top, left = sheet.start or (0, 0)
    for row, at in ((row - top, at - left) for row, at in percentages):
        if _is_inside(sheet, row, at) and type(share := grid[row][at]) in (int, float):
            texts[row][at] = TrueFraction(f"{100 * share:.15g}%")  # type: ignore[operator]
    for (first, at), (last, _) in merged:
        if _is_inside(sheet, first - top, at - left):
            for cells in texts[first - top + 1 : last - top + 1]:
                # A block's unused rows stay empty.
                cells[at - left] = texts[first - top][at - left] if any(cells) else ""
    rows = [row for row in enumerate(texts, top + 1) if row[0] > options.skip_rows and any(row[1])]
    layout = find_layout(iter(rows), options)
    layout.notes[:0] = notes
    rows = [row for row in rows if row[0] > layout.n_above]
    del rows[len(rows) - layout.count_footer(cells for _, cells in reversed(rows)) :]
    body = list(layout.fitted(rows))
    decimal = settle_marks(body, options.decimal)
    source = layout.source(text_chunks(body, layout.names), decimal)
    shown = {at - left for row, at in percentages if row >= layout.n_above}
    source.percent_formatted = frozenset(n for at, n in enumerate(source.names) if at in shown)
    return source


def _is_inside(sheet: CalamineSheet, row: int, at: int) -> bool:
    return 0 <= row < sheet.height and 0 <= at < sheet.width


def _open_sheet(
    file: IO[bytes], wanted: str | None, notes: list[str]
) -> tuple[CalamineSheet, set[Place], list[Span]]:
    """The sheet, its cells that show percentages, and its merged cells."""
    archive = zipfile.ZipFile(file) if file.read(2) == b"PK" else None
    parts = archive.namelist() if archive else []
    if archive:
        if "model.json" in parts:
            raise InputError("This is a model, but a table is needed here.")
        if "xl/workbook.bin" in parts:
            raise InputError("This is a binary workbook (.xlsb). Save it as .xlsx or CSV.")
        size = sum(member.file_size for member in archive.infolist())
        check_limit(size, MAX_WORKBOOK_BYTES, "bytes when unpacked")
    file.seek(0)
    is_ods = "content.xml" in parts
    sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), wanted, not is_ods, notes)
    if archive is None:
        return sheet, xls_percentages(file, sheet.name), sheet.merged_cell_ranges
    if is_ods:
        return sheet, *ods_formats(archive, sheet.name, sheet.end or (0, 0))
    return sheet, xlsx_percentages(archive, file, sheet.name), sheet.merged_cell_ranges


def _text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell or 0).removesuffix(".0")
        return TrueFraction(text) if "." in text else text
    if isinstance(cell, CellError):
        return cell.value
    return duration_text(cell) if isinstance(cell, timedelta) else cell_text(cell)


def named_part(wanted: str, names: list[str]) -> str:
    """The sheet or object that `--sheet` names, by name or by position from 0."""
    if wanted in names:
        return wanted
    if wanted.isdecimal() and int(wanted) < len(names):
        return names[int(wanted)]
    raise InputError(f"--sheet: there is no sheet {wanted!r}. The file has {listed(names)}.")


def _choose_sheet(
    workbook: CalamineWorkbook, wanted: str | None, merges: bool, notes: list[str]
) -> CalamineSheet:
    if wanted is not None:
        name = named_part(wanted, workbook.sheet_names)
        return workbook.get_sheet_by_name(name, load_merged_cells=merges)
    grids = [about for about in workbook.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    shown = [about for about in grids if about.visible == SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(s.name, load_merged_cells=merges) for s in shown or grids]
    filled = [sheet for sheet in sheets if sheet.height]
    if len(filled) < 2:
        return (filled or sheets)[0]
    tops = [sheet.to_python(nrows=_SAMPLE_ROWS) for sheet in filled]
    tables = [
        sheet
        for sheet, top in zip(filled, tops, strict=True)
        if sum(len(row) - row.count("") > 1 for row in top) > 1
        and not any(_explains(top, other) for other in tops if other is not top)
    ]
    if len(tables) > 1:
        raise InputError(
            f"Several sheets hold a table: {listed([sheet.name for sheet in tables])}. "
            "Choose one with --sheet."
        )
    sheet = tables[0] if tables else max(filled, key=lambda sheet: sheet.height * sheet.width)
    notes.append(f"Sheet {sheet.name!r} holds the table (--sheet chooses another).")
    return sheet


def _explains(rows: list[list[Any]], other: list[list[Any]]) -> bool:
    """Whether a sheet is prose beside a fuller one, or a list of the other's columns."""
    cells, others = ([cell for row in r for cell in row if cell != ""] for r in (rows, other))
    sentences = {cell for cell in cells if isinstance(cell, str) and cell.strip().count(" ") > 1}
    n_in_sentences = sum(map(len, sentences))
    if len(cells) < len(others) and n_in_sentences > sum(len(str(cell)) for cell in cells) / 2:
        return True
    header = max(other[:5], key=lambda row: len(row) - row.count(""))
    names = {cell.strip() for cell in header if isinstance(cell, str) and cell}
    entries = {str(cell).strip() for cell in chain.from_iterable(row[:2] for row in rows[1:])}
    n_numbers = sum(isinstance(cell, int | float) for cell in cells)
    return len(names & entries) > max(2, len(names) / 2) and n_numbers < len(cells) / 2
