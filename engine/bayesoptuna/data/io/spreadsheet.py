"""Reads xlsx, xls and ods workbooks."""

import io
import zipfile
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import format_list
from bayesoptuna.data.io.cells import ALWAYS_MISSING
from bayesoptuna.data.io.files import ZIP, check_size
from bayesoptuna.data.io.grid import NO_ROWS, Grid, Originals, Searched, check_width
from bayesoptuna.data.io.header import find_layout, rows_needed
from bayesoptuna.data.io.numbers import LARGEST_EXACT
from bayesoptuna.data.io.read_log import Report
from bayesoptuna.data.source import ReadOptions, format_value

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def read_workbook(data: bytes, options: ReadOptions, report: Report, searched: Searched | None) -> Grid:
    rows = _rows(data, options, report)
    top = [list(map(_cell_text, row)) for row in rows[: rows_needed(options)]]
    layout = find_layout(top, options, report, searched)
    columns = zip(*rows[layout.first_data_row :], strict=True)
    read = [_column(cells, options.decimal or ".", report) for cells in columns]
    return Grid(layout.header, [cells for cells, _ in read], [originals for _, originals in read])


def _rows(data: bytes, options: ReadOptions, report: Report) -> list[list[Any]]:
    try:
        if data.startswith(ZIP):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                check_size(sum(member.file_size for member in archive.infolist()), options.max_bytes)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            sheet = _choose_sheet(book, options.sheet, report)
            check_width(sheet.width)
            # Rows keep their numbers, for header_row; the margin on the left is not part of the table.
            above = sheet.start[0] if sheet.start else 0
            return [[None] * sheet.width] * above + sheet.to_python(empty_as_none=True, preserve_errors=True)
    except InputError, KeyboardInterrupt, SystemExit, MemoryError:
        raise
    except BaseException as error:  # A panic in the library is not an Exception.
        if isinstance(error, PasswordError) or _ENCRYPTED in data:
            raise InputError("The workbook is protected by a password; save a copy without one.") from None
        if "limit exceeded" in str(error):
            raise InputError("The sheet spans too many cells; delete any far outside the table.") from None
        raise InputError("The file is damaged, or is not an xlsx, xls or ods workbook.") from None


def _choose_sheet(book: CalamineWorkbook, wanted: str | None, report: Report) -> CalamineSheet:
    listing = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    report.sheets = tuple(sheet.name for sheet in listing)
    if wanted is None:
        visible_first = sorted(listing, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
        chosen = _first_table(book, [sheet.name for sheet in visible_first])
        if others := [name for name in report.sheets if name != chosen.name]:
            report.say("other_sheets", sheet=chosen.name, others=format_list(others))
    elif wanted in report.sheets:
        chosen = _load(book, wanted)
    else:
        raise unknown_name("sheet", wanted, report.sheets, "sheet")
    if not chosen.height:
        raise InputError(f"The sheet '{chosen.name}' is empty.", "sheet")
    report.understood["sheet"] = chosen.name
    return chosen


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _first_table(book: CalamineWorkbook, names: list[str]) -> CalamineSheet:
    """The first sheet that holds a table, skipping empty sheets and covers, which have one column or one row."""
    passed = []
    for name in names:
        sheet = _load(book, name)
        if sheet.height > 1 and sheet.width > 1:
            return sheet
        passed.append(sheet)
    if not passed:
        raise InputError(NO_ROWS)
    return max(passed, key=lambda sheet: sheet.height)


def _cell_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value if cell.value in ALWAYS_MISSING else "#ERROR!"
    return format_value(cell)


def _column(cells: Sequence[Any], decimal: str, report: Report) -> tuple[pa.ChunkedArray, Originals]:
    """A sheet's column as numbers if all its cells are, and otherwise as text, to be parsed like a text file's."""
    if all(
        cell is None or type(cell) is float or (type(cell) is int and abs(cell) < LARGEST_EXACT)
        for cell in cells
    ):
        return pa.chunked_array([pa.array(cells, pa.float64())]), {}
    if any(type(cell) is float and not cell.is_integer() for cell in cells):
        report.understood["decimal"] = decimal
    text = [
        format_value(cell).replace(".", decimal) if type(cell) is float else _cell_text(cell) or None
        for cell in cells
    ]
    originals = {
        spelling: cell
        for spelling, cell in zip(text, cells, strict=True)
        if spelling and not isinstance(cell, str | CellError)
    }
    return pa.chunked_array([pa.array(text, pa.string())]), originals
