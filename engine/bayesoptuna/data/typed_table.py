"""A DataFrame's text, durations and periods, typed as the same table in a file would be."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.notice import Notice
from bayesoptuna.data.dtypes import tidy
from bayesoptuna.data.io.read_log import Report
from bayesoptuna.data.io.table_types import type_columns
from bayesoptuna.data.source import ReadOptions, source_of

SAMPLED_CELLS = 200
MAY_BE_A_VALUE = re.compile(r"(?i)\d|true|false")
TO_KEEP_TEXT = "If a column holds codes and not quantities, give it pandas' 'category' dtype."


@dataclass(frozen=True)
class TypedTable:
    """A table as `given` and as `typed`, which differ only in the `converted` columns.

    `understood` and `remarks` say how numbers and dates were written, in the DataFrame or in the file that it
    came from.
    """

    given: pd.DataFrame
    typed: pd.DataFrame
    converted: list[str]
    understood: ReadOptions
    remarks: Mapping[str, Mapping[str, Any]]
    notices: list[Notice]

    def remarks_on(self, column: str, code: str) -> tuple[str, ...]:
        return tuple(self.remarks.get(code, {}).get(column, ()))

    def holds_hours(self, column: str) -> bool:
        """Whether the column's numbers stand for durations or times of day."""
        return column in self.remarks.get("times_as_hours", {})


def type_table(table: pd.DataFrame, unused: Collection[str] = ()) -> TypedTable:
    """Convert text columns that hold numbers or dates.

    Raises `InputError` if a column, other than an `unused` one, can be read in two ways.
    """
    given, source = tidy(table), source_of(table)
    candidates = [name for name, column in given.items() if _may_hold_values(column)]
    try:
        # An unused column may show the others' decimal mark or order of day and month.
        values, report = _read(given, candidates)
    except InputError:
        values, report = _read(given, [name for name in candidates if name not in unused])
    converted = [name for name, found in values.items() if found.dtype != "str"]
    typed = given.copy(deep=False)
    for name in converted:
        typed[name] = values[name]
    notices = list(source.notices if source else ())
    if converted:
        message = f"The values of {format_list(converted)} were read as numbers or dates, as they would be in a file."
        notices.append(Notice("text_converted", message, TO_KEEP_TEXT))
    if converted or not source:
        # The reader's advice names options that only a file has.
        notices += [replace(notice, advice="") for notice in report.notices()]
    remarks: Mapping[str, Mapping[str, Any]] = source.remarks if source else {}
    for code, columns in report.remarks("units_removed", "times_as_hours").items():
        remarks = {**remarks, code: {**remarks.get(code, {}), **columns}}
    understood = (source.understood if source else ReadOptions()).replace(**report.understood)
    return TypedTable(given, typed, converted, understood, remarks, notices)


def _may_hold_values(column: pd.Series) -> bool:
    if column.dtype.kind == "m" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    if not pd.api.types.is_string_dtype(column.dtype) or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    filled = column.array.dropna()
    return bool(MAY_BE_A_VALUE.search(" ".join(filled[:: len(filled) // SAMPLED_CELLS + 1].tolist())))


def _read(table: pd.DataFrame, names: list[str]) -> tuple[dict[str, Any], Report]:
    cells = {name: pa.chunked_array(table[name].astype("str")).cast(pa.string()) for name in names}
    # A yearly period's text is a number. A sentinel stays, as it does in a column of numbers.
    periods = {name: "date" for name in names if isinstance(table[name].dtype, pd.PeriodDtype)}
    options, report = ReadOptions(column_types=periods, keep_sentinels=True), Report()
    try:
        return (type_columns(cells, options, report) if cells else {}), report
    except InputError as error:
        cause = str(error).partition("; set ")[0].partition("; write ")[0]
        raise InputError(
            f"{cause}. Convert the column with pandas.to_datetime or pandas.to_numeric, or give it the 'category' dtype."
        ) from None
