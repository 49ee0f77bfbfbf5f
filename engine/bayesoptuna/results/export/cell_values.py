"""What a cell of an xlsx file can hold, and how text is written so that it is read back as it was."""

import datetime
import math
import re
import sys
from typing import Any

import numpy as np
import pandas as pd
from openpyxl.cell.rich_text import CellRichText

from bayesoptuna.space import storable

MAX_CHARACTERS = 32_767
# A spreadsheet keeps 15 digits of a number.
LARGEST_INTEGER = 10**15 - 1
LARGEST_FLOAT = 9.99999999999999e307
# Excel takes 1900 for a leap year and other programs do not, so they disagree on earlier days.
FIRST_DATE, LAST_DATE = (1900, 3, 1), (9999, 12, 31, 23, 59, 59, 0)
# XML forbids these, except the carriage return, which it turns into a line feed.
NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
INSIDE_ESCAPE_LOOKALIKE = re.compile(r"(?<=_)(?=[xX][0-9A-Fa-f]{4})")
SURROGATE = re.compile(r"[\ud800-\udfff]")


def cell_value(value: Any) -> Any:
    """A number, a date or a truth value where a cell can hold it as one, None if missing, and otherwise text."""
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        is_in_range = value == 0 or sys.float_info.min <= abs(float(value)) <= LARGEST_FLOAT
        return float(value) if is_in_range else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, datetime.date | datetime.time):
        return _date_or_text(value)
    if isinstance(value, datetime.timedelta | pd.Period | pd.Interval):
        return str(value)
    value = storable(value)
    return value if isinstance(value, int) and abs(value) <= LARGEST_INTEGER else str(value)


def _date_or_text(value: datetime.date | datetime.time) -> Any:
    if isinstance(value, datetime.datetime | datetime.time) and value.tzinfo:
        # A cell has no time zone. pandas also gives UTC to dates that never had a zone.
        if str(value.tzinfo) != "UTC":
            return str(value)
        value = value.replace(tzinfo=None)
    if isinstance(value, datetime.time):
        return value
    # Compared by its parts, since pandas has years that Python's dates lack.
    parts: tuple[int, ...] = (value.year, value.month, value.day)
    if isinstance(value, datetime.datetime):
        parts += (value.hour, value.minute, value.second, value.microsecond)
    return value if FIRST_DATE <= parts <= LAST_DATE else str(value)


def is_too_long(text: str) -> bool:
    """Whether the text exceeds a cell's limit. Excel counts UTF-16 units, of which an emoji has two."""
    return len(text) > MAX_CHARACTERS // 2 and len(_utf16(text)) > 2 * MAX_CHARACTERS


def stored_text(text: str) -> str | CellRichText:
    """The text cut to fit a cell, and with xlsx's `_x000D_` escapes for control characters."""
    text = SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)
    if is_too_long(text):
        ending = f" [Cut here: the whole text has {len(text):,} characters.]"
        text = _utf16(text)[: 2 * (MAX_CHARACTERS - len(ending))].decode("utf-16-le", "ignore") + ending
    # Text that only looks like an escape is split into runs, which every reader joins. Escaping its underscore
    # instead would be undone by Excel but not by openpyxl, and so not by pandas.
    runs = [
        NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", run)
        for run in INSIDE_ESCAPE_LOOKALIKE.split(text)
    ]
    # openpyxl would cut a plain string by its escaped length.
    return text if runs == [text] else CellRichText(runs)


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")
