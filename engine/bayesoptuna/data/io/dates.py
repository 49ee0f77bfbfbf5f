"""Dates and periods in the usual spellings."""

import re
from datetime import timezone
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayesoptuna.data.io.cells import AmbiguousError, Cells, Typed, anywhere, cast_or_none, matches, trimmed
from bayesoptuna.data.io.numbers import to_numpy
from bayesoptuna.data.io.year_first import is_year_first
from bayesoptuna.data.io.zones import in_time_zone
from bayesoptuna.data.source import ReadOptions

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
        r"\d\d年\d\d?月\d\d?日",
        r"\d{4}[-/ ]?q[1-4]|q[1-4][-/ ]?\d{4}",
        r"\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\d",
    ]
)
TIME = r"(?P<hour>\d{1,9}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r"z|utc|gmt|(?P<sign>[-+])(?P<zone_hour>[01]\d|2[0-3]):?(?P<zone_minute>[0-5]\d)?"
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_AT = f"(?:(?:t|,? +){TIME} ?(?P<zone>{_ZONE})?)?"
_DATE = f"(?i)^(?:{_WEEKDAY})?(?:{_DAY}){_AT}$"
# Alone, 21/8/5 looks as much like a code; among dates it is one of them.
_PARTS = rf"(?i)^(?:{_WEEKDAY})?(?P<day>{_DAY}|\d\d[-/]\d\d?[-/]\d){_AT}$"

_CERTAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%b %Y", "%Y %m", "%Y %b %d")
# What comes before a two-digit year, the year, and what comes after it.
_YEAR_FIRST = r"^()(\d\d)( \w+ \d\d?)$"
_YEAR_LAST = r"^(\d\d? \w+ )(\d\d)()$"
_LONG_YEAR_LAST = r"\d\d? \d\d? \d{4}"
# Fixed, so that a file gives the same table in any year.
_LATEST_SHORT_YEAR = 2049
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")


def looks_like_date(cell: str) -> bool:
    return re.match(_DATE, cell) is not None


def plain_dates(cells: Cells) -> Typed | None:
    """The fast path for ISO 8601 dates without a time zone; None for any other column."""
    moments = cast_or_none(cells, TIMESTAMP)
    return None if moments is None else Typed(to_numpy(moments))


def read_dates(cells: Cells, options: ReadOptions) -> Typed:
    """Parse dates in any usual spelling.

    A cell that is no date becomes NaT, and the options decide where several orders fit.
    """
    if plain := plain_dates(cells):
        return plain
    distinct = pc.unique(cells)
    parts = pc.extract_regex(pa.chunked_array([distinct]), _PARTS)
    days = _days(pc.struct_field(parts, "day"), options)
    times = in_time_zone(days.values + _duration(seconds_of(parts)), _offsets(parts))
    return Typed(
        times.values[pc.index_in(cells, distinct).to_numpy()], days.remarks | times.remarks, days.shows
    )


def with_own_offsets(clock: pd.Series, written: pd.Series) -> pd.Series:
    """A column of several time zones as ISO text, from its times as read and its cells as written."""
    parts = pc.extract_regex(
        trimmed(pa.chunked_array([pa.array(written.to_numpy(), pa.string(), from_pandas=True)])), _PARTS
    )
    times = (
        time if pd.isna(time) or offset is None else time.tz_localize(timezone(offset))
        for time, offset in zip(clock, _offsets(parts).tolist(), strict=True)
    )
    return pd.Series([None if pd.isna(time) else str(time) for time in times], clock.index, "str")


def _offsets(parts: Cells) -> NDArray[Any]:
    seconds = number_part(parts, "zone_hour") * 3600 + number_part(parts, "zone_minute") * 60
    seconds[has_part(parts, "sign", "-")] *= -1
    return _duration(np.where(has_part(parts, "zone", ".+"), seconds, np.nan))


def dates_from_numbers(numbers: NDArray[Any]) -> NDArray[Any]:
    """Dates from numbers such as 20240131, the year 2024, or a spreadsheet's count of days."""
    digits = pd.Index(np.char.mod("%.0f", numbers))
    is_year = (numbers >= 1000) & (numbers < 2200)
    is_count = (numbers >= 2200) & (numbers < 100_000)
    counted = _SPREADSHEET_EPOCH + _duration(np.where(is_count, numbers, np.nan).astype(float) * 86_400)
    spelt = _parse(digits.where(is_year | (digits.str.len() == 8)), ("%Y", "%Y%m%d"))
    return np.where(is_count, counted, spelt)


