"""The types of all the columns, where one column may settle how another is read."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.io.cells import AmbiguousError, Cells, Typed
from bayesoptuna.data.io.column_type import type_column
from bayesoptuna.data.io.read_log import Report
from bayesoptuna.data.io.sentinels import handle_sentinels
from bayesoptuna.data.source import ReadOptions

# Shorter columns spend their time in Python, where threads only get in each other's way.
ROWS_WORTH_THREADS = 20_000
MOST_THREADS = 4


def type_columns(columns: dict[str, Cells], options: ReadOptions, report: Report) -> dict[str, Any]:
    """Type every column. It empties `columns` on the way, so that a large table is never held twice."""
    names = list(columns)

    def attempt(name: str) -> Typed | AmbiguousError:
        try:
            typed = type_column(columns[name], options.column_types.get(name), options)
        except AmbiguousError as ambiguity:
            return ambiguity.with_traceback(None)
        del columns[name]
        return typed

    is_long = len(columns[names[0]]) >= ROWS_WORTH_THREADS
    with ThreadPoolExecutor(min(pa.cpu_count(), MOST_THREADS)) as pool:
        attempts = list(pool.map(attempt, names) if is_long else map(attempt, names))
    certain = [found for found in attempts if isinstance(found, Typed)]
    settled = options.replace(**_conventions(certain, options, report))
    typed = {
        name: found if isinstance(found, Typed) else _settle(name, columns.pop(name), found, settled, report)
        for name, found in zip(names, attempts, strict=True)
    }
    report.understood |= _conventions(list(typed.values()), options, report)
    if not options.keep_sentinels:
        handle_sentinels(typed)
    for name, column in typed.items():
        for code, examples in column.remarks.items():
            report.remark(code, name, examples)
    return {name: column.values for name, column in typed.items()}


def _conventions(columns: list[Typed], options: ReadOptions, report: Report) -> dict[str, object]:
    """The options that the user left open and on which the file's columns agree."""
    agreed = {}
    for option in ("decimal", "day_first", "year_first"):
        evidence = [report.understood, *(column.shows for column in columns)]
        shown = {source[option] for source in evidence if option in source}
        if getattr(options, option) is None and len(shown) == 1:
            agreed[option] = shown.pop()
    # Given alone, `day_first` would say that all the two-digit years are last.
    if len({column.shows.get("year_first") for column in columns} - {None}) > 1:
        agreed.pop("day_first", None)
    return agreed


def _settle(
    name: str, cells: Cells, ambiguity: AmbiguousError, options: ReadOptions, report: Report
) -> Typed:
    """Type an ambiguous column again, with the conventions that the other columns showed."""
    # Semicolons are the sign of a country where 1.234 may well be above a thousand.
    is_usual = ambiguity.usual and (ambiguity.usual_anywhere or report.understood.get("separator") != ";")
    if options.decimal is None and is_usual:
        options = options.replace(decimal=ambiguity.usual)
    try:
        return type_column(cells, options.column_types.get(name), options)
    except AmbiguousError as unsettled:
        raise InputError(f"In the column '{name}', {unsettled}", unsettled.field) from None
