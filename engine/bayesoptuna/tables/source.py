"""How a file is to be read, and the record of how it was."""

import hashlib
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

from bayesoptuna.frozen import Frozen
from bayesoptuna.notice import Notice

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 10_000

ColumnType = Literal["number", "category", "date"]


class ReadOptions(Frozen):
    """Whatever is left at None is worked out from the file."""

    sheet: str | None = None
    header_row: int | None = Field(None, ge=0, description="Counted from 1; 0 if there is no header.")
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()
    column_types: dict[str, ColumnType] = Field(default_factory=dict)
    max_bytes: int = Field(MAX_BYTES, gt=0)


class Source(Frozen):
    """Travels in `table.attrs["source"]`, so that a repro can read the same file the same way."""

    path: Path
    sha256: str
    options: ReadOptions
    understood: ReadOptions
    sheets: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()


def source_of(table: pd.DataFrame) -> Source | None:
    """The file that `table` was read from. The table may have been edited since."""
    recorded = table.attrs.get("source")
    return Source(**recorded) if isinstance(recorded, dict) and "sha256" in recorded else None


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