def _days(cells: Cells, options: ReadOptions) -> Typed:
    distinct = pc.unique(cells)
    rows, spelt = pc.index_in(cells, distinct).to_numpy(), _reduced(distinct)
    year_first = _has_year_first(distinct, spelt, options)
    spelt, remarks = _with_centuries(spelt, _YEAR_FIRST if year_first else _YEAR_LAST)
    shows: dict[str, object] = {} if year_first is None else {"year_first": year_first}
    if year_first:
        remarks["date_order"] = ["year/month/day"]
    by_day, by_month = _by_day_and_by_month(spelt)
    differing = np.flatnonzero(by_day.view(np.int64) != by_month.view(np.int64))
    if not len(differing):
        return Typed(by_day[rows], remarks, shows)
    day_first, day_invalid, month_invalid = (
        options.day_first,
        np.isnat(by_day).sum(),
        np.isnat(by_month).sum(),
    )
    if day_invalid != month_invalid:
        day_first = bool(day_invalid < month_invalid)
    elif day_first is None:
        message = f"'{distinct[differing[0]]}' may have the day or the month first; set day_first."
        raise AmbiguousError(message, "day_first")
    days, order = (by_day, "day/month") if day_first else (by_month, "month/day")
    return Typed(days[rows], {**remarks, "date_order": [order]}, {**shows, "day_first": day_first})


def _reduced(days: pa.Array) -> pd.Index:
    """The dates normalised to a few formats, such as '31 jan 2024' or '31 01 2024'.

    A period becomes its first day.
    """
    plain = pc.replace_substring_regex(pc.utf8_lower(days), r"(\d)(?:st|nd|rd|th)", r"\1")
    plain = pc.replace_substring_regex(plain, r"/\d{4}-\d\d-\d\d$", "")
    if anywhere(pc.match_substring(plain, "q")):
        plain = pc.replace_substring_regex(plain, r"^(q\d)\D?(\d{4})$", r"\2\1")
        for quarter, month in enumerate((1, 4, 7, 10), 1):
            plain = pc.replace_substring(plain, f"q{quarter}", f" {month}")
    plain = pc.replace_substring_regex(plain, "([a-z]{3})[a-z]*", r" \1 ")
    return pd.Index(
        pc.utf8_trim_whitespace(pc.replace_substring_regex(plain, "[-/., 年月日]+", " ")).to_pandas()
    )


def _has_year_first(written: pa.Array, spelt: pd.Index, options: ReadOptions) -> bool | None:
    """Whether two-digit years come first in the column's dates, or None if it has no such years."""
    is_short = spelt.str.match(_YEAR_FIRST) | spelt.str.match(_YEAR_LAST)
    if not is_short.any():
        return None
    short = written.filter(is_short)
    if anywhere(pc.match_substring(short, "年")):
        return True
    if options.year_first is None and (
        options.day_first is not None or spelt.str.match(_LONG_YEAR_LAST).any()
    ):
        return False
    year_first = is_year_first(
        _parse(_with_centuries(spelt, _YEAR_FIRST)[0][is_short], _CERTAIN_FORMATS),
        _by_day_and_by_month(_with_centuries(spelt, _YEAR_LAST)[0][is_short]),
        options.year_first,
    )
    # With the month's name, as in 28-Aug-21, the year is nearly always last.
    if year_first is None and not re.search(_MONTH, short[0].as_py().lower()):
        raise AmbiguousError(
            f"'{short[0]}' may have the year first or last; set year_first if it is first, or else day_first.",
            "day_first",
        )
    return bool(year_first)


def _by_day_and_by_month(spelt: pd.Index) -> list[NDArray[Any]]:
    return [_parse(spelt, (order, *_CERTAIN_FORMATS)) for order in ("%d %m %Y", "%m %d %Y")]


def _with_centuries(spelt: pd.Index, short_year: str) -> tuple[pd.Index, dict[str, list[str]]]:
    """Expand two-digit years, into the hundred years that keep the column closest together."""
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
    spelt = spelt.str.replace(short_year, lambda date: f"{date[1]}{years[int(date[2])]}{date[3]}", regex=True)
    span = dict.fromkeys(map(str, (min(years.values()), max(years.values()))))
    return spelt, {"short_years": [" to ".join(span)]}


def _parse(spelt: pd.Index, formats: tuple[str, ...]) -> NDArray[Any]:
    days = np.full(len(spelt), np.datetime64("NaT", "us"))
    for spelling in formats:
        if (left := np.isnat(days) & spelt.notna()).any():
            days[left] = pd.to_datetime(spelt[left], format=spelling, errors="coerce").as_unit("us")
    return days


def seconds_of(parts: Cells) -> NDArray[Any]:
    """Each time in seconds, from the groups that the pattern `TIME` matched."""
    hour = number_part(parts, "hour")
    hour = np.where(has_part(parts, "half", "[ap]m"), hour % 12 + 12 * has_part(parts, "half", "pm"), hour)
    seconds: NDArray[Any] = hour * 3600 + number_part(parts, "minute") * 60 + number_part(parts, "second")
    return seconds


def number_part(parts: Cells, name: str) -> NDArray[Any]:
    """A group of the pattern as a number: 0 where it is left out, NaN where the cell did not match."""
    return to_numpy(pc.utf8_lpad(pc.struct_field(parts, name), 1, "0").cast(pa.float64()))


def has_part(parts: Cells, name: str, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(matches(pc.struct_field(parts, name), f"(?i){pattern}").fill_null(False))


def _duration(seconds: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.round(seconds * 1e6), "timedelta64[us]")
