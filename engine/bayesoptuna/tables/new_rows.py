"""A file of new rows, both as it is written and as a model needs it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bayesoptuna.errors import InputError
from bayesoptuna.notice import Notice
from bayesoptuna.tables.expected import Aligner, Expected
from bayesoptuna.tables.reading import read_as_written, read_typed
from bayesoptuna.tables.reading.tidy import clean_name
from bayesoptuna.tables.source import ReadOptions, source_of
from bayesoptuna.text import counted, listed

DOUBTS = {"day_first": "dates fit both orders", "decimal": "numbers fit both decimal marks"}
EITHER_MARK = r"\s*-?[1-9]\d{0,2}[.,]\d{3}\s*"


@dataclass(frozen=True)
class NewRows:
    """`typed` has the model's columns, and the target if the file does."""

    written: pd.DataFrame
    typed: pd.DataFrame
    notices: list[Notice]


def read_new_rows(path: Path, expected: Expected, target: str, options: Mapping[str, Any]) -> NewRows:
    """A few rows may not show what a column is, so the searched table decides."""
    given, earlier = ReadOptions(**options), expected.reading
    written, found = read_as_written(path, given, expected.levels)
    names = _names(list(written.columns), expected, target, found.header_row == earlier.header_row == 0)
    if missing := [name for name in expected.used if name not in (*names, target)]:
        raise InputError(
            f"{path.name} lacks {counted(len(missing), 'column')} that the model needs: {listed(missing, 20)}."
        )
    used = {name: column for name, column in expected.used.items() if name in names}
    types = dict.fromkeys(written.columns, "category") | {
        names[name]: column.type for name, column in used.items()
    }
    given = given.replace(column_types=types, keep_sentinels=True, missing=(*given.missing, *earlier.missing))
    numbers = written[[name for name, kind in types.items() if kind == "number"]]
    doubts = ["decimal"] * (earlier.decimal == "," and found.separator != "," and _fit_either_mark(numbers))
    table, notices = _read(path, given, expected, doubts)
    source, typed = source_of(table), {}
    assert source is not None
    for name, column in used.items():
        aligner = Aligner(name, names[name], column, source)
        typed[name] = aligner.aligned(table[names[name]], written[names[name]])
        notices += aligner.said
    shown = {name: _as_numbers(column, source.understood.decimal or ".") for name, column in written.items()}
    return NewRows(pd.DataFrame(shown), pd.DataFrame(typed), [*source.notices, *notices])


def _read(
    path: Path, given: ReadOptions, expected: Expected, doubts: list[str]
) -> tuple[pd.DataFrame, list[Notice]]:
    """The searched table settles the `doubts`, and any that the reader meets."""
    earlier = expected.reading
    settled = {name: getattr(earlier, name) for name in doubts if getattr(given, name) is None}
    try:
        table = read_typed(path, given.replace(**settled), expected.levels)
    except InputError as doubt:
        if doubt.field not in DOUBTS or doubt.field in doubts or getattr(earlier, doubt.field) is None:
            raise
        return _read(path, given, expected, [*doubts, doubt.field])
    return table, [
        Notice(
            "read_as_before",
            f"The file's {DOUBTS[name]}, so they are read as the searched table's were.",
            f"Set `{name}` to choose.",
        )
        for name in settled
    ]


def _fit_either_mark(columns: pd.DataFrame) -> bool:
    cells = columns.select_dtypes("str").stack().dropna().astype("str")
    marked = cells[cells.str.contains("[.,]")]
    return bool(len(marked) and marked.str.fullmatch(EITHER_MARK).all())


def _names(found: list[str], expected: Expected, target: str, are_positions: bool) -> dict[str, str]:
    """The file's name for each column. Without headers, a file that lacks the target is one column short."""
    others = [name for name in expected.names if name != target]
    if are_positions and len(found) == len(others):
        return dict(zip(others, found, strict=True))
    return {name: clean_name(name) for name in expected.names if clean_name(name) in found}


def _as_numbers(column: pd.Series, decimal: str) -> pd.Series:
    """Where that loses nothing; otherwise the column stays as it is written."""
    if column.dtype == "str":
        cells = column.mask(column == "")
        if not cells.dropna().str.fullmatch(rf"-?(0|[1-9]\d{{0,14}})({re.escape(decimal)}\d+)?").all():
            return cells
        column = cells.str.replace(",", ".").astype(float)
    is_whole = (
        column.dtype.kind == "f" and (column.dropna() % 1 == 0).all() and not (column.abs() > 1e15).any()
    )
    return column.astype("Int64") if is_whole else column
