"""Rows and pictures into an xlsx file, in which text is never a formula."""

import datetime
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.drawing.image import Image
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from bayesoptuna.space import storable

NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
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
    name: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    images: Sequence[bytes] = ()
    note: str = ""
    is_data: bool = False


def unused_workbook_path(folder: Path, kind: str = "results") -> Path:
    """Named for the present second, or for the first free one after it."""
    moment = datetime.datetime.now()
    while (path := folder / f"BayesOptuna_{kind}_{moment:%Y%m%d_%H%M%S}.xlsx").exists():
        moment += datetime.timedelta(seconds=1)
    return path


def write_xlsx(sheets: Sequence[Sheet], path: Path) -> None:
    book = Workbook(write_only=True)
    for sheet in sheets:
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
    book.save(path)


def _column_widths(sheet: Sheet) -> list[int]:
    samples = (
        [title, *(row[column] for row in sheet.rows[:60] if column < len(row))]
        for column, title in enumerate(sheet.header)
    )
    return [min(WIDEST, 3 + max(map(_width, sample))) for sample in samples]


def _lines(row: Sequence[Any], widths: Sequence[int]) -> int:
    """Not every spreadsheet program makes room for wrapped text by itself."""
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
    cells = [_text_cell(page, title) for title in header]
    for cell in cells:
        cell.font, cell.fill = HEADER_FONT, HEADER_FILL
    page.append(cells)


def _write_note(page: Any, sheet: Sheet) -> None:
    """A paragraph in one cell below the rows, so that it can be copied whole."""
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
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, datetime.datetime | datetime.time):
        return value.replace(tzinfo=None)
    if isinstance(value, datetime.date):
        return value
    value = storable(value) if not isinstance(value, datetime.timedelta) else str(value)
    # A spreadsheet keeps 15 digits of a number.
    is_number = isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15)
    return value if value is None or is_number else _text_cell(page, str(value))


def _styled(page: Any, content: Any) -> Any:
    """A number keeps all its digits, and shows a few."""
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
    cell = WriteOnlyCell(page, NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text))
    cell.data_type = "s"
    if text.startswith(("=", "+", "-", "@")):
        # Also stays text after someone edits the cell.
        cell.quotePrefix = True
    return cell
