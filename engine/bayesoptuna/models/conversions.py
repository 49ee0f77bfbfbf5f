"""Steps that bring a column to numbers, levels or local times, whatever dtype holds it.

They go inside the exported model, so they are made of library callables only. Each cell is converted without regard to
the others, and one that cannot be read raises an error.
"""

import datetime
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from operator import attrgetter, call, itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from bayesoptuna.data.io.cells import ALWAYS_MISSING, SPACES, USUALLY_MISSING
from bayesoptuna.data.levels import Call, chain, on_text, text_to_levels
from bayesoptuna.data.typed_table import TypedTable

# A regular expression and its replacement.
Rule = tuple[str, str]

MISSING_MARKS = ["", " ", *ALWAYS_MISSING, *sorted(USUALLY_MISSING)]
OFFSET = r"(:\d\d(?:\.\d+)?(?: ?[aApP][mM])?) ?[-+]\d\d(?::?\d\d)?$"
NUMERIC_DATE = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d?)(\D|$)"


def by_column(converters: Mapping[str, Call]) -> Call:
    """Applies each converter to its column of a DataFrame."""
    # The prefix keeps a column called "self" from clashing with the argument of `assign`.
    assigned = {f"_{name}": chain(itemgetter(f"_{name}"), convert) for name, convert in converters.items()}
    named_as_before = methodcaller("rename", columns=methodcaller("removeprefix", "_"))
    return chain(methodcaller("add_prefix", "_"), methodcaller("assign", **assigned), named_as_before)


def to_levels(columns: int, blank: str) -> Call:
    """A converter from a DataFrame to an array of category levels, as text.

    The distinct cells of all columns are cleaned as one Series, which is quick however long or wide the table is.
    """
    clean = chain(pd.Series, text_to_levels, methodcaller("to_numpy", dtype=object, na_value=blank))
    return chain(
        methodcaller("astype", "str"),
        methodcaller("items"),
        partial(map, itemgetter(1)),
        partial(pd.concat, ignore_index=True),
        # These four make `np.take(clean(distinct), codes)` of `codes, distinct = pd.factorize(cells)`.
        partial(pd.factorize, use_na_sentinel=False),
        reversed,
        partial(map, call, (clean, np.asarray)),
        partial(reduce, np.take),
        methodcaller("reshape", columns, -1),
        np.transpose,
    )


def text_to_numbers(table: TypedTable, name: str) -> Call:
    """Rewrites a column's text or durations so that `astype(float)` gives the numbers that the search used."""
    cells, wanted = _distinct_cells(table, name)

    def misread_by(rewrite: Callable[[str], Call]) -> Any:
        numbers = pd.to_numeric(rewrite("coerce")(cells), errors="coerce")
        return ~np.isclose(numbers.astype(float), wanted.astype(float), 1e-12, 0)

    # A column may have another decimal mark than the rest of its table.
    marks = ",." if table.understood.decimal == "," else ".,"
    units = table.remarks_on(name, "units_removed")
    rewrites: list[Callable[[str], Call]] = (
        [_to_hours] if table.holds_hours(name) else [partial(_to_plain, mark, units) for mark in marks]
    )
    rewrite, is_wrong = min(((each, misread_by(each)) for each in rewrites), key=lambda found: found[1].sum())
    exceptions = dict(zip(cells[is_wrong], wanted[is_wrong].astype(float).tolist(), strict=True))
    return chain(methodcaller("astype", object), _replacing(exceptions), rewrite("raise"))


def text_to_local_times(table: TypedTable, name: str) -> Call:
    """Gives a column's dates as naive local times. Text is read in the searched table's order of day and month."""
    dates = table.typed[name]
    rules = [on_text("replace", *rule, regex=True) for rule in _date_rules(table, dates)]

    def parse(errors: str) -> Call:
        local = _to_zone(dates.dt.tz, errors)
        return chain(*rules, *local, partial(pd.to_datetime, format="mixed", errors=errors))

    cells, wanted = _distinct_cells(table, name)
    cells, wanted = cells.astype("str"), wanted.dt.tz_localize(None)
    is_right = parse("coerce")(cells) == wanted
    exceptions = dict(zip(cells[~is_right], wanted[~is_right].astype("str").fillna(""), strict=True))
    return chain(methodcaller("astype", "str"), _replacing(exceptions), parse("raise"))


def _distinct_cells(table: TypedTable, name: str) -> tuple[pd.Series, pd.Series]:
    """What the caller's DataFrame holds in a converted column, and what each cell was read as."""
    given = table.given[name] if name in table.converted else table.given[name].head(0)
    rows = given.dropna().drop_duplicates().index
    return given[rows].astype(object), table.typed[name][rows]


def _replacing(exceptions: Mapping[Any, Any]) -> Call:
    """A converter for the searched table's cells that no rule covers, such as a stray word that was read as missing."""
    return methodcaller("mask", methodcaller("isin", list(exceptions)), methodcaller("map", exceptions))


