"""From a grid to named columns, without empty rows and columns, totals or footnotes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import count

import pyarrow.compute as pc

from bayesoptuna.errors import InputError, unknown_name
from bayesoptuna.tables.reading.cells import SPACES, Cells, anywhere, everywhere, is_blank, is_text, sample
from bayesoptuna.tables.reading.grid import NO_ROWS, Grid, Row
from bayesoptuna.tables.reading.header import looks_like_value
from bayesoptuna.tables.reading.report import Report
from bayesoptuna.tables.source import ReadOptions, spelt
from bayesoptuna.text import counted

MOST_FOOTER_ROWS = 20

_TOTAL = re.compile(
    r"(?i)((grand |sub)?totals?|sum|summe|gesamt|totale|итого|mean|average|[合总總小][计計]|平均值?)\s*[:：]?"
)
_NOTE = re.compile(r"(?i)[*#©†]|```|(source|notes?|quelle|备注|注|说明|(数据|资料)?来源)\s*[:：]|\(\d+ rows")


def named_columns(
    grid: Grid, options: ReadOptions, report: Report, levels: Container[str], keep_empty: bool = False
) -> dict[str, Cells]:
    """Takes the columns out of `grid`, so that each can be freed once it is typed."""
    columns, grid.columns = grid.columns, []
    if columns and not options.keep_all_rows:
        _drop_empty_rows(columns, report)
        _drop_repeated_headers(columns, grid.header or [], report)
        _drop_footer(columns, report, levels)
    written = [clean_name(name) for name in grid.header or map(str, range(len(columns)))]
    written += [""] * (len(columns) - len(written))
    names = _unique_names(written)
    for name in options.column_types:
        if name not in names:
            raise unknown_name("column", name, names, "column_types")
    kept = {}
    for name, as_written, cells in zip(names, written, columns, strict=False):
        if not keep_empty and _is_empty(cells) and name not in options.column_types:
            report.remark("empty_columns", name)
            continue
        if name != as_written:
            report.remark("renamed_columns", name)
        kept[name] = cells
    if all(map(_is_empty, kept.values())):
        raise InputError("The file has a header but no rows of data." if grid.header else NO_ROWS)
    return kept


def clean_name(name: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", name.strip(SPACES)))


def _unique_names(written: Row) -> Row:
    """A blank name becomes column_3, by position from 1; a second x becomes x_2."""
    reserved = set(written)
    names: dict[str, None] = {}
    suffixes: dict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for position, name in enumerate(written, 1):
        if not name or name in names:
            stem = name = name or f"column_{position}"
            while name in reserved or name in names:
                name = f"{stem}_{next(suffixes[stem])}"
        names[name] = None
    return list(names)


def _is_empty(cells: Cells) -> bool:
    if len(cells) and spelt(cells[0].as_py()).strip(SPACES):
        return False
    return cells.null_count == len(cells) or (
        everywhere(is_blank(cells[:100])) and everywhere(is_blank(cells))
    )


def _drop_empty_rows(columns: list[Cells], report: Report) -> None:
    empty = is_blank(columns[0])
    for cells in columns[1:]:
        if not anywhere(empty):
            return
        empty = pc.and_(empty, is_blank(cells))
    if rows := pc.sum(empty).as_py():
        report.say("empty_rows", rows=counted(rows, "empty row"))
        _drop_rows(columns, empty)


def _drop_rows(columns: list[Cells], unwanted: Cells) -> None:
    kept = pc.invert(unwanted)
    for at, cells in enumerate(columns):
        columns[at] = cells.filter(kept)


def _drop_repeated_headers(columns: list[Cells], header: Row, report: Report) -> None:
    """Exports that were joined end to end each bring their header."""
    # After a byte order mark in mid-file, quotes stay in the cell.
    padding = SPACES + '"'
    named = [(name.strip(padding), cells) for name, cells in zip(header, columns, strict=False)]
    worded = [
        (name, cells) for name, cells in named if name and is_text(cells) and not looks_like_value(name)
    ]
    if not worded:
        return
    first_name, first_column = worded[0]
    repeated = pc.equal(pc.utf8_trim(first_column, padding), first_name).fill_null(False)
    # A name that also occurs in other rows is a category, and so may be that of a lone column of words.
    are_copies = anywhere(repeated) and all(
        spelt(cell).strip(padding) == name
        for name, cells in named
        for cell in pc.unique(cells.filter(repeated)).to_pylist()
    )
    if are_copies and (len(columns) > 1 or _are_values(list(sample(first_column)))):
        report.say("repeated_headers", rows=counted(pc.sum(repeated).as_py(), "row"))
        _drop_rows(columns, repeated)


def _are_values(seen: Row) -> bool:
    return 2 * sum(map(looks_like_value, seen)) > len(seen)


def _drop_footer(columns: list[Cells], report: Report, levels: Container[str]) -> None:
    rows = len(columns[0])
    labels: Row = []
    while len(labels) < min(MOST_FOOTER_ROWS, rows - 1):
        if (label := _footer_label(columns, rows - 1 - len(labels))) is None or label in levels:
            break
        labels.insert(0, label)
    if labels:
        report.add_footer(labels)
        columns[:] = [cells[: rows - len(labels)] for cells in columns]


def _footer_label(columns: list[Cells], row: int) -> str | None:
    """The row's first cell, if the row is a total or a note."""
    filled = ((cells, cell) for cells in columns if (cell := spelt(cells[row].as_py()).strip(SPACES)))
    cells, label = next(filled)
    if not is_text(cells) or looks_like_value(label):
        return None
    others = [cell for _, cell in filled]
    if others:
        is_footer = _TOTAL.fullmatch(label) is not None and all(map(looks_like_value, others))
    else:
        is_footer = len(columns) > 1 and _is_note(label, cells[:row])
    # A label that occurs higher up is a category.
    return label if is_footer and not anywhere(pc.equal(cells[:row], cells[row])) else None


def _is_note(label: str, above: Cells) -> bool:
    """A lone cell is a note if it is worded as one, or is unlike the cells above it."""
    seen = list(sample(above))
    is_unlike = _are_values(seen) or all(len(label) > 2 * len(cell) + 10 for cell in seen)
    return bool(_NOTE.match(label) or _TOTAL.fullmatch(label) or (seen and is_unlike))


def is_short_footer(row: Row) -> bool:
    """Whether a last line with the wrong number of cells is a note, as opposed to a row that was cut off."""
    label = row[0].strip(SPACES)
    is_prose = not any(looks_like_value(cell.strip(SPACES)) for cell in row) and (
        len(row) == 1 or " " in label
    )
    return bool(_NOTE.match(label) or _TOTAL.fullmatch(label) or is_prose)
