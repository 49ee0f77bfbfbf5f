"""Dates and times of day in the usual spellings."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayesoptuna.tables.reading.cells import AmbiguousError, Cells, Typed, cast_or_none, matches
from bayesoptuna.tables.reading.numbers import to_numpy

TIMESTAMP = pa.timestamp("us")

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = "|".join(
    [
        r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?",
        r"\d\d?[-/.]\d\d?[-/.]\d{4}",
        r"\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d",  # but not a version, such as 1.2.10
        rf"\d\d?(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*\d\d(?:\d\d)?",
        rf"{_MONTH}[-/. ]+(?:\d\d?(?:st|nd|rd|th)?[-/, ]+)?\d{{4}}",
        r"(?:19|20)\d\d(?:[-/]\d\d|年\d\d?月)",
    ]
)
_TIME = r"(?P<hour>\d{1,3}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r"z|utc|gmt|(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?"
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_DATE = f"(?i)^(?:{_WEEKDAY})?(?P<day>{_DAY})(?:(?:t|,? +){_TIME} ?(?:{_ZONE})?)?$"
_TIME_OF_DAY = f"(?i)^{_TIME}$"

_CERTAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%b %Y", "%Y %m")
# Fixed, so that a file gives the same table in any year.
_LATEST_SHORT_YEAR = 2049
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")


def looks_like_date(cell: str) -> bool:
    return re.match(_DATE, cell) is not None


def looks_like_time(cell: str) -> bool:
    return re.match(_TIME_OF_DAY, cell) is not None


def are_ratios(cells: Cells) -> bool:
    """1:10 and 1:20, 70:30 and 50:50, or 2:15 and 3:100, with no cell that only a clock would write."""
    pairs = []
    for cell in pc.unique(cells).drop_null():
        if pair := re.fullmatch(r"(0|[1-9]\d{0,8}):(0|[1-9]\d{0,8})", cell.as_py()):
            pairs.append((int(pair[1]), int(pair[2])))
        elif looks_like_time(cell.as_py()):
            return False
    return (
        all(left == 1 for left, _ in pairs)
        or all(left + right == 100 for left, right in pairs)
        or sum(not 10 <= right < 60 for _, right in pairs) > len(pairs) / 10
    )


def read_hours(cells: Cells) -> Typed:
    return Typed(_seconds(pc.extract_regex(cells, _TIME_OF_DAY)) / 3600, {"times_as_hours": []})


def plain_dates(cells: Cells) -> Typed | None:
    """The fast way, for ISO 8601 without a time zone."""
    moments = cast_or_none(cells, TIMESTAMP)
    return None if moments is None else Typed(to_numpy(moments))


def read_dates(cells: Cells, day_first: bool | None) -> Typed:
    """A cell that is no date becomes NaT. `day_first` decides where both orders fit."""
    if plain := plain_dates(cells):
        return plain
    distinct = pc.unique(cells)
    parts = pc.extract_regex(pa.chunked_array([distinct]), _DATE)
    dates = _days(pc.struct_field(parts, "day"), day_first)
    offset = _part(parts, "zone_hour") * 3600 + _part(parts, "zone_minute") * 60
    offset[_is(parts, "sign", "-")] *= -1
    if np.nan_to_num(offset).any():
        dates.remarks["time_zones"] = []
    moments = dates.values + _duration(_seconds(parts) - offset)
    dates.values = moments[pc.index_in(cells, distinct).to_numpy()]
    return dates


def dates_from_numbers(numbers: NDArray[Any]) -> NDArray[Any]:
    """For a column declared to hold dates: 20240131, the year 2024, or a spreadsheet's count of days."""
    digits = pd.Index(np.char.mod("%.0f", numbers))
    is_year = (numbers >= 1000) & (numbers < 2200)
    is_count = (numbers >= 2200) & (numbers < 100_000)
    counted = _SPREADSHEET_EPOCH + _duration(np.where(is_count, numbers, np.nan).astype(float) * 86_400)
    spelt = _parse(digits.where(is_year | (digits.str.len() == 8)), ("%Y", "%Y%m%d"))
    return np.where(is_count, counted, spelt)


