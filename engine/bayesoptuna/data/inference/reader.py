"""A file of new rows, both as it is written and as a model needs it."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list, pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.data.inference.ambiguous_formats import (
    ambiguous_numbers,
    earlier_conventions,
    earlier_year_first,
    fitting_decimal,
)
from bayesoptuna.data.inference.passthrough import Spellings, handed_back
from bayesoptuna.data.inference.schema import Aligner, InputSchema
from bayesoptuna.data.io import Searched, read_as_written, read_typed
from bayesoptuna.data.io.dates import with_own_offsets
from bayesoptuna.data.io.header import clean_name
from bayesoptuna.data.source import ReadOptions, source_of

AMBIGUITIES = {"day_first": "dates fit both orders", "decimal": "numbers fit both decimal marks"}


@dataclass(frozen=True)
class NewRows:
    """A file of new rows.

    `written` has every column, and `typed` has the model's, and the target if the file does.

    A date column that no one time zone fits is ISO text, in which each cell has its own offset.
    """

    written: dict[str, Spellings]
    typed: pd.DataFrame
    notices: list[Notice]


def read_new_rows(path: Path, expected: InputSchema, target: str, options: Mapping[str, Any]) -> NewRows:
    """Read a file of new rows with the searched table's column types, since a few rows may not show them."""
    given, earlier = ReadOptions(**options), expected.reading
    searched = Searched(expected.names, has_header=earlier.header_row != 0)
    written = read_as_written(path, given, searched)
    cells, found = written.cells, written.layout
    names = _names(list(cells.columns), expected, target, found.header_row == earlier.header_row == 0)
    if missing := [name for name in expected.used if name not in (*names, target)]:
        raise InputError(
            f"{path.name} lacks {pluralize(len(missing), 'column')} that the model needs: {format_list(missing, 20)}."
        )
    used = {name: column for name, column in expected.used.items() if name in names}
    numeric = {names[name]: column for name, column in used.items() if column.type == "number"}
    types = dict.fromkeys(cells.columns, "category") | {
        names[name]: column.type for name, column in used.items()
    }
    given = given.replace(column_types=types, keep_sentinels=True, missing=(*given.missing, *earlier.missing))
    if given.day_first is None and given.year_first is None:
        given = given.replace(year_first=earlier_year_first(earlier))
    answers = earlier_conventions(earlier, found)
    ambiguous = {} if found.decimal else ambiguous_numbers(cells[list(numeric)], found.separator)
    if fitting := fitting_decimal(ambiguous, numeric):
        answers["decimal"] = fitting
    table, notices = _read(
        path, given, searched, answers, ["decimal"] * bool(ambiguous and "decimal" in answers)
    )
    source, typed = source_of(table), {}
    assert source is not None
    for name, column in used.items():
        aligner = Aligner(name, names[name], column, source)
        typed[name] = aligner.aligned(table[names[name]], cells[names[name]])
        notices += aligner.notices
        if names[name] in source.remarks.get("mixed_time_zones", {}):
            typed[name] = with_own_offsets(typed[name], cells[names[name]])
    if target in typed:
        is_total = typed[target].notna() & (table.index >= len(table) - written.footer_rows)
        if is_total.any():
            typed[target] = typed[target].mask(is_total)
            message = (
                f"The scores leave out {pluralize(is_total.sum(), 'row')} of totals or notes at the end."
            )
            notices.append(Notice("totals_not_scored", message, "Set `keep_all_rows` to score every row."))
    decimal: str | None = source.understood.decimal or (None if found.separator == ";" else ".")
    # The model takes each cell in its own zone, so the notice on a mix of them does not hold here.
    file_notices = [_for_new_rows(notice) for notice in source.notices if notice.code != "mixed_time_zones"]
    return NewRows(handed_back(written, decimal, numeric), pd.DataFrame(typed), [*file_notices, *notices])


def _for_new_rows(notice: Notice) -> Notice:
    """The notice without any advice to set a column's type, which the model has fixed."""
    advice = re.sub(", or [^,]*column_types", "", notice.advice)
    return replace(notice, advice="" if "column_types" in advice else advice)


def _read(
    path: Path, given: ReadOptions, searched: Searched, answers: Mapping[str, Any], ambiguities: list[str]
) -> tuple[pd.DataFrame, list[Notice]]:
    """Read the file, using `answers` to settle the `ambiguities` and any others that the reader meets."""
    settled = {name: answers[name] for name in ambiguities if getattr(given, name) is None}
    try:
        table = read_typed(path, given.replace(**settled), searched)
    except InputError as error:
        if not error.field or error.field not in answers or error.field in ambiguities:
            raise
        return _read(path, given, searched, answers, [*ambiguities, error.field])
    return table, [
        Notice(
            "read_as_before",
            f"The file's {AMBIGUITIES[name]}, so they are read to match the searched table's.",
            f"Set `{name}` to choose.",
        )
        for name in settled
    ]


def _names(found: list[str], expected: InputSchema, target: str, are_positions: bool) -> dict[str, str]:
    """The file's name for each column. Without headers, a file that lacks the target is one column short."""
    others = [name for name in expected.names if name != target]
    if are_positions and len(found) == len(others):
        return dict(zip(others, found, strict=True))
    names = {name: clean_name(name) for name in expected.names if clean_name(name) in found}
    lacking = _by_lower_case(set(expected.names) - set(names))
    spare = _by_lower_case(set(found) - set(names.values()))
    return names | {lacking[key]: spare[key] for key in lacking.keys() & spare.keys()}


def _by_lower_case(names: set[str]) -> dict[str, str]:
    """The names by their lower-case form, without those that differ only in their case."""
    keys = {name: clean_name(name).casefold() for name in names}
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if counts[key] == 1}
