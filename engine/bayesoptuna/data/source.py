"""The options for reading a file, and the record of how it was read."""

import hashlib
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field, field_validator

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.validated import Frozen

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 10_000

ColumnType = Literal["number", "category", "date"]


class ReadOptions(Frozen):
    """The options that `read_table` describes. One that is left at None is detected from the file."""

    sheet: str | None = None
    header_row: int | None = Field(None, ge=0, description="Counted from 1; 0 if there is no header.")
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = Field(None, description="Without year_first, it also puts two-digit years last.")
    year_first: bool | None = None
    missing: tuple[str, ...] = ()
    column_types: dict[str, ColumnType] = Field(default_factory=dict)
    keep_all_rows: bool = Field(False, description="Read units, totals, notes and empty rows as data.")
    keep_sentinels: bool = Field(False, description="Take numbers such as -999 at face value.")
    max_bytes: int = Field(MAX_BYTES, gt=0)

    @field_validator("missing", mode="before")
    @classmethod
    def _marks_as_text(cls, marks: object) -> tuple[str, ...]:
        several = marks if isinstance(marks, list | tuple | set | frozenset) else [marks]
        return tuple(filter(None, (format_value(mark).strip() for mark in several)))

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        character = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
        if len(character) != 1 or not character.isascii() or character in "\0\r\n\"'\\":
            raise InputError(
                f"The separator must be one character, such as ';', not {separator!r}.", "separator"
            )
        return character


class Source(Frozen):
    """How a file was read. It is kept in `table.attrs["source"]`, so that a repro script can do the same."""

    path: Path
    sha256: str
    options: ReadOptions
    understood: ReadOptions
    sheets: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()
    # The values that notices quote, by notice code and then by column.
    remarks: dict[str, dict[str, tuple[str, ...]]] = Field(default_factory=dict)

    def remarks_on(self, column: str, code: str) -> tuple[str, ...]:
        return self.remarks.get(code, {}).get(column, ())


def source_of(table: pd.DataFrame) -> Source | None:
    """The file that `table` was read from. The table may have been edited since."""
    recorded = table.attrs.get("source")
    return Source(**recorded) if isinstance(recorded, dict) and "sha256" in recorded else None


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def format_value(value: object) -> str:
    """Format a value as a text file would hold it: "1" for 1.0, and "" for a missing value."""
    match value:
        case None:
            return ""
        case float() if value != value:
            return ""
        case float() if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        case datetime() if value.time() == time() and value.tzinfo is None:
            return str(value.date())
        case timedelta() if value >= timedelta():
            minutes, seconds = divmod(value.total_seconds(), 60)
            return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(value)
