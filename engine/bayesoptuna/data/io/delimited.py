"""Reads CSV, TSV and TXT files."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import pluralize
from bayesoptuna.data.io.cells import SPACES, Cells
from bayesoptuna.data.io.dialect import Dialect, find_dialect
from bayesoptuna.data.io.encoding import NOT_A_TABLE
from bayesoptuna.data.io.footer import MOST_FOOTER_ROWS, is_short_footer
from bayesoptuna.data.io.grid import Grid, Row, Searched
from bayesoptuna.data.io.header import find_layout, rows_needed
from bayesoptuna.data.io.quotes import open_quote, swallowed_rows
from bayesoptuna.data.io.read_log import Report, quoted
from bayesoptuna.data.source import ReadOptions

BLOCK_BYTES = 1 << 20

_MARKUP_OR_JSON = re.compile(rb'(?i)\s*(<(!doctype|html|\?xml|table)\b|(\[\s*)?\{\s*"[^"\n]*"\s*:)')
_SEP_LINE = re.compile(rb'(?i)"?sep=([\t -~])"?[,;\t]*(?=[\r\n])')


def read_delimited(
    data: bytes, file: Path, options: ReadOptions, report: Report, searched: Searched | None = None
) -> Grid:
    """Read UTF-8 text into a grid.

    Python's reader gives the rows above the table, and Arrow's parallel one reads the table.
    """
    if _MARKUP_OR_JSON.match(data):
        raise InputError(NOT_A_TABLE)
    separator = options.separator
    if declared := _SEP_LINE.match(data):
        data, separator = data[declared.end() :], separator or declared[1].decode()
    dialect = find_dialect(data, file, separator)
    report.understood["separator"] = dialect.separator
    if dialect.separator == " " or f"{dialect.separator} {dialect.quote}".encode() in data[:BLOCK_BYTES]:
        data, dialect = _without_padding(data, dialect), Dialect(dialect.separator, '"', None)
    top = list(islice(dialect.rows(data), rows_needed(options)))
    layout = find_layout([row for row, _ in top], options, report, searched)
    header, body = layout.header, [row for row, _ in top[layout.first_data_row :] if row]
    start = top[layout.first_data_row - 1][1] if layout.first_data_row else 0
    if not body and len(top) < rows_needed(options):
        return Grid(header, [])
    body = list(filter(_is_filled, body))
    if header and body and data.startswith(b'"', start) and _have_row_names(header, body):
        header = ["", *header]
    width = _width(header, body)
    columns, misfits = _parse(data, start, width, dialect)
    if misfits:
        first = min(_offset(line, data, start) for line in misfits)
        rest = list(
            islice((row for row, _ in dialect.rows(data, first) if _is_filled(row)), len(misfits) + 1)
        )
        is_footer = len(rest) == len(misfits) and all(is_short_footer(row, bool(searched)) for row in rest)
        if options.keep_all_rows or not columns or not is_footer:
            raise InputError(
                f"Line {_line_at(data, first):,} has {pluralize(len(rest[0]), 'cell')} and the table"
                f" {width:,}; mend the line and its quotes, or set separator or header_row.",
                "separator",
            )
        report.add_footer([row[0].strip(SPACES) for row in rest])
    if (opened := open_quote(columns[-1], data, dialect.quote)) is not None:
        raise InputError(f"Line {_line_at(data, opened):,} opens a quote that is never closed.")
    if dialect.quote.encode() in data and (cell := swallowed_rows(columns, dialect.separator)):
        report.say("swallowed_rows", cell=quoted([" ".join(cell.split())]))
    return Grid(header, columns)


def _is_filled(row: Row) -> bool:
    return any(cell.strip(SPACES) for cell in row)


def _without_padding(data: bytes, dialect: Dialect) -> bytes:
    """Rewrite the text without spaces after its separators, which Arrow has no option to skip."""
    plain = io.StringIO()
    csv.writer(plain, delimiter=dialect.separator).writerows(row for row, _ in dialect.rows(data))
    return plain.getvalue().encode()


def _have_row_names(header: Row, body: list[Row]) -> bool:
    """Whether each row starts with a name that has no header above it, as R writes them."""
    return all(len(row) == len(header) + 1 and row[-1] for row in body)


def _width(header: Row | None, body: list[Row]) -> int:
    """The number of columns: the header's, unless it differs from the rows' only by a trailing separator."""
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else len(header or [""])
    if header is None:
        return usual
    extra = header[usual:] + [cell for row in body if len(row) == usual for cell in row[len(header) :]]
    return len(header) if _is_filled(extra) else usual


def _parse(data: bytes, start: int, width: int, dialect: Dialect) -> tuple[list[Cells], list[str]]:
    """The columns as text, and the lines that have another number of cells; no columns if those are many."""
    misfits: list[str] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(SPACES + dialect.separator + dialect.quote):
            misfits.append(row.text)
        return "skip" if len(misfits) <= MOST_FOOTER_ROWS else "error"

    try:
        return pyarrow.csv.read_csv(
            # With one column, a blank line is a missing value, unless only blank lines follow.
            pa.BufferReader(pa.py_buffer(data.rstrip(b"\r\n") + b"\n" if width == 1 else data)[start:]),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))), block_size=max(BLOCK_BYTES, width * 8_000)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quote,
                escape_char=dialect.escape or False,
                newlines_in_values=dialect.quote.encode() in data,
                ignore_empty_lines=width > 1,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                default_column_type=pa.string(), null_values=[""], strings_can_be_null=True
            ),
        ).columns, misfits
    except pa.ArrowException:
        if misfits:
            return [], misfits
        message = "The file is cut short, or has a quote that is never closed, or a row of megabytes."
        raise InputError(message) from None


def _offset(row: str, data: bytes, start: int) -> int:
    """Where the row starts. Arrow does not know that when it reads in parallel."""
    line = re.compile(re.escape(row.encode().splitlines()[0]) + rb"(?![^\r\n])")
    starts = (found.start() for found in line.finditer(data, start))
    return next((at for at in starts if at == start or data[at - 1] in b"\r\n"), start)


def _line_at(data: bytes, offset: int) -> int:
    return 1 + data.count(b"\n", 0, offset) + data.count(b"\r", 0, offset) - data.count(b"\r\n", 0, offset)
