"""The schema of the table that a model was fitted on, and the conversion of new rows to it.

How a row is converted does not depend on the other rows.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from pydantic import Field

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list, pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.validated import Frozen
from bayesoptuna.data.io.cells import USUALLY_MISSING
from bayesoptuna.data.io.sentinels import SENTINELS
from bayesoptuna.data.source import ColumnType, ReadOptions, Source
from bayesoptuna.data.typed_table import TypedTable

CENTURY = pd.DateOffset(years=100)


class Column(Frozen):
    """One column of the searched table.

    `ends` are the least and the greatest number, or year. A tick box has its one value as its only level.
    Free text has no levels.
    """

    type: ColumnType
    levels: tuple[str, ...] = ()
    is_tick_box: bool = False
    is_text: bool = False
    ends: tuple[float, float] = (0, 0)
    sentinels: tuple[float, ...] = ()
    units: tuple[str, ...] = ()


class InputSchema(Frozen):
    """What a model expects of new rows.

    `used` has the model's columns and the target; `names` has all the searched table's.
    """

    used: dict[str, Column]
    names: tuple[str, ...]
    reading: ReadOptions = Field(default_factory=ReadOptions)

    @property
    def levels(self) -> set[str]:
        return {level for column in self.used.values() for level in column.levels}


def described(
    column: pd.Series, kind: ColumnType, table: TypedTable | None, is_tick_box: bool = False
) -> Column:
    """The schema of one column, from its values and from how `table` was read."""
    known, name = column.dropna(), str(column.name)
    if kind == "category":
        return Column(type=kind, levels=tuple(known.astype("str").unique()), is_tick_box=is_tick_box)
    numbers = (known.dt.year if kind == "date" else known).to_numpy(float)
    numbers = numbers[np.isfinite(numbers)]
    sentinels, units = (
        table.remarks_on(name, code) if table else () for code in ("sentinels_removed", "units_removed")
    )
    ends = (numbers.min(), numbers.max()) if len(numbers) else (0, 0)
    return Column(type=kind, ends=ends, sentinels=sentinels, units=units)


class Aligner:
    """Converts one column of a new file to what the model expects. `notices` says what was changed."""

    def __init__(self, name: str, name_in_file: str, expected: Column, source: Source) -> None:
        self.notices: list[Notice] = []
        self._name, self._expected, self._source, self._name_in_file = name, expected, source, name_in_file

    def aligned(self, typed: pd.Series, written: pd.Series) -> pd.Series:
        if self._expected.is_text:
            return typed
        if self._expected.type == "category":
            return self._levels(typed, written)
        return (
            self._dates(typed)
            if self._expected.type == "date"
            else self._scaled(self._without_sentinels(typed.astype(float)))
        )

    def _levels(self, typed: pd.Series, written: pd.Series) -> pd.Series:
        levels = self._expected.levels
        column = typed.mask(written.isin(levels), written.astype("str"))
        changes = dict(_respellings(set(column.dropna().unique()) - set(levels), levels))
        if respelt := [f"{value}' as '{level}" for value, level in changes.items() if level]:
            self._say("levels_respelt", f"In '{self._name}', read {format_list(respelt, 4)}.")
        column = column.mask(column.isin(changes), column.map(changes).astype("str"))
        unseen = column.notna() & ~column.isin(levels)
        if unseen.any():
            found = format_list(column[unseen].unique(), 4)
            message = f"In {pluralize(unseen.sum(), 'row')}, '{self._name}' has a level not seen in training: {found}."
            self._say(
                "unseen_levels", message, "That counts as none of the known levels. Check its spelling."
            )
        return column.mask(unseen) if self._expected.is_tick_box else column

    def _without_sentinels(self, numbers: pd.Series) -> pd.Series:
        low, high = self._expected.ends
        marks = [
            *self._expected.sentinels,
            *(mark for mark in SENTINELS if mark < min(0, low - (high - low))),
        ]
        if (marked := numbers.isin(marks)).any():
            self._say(
                "sentinels_removed",
                f"Read {format_list(f'{mark:g}' for mark in numbers[marked].unique())} as missing in '{self._name}'.",
            )
        return numbers.mask(marked)

    def _scaled(self, numbers: pd.Series) -> pd.Series:
        """The numbers on the searched table's scale: a text file's 15% is read as 15, and a workbook's as 0.15."""
        then, now = (
            set(self._expected.units),
            set(self._source.remarks_on(self._name_in_file, "units_removed")),
        )
        if then and now and not now <= then:
            raise InputError(
                f"The column '{self._name}' is in {format_list(now)}, but was in {format_list(then)} in the searched table."
            )
        were_fractions = max(map(abs, self._expected.ends)) <= 1
        if now == {"%"} and not then and were_fractions:
            self._say(
                "percentages",
                f"Read the percentages in '{self._name}' as fractions, as the searched table has them.",
            )
            return numbers / 100
        if (
            then == {"%"}
            and not now
            and self._source.understood.sheet
            and numbers.abs().max() <= 1
            and not were_fractions
        ):
            self._say(
                "percentages",
                f"Read the fractions in '{self._name}' as percentages, as the searched table has them.",
            )
            return numbers * 100
        return numbers

    def _dates(self, dates: pd.Series) -> pd.Series:
        """The dates, with each two-digit year in the century that is nearest to the searched table's."""
        if dates.dtype.kind != "M" or not self._source.remarks_on(self._name_in_file, "short_years"):
            return dates
        ahead = dates.dt.year - sum(self._expected.ends) / 2
        return dates.mask(ahead > 50, dates - CENTURY).mask(ahead < -50, dates + CENTURY)

    def _say(self, code: str, message: str, advice: str = "") -> None:
        self.notices.append(Notice(code, message, advice))


def _respellings(unknown: set[str], levels: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Match unknown values to the levels that they respell, or to None for a missing value.

    Spreadsheets write 1.0 for 1 and TRUE for True, and drop the zeros of 007.
    """
    by_meaning: dict[object, list[str]] = {}
    for level in levels:
        by_meaning.setdefault(_meaning(level), []).append(level)
    for value in sorted(unknown):
        if len(alike := by_meaning.get(_meaning(value), [])) == 1:
            yield value, alike[0]
        elif value in USUALLY_MISSING:
            yield value, None


def _meaning(level: str) -> object:
    text = level.strip()
    # A longer code is not safe in a float.
    with suppress(ValueError):
        return float(text) if len(text) < 16 else text
    return unicodedata.normalize("NFKC", text).casefold()
