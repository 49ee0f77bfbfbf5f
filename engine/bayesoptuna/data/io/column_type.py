"""The type of one column: number, date, boolean or text."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayesoptuna.data.io import dates, durations, numbers
from bayesoptuna.data.io.cells import (
    ALWAYS_MISSING,
    USUALLY_MISSING,
    Cells,
    Typed,
    anywhere,
    everywhere,
    examples,
    is_text,
    matches,
    sample,
    trimmed,
    without,
)
from bayesoptuna.data.source import ColumnType, ReadOptions, format_value

# With this share of numbers or dates, the other cells are typos, unless so few values occur that they
# may be levels (1, 2, 3, 'more'). From the lower share on, a column that stays text is pointed out.
SURE_SHARE = 0.9
LIKELY_SHARE = 0.75
MOST_LEVELS = 10


def type_column(cells: Cells, declared: ColumnType | None, options: ReadOptions) -> Typed:
    """Convert a column to its declared or inferred type.

    Raises `AmbiguousError` if the cells have two readings and the options do not choose.
    """
    typed = None if declared == "category" else _without_parsing(cells, declared, options)
    typed = typed or _from_text(_as_text(cells), declared, options)
    if typed.values.dtype.kind in "if":
        _remove_marked_numbers(typed, options.missing)
        typed.values = numbers.narrowed(typed.values)
    return typed


def _without_parsing(cells: Cells, declared: ColumnType | None, options: ReadOptions) -> Typed | None:
    """The fast path, for a column whose type the format stores or that Arrow reads as it stands; else None."""
    if pa.types.is_timestamp(cells.type) and declared != "number":
        return Typed(cells.to_pandas().array.copy() if cells.type.tz else numbers.to_numpy(cells))
    if declared == "date":
        return None
    if is_text(cells):
        if typed := numbers.plain_numbers(cells, options.decimal):
            return typed if declared or not numbers.codes_among(cells, typed.values) else None
        return None if declared else dates.plain_dates(cells)
    return Typed(numbers.to_numpy(cells)) if cells.type == pa.float64() else None


def _as_text(cells: Cells) -> Cells:
    if is_text(cells):
        return cells
    distinct = pc.unique(cells)
    text = pa.array([format_value(value) or None for value in distinct.to_pylist()], pa.string())
    return pa.chunked_array([text.take(pc.index_in(cells, distinct).combine_chunks())])


def _from_text(raw: Cells, declared: ColumnType | None, options: ReadOptions) -> Typed:
    cells = trimmed(raw)
    had_spaces = not cells.equals(raw)
    if declared == "category":
        # Drop the zeros of 1.0 or 1,00, but not of 1.000, which may be a thousand.
        cells = pc.replace_substring_regex(cells, r"^(-?\d+)[.,](?:00?|0{4,})$", r"\1")
    cells, marks = without(cells, ["", *ALWAYS_MISSING, *options.missing])
    typed = _text(cells) if declared == "category" else _infer(cells, declared, options)
    if marks:
        typed.remarks["marked_missing"] = marks
    if had_spaces and typed.values.dtype == "str":
        typed.remarks["spaces_trimmed"] = []
    return typed


def _infer(text: Cells, declared: ColumnType | None, options: ReadOptions) -> Typed:
    cells, marks = without(text, USUALLY_MISSING)
    typed = _parse(cells, declared, options)
    if typed is None:
        return _text(text)
    if typed.values.dtype == "str":
        return _text(text, **typed.remarks)
    is_numeric = typed.values.dtype.kind in "if"
    if is_numeric and not declared and (codes := numbers.codes_among(cells, typed.values)):
        return _text(text, codes_kept=codes)
    is_missing = np.asarray(pd.isna(typed.values))
    if is_numeric and marks and not declared:
        levels = (
            examples(text, matches(text, "None|none|NONE")) if _are_codes(typed.values[~is_missing]) else []
        )
        if levels:
            return _text(text, none_kept=levels)
    if unread := int(is_missing.sum()) - cells.null_count:
        strays = examples(cells, pc.and_(pa.array(is_missing), pc.is_valid(cells)))
        share = 1 - unread / (len(cells) - cells.null_count)
        if not declared and share < LIKELY_SHARE:
            return _text(text)
        if not declared and (share < SURE_SHARE or len(pd.unique(typed.values[~is_missing])) <= MOST_LEVELS):
            return _text(text, mixed_columns=strays)
        typed.remarks["unreadable_cells"] = strays
    if marks:
        typed.remarks["missing_marks"] = marks
    return typed


def _are_codes(values: NDArray[Any]) -> bool:
    """Whether the values are a few whole numbers, small or recurring, among which 'None' may be a level.

    0 and 1 alone do not count, since 'None' is no third answer beside them.
    """
    if not numbers.is_whole(values):
        return False
    levels = pd.unique(values)
    if len(levels) > MOST_LEVELS or set(levels) <= {0, 1}:
        return False
    return bool(np.abs(levels).max() <= MOST_LEVELS or len(values) >= 2 * len(levels))


def _parse(cells: Cells, declared: ColumnType | None, options: ReadOptions) -> Typed | None:
    """Read the cells as whatever most of a sample looks like; None if that is words."""
    seen = list(sample(cells))
    if declared:
        # Words must not affect how the other cells are read.
        seen = list(filter(looks_like_value, seen))

    def mostly(looks_right: Callable[[str], bool]) -> bool:
        return 2 * sum(map(looks_right, seen)) > len(seen)

    if declared == "date":
        if mostly(numbers.looks_like_number):
            return Typed(dates.dates_from_numbers(numbers.written_numbers(cells, ".").values))
        return dates.read_dates(cells, options)
    if declared:
        cells = pc.replace_substring_regex(
            pc.replace_substring_regex(cells, "(?i)^true$", "1"), "(?i)^false$", "0"
        )
    elif mostly(looks_like_boolean) and everywhere(matches(cells, "(?i)true|false")):
        truth = pc.equal(pc.ascii_lower(cells), "true")
        return Typed(pd.array(truth.to_numpy(), "boolean") if truth.null_count else numbers.to_numpy(truth))
    if mostly(durations.looks_like_time):
        if not declared and durations.are_ratios(cells):
            return _text(cells, ratios_kept=seen[:1])
        return durations.read_hours(cells)
    if declared or mostly(numbers.looks_like_number):
        return numbers.plain_numbers(cells, options.decimal) or numbers.written_numbers(
            cells, options.decimal, is_declared=bool(declared)
        )
    return dates.read_dates(cells, options) if mostly(dates.looks_like_date) else None


def looks_like_value(cell: str) -> bool:
    return (
        numbers.looks_like_number(cell)
        or dates.looks_like_date(cell)
        or durations.looks_like_time(cell)
        or looks_like_boolean(cell)
    )


def looks_like_boolean(cell: str) -> bool:
    return cell.lower() in {"true", "false"}


def _text(cells: Cells, **remarks: list[str]) -> Typed:
    if anywhere(pc.invert(pc.string_is_ascii(cells))):
        # An é stored as two characters would make a second category; so would a no-break space.
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFC"), "\u00a0", " ")
    return Typed(pd.array(cells, dtype="str"), remarks)


def _remove_marked_numbers(typed: Typed, marks: tuple[str, ...]) -> None:
    """Make the numbers listed in `marks` missing, however the cells spell them."""
    for mark in marks:
        with suppress(ValueError):
            marked = typed.values == float(re.sub(r",(?!\d{3}$)", ".", mark))
            if marked.any():
                typed.values = np.where(marked, np.nan, typed.values)
                typed.remarks.setdefault("marked_missing", []).append(mark)
