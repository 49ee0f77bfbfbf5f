"""CSV, TSV and TXT."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesoptuna.errors import InputError
from bayesoptuna.tables.reading.cells import SPACES
from bayesoptuna.tables.reading.decoding import NOT_A_TABLE
from bayesoptuna.tables.reading.dialect import Dialect, find_dialect
from bayesoptuna.tables.reading.grid import Grid, Row
from bayesoptuna.tables.reading.header import find_layout, rows_needed
from bayesoptuna.tables.reading.report import Report, quoted
from bayesoptuna.tables.reading.tidy import MOST_FOOTER_ROWS, is_short_footer
from bayesoptuna.tables.source import ReadOptions
from bayesoptuna.text import counted

BLOCK_BYTES = 1 << 20

_MARKUP_OR_JSON = re.compile(rb'(?i)\s*(<(!doctype|html|\?xml|table)\b|(\[\s*)?\{\s*"[^"\n]*"\s*:)')


def read_delimited(data: bytes, file: Path, options: ReadOptions, report: Report) -> Grid:
    """`data` is UTF-8. Python's reader looks at the first rows; Arrow's parallel one reads the table."""
    if _MARKUP_OR_JSON.match(data):
        raise InputError(NOT_A_TABLE)
    dialect = find_dialect(data, file, options.separator)
    report.understood["separator"] = dialect.separator
    if dialect.is_padded:
        data, dialect = _without_padding(data, dialect), Dialect(dialect.separator)
    top = list(islice(dialect.rows(data), rows_needed(options)))
    layout = find_layout([row for row, _ in top], options, report)
    start = top[layout.first_data_row - 1][1] if layout.first_data_row else 0
    header = layout.header
    body = [row for row, _ in top[layout.first_data_row :] if _is_filled(row)]
    if not body and len(top) < rows_needed(options):
        return Grid(header, [])
    if header and _has_row_names(header, body, data[start : start + 1]):
        header = ["", *header]
    width = _width(header, body)
    columns, misfits = _parse(data, start, width, dialect)
    if misfits:
        footer = [row for line in misfits for row, _ in dialect.rows(line.encode())]
        if options.keep_all_rows or not (_are_last(misfits, data) and all(map(is_short_footer, footer))):
            raise _ragged_error(data, start, width, dialect)
        report.add_footer([row[0].strip(SPACES) for row in footer])
    _check_last_quote(columns[-1], data, dialect)
    if dialect.quote.encode() in data and (cell := _swallowed_rows(columns, dialect.separator)):
        report.say("swallowed_rows", cell=quoted([" ".join(cell.split())]))
    return Grid(header, columns)


def _is_filled(row: Row) -> bool:
    return any(cell.strip(SPACES) for cell in row)


def _without_padding(data: bytes, dialect: Dialect) -> bytes:
    plain = io.StringIO()
    csv.writer(plain, delimiter=dialect.separator).writerows(row for row, _ in dialect.rows(data))
    return plain.getvalue().encode()


def _has_row_names(header: Row, body: list[Row], first_byte: bytes) -> bool:
    """R writes a quoted name before each row, and nothing above them."""
    return first_byte == b'"' and all(len(row) == len(header) + 1 and row[-1] for row in body)


def _width(header: Row | None, body: list[Row]) -> int:
    """The header's, unless it differs from the rows only by a separator at the end of the line."""
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else 1
    if header is None:
        return usual
    extra = header[usual:] + [cell for row in body if len(row) == usual for cell in row[len(header) :]]
    return len(header) if _is_filled(extra) else usual


def _parse(data: bytes, start: int, width: int, dialect: Dialect) -> tuple[list[pa.ChunkedArray], list[str]]:
    """The columns as text, and the few lines that have another number of cells."""
    misfits: list[str] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(SPACES + dialect.separator):
            misfits.append(row.text)
        return "skip" if len(misfits) <= MOST_FOOTER_ROWS else "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))), block_size=max(BLOCK_BYTES, width * 8_000)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quote,
                escape_char=dialect.escape or False,
                newlines_in_values=dialect.quote.encode() in data,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                default_column_type=pa.string(), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowException:
        raise _ragged_error(data, start, width, dialect) from None
    return table.columns, misfits


def _are_last(lines: list[str], data: bytes) -> bool:
    tail = data[-100_000:].decode(errors="replace").splitlines()
    last = [line for line in tail if line.strip(SPACES + ",;|")][-len(lines) :]
    return sorted(last) == sorted(lines)


def _line_at(data: bytes, offset: int) -> int:
    return 1 + data.count(b"\n", 0, offset) + data.count(b"\r", 0, offset) - data.count(b"\r\n", 0, offset)


def _ragged_error(data: bytes, start: int, width: int, dialect: Dialect) -> InputError:
    """Arrow does not know line numbers when it reads in parallel, so the file is read again."""
    for row, end in dialect.rows(data, start):
        if len(row) != width and _is_filled(row):
            return InputError(
                f"Line {_line_at(data, start):,} has {counted(len(row), 'cell')} and the table {width:,};"
                " mend the line and its quotes, or set separator or header_row.",
                "separator",
            )
        start = end
    return InputError("The file is cut short, or has a quote that is never closed, or a row of megabytes.")


def _swallowed_rows(columns: list[pa.ChunkedArray], separator: str) -> str | None:
    """A cell that holds the rest of its row, any whole rows, and the start of another up to its column."""
    last = len(columns) - 1
    for at, cells in enumerate(columns):
        for chunk in cells.chunks:
            # The lowest byte rules out line ends far faster than a search of each cell.
            if np.frombuffer(chunk.buffers()[2] or b"", np.uint8).min(initial=255) > ord("\r"):
                continue
            broken = chunk.filter(pc.match_substring_regex(chunk, r"[\r\n]"))
            for cell in broken.filter(
                pc.greater_equal(pc.count_substring(broken, separator), last)
            ).to_pylist():
                counts = [line.count(separator) for line in re.split(r"[\r\n]+", cell)]
                if counts == [last - at, *[last] * (len(counts) - 2), at]:
                    return str(cell)
    return None


def _check_last_quote(last_column: pa.ChunkedArray, data: bytes, dialect: Dialect) -> None:
    """A quote left open in the last column swallows the rest of the file without making a row ragged."""
    cell = (last_column[-1].as_py() or "").encode() if len(last_column) else b""
    quote = dialect.quote.encode()
    if (
        re.search(rb"[\r\n].", cell.strip())
        and not data[-1000:].rstrip().endswith(quote)
        and data.endswith(cell)
    ):
        raise InputError(
            f"Line {_line_at(data, len(data) - len(cell)):,} opens a quote that is never closed."
        )
