"""Rows and pictures into an xlsx file, in which text is never a formula and what is cut says so."""

import datetime
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.drawing.image import Image
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from bayesoptuna.common.notice import Notice
from bayesoptuna.results.export.cell_values import MAX_CHARACTERS, cell_value, is_too_long, stored_text

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
WORKBOOK_NAME = re.compile(r"BayesOptuna_(results|comparison)_\d{8}_\d{6}\.xlsx")
PLAIN_TEXT = re.compile(r"[A-Za-z0-9][A-Za-z0-9 .,:/-]{0,200}")
IMAGE_WIDTH = 840
ROWS_PER_IMAGE = 25
WIDEST = 90
LINE_HEIGHT = 15
TALLEST = 400
MOST_CHARACTERS_SHOWN = WIDEST * TALLEST // LINE_HEIGHT
# Styles triple the time that a cell takes.
MOST_CELLS_STYLED = 20_000
READABLE = Alignment(horizontal="left", vertical="top", wrap_text=True)
HEADER_FONT = Font(name="Calibri", size=11, bold=True)
HEADER_FILL = PatternFill("solid", start_color="E9ECF5")


@dataclass(frozen=True)
class Sheet:
    """The content of one sheet.

    `name` is never a user's text. `rows_left_out` counts the rows of the data that `rows` lacks.
    """

    name: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    images: Sequence[bytes] = ()
    note: str = ""
    is_data: bool = False
    rows_left_out: int = 0


def notices_sheet(notices: Sequence[Notice]) -> Sheet:
    rows = [(notice.level, notice.code, notice.message, notice.advice) for notice in notices]
    return Sheet("Warnings", ("level", "code", "message", "what to do"), rows)


def unused_workbook_path(folder: Path, kind: str = "results") -> Path:
    """A path named for the present second, or for the first free one after it."""
    moment = datetime.datetime.now()
    while (path := folder / f"BayesOptuna_{kind}_{moment:%Y%m%d_%H%M%S}.xlsx").exists():
        moment += datetime.timedelta(seconds=1)
    return path


def workbooks_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.xlsx") if WORKBOOK_NAME.fullmatch(path.name))


def limit_exceeded(rows: int, columns: int, texts: Iterable[str]) -> str | None:
    """Why a sheet could not hold such a table whole, if it could not."""
    if rows >= MAX_SHEET_ROWS:
        return f"A sheet holds {MAX_SHEET_ROWS - 1:,} rows below its header, and there are {rows:,}"
    if columns > MAX_SHEET_COLUMNS:
        return f"A sheet holds {MAX_SHEET_COLUMNS:,} columns, and there are {columns:,}"
    if any(map(is_too_long, texts)):
        return f"A cell holds {MAX_CHARACTERS:,} characters, and a text is longer"
    return None


def write_xlsx(sheets: Sequence[Sheet], path: Path) -> None:
    book = Workbook(write_only=True)
    for sheet in map(_cut_to_fit, sheets):
        page = book.create_sheet(sheet.name)
        widths = _column_widths(sheet)
        if sheet.header:
            _write_header(page, sheet.header, widths)
        is_styled = not sheet.is_data and len(sheet.rows) * len(sheet.header) <= MOST_CELLS_STYLED
        for number, row in enumerate(sheet.rows, 1 + bool(sheet.header)):
            if is_styled and (lines := _lines(row, widths)) > 1:
                page.row_dimensions[number].height = min(TALLEST, LINE_HEIGHT * lines)
            cells = [_cell(page, value) for value in row]
            page.append([_styled(page, cell) for cell in cells] if is_styled else cells)
        if sheet.note:
            _write_note(page, sheet)
        for position, content in enumerate(sheet.images):
            image = Image(BytesIO(content))
            image.width, image.height = IMAGE_WIDTH, IMAGE_WIDTH * image.height // image.width
            page.add_image(image, f"A{1 + position * ROWS_PER_IMAGE}")
        page.close()
    # After a failed write of its own, openpyxl leaves an open archive that prints a traceback later.
    archive = BytesIO()
    book.save(archive)
    path.write_bytes(archive.getbuffer())