def _where_text_matches(pattern: str, *calls: Call) -> Call:
    """Converts the cells that match `pattern`, back into text, and leaves the others."""
    matches = chain(on_text("count", pattern), methodcaller("gt", 0))
    return methodcaller(
        "mask", matches, chain(methodcaller("where", matches), *calls, methodcaller("astype", "str"))
    )


def _to_plain(decimal: str, units: tuple[str, ...], _errors: str) -> Call:
    """A converter that strips units and thousands separators, and normalizes signs, decimal marks and booleans."""
    thousands = r"\." if decimal == "," else ","
    signs = "|".join([r"[\s'’]", *map(re.escape, units)])
    rules = [
        (signs, ""),
        (r"^(?:\((.+)\)|(.+)-|−(.+))$", r"-\1\2\3"),
        (rf"(?<=\d){thousands}(?=\d{{3}}\b)", ""),
        *[(",", ".")] * (decimal == ","),
        ("(?i)^true$", "1"),
        ("(?i)^false$", "0"),
    ]
    # `Series.replace` passes over cells that are numbers already.
    return chain(*(methodcaller("replace", *rule, regex=True) for rule in rules))


def _to_hours(errors: str) -> Call:
    hours = _where_text_matches(
        ":|day",
        on_text("replace", r"^(\d+:\d\d)$", r"\1:00", regex=True),
        # pandas would pass over the PM of 3:00:00 PM.
        on_text("replace", "(?i)[ap]m$", "(not a duration)", regex=True),
        partial(pd.to_timedelta, errors=errors),
        methodcaller("div", pd.Timedelta(hours=1)),
    )
    return chain(methodcaller("astype", "str"), hours)


def _date_rules(table: TypedTable, dates: pd.Series) -> Iterator[Rule]:
    """Rules that rewrite each date format with the year first, which pandas can read in only one way."""
    yield (
        rf"(?i)^[{SPACES}]*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?|[{SPACES}日]+$|/\d{{4}}-\d\d-\d\d$",
        "",
    )
    yield f"^(?:{'|'.join(map(re.escape, filter(str.strip, MISSING_MARKS)))})$", ""
    yield r"^(\d{4})年(\d\d?)月(\d\d?)日?", r"\1-\2-\3"
    yield from ((rf"^(\d{{4}})-?Q{quarter}$", rf"\1-{3 * quarter - 2:02}") for quarter in (1, 2, 3, 4))
    yield r"(?i)^(\d\d?)(?:st|nd|rd|th)?\W*([a-z]{3,9})\W*(\d{4}|\d\d)(\D|$)", r"\3-\2-\1\4"
    yield r"(?i)^([a-z]{3,9})\W+(?:(\d\d?)(?:st|nd|rd|th)?\W+)?(\d{4})", r"\3 \1 \2"
    if table.understood.year_first:
        yield NUMERIC_DATE, r"\1-\2-\3\4"
    elif table.understood.day_first is not None:
        yield NUMERIC_DATE, r"\3-\2-\1\4" if table.understood.day_first else r"\3-\1-\2\4"
    is_order_known = table.understood.year_first or table.understood.day_first is not None
    for century, years in _centuries(dates).items():
        yield (
            rf"^((?:{'|'.join(years)})-{'[0-9A-Za-z]' if is_order_known else '[A-Za-z]'}+-\d\d?(?:\D|$))",
            rf"{century}\1",
        )
    yield r"(?i)(\d) ?(?:z|utc|gmt)$", r"\1+00:00"
    yield r"^(\d{1,3}|\d{0,3}\D.*|\d{5,7})$", r"\1 (write it as year-month-day)"


def _centuries(dates: pd.Series) -> dict[int, list[str]]:
    """By century, the two-digit years that fall within 50 years of the searched table's."""
    known = dates.dropna().dt.year
    middle = int(known.min() + known.max()) // 2 if len(known) else 2000
    centuries: dict[int, list[str]] = {}
    for year in range(middle - 49, middle + 51):
        centuries.setdefault(year // 100, []).append(f"{year % 100:02}")
    return centuries


def _to_zone(zone: datetime.tzinfo | None, errors: str) -> list[Call]:
    """Converters that drop a time's UTC offset, first moving it to the searched table's `zone` if that had one."""
    if zone is None:
        return [on_text("replace", OFFSET, r"\1", regex=True)]
    convert = _where_text_matches(
        OFFSET,
        partial(pd.to_datetime, format="mixed", utc=True, errors=errors),
        attrgetter("dt"),
        methodcaller("tz_convert", zone),
        attrgetter("dt"),
        methodcaller("tz_localize", None),
    )
    if not (fixed := zone.utcoffset(None)):
        return [convert]
    # A fixed offset says nothing of daylight saving, so an offset one hour away is the same place's clock.
    near = (datetime.timezone(fixed + datetime.timedelta(hours=hours)) for hours in (-1, 1))
    offsets = (re.escape(str(each).removeprefix("UTC")) for each in near if each != datetime.UTC)
    return [on_text("replace", rf"(:\d\d(?:\.\d+)?) ?(?:{'|'.join(offsets)})$", r"\1", regex=True), convert]
