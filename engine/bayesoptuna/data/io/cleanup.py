"""From a grid to named columns, without empty rows and columns, totals or footnotes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import pyarrow.compute as pc

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import pluralize
from bayesoptuna.data.io.cells import SPACES, Cells, anywhere, everywhere, is_blank, is_text, sample
from bayesoptuna.data.io.column_type import looks_like_value
from bayesoptuna.data.io.footer import footer_labels
from bayesoptuna.data.io.grid import NO_ROWS, Grid, Row
from bayesoptuna.data.io.header import are_values, clean_name
from bayesoptuna.data.io.read_log import Report
from bayesoptuna.data.source import ReadOptions, format_value


def named_columns(grid: Grid, options: ReadOptions, report: Report, are_new_rows: bool) -> dict[str, Cells]:
    """The grid's cleaned columns by name.

    They are taken out of `grid`, so that each can be freed once it is typed.

    New rows keep their empty columns, and every row that is not a copy of the header.
    """
    columns, grid.columns = grid.columns, []
    if columns and not options.keep_all_rows:
        if not are_new_rows:
            _drop_empty_rows(columns, report)
        _drop_repeated_headers(columns, grid.header or [], report)
        if not are_new_rows and (labels := footer_labels(columns)):
            report.add_footer(labels)
            columns[:] = [cells[: -len(labels)] for cells in columns]
    written = [clean_name(name) for name in grid.header or map(str, range(len(columns)))]
    written += [""] * (len(columns) - len(written))
    names = _unique_names(written)
    for name in options.column_types:
        if name not in names:
            raise unknown_name("column", name, names, "column_types")
    kept = {}
    for name, as_written, cells in zip(names, written, columns, strict=False):
        if not are_new_rows and _is_empty(cells) and name not in options.column_types:
            report.remark("empty_columns", name)
            continue
        if name != as_written:
            report.remark("renamed_columns", name)
        kept[name] = cells
    if not any(len(cells) if are_new_rows else not _is_empty(cells) for cells in kept.values()):
        raise InputError("The file has a header but no rows of data." if grid.header else NO_ROWS)
    return kept


def _unique_names(written: Row) -> Row:
    """The names made unique: a blank one becomes column_3, by position from 1, and a second x becomes x_2."""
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
    if len(cells) and format_value(cells[0].as_py()).strip(SPACES):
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
        report.say("empty_rows", rows=pluralize(rows, "empty row"))
        _drop_rows(columns, empty)


def _drop_rows(columns: list[Cells], unwanted: Cells) -> None:
    kept = pc.invert(unwanted)
    for at, cells in enumerate(columns):
        columns[at] = cells.filter(kept)


def _drop_repeated_headers(columns: list[Cells], header: Row, report: Report) -> None:
    """Drop the rows that repeat the header, as in exports that were joined end to end."""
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
        format_value(cell).strip(padding) == name
        for name, cells in named
        for cell in pc.unique(cells.filter(repeated)).to_pylist()
    )
    if are_copies and (len(columns) > 1 or are_values(list(sample(first_column)))):
        report.say("repeated_headers", rows=pluralize(pc.sum(repeated).as_py(), "row"))
        _drop_rows(columns, repeated)
