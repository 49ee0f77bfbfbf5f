"""Totals and notes below a table."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesoptuna.data.io.cells import SPACES, AmbiguousError, Cells, anywhere, is_text, sample
from bayesoptuna.data.io.column_type import looks_like_value, type_column
from bayesoptuna.data.io.dates import looks_like_date
from bayesoptuna.data.io.grid import Row
from bayesoptuna.data.io.header import are_values
from bayesoptuna.data.source import ReadOptions, format_value

MOST_FOOTER_ROWS = 20
# A total is often that of the numbers before they were rounded.
SUM_TOLERANCE = 0.002

_TOTALS = "(grand |sub)?totals?|sum|summe|gesamt|totale|итого|mean|average|[合总總小][计計]|平均值?"
_TOTAL = re.compile(rf"(?i)({_TOTALS})\s*[:：]?")
_MEAN = re.compile("(?i)mean|average|平均")
_NOTE = re.compile(r"(?i)[*#©†]|```|(source|notes?|quelle|备注|注|说明|(数据|资料)?来源)\s*[:：]|\(\d+ rows")


def footer_labels(columns: list[Cells]) -> Row:
    """The first cells of the last rows, as far up as those are totals or notes."""
    rows = len(columns[0])
    labels: Row = []
    while len(labels) < min(MOST_FOOTER_ROWS, rows - 1):
        if (label := _footer_label(columns, rows - 1 - len(labels))) is None:
            break
        labels.insert(0, label)
    return labels


def _footer_label(columns: list[Cells], row: int) -> str | None:
    filled = ((cells, cell) for cells in columns if (cell := format_value(cells[row].as_py()).strip(SPACES)))
    if (first := next(filled, None)) is None:
        return ""
    cells, label = first
    # A label that occurs higher up is a category.
    if not is_text(cells) or looks_like_value(label) or anywhere(pc.equal(cells[:row], cells[row])):
        return None
    others = list(filled)
    if not others:
        is_footer = len(columns) > 1 and _is_note(label, cells[:row])
    elif _TOTAL.fullmatch(label) and all(looks_like_value(cell) for _, cell in others):
        numbers = [each for each, cell in others if not looks_like_date(cell)]
        is_footer = _adds_up(cells[:row], numbers, is_mean=bool(_MEAN.match(label)))
    else:
        is_footer = False
    return label if is_footer else None


def _adds_up(labels: Cells, columns: list[Cells], is_mean: bool) -> bool:
    """Whether the row below `labels` has one unmistakable sum, or mostly sums, means and counts.

    A row of totals may also hold ratios, and one number may equal its column's mean by chance.
    """
    # Subtotals, such as "North total", are not summed.
    is_total = pc.match_substring_regex(labels, rf"(?i)(^| )({_TOTALS})\s*[:：]?$").fill_null(False)
    rows = pa.array(np.append(~is_total.to_numpy(), True))
    fits = [_fit(cells[: len(rows)].filter(rows), is_mean) for cells in columns]
    return any(is_sum for is_sum, _ in fits) or 2 * sum(is_summary for _, is_summary in fits) > len(fits)


def _fit(cells: Cells, is_mean: bool) -> tuple[bool, bool]:
    """Whether the last number is the sum of the others and unlike each, and whether it is any summary of them."""
    is_sum = is_summary = False
    for decimal in ".,":
        with suppress(AmbiguousError):
            numbers = type_column(cells, "number", ReadOptions(decimal=decimal)).values
            last, above = float(numbers[-1]), numbers[:-1][np.isfinite(numbers[:-1])].astype(float)
            if not len(above) or not np.isfinite(last):
                continue
            decimals = max(len(f"{last:.6f}".rstrip("0").partition(".")[2]), int((above % 1).any()))
            rounding = 0.501 * 10.0**-decimals
            adds_up = abs(last - above.sum()) <= rounding + SUM_TOLERANCE * abs(last)
            # Unless the label says so, a number that could well round to the mean by chance is not one.
            is_average = abs(last - above.mean()) <= rounding and (is_mean or 20 * rounding < np.ptp(above))
            is_sum |= bool(adds_up and last not in above)
            is_summary |= bool(adds_up or is_average or last == len(above))
    return is_sum, is_summary


def _is_note(label: str, above: Cells) -> bool:
    """Whether a row's only cell is a note: it is worded as one, or is unlike the cells above it."""
    seen = list(sample(above))
    is_unlike = are_values(seen) or all(len(label) > 2 * len(cell) + 10 for cell in seen)
    return bool(_NOTE.match(label) or _TOTAL.fullmatch(label) or (seen and is_unlike))


def is_short_footer(row: Row, is_strict: bool) -> bool:
    """Whether a last line with the wrong number of cells is a note, as opposed to a row that was cut off.

    With `is_strict`, a line of several cells must be worded as a note.
    """
    label = row[0].strip(SPACES)
    if is_strict and len(row) > 1:
        return bool(_NOTE.match(label))
    is_prose = not any(looks_like_value(cell.strip(SPACES)) for cell in row) and (
        len(row) == 1 or " " in label
    )
    return bool(_NOTE.match(label) or _TOTAL.fullmatch(label) or is_prose)