def _days(cells: Cells, day_first: bool | None) -> Typed:
    distinct = pc.unique(cells)
    # Reduced to '31 jan 2024' or '31 01 2024', every spelling fits one of a few formats.
    plain = pc.replace_substring_regex(pc.utf8_lower(distinct), r"(\d)(?:st|nd|rd|th)", r"\1")
    plain = pc.replace_substring_regex(plain, "([a-z]{3})[a-z]*", r" \1 ")
    spelt = pd.Index(
        pc.utf8_trim_whitespace(pc.replace_substring_regex(plain, "[-/., 年月日]+", " ")).to_pandas()
    )
    spelt, remarks = _with_centuries(spelt)
    by_day = _parse(spelt, ("%d %m %Y", *_CERTAIN_FORMATS))
    by_month = _parse(spelt, ("%m %d %Y", *_CERTAIN_FORMATS))
    rows = pc.index_in(cells, distinct).to_numpy()
    differing = np.flatnonzero(by_day.view(np.int64) != by_month.view(np.int64))
    if not len(differing):
        return Typed(by_day[rows], remarks)
    day_gaps, month_gaps = np.isnat(by_day).sum(), np.isnat(by_month).sum()
    if day_gaps != month_gaps:
        day_first = bool(day_gaps < month_gaps)
    elif day_first is None:
        message = f"'{distinct[differing[0]]}' may have the day or the month first; set day_first."
        raise AmbiguousError(message, "day_first")
    days, order = (by_day, "day/month") if day_first else (by_month, "month/day")
    return Typed(days[rows], {**remarks, "date_order": [order]}, {"day_first": day_first})


def _with_centuries(spelt: pd.Index) -> tuple[pd.Index, dict[str, list[str]]]:
    """Two-digit years go into the hundred years that keep the column closest together."""
    short_year = r"^(\d\d? \w+ )(\d\d)$"
    short = np.unique(spelt.str.extract(short_year)[1].dropna().astype(int))
    if not len(short):
        return spelt, {}
    full = spelt.str.extract(r"(\d{4})")[0].dropna().astype(int)
    if len(full):
        latest = int(full.median()) + 50
    else:
        before_widest_gap = int(short[np.diff(short, append=short[0] + 100).argmax()])
        latest = _LATEST_SHORT_YEAR - (_LATEST_SHORT_YEAR - before_widest_gap) % 100
    years = {int(year): latest - (latest - int(year)) % 100 for year in short}
    spelt = spelt.str.replace(short_year, lambda date: f"{date[1]}{years[int(date[2])]}", regex=True)
    span = dict.fromkeys(map(str, (min(years.values()), max(years.values()))))
    return spelt, {"short_years": [" to ".join(span)]}


def _parse(spelt: pd.Index, formats: tuple[str, ...]) -> NDArray[Any]:
    days = np.full(len(spelt), np.datetime64("NaT", "us"))
    for spelling in formats:
        if (left := np.isnat(days) & spelt.notna()).any():
            days[left] = pd.to_datetime(spelt[left], format=spelling, errors="coerce").as_unit("us")
    return days


def _seconds(parts: Cells) -> NDArray[Any]:
    hour = _part(parts, "hour")
    hour = np.where(_is(parts, "half", "[ap]m"), hour % 12 + 12 * _is(parts, "half", "pm"), hour)
    seconds: NDArray[Any] = hour * 3600 + _part(parts, "minute") * 60 + _part(parts, "second")
    return seconds


def _part(parts: Cells, name: str) -> NDArray[Any]:
    """A group of the pattern as a number: 0 where it is left out, NaN where the cell did not match."""
    return to_numpy(pc.utf8_lpad(pc.struct_field(parts, name), 1, "0").cast(pa.float64()))


def _is(parts: Cells, name: str, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(matches(pc.struct_field(parts, name), f"(?i){pattern}").fill_null(False))


def _duration(seconds: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.round(seconds * 1e6), "timedelta64[us]")