def _cut_to_fit(sheet: Sheet) -> Sheet:
    """The sheet within xlsx's limits, with a last line that says what was cut."""
    header, rows, cuts = sheet.header, sheet.rows, []
    is_too_wide = len(header) > MAX_SHEET_COLUMNS
    # A note takes a blank row and its own.
    room = MAX_SHEET_ROWS - bool(header) - 2 * bool(sheet.note)
    if sheet.rows_left_out or len(rows) + is_too_wide > room:
        rows = rows[: room - 1]
        cuts.append(f"{len(rows):,} of {len(sheet.rows) + sheet.rows_left_out:,} rows")
    if is_too_wide:
        header, rows = header[:MAX_SHEET_COLUMNS], [row[:MAX_SHEET_COLUMNS] for row in rows]
        cuts.append(f"{len(header):,} of {len(sheet.header):,} columns")
    if not cuts:
        return sheet
    line = (
        f"Cut here: these are the first {' and '.join(cuts)}." + " The search used them all." * sheet.is_data
    )
    return replace(sheet, header=header, rows=[*rows, [line]])


def _column_widths(sheet: Sheet) -> list[int]:
    samples = (
        [title, *(row[column] for row in sheet.rows[:60] if column < len(row))]
        for column, title in enumerate(sheet.header)
    )
    return [min(WIDEST, 3 + max(map(_width, sample))) for sample in samples]


def _lines(row: Sequence[Any], widths: Sequence[int]) -> int:
    """How many lines the row needs, since not every spreadsheet program makes room for wrapped text by itself."""
    return max(
        (
            math.ceil(_width(value) / (width - 1))
            for value, width in zip(row, widths, strict=False)
            if not isinstance(value, float | None)
        ),
        default=1,
    )


def _write_header(page: Any, header: Sequence[str], widths: Sequence[int]) -> None:
    for column, width in enumerate(widths, 1):
        page.column_dimensions[get_column_letter(column)].width = width
    page.freeze_panes = "A2"
    cells = [_text_cell(page, str(title)) for title in header]
    for cell in cells:
        cell.font, cell.fill = HEADER_FONT, HEADER_FILL
    page.append(cells)


def _write_note(page: Any, sheet: Sheet) -> None:
    """Write the note in one cell below the rows, so that it can be copied whole."""
    row = len(sheet.rows) + 2 * bool(sheet.header) + 1
    page.row_dimensions[row].height = min(TALLEST, LINE_HEIGHT * (2 + len(sheet.note) // 70))
    page.merged_cells.ranges.add(
        CellRange(
            min_col=1, max_col=max(1, len(sheet.header)) if sheet.rows else 12, min_row=row, max_row=row
        )
    )
    cell = _text_cell(page, sheet.note)
    cell.alignment = Alignment(wrap_text=True, vertical="top")
    if sheet.header:
        page.append([])
    page.append([cell])


def _width(value: object) -> int:
    if isinstance(value, float):
        return 11
    shown = str(value)[:MOST_CHARACTERS_SHOWN]
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in shown)


def _cell(page: Any, value: Any) -> Any:
    value = cell_value(value)
    # openpyxl writes a bare value much sooner than a cell, and takes nothing in a plain word for a formula.
    is_plain = not isinstance(value, str) or PLAIN_TEXT.fullmatch(value)
    return value if is_plain else _text_cell(page, value)


def _styled(page: Any, content: Any) -> Any:
    """The content as an aligned cell. A number keeps all its digits, and shows a few."""
    if content is None:
        return None
    cell = content if hasattr(content, "alignment") else WriteOnlyCell(page, content)
    cell.alignment = READABLE
    if isinstance(content, float) and content != float(f"{content:.4g}"):
        cell.number_format = _number_format(abs(content))
    return cell


def _number_format(size: float) -> str:
    if not 0.001 <= size < 1e8:
        return "0.000E+00"
    return "0.00000" if size < 0.01 else "0.0000" if size < 100 else "#,##0.0"


def _text_cell(page: Any, text: str) -> Any:
    cell = WriteOnlyCell(page, stored_text(text))
    cell.data_type = "s"
    if text.startswith(("=", "+", "-", "@")):
        # Also stays text after someone edits the cell.
        cell.quotePrefix = True
    return cell
